import { isCountedForDrift } from '../core/drift/active-time.ts'
import { type ActivityPeriod, advancePeriod, INITIAL_PERIOD } from '../core/drift/activity-period.ts'
import { type AlarmState, evaluateAlarms, updateAlarmState } from '../core/drift/alarms.ts'
import type { LogRecord, Ship } from '../core/schemas/log.ts'
import { filterByBranch } from '../core/work/branch-items.ts'
import { getOpenFailures, wasAlreadyFailing } from '../core/work/test-results.ts'
import { sortByTime } from '../lib/time.ts'
import type { Event } from './events.ts'
import type { FilesState } from './project-files.ts'
import type { TestsState } from './tests.ts'

/** The size of the replay window. Another session's records arrive late by at most one turn. */
const MAX_RECENT_RECORD_COUNT = 400

/** An activity period that accepts records out of order: `period` is `recentRecords` replayed onto `basePeriod`. */
type PeriodTracker = { basePeriod: ActivityPeriod; recentRecords: readonly LogRecord[]; period: ActivityPeriod }

const INITIAL_TRACKER: PeriodTracker = { basePeriod: INITIAL_PERIOD, recentRecords: [], period: INITIAL_PERIOD }

export type DriftState = {
  tracker: PeriodTracker
  alarms: AlarmState
  /** The time of the failed test run that a turn's end or a commit left behind. */
  unresolvedAt?: number
}

export const INITIAL_DRIFT_STATE: DriftState = { tracker: INITIAL_TRACKER, alarms: { raisedKeys: [] } }

/** Folds the older records into `basePeriod` once there are more than `MAX_RECENT_RECORD_COUNT`. */
function compactTracker(tracker: PeriodTracker): PeriodTracker {
  const { recentRecords, basePeriod } = tracker
  if (recentRecords.length <= MAX_RECENT_RECORD_COUNT) return tracker
  const firstRetainedIndex = recentRecords.length - MAX_RECENT_RECORD_COUNT / 2
  return {
    ...tracker,
    basePeriod: recentRecords.slice(0, firstRetainedIndex).reduce(advancePeriod, basePeriod),
    recentRecords: recentRecords.slice(firstRetainedIndex),
  }
}

function appendRecord(tracker: PeriodTracker, record: LogRecord): PeriodTracker {
  return compactTracker({
    ...tracker,
    recentRecords: [...tracker.recentRecords, record],
    period: advancePeriod(tracker.period, record),
  })
}

function mergeLateRecords(tracker: PeriodTracker, records: readonly LogRecord[]): PeriodTracker {
  const { basePeriod, recentRecords } = compactTracker({
    ...tracker,
    recentRecords: sortByTime([...tracker.recentRecords, ...records]),
  })
  return { basePeriod, recentRecords, period: recentRecords.reduce(advancePeriod, basePeriod) }
}

export type DriftEffect = { type: 'alarm'; text: string }

export function reduceDrift(
  drift: DriftState,
  event: Event,
  { preferences, settings, desk, head }: FilesState,
  tests: TestsState,
): [DriftState, DriftEffect?] {
  const findNewFailures = ({ lastAt = 0 }: ActivityPeriod) =>
    getOpenFailures(filterByBranch(tests.results, head.key), lastAt).filter(
      failure => failure.kind === 'test' && !wasAlreadyFailing(failure),
    )
  const evaluateTracker = ({ period }: PeriodTracker, failedAt = drift.unresolvedAt) =>
    evaluateAlarms(
      period,
      settings,
      desk.cursor.thread,
      failedAt === undefined ? undefined : findNewFailures(period).find(({ at }) => at >= failedAt),
    )
  if (event.type === 'project/opened') return [INITIAL_DRIFT_STATE]
  if (event.type === 'preferences/read')
    return [event.preferences.driftResetAt === preferences.driftResetAt ? drift : INITIAL_DRIFT_STATE]
  if (event.type === 'record/added' && isCountedForDrift(event.record, preferences.driftResetAt)) {
    const { record } = event
    const tracker = appendRecord(drift.tracker, record)
    const { period } = tracker
    const endsAttempt =
      record.kind === 'turn' || (record.kind === 'run' && record.ships.some(({ kind }) => kind === 'commit'))
    // After a later pass the band's mark says enough.
    const lastRun = filterByBranch(tests.results, head.key).findLast(({ kind }) => kind === 'test')
    const isFreshRunOfTurn =
      endsAttempt && period.turn.hasEditedCode && lastRun && lastRun.at >= period.turn.at && !lastRun.isEditedSince
    const unresolved = isFreshRunOfTurn && !lastRun.hasPassed ? lastRun : undefined
    const alarms = evaluateTracker(tracker, unresolved?.at)
    const unresolvedAt = alarms.some(({ key }) => key === 'failing')
      ? (unresolved?.at ?? drift.unresolvedAt)
      : undefined
    // A passing test says nothing about an error that the user keeps seeing.
    const isDismissingShip = ({ kind }: Ship) => kind !== 'test' || drift.alarms.visible?.key !== 'error'
    const isDismissed = record.kind === 'prompt' || (record.kind === 'run' && record.ships.some(isDismissingShip))
    const alarmState = updateAlarmState(drift.alarms, alarms, isDismissed)
    const { visible } = alarmState
    const isNewAlarm = visible && !drift.alarms.raisedKeys.includes(visible.key)
    return [
      { tracker, alarms: alarmState, unresolvedAt },
      isNewAlarm ? { type: 'alarm', text: visible.text } : undefined,
    ]
  }

  if (event.type !== 'log/read' || event.countedRecords.length === 0) return [drift]
  const tracker = mergeLateRecords(drift.tracker, event.countedRecords)
  const alarms = evaluateTracker(tracker)
  // Mark every alarm as raised: only the session that crossed a threshold announces it.
  return [
    {
      ...drift,
      tracker,
      alarms: updateAlarmState({ ...drift.alarms, raisedKeys: alarms.map(({ key }) => key) }, alarms, false),
    },
  ]
}
