import { buildPickupBrief, buildReminder, buildStartBrief, type Pickup } from '../core/brief/brief.ts'
import type { ProjectStatus } from '../core/brief/project-status.ts'
import type { BriefSnapshot, SentBrief } from '../core/brief/sent-brief.ts'
import { INITIAL_HISTORY_STATE } from '../core/instructions/history.ts'
import { getWithdrawnInstructions } from '../core/instructions/text.ts'
import { UserError } from '../lib/errors.ts'
import { createQueue } from '../lib/queue.ts'
import {
  getAcknowledgedMessageIds,
  getDueBriefReason,
  getLastSnapshot,
  getMessageIdsToVerify,
} from '../state/delivery.ts'
import { isCompactionDue } from '../state/meter.ts'
import { getConversationCursor } from '../state/project-files.ts'
import { readNote } from '../storage/history/notes.ts'
import { catchAndReport, reportError } from './errors.ts'
import { readMeter } from './meter.ts'
import { acceptOfferedNote } from './note-offer.ts'
import { getLiveState, readBranchWork, readProjectStatus } from './project-status.ts'
import { getPreferences, type Runtime } from './runtime.ts'
import { savePromptHistory } from './user-messages.ts'

/** The next brief waits for every job in this queue. */
export const enqueueDelivery = createQueue()

/** The maximum time that a session's first prompt waits for git. */
const GIT_TIMEOUT_MS = 100

function buildSnapshot({ state }: Runtime): BriefSnapshot {
  const { thread, steps, isFromNote } = getConversationCursor(state.files)
  // A step from a note causes no reminder unless there is an active thread.
  const next = isFromNote && !thread ? undefined : steps[0]
  const { errorMessage, isAbsent } = state.files.desk
  // A cursor that is unreadable, or absent from this checkout, counts as unchanged.
  const position = errorMessage || (isAbsent && !thread) ? getLastSnapshot(state.delivery) : { thread, next }
  const { rules } = state.files.preferences
  // `/now finish` ends the standing instructions that the model still has.
  const ended = state.progress.ended?.thread === undefined ? [] : (state.promptHistory.finished?.standing ?? [])
  return {
    ...position,
    rules,
    withdrawn: [...getWithdrawnInstructions(state.promptHistory, rules), ...ended].map(({ text }) => text),
  }
}

/** Includes the checkpoint only if the user has just returned, since it is of no use otherwise. */
async function readStatusForModel(runtime: Runtime): Promise<ProjectStatus> {
  const status = await readProjectStatus(runtime, GIT_TIMEOUT_MS)
  const { session, files } = runtime.state
  const isUserReturning = session.isInteractive && session.isFirstConversation && !session.hasAnswer
  return {
    ...status,
    cursor: getConversationCursor(files),
    checkpoint: isUserReturning ? status.checkpoint : undefined,
  }
}

async function buildPickupText(runtime: Runtime, reason: Pickup['reason']): Promise<string> {
  const status = await readStatusForModel(runtime)
  const { delivery, options, promptHistory, files } = runtime.state
  const work = await readBranchWork(runtime)
  const note = delivery.externalNote ?? (work.note && (await readNote(runtime.project, work.note)))
  if (work.note && !note && work.note.at > getPreferences(runtime).forgotAt)
    reportError(runtime, `The note "${work.note.title}" is no longer on disk, so the model was not given it.`)
  // A model-written note already describes where the work ended, so the checkpoint is omitted.
  return buildPickupBrief(note?.ref?.isFromLog === false ? { ...status, checkpoint: undefined } : status, {
    work: delivery.externalNote ? { ...work, sinceNote: undefined } : work,
    branch: files.head.key,
    promptHistory: options.carry ? promptHistory : INITIAL_HISTORY_STATE,
    note,
    reason,
    liveState: await getLiveState(runtime),
  })
}

async function buildBriefText(runtime: Runtime, reason: SentBrief['reason']): Promise<string> {
  if (reason === 'reminder') return buildReminder(getLastSnapshot(runtime.state.delivery), buildSnapshot(runtime))
  if (reason !== 'start') return buildPickupText(runtime, reason)
  const { delivery, promptHistory } = runtime.state
  // The next session reads them from this one's records.
  if (delivery.hasCarriedInstructions) await savePromptHistory(runtime)
  return buildStartBrief(await readStatusForModel(runtime), delivery.hasCarriedInstructions ? promptHistory : undefined)
}

