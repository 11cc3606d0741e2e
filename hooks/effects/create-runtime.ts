import { DEFAULT_OPTIONS } from '../core/schemas/options.ts'
import * as paths from '../core/schemas/paths.ts'
import type { Host } from '../host.ts'
import { UserError } from '../lib/errors.ts'
import { parseMaskPatterns } from '../lib/secrets.ts'
import { join } from '../packages/index.ts'
import { type Band, selectBand } from '../state/band.ts'
import { MAX_ERROR_LENGTH } from '../state/errors.ts'
import type { Event } from '../state/events.ts'
import { createInitialState, type Effect, reduceState } from '../state/root.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { openProject } from '../storage/project/project.ts'
import { catchAndReport, reportError } from './errors.ts'
import { runHandoffEffect } from './handoff.ts'
import { addRecord } from './records.ts'
import { notifyUser, type Runtime } from './runtime.ts'
import { enqueueRecord } from './scheduler.ts'

/** Starts `effect`. Its results are dispatched as events. */
function runEffect(runtime: Runtime, effect: Effect): Promise<void> | void {
  if (effect.type === 'alarm') return addRecord(runtime, { kind: 'alarm', text: effect.text })
  if (effect.type !== 'report') return runHandoffEffect(runtime, effect)
  if (!effect.isReported) notifyUser(runtime, effect.text)
  enqueueRecord(runtime, 'An error could not be recorded', async () =>
    addRecord(runtime, { kind: 'problem', text: await maskLine(runtime.project, effect.text, MAX_ERROR_LENGTH) }),
  )
}

/**
 * Creates the runtime, whose `dispatch` is the only function that replaces the state. Throws a `UserError` if the
 * environment names no home or configuration directory.
 */
export async function createRuntime(
  host: Host,
  options: Readonly<Record<string, unknown>>,
  isInteractive: boolean,
): Promise<Runtime> {
  const [environment, sessionRoot, now] = await Promise.all([host.getEnvironment(), host.getSessionRoot(), host.now()])
  const userHome = environment.home || environment.userProfile
  const configDirectory = environment.configDir || (userHome && join(userHome, '.claude'))
  if (!configDirectory)
    throw new UserError('Neither HOME nor CLAUDE_CONFIG_DIR is set, so there is nowhere to keep records.')
  const dataDirectory = paths.getDataDirectory(configDirectory)
  const runningEffects = new Set<Promise<unknown>>()
  let state = createInitialState({ ...DEFAULT_OPTIONS, ...options }, isInteractive, now)
  const { masks, errorMessages } = parseMaskPatterns(state.options.maskPatterns)
  let band: Band | undefined

  function dispatch(event: Event): void {
    const { board } = state
    const transition = reduceState(state, event)
    state = transition.state
    const nextBand = selectBand(state)
    if (state.board !== board || JSON.stringify(nextBand) !== JSON.stringify(band)) {
      band = nextBand
      host.redraw()
    }
    for (const effect of transition.effects) {
      const task = catchAndReport(runtime, 'The handoff stopped', () => runEffect(runtime, effect)).finally(() =>
        runningEffects.delete(task),
      )
      runningEffects.add(task)
      if (effect.type === 'write') host.waitUntil(task)
    }
  }

  const runtime: Runtime = {
    host,
    environment,
    dataDirectory,
    project: await openProject(dataDirectory, sessionRoot, {
      host,
      masks,
      report: (description, error) => reportError(runtime, description, error),
    }),
    get state() {
      return state
    },
    get band() {
      return band
    },
    dispatch,
    waitForEffects: () => Promise.all(runningEffects),
  }
  for (const errorMessage of errorMessages) reportError(runtime, errorMessage)
  return runtime
}
