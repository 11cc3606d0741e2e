import type { ProjectStatus } from '../core/brief/project-status.ts'
import { getOpenIdeas, getOpenItems } from '../core/cursor/desk.ts'
import { buildFlags, isAfterCursorMove, MAX_COMMIT_COUNT } from '../core/cursor/flags.ts'
import type { Commit } from '../core/git/status.ts'
import type { Work } from '../core/schemas/log.ts'
import type { ListName } from '../core/schemas/markdown.ts'
import { type BranchCheckpoint, getResumeCheckpoint } from '../core/work/checkpoints.ts'
import { getCurrentResults, getOpenFailures } from '../core/work/test-results.ts'
import { getBranchWork } from '../core/work/work.ts'
import type { LiveState } from '../core/work/work-text.ts'
import { formatError } from '../lib/errors.ts'
import { MASK } from '../lib/secrets.ts'
import { selectPinnedTexts } from '../state/rules.ts'
import { selectResults } from '../state/tests.ts'
import { findReferencePaths, readDesk } from '../storage/desk/desk.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { raceTimeout } from '../storage/fs/timers.ts'
import { listCommits } from '../storage/git/git.ts'
import { filterExistingPaths } from '../storage/git/snapshot.ts'
import { readLatestPrivateNote } from '../storage/history/notes.ts'
import { loadCheckpoint } from './bookmark.ts'
import { catchAndReport } from './errors.ts'
import { readGitMarks } from './git-marks.ts'
import { readOtherSessionRecords } from './records.ts'
import type { Runtime } from './runtime.ts'
import { waitForGitTasks, waitForQueuedRecords } from './scheduler.ts'
import { readOpenScratchNotes } from './scratch.ts'
import { compareResults } from './snapshots.ts'
import { syncHead } from './sync.ts'

/** Reading other sessions' records waits for this session's writes, which a slow disk can delay. */
const LOG_TIMEOUT_MS = 100

async function refreshGitStatus(runtime: Runtime, loadedRecords: Promise<unknown>): Promise<void> {
  const { head, gitStatus } = runtime.state.files
  const { revision } = head
  // Dispatched separately, because `git log` is fast even where `git status` is slow, as in a very large worktree.
  const readCommits = async () => {
    const commits = (revision && (await listCommits(runtime.project, ['HEAD'], MAX_COMMIT_COUNT))) || []
    runtime.dispatch({ type: 'git/statusRead', gitStatus: { revision, commits } })
  }
  await Promise.all([
    readGitMarks(runtime),
    gitStatus.revision !== revision && readCommits(),
    waitForGitTasks(runtime)
      .then(() => loadedRecords)
      .then(() => compareResults(runtime)),
  ])
}

/**
 * Returns the commits after `checkpoint`. If its revision is not in `commits`, compares author dates, which a rebase or
 * an amend preserves.
 */
function getCommitsSince(commits: readonly Commit[], checkpoint: BranchCheckpoint | undefined): Commit[] {
  const checkpointIndex = commits.findIndex(
    commit => checkpoint?.revision && commit.sha.startsWith(checkpoint.revision),
  )
  return checkpointIndex >= 0
    ? commits.slice(0, checkpointIndex)
    : commits.filter(commit => checkpoint && commit.authoredAt > checkpoint.at)
}

