import { getPeriodAt } from '../core/drift/activity-period.ts'
import { matchGoal, selectGoalRecords } from '../core/drift/goal.ts'
import type { DriftReport } from '../core/drift/report.ts'
import { deduplicateCommits } from '../core/ships/commits.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { readWeek } from './records.ts'
import { getCursor, getPreferences, type Runtime } from './runtime.ts'

export async function buildDriftReport(runtime: Runtime): Promise<DriftReport> {
  const { project } = runtime
  const { now } = runtime.state.session
  const { days, records } = await readWeek(runtime)
  const { thread, touchedAt = now } = getCursor(runtime)
  const goalRecords = thread
    ? selectGoalRecords(await maskLine(project, thread), runtime.state.files.head.key, deduplicateCommits(records))
    : []
  return {
    now,
    days,
    sinceShipMs: getPeriodAt(runtime.state.drift.tracker.period, now).activeSinceShipMs,
    goal: thread
      ? { text: thread, since: Math.min(touchedAt, goalRecords[0]?.at ?? touchedAt), ...matchGoal(thread, goalRecords) }
      : undefined,
    isOff: getPreferences(runtime).isDriftOff,
    errorMessages: runtime.state.files.settings.errorMessages,
  }
}
