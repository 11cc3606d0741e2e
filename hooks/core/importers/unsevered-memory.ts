import {
  type Document,
  findSection,
  parseMarkdown,
  parseParagraphs,
  type Span,
  serializeMarkdown,
} from '../../lib/markdown.ts'
import { collapseLines } from '../../lib/text.ts'
import { type Decision, parseDecisions } from '../cursor/decisions.ts'
import { isPlaceholder } from '../cursor/lists.ts'

const SCRATCH_KINDS = {
  findings: 'finding',
  decisions: 'decision',
  blockers: 'blocker',
  'next steps': 'next',
  operations: 'did',
}

/** Matches template text such as `[Task] [Owner]`, `[HH:MM] ...` or `---`. */
const TEMPLATE_FILLER = /^(?:\[[^\]]*\]\s*)*$|^\[HH:MM\]|^[-=_*]{3,}$/

const isFiller = (text: string): boolean => isPlaceholder(text) || TEMPLATE_FILLER.test(text)

/** Matches `**Current task:** text`, and captures the label and the text. */
const BOLD_LABEL = /^[*_]{2}([^*_:]+)(?::[*_]{2}|[*_]{2}:)\s*(.*)$/s

/** Returns the paragraphs under the bold label `heading`. Older files use labels instead of headings. */
function getLabelledParagraphs(document: Document, heading: string): (Span & { text: string })[] {
  const paragraphs = parseParagraphs(document)
  const labelIndex = paragraphs.findIndex(({ text }) => BOLD_LABEL.exec(text)?.[1]?.toLowerCase() === heading)
  const end = paragraphs.findIndex(
    ({ start, text }, index) => index > labelIndex && (document.lines[start]?.heading || BOLD_LABEL.test(text)),
  )
  return labelIndex < 0
    ? []
    : paragraphs
        .slice(labelIndex, end < 0 ? undefined : end)
        .map(paragraph => ({ ...paragraph, text: paragraph.text.replace(BOLD_LABEL, '$2') }))
}

function getSectionLines(document: Document, heading: string): string[] {
  const span = findSection(document, heading, [], { allowsPrefix: true })
  return (span ? parseParagraphs(document, span) : getLabelledParagraphs(document, heading)).flatMap(
    ({ start, text }) => {
      const line = document.lines[start]
      return line?.heading || line?.item?.checkbox === 'x' || isFiller(collapseLines(text)) ? [] : collapseLines(text)
    },
  )
}

/** Parses UnseveredMemory's `context.md`. */
export function parseContextFile(document: Document): { task?: string; steps: string[] } {
  return { task: getSectionLines(document, 'current task')[0], steps: getSectionLines(document, 'next steps') }
}

/** Parses UnseveredMemory's `scratchpad.md` into scratch notes. */
export function parseScratchpadFile(document: Document): string[] {
  return Object.entries(SCRATCH_KINDS)
    .toReversed()
    .flatMap(([heading, kind]) => getSectionLines(document, heading).map(text => `${kind}: ${text}`))
}

/** Matches `## Title` followed by `**Date:** 2027-01-02`. */
const TITLE_BEFORE_DATE = /^(#{2,3} )(?!\W*\d{4}-)(.+)(?=\s+[*_]*date[*_:]+ *(\d{4}-\d\d-\d\d))/gim

/** Parses UnseveredMemory's `decisions.md`. A date on the line under a title is copied into the title. */
export function parseDecisionsFile(document: Document): Decision[] {
  const datedText = serializeMarkdown(document).replace(TITLE_BEFORE_DATE, '$1$3: $2')
  return parseDecisions(parseMarkdown(datedText))
}