/** Waits up to `timeoutMs` for git, then falls back to the cached git status. If `timeoutMs` is 0, git is not run. */
export async function readProjectStatus(runtime: Runtime, timeoutMs: number): Promise<ProjectStatus> {
  const { project } = runtime
  const { now } = runtime.state.session
  const errorMessages: string[] = []
  const readList = (list: ListName) =>
    readDesk(project, [list]).catch(error => void errorMessages.push(formatError(error)))
  const loadedRecords = catchAndReport(runtime, 'The log could not be read', () =>
    waitForQueuedRecords(runtime)
      .then(() => raceTimeout(runtime.host, LOG_TIMEOUT_MS, readOtherSessionRecords(runtime)))
      .then(() => loadCheckpoint(runtime)),
  )
  const shouldRunGit = project.git !== undefined && timeoutMs > 0
  if (shouldRunGit) await syncHead(runtime)
  const gitRefresh = shouldRunGit
    ? catchAndReport(runtime, 'Git could not be asked', () => refreshGitStatus(runtime, loadedRecords)).then(() => true)
    : undefined
  await waitForQueuedRecords(runtime)
  const [ideas, roadmap, scratch, referencePaths, note, isGitStatusFresh] = await Promise.all([
    readList('ideas').then(desk => (desk ? getOpenIdeas(desk) : [])),
    readList('roadmap'),
    catchAndReport(runtime, 'Scratch notes could not be read', () => readOpenScratchNotes(runtime)),
    catchAndReport(runtime, 'The desk could not be read', () => findReferencePaths(project)),
    catchAndReport(runtime, 'The latest note could not be read', () =>
      readLatestPrivateNote(project, runtime.state.files.head),
    ),
    gitRefresh && raceTimeout(runtime.host, timeoutMs, gitRefresh),
    loadedRecords,
  ])
  const { desk, head, preferences, gitStatus } = runtime.state.files
  const { cursor } = desk
  const { checkpoints } = runtime.state
  const checkpoint = getResumeCheckpoint(checkpoints, head.key, now)
  const { latest } = checkpoints[head.key] ?? {}
  // If git timed out, uses the last turn's count, unless there has been a commit since.
  const fallbackUncommitted = latest?.revision !== head.revision ? undefined : latest?.uncommitted
  const uncommitted = isGitStatusFresh ? gitStatus.uncommitted : fallbackUncommitted
  const failedTests = getOpenFailures(selectResults(runtime.state), now).filter(({ kind }) => kind === 'test')
  const metrics = {
    commitsSinceMoved: gitStatus.commits.filter(commit => isAfterCursorMove(cursor, commit.authoredAt)).length,
    uncommitted: uncommitted?.count ?? 0,
    ideaTimes: ideas.flatMap(idea => idea.at ?? []),
  }
  return {
    now,
    cursor,
    rules: selectPinnedTexts(runtime.state),
    checkpoint,
    shippedSince: getCommitsSince(gitStatus.commits, checkpoint).map(commit => commit.subject),
    failing: preferences.isDriftOff ? [] : failedTests.slice(-3),
    uncommitted,
    note,
    scratch: scratch ?? [],
    flags: [...buildFlags(cursor, metrics, now), ...errorMessages, ...(desk.warning ? [desk.warning] : [])],
    roadmapNext: roadmap && getOpenItems(roadmap, 'roadmap')[0]?.text,
    referencePaths: referencePaths ?? [],
  }
}

/** Builds the live state from the cached git status, without running git. */
export async function getLiveState({ state, project }: Runtime): Promise<LiveState> {
  const { head, gitStatus } = state.files
  const [commit] = gitStatus.revision === head.revision ? gitStatus.commits : []
  const maskValue = (text: string) => maskLine(project, text)
  return {
    branch: head.branch,
    uncommitted: gitStatus.uncommitted?.count,
    lastCommit: commit && { kind: 'commit', sha: commit.sha.slice(0, 7), subject: await maskValue(commit.subject) },
    jobs: await Promise.all(state.turns.background.map(({ command }) => maskValue(command))),
  }
}

/** Returns the branch's part of `state`'s work, with the current test results and without files that were deleted. */
export async function readBranchWork({ project, state: latest }: Runtime, state = latest): Promise<Work> {
  const work = getBranchWork(state.progress.work, state.files.head.key)
  const existingPaths = await filterExistingPaths(
    project,
    work.files.map(({ path }) => path),
  )
  // A masked path cannot be looked up.
  const files = work.files.filter(({ path }) => existingPaths.includes(path) || path.includes(MASK))
  return { ...work, files, results: getCurrentResults(selectResults(state), state.session.now) }
}
