import type { SessionAppendInput, SessionCompactInput, SessionCompactResult } from 'claude-code'
import { removeReviewAnswer } from '../core/instructions/review.ts'
import { joinLines } from '../lib/text.ts'
import { getAcknowledgedMessageIds } from '../state/delivery.ts'
import { sendPendingBrief } from './brief.ts'
import type { Runtime } from './runtime.ts'
import { applyReview, prepareReview } from './user-messages.ts'

/**
 * Adds the instruction review to the host's summary request. After an automatic compaction during a turn, sends the
 * pickup immediately, so that it is not a request late.
 */
export async function handleCompaction(
  runtime: Runtime,
  input: SessionCompactInput,
  compact: (input: SessionCompactInput) => Promise<SessionCompactResult>,
): Promise<SessionCompactResult> {
  const review = await prepareReview(runtime)
  const question = `End the summary, inside its tags, with one more section. ${review?.question}`
  const result = await compact(review ? { ...input, instructions: joinLines(input.instructions, question) } : input)
  if (result.skip !== undefined) return result
  // Without `usage`, the host reused an earlier summary, whose sentence numbers refer to another review.
  if (review && result.usage) await applyReview(runtime, review, result.messages[0]?.text ?? '')
  if (input.trigger !== 'auto') return result
  // The old messages exist until this hook returns, and those sent since the last response survive the compaction.
  runtime.dispatch({ type: 'conversation/compacted', messageIds: getAcknowledgedMessageIds(runtime.state.delivery) })
  if (runtime.state.turns.running) await sendPendingBrief(runtime)
  return result
}

/**
 * Removes the review's answer from the summary message. If `session.compact` rewrote the summary instead, the host
 * would render it as a prompt.
 */
export function removeReviewFromSummary(input: SessionAppendInput): SessionAppendInput {
  const content = input.message.content.map(block =>
    block.type === 'text' ? { ...block, text: removeReviewAnswer(String(block.text)) } : block,
  )
  return { ...input, message: { ...input.message, content } }
}
