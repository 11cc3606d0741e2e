import type { ToolCallResult } from 'claude-code'
import { extractToolResultInput } from '../core/instructions/sources.ts'
import type { ToolUse } from '../core/journal/line.ts'
import { SHELL_BY_TOOL } from '../core/rules/calls.ts'
import {
  type BackgroundCommand,
  type FinishedCommand,
  parseTaskReports,
  type StartedCommand,
} from '../core/ships/background.ts'
import { isObject } from '../lib/json.ts'
import { getRelativePath } from '../lib/paths.ts'
import { isAbsolute } from '../packages/index.ts'
import { readTail } from '../storage/fs/files.ts'
import { deliverBrief } from './brief.ts'
import { catchAndReport } from './errors.ts'
import { syncSettings } from './preferences.ts'
import { addRecord, type RecordTiming, saveLogInBackground } from './records.ts'
import { runWithOriginalInput } from './rules.ts'
import { readBaseline, reportProtectedChanges } from './rules-watch.ts'
import { getPreferences, type Runtime } from './runtime.ts'
import { enqueueRecord } from './scheduler.ts'
import { predictRun, recordCommand, recordEdit, resolveWorktreePath, startSnapshotAfter } from './shell-commands.ts'
import { startSnapshot, waitForSnapshots } from './snapshots.ts'
import { recordPlan, recordTurnStart } from './summary.ts'
import { readClock, syncProject } from './sync.ts'
import { recordUserInput } from './user-messages.ts'
import { getShellDirectory, resolveShellPath } from './worktrees.ts'

export type ToolCall = { tool: string; tool_use_id: string; agentId?: string } & Record<string, unknown>