export async function findRemovedMessages({ host }: Runtime, messageIds: readonly string[]): Promise<string[]> {
  const isPresent = await Promise.all(messageIds.map(messageId => host.hasMessage(messageId)))
  return messageIds.filter((_, index) => !isPresent[index])
}

/** Checks that the sent briefs are still in the transcript, and dispatches a compaction or a removal if not. */
export async function checkDelivery(runtime: Runtime): Promise<void> {
  const { delivery } = runtime.state
  if ((await findRemovedMessages(runtime, getMessageIdsToVerify(delivery))).length === 0) return
  const messageIds = await findRemovedMessages(
    runtime,
    delivery.sent.map(({ messageId }) => messageId),
  )
  // Reads the state again, because a clear or a concurrent check may have changed it.
  const wasCompacted = getAcknowledgedMessageIds(runtime.state.delivery).some(messageId =>
    messageIds.includes(messageId),
  )
  runtime.dispatch({ type: wasCompacted ? 'conversation/compacted' : 'transcript/messagesRemoved', messageIds })
}

async function sendBrief(runtime: Runtime, reason: SentBrief['reason']): Promise<void> {
  const snapshot = buildSnapshot(runtime)
  runtime.dispatch({ type: 'brief/sendStarted', reason })
  try {
    const text = await buildBriefText(runtime, reason)
    // A clear during the `await` resets `sendingReason`: `text` then belongs to the previous conversation.
    if (!runtime.state.delivery.sendingReason || (reason === 'reminder' && !text)) return
    runtime.dispatch({
      type: 'brief/sent',
      sent: { messageId: await appendMessage(runtime, text), text, reason, snapshot },
    })
  } finally {
    if (runtime.state.delivery.sendingReason) runtime.dispatch({ type: 'brief/sendFailed' })
  }
}

/**
 * Appends `text`, or a hidden marker if it is empty, and returns the message ID. Throws a `UserError` if the host
 * denies it.
 */
export async function appendMessage({ host }: Runtime, text: string): Promise<string> {
  const { uuid, deny } = await (text ? host.append(text) : host.appendMarker())
  if (uuid === undefined) throw new UserError(`the host refused the text: ${deny}`)
  return uuid
}

/** Sends the pending brief without reading the transcript or the meter. Use it when both are about to change. */
export function sendPendingBrief(runtime: Runtime): Promise<void> {
  return enqueueDelivery(runtime, async () => {
    const { pendingReason } = runtime.state.delivery
    if (pendingReason && !getPreferences(runtime).isOff)
      await catchAndReport(runtime, 'The brief could not be sent', () => sendBrief(runtime, pendingReason))
  })
}

/**
 * Appends the brief that is due for the next request, usually none. Reminders and offered notes are sent only if
 * `trigger` is `prompt`.
 */
export function deliverBrief(runtime: Runtime, trigger: 'prompt' | 'mid-turn'): Promise<void> {
  return enqueueDelivery(runtime, () =>
    catchAndReport(runtime, 'The brief could not be sent', async () => {
      if (getPreferences(runtime).isOff) return
      const { receivesCompactionEvents, isInteractive } = runtime.state.session
      // With compaction events, only the band needs the meter, so the request does not wait for it.
      if (receivesCompactionEvents && isInteractive)
        void catchAndReport(runtime, 'The context could not be measured', () => readMeter(runtime))
      if (trigger === 'prompt' || !receivesCompactionEvents) await checkDelivery(runtime)
      if (!receivesCompactionEvents) await readMeter(runtime)
      if (trigger === 'prompt') await acceptOfferedNote(runtime)
      const { delivery, meter, options, session } = runtime.state
      const reason = getDueBriefReason(delivery, {
        current: trigger === 'prompt' ? buildSnapshot(runtime) : undefined,
        remindEvery: options.remindEvery,
        isCompactionNext: !session.receivesCompactionEvents && isCompactionDue(meter),
      })
      if (reason) await sendBrief(runtime, reason)
    }),
  )
}
