import { createLineSpan, type Document, spliceLines } from '../../lib/markdown.ts'
import { formatDay, formatTimestamp, parseTimestamp } from '../../lib/time.ts'
import { type ListEntry, parseEntries } from './lists.ts'
import { findListSpan } from './sections.ts'

export type Idea = ListEntry & {
  /** The time of capture, or of the last parking. */
  at?: number
  isParked: boolean
}

const TIMESTAMP_PREFIX = /^\d{4}-\d\d-\d\d(?: \d\d?:\d\d)? +/
const PARKED_MARKER = / <!-- parked (\d{4}-\d\d-\d\d) -->/

/**
 * Returns the index after the leading `(while: ...)` or `(harvested ...)` tag of `text`, or 0 if it has none. A thread
 * name can contain nested parentheses.
 */
function findTagEnd(text: string): number {
  if (!/^\((?:while:|harvested )/.test(text)) return 0
  let depth = 0
  for (let index = 0; index < text.length; index++) {
    if (text[index] === '(') depth++
    if (text[index] === ')' && --depth === 0) return index + 1
  }
  return text.indexOf(')') + 1
}

function parseIdea(entry: ListEntry): Idea {
  const timestamp = TIMESTAMP_PREFIX.exec(entry.text)?.[0] ?? ''
  const parkedMatch = PARKED_MARKER.exec(entry.text)
  const taggedText = (parkedMatch ? entry.text.replace(PARKED_MARKER, '') : entry.text).slice(timestamp.length)
  const text = taggedText.slice(timestamp ? findTagEnd(taggedText) : 0).trim()
  return { ...entry, text, at: parseTimestamp(parkedMatch?.[1] ?? timestamp), isParked: parkedMatch !== null }
}

/** Returns every idea in file order, which is newest first. */
export function parseIdeas(document: Document): Idea[] {
  return parseEntries(document, findListSpan(document, 'ideas')).map(parseIdea)
}

export function formatIdeaLine(text: string, thread: string | undefined, now: number): string {
  const tag = `(while: ${thread ?? '?'})`
  const safeTag = findTagEnd(`${tag} ${text}`) === tag.length ? tag : `(while: ${thread?.replace(/[()]/g, '')})`
  return `- [ ] ${formatTimestamp(now)} ${safeTag} ${text}`
}

export function formatHarvestedLine(text: string, sourceName: string, now: number): string {
  return `- [ ] ${formatDay(now)} (harvested from ${sourceName}) ${text}`
}

/** Marks `idea` as parked at `now`. It stays open, and its one-week triage period restarts. */
export function parkIdea(document: Document, idea: ListEntry, now: number): Document {
  const line = (document.lines[idea.start]?.text ?? '').trimEnd().replace(PARKED_MARKER, '')
  return spliceLines(document, createLineSpan(idea.start), [`${line} <!-- parked ${formatDay(now)} -->`])
}
