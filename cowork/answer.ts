import {
  formatLimitError,
  formatTokenCount,
  type Limit,
  parseLimitSetting,
  resolveLimit,
} from '../hooks/core/meter/limit.ts'
import type { TaskState } from '../hooks/core/schemas/cowork.ts'
import { joinLines } from '../hooks/lib/text.ts'

/** The JSON that Claude Code writes to a hook's standard input. */
export type HookInput = {
  hook_event_name: string
  session_id: string
  transcript_path: string
  source?: string
  prompt?: string
  agent_id?: string
  context_window?: { context_window_size: number }
  stop_hook_active?: boolean
  background_tasks?: unknown[]
  tool_input?: { skill?: string }
}

/** `output` is the hook's JSON response. `taskState`, if defined, replaces the stored state. */
type HookResult = { output?: object; taskState?: TaskState }

const HANDOFF_SKILL = 'nowband-cowork:handoff'
/** Matches `/limit 130k` or `/nowband-cowork:limit`. */
const LIMIT_COMMAND = /^\/(?:nowband-cowork:)?limit(?:\s+(?<argument>.*))?$/s
/** Matches `/handoff` or `/nowband-cowork:handoff`, with any arguments. */
const HANDOFF_COMMAND = /^\/(?:nowband-cowork:)?handoff(?:\s|$)/
/** Matches the line that the user pastes into a new task: `Continue from NOTES.md. Limit 130k.` */
const PASTED_LIMIT = /Continue from NOTES\.md\.?\W+Limit:? (?<limit>\d[\d,]*(?:\.\d+)?[km%]?)/i
/** A lower limit is assumed to be a trial, and is not inherited: the next task would hand off immediately. */
const MIN_INHERITED_LIMIT_TOKENS = 10_000
const DEFAULT_WINDOW_TOKENS = 200_000
/** Claude Code compacts this many tokens below its window, and has been observed to cap the window at 400k. */
const COMPACTION_MARGIN_TOKENS = 33_000
const MAX_WINDOW_TOKENS = 400_000

const SESSION_START_CONTEXT =
  "nowband: an earlier task may have left a handoff note, NOTES.md, in the root of the user's project folder. If the user asks you to continue from it, read it before anything else; if no folder is connected, ask them to connect it. Its work is past, and the user's prompt decides what to do."

function getLimit({ context_window }: HookInput, { limit = '' }: TaskState): Limit {
  const window = context_window?.context_window_size ?? DEFAULT_WINDOW_TOKENS
  const limitSetting = parseLimitSetting(limit)
  return resolveLimit(
    { window, compactsAt: Math.min(window, limitSetting ? window : MAX_WINDOW_TOKENS) - COMPACTION_MARGIN_TOKENS },
    undefined,
    limitSetting,
  )
}

function formatHandoffContext({ limit = '' }: TaskState): string {
  const limitSetting = parseLimitSetting(limit)
  const isInherited = limitSetting && !('tokens' in limitSetting && limitSetting.tokens < MIN_INHERITED_LIMIT_TOKENS)
  return isInherited ? `nowband facts: end the line to paste with "Continue from NOTES.md. Limit ${limit}."` : ''
}

const buildContextOutput = (input: HookInput, additionalContext: string, extraFields = {}): object => ({
  hookSpecificOutput: {
    hookEventName: input.hook_event_name,
    ...(additionalContext && { additionalContext }),
    ...extraFields,
  },
})

/** Marks the session as handed off, unless `tokens` is below the limit, where a later handoff is still due. */
function recordHandoff(input: HookInput, taskState: TaskState, tokens: number): TaskState {
  const handedOff = [...(taskState.handedOff ?? []).slice(-20), input.session_id]
  return tokens < getLimit(input, taskState).tokens ? taskState : { ...taskState, handedOff }
}

function handleLimitCommand(input: HookInput, previousState: TaskState, text: string, tokens: number): HookResult {
  const isShow = /^(?:show)?$/i.test(text)
  const isInvalid = !isShow && !/^clear$/i.test(text) && !parseLimitSetting(text)
  const taskState = isShow || isInvalid ? previousState : { limit: parseLimitSetting(text) && text.replace(' ', '') }
  const context = joinLines(
    'nowband facts:',
    isInvalid && `Nothing was changed. ${formatLimitError(text)}`,
    tokens > 0
      ? `The context holds ${formatTokenCount(tokens)} tokens.`
      : 'The context size is unknown until the next answer.',
    taskState.limit
      ? `The limit is ${taskState.limit}. If the conversation would be compacted before that, the handoff comes just before.`
      : 'The limit is the default: four fifths of where the conversation is compacted.',
  )
  return { output: buildContextOutput(input, context), taskState }
}

function handlePromptSubmit(input: HookInput, taskState: TaskState, readTokens: () => number): HookResult {
  const prompt = input.prompt?.trim() ?? ''
  const command = LIMIT_COMMAND.exec(prompt)
  if (command) return handleLimitCommand(input, taskState, command.groups?.argument ?? '', readTokens())
  if (HANDOFF_COMMAND.test(prompt))
    return {
      output: buildContextOutput(input, formatHandoffContext(taskState)),
      taskState: recordHandoff(input, taskState, readTokens()),
    }
  const limit = PASTED_LIMIT.exec(prompt)?.groups?.limit
  return limit && parseLimitSetting(limit) ? { taskState: { ...taskState, limit } } : {}
}

function handleStop(input: HookInput, taskState: TaskState, readTokens: () => number): HookResult {
  const isMidTask = input.stop_hook_active || (input.background_tasks?.length ?? 0) > 0
  if (isMidTask || taskState.handedOff?.includes(input.session_id)) return {}
  const [tokens, limit] = [readTokens(), getLimit(input, taskState).tokens]
  if (tokens < limit) return {}
  const reason = joinLines(
    `nowband: this task holds ${formatTokenCount(tokens)} tokens, past its limit of ${formatTokenCount(limit)}. Start no other work. Run the ${HANDOFF_SKILL} skill now, so that the user can go on in a new task.`,
    formatHandoffContext(taskState),
  )
  return { output: { decision: 'block', reason }, taskState: recordHandoff(input, taskState, tokens) }
}

/** Handles one hook event. `readTokens` reads the transcript, so it is called only when the context size is needed. */
export function handleHook(input: HookInput, taskState: TaskState, readTokens: () => number): HookResult {
  if (input.agent_id) return {}
  switch (input.hook_event_name) {
    case 'SessionStart':
      return input.source === 'compact' ? {} : { output: buildContextOutput(input, SESSION_START_CONTEXT) }
    case 'UserPromptSubmit':
      return handlePromptSubmit(input, taskState, readTokens)
    case 'PreToolUse':
      // Allow the skill, because no user is present to approve it.
      return input.tool_input?.skill === HANDOFF_SKILL
        ? {
            output: buildContextOutput(input, formatHandoffContext(taskState), { permissionDecision: 'allow' }),
            taskState: recordHandoff(input, taskState, readTokens()),
          }
        : {}
    case 'Stop':
      return handleStop(input, taskState, readTokens)
    default:
      return {}
  }
}
