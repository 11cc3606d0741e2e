import { ansiRegex } from '../packages/index.ts'

const ESCAPE_SEQUENCE = /* @__PURE__ */ ansiRegex()
/** Matches control characters other than tab and newline. */
const CONTROL_CHARACTER = /[^\P{Cc}\t\n]/gu
/** A visible character of a script whose spelling uses ZWJ and ZWNJ: Arabic, Syriac, Brahmic or Mongolian. */
const JOINING_CHARACTER = String.raw`(?!\p{DI})[\u0600-\u109f\u1780-\u18af]`
const INVISIBLE_CHARACTER = /[\p{DI}\ufff9-\ufffb]/u
/** Matches an invisible character, or captures a sequence in which such characters affect rendering. */
const INVISIBLE_SEQUENCE = `(${[
  // The flags of England, Scotland and Wales are the only standard uses of tag characters.
  String.raw`🏴\u{e0067}\u{e0062}(?:\u{e0065}\u{e006e}\u{e0067}|\u{e0073}\u{e0063}\u{e0074}|\u{e0077}\u{e006c}\u{e0073})\u{e007f}`,
  String.raw`[\p{ExtPict}\p{EMod}][\ufe0e\ufe0f]?(?:\u200d(?=\p{ExtPict}))?`,
  String.raw`\ufe0f\u20e3`,
  String.raw`(?<=${JOINING_CHARACTER})[\u200c\u200d\u180b-\u180f]|[\u200c\u200d](?=${JOINING_CHARACTER})`,
].join('|')})|${INVISIBLE_CHARACTER.source}`

let graphemeSegmenter: Intl.Segmenter | undefined

export function stripAnsi(text: string): string {
  return text.replace(ESCAPE_SEQUENCE, '')
}

/** Removes tag, zero-width, bidirectional and other invisible characters, except those that emoji or a script need. */
export function stripInvisibleCharacters(text: string): string {
  return INVISIBLE_CHARACTER.test(text) ? text.replace(new RegExp(INVISIBLE_SEQUENCE, 'gu'), '$1') : text
}

/**
 * Makes untrusted `text` safe for a terminal and for the model: removes escape sequences, control characters and
 * invisible characters, and replaces lone surrogates.
 */
export function sanitizeText(text: string): string {
  return stripInvisibleCharacters(stripAnsi(text).toWellFormed().replace(CONTROL_CHARACTER, ''))
}

export function collapseLines(text: string): string {
  return sanitizeText(text.replace(/[\r\u2028\u2029]/g, '\n'))
    .split('\n')
    .map(line => line.trim())
    .filter(Boolean)
    .join(' ')
}

/** Truncates `text` at a grapheme boundary to at most `maxLength` code units, including `ellipsis`. */
export function truncateText(text: string, maxLength: number, ellipsis = '…'): string {
  if (text.length <= maxLength) return text
  graphemeSegmenter ??= new Intl.Segmenter()
  const end = graphemeSegmenter
    .segment(text.slice(0, maxLength + 2))
    .containing(Math.max(0, maxLength - ellipsis.length))?.index
  return text.slice(0, end).trimEnd() + ellipsis
}

/**
 * Returns at most the last `maxLength` code units of `text` on one line, starting at a sentence boundary if there is
 * one.
 */
export function getTextTail(text: string, maxLength: number): string {
  if (text.length <= maxLength) return collapseLines(text)
  const tail = text.trimEnd().slice(1 - maxLength)
  const boundary = /(?:[.!?]\s|[。！？\n])\s*(?=.{20})/s.exec(tail) ?? /\s|[\udc00-\udfff]/.exec(tail.slice(0, 20))
  return `…${collapseLines(tail.slice(boundary?.[0] ? boundary.index + boundary[0].length : 0))}`
}

/** Returns the first `headLength` and last `tailLength` code units, joined by a newline, or all of a shorter `text`. */
export function getHeadAndTail(text: string, headLength: number, tailLength: number): string {
  return text.length <= headLength + tailLength ? text : `${text.slice(0, headLength)}\n${text.slice(-tailLength)}`
}

export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : /(?:x|[sc]h)$/.test(noun) ? 'es' : 's'}`
}

/** Joins the first `maxCount` names and appends the count of the rest, as in `a, b +3`. */
export function formatNames(names: readonly string[], maxCount: number): string {
  return names.slice(0, maxCount).join(', ') + (names.length > maxCount ? ` +${names.length - maxCount}` : '')
}

export function getByteLength(text: string): number {
  return new TextEncoder().encode(text).length
}

export function removeDuplicates<T>(values: Iterable<T>): T[] {
  return [...new Set(values)]
}

/** Joins the truthy `parts` with newlines, so that callers can pass `condition && line`. */
export function joinLines(...parts: (string | false | 0 | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n')
}

/** Returns the non-empty lines of `text`, for any line ending. */
export const splitLines = (text: string): string[] => text.match(/[^\r\n]+/g) ?? []

/** Splits the whitespace-separated `list` into a set. */
export function createWordSet(list: string): Set<string> {
  return new Set(list.match(/\S+/g))
}

/** Serializes `value` with every string sanitized, because `jq -r` would unescape control characters. */
export function serializeSanitizedJson<T>(value: T): string {
  return JSON.stringify(value, (_, propertyValue: unknown) =>
    typeof propertyValue === 'string' ? sanitizeText(propertyValue) : propertyValue,
  )
}

/** Indexes each table row by each of its space-separated `names`. */
export function indexByName<T extends { names: string }>(rows: readonly T[]): Map<string, T[]> {
  const index = new Map<string, T[]>()
  for (const row of rows)
    for (const name of row.names.match(/\S+/g) ?? []) if (!index.get(name)?.push(row)) index.set(name, [row])
  return index
}
