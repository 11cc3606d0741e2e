import { millisecondsInMinute } from '../../packages/index.ts'
import type { LogRecord } from '../schemas/log.ts'

/** A longer gap between two events is idle time, and does not count as drift. */
const IDLE_GAP_MS = 10 * millisecondsInMinute

const ACTIVITY_KINDS = new Set<LogRecord['kind']>([
  'prompt',
  'tool',
  'edit',
  'run',
  'turn',
  'branched',
  'rewritten',
  'alarm',
])

/** Returns the time from `previousAt` to `now`, or 0 if it is unknown, negative or over `IDLE_GAP_MS`. */
export function getActiveGapMs(previousAt: number | undefined, now: number): number {
  const gapMs = now - (previousAt ?? now)
  return gapMs > 0 && gapMs <= IDLE_GAP_MS ? gapMs : 0
}

/** Returns true if `record` counts towards drift. `resetAt` is the time of the last `/drift reset`. */
export function isCountedForDrift(record: LogRecord, resetAt: number): boolean {
  return ACTIVITY_KINDS.has(record.kind) && !record.isUncounted && record.at > resetAt
}
