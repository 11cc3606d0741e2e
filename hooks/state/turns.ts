import type { Prompt } from '../core/instructions/sources.ts'
import { MAX_TOOL_COUNT, type ToolUse, type TurnActivity } from '../core/journal/line.ts'
import type { LogRecord } from '../core/schemas/log.ts'
import type { BackgroundCommand } from '../core/ships/background.ts'
import { removeDuplicates } from '../lib/text.ts'
import type { Event, EventOf } from './events.ts'

/** The running turn of the main conversation. */
export type Turn = {
  tools: readonly ToolUse[]
  toolCount: number
  mayHaveWritten: boolean
  hasChangedTasks?: boolean
  hadDeskError?: boolean
  /** True if `/now forget` ran during the turn. */
  isForgotten?: boolean
}

type Activity = Pick<TurnActivity, 'edited' | 'ships' | 'failures' | 'blockedCalls'>

export type TurnsState = {
  /** User prompts that have not been sent to the model yet. */
  queuedPrompts: readonly Prompt[]
  /** User prompts sent to the model since the last turn ended. */
  acceptedPrompts: readonly Prompt[]
  /** The transcript message of the prompt that started the turn, for as long as Esc can withdraw it. */
  promptMessageId?: string
  running?: Turn
  /** True once this process has started a turn in the conversation. */
  hasStarted?: boolean
  /** Reset at `turn/recorded` rather than `turn/ended`, because records are added asynchronously. */
  activity: Activity
  /** The watermark up to which the latest `/nowband:harvest` has read. */
  harvestedTo?: number
  /** True once a `/nowband:init` turn has ended, so the user has been able to reply to it. */
  isInitProposed?: boolean
  background: readonly BackgroundCommand[]
}

export const INITIAL_TURNS_STATE: TurnsState = {
  queuedPrompts: [],
  acceptedPrompts: [],
  activity: { edited: [], ships: [], failures: [], blockedCalls: [] },
  background: [],
}

/** Bounds the queue, because the host emits no event when a queued prompt is withdrawn. */
const MAX_QUEUED_PROMPT_COUNT = 20

/** Returns true if a turn is running, or a prompt is about to start one. */
export function isTurnActiveOrPending({ running, acceptedPrompts, queuedPrompts }: TurnsState): boolean {
  return running !== undefined || acceptedPrompts.length > 0 || queuedPrompts.some(({ isMidTurn }) => !isMidTurn)
}

function applyActivityRecord(activity: Activity, record: LogRecord): Activity {
  if (record.kind === 'edit') return { ...activity, edited: removeDuplicates([...activity.edited, record.path]) }
  if (record.kind === 'stopped') return { ...activity, blockedCalls: [...activity.blockedCalls, record] }
  if (record.kind !== 'run') return activity
  // A test failure removes earlier test ships, so that pass-then-fail is not reported as fail-then-pass.
  const earlierShips = record.failures.some(({ kind }) => kind === 'test')
    ? activity.ships.filter(({ kind }) => kind !== 'test')
    : activity.ships
  return {
    ...activity,
    ships: [...earlierShips, ...record.ships],
    failures: [...activity.failures, ...record.failures],
  }
}

function applyToolCompletion(turn: Turn, { use, mayHaveWritten }: EventOf<'tool/completed'>): Turn {
  return {
    ...turn,
    tools: use && turn.tools.length < MAX_TOOL_COUNT ? [...turn.tools, use] : turn.tools,
    toolCount: turn.toolCount + (use ? 1 : 0),
    mayHaveWritten: turn.mayHaveWritten || mayHaveWritten,
    hasChangedTasks: turn.hasChangedTasks || use?.name === 'TaskCreate' || use?.name === 'TaskUpdate',
  }
}

export function reduceTurns(turns: TurnsState, event: Event): TurnsState {
  const { queuedPrompts, running, background } = turns
  switch (event.type) {
    case 'prompt/submitted':
      return { ...turns, queuedPrompts: [...queuedPrompts, event.prompt].slice(-MAX_QUEUED_PROMPT_COUNT) }
    case 'prompt/dropped':
      return { ...turns, queuedPrompts: queuedPrompts.filter(prompt => prompt !== event.prompt) }
    case 'prompt/accepted':
      return {
        ...turns,
        queuedPrompts: queuedPrompts.filter(prompt => prompt !== event.prompt),
        acceptedPrompts: [...turns.acceptedPrompts, event.prompt],
        promptMessageId: running ? turns.promptMessageId : event.messageId,
      }
    case 'model/responded':
      return { ...turns, promptMessageId: undefined }
    case 'harvest/prepared':
      return { ...turns, harvestedTo: event.readTo }
    case 'turn/started':
      return {
        ...turns,
        queuedPrompts: queuedPrompts.filter(({ isMidTurn }) => isMidTurn),
        hasStarted: true,
        running: { tools: [], toolCount: 0, mayHaveWritten: false },
      }
    case 'tool/completed':
      return running ? { ...turns, running: applyToolCompletion(running, event) } : turns
    case 'history/erased':
      return running ? { ...turns, running: { ...running, isForgotten: true } } : turns
    case 'desk/callFailed':
      return running ? { ...turns, running: { ...running, hadDeskError: true } } : turns
    case 'record/added':
      return event.isInTurn ? { ...turns, activity: applyActivityRecord(turns.activity, event.record) } : turns
    case 'turn/ended': {
      const isInitProposed =
        turns.isInitProposed || turns.acceptedPrompts.some(({ command }) => command?.name === 'nowband:init')
      return { ...turns, acceptedPrompts: [], promptMessageId: undefined, running: undefined, isInitProposed }
    }
    case 'turn/recorded':
      return { ...turns, activity: INITIAL_TURNS_STATE.activity }
    case 'background/started':
      return { ...turns, background: [...background, event.command] }
    case 'background/ended':
      return { ...turns, background: background.filter(command => !event.commands.includes(command)) }
    case 'conversation/cleared':
    case 'conversation/exited':
      // Background commands outlive their conversation.
      return { ...INITIAL_TURNS_STATE, background }
    default:
      return turns
  }
}
