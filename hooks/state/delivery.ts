import { hasSnapshotChanged } from '../core/brief/brief.ts'
import type { BriefReason, BriefSnapshot, LoadedNote, SentBrief } from '../core/brief/sent-brief.ts'
import type { Event } from './events.ts'

type SendReason = SentBrief['reason']

/**
 * The delivery of briefs to the model. A brief goes from pending to sending to sent, and is pending again if the send
 * fails or its message is removed.
 */
export type DeliveryState = {
  pendingReason?: BriefReason
  sendingReason?: SendReason
  /** Oldest first. A compaction removes the oldest entries, and a rewind the newest. */
  sent: readonly SentBrief[]
  promptsSinceBrief: number
  /** An earlier session's note, which is sent with the next prompt unless the user skips it. */
  offer?: LoadedNote
  /** True until the first prompt, if the standing instructions are those of an earlier session. */
  hasCarriedInstructions?: boolean
  /** The pickup's note if it is a `NOTES.md` rather than a note stored by nowband. */
  externalNote?: LoadedNote
  /** True until the session is renamed to the title of the pickup's note. */
  isTitlePending?: boolean
}

export const INITIAL_DELIVERY_STATE: DeliveryState = { pendingReason: 'start', sent: [], promptsSinceBrief: 0 }

const EMPTY_SNAPSHOT: BriefSnapshot = { rules: [], withdrawn: [] }
const MAX_SENT_COUNT = 20

const isPickup = (reason?: SendReason): boolean => reason !== undefined && reason !== 'start' && reason !== 'reminder'
/** Returns the reason to resend a lost brief with, or undefined if briefs with `reason` are not resent. */
const getRetryReason = (reason?: SendReason): BriefReason | undefined =>
  reason === 'reminder' || reason === 'ahead' ? undefined : reason

export const getLastSnapshot = ({ sent }: DeliveryState): BriefSnapshot => sent.at(-1)?.snapshot ?? EMPTY_SNAPSHOT

/**
 * Returns the message IDs of the oldest brief and of all unacknowledged briefs. If the conversation contains these, it
 * contains every sent brief.
 */
export function getMessageIdsToVerify({ sent }: DeliveryState): string[] {
  return sent.filter(({ isAcknowledged }, index) => index === 0 || !isAcknowledged).map(({ messageId }) => messageId)
}

export const getAcknowledgedMessageIds = ({ sent }: DeliveryState): string[] =>
  sent.filter(brief => brief.isAcknowledged).map(({ messageId }) => messageId)

/**
 * Returns the reason for the brief that the next request should include, or undefined if none is due. Omit `current`
 * to suppress reminders. `remindEvery` is a prompt count; 0 disables periodic reminders.
 */
export function getDueBriefReason(
  delivery: DeliveryState,
  {
    current,
    remindEvery,
    isCompactionNext,
  }: { current?: BriefSnapshot; remindEvery: number; isCompactionNext: boolean },
): SendReason | undefined {
  const { pendingReason, sent, promptsSinceBrief } = delivery
  if (isPickup(pendingReason)) return pendingReason
  const hasPickupForCompaction = sent.some(
    ({ reason, isAcknowledged }) => reason === 'ahead' || (isPickup(reason) && !isAcknowledged),
  )
  if (isCompactionNext && !hasPickupForCompaction) return 'ahead'
  if (pendingReason) return pendingReason
  const isReminderDue = remindEvery > 0 && promptsSinceBrief >= remindEvery
  return current && (isReminderDue || hasSnapshotChanged(getLastSnapshot(delivery), current)) ? 'reminder' : undefined
}

function applyCompaction(delivery: DeliveryState, removedIds: readonly string[]): DeliveryState {
  const sent = delivery.sent
    .filter(({ messageId }) => !removedIds.includes(messageId))
    .map((brief): SentBrief => (brief.reason === 'ahead' ? { ...brief, reason: 'compaction' } : brief))
  const hasPickup = sent.some(({ reason }) => isPickup(reason))
  return {
    ...delivery,
    sent,
    pendingReason: hasPickup || isPickup(delivery.pendingReason) ? delivery.pendingReason : 'compaction',
  }
}

function applyMessageRemoval(delivery: DeliveryState, removedIds: readonly string[]): DeliveryState {
  const sent = delivery.sent.filter(({ messageId }) => !removedIds.includes(messageId))
  const retryReasons = [
    ...delivery.sent.filter(brief => !sent.includes(brief)).map(({ reason }) => getRetryReason(reason)),
    delivery.pendingReason,
  ]
  return { ...delivery, sent, pendingReason: retryReasons.findLast(isPickup) ?? retryReasons.find(Boolean) }
}

