import { isObject } from '../../lib/json.ts'
import { collapseLines, truncateText } from '../../lib/text.ts'
import type { UserMessage } from '../schemas/transcript.ts'

export type UserInput = Pick<UserMessage, 'text' | 'about'>

/** A prompt that the user has submitted, which can still be withdrawn or blocked. */
export type Prompt = {
  text: string
  command?: { name: string; args: string }
  /** True if it was submitted during a turn, which it may join. */
  isMidTurn?: boolean
}

/** A message appended to the transcript. `sender` is its origin kind, or the tool's name for a tool result. */
export type TranscriptMessage = { door: string; sender: string; texts: readonly string[] }

const USER_ORIGINS = new Set(['composer', 'bridge', 'sdk'])
export const isUserOrigin = (sender: string): boolean => USER_ORIGINS.has(sender)

/** Matches the host's denial message. It is anchored, because a command's output can contain `the user said:`. */
const DENIAL_PREFIX =
  /^(?:The user doesn't want to|Permission for this tool use was denied)[^\n]{0,400}the user said:\s/
/**
 * Captures the user's feedback at the end of the prompt that the host writes for a plan approved with "clear context".
 */
const PLAN_FEEDBACK = /^Implement the following plan:[\s\S]*\nUser feedback on this plan: ([\s\S]+)$/

const coerceToArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])
const getField = (value: unknown, key: string): unknown => (isObject(value) ? value[key] : undefined)
const describeToolCall = (tool: string): string => (tool === 'ExitPlanMode' ? 'a plan' : `a ${tool} call`)

function createUserInput(text: unknown, about: string): UserInput[] {
  return typeof text === 'string' && text.trim() ? [{ text, about }] : []
}

/**
 * Returns the free-text answers in `result`. The model writes option labels, so an answer of only labels is skipped.
 */
function extractFreeTextAnswers(result: Record<string, unknown>): UserInput[] {
  const answers = coerceToArray(result.questions).flatMap(questionEntry => {
    const question = String(getField(questionEntry, 'question'))
    const answer = getField(result.answers, question)
    const labels = coerceToArray(getField(questionEntry, 'options')).map(option => String(getField(option, 'label')))
    const freeText = labels
      .sort((first, second) => second.length - first.length)
      .reduce((remainder, label) => remainder.replace(label, ''), String(answer))
    const about = `replying to "${truncateText(collapseLines(question), 80)}"`
    return [
      ...(/[^\s,"]/.test(freeText) ? createUserInput(answer, about) : []),
      ...createUserInput(getField(getField(result.annotations, question), 'notes'), about),
    ]
  })
  return [...answers, ...createUserInput(result.response, 'replying to a question')]
}

/** Returns the text that the user typed into the dialog of `tool`. */
export function extractToolResultInput(
  tool: string,
  outcome: { result?: unknown; text?: string; isError?: true },
): UserInput[] {
  const { result, text = '', isError } = outcome
  const denialMatch = isError && DENIAL_PREFIX.exec(text)
  if (denialMatch) return createUserInput(text.slice(denialMatch[0].length), `refusing ${describeToolCall(tool)}`)
  return tool === 'AskUserQuestion' && isObject(result) ? extractFreeTextAnswers(result) : []
}

/** Returns the user's comment on an approval: plain text beside the tool result. The host's additions are tagged. */
function extractApprovalInput(tool: string, texts: readonly string[]): UserInput[] {
  return texts.flatMap(text =>
    text.trimStart().startsWith('<') ? [] : createUserInput(text, `approving ${describeToolCall(tool)}`),
  )
}

export const isShellCommand = ({ texts }: TranscriptMessage): boolean =>
  texts.some(text => text.startsWith('<bash-input>'))

/** The host writes this prompt when a plan is approved with "clear context". */
export const isPlanPrompt = ({ door, sender }: TranscriptMessage): boolean =>
  door === 'prompt' && sender === 'auto-continuation'

/**
 * Returns the one of `pendingPrompts` that `message` delivers, or undefined. The host wraps commands and mid-turn
 * prompts in additional text.
 */
export function findMessagePrompt(message: TranscriptMessage, pendingPrompts: readonly Prompt[]): Prompt | undefined {
  const messageText = message.texts.join('\n')
  const isInMessage = ({ text, command }: Prompt) =>
    message.door === 'command'
      ? command !== undefined && messageText.includes(`/${command.name}<`) && messageText.includes(command.args.trim())
      : `\n${messageText}`.includes(`\n${text.trim()}`) || messageText === text
  // Messages in a headless run have the sender `unclassified`.
  if (!isUserOrigin(message.sender) && message.sender !== 'unclassified') return undefined
  const bestMatch = pendingPrompts
    .filter(isInMessage)
    .sort((first, second) => first.text.length - second.text.length)
    .at(-1)
  // If none matches, another plugin may have rewritten the prompt.
  return bestMatch ?? (message.door === 'prompt' ? pendingPrompts.findLast(({ isMidTurn }) => !isMidTurn) : undefined)
}

/** Returns the user input in a message. `prompt` is the prompt that the message delivers, if any. */
export function extractMessageInput(
  { door, sender, texts }: TranscriptMessage,
  prompt: Prompt | undefined,
): UserInput[] {
  if (door === 'tool-result') return sender === 'ToolSearch' ? [] : extractApprovalInput(sender, texts)
  if (prompt?.command) return createUserInput(prompt.command.args, `with /${prompt.command.name}`)
  if (isPlanPrompt({ door, sender, texts }))
    return createUserInput(PLAN_FEEDBACK.exec(texts.join('\n'))?.[1], 'approving a plan')
  // Prefer the message's text: the model receives it, even if another plugin rewrote the prompt.
  const text = door === 'prompt' && (prompt || isUserOrigin(sender)) ? texts.join('\n') : prompt?.text
  return text ? [{ text }] : []
}
