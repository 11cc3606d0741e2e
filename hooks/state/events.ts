import type { BriefReason, LoadedNote, SentBrief } from '../core/brief/sent-brief.ts'
import type { DeskSnapshot } from '../core/cursor/threads.ts'
import type { GitStatus, Head } from '../core/git/status.ts'
import type { HandoffJob, LimitCheck, SavedNote } from '../core/handoff/job.ts'
import type { Sentence } from '../core/instructions/history.ts'
import type { Prompt } from '../core/instructions/sources.ts'
import type { ToolUse } from '../core/journal/line.ts'
import type { Capacity, LimitSettings, PlanUsage } from '../core/meter/limit.ts'
import type { PromptCache } from '../core/meter/prompt-cache.ts'
import type { LogRecord, Result, Work, WorkSummary } from '../core/schemas/log.ts'
import type { Settings } from '../core/schemas/options.ts'
import type { Preferences } from '../core/schemas/preferences.ts'
import type { Rule, RuleStore } from '../core/schemas/rules.ts'
import type { PromptHistory, UserMessage } from '../core/schemas/transcript.ts'
import type { BackgroundCommand } from '../core/ships/background.ts'
import type { BoardContent, BoardNavigation, Tab } from './board-model.ts'

type SessionEvent =
  | { type: 'clock/read'; now: number }
  | { type: 'session/becameInteractive' }
  | { type: 'screen/measured'; columns: number }
  | { type: 'commands/registered'; names: readonly string[] }
  | { type: 'compaction/eventsDetected' }
  | { type: 'transcript/checked'; isSaved: boolean }
  | { type: 'compaction/commandChanged'; isRunning: boolean }
  /** Errors are deduplicated by `key`. `isReported` is true if a command's reply already shows the error. */
  | { type: 'error/occurred'; key: string; text: string; isReported: boolean }

type ConversationEvent =
  | { type: 'conversation/cleared'; isHandoff: boolean }
  /** The host has assigned an ID to the conversation that follows a clear. */
  | { type: 'conversation/started'; id: string }
  /** The user is switching to another conversation, or quitting. */
  | { type: 'conversation/exited' }
  | ({ type: 'conversation/restored' } & RestoredConversation)
  | { type: 'conversation/compacted'; messageIds: readonly string[] }
  | { type: 'conversation/rewound'; promptHistory: PromptHistory }
  /** Esc or a rewind removed these messages from the conversation. */
  | { type: 'transcript/messagesRemoved'; messageIds: readonly string[] }
  | { type: 'thread/finished'; thread?: string }
  /** The work that `/now finish` or a plain clear ended is resumed. */
  | { type: 'work/reopened'; by: 'undo' | 'plan' }
  | { type: 'history/erased'; at: number }

/** The state recovered from the log and the transcript for a conversation that this process did not start. */
export type RestoredConversation = {
  id: string
  work: Work
  promptHistory: PromptHistory
  forgotAt: number
  pendingReason: BriefReason
  anchor?: string
  hasNote: boolean
  hasAnswer: boolean
  answeredAt?: number
  summary?: WorkSummary
}

type TurnEvent =
  | { type: 'prompt/submitted'; prompt: Prompt }
  | { type: 'prompt/dropped'; prompt: Prompt }
  /** The prompt was added to the conversation. */
  | { type: 'prompt/accepted'; prompt: Prompt; messageId?: string }
  /** If `readTo` is 0, the harvest's turn does not advance the watermark. */
  | { type: 'harvest/prepared'; readTo: number }
  | { type: 'turn/started' }
  /** The model has received every message sent so far. */
  | { type: 'model/responded' }
  | { type: 'tool/completed'; use?: ToolUse; mayHaveWritten: boolean }
  | { type: 'desk/callFailed' }
  | { type: 'rule/callDenied'; rule: string; call: string }
  | {
      type: 'rule/filesRead'
      contents: { global: RuleStore } | { shared: readonly Rule[] } | { removedSentences: readonly string[] }
    }
  | { type: 'rule/changesReported'; paths: readonly string[] }
  | { type: 'rule/importOffered'; file: string | undefined }
  | { type: 'scratch/dropped'; texts: readonly string[] }
  | { type: 'background/started'; command: BackgroundCommand }
  | { type: 'background/ended'; commands: readonly BackgroundCommand[] }
  | { type: 'turn/ended'; outcome: string }
  | { type: 'turn/recorded' }
  | { type: 'record/added'; record: LogRecord; isInTurn: boolean }

