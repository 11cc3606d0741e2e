import {
  addParagraph,
  createInsertionSpan,
  createLineSpan,
  type Document,
  getSpanIndices,
  getSpanTexts,
  isBlankLine,
  isContinuation,
  type Span,
  spliceLines,
  unwrapText,
} from '../../lib/markdown.ts'
import { NOTE_STEP_MARKER } from '../schemas/markdown.ts'

/** A top-level item with its nested lines. Its text can wrap over several lines, and ends before line `textEnd`. */
export type ListEntry = Span & { text: string; textEnd: number; isOpen: boolean; hasBox: boolean; isFromNote?: boolean }

/** Matches a template's placeholder item: `(none yet)`, `[Next step]`, `(next intent) - done: (one line)`. */
const PLACEHOLDER = /^(\\*)[*_]*(?:\((?:[^()]|\([^()]*\))*\)|\[[^[\]]{2,}\])[*_]*(?: - (?:done|why): \(.*\))?$/
/** Done, promoted or cancelled. Any other mark, such as `[/]` for begun, leaves an item open. */
const CLOSED_CHECKBOX = /^[x~✓✔✅☑-]/

export const isPlaceholder = (text: string): boolean => PLACEHOLDER.exec(text)?.[1] === ''

/**
 * Formats an unchecked item. If `text` resembles a placeholder, it is escaped with a backslash, which Markdown hides.
 */
export function formatOpenItem(text: string): string {
  return `- [ ] ${PLACEHOLDER.test(text) ? '\\' : ''}${text}`
}

function parseRawEntries(document: Document, span: Span): ListEntry[] {
  const { lines } = document
  const entries: ListEntry[] = []
  let current: { entry: ListEntry; indent: number } | undefined
  for (let index = span.start; index < span.end; index++) {
    const line = lines[index]
    if (!line || isBlankLine(line)) continue
    const indent = line.item?.indent ?? line.text.replaceAll('\t', '    ').search(/\S/)
    if (current && indent > current.indent + 1) {
      // A nested item may be wrapped with no indent.
      current.entry.end = line.item ? unwrapText(document, index, '').end : index + 1
      index = current.entry.end - 1
    } else if (line.item) {
      const checkbox = line.item.checkbox
      const { text, end } = isPlaceholder(line.item.text)
        ? { text: line.item.text, end: index + 1 }
        : unwrapText(document, index, line.item.text)
      current = {
        entry: {
          start: index,
          end,
          textEnd: end,
          text,
          isOpen: !CLOSED_CHECKBOX.test(checkbox ?? ''),
          hasBox: checkbox !== undefined,
        },
        indent,
      }
      entries.push(current.entry)
      index = end - 1
    } else if (!line.isHidden) current = undefined
  }
  return entries
}

/** Returns the open and closed entries in `span`, without empty items and placeholders. */
export function parseEntries(document: Document, span: Span | undefined): ListEntry[] {
  return (span ? parseRawEntries(document, span) : [])
    .filter(({ text }) => text !== '' && !isPlaceholder(text))
    .map(entry =>
      entry.text.includes(NOTE_STEP_MARKER)
        ? { ...entry, text: entry.text.replace(NOTE_STEP_MARKER, ''), isFromNote: true }
        : entry,
    )
    .map(entry => (PLACEHOLDER.test(entry.text) ? { ...entry, text: entry.text.slice(1) } : entry))
}

/** Replaces `span` with `texts`, and adds a blank line if the next line would parse as a continuation of the entry. */
function spliceEntry(document: Document, span: Span, texts: readonly string[]): Document {
  return spliceLines(document, span, isContinuation(document.lines[span.end]) ? [...texts, ''] : texts)
}

/** Matches `(nothing yet)`, `(none)` and `(empty)`. */
const EMPTY_LIST_TEXT = /^[*_]*\((?:nothing\b[^()]*|none[^()]*|empty)\)[*_]*$/i

