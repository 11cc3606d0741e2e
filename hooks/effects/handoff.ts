import type { HandoffAction, HandoffJob, SavedNote } from '../core/handoff/job.ts'
import { formatStandingInstructions } from '../core/instructions/text.ts'
import { formatError } from '../lib/errors.ts'
import type { HandoffEffect } from '../state/handoff.ts'
import { formatHandoffSummary } from '../state/handoff-text.ts'
import { getConversationCursor } from '../state/project-files.ts'
import { isTurnActiveOrPending } from '../state/turns.ts'
import { sleepMs } from '../storage/fs/timers.ts'
import { deliverBrief, enqueueDelivery } from './brief.ts'
import { enterConversation } from './conversation.ts'
import { catchAndReport } from './errors.ts'
import { adoptNoteSteps } from './note-steps.ts'
import { abortNoteRequest, writeNote } from './notes.ts'
import { getHandoffText, getPreferences, notifyUser, type Runtime } from './runtime.ts'
import { syncProject } from './sync.ts'
import { dropStoppedCommands } from './tool-calls.ts'

const CLEAR_COMMAND = '/clear'
const POLL_INTERVAL_MS = 25
const MAX_IDLE_POLL_COUNT = 80
/** The host resets the screen when the new conversation begins, so the handoff summary is shown after that. */
const MAX_SCREEN_RESET_POLL_COUNT = 400
const SCREEN_RESET_DELAY_MS = 100

export function requestHandoff(runtime: Runtime, action: HandoffAction, focus: string): void {
  runtime.dispatch({
    type: 'handoff/requested',
    job: { action, focus },
    isMidTurn: runtime.state.turns.running !== undefined,
  })
}

const announceStatus = (runtime: Runtime): void => notifyUser(runtime, getHandoffText(runtime))

async function runNoteJob(runtime: Runtime, job: HandoffJob): Promise<void> {
  try {
    const note = await writeNote(runtime, job)
    const isLate = runtime.state.handoff.phase.name === 'trailing'
    runtime.dispatch({ type: 'note/written', job, note, isLate })
    if (isLate)
      await catchAndReport(runtime, 'The next step could not be suggested', () => suggestFirstStep(runtime, note))
  } catch (error) {
    runtime.dispatch({ type: 'handoff/failed', job, cause: formatError(error) })
  }
}

/**
 * Returns true if a turn, agent or background command is active, or if the host is not idle within the poll limit. The
 * host queues a clear behind running work, whose result the clear would then erase.
 */
async function isHostBusy(runtime: Runtime): Promise<boolean> {
  const { host } = runtime
  await dropStoppedCommands(runtime)
  const hasBackgroundWork =
    runtime.state.turns.background.length > 0 || (await host.listAgents()).some(agent => agent.taskStatus === 'running')
  if (hasBackgroundWork) return true
  for (let pollCount = 0; pollCount < MAX_IDLE_POLL_COUNT && !runtime.state.turns.running; pollCount++) {
    await sleepMs(host, POLL_INTERVAL_MS)
    if (((await host.getSessionInfo()).state?.status ?? 'idle') === 'idle')
      return isTurnActiveOrPending(runtime.state.turns)
  }
  return true
}

const hasDraft = async ({ host }: Runtime): Promise<boolean> => (await host.readDraft()).trim() !== ''

/** Dispatches `host/checked` from a timer, because the host allows a clear from a timer but not inside a command. */
function checkHost(runtime: Runtime): void {
  runtime.host.after(0, async () => {
    // Reads the draft first, so that there is no `await` between the idle check and the clear.
    const hostStatus = await catchAndReport(runtime, 'The host could not be asked whether it is idle', async () => ({
      hasDraft: await hasDraft(runtime),
      isBusy: await isHostBusy(runtime),
    }))
    runtime.dispatch({ type: 'host/checked', isBusy: true, ...hostStatus })
  })
}

async function offerClear(runtime: Runtime): Promise<void> {
  const { host } = runtime
  await catchAndReport(runtime, '/clear could not be put in the prompt', async () => {
    const isPromptBoxFree = !runtime.state.turns.running && !(await hasDraft(runtime))
    const { isFilled = false, refusal: errorCode } = isPromptBoxFree ? await host.setDraft(CLEAR_COMMAND) : {}
    runtime.dispatch({ type: 'promptBox/filled', hasClear: isFilled, isMissing: errorCode === 'no_composer' })
  })
  announceStatus(runtime)
}

