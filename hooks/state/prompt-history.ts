import {
  fitMessages,
  formatStandingLine,
  HISTORY_BUDGET_CHARS,
  INITIAL_HISTORY_STATE,
  retainMessages,
  type Sentence,
  STANDING_BUDGET_CHARS,
  selectNewestWithinBudget,
  shortenMessage,
} from '../core/instructions/history.ts'
import { isSentenceDropped, REVIEW_BUDGET_CHARS } from '../core/instructions/review.ts'
import type { PromptHistory, UserMessage } from '../core/schemas/transcript.ts'
import type { Event } from './events.ts'

/** The host stores at most 100,000 characters per value. */
const MAX_MESSAGE_COUNT = 400
const MAX_DROPPED_COUNT = 50

const getLatestTimestamp = ({ said, reviewedTo, endedAt }: PromptHistory): number =>
  Math.max(said.at(-1)?.at ?? 0, reviewedTo, endedAt)

/** Stores `messages`, reduced to what the next review and the next pickup can use. */
function setMessages(history: PromptHistory, messages: readonly UserMessage[]): PromptHistory {
  const unreviewed = messages.filter(({ at }) => at > history.reviewedTo)
  const untruncated = selectNewestWithinBudget(unreviewed, REVIEW_BUDGET_CHARS, ({ text }) => text)
  const older = messages.slice(0, messages.length - untruncated.length)
  const budgetChars = untruncated.length < unreviewed.length ? REVIEW_BUDGET_CHARS : HISTORY_BUDGET_CHARS
  return retainMessages(
    { ...history, said: messages },
    [...fitMessages(older, budgetChars), ...untruncated].slice(-MAX_MESSAGE_COUNT),
  )
}

function setStandingInstructions(history: PromptHistory, sentences: readonly Sentence[]): PromptHistory {
  const candidates = sentences.filter(
    (sentence, index) =>
      sentence.at > history.endedAt &&
      !isSentenceDropped(sentence, history.dropped) &&
      sentences.findLastIndex(({ text }) => text === sentence.text) === index,
  )
  // Exclude oversized sentences, so that one cannot evict all the others.
  const standing = selectNewestWithinBudget(
    candidates.filter(({ text }) => text.length < STANDING_BUDGET_CHARS / 2),
    STANDING_BUDGET_CHARS,
    formatStandingLine,
  )
  return { ...history, standing, overflow: candidates.length - standing.length }
}

/** Merges two histories. If two entries have the same timestamp, the one in `current` is used. */
function mergeHistories(earlier: PromptHistory, current: PromptHistory): PromptHistory {
  const mergeByTimestamp = <T extends Sentence>(first: readonly T[], second: readonly T[]) =>
    [...first.filter(entry => !second.some(other => entry.at === other.at)), ...second].sort((a, b) => a.at - b.at)
  const reviewedTo = Math.min(earlier.reviewedTo, (current.said[0]?.at ?? Infinity) - 1)
  const combined = {
    ...earlier,
    reviewedTo,
    dropped: [...earlier.dropped, ...current.dropped].slice(-MAX_DROPPED_COUNT),
  }
  return setStandingInstructions(
    setMessages(combined, mergeByTimestamp(earlier.said, current.said)),
    mergeByTimestamp(earlier.standing, current.standing),
  )
}

/** Returns an empty history whose `endedAt` is the later of `at` and the latest timestamp in `history`. */
const resetHistory = (history: PromptHistory, at = 0): PromptHistory => ({
  ...INITIAL_HISTORY_STATE,
  endedAt: Math.max(at, getLatestTimestamp(history)),
})
/** Resets `history` and saves it as `finished`, so that it can be reopened. */
const finishHistory = (history: PromptHistory): PromptHistory => ({
  ...resetHistory(history),
  finished: { ...history, finished: undefined },
})

const markUnsaved = (history: PromptHistory): PromptHistory => ({
  ...history,
  said: history.said.map(entry => ({ ...entry, isUnsaved: true })),
})

