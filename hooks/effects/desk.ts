import { parseDecisions } from '../core/cursor/decisions.ts'
import { type Desk, type DeskFileId, getDeskFileId, getMissingHeadingWarning } from '../core/cursor/desk.ts'
import { getVisibleItems } from '../core/cursor/items.ts'
import { getOpenTexts } from '../core/cursor/lists.ts'
import { type Cursor, EMPTY_CURSOR, updateTouchedTime } from '../core/cursor/now-file.ts'
import { CURSOR_LISTS, type DeskSnapshot, parseCursor, updateNowFile } from '../core/cursor/threads.ts'
import type { Change } from '../core/schemas/changes.ts'
import type { ListName } from '../core/schemas/markdown.ts'
import { formatError, UserError } from '../lib/errors.ts'
import { removeDuplicates } from '../lib/text.ts'
import { readCursorIfChanged } from '../storage/desk/cursor.ts'
import {
  type DeskPart,
  editDesk,
  getActiveDeskFile,
  readDesk,
  readDeskFile,
  resolveDeskDirectory,
} from '../storage/desk/desk.ts'
import { undoRepoChange } from '../storage/desk/repo-desk.ts'
import { getUndoDepth } from '../storage/desk/undo.ts'
import { maskText } from '../storage/fs/masking.ts'
import { getLastChangeTime } from '../storage/git/git.ts'
import { reportError } from './errors.ts'
import { checkTranscriptSaved } from './preferences.ts'
import { flushBookmark } from './records.ts'
import type { Runtime } from './runtime.ts'
import { enqueueGitTask } from './scheduler.ts'

/** Timestamps the cursor from git's history, for a NOW.md that has no `Last touched:` line. */
function timestampCursorFromGit(runtime: Runtime, desk: DeskSnapshot): void {
  const { project } = runtime
  enqueueGitTask(runtime, 'Git could not be asked', async () =>
    runtime.dispatch({
      type: 'cursor/timestamped',
      desk,
      at: await getLastChangeTime(project, getActiveDeskFile(project, 'NOW.md').path),
    }),
  )
}

export async function syncCursor(runtime: Runtime): Promise<void> {
  const { files, session } = runtime.state
  await readCursorIfChanged(runtime.project, files.head, session.now, desk => {
    runtime.dispatch({ type: 'desk/read', desk })
    if (desk.cursor.touchedAt === undefined && runtime.project.desk.isInRepo) timestampCursorFromGit(runtime, desk)
  }).catch(error => {
    runtime.dispatch({ type: 'desk/read', desk: { cursor: EMPTY_CURSOR, errorMessage: formatError(error) } })
    reportError(runtime, formatError(error))
  })
}

/** Runs `change`, a cursor change made by this conversation, and makes the conversation follow the new cursor. */
export async function runCursorChange<T>(runtime: Runtime, change: () => Promise<T>): Promise<T> {
  const result = await change()
  runtime.dispatch({ type: 'cursor/moveStarted' })
  await syncCursor(runtime)
  runtime.dispatch({ type: 'cursor/moved' })
  runtime.host.waitUntil(flushBookmark(runtime))
  return result
}

export async function changeDesk(
  runtime: Runtime,
  parts: readonly DeskPart[],
  edit: (desk: Desk) => Desk,
): Promise<void> {
  await editDesk(runtime.project, parts, edit, runtime.state.session.now)
  if (parts.some(name => CURSOR_LISTS.some(list => list === name))) await syncCursor(runtime)
}

export const DESK_ABSENT_MESSAGE = "The repo's desk is absent from this checkout, which has no NOW.md."

/** Returns the open items of `list`, and a `remark` for the user if captured items may be missing from them. */
export async function readListItems(runtime: Runtime, list: ListName): Promise<{ items: string[]; remark?: string }> {
  const desk = await readDesk(runtime.project, [list])
  const remark = runtime.state.files.desk.isAbsent
    ? `${DESK_ABSENT_MESSAGE} /recall finds its items.`
    : getMissingHeadingWarning(desk, list)
  return { items: getOpenTexts(getVisibleItems(desk, list)), remark }
}

/**
 * Returns the decision titles, newest first, with those that exist only in the private desk before the repository's.
 */
export async function readDecisionTitles({ project }: Runtime): Promise<string[]> {
  const fileIds = removeDuplicates<DeskFileId>([getDeskFileId(project.desk, 'DECISIONS.md'), 'own/DECISIONS.md'])
  const documents = await Promise.all(fileIds.map(fileId => readDeskFile(project, fileId)))
  const [activeTitles = [], ...privateTitles] = documents.map(document =>
    parseDecisions(document).map(({ title }) => title),
  )
  return [...activeTitles, ...privateTitles.flat().filter(title => !activeTitles.includes(title))].reverse()
}

export const getDeskDirectory = ({ project }: Runtime): string => resolveDeskDirectory(project)

export const getSessionUndoDepth = ({ project }: Runtime): number => getUndoDepth(project)

export const undoLastDeskChange = (runtime: Runtime): Promise<Change[]> =>
  runCursorChange(runtime, () => undoRepoChange(runtime.project))

/** Masks `text` from the model, which is stored without the user's review. Throws a `UserError` if masking fails. */
export async function maskModelText(runtime: Runtime, text: string): Promise<string> {
  await checkTranscriptSaved(runtime)
  const result = await maskText(runtime.project, text)
  if (result === undefined) throw new UserError('Nothing was saved, because secrets could not be masked.')
  return result
}

/** Applies `edit` and returns the cursor immediately before and after it, unaffected by concurrent sessions. */
export async function moveCursor(
  runtime: Runtime,
  edit: (desk: Desk) => Desk,
): Promise<{ before: Cursor; after: Cursor }> {
  const { now } = runtime.state.session
  const cursors = { before: EMPTY_CURSOR, after: EMPTY_CURSOR }
  const applyEdit = (desk: Desk) => {
    const edited = updateNowFile(edit(desk), document => updateTouchedTime(document, now))
    Object.assign(cursors, { before: parseCursor(desk), after: parseCursor(edited) })
    return edited
  }
  await runCursorChange(runtime, () => editDesk(runtime.project, CURSOR_LISTS, applyEdit, now))
  return cursors
}
