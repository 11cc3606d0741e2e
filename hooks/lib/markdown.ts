import { UserError } from './errors.ts'

type Item = {
  indent: number
  /** The checkbox content, trimmed and in lower case. Undefined if there is no checkbox. */
  checkbox?: string
  text: string
}

export type Line = {
  text: string
  /** The line ending. Empty on an unterminated last line. */
  end: string
  /** True inside a code fence or an HTML comment, and for a setext underline. */
  isHidden?: boolean
  heading?: { level: number; title: string; isUnderlined?: boolean }
  item?: Item
}

/** A parsed file. `serializeMarkdown` reproduces the source byte for byte. */
export type Document = {
  byteOrderMark: string
  lines: readonly Line[]
  /** The 1-based line number of an unclosed comment or code fence. */
  unclosedLineNumber?: number
}
/** A range of line indices. `end` is exclusive. */
export type Span = { start: number; end: number }

/**
 * Matches a list item, such as `  - [x] text`, or `- \[x\] text` as some editors save it. Groups: indentation,
 * checkbox content, text. They are unnamed because this runs on every line.
 */
const LIST_ITEM_PATTERN =
  /^([ \t]*)(?:[-*+•]|\d{1,9}[.)])(?:[ \t\u00a0]+|(?=\[.?\]))(?:\\?\[([^\]\w\\]{0,2}|[xXoO_\\])\\?\](?:[ \t\u00a0]+|$))?(.*)$/s
/** Matches an ATX heading, such as `## Title` or `##Title`. Groups: hashes, title. */
const HEADING_PATTERN = /^ {0,3}(#{1,6})(?:[ \t\u00a0]+|(?<=##)(?=\p{L}))(.*)$/su
const CODE_FENCE_PATTERN = /^[ \t]*(`{3,}(?=[^`]*$)|~{3,})/

function parseLine(text: string, end: string, isHidden: boolean): Line {
  if (isHidden) return { text, end, isHidden }
  const item = LIST_ITEM_PATTERN.exec(text)
  if (item && !/^(?:[-*] *){3,}$/.test(text)) {
    const { 1: indent = '', 2: box, 3: body = '' } = item
    return {
      text,
      end,
      item: { indent: indent.replaceAll('\t', '    ').length, checkbox: box?.trim().toLowerCase(), text: body.trim() },
    }
  }
  const { 1: hashes, 2: title = '' } = HEADING_PATTERN.exec(text) ?? []
  return hashes ? { text, end, heading: { level: hashes.length, title: title.trim() } } : { text, end }
}

/** If `text` opens a code fence or a comment, returns a predicate for the line that closes it. */
function createBlockEndMatcher(text: string): ((line: string) => boolean) | undefined {
  const fence = CODE_FENCE_PATTERN.exec(text)?.[1]
  if (fence) return line => line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim())
  return /^[ \t]*<!--/.test(text) ? line => line.includes('-->') : undefined
}

/**
 * If `text` is a setext underline and the last of `lines` is a one-line paragraph, marks that line as a heading and
 * returns true.
 */
function applySetextUnderline(lines: Line[], text: string): boolean {
  const titleLine = lines.at(-1)
  if (!titleLine || titleLine.isHidden || !/^(?:-{3,}|={3,})\s*$/.test(text) || !/^\p{L}[^*:.]*$/u.test(titleLine.text))
    return false
  if (lines.length > 1 && !isBlankLine(lines.at(-2)) && !lines.at(-2)?.isHidden) return false
  titleLine.heading = { level: text.startsWith('=') ? 1 : 2, title: titleLine.text.trim(), isUnderlined: true }
  return true
}

export function parseMarkdown(source: string): Document {
  const byteOrderMark = source.startsWith('\uFEFF') ? '\uFEFF' : ''
  const lines: Line[] = []
  let openBlock: { lineNumber: number; isBlockEnd: (line: string) => boolean } | undefined
  for (const { 1: text = '', 2: end = '' } of source.slice(byteOrderMark.length).matchAll(/([^\r\n]*)(\r\n?|\n|$)/g)) {
    if (text === '' && end === '') break
    const isBlockEnd = openBlock ? undefined : createBlockEndMatcher(text)
    const isUnderline = !openBlock && applySetextUnderline(lines, text)
    lines.push(parseLine(text, end, Boolean(openBlock ?? isBlockEnd) || isUnderline))
    if (openBlock?.isBlockEnd(text)) openBlock = undefined
    else if (isBlockEnd && !/^\s*<!--.*-->/s.test(text)) openBlock = { lineNumber: lines.length, isBlockEnd }
  }
  return { byteOrderMark, lines, unclosedLineNumber: openBlock?.lineNumber }
}

export function serializeMarkdown({ byteOrderMark, lines }: Document): string {
  return byteOrderMark + lines.map(line => line.text + line.end).join('')
}

