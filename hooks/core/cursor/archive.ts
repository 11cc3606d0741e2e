import { type Document, getSpanTexts, parseMarkdown, parseParagraphs, type Span } from '../../lib/markdown.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { isListHeading, NOTE_STEP_MARKER } from '../schemas/markdown.ts'
import { isPlaceholder } from './lists.ts'

/** Matches `Last touched: ...` and a bare `Next physical action:`. */
const LABEL_LINE = /^[*_]*(?:last touched|next physical action\W*$)/i

/** Returns a desk file's items and prose, without its title, labels, placeholders and list headings. */
export function extractContent(document: Document): string[] {
  return parseParagraphs(document).flatMap(({ start, text }) => {
    const { heading } = document.lines[start] ?? {}
    const isBoilerplate = heading ? heading.level === 1 || isListHeading(text) : LABEL_LINE.test(text)
    return isBoilerplate || isPlaceholder(text) || text === ''
      ? []
      : text.replace(/^\*\*(.*)\*\*$/, '$1').replace(/ <!--.*?-->/, '')
  })
}

/** A file before and after an edit. */
export type FileRevision = { isInRepo: boolean; before: Document; after: Document }

/**
 * Returns the content of the paragraphs of `document` that have a line missing from `other`. Only those are parsed,
 * because a typical edit changes few. Steps from a handoff note are skipped, because the note stores them.
 */
function extractChangedContent(document: Document, other: Document): string[] {
  const otherLines = new Set(other.lines.map(({ text }) => text))
  const isChanged = ({ start, end }: Span) =>
    getSpanTexts(document, { start, end }).some(text => !otherLines.has(text) && !text.includes(NOTE_STEP_MARKER))
  const lines = parseParagraphs(document)
    .filter(isChanged)
    .flatMap(span => [...getSpanTexts(document, span).map(text => text.trim()), ''])
  return extractContent(parseMarkdown(lines.join('\n')))
}

/**
 * Returns the texts to archive: those that `revisions` remove from the desk, and those that they add to the repository,
 * where a git command can discard them.
 */
export function selectArchiveEntries(revisions: readonly FileRevision[]): string[] {
  const removedContent = new Set(revisions.flatMap(({ before, after }) => extractChangedContent(before, after)))
  const getAddedContent = (isInRepo: boolean) =>
    revisions.flatMap(({ before, after, ...revision }) =>
      revision.isInRepo === isInRepo ? extractChangedContent(after, before) : [],
    )
  for (const text of getAddedContent(false)) removedContent.delete(text)
  return removeDuplicates([...removedContent, ...getAddedContent(true)])
}
