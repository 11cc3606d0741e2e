import { getCurrentSteps } from '../core/cursor/flags.ts'
import type { AllProjectsJson, NowJson } from '../core/schemas/output.ts'
import { checkDelivery } from '../effects/brief.ts'
import { DESK_ABSENT_MESSAGE, getDeskDirectory } from '../effects/desk.ts'
import { findBranchNote, skipNote } from '../effects/note-offer.ts'
import { updatePreferences } from '../effects/preferences.ts'
import { readProjectStatus } from '../effects/project-status.ts'
import { flushRecords, listWorktrees } from '../effects/records.ts'
import type { Runtime } from '../effects/runtime.ts'
import { findResumeCommand } from '../effects/summary.ts'
import { UserError } from '../lib/errors.ts'
import { joinLines, serializeSanitizedJson } from '../lib/text.ts'
import { formatAge } from '../lib/time.ts'
import { selectCheckpoint, selectSummary } from '../state/checkpoints.ts'
import { selectTestStatus } from '../state/tests.ts'
import { formatAllProjects } from '../ui/all-projects.ts'
import { formatProjectStatus } from '../ui/now.ts'
import type { CommandReply } from './execute.ts'

/** `/now` waits only briefly for git. Commands for scripts wait as long as git is allowed to run. */
const INTERACTIVE_GIT_TIMEOUT_MS = 50
const SCRIPT_GIT_TIMEOUT_MS = 12_000

/** Reads the project status, waiting up to `timeoutMs` for git. Throws a `UserError` if the desk is unreadable. */
function requireProjectStatus(runtime: Runtime, timeoutMs: number) {
  const { errorMessage } = runtime.state.files.desk
  if (errorMessage) throw new UserError(errorMessage)
  return readProjectStatus(runtime, timeoutMs)
}

export async function showStatus(runtime: Runtime): Promise<string> {
  const status = await requireProjectStatus(runtime, INTERACTIVE_GIT_TIMEOUT_MS)
  const { files, session } = runtime.state
  const { head, desk, gitStatus } = files
  const previousSession = status.checkpoint?.session
  return formatProjectStatus(status, {
    location: head.branch ? `${runtime.project.name} on ${head.branch}` : runtime.project.name,
    summary: status.cursor.thread ? undefined : selectSummary(runtime.state),
    tasks: selectCheckpoint(runtime.state)?.tasks,
    unpushedCount: gitStatus.unpushedCount,
    resumeCommand:
      previousSession && previousSession !== session.id ? await findResumeCommand(runtime, previousSession) : undefined,
    remark: desk.isAbsent ? `${DESK_ABSENT_MESSAGE} What you add here is kept privately.` : undefined,
  })
}

export async function showAllProjects(runtime: Runtime): Promise<string> {
  const { places: worktrees, errorMessages } = await listWorktrees(runtime)
  const { now, columns } = runtime.state.session
  return joinLines(formatAllProjects(worktrees, now, runtime.environment.home ?? '', columns), ...errorMessages)
}

export async function showAllProjectsJson(runtime: Runtime): Promise<string> {
  const { places: worktrees, errorMessages } = await listWorktrees(runtime)
  const nullDefaults = { branch: null, thread: null, next: null, request: null, summary: null, uncommitted: null }
  const applyNullDefaults = (worktree: object) => ({
    ...nullDefaults,
    ...Object.fromEntries(Object.entries(worktree).filter(([, value]) => value !== undefined)),
  })
  return serializeSanitizedJson<AllProjectsJson>({ places: worktrees.map(applyNullDefaults), faults: errorMessages })
}

export async function showStatusJson(runtime: Runtime): Promise<string> {
  const { cursor, rules, flags } = await requireProjectStatus(runtime, SCRIPT_GIT_TIMEOUT_MS)
  const { thread = null, queue, quick } = cursor
  const summary = thread ? { text: thread, source: 'thread' as const } : selectSummary(runtime.state)
  const steps = getCurrentSteps(cursor, runtime.state.session.now)
  return serializeSanitizedJson<NowJson>({
    thread,
    next: steps[0] ?? null,
    steps,
    queue,
    quick,
    rules,
    flags,
    tests: selectTestStatus(runtime.state) ?? null,
    summary: summary ? { text: summary.text, source: summary.source } : null,
    unpushedCount: runtime.state.files.gitStatus.unpushedCount ?? null,
    desk: getDeskDirectory(runtime),
    isDeskAbsent: runtime.state.files.desk.isAbsent === true,
    records: runtime.project.recordsDirectory,
  })
}

export async function showFlags(runtime: Runtime): Promise<CommandReply> {
  const { flags } = await requireProjectStatus(runtime, SCRIPT_GIT_TIMEOUT_MS)
  return flags.length > 0 ? { text: flags.join('\n'), exitCode: 1 } : 'No flags.'
}

export async function showBrief(runtime: Runtime): Promise<string> {
  await checkDelivery(runtime)
  const { sent, pendingReason, offer } = runtime.state.delivery
  const briefName = pendingReason === 'start' && !offer ? 'The short brief' : 'The full brief'
  const pendingNotice = pendingReason || offer ? `${briefName} goes with your next prompt.` : ''
  const lastBriefText = sent.findLast(({ text }) => text)?.text
  return (
    lastBriefText ?? joinLines('Nothing that was sent since nowband loaded is in this conversation.', pendingNotice)
  )
}

export async function resumeNote(runtime: Runtime): Promise<string> {
  const note = await findBranchNote(runtime)
  runtime.dispatch({ type: 'pickup/requested', note })
  return note
    ? `Your next prompt carries the state of the work and the note "${note.title}", written ${formatAge(note.at, runtime.state.session.now)}.`
    : 'This branch has no note. Your next prompt carries the state of the work.'
}

export async function skipOfferedNote(runtime: Runtime): Promise<string> {
  if (!(await skipNote(runtime))) throw new UserError('No note is waiting to be sent.')
  return 'The note will not be sent. /now resume sends it after all.'
}

export async function disableNowband(runtime: Runtime): Promise<string> {
  await flushRecords(runtime)
  await updatePreferences(runtime, () => ({ isOff: true }))
  return 'nowband is off in this project: it records nothing and tells the model nothing. /now on resumes it.'
}

export async function enableNowband(runtime: Runtime): Promise<string> {
  await updatePreferences(runtime, () => ({ isOff: false }))
  return 'nowband is on in this project.'
}
