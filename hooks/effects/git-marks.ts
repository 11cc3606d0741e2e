import * as paths from '../core/schemas/paths.ts'
import { serializeVersioned, type UnfinishedBranch } from '../core/schemas/project.ts'
import { getCurrentSummary, RECENT_WORKTREE_DAYS } from '../core/work/checkpoints.ts'
import { sortByTime } from '../lib/time.ts'
import { millisecondsInDay } from '../packages/index.ts'
import { listCursorKeys, readBranchCursors } from '../storage/desk/branch-cursors.ts'
import { isDeskPath } from '../storage/desk/desk.ts'
import { getFileFingerprint, replaceFile, statIfExists } from '../storage/fs/files.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { countUnpushedCommits, listChangedPaths, listUnmergedBranches } from '../storage/git/git.ts'
import { computeBranchKey, listBranches } from '../storage/git/refs.ts'
import { readUnfinishedBranches } from '../storage/history/bookmarks.ts'
import { getCursor, getPreferences, type Runtime } from './runtime.ts'
import { enqueueGitTask } from './scheduler.ts'
import { syncHead } from './sync.ts'

// What git says of the worktree and the other branches, for the band and `/now all`. Nothing waits for it.

const MAX_BRANCH_COUNT = 20

/** The state of git's refs for which the unfinished branches were last saved. */
const savedVersions = new WeakMap<Runtime, string>()

/** Saves the branches that have an open thread or recent unmerged commits, so that `/now all` needs no git. */
async function updateUnfinishedBranches(runtime: Runtime): Promise<void> {
  const { project, state } = runtime
  const { git } = project
  if (!git) return
  // A turn can commit on another branch and come back, which only the reflog shows.
  const reflog = await statIfExists(project.host, git.reflogFile)
  const version = JSON.stringify([state.files.head, getCursor(runtime).thread, getFileFingerprint(reflog)])
  if (savedVersions.get(runtime) === version) return
  const [unmerged, names, cursorKeys, stored] = await Promise.all([
    listUnmergedBranches(project, MAX_BRANCH_COUNT, state.session.now - RECENT_WORKTREE_DAYS * millisecondsInDay),
    listBranches(project, git),
    listCursorKeys(project),
    readUnfinishedBranches(project.host, project),
  ])
  const branches = new Map<string, UnfinishedBranch>()
  for (const { branch, at, summary: subject } of unmerged) {
    const checkpoint = state.checkpoints[await computeBranchKey(branch)]?.latest
    const summary =
      getCurrentSummary(checkpoint, state.session.now)?.text ??
      stored.find(other => other.branch === branch && other.at === at)?.summary

    branches.set(branch, { branch, at, summary: summary ?? (await maskLine(project, subject)) })
  }
  for (const { key, thread, touchedAt = 0 } of await readBranchCursors(
    project,
    cursorKeys.filter(key => names.has(key)).slice(0, 5 * MAX_BRANCH_COUNT),
  )) {
    const branch = names.get(key) ?? ''
    // A new branch starts with a copy of its parent's thread, which is one piece of work.
    const isCopy = thread === getCursor(runtime).thread && key !== state.files.head.key && !branches.has(branch)
    if (thread && !isCopy)
      branches.set(branch, {
        branch,
        at: Math.max(touchedAt, branches.get(branch)?.at ?? 0),
        summary: await maskLine(project, thread),
      })
  }
  const reflogDirectory = git.isReftable ? undefined : `${git.commonDirectory}/logs/refs/heads`
  if (branches.size + stored.length > 0)
    await replaceFile(
      project,
      paths.getUnfinishedFile(project),
      serializeVersioned({ branches: sortByTime([...branches.values()]).reverse(), reflogDirectory }),
    )
  savedVersions.set(runtime, version)
}

/** Counts the uncommitted files and unpushed commits, and returns the files. */
export async function readGitMarks(runtime: Runtime): Promise<string[]> {
  const [changedPaths, unpushedCount] = await Promise.all([
    readUncommittedPaths(runtime),
    countUnpushedCommits(runtime.project),
  ])
  runtime.dispatch({
    type: 'git/statusRead',
    gitStatus: { unpushedCount, uncommitted: { count: changedPaths.length, paths: changedPaths.slice(0, 3) } },
  })
  return changedPaths
}

export function refreshUnfinishedBranches(runtime: Runtime): void {
  enqueueGitTask(runtime, 'The branches could not be listed', () =>
    syncHead(runtime).then(() => updateUnfinishedBranches(runtime)),
  )
}

export function refreshGitMarks(runtime: Runtime): void {
  if (!runtime.project.git || getPreferences(runtime).isOff) return
  enqueueGitTask(runtime, 'Git could not be asked', async () => void (await readGitMarks(runtime)))
  refreshUnfinishedBranches(runtime)
}

export async function readUncommittedPaths(runtime: Runtime): Promise<string[]> {
  const isNowbandPath = (path: string) =>
    isDeskPath(runtime.project, path) ||
    (getPreferences(runtime).isJournalShared && path.startsWith(`${paths.SHARED_JOURNAL_DIRECTORY}/`))
  return (await listChangedPaths(runtime.project)).filter(path => !isNowbandPath(path))
}
