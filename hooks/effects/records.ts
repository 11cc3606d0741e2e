import { isCountedForDrift } from '../core/drift/active-time.ts'
import { getPeriodAt } from '../core/drift/activity-period.ts'
import { computeDayTotals } from '../core/drift/totals.ts'
import type { LogPayload, LogRecord } from '../core/schemas/log.ts'
import type { DayTotals } from '../core/schemas/output.ts'
import { createQueue } from '../lib/queue.ts'
import { getLastDays, sortByTime } from '../lib/time.ts'
import { readWorktreeStatuses } from '../storage/history/bookmarks.ts'
import { cacheJournalLines, flushSharedJournal, writeStaleDays } from '../storage/history/journal.ts'
import { readDays } from '../storage/log/log.ts'
import { stripUnsavedText, stripUserText } from '../storage/log/strip-text.ts'
import { updateBookmark } from './bookmark.ts'
import { catchAndReport } from './errors.ts'
import { syncPreferences } from './preferences.ts'
import { canStoreText, getPreferences, type Runtime } from './runtime.ts'
import { waitForQueuedRecords } from './scheduler.ts'

const enqueue = createQueue()

const RECENT_DAY_COUNT = 2

/** `session` is set for a conversation that has ended. Its record is written to the log but not dispatched. */
type RecordOptions = Partial<RecordTiming> & { session?: string }

/** When a call ended, whether it ran in a turn of the main conversation, and its worktree if not the session's. */
export type RecordTiming = { at: number; isInTurn?: boolean; worktree?: { tree: string; branch: string } }

/** Adds a record for `payload`, whose text must already be masked. It is buffered in memory until `saveLog`. */
export function addRecord(
  runtime: Runtime,
  payload: LogPayload,
  { at, isInTurn = false, session, worktree }: RecordOptions = {},
): void {
  const { project, state } = runtime
  const { isOff, isDriftOff } = getPreferences(runtime)
  if (isOff) return
  const record: LogRecord = {
    branch: state.files.head.key,
    ...payload,
    at: at ?? state.session.now,
    session: session ?? state.session.id,
    tree: project.tree,
    ...worktree,
    isUncounted: isDriftOff || undefined,
  }
  const storedRecord = canStoreText(runtime) ? stripUnsavedText(record) : stripUserText(record)
  if (storedRecord) project.log.add(storedRecord)
  if (record.tree !== project.tree) runtime.dispatch({ type: 'log/read', records: [record], countedRecords: [] })
  else if (session === undefined)
    runtime.dispatch({
      type: 'record/added',
      record: canStoreText(runtime) ? record : { ...record, isUnsaved: true },
      isInTurn,
    })
}

/** Writes all buffered records. Reads the preferences again first, in case another session has run `/now forget`. */
export async function saveLog(runtime: Runtime): Promise<void> {
  const { project } = runtime
  await waitForQueuedRecords(runtime)
  await project.log.save(
    () => syncPreferences(runtime),
    (day, records) => cacheJournalLines(project, day, records, getPreferences(runtime).isJournalShared),
  )
  await catchAndReport(runtime, 'The shared journal could not be written', () => flushSharedJournal(project))
}

/** Starts `saveLog` without waiting for it. The host waits for it before exiting. */
export function saveLogInBackground(runtime: Runtime): void {
  runtime.host.waitUntil(catchAndReport(runtime, 'The log could not be saved', () => saveLog(runtime)))
}

/** Reads the records that other sessions have logged into the state. */
async function readNewRecords(runtime: Runtime): Promise<void> {
  const { project } = runtime
  const batches = await project.log.readNewRecords(getLastDays(runtime.state.session.now, RECENT_DAY_COUNT))
  const records = sortByTime(batches.flatMap(batch => batch.records))
  if (records.length === 0) return
  for (const batch of batches) cacheJournalLines(project, batch.day, batch.records)
  const countedRecords = records.filter(
    record => record.tree === project.tree && isCountedForDrift(record, getPreferences(runtime).driftResetAt),
  )
  runtime.dispatch({ type: 'log/read', records, countedRecords })
}

/** Reads other sessions' records into the state, after the queued tasks complete. */
export async function readOtherSessionRecords(runtime: Runtime): Promise<void> {
  await waitForQueuedRecords(runtime)
  await enqueue(runtime, () => readNewRecords(runtime))
}

/** Resumes the worktree's activity period from the previous session's records. */
export async function loadRecentRecords(runtime: Runtime): Promise<void> {
  if (!getPreferences(runtime).isOff) await readNewRecords(runtime)
  const { drift, session } = runtime.state
  await runtime.project.reflogs.startReading(getPeriodAt(drift.tracker.period, session.now).lastAt ?? Infinity)
}

/**
 * Sessions write the same journal file without a lock. Each reads the log again after writing, so the last writer
 * leaves the file complete.
 */
async function writeJournal(runtime: Runtime): Promise<void> {
  const { project } = runtime
  await readNewRecords(runtime)
  for (let attemptCount = 0; project.journal.staleDays.size > 0 && attemptCount < 10; attemptCount++) {
    await writeStaleDays(project, getLastDays(runtime.state.session.now, RECENT_DAY_COUNT))
    await readNewRecords(runtime)
  }
}

/** Brings the log and the journal up to date. It runs no git. */
export function flushRecords(runtime: Runtime): Promise<void> {
  return enqueue(runtime, async () => {
    // Another session may have run `/now forget`, and this one must not write its lines back.
    await catchAndReport(runtime, 'The log could not be saved', () =>
      syncPreferences(runtime).then(() => saveLog(runtime)),
    )
    if (!getPreferences(runtime).isOff)
      await catchAndReport(runtime, 'The journal could not be written', () => writeJournal(runtime))
    await updateBookmark(runtime)
  })
}

/** Reads the project's last 7 days from the log. Also reads other sessions' records into the state. */
export async function readWeek(runtime: Runtime): Promise<{ days: DayTotals[]; records: LogRecord[] }> {
  await catchAndReport(runtime, 'The log could not be saved', () => saveLog(runtime))
  await readOtherSessionRecords(runtime)
  const { session, files } = runtime.state
  const days = getLastDays(session.now, 7)
  const records = (await readDays(runtime.project, days)).filter(record =>
    isCountedForDrift(record, files.preferences.driftResetAt),
  )
  return { days: computeDayTotals(days, records, files.settings.churnEdits), records }
}

/** Writes the bookmark after any flush that is in progress. */
export const flushBookmark = (runtime: Runtime): Promise<void> => enqueue(runtime, () => updateBookmark(runtime))

export async function listWorktrees(runtime: Runtime) {
  await flushBookmark(runtime)
  return readWorktreeStatuses(runtime.host, runtime.dataDirectory, runtime.state.session.now)
}
