import { isObject, parseJsonObject } from '../../lib/json.ts'
import { extractProseSentences } from './prose.ts'

export type Candidate = { at: number; speaker: 'user' | 'assistant'; text: string }

/** Matches a phrase that defers or offers work, such as `out of scope` or `want me to`. */
const DEFERRAL =
  /\b(?:later|some ?day|eventually|at some point|down the (?:road|line)|in (?:the )?future|next time|another (?:time|day|pr)|follow[- ]up|to-?do|backlog|out of scope|would be (?:nice|good|cool|great)|nice to have|(?:we|i) (?:should|could|might) (?:also|probably|really|maybe)|remind me|don'?t forget|come back to|revisit|worth \w+ing|idea:|want me to|would you like me to|i (?:can|could) also)/i

/** Returns the text of `message`, or undefined unless the user or the main conversation's model wrote it. */
function extractMessageText(message: Record<string, unknown>): string | undefined {
  if (message.isSidechain || message.isMeta || message.isCompactSummary) return undefined
  // A prompt that was submitted during a turn is stored as an attachment.
  const queuedPrompt =
    isObject(message.attachment) && message.attachment.type === 'queued_command' ? message.attachment.prompt : undefined
  const content = isObject(message.message) ? message.message.content : queuedPrompt
  const blocks: unknown[] = Array.isArray(content) ? content : [{ type: 'text', text: content }]
  const texts = blocks.flatMap(block =>
    isObject(block) && block.type === 'text' && typeof block.text === 'string' ? [block.text] : [],
  )
  return texts.filter(text => !text.startsWith('<')).join('\n')
}

/** Returns the sentences of the transcript `line` that may contain an idea, if it is newer than `sinceTimestamp`. */
export function extractCandidates(
  line: string,
  sinceTimestamp: number,
  isInProject: (directory: string) => boolean,
): Candidate[] {
  const message = DEFERRAL.test(line) ? parseJsonObject(line) : undefined
  const timestamp = Date.parse(String(message?.timestamp))
  if (!message || !(timestamp > sinceTimestamp) || !/^(?:user|assistant|attachment)$/.test(String(message.type)))
    return []
  if (typeof message.cwd === 'string' && !isInProject(message.cwd)) return []
  const speaker = message.type === 'assistant' ? 'assistant' : 'user'
  return extractProseSentences(extractMessageText(message) ?? '')
    .filter(text => DEFERRAL.test(text))
    .map(text => ({ at: timestamp, speaker, text }))
}
