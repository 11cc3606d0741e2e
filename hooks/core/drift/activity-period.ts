import { millisecondsInHour } from '../../packages/index.ts'
import type { LogRecord, LogRecordOf, Verdict } from '../schemas/log.ts'
import { filterNewShips, getShipShas } from '../ships/commits.ts'
import { isDocumentation } from '../work/documentation.ts'
import { includesFailure } from '../work/test-inclusion.ts'
import { getVerdicts } from '../work/test-results.ts'
import { getActiveGapMs } from './active-time.ts'
import { countReportedErrors, type ReportedError } from './reported-errors.ts'

/** After this much inactivity, such as overnight, a new period starts. */
const PERIOD_TIMEOUT_MS = 8 * millisecondsInHour
/** The number of recent edits over which the dark percentage is computed. */
const RECENT_EDIT_COUNT = 20
const MAX_TRACKED_COUNT = 500

type NamedCounts = readonly (readonly [name: string, count: number])[]

/** Consecutive failures of one test or one command. `verdict` is the latest of them. */
type FailureStreak = {
  key: string
  name: string
  verdict: Verdict
  count: number
  isEditedSince?: boolean
}

/** A period of continuous work in one worktree. */
export type ActivityPeriod = {
  lastAt?: number
  activeSinceShipMs: number
  /** The part of `activeSinceShipMs` during which there were unshipped code edits. */
  unshippedMs: number
  /** For each of the latest edits, whether it was dark. */
  recentEdits: readonly boolean[]
  attemptsSinceShip: NamedCounts
  /** The files already counted in the current attempt. A failed command or a new prompt starts the next attempt. */
  pathsInAttempt: readonly string[]
  streaks: readonly FailureStreak[]
  /** The error lines that recent prompts have quoted. Passing tests do not reset them. */
  reportedErrors: readonly ReportedError[]
  /** The start time of the current turn, and whether it has edited code. */
  turn: { at: number; hasEditedCode?: boolean }

  /** The SHAs of recently counted commits, so that none counts as a ship twice. */
  commits: readonly string[]
}

export const INITIAL_PERIOD: ActivityPeriod = {
  activeSinceShipMs: 0,
  unshippedMs: 0,
  recentEdits: [],
  attemptsSinceShip: [],
  pathsInAttempt: [],
  streaks: [],
  reportedErrors: [],
  turn: { at: 0 },
  commits: [],
}

function incrementCount(counts: NamedCounts, name: string): NamedCounts {
  const count = counts.find(([other]) => other === name)?.[1] ?? 0
  return [...counts.filter(([other]) => other !== name).slice(-MAX_TRACKED_COUNT), [name, count + 1]]
}

/**
 * Applies a verdict to `streaks`. Rerunning a failed test with a different command and no edit only inspects its
 * output, so it is not a new attempt.
 */
function applyVerdict(streaks: readonly FailureStreak[], verdict: Verdict): readonly FailureStreak[] {
  const { label, command, hasPassed, names } = verdict
  const commandKey = `$ ${label}`
  if (hasPassed)
    return streaks.filter(
      ({ key, verdict: failure }) =>
        key !== commandKey && !includesFailure(verdict, failure) && !verdict.passedNames?.includes(key),
    )
  const hasOtherNames = (failure: Verdict) =>
    names.length > 0 && failure.names.length > 0 && !failure.names.some(name => names.includes(name))
  // The command has a streak too, because its output may have been cut before the names.
  const failingStreaks = [...names.map(name => [name, name]), [commandKey, label]].map(([key = '', name = '']) => {
    const previousStreak = streaks.find(streak => streak.key === key && !hasOtherNames(streak.verdict))
    const isNewAttempt = !previousStreak || previousStreak.isEditedSince || previousStreak.verdict.command === command
    return { key, name, verdict, count: (previousStreak?.count ?? 0) + (isNewAttempt ? 1 : 0) }
  })
  // If `names` lists the failures, the runner's other tests no longer fail.
  const isSuperseded = (streak: FailureStreak) =>
    failingStreaks.some(({ key }) => key === streak.key) ||
    (names.length > 0 && includesFailure(verdict, streak.verdict))
  return [...streaks.filter(streak => !isSuperseded(streak)), ...failingStreaks].slice(-MAX_TRACKED_COUNT)
}

function applyRunRecord(period: ActivityPeriod, record: LogRecordOf<'run'>): ActivityPeriod {
  const ships = filterNewShips(record.ships, period.commits)
  const testVerdicts = getVerdicts(record).filter(({ kind }) => kind === 'test')
  const otherFailures = record.failures.flatMap(({ kind, label }) =>
    kind && kind !== 'test'
      ? { kind: 'check' as const, label, command: record.command, hasPassed: false, names: [] }
      : [],
  )
  const unresolvedStreaks = period.streaks.filter(
    ({ verdict: { label } }) => !ships.some(ship => ship.kind !== 'test' && ship.label === label),
  )
  const next = {
    ...period,
    streaks: [...testVerdicts, ...otherFailures].reduce(applyVerdict, unresolvedStreaks),
    pathsInAttempt: record.failures.length > 0 ? [] : period.pathsInAttempt,
  }
  if (ships.length === 0) return next
  const commits = [...period.commits, ...getShipShas(ships)].slice(-MAX_TRACKED_COUNT)
  return { ...next, activeSinceShipMs: 0, unshippedMs: 0, attemptsSinceShip: [], pathsInAttempt: [], commits }
}

function applyEditRecord(period: ActivityPeriod, { path, isDark }: LogRecordOf<'edit'>): ActivityPeriod {
  const isCounted = period.pathsInAttempt.includes(path)
  return {
    ...period,
    recentEdits: [...period.recentEdits, isDark].slice(-RECENT_EDIT_COUNT),
    attemptsSinceShip: isCounted ? period.attemptsSinceShip : incrementCount(period.attemptsSinceShip, path),
    pathsInAttempt: isCounted ? period.pathsInAttempt : [...period.pathsInAttempt, path].slice(-MAX_TRACKED_COUNT),
    streaks: period.streaks.map(streak => ({ ...streak, isEditedSince: true })),
    reportedErrors: period.reportedErrors.map(error => ({ ...error, isEditedSince: true })),
    turn: { ...period.turn, hasEditedCode: period.turn.hasEditedCode || !isDocumentation(path) },
  }
}

/** Returns `period`, or a new period if it has timed out by `now`. */
export function getPeriodAt(period: ActivityPeriod, now: number): ActivityPeriod {
  return now - (period.lastAt ?? now) > PERIOD_TIMEOUT_MS ? INITIAL_PERIOD : period
}

export function advancePeriod(previous: ActivityPeriod, record: LogRecord): ActivityPeriod {
  const current = getPeriodAt(previous, record.at)
  const gapMs = getActiveGapMs(current.lastAt, record.at)
  const period = {
    ...current,
    lastAt: record.at,
    activeSinceShipMs: current.activeSinceShipMs + gapMs,
    unshippedMs: current.unshippedMs + (current.attemptsSinceShip.some(([path]) => !isDocumentation(path)) ? gapMs : 0),
  }
  switch (record.kind) {
    case 'run':
      return applyRunRecord(period, record)
    case 'edit':
      return applyEditRecord(period, record)
    case 'prompt':
      return {
        ...period,
        pathsInAttempt: [],
        turn: { at: record.at },
        reportedErrors: countReportedErrors(period.reportedErrors, record.errorLines),
      }

    default:
      return period
  }
}
