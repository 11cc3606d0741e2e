import type { HandoffJob, LimitCheck, SavedNote } from '../core/handoff/job.ts'
import type { Event } from './events.ts'

type Phase =
  | { name: 'idle' }
  | { name: 'waiting'; job: HandoffJob }
  /** The note is being written. `overtaken`: a turn has started since. `trailing`: the user has cleared since. */
  | { name: 'writing' | 'overtaken' | 'trailing'; job: HandoffJob }
  /** `note` is undefined for a fresh start, which writes none. */
  | { name: 'clearing'; job: HandoffJob; note?: SavedNote }
  | { name: 'offered'; note?: SavedNote; reason?: string }
  | { name: 'saved'; note: SavedNote }
  | { name: 'done' }
  | { name: 'cancelled'; wasCleared: boolean }
  | { name: 'failed'; cause: string }

export type HandoffState = {
  phase: Phase
  /** True from when the limit is handled until the token count drops below it. */
  hasCrossedLimit: boolean
  /**
   * True if a conversation was over the limit at its first response. It persists across a clear; otherwise every new
   * conversation would spend a model request on a note.
   */
  startedOverLimit?: boolean
  /** True if this conversation has written a note or requested a fresh start, which makes its clear a handoff. */
  isReady: boolean
  /** True if a turn has run since the last note was started. */
  hasWork: boolean
  /**
   * `hasClear`: `/clear` was inserted in the prompt box. `draft`: the text that it replaced. `isMissing`: the surface
   * has no prompt box.
   */
  promptBox: { hasClear: boolean; draft?: string; isMissing?: boolean }
}

export type HandoffEffect =
  | { type: 'write'; job: HandoffJob }
  | { type: 'checkHost' }
  | { type: 'offer' }
  | { type: 'clear'; job: HandoffJob; note?: SavedNote }
  | { type: 'abort' }
  | { type: 'announce' }
  /** `note` is undefined if it was written in an earlier turn, or is not written yet. */
  | { type: 'completeClear'; note?: SavedNote; draft?: string }

type Transition = [Phase, HandoffEffect?]

const IDLE: Phase = { name: 'idle' }
export const INITIAL_HANDOFF_STATE: HandoffState = {
  phase: IDLE,
  hasCrossedLimit: false,
  isReady: false,
  hasWork: false,
  promptBox: { hasClear: false },
}

export const isHandoffInProgress = (phase: Phase): boolean => 'job' in phase
/** Returns true if `job` is in progress, and false once the user has left the conversation that requested it. */
export const isJobActive = (phase: Phase, job: HandoffJob): boolean => 'job' in phase && phase.job === job
/** Returns true if the job will clear the conversation. Esc cancels only such jobs, because it has other uses too. */
export const isClearPending = (phase: Phase): boolean =>
  'job' in phase && phase.name !== 'trailing' && /clear|continue/.test(phase.job.action)
const isWriting = ({ name }: Phase): boolean => name === 'writing' || name === 'overtaken'

/** Returns true if a clear would be a handoff. A clear does not wait for a note in progress, which is sent later. */
export const isHandoffReady = ({ isReady, phase }: HandoffState): boolean => isReady || isWriting(phase)

const startWriting = (job: HandoffJob): Transition => [
  { name: 'writing', job },
  { type: 'write', job },
]
const getPhaseNote = (phase: Phase): SavedNote | undefined => ('note' in phase ? phase.note : undefined)
const startClearing = (job: HandoffJob, note: SavedNote | undefined): Transition => [
  { name: 'clearing', job, note },
  { type: 'checkHost' },
]
const offerClear = (note: SavedNote | undefined, reason?: string): Transition => [
  { name: 'offered', note, reason },
  { type: 'offer' },
]
const OVERTAKEN_REASON = 'A turn has run since it was begun, so nothing was cleared.'

const isHandoffDue = (
  { startedOverLimit }: HandoffState,
  { isOver, wasInitiallyOver, hasDoubled }: LimitCheck,
): boolean => isOver && !(startedOverLimit && wasInitiallyOver && !hasDoubled)

function createLimitJob({ wasInitiallyOver, wasInterrupted, atLimit }: LimitCheck): HandoffJob {
  if (wasInitiallyOver) {
    const reason =
      'This conversation was over the limit at its first answer, so a fresh one may be too. See /ndz limit.'
    return { action: 'offer', focus: '', reason }
  }
  const action = atLimit === 'continue' && !wasInterrupted ? 'continue' : 'offer'
  return { action, focus: '', reason: 'The context is over your limit.' }
}

function handleNoteWritten({ name }: Phase, job: HandoffJob, note: SavedNote): Transition {
  if (name === 'trailing') return [{ name: 'done' }, { type: 'announce' }]
  if (job.action === 'stay') return [{ name: 'saved', note }, { type: 'announce' }]
  if (job.action === 'offer') return offerClear(note, job.reason)
  if (name === 'overtaken') return offerClear(note, OVERTAKEN_REASON)
  if (job.action === 'continue' && note.hasQuestions) return offerClear(note, 'It has a question for you: /ndz note.')
  if (job.action === 'continue' && note.nextSteps.length === 0) return offerClear(note, 'It has no next step.')
  return startClearing(job, note)
}

