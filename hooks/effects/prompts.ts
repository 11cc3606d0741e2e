import type { PromptSubmitInput, PromptSubmitResult, SessionAppendInput } from 'claude-code'
import { extractErrorLines } from '../core/drift/reported-errors.ts'
import {
  extractMessageInput,
  findMessagePrompt,
  isPlanPrompt,
  isShellCommand,
  isUserOrigin,
  type TranscriptMessage,
} from '../core/instructions/sources.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { deliverBrief } from './brief.ts'
import { recordInheritance, syncSession } from './conversation.ts'
import { catchAndReport } from './errors.ts'
import { addRecord } from './records.ts'
import type { Runtime } from './runtime.ts'
import { getPreferences } from './runtime.ts'
import { enqueueRecord } from './scheduler.ts'
import { recordPlan } from './summary.ts'
import { recordTaskReports } from './tool-calls.ts'
import { recordUserCommand } from './user-commands.ts'
import { recordUserInput } from './user-messages.ts'

/** Forwards the prompt unchanged, after delivering any pending brief. */
export async function handlePrompt(
  runtime: Runtime,
  input: PromptSubmitInput,
  sendPrompt: () => Promise<PromptSubmitResult>,
): Promise<PromptSubmitResult> {
  const { text, command, origin, turnId } = input
  const isMidTurn = turnId !== undefined
  const prompt = isUserOrigin(origin.kind) && !input.isMeta ? { text, command, isMidTurn } : undefined
  if (prompt) runtime.dispatch({ type: 'prompt/submitted', prompt })
  await syncSession(runtime)
  if (origin.kind === 'task-notification') recordTaskReports(runtime, text)
  const at = runtime.state.session.now
  if (prompt)
    enqueueRecord(runtime, 'A prompt could not be recorded', async () => {
      const errorLines = await Promise.all(extractErrorLines(text).map(line => maskLine(runtime.project, line, 120)))
      addRecord(runtime, { kind: 'prompt', errorLines: errorLines.length > 0 ? errorLines : undefined }, { at })
    })
  // A prompt queued behind a turn gets its brief when it is appended to the conversation.
  if (!isMidTurn) await deliverBrief(runtime, 'prompt')
  const result = await sendPrompt()
  if (prompt && result.drop !== undefined) runtime.dispatch({ type: 'prompt/dropped', prompt })
  return result
}

export function buildTranscriptMessage({ door, origin, message }: SessionAppendInput): TranscriptMessage {
  const texts = message.content.flatMap(block => (block.type === 'text' ? [String(block.text)] : []))
  return { door, sender: origin.kind === 'tool' ? origin.tool : origin.kind, texts }
}

/** Records text that the user added to a permission approval, which arrives in the tool result message. */
export function handleToolResultMessage(runtime: Runtime, input: SessionAppendInput): void {
  for (const userInput of extractMessageInput(buildTranscriptMessage(input), undefined))
    recordUserInput(runtime, userInput)
}

/**
 * Handles an appended message that a model request will follow. Some emit no `prompt.submit`: a `!` command, and a plan
 * approved with "clear context". Text appended now is still included in that request.
 */
export async function handleMessage(runtime: Runtime, input: SessionAppendInput): Promise<void> {
  const message = buildTranscriptMessage(input)
  const prompt = findMessagePrompt(message, runtime.state.turns.queuedPrompts)
  if (prompt) runtime.dispatch({ type: 'prompt/accepted', prompt, messageId: input.uuid })
  const isBriefed = prompt ? !prompt.isMidTurn : message.door === 'command' && !isShellCommand(message)
  if (!isBriefed) await syncSession(runtime)
  if (message.door === 'command' && !getPreferences(runtime).isOff)
    await catchAndReport(runtime, 'A command could not be recorded', () =>
      recordUserCommand(runtime, message.texts.join('\n')),
    )
  const { session, progress, turns } = runtime.state
  const hasEndedWorkWithoutThread = progress.ended && progress.ended.thread === undefined
  if (isPlanPrompt(message) && !session.hasAnswer && hasEndedWorkWithoutThread) {
    runtime.dispatch({ type: 'work/reopened', by: 'plan' })
    await catchAndReport(runtime, 'The handoff could not be recorded', () => recordInheritance(runtime))
  }
  if (isPlanPrompt(message)) recordPlan(runtime, message.texts.join('\n'))
  for (const userInput of extractMessageInput(message, prompt))
    recordUserInput(runtime, userInput, turns.running ? undefined : input.uuid)
  if (!isBriefed) await deliverBrief(runtime, 'prompt')
}