/** Appends `brief`, retaining the oldest entry and the newest ones, up to `MAX_SENT_COUNT` in total. */
function appendSentBrief(delivery: DeliveryState, brief: SentBrief): DeliveryState {
  const sent = [...delivery.sent, brief].filter(
    (_, index, briefs) => index === 0 || index > briefs.length - MAX_SENT_COUNT,
  )
  return { ...delivery, sent, sendingReason: undefined, promptsSinceBrief: 0 }
}

function updateSentBriefs(delivery: DeliveryState, change: Partial<SentBrief>): DeliveryState {
  return { ...delivery, sent: delivery.sent.map(brief => ({ ...brief, ...change })) }
}

export function reduceDelivery(delivery: DeliveryState, event: Event): DeliveryState {
  const { pendingReason, sendingReason } = delivery
  switch (event.type) {
    case 'brief/sendStarted':
      return { ...delivery, pendingReason: undefined, sendingReason: event.reason }
    case 'brief/sent':
      return sendingReason ? appendSentBrief(delivery, event.sent) : delivery
    case 'brief/sendFailed':
      return {
        ...delivery,
        sendingReason: undefined,
        pendingReason:
          pendingReason ?? getRetryReason(sendingReason) ?? (delivery.sent.length > 0 ? undefined : 'start'),
      }
    case 'prompt/submitted':
      return { ...delivery, promptsSinceBrief: delivery.promptsSinceBrief + 1 }
    case 'turn/started':
      return delivery.hasCarriedInstructions ? { ...delivery, hasCarriedInstructions: false } : delivery
    case 'model/responded':
      return delivery.sent.at(-1)?.isAcknowledged ? delivery : updateSentBriefs(delivery, { isAcknowledged: true })
    case 'compaction/commandChanged':
      return event.isRunning ? updateSentBriefs(delivery, { isAcknowledged: true }) : delivery
    case 'conversation/rewound':
      return updateSentBriefs(delivery, { isAcknowledged: false })
    case 'conversation/compacted':
      return applyCompaction(delivery, event.messageIds)
    case 'transcript/messagesRemoved':
      return applyMessageRemoval(delivery, event.messageIds)
    case 'conversation/cleared':
      return event.isHandoff
        ? { ...INITIAL_DELIVERY_STATE, pendingReason: 'handoff', isTitlePending: true }
        : INITIAL_DELIVERY_STATE
    case 'conversation/restored': {
      const anchor = { text: '', reason: 'start', snapshot: EMPTY_SNAPSHOT, isAcknowledged: true } as const
      return {
        ...INITIAL_DELIVERY_STATE,
        pendingReason: event.pendingReason,
        sent: event.anchor ? [{ ...anchor, messageId: event.anchor }] : [],
      }
    }
    case 'work/reopened':
      return event.by === 'plan' ? { ...delivery, pendingReason: 'plan' } : delivery
    case 'note/written':
      return event.isLate
        ? { ...delivery, pendingReason: 'handoff', isTitlePending: true }
        : { ...delivery, externalNote: undefined }
    case 'note/offered':
      return pendingReason === 'start' ? { ...delivery, offer: event.note } : delivery
    case 'head/read':
      return (delivery.offer?.branch ?? event.head.key) === event.head.key
        ? delivery
        : { ...delivery, offer: undefined }
    case 'pickup/requested':
      return event.note ? { ...delivery, offer: event.note } : { ...delivery, pendingReason: 'earlier session' }
    case 'note/accepted': {
      const { note } = event
      return {
        ...delivery,
        offer: undefined,
        pendingReason: 'earlier session',
        externalNote: note.ref ? undefined : note,
        isTitlePending: true,
      }
    }
    case 'note/skipped':
      return event.wasHandoff ? { ...INITIAL_DELIVERY_STATE, sent: delivery.sent } : { ...delivery, offer: undefined }
    case 'instructions/carried':
      return { ...delivery, hasCarriedInstructions: true }
    case 'title/consumed':
      return { ...delivery, isTitlePending: false }
    case 'conversation/exited':
      return { ...delivery, offer: undefined }
    case 'thread/finished':
      return { ...delivery, offer: undefined, externalNote: undefined }
    case 'history/erased':
      return { ...updateSentBriefs(delivery, { text: '' }), offer: undefined, externalNote: undefined }
    default:
      return delivery
  }
}
