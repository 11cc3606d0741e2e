import { UserError } from '../../lib/errors.ts'
import { type Document, removeSpans } from '../../lib/markdown.ts'
import type { ListName } from '../schemas/markdown.ts'
import { type Desk, getDeskFileId, getDocument, getListFileIds, getOpenItems, updateDocument } from './desk.ts'
import { addEntry, formatOpenItem, getNestedLines, getOpenTexts, indentLines, stripListMarker } from './lists.ts'
import { addSteps, type Cursor, extractThread, parseThread, setThreadName } from './now-file.ts'
import { ensureListSection } from './sections.ts'

// Moves threads between the active section and the queue, which can be in different files.

export const CURSOR_LISTS: readonly ListName[] = ['steps', 'queue', 'quick']

/** Matches the suffix of a queued thread whose branch was deleted. */
const DELETED_BRANCH_LABEL = / \(from deleted branch \S*\)$/

const getNowFile = (desk: Desk): Document => getDocument(desk, getDeskFileId(desk, 'NOW.md'))

/** Parses the cursor. The queue omits the active thread, which another branch may have queued. */
export function parseCursor(desk: Desk): Cursor {
  const activeCursor = parseThread(getNowFile(desk))
  const queue = getOpenTexts(getOpenItems(desk, 'queue')).filter(text => text !== activeCursor.thread)
  return { ...activeCursor, queue, quick: getOpenTexts(getOpenItems(desk, 'quick')) }
}

export function updateNowFile(desk: Desk, edit: (document: Document) => Document): Desk {
  return updateDocument(desk, getDeskFileId(desk, 'NOW.md'), edit)
}

/** Removes the thread `name` from the queue. `nestedLines` is undefined if it was not queued. */
function dequeueThread(desk: Desk, name: string): { desk: Desk; nestedLines?: string[] } {
  const item = getOpenItems(desk, 'queue').find(({ text }) => text === name)
  if (!item) return { desk }
  return {
    desk: updateDocument(desk, item.fileId, document => removeSpans(document, [item])),
    nestedLines: getNestedLines(getDocument(desk, item.fileId), item),
  }
}

/** Returns the non-blank `candidates` that are not in `lines`, ignoring list markers and checkboxes. */
export function findNewLines(lines: readonly string[], candidates: readonly string[]): string[] {
  const existingTexts = new Set(lines.map(stripListMarker))
  return candidates.filter(line => line.trim() !== '' && !existingTexts.has(stripListMarker(line)))
}

/**
 * Adds `thread` to the front of the queue, merged with any existing entry of that name. With `deletedBranch`, adds it
 * to the end, labelled.
 */
export function queueThread(
  source: Desk,
  thread: string,
  nestedLines: readonly string[],
  deletedBranch?: string,
): Desk {
  const name = deletedBranch === undefined ? thread : `${thread} (from deleted branch ${deletedBranch})`
  const { desk, nestedLines: queuedLines = [] } = dequeueThread(source, name)
  const entry = [formatOpenItem(name), ...indentLines([...nestedLines, ...findNewLines(nestedLines, queuedLines)])]
  return updateDocument(desk, getListFileIds(desk, 'queue')[0], document =>
    addEntry(...ensureListSection(document, 'queue'), entry, deletedBranch === undefined ? 'first' : 'last'),
  )
}

/** Moves the active thread, with its steps, to the top of the queue. */
export function parkThread(desk: Desk): Desk {
  const { document, name, childLines } = extractThread(getNowFile(desk))
  return name === undefined
    ? desk
    : queueThread(
        updateNowFile(desk, () => document),
        name,
        childLines,
      )
}

/**
 * Parks the active thread and activates `name`. If `name` is queued, it is dequeued with its steps. A deleted branch's
 * thread matches with or without its label, and loses the label.
 */
export function startThread(source: Desk, name: string): Desk {
  const labelledName = parseCursor(source).queue.find(
    text => DELETED_BRANCH_LABEL.test(text) && [text, text.replace(DELETED_BRANCH_LABEL, '')].includes(name),
  )
  if (labelledName) {
    const { desk, nestedLines = [] } = dequeueThread(source, labelledName)
    const thread = labelledName.replace(DELETED_BRANCH_LABEL, '')
    return activateThread(queueThread(desk, thread, nestedLines), thread)
  }
  return activateThread(source, name)
}

function activateThread(source: Desk, name: string): Desk {
  const { desk, nestedLines } = dequeueThread(parkThread(source), name)
  if (parseCursor(source).thread === name && !dequeueThread(source, name).nestedLines) return source
  return updateNowFile(desk, document => {
    const renamed = setThreadName(document, name, nestedLines !== undefined)
    return nestedLines?.length ? addSteps(renamed, nestedLines, 'last') : renamed
  })
}

/**
 * Closes the active thread and starts the first queued one that is not from a deleted branch. Throws a `UserError` if
 * no thread is active.
 */
export function finishThread(source: Desk): { desk: Desk; openSteps: string[] } {
  const { document, name, childLines } = extractThread(getNowFile(source))
  if (name === undefined)
    throw new UserError('There is no active thread to finish. Start one with /now start <thread>.')
  const { desk, nestedLines: queuedLines = [] } = dequeueThread(
    updateNowFile(source, () => document),
    name,
  )
  const nextThread = parseCursor(desk).queue.find(text => !DELETED_BRANCH_LABEL.test(text))
  const unfinishedSteps = [...childLines, ...findNewLines(childLines, queuedLines)]
    .filter(line => line.trim() && !/^\s*\S+\s+\\?\[x\\?\]/i.test(line))
    .map(stripListMarker)
  return { desk: nextThread === undefined ? desk : activateThread(desk, nextThread), openSteps: unfinishedSteps }
}

export type DeskSnapshot = {
  cursor: Cursor
  /** The key of the branch that owns the thread. */
  branchKey?: string
  /** True if the project's desk is in the repository but missing from this checkout. */
  isAbsent?: boolean
  /** The reason why a non-empty NOW.md yields no cursor, or is not the user's. */
  warning?: string
  /** The reason why NOW.md cannot be read. */
  errorMessage?: string
}
