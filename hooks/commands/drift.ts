import { formatToday, formatWeek } from '../core/drift/report.ts'
import type { DriftJson } from '../core/schemas/output.ts'
import { buildDriftReport } from '../effects/drift-report.ts'
import { updatePreferences } from '../effects/preferences.ts'
import { getCursor, type Runtime } from '../effects/runtime.ts'
import { joinLines, serializeSanitizedJson } from '../lib/text.ts'
import { startNamedThread } from './cursor.ts'

export async function showDrift(runtime: Runtime): Promise<string> {
  const report = await buildDriftReport(runtime)
  return joinLines(
    formatToday(report),
    `\n${formatWeek(report.days, runtime.state.session.columns)}`,
    ...report.errorMessages,
  )
}

export async function showDriftJson(runtime: Runtime): Promise<string> {
  const { days, sinceShipMs, goal, isOff, errorMessages } = await buildDriftReport(runtime)
  const goalMatch = goal ? { since: goal.since, paths: goal.paths, commits: goal.commits } : null
  return serializeSanitizedJson<DriftJson>({
    today: days.at(-1),
    days,
    goal: goal?.text ?? null,
    goalMatch,
    sinceShipMs,
    isOff,
    faults: errorMessages,
  })
}

/** Starts `text` as the thread, or shows the active thread if `text` is empty. */
export function setGoal(runtime: Runtime, text: string): Promise<string> | string {
  if (text !== '') return startNamedThread(runtime, text)
  const { thread } = getCursor(runtime)
  return thread ? `Goal: ${thread}` : 'No goal. Set one with /drift goal <text>.'
}

export async function disableDrift(runtime: Runtime): Promise<string> {
  await updatePreferences(runtime, () => ({ isDriftOff: true }))
  return 'Drift counting is off in this project. The journal goes on. /drift on resumes it.'
}

export async function enableDrift(runtime: Runtime): Promise<string> {
  await updatePreferences(runtime, () => ({ isDriftOff: false }))
  return 'Drift counting is on in this project.'
}

export async function resetDrift(runtime: Runtime): Promise<string> {
  await updatePreferences(runtime, () => ({ driftResetAt: runtime.state.session.now }))
  return "This project's counts start from zero. The goal and the journal are kept."
}