const EDIT_TOOLS = new Set(['Edit', 'Write', 'MultiEdit', 'NotebookEdit'])
const READ_TOOLS = new Set(['Read', 'Grep', 'Glob'])
const OUTPUT_TAIL_BYTES = 16_000
/** Matches the host's notice for a command that did not finish, such as `Command timed out`. */
const INTERRUPTION_PATTERN = /\[Request interrupted|Command was aborted|Command timed out/
/** Matches the path of a plan file, such as `~/.claude/plans/add-login.md`. */
const PLAN_FILE_PATTERN = /[/\\]plans[/\\][\w-]+\.md$/

const getStringOrEmpty = (value: unknown): string => (typeof value === 'string' ? value : '')

export const getCallPath = (call: Record<string, unknown>): string =>
  getStringOrEmpty(call.file_path ?? call.notebook_path)

/** Returns undefined for a command with no exit status: one that was denied, interrupted or left running. */
async function readCommandResult(
  { host }: Runtime,
  outcome: ToolCallResult,
): Promise<Pick<FinishedCommand, 'ok' | 'output'> | undefined> {
  const { result } = outcome
  if (outcome.isError) {
    const [exitCodeLine] = /^Exit code \d+\n?/.exec(outcome.text ?? '') ?? []
    const output = outcome.text?.slice(exitCodeLine?.length) ?? ''
    const wasInterrupted = INTERRUPTION_PATTERN.test(output.slice(0, 200) + output.slice(-200))
    return exitCodeLine && !wasInterrupted ? { ok: false, output } : undefined
  }
  if (!isObject(result) || result.interrupted || result.backgroundTaskId || result.taskId) return undefined
  const tail =
    typeof result.persistedOutputPath === 'string'
      ? await readTail(host, result.persistedOutputPath, OUTPUT_TAIL_BYTES)
      : ''
  const output = [getStringOrEmpty(result.stdout), getStringOrEmpty(result.stderr), tail].filter(Boolean).join('\n')
  // The host reports a `grep` with no match as a success, although the command after its `&&` did not run.
  return { output, ok: result.exitMeaning || result.returnCodeInterpretation ? undefined : true }
}

async function recordCall(
  runtime: Runtime,
  call: ToolCall,
  outcome: ToolCallResult,
  startedCommand: Omit<FinishedCommand, 'ok' | 'output'>,
  timing: RecordTiming,
): Promise<void> {
  const run =
    startedCommand.shell &&
    (!outcome.isReadOnly || startedCommand.snapshotAfter) &&
    (await readCommandResult(runtime, outcome))
  if (run) return recordCommand(runtime, { ...startedCommand, ...run }, timing)
  const result = isObject(outcome.result) ? outcome.result : {}
  const wasApplied = outcome.deny === undefined && !outcome.isError && !result.staged
  const isEdit = EDIT_TOOLS.has(call.tool)
  const file = wasApplied && (isEdit || call.tool === 'Read') ? getCallPath(call) : ''
  const absolutePath = file && resolveShellPath(runtime, startedCommand.directory, file)
  if (file && isEdit && (await recordEdit(runtime, absolutePath, timing))) {
    // The first edit shows a later session that an unfinished turn had changed something.
    if (runtime.state.turns.activity.edited.length === 1) saveLogInBackground(runtime)
    return
  }
  if (wasApplied && call.tool === 'ExitPlanMode' && !call.agentId) recordPlan(runtime, getStringOrEmpty(result.plan))
  const read = file && !isEdit ? await resolveWorktreePath(runtime, absolutePath) : undefined
  const plan = getStringOrEmpty(call.planFilePath) || (isEdit && PLAN_FILE_PATTERN.test(file) ? file : '')
  addRecord(runtime, { kind: 'tool', read: read?.worktree ? undefined : read?.path, plan: plan || undefined }, timing)
}

function trackBackgroundCommand(
  runtime: Runtime,
  call: ToolCall,
  { result, isError }: ToolCallResult,
  startedCommand: StartedCommand,
): void {
  const taskId = isObject(result) && (result.backgroundTaskId ?? result.taskId)
  if (startedCommand.shell && isObject(result) && typeof taskId === 'string') {
    const command = {
      ...startedCommand,
      toolUseId: call.tool_use_id,
      taskId,
      outputPath: getStringOrEmpty(result.backgroundOutputPath) || undefined,
      agentId: call.agentId,
    }
    runtime.dispatch({ type: 'background/started', command })
  }
  if (call.tool === 'TaskStop' && !isError)
    endBackgroundCommands(runtime, ({ taskId }) => taskId === (call.task_id ?? call.shell_id))
}

function endBackgroundCommands(
  runtime: Runtime,
  hasEnded: (command: BackgroundCommand) => boolean,
): BackgroundCommand[] {
  const commands = runtime.state.turns.background.filter(hasEnded)
  if (commands.length > 0) runtime.dispatch({ type: 'background/ended', commands })
  return commands
}

function recordBackgroundCommand(runtime: Runtime, task: BackgroundCommand, ok: boolean | undefined): void {
  const at = runtime.state.session.now
  const snapshotAfter = startSnapshotAfter(runtime, task)
  enqueueRecord(runtime, 'A background command could not be recorded', async () => {
    const output = task.outputPath && (await readTail(runtime.host, task.outputPath, OUTPUT_TAIL_BYTES))
    await recordCommand(
      runtime,
      { ...task, ok, output: output ?? '', isBackground: true, snapshotAfter },
      { at, isInTurn: runtime.state.turns.running !== undefined },
    )
  })
}

/** Records the background commands whose completion is reported in `notification`. */
export function recordTaskReports(runtime: Runtime, notification: string): void {
  for (const { toolUseId, ok, outputPath } of parseTaskReports(notification.slice(0, 100_000))) {
    const [task] = endBackgroundCommands(runtime, command => command.toolUseId === toolUseId)
    if (task && ok !== undefined)
      recordBackgroundCommand(runtime, { ...task, outputPath: task.outputPath ?? outputPath }, ok)
  }
}

/**
 * Removes the background commands that the user killed in `/tasks`. They send no report, but their output ends with
 * `[killed]`.
 */
export async function dropStoppedCommands(runtime: Runtime): Promise<void> {
  for (const task of runtime.state.turns.background) {
    const tail = task.outputPath && (await readTail(runtime.host, task.outputPath, 100))
    if (/^\[killed\]\s*$/m.test(tail ?? '')) endBackgroundCommands(runtime, command => command === task)
  }
}

/**
 * Records the background commands of a subagent that has ended. They report to the subagent, so only their output is
 * available.
 */
export function endAgent(runtime: Runtime, agentId: string): void {
  for (const task of endBackgroundCommands(runtime, command => command.agentId === agentId))
    recordBackgroundCommand(runtime, task, undefined)
}

function buildToolUse(root: string, call: ToolCall, outcome: ToolCallResult): ToolUse {
  const path = getCallPath(call)
  const label =
    (path && (getRelativePath(root, path) ?? path).slice(-60)) ||
    getStringOrEmpty(call.description ?? call.command ?? call.pattern).slice(0, 4000)
  return { name: call.tool, label, hasFailed: outcome.deny !== undefined || outcome.isError === true }
}

/** Reads what `call` would change: the shell's directory and, if it may write after a test, the content. Never rejects. */
async function prepareCall(runtime: Runtime, call: ToolCall): Promise<StartedCommand> {
  const shell = SHELL_BY_TOOL[call.tool]
  const started: StartedCommand = {
    command: getStringOrEmpty(call.command),
    shell,
    directory: runtime.project.root,
    startedAt: runtime.state.session.now,
  }
  await catchAndReport(runtime, 'A tool call could not be recorded', async () => {
    if (shell || !isAbsolute(getCallPath(call) || '/'))
      started.directory = await getShellDirectory(runtime, call.agentId)
    const run = predictRun(runtime, started)
    if (run?.isFollowedByWrite) started.snapshotBefore = startSnapshot(runtime, run.directory)
  })
  if (!READ_TOOLS.has(call.tool)) await waitForSnapshots(runtime)
  return started
}

/** Runs the tool call unchanged and records its result. Waits only for what the next model request needs. */
export async function handleToolCall<Outcome extends ToolCallResult>(
  runtime: Runtime,
  call: ToolCall,
  runTool: () => Promise<Outcome>,
): Promise<Outcome> {
  const { host, project } = runtime
  if (getPreferences(runtime).isOff) return runTool()
  const errorDescription = 'A tool call could not be recorded'
  const isMainAgent = call.agentId === undefined
  if (isMainAgent && runtime.state.turns.promptMessageId) recordTurnStart(runtime)
  if (isMainAgent) runtime.dispatch({ type: 'model/responded' })
  const startedCommand = await prepareCall(runtime, call)
  const baseline = await readBaseline(runtime, startedCommand)
  const outcome = await runWithOriginalInput(call, runTool)
  await catchAndReport(runtime, errorDescription, async () => {
    const endTime = readClock(runtime)
    const { command, shell } = startedCommand
    // The host moves the shell back when it has left the project.
    const isMovedByVariable =
      shell && isMainAgent && /\b(?:cd|pushd) .*[$`]/.test(command) && !outcome.text?.includes('Shell cwd was reset')
    const finalDirectory = isMovedByVariable ? await host.getCwd() : undefined
    const snapshotAfter =
      outcome.deny === undefined ? startSnapshotAfter(runtime, { ...startedCommand, finalDirectory }) : undefined
    const { running } = runtime.state.turns
    const mayHaveWritten = !outcome.isReadOnly
    runtime.dispatch({
      type: 'tool/completed',
      use: isMainAgent ? buildToolUse(project.root, call, outcome) : undefined,
      mayHaveWritten,
    })
    trackBackgroundCommand(runtime, call, outcome, {
      ...startedCommand,
      snapshotBefore: startedCommand.snapshotBefore ?? snapshotAfter,
    })
    for (const userInput of extractToolResultInput(call.tool, outcome)) recordUserInput(runtime, userInput)
    enqueueRecord(runtime, errorDescription, async () => {
      const at = await endTime
      if (mayHaveWritten && !running?.mayHaveWritten) await syncSettings(runtime)
      await recordCall(
        runtime,
        call,
        outcome,
        { ...startedCommand, finalDirectory, snapshotAfter },
        { at, isInTurn: running !== undefined },
      )
    })
  })
  if (isMainAgent && /^(?:Enter|Exit)Worktree$/.test(call.tool))
    await catchAndReport(runtime, 'The worktree could not be followed', () => syncProject(runtime))
  const report =
    baseline && outcome.deny === undefined && !outcome.isReadOnly && (await reportProtectedChanges(runtime, baseline))
  if (isMainAgent) await deliverBrief(runtime, 'mid-turn')
  return report ? { ...outcome, context: [...(outcome.context ?? []), report] } : outcome
}