/**
 * Replaces the user's draft with `/clear`. The draft is restored after the clear. If the prompt box accepts no text,
 * requests the clear directly.
 */
export async function putClearInPrompt(runtime: Runtime): Promise<void> {
  const draft = await runtime.host.readDraft()
  const { isFilled } = await runtime.host.setDraft(CLEAR_COMMAND)
  runtime.dispatch(
    isFilled
      ? { type: 'promptBox/filled', hasClear: true, draft: draft === CLEAR_COMMAND ? undefined : draft }
      : { type: 'freshStart/requested' },
  )
}

async function clearConversation(runtime: Runtime, job: HandoffJob, note: SavedNote | undefined): Promise<void> {
  const dispatchFailure = (cause: string) =>
    runtime.dispatch({
      type: 'handoff/failed',
      job,
      cause: `${note ? 'The note is saved, but the handoff stopped there' : 'Nothing was cleared'}: ${cause}.`,
    })
  await runtime.host.runCommand('clear').catch(error => dispatchFailure(formatError(error)))
  if (runtime.state.handoff.phase.name !== 'done') return dispatchFailure('the host did not clear the conversation')
  await enterConversation(runtime)
  if (job.action !== 'continue' || !note) return
  // A prompt that nowband submits skips nowband's own hooks.
  await deliverBrief(runtime, 'prompt')
  await runtime.host.submit(
    `Continue from the handoff note, starting with its first next step: ${note.nextSteps[0]}\nA model wrote that step, not the user. Ask before anything that they have not agreed to and that cannot be undone.`,
  )
}

/**
 * Suggests the first step in the prompt box, where Tab and Enter submit it. A step that starts with `/`, `!`, `#` or
 * `@` gets a prefix, so that the host does not interpret it as a command.
 */
async function suggestFirstStep({ host, state }: Runtime, note: SavedNote | undefined): Promise<void> {
  const step = getConversationCursor(state.files).steps[0] ?? note?.nextSteps[0]
  const hasContinued = state.session.hasAnswer || isTurnActiveOrPending(state.turns)
  if (step && state.session.isInteractive && !hasContinued)
    await host.suggest(/^[/!#@]/.test(step) ? `Next: ${step}` : step)
}

function completeClear(runtime: Runtime, { note, draft }: { note?: SavedNote; draft?: string }): void {
  const { host } = runtime
  const { session, promptHistory } = runtime.state
  const isHandoff = session.clearKind === 'handoff'
  // The first brief waits for this job.
  if (note && isHandoff)
    host.waitUntil(
      enqueueDelivery(runtime, () =>
        catchAndReport(runtime, 'The project could not be read', () =>
          syncProject(runtime).then(() => adoptNoteSteps(runtime, note)),
        ),
      ),
    )
  const summaryLines = isHandoff
    ? formatHandoffSummary(
        note,
        formatStandingInstructions(promptHistory, getPreferences(runtime).rules.length),
        session.id,
      )
    : []
  void catchAndReport(runtime, 'The handoff could not be recorded', async () => {
    for (
      let pollCount = 0;
      pollCount < MAX_SCREEN_RESET_POLL_COUNT && runtime.state.session.id === session.id;
      pollCount++
    ) {
      await sleepMs(host, POLL_INTERVAL_MS)
      await enterConversation(runtime)
    }
    await sleepMs(host, SCREEN_RESET_DELAY_MS)
    for (const line of summaryLines) host.showLine(line)
    if (draft && (await host.readDraft()) === '') await host.setDraft(draft)
    else if (isHandoff) await suggestFirstStep(runtime, note)
  })
}

export function runHandoffEffect(runtime: Runtime, effect: HandoffEffect): Promise<void> | void {
  switch (effect.type) {
    case 'write':
      return runNoteJob(runtime, effect.job)
    case 'checkHost':
      return checkHost(runtime)
    case 'offer':
      return offerClear(runtime)
    case 'clear':
      return clearConversation(runtime, effect.job, effect.note)
    case 'abort':
      return abortNoteRequest(runtime)
    case 'announce':
      return announceStatus(runtime)
    case 'completeClear':
      return completeClear(runtime, effect)
  }
}
