import { INITIAL_HISTORY_STATE } from '../core/instructions/history.ts'
import type { Options } from '../core/schemas/options.ts'
import type { PromptHistory } from '../core/schemas/transcript.ts'
import type { Checkpoints } from '../core/work/checkpoints.ts'
import type { DeepReadonly } from '../lib/readonly.ts'
import { reduceBoard } from './board.ts'
import type { Board } from './board-model.ts'
import { reduceCheckpoints } from './checkpoints.ts'
import { type DeliveryState, INITIAL_DELIVERY_STATE, reduceDelivery } from './delivery.ts'
import { type DriftEffect, type DriftState, INITIAL_DRIFT_STATE, reduceDrift } from './drift.ts'
import { type ErrorEffect, type ErrorState, INITIAL_ERROR_STATE, reduceErrors } from './errors.ts'
import type { Event } from './events.ts'
import { type HandoffEffect, type HandoffState, INITIAL_HANDOFF_STATE, reduceHandoff } from './handoff.ts'
import { INITIAL_METER_STATE, type MeterState, reduceMeter } from './meter.ts'
import { INITIAL_PROGRESS_STATE, type ProgressState, reduceProgress } from './progress.ts'
import { type FilesState, INITIAL_FILES_STATE, reduceFiles } from './project-files.ts'
import { reducePromptHistory } from './prompt-history.ts'
import { INITIAL_RULES_STATE, type RulesState, reduceRules } from './rules.ts'
import { createSessionState, reduceSession, type SessionState } from './session.ts'
import { INITIAL_TESTS_STATE, reduceTests, type TestsState } from './tests.ts'
import { INITIAL_TURNS_STATE, reduceTurns, type TurnsState } from './turns.ts'

/** The application state. Each field is changed only by its own reducer. */
export type State = DeepReadonly<{
  options: Options
  session: SessionState
  files: FilesState
  errors: ErrorState
  turns: TurnsState
  promptHistory: PromptHistory
  rules: RulesState
  tests: TestsState
  progress: ProgressState
  checkpoints: Checkpoints
  drift: DriftState
  meter: MeterState
  delivery: DeliveryState
  handoff: HandoffState
  board?: Board
}>

export type Effect = HandoffEffect | ErrorEffect | DriftEffect

export function createInitialState(options: Options, isInteractive: boolean, now: number): State {
  return {
    options,
    session: createSessionState(isInteractive, now),
    files: INITIAL_FILES_STATE,
    errors: INITIAL_ERROR_STATE,
    turns: INITIAL_TURNS_STATE,
    promptHistory: INITIAL_HISTORY_STATE,
    rules: INITIAL_RULES_STATE,
    tests: INITIAL_TESTS_STATE,
    progress: INITIAL_PROGRESS_STATE,
    checkpoints: {},
    drift: INITIAL_DRIFT_STATE,
    meter: INITIAL_METER_STATE,
    delivery: INITIAL_DELIVERY_STATE,
    handoff: INITIAL_HANDOFF_STATE,
  }
}

export function reduceState(state: State, event: Event): { state: State; effects: Effect[] } {
  const [handoff, handoffEffect] = reduceHandoff(state.handoff, event)
  const [errors, errorEffect] = reduceErrors(state.errors, event)
  const tests = reduceTests(state.tests, event)
  const [drift, driftEffect] = reduceDrift(state.drift, event, state.files, tests)
  return {
    state: {
      options: state.options,
      session: reduceSession(state.session, event),
      files: reduceFiles(state.files, event),
      errors,
      turns: reduceTurns(state.turns, event),
      promptHistory: reducePromptHistory(state.promptHistory, event),
      tests,
      rules: reduceRules(state.rules, event),
      progress: reduceProgress(state.progress, event),
      checkpoints: reduceCheckpoints(state.checkpoints, event),
      drift,
      meter: reduceMeter(state.meter, event),
      delivery: reduceDelivery(state.delivery, event),
      handoff,
      board: reduceBoard(state.board, event, state.session.now),
    },
    effects: [handoffEffect, errorEffect, driftEffect].filter(effect => effect !== undefined),
  }
}
