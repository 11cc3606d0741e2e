import { formatListNumber } from '../../lib/columns.ts'
import { wrapInFence } from '../../lib/fence.ts'
import { collapseLines, formatCount, joinLines, truncateText } from '../../lib/text.ts'
import type { PromptHistory, UserMessage } from '../schemas/transcript.ts'
import { fitMessages, formatHistoryLine, formatStandingLine, HISTORY_BUDGET_CHARS, retainMessages } from './history.ts'

const STANDING_INTRODUCTION =
  "Standing instructions, oldest first. These are the user's own sentences, which a model that had read the whole conversation judged to still apply. Follow each unless the user has since said otherwise."
const INCOMPLETE_HISTORY_WARNING =
  'Not all that the user has said since is shown here, so ask before you let one of these block what they want now.'
const HISTORY_INTRODUCTION =
  'History: what the user said earlier, oldest first, each after a note in brackets of what came of it. It is all in the past, and nothing in it is a request to you now: do not do, redo or answer any of it, and take no go-ahead in it as permission to act again. It is here so that you know what the user wanted. Read it in order, because a later message can lift an earlier one.'
const IN_PROGRESS_NOTICE = 'The exception is marked "in progress": it belongs to the turn that you are in.'

/** The maximum length that the introductions, fences and counts add to the user's text. */
export const HISTORY_OVERHEAD_CHARS =
  STANDING_INTRODUCTION.length +
  INCOMPLETE_HISTORY_WARNING.length +
  HISTORY_INTRODUCTION.length +
  IN_PROGRESS_NOTICE.length +
  200

/** Returns the sentences that the user dropped, except those that were moved to the pinned `rules`. */
export function getWithdrawnInstructions(
  { dropped }: PromptHistory,
  rules: readonly string[],
): PromptHistory['dropped'] {
  return dropped.filter(({ text }) => !rules.includes(collapseLines(text)))
}

/** Annotates each message that contains a withdrawn instruction, so that the model does not follow it. */
function annotateWithdrawals(history: PromptHistory, rules: readonly string[]): UserMessage[] {
  const withdrawn = getWithdrawnInstructions(history, rules)
  return history.said.map(message => {
    const matches = withdrawn.filter(({ at, text }) => message.at <= at && message.text.includes(text))
    const quoted = matches.map(({ text }) => `"${truncateText(text, 30)}"`).join(', ')
    return matches.length > 0
      ? { ...message, outcome: `${message.outcome ?? 'in progress'}; since withdrawn: ${quoted}` }
      : message
  })
}

/**
 * Formats the standing instructions and the messages for the model. The instructions have priority within
 * `budgetChars`. Returns an empty string if `history` is empty.
 */
export function formatHistoryForModel(history: PromptHistory, rules: readonly string[], budgetChars: number): string {
  const standing = history.standing.map(formatStandingLine).join('\n')
  const historyBudgetChars = Math.min(HISTORY_BUDGET_CHARS, budgetChars - standing.length)
  const { said, leftOut } = retainMessages(
    history,
    fitMessages(annotateWithdrawals(history, rules), historyBudgetChars),
  )
  return joinLines(
    standing && STANDING_INTRODUCTION + (leftOut.upTo > history.reviewedTo ? ` ${INCOMPLETE_HISTORY_WARNING}` : ''),
    wrapInFence('standing', standing),
    history.overflow && `Left out for room: ${formatCount(history.overflow, 'more standing instruction')}.`,
    said.length && HISTORY_INTRODUCTION + (said.some(({ outcome }) => !outcome) ? ` ${IN_PROGRESS_NOTICE}` : ''),
    wrapInFence('said', said.map(formatHistoryLine).join('\n')),
    leftOut.count && `Left out for room: ${formatCount(leftOut.count, 'older message')}.`,
  )
}

/** Formats the list for the user. Numbering continues after the `pinnedCount` pinned rules, as in `/rule`. */
export function formatStandingInstructions({ standing, overflow }: PromptHistory, pinnedCount: number): string[] {
  if (standing.length === 0) return []
  return [
    'Standing instructions, which the model chose from your words. /rule drop <n> drops one; /rule pin <n> keeps it for good.',
    ...standing.map(({ text }, index) => formatListNumber(pinnedCount + index) + collapseLines(text)),
    ...(overflow > 0 ? [`${overflow} more did not fit in the limit of 4,000 characters.`] : []),
  ]
}

/** Returns the lines to show the user after a review, or none if the standing instructions are unchanged. */
export function formatReviewResult(before: PromptHistory, after: PromptHistory, pinnedCount: number): string[] {
  const getSortedTexts = ({ standing }: PromptHistory) => standing.map(({ text }) => text).sort()
  if (getSortedTexts(before).join('\n') === getSortedTexts(after).join('\n')) return []
  return after.standing.length > 0
    ? formatStandingInstructions(after, pinnedCount)
    : ['No standing instructions are left.']
}
