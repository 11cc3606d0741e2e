import type { LogRecord, LogRecordOf, NoteRef, Work } from '../schemas/log.ts'
import { applyHistoryChange, filterNewShips, getShipShas } from '../ships/commits.ts'
import { filterByBranch, moveToBranch } from './branch-items.ts'

export const EMPTY_WORK: Work = { files: [], ships: [], scratch: [] }

// Work can span weeks, and a pickup's budget fits far fewer items than these limits.
const MAX_FILE_COUNT = 200
const MAX_READ_FILE_COUNT = 10
const MAX_SHIP_COUNT = 50
const MAX_SCRATCH_COUNT = 30

const getFirstCommandWords = (command: string): string[] =>
  command
    .split('|')[0]
    ?.match(/[\w./:=@-]+/g)
    ?.filter(word => !/^\d$|^cd$/.test(word)) ?? []

/** Returns true if `succeeded` differs from `failed` but shares at least half of its words. */
function isCommandVariant(succeeded: string, failed: string): boolean {
  const succeededWords = getFirstCommandWords(succeeded)
  const failedWords = getFirstCommandWords(failed)
  return (
    succeededWords.join() !== failedWords.join() &&
    failedWords.filter(word => succeededWords.includes(word)).length * 2 >=
      Math.max(failedWords.length, succeededWords.length - 2)
  )
}

/**
 * Returns the retry state after a command. A completed pair lasts until the next failure, and an unpaired failure until
 * the next command or edit.
 */
function getNextRetry({ retry }: Work, { command, failures }: LogRecordOf<'run'>): Work['retry'] {
  const completedRetry = retry?.worked ? retry : undefined
  if (command === undefined) return completedRetry
  if (failures.length > 0) return { failed: command }
  return retry && !completedRetry && isCommandVariant(command, retry.failed)
    ? { failed: retry.failed, worked: command }
    : completedRetry
}

function applyRunRecord(work: Work, record: LogRecordOf<'run'>): Work {
  const { at, branch } = record
  const newShips = filterNewShips(record.ships, getShipShas(work.ships))
    .filter(({ kind }) => kind !== 'test')
    .map(ship => ({ ...ship, at, branch }))
  const newFailures = record.failures.flatMap(({ kind, label }) =>
    kind === 'commit' || kind === 'push' ? { kind, label, at, branch, detail: record.detail } : [],
  )
  const attemptedKinds = [...newShips, ...newFailures].map(({ kind }) => kind)
  const failedShips = [
    ...(work.failedShips ?? []).filter(ship => ship.branch !== branch || !attemptedKinds.includes(ship.kind)),
    ...newFailures,
  ]
  return {
    ...work,
    failedShips: failedShips.length > 0 ? failedShips : undefined,
    ships: [...work.ships, ...newShips].slice(-MAX_SHIP_COUNT),
    retry: getNextRetry(work, record),
  }
}

function recordFileAccess(work: Work, { at, branch }: LogRecord, path: string, isRead: boolean): Work {
  const existingFile = filterByBranch(work.files, branch).find(file => file.path === path)
  const file = { at, path, branch, isOnlyRead: (isRead && (!existingFile || existingFile.isOnlyRead)) || undefined }
  const files = [...work.files.filter(other => other !== existingFile), file]
  const evictedFiles = files.filter(({ isOnlyRead }) => isOnlyRead).slice(0, -MAX_READ_FILE_COUNT)
  return { ...work, files: files.filter(other => !evictedFiles.includes(other)).slice(-MAX_FILE_COUNT) }
}

/** Returns `work` with only the files and ships of `branch`. */
export function getBranchWork(work: Work, branch: string): Work {
  return {
    ...work,
    files: filterByBranch(work.files, branch),
    ships: filterByBranch(work.ships, branch),
    failedShips: filterByBranch(work.failedShips, branch),
  }
}

export const getEditedPaths = ({ files }: Work): string[] =>
  files.flatMap(({ path, isOnlyRead }) => (isOnlyRead ? [] : path)).reverse()

/**
 * Returns false if a log-generated note would replace a model-written one, which with the later log is more
 * informative.
 */
export const shouldReplaceNote = ({ note }: Work, { isFromLog }: Pick<NoteRef, 'isFromLog'>): boolean =>
  !isFromLog || note?.isFromLog !== false

export function applyWorkRecord(work: Work, record: LogRecord): Work {
  const { at, isUnsaved } = record
  const { sinceNote } = work
  switch (record.kind) {
    case 'edit':
      return {
        ...recordFileAccess(work, record, record.path, false),
        retry: work.retry?.worked ? work.retry : undefined,
      }
    case 'tool':
      return record.read
        ? recordFileAccess(work, record, record.read, true)
        : { ...work, plan: record.plan ?? work.plan }
    case 'rewritten':
      return { ...work, ships: applyHistoryChange(work.ships, record) }
    case 'branched':
      return {
        ...work,
        files: moveToBranch(work.files, record),
        ships: moveToBranch(work.ships, record),
        failedShips: work.failedShips && moveToBranch(work.failedShips, record),
        sinceNote: sinceNote && moveToBranch([sinceNote], record)[0],
      }
    case 'turn':
      return { ...work, sinceNote: sinceNote && { ...sinceNote, turns: sinceNote.turns + 1 } }
    case 'rewind':
      return sinceNote && record.from < (work.note?.at ?? 0)
        ? { ...work, sinceNote: { ...sinceNote, wasRewound: true } }
        : work
    case 'run':
      return applyRunRecord(work, record)
    case 'scratch':
      return {
        ...work,
        scratch: [...work.scratch, { at, text: record.text, thread: record.thread, isUnsaved }].slice(
          -MAX_SCRATCH_COUNT,
        ),
      }
    case 'handoff':
      return shouldReplaceNote(work, record.note)
        ? { ...work, note: record.note, sinceNote: { branch: record.branch, turns: 0 } }
        : work
    case 'inherit':
      return { ...record.chain, carried: undefined, results: undefined }
    case 'finish':
      return EMPTY_WORK
    default:
      return work
  }
}

export const buildWork = (records: readonly LogRecord[]): Work => records.reduce(applyWorkRecord, EMPTY_WORK)

/**
 * Merges the `current` conversation's work into an `earlier` session's. `current` has priority, except for the note.
 */
export function mergeWork(earlier: Work, current: Work): Work {
  const mergeByKey = <T>(first: readonly T[], second: readonly T[], getKey: (item: T) => string): T[] => {
    const keys = new Set(second.map(getKey))
    return [...first.filter(item => !keys.has(getKey(item))), ...second]
  }
  return {
    files: mergeByKey(earlier.files, current.files, ({ path }) => path),
    ships: mergeByKey(earlier.ships, current.ships, ({ at, kind }) => `${at} ${kind}`),
    scratch: mergeByKey(earlier.scratch, current.scratch, ({ text }) => text),
    failedShips: current.failedShips ?? earlier.failedShips,
    retry: current.retry ?? earlier.retry,
    plan: current.plan ?? earlier.plan,
    note: earlier.note ?? current.note,
    sinceNote: (earlier.note ? earlier : current).sinceNote,
  }
}
