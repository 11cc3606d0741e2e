import { formatCount } from '../../lib/text.ts'
import { formatAge } from '../../lib/time.ts'
import { millisecondsInDay, millisecondsInHour, millisecondsInMinute } from '../../packages/index.ts'
import type { Cursor } from './now-file.ts'

/** Long enough that a three-day weekend does not make a cursor stale. */
const STALE_AGE_MS = 72 * millisecondsInHour
/** The number of quick fixes that fit in a single pass. */
export const MAX_QUICK_FIX_COUNT = 3
/** One or two commits often belong to a single step. */
const MIN_COMMIT_COUNT = 3
export const MAX_COMMIT_COUNT = 100
/** Fewer changed files are normal work in progress. */
const MIN_UNCOMMITTED_FILE_COUNT = 5
const TRIAGE_AGE_MS = 7 * millisecondsInDay

export type FlagMetrics = { commitsSinceMoved: number; uncommitted: number; ideaTimes: number[] }

/**
 * Returns true if `timestamp` is after `touchedAt`. If that has only minute precision, its whole minute is excluded.
 */
export function isAfterCursorMove({ touchedAt = Infinity }: Cursor, timestamp: number): boolean {
  return timestamp > touchedAt + (touchedAt % millisecondsInMinute === 0 ? millisecondsInMinute : 0)
}

export function isCursorStale({ thread, touchedAt }: Cursor, now: number): boolean {
  return thread !== undefined && touchedAt !== undefined && now - touchedAt >= STALE_AGE_MS
}

/**
 * Returns the steps to show. A stale cursor with no thread omits a handoff note's steps, which nobody is completing.
 */
export function getCurrentSteps(
  { thread, steps, userSteps, touchedAt = 0 }: Omit<Cursor, 'queue' | 'quick'>,
  now: number,
): readonly string[] {
  return userSteps && thread === undefined && now - touchedAt >= STALE_AGE_MS ? userSteps : steps
}

export const getNextAction = (cursor: Cursor, now: number): string | undefined => getCurrentSteps(cursor, now)[0]

/** Returns a warning for each threshold that the cursor or the metrics reach. */
export function buildFlags(
  cursor: Cursor,
  { commitsSinceMoved, uncommitted, ideaTimes }: FlagMetrics,
  now: number,
): string[] {
  const untriagedCount = ideaTimes.filter(timestamp => now - timestamp >= TRIAGE_AGE_MS).length
  return [
    isCursorStale(cursor, now) && `The thread is stale: it last moved ${formatAge(cursor.touchedAt ?? now, now)}.`,
    cursor.thread &&
      commitsSinceMoved >= MIN_COMMIT_COUNT &&
      `${commitsSinceMoved}${commitsSinceMoved < MAX_COMMIT_COUNT ? '' : '+'} commits since the thread last moved.`,
    uncommitted >= MIN_UNCOMMITTED_FILE_COUNT && `Uncommitted work is piling up: ${uncommitted} files.`,
    cursor.quick.length > MAX_QUICK_FIX_COUNT &&
      `${cursor.quick.length} quick fixes are open, more than ${MAX_QUICK_FIX_COUNT}.`,
    untriagedCount > 0 && `${formatCount(untriagedCount, 'idea')} untriaged for a week.`,
  ].filter((warning): warning is string => Boolean(warning))
}