type SnapshotEvent =
  | { type: 'project/opened' }
  /** Maps each result that was compared with the worktree to its updated form. */
  | { type: 'tests/compared'; updates: ReadonlyMap<Result, Result> }
  | { type: 'head/read'; head: Head }
  | { type: 'preferences/read'; preferences: Preferences }
  | { type: 'settings/read'; settings: Settings }
  | { type: 'desk/read'; desk: DeskSnapshot }
  /** This conversation, rather than another session, is about to change the cursor. */
  | { type: 'cursor/moveStarted' }
  | { type: 'cursor/moved' }
  | { type: 'cursor/timestamped'; desk: DeskSnapshot; at: number }
  | { type: 'git/statusRead'; gitStatus: Partial<GitStatus> }
  /**
   * Records from other sessions or an earlier day. `countedRecords` are those that count towards this worktree's
   * drift.
   */
  | { type: 'log/read'; records: readonly LogRecord[]; countedRecords: readonly LogRecord[] }
  /** Records from this branch's last active day, if that day's log is not already being read. */
  | { type: 'checkpoint/loaded'; records: readonly LogRecord[] }
  | { type: 'context/read'; tokens?: number; window: number; cache?: PromptCache; planUsage?: readonly PlanUsage[] }
  /** A command ran that can change the host's compaction threshold. */
  | { type: 'capacity/invalidated' }
  | { type: 'capacity/measured'; capacity: Capacity }
  | { type: 'limits/read'; limitSettings: LimitSettings }

type BriefEvent =
  | { type: 'brief/sendStarted'; reason: SentBrief['reason'] }
  | { type: 'brief/sent'; sent: SentBrief }
  | { type: 'brief/sendFailed' }
  | { type: 'note/offered'; note: LoadedNote }
  | { type: 'pickup/requested'; note?: LoadedNote }
  | { type: 'note/accepted'; note: LoadedNote; promptHistory?: PromptHistory }
  /** If `wasHandoff` is true, the preceding clear is treated as a plain clear. */
  | { type: 'note/skipped'; wasHandoff: boolean }
  | { type: 'title/consumed' }
  /** `promptHistory` has the standing instructions of the branch's previous session. */
  | { type: 'instructions/carried'; promptHistory: PromptHistory }
  | { type: 'input/received'; message: Omit<UserMessage, 'outcome'> }
  | { type: 'instructions/reviewed'; selected: readonly Sentence[]; upTo: number }
  | { type: 'instructions/dropped'; texts: readonly string[] }

type HandoffEvent =
  | { type: 'handoff/requested'; job: HandoffJob; isMidTurn: boolean }
  | { type: 'freshStart/requested' }
  | { type: 'handoff/cancelled' }
  /** No prompt has been sent for almost an hour, so the prompt cache is about to expire. */
  | { type: 'cache/expiryApproached' }
  | ({ type: 'limit/checked' } & LimitCheck)
  /** `isLate` is true if the conversation was cleared while the note was being written. */
  | { type: 'note/written'; job: HandoffJob; note: SavedNote; isLate: boolean }
  | { type: 'host/checked'; isBusy: boolean; hasDraft?: boolean }
  | { type: 'handoff/failed'; job: HandoffJob; cause: string }
  | { type: 'handoff/failureDismissed' }
  | { type: 'promptBox/filled'; hasClear: boolean; draft?: string; isMissing?: boolean }

type BoardEvent =
  | { type: 'board/opened' }
  | { type: 'board/navigated'; navigation: BoardNavigation }
  | { type: 'board/loaded'; tab: Tab; content: BoardContent }
  /** `changes` is 1 after an edit and -1 after an undo. */
  | { type: 'board/actionCompleted'; text: string; isError: boolean; changes?: number }
  | { type: 'board/closed' }

/** Every event that can change the state. Each reducer receives every event. */
export type Event =
  SessionEvent | ConversationEvent | TurnEvent | SnapshotEvent | BriefEvent | HandoffEvent | BoardEvent

export type EventOf<Type extends Event['type']> = Extract<Event, { type: Type }>
