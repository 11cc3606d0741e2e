import { UserError } from '../../lib/errors.ts'
import { type Document, removeSpans } from '../../lib/markdown.ts'
import { truncateText } from '../../lib/text.ts'
import { isListName, LISTS, type ListName } from '../schemas/markdown.ts'
import {
  type Desk,
  getDeskFileId,
  getDocument,
  getListFileIds,
  getOpenItems,
  type ListItem,
  parseListEntries,
  updateDocument,
} from './desk.ts'
import { formatIdeaLine, parkIdea } from './ideas.ts'
import {
  addEntry,
  formatOpenItem,
  getNestedLines,
  indentLines,
  type ListEntry,
  markEntry,
  swapEntries,
} from './lists.ts'
import { addSteps, normalizeSteps, updateTouchedTime } from './now-file.ts'
import { ensureListSection, parseListName } from './sections.ts'
import { parseCursor, updateNowFile } from './threads.ts'

const ACTIONS = ['done', 'drop', 'park', 'up', 'down'] as const
export type Destination = ListName | (typeof ACTIONS)[number]
export type Move = {
  list: ListName
  /** The item's 1-based number, or a substring that is unique to it. */
  item: string
  /** The index among the items whose text equals `item`. */
  duplicateIndex?: number
  to: Destination
  /** The replacement text. */
  text?: string
}

/** The time and the active thread that are recorded with an idea. */
type CaptureContext = { now: number; thread?: string }

export function parseMove(list: string, item: string, to: string): Move {
  const destination = isListName(to) ? to : ACTIONS.find(action => action === to)
  if (item && destination) return { list: parseListName(list), item, to: destination }
  throw new UserError(
    `A move takes a list, an item's number, and one of: ${[...ACTIONS, ...Object.keys(LISTS)].join(', ')}.`,
  )
}

export function addIdeaLines(desk: Desk, texts: readonly string[]): Desk {
  return updateDocument(desk, getDeskFileId(desk, 'IDEAS.md'), document =>
    addEntry(...ensureListSection(document, 'ideas'), texts, 'top'),
  )
}

/** Prepends the item if `list` is `ideas`, and otherwise appends it. */
export function addItem(
  desk: Desk,
  list: ListName,
  text: string,
  { now, thread }: CaptureContext,
  nestedLines: string[] = [],
): Desk {
  if (list === 'ideas') return addIdeaLines(desk, [formatIdeaLine(text, thread, now), ...indentLines(nestedLines)])
  const texts = [formatOpenItem(text), ...indentLines(nestedLines)]
  return updateDocument(desk, getListFileIds(desk, list)[0], document =>
    list === 'steps'
      ? addSteps(document, texts, 'last')
      : addEntry(...ensureListSection(document, list), texts, 'last'),
  )
}

/** Returns the open items in the order in which they are numbered for the user. The queue omits the active thread. */
export function getVisibleItems(desk: Desk, list: ListName): ListItem[] {
  const activeThread = list === 'queue' ? parseCursor(desk).thread : undefined
  return getOpenItems(desk, list).filter(({ text }) => text !== activeThread)
}

function findItem(desk: Desk, { list, item, duplicateIndex = 0 }: Move): ListItem {
  const entries = getVisibleItems(desk, list)
  const exactMatch =
    entries.filter(entry => entry.text === item)[duplicateIndex] ??
    (/^\d+$/.test(item) ? entries[Number(item) - 1] : undefined)
  const matches = exactMatch
    ? [exactMatch]
    : entries.filter(entry => /\D/.test(item) && entry.text.toLowerCase().includes(item.toLowerCase()))
  if (matches.length === 1 && matches[0]) return matches[0]
  const errorPrefix = matches.length === 0 ? 'No open item' : 'More than one item'
  throw new UserError(`${errorPrefix} in ${list} matches "${truncateText(item, 60)}". /now list ${list} shows them.`)
}

function applyMoveToSource(document: Document, entry: ListEntry, { list, to }: Move, now: number): Document {
  if (to === 'up' || to === 'down') {
    const entries = parseListEntries(document, list).filter(({ isOpen }) => isOpen)
    const adjacentEntry = entries[entries.findIndex(({ start }) => start === entry.start) + (to === 'up' ? -1 : 1)]
    if (!adjacentEntry) return document
    return to === 'up' ? swapEntries(document, adjacentEntry, entry) : swapEntries(document, entry, adjacentEntry)
  }
  if (to === 'park') {
    if (list !== 'ideas') throw new UserError('Only an idea can be parked.')
    return parkIdea(document, entry, now)
  }
  // Ideas are never deleted: `[x]` means done or dropped, and `[~]` means promoted.
  if (to === 'done' || (list === 'ideas' && to === 'drop')) return markEntry(document, entry, 'x')
  return list === 'ideas' ? markEntry(document, entry, '~') : removeSpans(document, [entry])
}

/**
 * Completes, drops, parks or reorders an item, or moves it to another list. Returns the new desk and the item's text.
 * Throws a `UserError` unless `move` matches exactly one item and is valid for it.
 */
export function moveItem(source: Desk, move: Move, context: CaptureContext): { desk: Desk; text: string } {
  const { list, to } = move
  const { now } = context
  if (to === list) throw new UserError(`It is in ${list} already.`)
  const desk =
    list === 'steps' ? updateNowFile(source, document => updateTouchedTime(normalizeSteps(document), now)) : source
  const entry = findItem(desk, move)
  const updatedDesk = updateDocument(desk, entry.fileId, document => applyMoveToSource(document, entry, move, now))
  const text = move.text ?? entry.text
  const nestedLines = getNestedLines(getDocument(desk, entry.fileId), entry)
  return { desk: isListName(to) ? addItem(updatedDesk, to, text, context, nestedLines) : updatedDesk, text }
}
