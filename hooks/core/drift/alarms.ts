import { truncateText } from '../../lib/text.ts'
import { millisecondsInMinute } from '../../packages/index.ts'
import type { Result } from '../schemas/log.ts'
import type { Thresholds } from '../schemas/options.ts'
import { isDocumentation } from '../work/documentation.ts'
import type { ActivityPeriod } from './activity-period.ts'

export type Alarm = { key: string; text: string }

/** Many tasks start with a few config edits, so the dark-path alarm requires this many edits. */
const MIN_EDIT_COUNT = 10

const reachesThreshold = (value: number, threshold: number): boolean => threshold > 0 && value >= threshold

/** Matches a thread whose goal is docs or configuration, such as `Update the README` or `Set up CI`. */
const DARK_WORK_KEYWORDS =
  /\b(?:docs?|document\w*|readme|changelog|config\w*|settings?|set ?up|tooling|lint\w*|ci|workflows?|pipelines?|deps|dependenc\w+|upgrade|bump|release|plan\w*|spec|notes?|guide|manual|writ\w+|docker\w*|infra\w*|deploy\w*)\b|\.(?:md|ya?ml|json|toml)\b|文档|配置|設定|ドキュメント|문서|설정|док|конфиг|doku|konfig/i

const truncateName = (name: string): string => truncateText(name, 80)

/** Returns an alarm for each metric that has reached its threshold, highest priority first. */
export function evaluateAlarms(
  period: ActivityPeriod,
  thresholds: Thresholds,
  thread: string | undefined,
  unresolvedFailure?: Result,
): Alarm[] {
  const failedName = unresolvedFailure?.names.find(name => !unresolvedFailure.baselineNames?.includes(name))
  const reportedError = period.reportedErrors.find(
    error => error.isInLatestPrompt && reachesThreshold(error.count, thresholds.failedRuns),
  )
  const minutes = Math.floor(period.unshippedMs / millisecondsInMinute)
  const editCount = period.recentEdits.length
  const darkEditCount = period.recentEdits.filter(Boolean).length
  const expectsSourceEdits = thread !== undefined && !DARK_WORK_KEYWORDS.test(thread)
  // Report only the highest count, because tests fail together and files are edited together.
  const [streak] = period.streaks.toSorted((first, second) => second.count - first.count)
  const [[path, attemptCount] = ['', 0]] = period.attemptsSinceShip
    .filter(([file]) => !isDocumentation(file))
    .toSorted((first, second) => second[1] - first[1])
  const alarms: (Alarm | false | undefined)[] = [
    unresolvedFailure &&
      thresholds.failedRuns > 0 && {
        key: 'failing',
        text: `Tests are failing${failedName ? `: ${truncateName(failedName)}` : ''} (${unresolvedFailure.label}).`,
      },
    reportedError && {
      key: 'error',
      text: `You have reported this error ${reportedError.count} times: ${truncateName(reportedError.line)}`,
    },
    streak &&
      reachesThreshold(streak.count, thresholds.failedRuns) && {
        key: 'streak',
        text: `${truncateName(streak.name)} has failed ${streak.count} times in a row.`,
      },
    // A streak already describes the same attempts.
    reachesThreshold(attemptCount, thresholds.churnEdits) &&
      !reachesThreshold(streak?.count ?? 0, thresholds.failedRuns) && {
        key: 'churn',
        text: `${path}: ${attemptCount} tries with nothing shipped.`,
      },
    reachesThreshold(minutes, thresholds.shipMinutes) && { key: 'time', text: `${minutes} min with nothing shipped.` },
    expectsSourceEdits &&
      editCount >= MIN_EDIT_COUNT &&
      reachesThreshold((100 * darkEditCount) / editCount, thresholds.darkPercent) && {
        key: 'dark',
        text: `${darkEditCount} of the last ${editCount} edits went to config and docs.`,
      },
  ]
  return alarms.filter((alarm): alarm is Alarm => Boolean(alarm))
}

/** The keys of the alarms that were already raised, and the alarm that is displayed. */
export type AlarmState = { raisedKeys: readonly string[]; visible?: Alarm }

/** Raises each alarm once per threshold crossing. A lower-priority alarm is deferred while another is visible. */
export function updateAlarmState(state: AlarmState, alarms: Alarm[], isDismissed: boolean): AlarmState {
  const raisedKeys = state.raisedKeys.filter(key => alarms.some(alarm => alarm.key === key))
  const visibleAlarm = isDismissed ? undefined : alarms.find(alarm => alarm.key === state.visible?.key)
  const nextAlarm = alarms.find(alarm => alarm === visibleAlarm || !raisedKeys.includes(alarm.key))
  return nextAlarm && nextAlarm !== visibleAlarm
    ? { raisedKeys: [...raisedKeys, nextAlarm.key], visible: nextAlarm }
    : { raisedKeys, visible: visibleAlarm }
}
