import type { LoadedNote } from '../core/brief/sent-brief.ts'
import { isThreadQueued, parseTitleThread } from '../core/handoff/note.ts'
import { rebuildHistoryFromLog } from '../core/instructions/stored.ts'
import type { LogRecord } from '../core/schemas/log.ts'
import { REQUEST_TTL_MS, supersedesNote } from '../core/work/checkpoints.ts'
import { buildWork, mergeWork } from '../core/work/work.ts'
import { collapseLines, formatCount, truncateText } from '../lib/text.ts'
import { formatDay, getLastDays } from '../lib/time.ts'
import { millisecondsInDay } from '../packages/index.ts'
import { selectCheckpoint } from '../state/checkpoints.ts'
import { getConversationCursor } from '../state/project-files.ts'
import { NOTE_OFFER_DAYS, readLatestNote } from '../storage/history/notes.ts'
import { readDays, readNoteSessionRecords, readSessionRecords } from '../storage/log/log.ts'
import { loadCheckpoint } from './bookmark.ts'
import { recordInheritance } from './conversation.ts'
import { dropNoteSteps } from './note-steps.ts'
import type { Runtime } from './runtime.ts'

/** Offers this worktree's latest note to a new session, unless later work supersedes it. */
export async function offerEarlierNote(runtime: Runtime): Promise<void> {
  const { project } = runtime
  const { session, files } = runtime.state
  const note = session.hasAnswer || files.preferences.isOff ? undefined : await readLatestNote(project, files.head)
  if (!note) return
  const isExpired = session.now - note.at >= NOTE_OFFER_DAYS * millisecondsInDay
  const isFromOtherWorktree = note.ref && note.ref.tree !== project.tree
  if (isExpired || isFromOtherWorktree || isThreadQueued(note.title, files.desk.cursor)) return
  const days = getLastDays(session.now, NOTE_OFFER_DAYS + 1).filter(day => day >= formatDay(note.at))
  const isSuperseded = (await readDays(project, days, project.tree)).some(
    record => record.tree === project.tree && supersedesNote(record, { at: note.at, session: note.ref?.session }),
  )
  if (!isSuperseded && runtime.state.session.id === session.id)
    runtime.dispatch({ type: 'note/offered', note: { ...note, branch: files.head.key } })
}

/** Adopts the offered note and its recorded work into this conversation. */
export async function acceptOfferedNote(runtime: Runtime): Promise<void> {
  const { offer: note } = runtime.state.delivery
  if (!note) return
  const { ref } = note
  if (!ref || ref.file === runtime.state.progress.work.note?.file)
    return runtime.dispatch({ type: 'note/accepted', note })
  // A prompt after the handoff may withdraw an instruction given before it.
  const records = await readNoteSessionRecords(runtime.project, ref)
  const isOwnTurn = (record: LogRecord) =>
    record.kind === 'turn' && record.entry && record.session === runtime.state.session.id
  runtime.dispatch({
    type: 'note/accepted',
    note,
    promptHistory: rebuildHistoryFromLog(records.filter(record => !isOwnTurn(record))),
  })
  await recordInheritance(runtime, mergeWork({ ...buildWork(records), note: ref }, runtime.state.progress.work))
}

/**
 * Discards the pending note. After a handoff, that turns the `/clear` into a plain clear. Returns false if no note is
 * pending.
 */
export async function skipNote(runtime: Runtime): Promise<boolean> {
  const { offer, pendingReason } = runtime.state.delivery
  const wasHandoff = pendingReason === 'handoff'
  if (!offer && !wasHandoff) return false
  runtime.dispatch({ type: 'note/skipped', wasHandoff })
  if (wasHandoff) await Promise.all([recordInheritance(runtime), dropNoteSteps(runtime)])
  return true
}

/**
 * Returns the session title to set with this prompt, or undefined for no change. A `currentTitle` that the user set is
 * never replaced.
 */
export function consumeSessionTitle(runtime: Runtime, currentTitle: string | undefined): string | undefined {
  const { delivery, progress } = runtime.state
  if (!delivery.isTitlePending) return undefined
  runtime.dispatch({ type: 'title/consumed' })
  const title = (delivery.externalNote ?? progress.work.note)?.title
  const canReplaceTitle =
    !currentTitle ||
    (parseTitleThread(currentTitle) !== undefined &&
      currentTitle.startsWith(`${truncateText(runtime.project.name, 30)}: `))
  return canReplaceTitle && title && !isThreadQueued(title, getConversationCursor(runtime.state.files))
    ? collapseLines(title)
    : undefined
}

export const findBranchNote = (runtime: Runtime): Promise<LoadedNote | undefined> =>
  readLatestNote(runtime.project, runtime.state.files.head)

/** Gives a new interactive session the standing instructions of the branch's previous one, unless a note brings them. */
export async function carryInstructions(runtime: Runtime): Promise<void> {
  await loadCheckpoint(runtime)
  const { session, files, delivery, options } = runtime.state
  const { at = 0, session: previousSession } = selectCheckpoint(runtime.state) ?? {}
  const isNewSession = !session.hasAnswer && !delivery.offer && previousSession !== session.id
  if (
    !previousSession ||
    !isNewSession ||
    !options.carry ||
    files.preferences.isOff ||
    session.now - at >= REQUEST_TTL_MS
  )
    return
  const promptHistory = rebuildHistoryFromLog(await readSessionRecords(runtime.project, previousSession))
  const count = promptHistory.standing.length
  if (count === 0 || runtime.state.session.id !== session.id) return
  runtime.dispatch({ type: 'instructions/carried', promptHistory })
  runtime.host.showLine(
    `${formatCount(count, 'standing instruction')} of your last session on this branch ${count === 1 ? 'goes' : 'go'} on. /rule lists and drops them.`,
  )
}
