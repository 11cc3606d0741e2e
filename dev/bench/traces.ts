import { existsSync } from 'node:fs'
import { getActiveGapMs } from '../../hooks/core/drift/active-time.ts'
import { createDarkPathMatcher } from '../../hooks/core/drift/dark-paths.ts'
import type { LogPayload, ShipKind, Verdict } from '../../hooks/core/schemas/log.ts'
import { DEFAULT_OPTIONS } from '../../hooks/core/schemas/options.ts'
import { analyzeRun } from '../../hooks/core/ships/detect.ts'
import { buildRunPayload } from '../../hooks/core/ships/run-record.ts'
import { isDocumentation } from '../../hooks/core/work/documentation.ts'
import { findPassedNames } from '../../hooks/core/work/test-inclusion.ts'
import { getOpenFailures } from '../../hooks/core/work/test-results.ts'
import { getEditedPaths } from '../../hooks/core/work/work.ts'
import { getRelativePath, resolvePath } from '../../hooks/lib/paths.ts'
import { createInitialState, reduceState, type State } from '../../hooks/state/root.ts'
import { formatPercentage, printTable } from './measure.ts'
import { readCorpus, scoreShips } from './scores.ts'

type TraceEvent = {
  t: number
  kind: 'prompt' | 'edit' | 'run' | 'turn' | 'compact'
  path?: string
  command?: string
  shell?: 'powershell'
  ok?: boolean
  output?: string
  ships?: ShipKind[]
  fails?: ShipKind[]
}

const isDark = createDarkPathMatcher()
const TRACE_ROOT = '/repo'
const TOOL_PAYLOAD: LogPayload = { kind: 'tool' }
const TURN_PAYLOAD: LogPayload = { kind: 'turn', branch: 'main' }

/**
 * Builds the log payload of a `run` event. A trace truncates commands and outputs, so its `ships` and `fails`
 * labels, which come from the full text, supply the results that are not detected.
 */
function buildTracePayload(
  { command = '', shell, ok, output = '', ships = [], fails = [] }: TraceEvent,
  state: State,
): LogPayload {
  const run = { command, shell, ok, output }
  const analysis = analyzeRun(run)
  const label = analysis.verdicts[0]?.label ?? (command.slice(0, 40) || 'tests')
  const isUndetected = (kind: ShipKind) =>
    ![...analysis.ships, ...analysis.failures].some(detected => detected.kind === kind)
  const [shipped, failed] = [ships.filter(isUndetected), fails.filter(isUndetected)]
  if ([...shipped, ...failed].includes('test'))
    analysis.verdicts.push({ kind: 'test', label, command, hasPassed: shipped.includes('test'), names: [] })
  // A session finds a quiet commit in the reflog, which a trace lacks.
  if (ok && /\bgit commit\b/.test(command) && isUndetected('commit')) shipped.push('commit')
  analysis.ships.push(...shipped.map(kind => ({ kind, label })))
  analysis.failures.push(...failed.map(kind => ({ kind, label })))
  const verdicts = analysis.verdicts.map(verdict => resolveTraceVerdict(verdict, output, state))
  return buildRunPayload(run, { ...analysis, verdicts }, false) ?? TOOL_PAYLOAD
}

/** Does for a trace what `resolveVerdict` does in a session. A trace has no shell directory, so the root is assumed. */
function resolveTraceVerdict(verdict: Verdict, output: string, { progress, tests }: State): Verdict {
  const { scope, hasPassed } = verdict
  const getRootPath = (path: string) =>
    getRelativePath(TRACE_ROOT, resolvePath(resolvePath(TRACE_ROOT, scope?.directory ?? '.'), path)) ?? '.'
  const resolved = {
    ...verdict,
    files: verdict.files?.length ? verdict.files.map(getRootPath) : undefined,
    scope: scope && { ...scope, directory: getRootPath('.'), paths: scope.paths.map(getRootPath) },
    isBeforeEdits: getEditedPaths(progress.work).every(isDocumentation),
  }
  const failures = hasPassed ? getOpenFailures(tests.results, 0) : []
  return { ...resolved, passedNames: failures.flatMap(failure => findPassedNames(resolved, output, failure)) }
}

/**
 * Returns the active time, and each alarm with the index of the event that raised it. A turn ends before the next
 * prompt, and at the end of `events`.
 */
export function replayTrace(events: readonly TraceEvent[]) {
  const alarms: { key: string; text: string; index: number }[] = []
  let state = reduceState(createInitialState(DEFAULT_OPTIONS, true, 0), {
    type: 'head/read',
    head: { key: 'main' },
  }).state
  let activeMs = 0
  for (const [index, event] of events.entries()) {
    const { t, kind, path = '' } = event
    const payloadsByKind = {
      prompt: { kind: 'prompt' },
      edit: path.startsWith('<outside>') ? TOOL_PAYLOAD : ({ kind: 'edit', path, isDark: isDark(path) } as const),
      turn: TURN_PAYLOAD,
      compact: TOOL_PAYLOAD,
    } as const
    const endsTurn = (events[index + 1]?.kind ?? 'prompt') === 'prompt'
    activeMs += getActiveGapMs((events[index - 1]?.t ?? t) * 1000, t * 1000)
    for (const payload of [
      kind === 'run' ? buildTracePayload(event, state) : payloadsByKind[kind],
      ...(endsTurn ? [TURN_PAYLOAD] : []),
    ]) {
      const record = { branch: 'main', ...payload, at: 1000 * (t + 1) + index, session: '', tree: '' }
      const next = reduceState(state, { type: 'record/added', record, isInTurn: true })
      state = next.state
      const { visible } = state.drift.alarms
      if (visible && next.effects.length > 0) alarms.push({ ...visible, index })
    }
  }
  return { alarms, activeMs }
}

const ALARM_LABELS = {
  failing: 'Tests are failing',
  streak: 'Failed in a row',
  churn: 'Tries with nothing shipped',
  time: 'Minutes with nothing shipped',
  dark: 'Config and docs',
}

export function printAlarmRates(directory: string): void {
  if (!existsSync(`${directory}/traces.jsonl`)) return
  const sessions = readCorpus<{ events: TraceEvent[] }>('traces', directory).map(({ events }) => replayTrace(events))
  const hours = sessions.reduce((sum, { activeMs }) => sum + activeMs, 0) / 3_600_000
  const alarms = sessions.flatMap(session => session.alarms)
  const buildRow = (name: string, count: number) => [name, count, (count / hours).toFixed(2)]
  printTable(
    `Alarms, over ${sessions.length} real sessions and ${hours.toFixed(0)} active hours`,
    ['', 'Spoke', 'An active hour'],
    [
      ...Object.entries(ALARM_LABELS).map(([kind, name]) =>
        buildRow(name, alarms.filter(({ key }) => key === kind).length),
      ),
      buildRow('All (target: at most 0.4)', alarms.length),
    ],
  )
  printTable(
    'Each alarm',
    ['Session', 'Event', 'Text'],
    sessions.flatMap((session, sessionIndex) => session.alarms.map(({ index, text }) => [sessionIndex, index, text])),
  )
}

export function printRealShipAccuracy(directory: string): void {
  if (!existsSync(`${directory}/ships-real.jsonl`)) return
  const { total, misclassified, falsePositives } = scoreShips('ships-real', directory)
  printTable(
    'Real commands',
    ['Exact', 'With a false ship'],
    [[formatPercentage(total - misclassified.length, total), formatPercentage(falsePositives.length, total)]],
  )
}