/**
 * Inserts `texts` at `position`: before every entry (`top`), before the first open one (`first`) or after every entry
 * (`last`). In an empty list, it replaces the placeholder.
 */
export function addEntry(
  document: Document,
  span: Span,
  texts: readonly string[],
  position: 'top' | 'first' | 'last',
): Document {
  const entries = parseEntries(document, span)
  const nextEntry = position === 'last' ? undefined : entries.find(entry => entry.isOpen || position === 'top')
  const adjacentEntry = nextEntry ?? entries.at(-1)
  if (adjacentEntry) {
    const indent = /^[ \t]*/.exec(document.lines[adjacentEntry.start]?.text ?? '')?.[0]
    return spliceEntry(
      document,
      createInsertionSpan(nextEntry?.start ?? adjacentEntry.end),
      texts.map(text => text && indent + text),
    )
  }
  const placeholderIndex = getSpanIndices(span).find(index => {
    const line = document.lines[index]
    return line?.item ? isPlaceholder(line.item.text) : !line?.isHidden && EMPTY_LIST_TEXT.test(line?.text.trim() ?? '')
  })
  return placeholderIndex === undefined
    ? addParagraph(document, span, texts)
    : spliceEntry(document, createLineSpan(placeholderIndex), texts)
}

/** Sets an entry's checkbox. */
export function markEntry(document: Document, entry: ListEntry, checkbox: 'x' | '~'): Document {
  const line = document.lines[entry.start]?.text ?? ''
  const markedLine = entry.hasBox
    ? line.replace(/\\?\[.{0,2}?\\?\]/, `[${checkbox}]`)
    : line.replace(/^\s*\S+\s+/, marker => `${marker}[${checkbox}] `)
  return spliceLines(document, createLineSpan(entry.start), [markedLine])
}

export function swapEntries(document: Document, upper: ListEntry, lower: ListEntry): Document {
  const parts = [lower, { start: upper.end, end: lower.start }, upper]
  return spliceLines(
    document,
    { start: upper.start, end: lower.end },
    parts.flatMap(part => getSpanTexts(document, part)),
  )
}

/** Returns the lines of `span` without their common indent. */
function getDedentedLines(document: Document, span: Span): string[] {
  const texts = getSpanTexts(document, span).map(text =>
    text.replace(/^\s+/, indent => indent.replaceAll('\t', '    ')),
  )
  const margin = texts.reduce(
    (minIndent, text) => (text.trim() ? Math.min(minIndent, text.search(/\S/)) : minIndent),
    Infinity,
  )
  return texts.map(text => text.slice(margin))
}

/** Returns the lines of `entry`, dedented, with its wrapped text joined into one line. */
export function getEntryLines(document: Document, entry: ListEntry): string[] {
  const textLines = getSpanTexts(document, { start: entry.start, end: entry.textEnd }).map(text => text.trim())
  return [textLines.join(' '), ...indentLines(getNestedLines(document, entry))]
}

export function getNestedLines(document: Document, entry: ListEntry): string[] {
  return getDedentedLines(document, { start: entry.textEnd, end: entry.end })
}

/** Matches an indent, with an optional list marker and checkbox, such as `  - [x] ` or `1. `. */
const LIST_MARKER_PREFIX = /^\s*(?:(?:[-*+>]|\d+[.)])\s+(?:\\?\[.{0,2}?\\?\]\s+)?)?/

/** Returns `line` without its indent, list marker, checkbox and `NOTE_STEP_MARKER`. */
export const stripListMarker = (line: string): string =>
  line.replace(LIST_MARKER_PREFIX, '').replace(NOTE_STEP_MARKER, '').trim()

export const getOpenTexts = (entries: readonly ListEntry[]): string[] =>
  entries.flatMap(entry => (entry.isOpen ? entry.text : []))

export const indentLines = (texts: readonly string[]): string[] => texts.map(text => text && `  ${text}`)
