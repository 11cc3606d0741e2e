import { truncateAtWordBoundary } from '../../lib/secrets.ts'
import type { PromptHistory, UserMessage } from '../schemas/transcript.ts'

/** A verbatim sentence of the user's, with the timestamp of its prompt. */
export type Sentence = Pick<UserMessage, 'at' | 'text' | 'isUnsaved'>

export const OMISSION_MARKER = '[…]'
/** Users rarely type more than this in one prompt. A prompt within this length is never truncated. */
const MAX_TYPED_LENGTH = 500
/** The lengths to which longer prompts are successively truncated, until all fit the budget. */
const TRUNCATION_LENGTHS = [4000, 2000, 1000, 500, 200]
const MIN_PASTE_LENGTH = 120
const MAX_PASTE_COUNT = 20
export const PASTE_TAG = /(<\/?pasted_content[^>\n]{0,40}>)/

/**
 * Replaces the middle of `text` with `OMISSION_MARKER`, at word boundaries if possible: a partial secret would not be
 * masked, and a lone surrogate is invalid text.
 */
function truncateMiddle(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text
  const halfLength = (maxLength - OMISSION_MARKER.length - 2) >> 1
  const head = truncateAtWordBoundary(text, halfLength).slice(0, -1)
  const tail = text.slice(-halfLength - 1).replace(/^(?:[!-~]+|[\s\S])/, '')
  return `${head.replace(/[\ud800-\udbff]$/, '').trimEnd()} ${OMISSION_MARKER} ${tail.replace(/^[\udc00-\udfff]/, '').trimStart()}`
}

/** Shortens `text` towards `maxLength`. Pastes are truncated first, to preserve the typed text around them. */
export function shortenMessage(text: string, maxLength: number): string {
  if (text.length <= Math.max(maxLength, MAX_TYPED_LENGTH)) return text
  const parts = text.split(PASTE_TAG, 4 * MAX_PASTE_COUNT + 2)
  if (parts.length > 4 * MAX_PASTE_COUNT + 1) return truncateMiddle(text, maxLength)
  // `parts` repeats the sequence: typed text, opening tag, paste, closing tag.
  const isPaste = (index: number) => index % 4 === 2
  const pasteLength = Math.max(MIN_PASTE_LENGTH, Math.floor(maxLength / (parts.length / 4 + 1)))
  const shortened = parts.map((part, index) => (isPaste(index) ? truncateMiddle(part, pasteLength) : part)).join('')
  const typedLength = parts.reduce((sum, part, index) => sum + (index % 4 === 0 ? part.length : 0), 0)
  return typedLength <= MAX_TYPED_LENGTH ? shortened : truncateMiddle(shortened, maxLength)
}

export function formatHistoryLine({ text, about, outcome = 'in progress' }: UserMessage): string {
  return `[${about ? `${about}; ` : ''}${outcome}] ${text}`
}

/**
 * Returns the newest `items` that fit in `budgetChars`. A message that revokes an instruction is newer than it, so the
 * instruction is never retained without it.
 */
export function selectNewestWithinBudget<T>(
  items: readonly T[],
  budgetChars: number,
  formatLine: (item: T) => string,
): T[] {
  let usedChars = 0
  const lastExcludedIndex = items.findLastIndex(item => {
    usedChars += formatLine(item).length + 1
    return usedChars > budgetChars
  })
  return items.slice(lastExcludedIndex + 1)
}

/** Fits `messages` in `budgetChars` by truncating the long ones, and then by evicting the oldest. */
export function fitMessages(messages: readonly UserMessage[], budgetChars: number): UserMessage[] {
  let retained = selectNewestWithinBudget(messages, budgetChars, formatHistoryLine)
  for (const maxLength of TRUNCATION_LENGTHS) {
    if (retained.length === messages.length) break
    const shortened = messages.map(message => ({ ...message, text: shortenMessage(message.text, maxLength) }))
    retained = selectNewestWithinBudget(shortened, budgetChars, formatHistoryLine)
  }
  return retained
}

export const HISTORY_BUDGET_CHARS = 8000
export const STANDING_BUDGET_CHARS = 4000

export const INITIAL_HISTORY_STATE: PromptHistory = {
  said: [],
  leftOut: { count: 0, upTo: 0 },
  standing: [],
  overflow: 0,
  reviewedTo: 0,
  dropped: [],
  endedAt: 0,
}

export const formatStandingLine = ({ text }: Sentence): string => `- ${text}`

/** Replaces `history.said` with `retained`, its newest messages, and counts the evicted ones in `leftOut`. */
export function retainMessages(history: PromptHistory, retained: readonly UserMessage[]): PromptHistory {
  const evicted = history.said.slice(0, history.said.length - retained.length)
  const leftOut = { count: history.leftOut.count + evicted.length, upTo: evicted.at(-1)?.at ?? history.leftOut.upTo }
  return { ...history, said: retained, leftOut }
}
