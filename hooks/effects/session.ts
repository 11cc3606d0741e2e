import type { SessionEndInput } from 'claude-code'
import { INITIAL_HISTORY_STATE } from '../core/instructions/history.ts'
import { parseStoredHistory } from '../core/instructions/stored.ts'
import type { Host } from '../host.ts'
import { formatError } from '../lib/errors.ts'
import { collapseLines } from '../lib/text.ts'
import { isHandoffReady } from '../state/handoff.ts'
import { raceTimeout } from '../storage/fs/timers.ts'
import { showWelcomeOnce } from '../storage/project/global.ts'
import { restoreBoard } from './board.ts'
import { loadCheckpoint } from './bookmark.ts'
import { checkDelivery, enqueueDelivery } from './brief.ts'
import { enterConversation, syncSession } from './conversation.ts'
import { createRuntime } from './create-runtime.ts'
import { runDeferredTasks } from './deferred.ts'
import { catchAndReport } from './errors.ts'
import { refreshGitMarks } from './git-marks.ts'
import { readMeter, syncLimit } from './meter.ts'
import { carryInstructions, offerEarlierNote } from './note-offer.ts'
import { addRecord, flushRecords, readOtherSessionRecords } from './records.ts'
import { offerImport } from './rules-import.ts'
import { getPreferences, type Runtime } from './runtime.ts'
import { waitForQueuedRecords } from './scheduler.ts'
import { compareResults } from './snapshots.ts'
import { eraseRewoundTurns } from './summary.ts'
import { loadProject } from './sync.ts'
import { setStoredTranscriptState } from './user-messages.ts'

/** The host allows 1.5 seconds for all plugins to exit. */
const EXIT_TIMEOUT_MS = 1000
/** The maximum time that the first prompt waits for the note offer. */
const NOTE_OFFER_TIMEOUT_MS = 1000
/** After `/compact` or `/resume` returns, the host replaces the transcript asynchronously, with no event. */
const BAND_REFRESH_DELAYS_MS = [100, 500, 2500]

/** Loads the state that only an interactive session needs. Start-up does not wait for it, but the first brief does. */
export function startInteractiveMode(runtime: Runtime): void {
  runtime.dispatch({ type: 'session/becameInteractive' })
  const loading = catchAndReport(runtime, 'The latest note could not be read', () =>
    Promise.all([
      readMeter(runtime),
      offerEarlierNote(runtime).then(() => carryInstructions(runtime)),
      loadTestResults(runtime),
      restoreBoard(runtime),
    ]),
  )
  void offerImport(runtime)
  void enqueueDelivery(runtime, () => raceTimeout(runtime.host, NOTE_OFFER_TIMEOUT_MS, loading))
}

function showWelcome({ host, dataDirectory, state }: Runtime): Promise<void> {
  return showWelcomeOnce(host, dataDirectory, state.session.isInteractive, () =>
    host.showLine(
      `Recording prompts, replies and edited file names, secrets masked, in ${dataDirectory}. Stop with /now off; see /now help.`,
    ),
  )
}

async function initializeRuntime(
  host: Host,
  options: Readonly<Record<string, unknown>>,
  isInteractive: boolean,
): Promise<Runtime> {
  const runtime = await createRuntime(host, options, isInteractive)
  await loadProject(runtime)
  await Promise.all([
    catchAndReport(runtime, 'The conversation could not be restored', () => enterConversation(runtime)),
    catchAndReport(runtime, 'The limit could not be read', () => syncLimit(runtime)),
    catchAndReport(runtime, 'The records directory cannot be written', () => showWelcome(runtime)),
  ])
  if (isInteractive) startInteractiveMode(runtime)
  return runtime
}

/**
 * Returns the runtime or, if nowband cannot run, notifies the user and returns undefined. `registerCommands` returns
 * the command names that it could not register.
 */
export async function startSession(
  host: Host,
  options: Readonly<Record<string, unknown>>,
  isInteractive: boolean,
  registerCommands: (host: Host) => Promise<string[]>,
): Promise<Runtime | undefined> {
  try {
    const version = await host.getVersion()
    if (isHostTooOld(version)) {
      host.showLine(
        `Needs Claude Code ${MIN_HOST_VERSION} or later, and this is ${version}. It stays off until you run: claude update`,
      )
      return undefined
    }
    const [runtime, names] = await Promise.all([
      initializeRuntime(host, options, isInteractive),
      registerCommands(host),
    ])
    runtime.dispatch({ type: 'commands/registered', names })
    return runtime
  } catch (error) {
    host.showLine(collapseLines(`Could not start: ${formatError(error)}`))
    return undefined
  }
}

