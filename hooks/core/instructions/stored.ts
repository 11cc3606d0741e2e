import type { LogRecord, LogRecordOf } from '../schemas/log.ts'
import { isPromptHistory, type PromptHistory, type UserMessage } from '../schemas/transcript.ts'
import { INITIAL_HISTORY_STATE, OMISSION_MARKER, type Sentence } from './history.ts'

/** Returns the history as it is stored in the transcript, without `finished`. */
export function serializeHistory({ finished, ...history }: PromptHistory): PromptHistory {
  return history
}

/**
 * Returns undefined if `history` is invalid, since the transcript file is editable. A message with no outcome becomes
 * `interrupted`, because a loaded transcript has no running turn.
 */
export function parseStoredHistory(history: unknown): PromptHistory | undefined {
  if (!isPromptHistory(history)) return undefined
  return {
    ...history,
    said: history.said.map(({ row, outcome = 'interrupted', ...message }) => ({ ...message, outcome })),
  }
}

/** The prompt history that is accumulated by replaying log records. */
type ReplayState = {
  standing: readonly Sentence[]
  carried: readonly Sentence[]
  recentMessages: readonly UserMessage[]
  reviewedTo: number
  hasGaps: boolean
  hasNote?: boolean
}

const INITIAL_REPLAY_STATE: ReplayState = {
  standing: [],
  carried: [],
  recentMessages: [],
  reviewedTo: 0,
  hasGaps: false,
}

function applyTurnRecord(state: ReplayState, { at, entry }: LogRecordOf<'turn'>): ReplayState {
  // A prompt that was submitted with the journal off may have revoked any instruction.
  if (!entry) return INITIAL_REPLAY_STATE
  const { prompt, did, reply } = entry
  // Esc before any answer may have withdrawn the prompt.
  if (!prompt || did === 'interrupted') return state
  const text = prompt.replace(/\.\.\.$/, ` ${OMISSION_MARKER}`)
  const message = {
    at,
    text,
    outcome: did.endsWith('interrupted') ? 'interrupted' : reply ? 'answered' : 'not answered',
  }
  return { ...state, recentMessages: [...state.recentMessages, message], hasGaps: state.hasGaps || text !== prompt }
}

/** Resets the state after a review. Messages after a note are retained, because they may withdraw its steps. */
const applyReview = ({ hasNote, recentMessages }: ReplayState): ReplayState =>
  hasNote
    ? { ...INITIAL_REPLAY_STATE, hasNote, recentMessages, reviewedTo: recentMessages.at(-1)?.at ?? 0 }
    : INITIAL_REPLAY_STATE

function applyHistoryRecord(state: ReplayState, record: LogRecord): ReplayState {
  const { carried, standing, recentMessages, reviewedTo } = state
  switch (record.kind) {
    case 'standing':
      return {
        ...(record.isUpToDate ? applyReview(state) : { ...state, hasGaps: true }),
        standing: record.instructions,
      }
    case 'turn':
      return applyTurnRecord(state, record)
    case 'handoff':
      return {
        ...state,
        hasNote: true,
        recentMessages: recentMessages.filter(({ at }) => standing.length > 0 && at > reviewedTo),
      }
    case 'rewind': {
      const isBeforeRewind = ({ at }: Sentence) => at < record.from
      return {
        ...state,
        standing: standing.filter(isBeforeRewind),
        recentMessages: recentMessages.filter(isBeforeRewind),
      }
    }
    case 'finish':
      return INITIAL_REPLAY_STATE
    case 'carry':
      return { ...state, carried: [...carried.filter(({ text }) => text !== record.text), record] }
    case 'uncarry':
      return { ...state, carried: carried.filter(({ text }) => record.text !== '' && text !== record.text) }
    case 'inherit':
      return { ...state, carried: record.chain.carried ?? carried }
    default:
      return state
  }
}

/**
 * Rebuilds the history for a later session: the standing instructions, and the journal's copy of the messages after
 * their review or the note, which may revoke them. Version 0.1.0 selected its `carried` sentences heuristically, so
 * they become ordinary messages.
 */
export function rebuildHistoryFromLog(records: readonly LogRecord[]): PromptHistory {
  const { standing, carried, recentMessages, reviewedTo, hasGaps } = records.reduce(
    applyHistoryRecord,
    INITIAL_REPLAY_STATE,
  )
  const excerpts = carried
    .filter(({ text }) => !recentMessages.some(message => message.text.includes(text)))
    .map(({ at, text }) => ({ at, text, about: 'part of a message', outcome: 'answered' }))
  const messages = [...excerpts, ...recentMessages].sort((first, second) => first.at - second.at)
  return {
    ...INITIAL_HISTORY_STATE,
    standing,
    said: messages,
    reviewedTo,
    leftOut: { count: 0, upTo: Number(hasGaps) },
  }
}
