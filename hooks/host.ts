import type {
  AgentInfo,
  CommandSpec,
  FsAncestor,
  FsEntry,
  FsStat,
  HookStream,
  ModelCompleteResult,
  ModelForkResult,
  PaneOpenArgs,
  ProcessSpawnChunk,
  ProcessSpawnRequest,
  ProcessSpawnResult,
  SessionContextUsage,
  SessionInfo,
  SessionPromptCache,
  SettingsSource,
  Timer,
  ToolInfo,
  VcsDetectResult,
} from 'claude-code'
import type { PlanUsage } from './core/meter/limit.ts'
import type { TranscriptState } from './core/schemas/transcript.ts'

export type Range = { offset: number; length: number }

export type Environment = {
  home?: string
  userProfile?: string
  configDir?: string
  limit?: string
  journalSkip?: string
}

export type AppendResult = { uuid?: string; deny?: string }

/** The Claude Code API that nowband uses. `register.ts` binds it once. */
export type Host = {
  pluginRoot: string
  getVersion(): Promise<string>
  getEnvironment(): Promise<Environment>
  readSettings(source: SettingsSource): Promise<Readonly<Record<string, unknown>>>
  registerCommand(command: CommandSpec): Promise<unknown>
  /** Lists the tools that are available to the model. */
  listTools(): Promise<ToolInfo[]>

  now(): Promise<number>
  after(delayMs: number, callback: () => void): Timer
  /** Keeps a headless process alive until `task` completes. */
  waitUntil(task: Promise<unknown>): void

  read(path: string, range?: Range): Promise<string>
  readBase64(path: string, range: Range): Promise<string>
  write(path: string, text: string): Promise<void>
  /**
   * Returns false if the file is no longer at `version`. Version 0 means an absent file. An undefined `text` deletes
   * the file.
   */
  writeIfVersion(path: string, text: string | undefined, version: number): Promise<boolean>
  rename(from: string, to: string): Promise<void>
  remove(path: string): Promise<void>
  list(path: string): Promise<FsEntry[]>
  stat(path: string): Promise<FsStat>
  /** Like `stat`, but also returns `realPath`. */
  resolve(path: string): Promise<FsStat>
  spawn(request: ProcessSpawnRequest): HookStream<ProcessSpawnChunk, ProcessSpawnResult>
  /** Returns the files with these names in the session's directory and above, each with its imports. */
  findInstructionFiles(names: readonly string[]): Promise<readonly FsAncestor[]>
  detectRepository(path: string): Promise<VcsDetectResult>

  getSessionId(): Promise<string>
  getSessionRoot(): Promise<string>
  getCwd(): Promise<string>
  getSessionInfo(): Promise<SessionInfo>
  /** Returns the model's task list. Rejects if the session has no such tool. */
  listTasks(): Promise<readonly { subject: string; status: string }[]>
  listAgents(): Promise<AgentInfo[]>
  getContextUsage(): Promise<SessionContextUsage & { cache?: SessionPromptCache; planUsage?: readonly PlanUsage[] }>
  /** Like `getContextUsage`, but includes the compaction threshold. Takes milliseconds. */
  getContextBreakdown(): Promise<SessionContextUsage>
  readTranscriptState(): Promise<TranscriptState>
  /** Writes the single property that is defined in `value`. */
  writeTranscriptState(value: TranscriptState): Promise<unknown>
  /** Returns true if the message is still in the conversation. */
  hasMessage(messageId: string): Promise<boolean>
  redact(text: string): Promise<string>

  /** Adds text for the model to the conversation, or to the subagent `agentId`. */
  append(text: string, agentId?: string): Promise<AppendResult>
  /** Appends a message that is hidden from both the model and the user. */
  appendMarker(): Promise<AppendResult>
  fork(prompt: string, signal: AbortSignal): Promise<ModelForkResult>
  completeWithSmallModel(prompt: string): Promise<ModelCompleteResult>
  completeWithSessionModel(prompt: string): Promise<ModelCompleteResult>
  submit(text: string): Promise<unknown>
  runCommand(command: string): Promise<unknown>

  /** Shows `line` to the user. The model does not receive it. */
  showLine(line: string): void
  redraw(): void
  openPane(pane: PaneOpenArgs): Promise<{ isPlaced: boolean }>
  hasPane(): Promise<boolean>
  focus(paneId: string, key: string): Promise<unknown>
  closePane(id: string): Promise<void>
  readDraft(): Promise<string>
  setDraft(text: string): Promise<{ isFilled: boolean; refusal?: string }>
  /** Shows `text` dimmed in an empty prompt box, where Tab accepts it. */
  suggest(text: string): Promise<unknown>
}
