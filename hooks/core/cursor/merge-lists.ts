import {
  createInsertionSpan,
  type Document,
  getSpanTexts,
  removeSpans,
  serializeMarkdown,
  spliceLines,
} from '../../lib/markdown.ts'
import type { ListName } from '../schemas/markdown.ts'
import { type Desk, getOpenItems } from './desk.ts'
import {
  addEntry,
  getEntryLines,
  getNestedLines,
  indentLines,
  type ListEntry,
  markEntry,
  parseEntries,
  stripListMarker,
} from './lists.ts'
import { addSteps, normalizeSteps, parseStepEntries, parseThread } from './now-file.ts'
import { ensureListSection, findListSpan } from './sections.ts'
import { findNewLines, parseCursor, updateNowFile } from './threads.ts'

// Moves whole lists between desk files.

type DocumentPair = [target: Document, source: Document]

const parseList = (document: Document, list: ListName): ListEntry[] =>
  parseEntries(document, findListSpan(document, list))

/** Returns the text that identifies `entry`. For an idea, it includes the date. */
const getEntryKey = (document: Document, entry: ListEntry): string =>
  stripListMarker(getEntryLines(document, entry)[0] ?? '').replace(/ <!--.*/, '')

/** Adds the nested lines of `duplicate` to `entry`. Closes `entry` if `duplicate` is closed, unless `hasClosedCopy`. */
function mergeEntry(
  document: Document,
  entry: ListEntry,
  source: Document,
  duplicate: ListEntry,
  hasClosedCopy: boolean,
): Document {
  const newLines = findNewLines(getNestedLines(document, entry), getNestedLines(source, duplicate))
  const extended =
    newLines.length > 0 ? spliceLines(document, createInsertionSpan(entry.end), indentLines(newLines)) : document
  return entry.isOpen && !duplicate.isOpen && !hasClosedCopy ? markEntry(extended, entry, 'x') : extended
}

/** Moves the items of `list` from `source` to the end of `target`, and merges duplicates. */
export function mergeList([target, source]: DocumentPair, list: ListName): DocumentPair {
  const entries = parseList(source, list)
  if (entries.length === 0) return [target, source]
  const targetEntries = parseList(target, list)
  const sourceEntriesByKey = new Map(entries.map(entry => [getEntryKey(source, entry), entry]))
  const keys = new Set(targetEntries.map(entry => getEntryKey(target, entry)))
  const closedKeys = new Set(targetEntries.flatMap(entry => (entry.isOpen ? [] : getEntryKey(target, entry))))
  const mergedTarget = targetEntries.reduceRight((document, entry) => {
    const key = getEntryKey(target, entry)
    const duplicate = sourceEntriesByKey.get(key)
    return duplicate ? mergeEntry(document, entry, source, duplicate, closedKeys.has(key)) : document
  }, target)
  const newLines = entries
    .filter(entry => !keys.has(getEntryKey(source, entry)))
    .flatMap(entry => getEntryLines(source, entry))
  return [
    newLines.length > 0 ? addEntry(...ensureListSection(mergedTarget, list), newLines, 'last') : mergedTarget,
    removeSpans(source, entries),
  ]
}

/** Returns `source` without the items that are also in `other`. */
export function removeDuplicateItems(source: Document, other: Document, list: ListName): Document {
  const keys = new Set(parseList(other, list).map(entry => getEntryKey(other, entry)))
  const duplicates = parseList(source, list).filter(entry => keys.has(getEntryKey(source, entry)))
  return duplicates.length > 0 ? removeSpans(source, duplicates) : source
}

/** Moves the queue and quick fixes from a branch's NOW.md, which stores only its thread, to the project's backlog. */
export function mergeBacklog(pair: DocumentPair): DocumentPair {
  return (['queue', 'quick'] as const).reduce((current, list): DocumentPair => {
    const [backlog, cursor] = mergeList(current, list)
    const span = findListSpan(cursor, list)
    const isEmpty = span && getSpanTexts(cursor, span).every(text => text.trim() === '')
    const headingIndex = cursor.lines.findLastIndex((line, index) => line.heading && index < (span?.start ?? 0))
    return [backlog, isEmpty ? removeSpans(cursor, [{ start: headingIndex, end: span.end }]) : cursor]
  }, pair)
}

/** Applies to `target` the steps that `source` has ticked, dropped or added, relative to `baseTexts`. */
function mergeSteps(target: Document, source: Document, baseTexts: ReadonlySet<string>): Document {
  const targetEntries = parseStepEntries(target)
  const sourceEntries = parseStepEntries(source)
  const merged = targetEntries.reduceRight((document, entry) => {
    const copies = sourceEntries.filter(({ text }) => text === entry.text)
    const copy = copies.find(({ isOpen }) => isOpen) ?? copies[0]
    if (copy) return mergeEntry(document, entry, source, copy, false)
    return entry.isOpen && baseTexts.has(entry.text) ? removeSpans(document, [entry]) : document
  }, target)
  const newLines = sourceEntries
    .filter(({ text }) => !baseTexts.has(text) && !targetEntries.some(entry => entry.text === text))
    .flatMap(entry => getEntryLines(source, entry))
  return newLines.length > 0 ? addSteps(merged, newLines, 'last') : merged
}

/**
 * Merges `child`, the NOW.md of a merged branch, into the parent branch's `desk`. `baseTexts` holds the thread and steps
 * of their common version, and `baseSource` its text, if known. A thread that `child` finished is replaced by that of
 * `child`, unless the parent has added steps to it. Any other difference in threads leaves `desk` unchanged.
 */
export function mergeBranchCursor(
  desk: Desk,
  child: Document,
  baseTexts: ReadonlySet<string>,
  baseSource?: string,
): Desk {
  const { thread, steps } = parseCursor(desk)
  const isSameThread = thread === parseThread(child).thread
  const isFinished =
    !isSameThread &&
    thread !== undefined &&
    baseTexts.has(thread) &&
    !getOpenItems(desk, 'queue').some(({ text }) => text === thread)
  return updateNowFile(desk, parent => {
    if (isFinished) return steps.every(step => baseTexts.has(step)) ? child : parent
    if (!isSameThread) return parent
    return serializeMarkdown(parent) === baseSource
      ? child
      : mergeSteps(normalizeSteps(parent), normalizeSteps(child), baseTexts)
  })
}