function handleCancel(phase: Phase): Transition {
  if (!isHandoffInProgress(phase)) return [phase]
  const note = getPhaseNote(phase)
  return [
    note ? { name: 'saved', note } : { name: 'cancelled', wasCleared: phase.name === 'trailing' },
    { type: 'abort' },
  ]
}

function handleClear({ phase, promptBox }: HandoffState, isHandoff: boolean): Transition {
  const effect: HandoffEffect = {
    type: 'completeClear',
    note: getPhaseNote(phase),
    draft: promptBox.draft,
  }
  if (!isHandoff) return [IDLE, effect]
  return ['job' in phase && isWriting(phase) ? { name: 'trailing', job: phase.job } : { name: 'done' }, effect]
}

function reducePhase(handoff: HandoffState, event: Event): Transition {
  const { phase, hasCrossedLimit, hasWork } = handoff
  switch (event.type) {
    case 'handoff/requested':
      if (isHandoffInProgress(phase)) return [phase]
      // Do not clear automatically after a turn: the user has a response to read first.
      return event.isMidTurn
        ? [{ name: 'waiting', job: { ...event.job, action: event.job.action === 'stay' ? 'stay' : 'offer' } }]
        : startWriting(event.job)
    case 'freshStart/requested':
      return isHandoffInProgress(phase) ? [phase] : startClearing({ action: 'clear', focus: '' }, getPhaseNote(phase))
    case 'cache/expiryApproached':
      return hasWork && !isHandoffInProgress(phase) ? startWriting({ action: 'stay', focus: '' }) : [phase]
    case 'handoff/cancelled':
      return handleCancel(phase)
    case 'turn/started':
      if (phase.name === 'writing') return [{ name: 'overtaken', job: phase.job }]
      if (phase.name === 'clearing') return offerClear(phase.note, OVERTAKEN_REASON)
      return [isHandoffInProgress(phase) ? phase : IDLE]
    case 'limit/checked':
      if (phase.name === 'waiting') return startWriting(phase.job)
      if (hasCrossedLimit || event.atLimit === 'warn' || isHandoffInProgress(phase)) return [phase]
      return isHandoffDue(handoff, event) ? startWriting(createLimitJob(event)) : [phase]
    case 'note/written':
      return isJobActive(phase, event.job) ? handleNoteWritten(phase, event.job, event.note) : [phase]
    case 'host/checked':
      if (phase.name !== 'clearing') return [phase]
      if (event.hasDraft && phase.job.action === 'continue')
        return offerClear(phase.note, 'You are typing, so nothing was cleared.')
      return event.isBusy
        ? offerClear(phase.note, 'Other work is still running, so nothing was cleared.')
        : [phase, { type: 'clear', job: phase.job, note: phase.note }]
    case 'handoff/failed':
      return isJobActive(phase, event.job) ? [{ name: 'failed', cause: event.cause }, { type: 'announce' }] : [phase]
    case 'handoff/failureDismissed':
      return [phase.name === 'failed' || phase.name === 'cancelled' ? IDLE : phase]
    case 'note/skipped':
      return [event.wasHandoff ? IDLE : phase]
    case 'conversation/compacted':
    case 'conversation/rewound':
    case 'thread/finished':
    case 'history/erased':
      return [isHandoffInProgress(phase) ? phase : IDLE]
    case 'conversation/cleared':
      return handleClear(handoff, event.isHandoff)
    case 'conversation/exited':
      return [IDLE]
    default:
      return [phase]
  }
}

function reduceFlags(handoff: HandoffState, event: Event): HandoffState {
  const { startedOverLimit } = handoff
  switch (event.type) {
    case 'limit/checked':
      return {
        ...handoff,
        hasCrossedLimit: handoff.hasCrossedLimit ? event.isOver : isHandoffDue(handoff, event),
        startedOverLimit: event.wasInitiallyOver,
      }
    case 'conversation/compacted':
      return { ...handoff, hasCrossedLimit: false }
    case 'record/added':
      return event.record.kind === 'handoff' ? { ...handoff, isReady: true } : handoff
    case 'freshStart/requested':
      return { ...handoff, isReady: true }
    case 'turn/started':
      return { ...handoff, hasWork: true }
    case 'thread/finished':
    case 'history/erased':
      return { ...handoff, isReady: false }
    case 'conversation/restored':
      return { ...INITIAL_HANDOFF_STATE, startedOverLimit, isReady: event.hasNote }
    case 'conversation/cleared':
      return { ...INITIAL_HANDOFF_STATE, startedOverLimit }
    case 'promptBox/filled':
      return {
        ...handoff,
        promptBox: {
          hasClear: event.hasClear,
          draft: event.draft ?? handoff.promptBox.draft,
          isMissing: event.isMissing,
        },
      }
    default:
      return handoff
  }
}

export function reduceHandoff(handoff: HandoffState, event: Event): [HandoffState, HandoffEffect?] {
  const [phase, effect] = reducePhase(handoff, event)
  const nextState = { ...reduceFlags(handoff, event), phase }
  return [effect?.type === 'write' ? { ...nextState, hasWork: false } : nextState, effect]
}
