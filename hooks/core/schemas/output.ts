import type { Day } from '../../lib/time.ts'
import type { ShipKind, WorkSummary } from './log.ts'
import type { Bookmark, UnfinishedBranch } from './project.ts'

// The output of the `--json` commands, which scripts depend on.

/** `failing` has the names of the failed tests, or the command where its output named none. */
export type TestStatus = { status: 'passed' | 'partial' | 'failed'; isStale: boolean; failing: readonly string[] }

/** `/now --json` */
export type NowJson = {
  thread: string | null
  next: string | null
  steps: readonly string[]
  queue: readonly string[]
  quick: readonly string[]
  rules: readonly string[]
  flags: readonly string[]
  tests: TestStatus | null
  summary: { text: string; source: 'thread' | WorkSummary['source'] } | null
  /** Null if the repository has no remote. */
  unpushedCount: number | null
  desk: string
  isDeskAbsent: boolean
  records: string
}

/** An element of `places` in `/now all --json`, where an absent value other than `fault` is null. */
export type WorktreeStatus = Pick<Bookmark, 'path' | 'at' | 'branch' | 'request' | 'summary' | 'uncommitted'> & {
  /** The project's other branches with unfinished work, newest first. */
  branches: readonly UnfinishedBranch[]
  thread?: string
  next?: string
  hasNote: boolean
  isGone: boolean
  /** The reason why the cursor could not be read. */
  fault?: string
}

/** `/now all --json` */
export type AllProjectsJson = { places: object[]; faults: readonly string[] }

export type DayTotals = {
  day: Day
  activeMs: number
  darkMs: number
  edits: number
  darkEdits: number
  failed: number
  /** The files that reached `churnEdits` attempts with nothing shipped. */
  churn: readonly string[]
  alarms: readonly string[]
  ships: Record<ShipKind, number>
  /** A description of each ship other than a passing test run. */
  shipped: readonly string[]
}

/** `/drift --json` */
export type DriftJson = {
  today?: DayTotals
  days: readonly DayTotals[]
  goal: string | null
  goalMatch: { since: number; paths: number; commits: number } | null
  sinceShipMs: number
  isOff: boolean
  faults: readonly string[]
}

/** `/ndz --json` */
export type MeterJson = {
  tokens: number | null
  limit: number
  limitFrom: 'default' | 'NDZ_LIMIT' | '/ndz limit'
  window?: number
  handoff:
    | 'idle'
    | 'waiting'
    | 'writing'
    | 'overtaken'
    | 'trailing'
    | 'clearing'
    | 'offered'
    | 'saved'
    | 'done'
    | 'cancelled'
    | 'failed'
  faults: readonly string[]
}
