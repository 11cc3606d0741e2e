import { isSentenceArray, SENTENCE_FIELDS } from './log.ts'
import { array, type Infer, isNumber, isOptionalString, isTimestamp, object } from './schema.ts'

// The values that nowband stores in the host's transcript, through `$.state`.

/** One piece of user input that the model received. `at` is unique, so it also identifies the message. */
const isUserMessage = object({
  ...SENTENCE_FIELDS,
  /** What the message replied to, or the command that it was an argument of. */
  about: isOptionalString,
  /** A short description of the turn's outcome. Absent while the turn runs. */
  outcome: isOptionalString,
  /** The transcript message id, for as long as Esc can withdraw the message. */
  row: isOptionalString,
})
export type UserMessage = Infer<typeof isUserMessage>

/** The user's messages since the last plain `/clear` or `/now finish`. */
export const isPromptHistory = object({
  /** Oldest first. */
  said: array(isUserMessage),
  /** The number of evicted messages, and the timestamp of the newest one. */
  leftOut: object({ count: isNumber, upTo: isTimestamp }),
  /** The standing instructions that the model selected, oldest first. */
  standing: isSentenceArray,
  /** The number of selected instructions that exceeded the budget. */
  overflow: isNumber,
  reviewedTo: isTimestamp,
  /** Dropped instructions. Each `at` is the timestamp of the newest message when it was dropped. */
  dropped: isSentenceArray,
  /** Messages up to this timestamp are closed: neither a late review nor a rewind restores them. */
  endedAt: isTimestamp,
})
/** `finished` is not stored. It is the history that `/now finish` or a plain clear closed, which can be reopened. */
export type PromptHistory = Infer<typeof isPromptHistory> & { finished?: PromptHistory }

/** A compaction and a fork preserve these values, and a rewind reverts them. */
export type TranscriptState = {
  /** The id of the conversation in which the model has responded. */
  answered?: string
  /** The id of the oldest message that nowband appended. Its absence from the transcript proves a compaction. */
  anchor?: string
  words?: unknown
}