/**
 * Like `parseMarkdown`, but throws a `UserError` naming `fileName` for conflict markers or an unclosed comment or code
 * fence.
 */
export function parseMarkdownStrictly(fileName: string, source: string): Document {
  const document = parseMarkdown(source)
  const conflictIndex = document.lines.findIndex(line => !line.isHidden && /^(?:<{7}|>{7})(?: |$)/.test(line.text))
  if (conflictIndex >= 0)
    throw new UserError(
      `${fileName} has merge-conflict markers at line ${conflictIndex + 1}. Resolve them first; the file is untouched.`,
    )
  if (document.unclosedLineNumber) {
    throw new UserError(
      `${fileName} opens a comment or code fence at line ${document.unclosedLineNumber} and never closes it. The file is untouched.`,
    )
  }
  return document
}

/** Replaces a span with `texts`, using the document's line ending. No other line changes. */
export function spliceLines(document: Document, { start, end }: Span, texts: readonly string[]): Document {
  const { lines } = document
  const lineEnding = lines[start - 1]?.end || lines[0]?.end || '\n'
  const newLines = texts.map((text, index) =>
    parseLine(text, (start + index < end && lines[start + index]?.end) || lineEnding, /^\s*<!--/.test(text)),
  )
  return replaceLines(document, [...lines.slice(0, start), ...newLines, ...lines.slice(end)], lineEnding)
}

/** Returns `document` with `lines`. If it had no final newline, the result has none either. */
function replaceLines(document: Document, lines: Line[], lineEnding: string): Document {
  if (document.lines.at(-1)?.end !== '') return { ...document, lines }
  const lastIndex = lines.length - 1
  return {
    ...document,
    lines: lines.map((line, index) => ({
      ...line,
      end: index === lastIndex && line.text ? '' : line.end || lineEnding,
    })),
  }
}

/** Removes `spans` in one pass. Where a removal leaves two adjacent blank lines, one of them is removed too. */
export function removeSpans(document: Document, spans: readonly Span[]): Document {
  const { lines } = document
  const removedIndices = new Set(spans.flatMap(getSpanIndices))
  const remainingLines: Line[] = []
  for (const [index, line] of lines.entries()) {
    const nextIndex = index + 1
    const isBeforeBlankOrEnd =
      !removedIndices.has(nextIndex) && (isBlankLine(lines[nextIndex]) || nextIndex === lines.length)
    if (!removedIndices.has(index)) remainingLines.push(line)
    else if (isBeforeBlankOrEnd && isBlankLine(remainingLines.at(-1))) remainingLines.pop()
  }
  return replaceLines(document, remainingLines, lines[0]?.end || '\n')
}

/** Matches a label that starts a new paragraph, such as `Rule: …` or `Next action`. */
const LABEL_PATTERN = /^[*_]*\p{L}[\p{L} ]{0,30}[*_]*:(?![/\w])|^next (?:physical )?action/iu

/** Returns true if `line` continues the wrapped text of the previous line. */
export function isContinuation(line: Line | undefined): boolean {
  if (!line || line.item || line.heading || line.isHidden) return false
  return !/^\s*(?:$|[>|]|(?:[-*_=] *){3,}$)/.test(line.text) && !LABEL_PATTERN.test(line.text)
}

/**
 * Joins `firstLineText`, the text at `index`, with its continuation lines. `end` is the index after the last of them.
 */
export function unwrapText({ lines }: Document, index: number, firstLineText: string): { text: string; end: number } {
  const parts = [firstLineText]
  while (isContinuation(lines[index + parts.length])) parts.push(lines[index + parts.length]?.text.trim() ?? '')
  return { text: parts.join(' ').trim(), end: index + parts.length }
}

/** Returns every heading, list item and paragraph in the span, each unwrapped to one line. */
export function parseParagraphs(
  document: Document,
  { start, end }: Span = { start: 0, end: document.lines.length },
): (Span & { text: string })[] {
  const paragraphs: (Span & { text: string })[] = []
  for (let index = start; index < end; index = Math.max(index + 1, paragraphs.at(-1)?.end ?? 0)) {
    const line = document.lines[index]
    if (!line || line.isHidden || isBlankLine(line)) continue
    const paragraph = line.heading
      ? { text: line.heading.title, end: index + 1 }
      : unwrapText(document, index, line.item?.text ?? line.text)
    paragraphs.push({ ...paragraph, start: index })
  }
  return paragraphs
}

export const createLineSpan = (index: number): Span => ({ start: index, end: index + 1 })
export const createInsertionSpan = (index: number): Span => ({ start: index, end: index })
export const isBlankLine = (line: Line | undefined): boolean => line?.text.trim() === ''

export function getSpanTexts({ lines }: Document, { start, end }: Span): string[] {
  return lines.slice(start, end).map(line => line.text)
}