/**
 * Refreshes the band in the background, for example when the user starts typing after a checkout in another terminal.
 */
export function refreshBand(runtime: Runtime): void {
  void catchAndReport(runtime, 'The band could not be brought up to date', async () => {
    await syncSession(runtime)
    if (runtime.state.turns.running || getPreferences(runtime).isOff) return
    await Promise.all([readOtherSessionRecords(runtime).then(() => loadTestResults(runtime)), checkDelivery(runtime)])
    await Promise.all([readMeter(runtime), offerImport(runtime)])
  })
}

function scheduleBandRefreshes(runtime: Runtime): void {
  if (runtime.state.session.isInteractive)
    for (const delayMs of BAND_REFRESH_DELAYS_MS) runtime.host.after(delayMs, () => refreshBand(runtime))
}

export async function endConversation(runtime: Runtime, { reason }: SessionEndInput): Promise<void> {
  const { host, state } = runtime
  const isHandoff = isHandoffReady(state.handoff)
  // A later session must not carry the instructions that a plain clear ends.
  if (reason === 'clear' && !isHandoff && state.promptHistory.standing.length > 0)
    addRecord(runtime, { kind: 'standing', instructions: [], isUpToDate: true })
  // The last turn's records belong to the conversation that is ending.
  const recordsQueued = raceTimeout(host, EXIT_TIMEOUT_MS, waitForQueuedRecords(runtime))
  const sessionContinues = reason === 'clear' || reason === 'resume'
  const recordsSaved = raceTimeout(
    host,
    EXIT_TIMEOUT_MS,
    waitForQueuedRecords(runtime).then(() => (sessionContinues ? flushRecords(runtime) : runDeferredTasks(runtime))),
  )
  await recordsQueued
  runtime.dispatch(
    reason === 'clear'
      ? { type: 'conversation/cleared', isHandoff: isHandoffReady(runtime.state.handoff) }
      : { type: 'conversation/exited' },
  )
  if (reason === 'resume') scheduleBandRefreshes(runtime)
  await recordsSaved
}

export async function handleRewind(runtime: Runtime): Promise<void> {
  await catchAndReport(runtime, 'The rewind could not be followed', async () => {
    const stored = await runtime.host.readTranscriptState()
    setStoredTranscriptState(runtime, stored)
    const previousMessages = runtime.state.promptHistory.said
    runtime.dispatch({
      type: 'conversation/rewound',
      promptHistory: parseStoredHistory(stored.words) ?? INITIAL_HISTORY_STATE,
    })
    const from = previousMessages.find(({ at }) => at > (runtime.state.promptHistory.said.at(-1)?.at ?? 0))?.at
    if (from !== undefined)
      runtime.host.waitUntil(
        catchAndReport(runtime, 'The rewound turns could not be erased', () => eraseRewoundTurns(runtime, from)),
      )
  })
  scheduleBandRefreshes(runtime)
}

/**
 * Runs a settings command and invalidates the capacity, because the host emits no event when the compaction threshold
 * changes.
 */
export async function handleSettingsCommand<Result>(
  runtime: Runtime,
  runCommand: () => Promise<Result>,
): Promise<Result> {
  const result = await runCommand()
  runtime.dispatch({ type: 'capacity/invalidated' })
  refreshBand(runtime)
  return result
}

/** Tracks a `/compact` command, which every account type reports, unlike `session.compact`. */
export async function handleCompactCommand<Result>(
  runtime: Runtime,
  runCommand: () => Promise<Result>,
): Promise<Result> {
  // Detects messages that are already removed, so that they are not attributed to this compaction.
  await catchAndReport(runtime, 'The transcript could not be read', () =>
    enterConversation(runtime).then(() => checkDelivery(runtime)),
  )
  runtime.dispatch({ type: 'compaction/commandChanged', isRunning: true })
  try {
    return await runCommand()
  } finally {
    runtime.dispatch({ type: 'compaction/commandChanged', isRunning: false })
    scheduleBandRefreshes(runtime)
  }
}

export const MIN_HOST_VERSION = '2.1.333'

export function isHostTooOld(version: string): boolean {
  const parseVersion = (text: string) =>
    (text.match(/\d+/g) ?? []).slice(0, 3).reduce((sum, part) => sum * 1e5 + Number(part), 0)
  return parseVersion(version) < parseVersion(MIN_HOST_VERSION)
}

/** Loads the branch's checkpoint with its test results, and starts their comparison with the worktree. */
async function loadTestResults(runtime: Runtime): Promise<void> {
  await loadCheckpoint(runtime)
  void compareResults(runtime)
  refreshGitMarks(runtime)
}