/** Sets the full `outcome` on the turn's last message, and only its first clause on the turn's other messages. */
function applyTurnOutcome(history: PromptHistory, outcome: string): PromptHistory {
  const unanswered = history.said.filter(entry => !entry.outcome)
  const setOutcome = ({ row, ...entry }: UserMessage, isLast: boolean): UserMessage => ({
    ...entry,
    outcome: isLast ? outcome : outcome.split(';', 1)[0],
  })
  if (unanswered.length === 0) return history
  return {
    ...history,
    said: history.said.map(entry =>
      unanswered.includes(entry) ? setOutcome(entry, entry === unanswered.at(-1)) : entry,
    ),
  }
}

/**
 * Returns `stored`, the transcript's copy, without the entries that the user has dropped or ended since it was saved.
 */
function restoreHistory({ endedAt, dropped, finished }: PromptHistory, stored: PromptHistory): PromptHistory {
  if (endedAt > stored.endedAt) {
    const sinceEnd = {
      ...INITIAL_HISTORY_STATE,
      said: stored.said.filter(({ at }) => at > endedAt),
      reviewedTo: stored.reviewedTo,
    }
    return setStandingInstructions({ ...sinceEnd, endedAt, dropped, finished }, stored.standing)
  }
  const effectiveDropped = dropped.length > 0 ? dropped : stored.dropped
  return {
    ...stored,
    finished,
    dropped: effectiveDropped,
    standing: stored.standing.filter(entry => !isSentenceDropped(entry, effectiveDropped)),
  }
}

export function reducePromptHistory(history: PromptHistory, event: Event): PromptHistory {
  const { said } = history
  switch (event.type) {
    case 'input/received': {
      const text = shortenMessage(event.message.text.trim(), HISTORY_BUDGET_CHARS - 200)
      const at = Math.max(event.message.at, getLatestTimestamp(history) + 1)
      return text ? setMessages(history, [...said, { ...event.message, text, at }]) : history
    }
    case 'model/responded':
      return said.some(({ row }) => row) ? { ...history, said: said.map(({ row, ...rest }) => rest) } : history
    case 'transcript/messagesRemoved':
      return { ...history, said: said.filter(({ row }) => !row || !event.messageIds.includes(row)) }
    case 'turn/ended':
      return applyTurnOutcome(history, event.outcome)
    case 'preferences/read':
      // Messages that are not on disk when the journal is turned off must never be written.
      return event.preferences.isJournalOff ? markUnsaved(history) : history
    case 'transcript/checked':
      return event.isSaved ? history : markUnsaved(history)
    case 'instructions/reviewed':
      if (event.upTo < history.reviewedTo || event.upTo <= history.endedAt) return history
      return setStandingInstructions({ ...history, reviewedTo: event.upTo }, event.selected)
    case 'instructions/dropped': {
      const dropped = [...history.dropped, ...event.texts.map(text => ({ text, at: getLatestTimestamp(history) }))]
      const standing = history.standing.filter(({ text }) => !event.texts.includes(text))
      return { ...history, standing, dropped: dropped.slice(-MAX_DROPPED_COUNT) }
    }
    case 'conversation/rewound':
      return restoreHistory(history, event.promptHistory)
    case 'conversation/restored':
      return restoreHistory(resetHistory(INITIAL_HISTORY_STATE, event.forgotAt), event.promptHistory)
    case 'instructions/carried':
    case 'note/accepted':
      return event.promptHistory ? mergeHistories(event.promptHistory, history) : history
    case 'conversation/cleared':
      return event.isHandoff ? { ...history, finished: undefined } : finishHistory(history)
    case 'thread/finished':
      return finishHistory(history)
    case 'work/reopened':
      return history.finished ? mergeHistories(history.finished, history) : history
    case 'note/skipped':
      return event.wasHandoff ? resetHistory(history) : history
    case 'history/erased':
      return resetHistory(history, event.at)
    default:
      return history
  }
}