export function getSpanIndices({ start, end }: Span): number[] {
  return Array.from({ length: Math.max(0, end - start) }, (_, offset) => start + offset)
}

/** Matches what may follow a heading's phrase: no word, or a remark as in `Queue (in order)` or `Next: Q3`. */
const HEADING_REMARK = /^(?:[^\p{L}\d]*$|[*_ ]*(?:[(:[–—]|(?<= )-))/u

/**
 * Returns the headings that name one of the lower-case `titles`, as a whole phrase or, with `allowsPrefix`, in their
 * first words. Excludes the document's title and, unless `allowsPrefix`, a subheading of an unknown section.
 */
function findSectionHeadings({ lines }: Document, titles: readonly string[], allowsPrefix = false) {
  const headings = lines.flatMap(({ heading }, index) => {
    if (!heading) return []
    const text = heading.title
      .toLowerCase()
      .replace(/^[^\p{L}]+/u, '')
      .replace(/\s+/g, ' ')
    const suffixPattern = allowsPrefix ? /^(?!\p{L})/u : HEADING_REMARK
    const names = titles.filter(title => text.startsWith(title) && suffixPattern.test(text.slice(title.length)))
    return { index, level: heading.level, text, names }
  })
  const first = headings[0]
  const peers = headings.filter(heading => heading !== first && heading.level <= (first?.level ?? 0))
  // `# Inbox` is a section, not a title, if it is just a section's name and the level 2 headings name other sections.
  const isFirstSection =
    titles.includes(first?.text ?? '') &&
    (allowsPrefix || headings.every(({ level, names }) => level !== 2 || names.some(name => name !== first?.text)))
  const hasTitle =
    first?.level === 1
      ? !peers.some(({ names }) => names.length > 0) && !isFirstSection
      : first?.names.length === 0 && peers.every(({ names }) => names.length > 0)
  let unknownLevel = Infinity
  return headings.slice(hasTitle ? 1 : 0).filter(({ level, names }) => {
    if (!allowsPrefix && level > Math.max(2, unknownLevel)) return false
    unknownLevel = names.length > 0 || level === 1 ? Infinity : level
    return names.length > 0
  })
}

/**
 * Returns the body of the section with the lower-case `title`, or undefined if there is none. It ends at the next
 * heading of the same or a higher level, or at one of `siblingTitles`. Set `allowsPrefix` for text that a model wrote,
 * which may extend or nest a heading.
 */
export function findSection(
  document: Document,
  title: string,
  siblingTitles: readonly string[] = [],
  { allowsPrefix = false } = {},
): Span | undefined {
  const { lines } = document
  const headings = findSectionHeadings(document, [title, ...siblingTitles], allowsPrefix)
  const heading = headings.find(({ names }) => names.includes(title))
  if (!heading) return undefined
  const sibling = headings.find(
    ({ index, names }) => index > heading.index && names.some(name => siblingTitles.includes(name)),
  )
  const end = lines.findIndex(
    (line, index) =>
      index > heading.index && line.heading && (line.heading.level <= heading.level || index === sibling?.index),
  )
  return {
    start: heading.index + (lines[heading.index]?.heading?.isUnderlined ? 2 : 1),
    end: end < 0 ? lines.length : end,
  }
}

/** Inserts a level 2 heading before the first section that follows it in the lower-case `orderedTitles`, or at the end. */
export function addSection(document: Document, title: string, orderedTitles: readonly string[] = []): Document {
  const { lines } = document
  const followingTitles = orderedTitles.slice(orderedTitles.indexOf(title.toLowerCase()) + 1)
  const following = findSectionHeadings(document, orderedTitles).find(({ names }) =>
    names.some(name => followingTitles.includes(name)),
  )
  const insertionIndex = following?.index ?? lines.length
  const separatorLines = insertionIndex === 0 || isBlankLine(lines[insertionIndex - 1]) ? [] : ['']
  return spliceLines(document, createInsertionSpan(insertionIndex), [
    ...separatorLines,
    `## ${title}`,
    ...(following ? [''] : []),
  ])
}

/** Inserts `texts` after the span's last non-blank line, with a blank line on each side. */
export function addParagraph(document: Document, { start, end }: Span, texts: readonly string[]): Document {
  const { lines } = document
  let insertionIndex = end
  while (insertionIndex > start && isBlankLine(lines[insertionIndex - 1])) insertionIndex--
  if (insertionIndex === lines.length - 1 && isBlankLine(lines[insertionIndex]))
    return spliceLines(document, createInsertionSpan(insertionIndex + 1), texts)
  const nextLine = lines[insertionIndex]
  return spliceLines(document, createInsertionSpan(insertionIndex), [
    ...(insertionIndex === 0 ? [] : ['']),
    ...texts,
    ...(nextLine && !isBlankLine(nextLine) ? [''] : []),
  ])
}
