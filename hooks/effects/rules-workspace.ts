import { formatArgv } from '../core/rules/commands.ts'
import { ANY_TEST, hasBlockingFailure, hasPassed } from '../core/rules/preconditions.ts'
import type { PreconditionQuery, Workspace, Worktree } from '../core/rules/workspace.ts'
import { analyzeRun } from '../core/ships/detect.ts'
import { filterByBranch } from '../core/work/branch-items.ts'
import { parseFileSystemError } from '../lib/errors.ts'
import { containsPath } from '../lib/paths.ts'
import { maskSecrets } from '../lib/secrets.ts'
import { removeDuplicates } from '../lib/text.ts'
import { ignoreNotFound, listEntries } from '../storage/fs/files.ts'
import { queryGit } from '../storage/git/git.ts'
import { readHead } from '../storage/project/head.ts'
import { detectWorktree } from '../storage/project/worktree.ts'
import { readSmallFile } from '../storage/rules/rule-files.ts'
import { catchAndReport } from './errors.ts'
import { readOtherSessionRecords } from './records.ts'
import type { Runtime } from './runtime.ts'
import { waitForGitTasks, waitForQueuedRecords } from './scheduler.ts'
import { compareResults } from './snapshots.ts'
import { syncHead } from './sync.ts'
import { resolveVerdict } from './test-runs.ts'
import { getShellDirectory, locateDirectory } from './worktrees.ts'

// Answers the evaluator's questions from the host, git and the recorded results.

async function findWorktree(
  { host, project, dataDirectory }: Runtime,
  directory: string,
): Promise<Worktree | undefined> {
  const realPath = (await ignoreNotFound(host.resolve(directory)))?.realPath
  if (!realPath) return undefined
  const { root, git } = await detectWorktree(host, dataDirectory, realPath)
  const isInside = containsPath(project.root, realPath)
  if (!git) return isInside ? { root: project.root, branch: '', isProject: true } : undefined
  const { branch = '' } = await readHead({ ...project, root, git })
  return { root, branch, isProject: isInside || git.commonDirectory === project.git?.commonDirectory }
}

async function findUnmetCommands(runtime: Runtime, query: PreconditionQuery): Promise<readonly string[]> {
  const { commands, worktree, chainedTests, isEdited, areChangesKnown } = query
  // The call before this one, or another session, may have run the commands.
  await waitForQueuedRecords(runtime)
  const [location] = await Promise.all([
    locateDirectory(runtime, worktree.root),
    readOtherSessionRecords(runtime),
    syncHead(runtime),
    waitForGitTasks(runtime),
  ])
  // No result is recorded for a repository inside the project, so none can be required.
  if (!location) return []
  await compareResults(runtime, location)
  const { tests, files, session } = runtime.state
  const branch = location.other?.branch ?? files.head.key
  const results = filterByBranch(tests.results, branch)
  if (!areChangesKnown && !isEdited && results.length === 0 && !tests.editTimes[branch]) return []
  const chainedVerdicts = chainedTests.flatMap(({ words, directory }) => {
    const run = { command: formatArgv(words), directory, startedAt: session.now, ok: true, output: '' }
    return analyzeRun({ ...run, shipCommands: files.settings.shipCommands }).verdicts.map(verdict =>
      resolveVerdict(runtime, run, verdict, location),
    )
  })
  const reruns = await Promise.all(chainedVerdicts)
  const freshResults = isEdited ? [] : results.filter(({ isEditedSince }) => !isEditedSince)
  const unmet = commands.filter(command => !hasPassed(freshResults, maskSecrets(command, runtime.project.masks)))
  const needsTests = commands.includes(ANY_TEST) || chainedTests.length > 0
  return needsTests && hasBlockingFailure(results, reruns, session.now) ? removeDuplicates([...unmet, ANY_TEST]) : unmet
}

/** Returns the workspace of one call by the subagent `agentId`, or else by the main conversation. */
export function createWorkspace(runtime: Runtime, agentId: string | undefined): Workspace {
  const { project, host, environment, state } = runtime
  const worktrees = new Map<string, Promise<Worktree | undefined>>()
  const stats = new Map<string, ReturnType<Workspace['resolve']>>()
  const workspace: Workspace = {
    root: project.root,
    home: environment.home ?? environment.userProfile ?? '~',
    shipCommands: state.files.settings.shipCommands,
    getDirectory: () => getShellDirectory(runtime, agentId),
    findWorktree: directory => worktrees.getOrInsertComputed(directory, () => findWorktree(runtime, directory)),
    // Where git cannot answer, the guard is judged by the command's words.
    queryGit: async (root, args) => {
      const worktree = await workspace.findWorktree(root)
      return worktree && (project.git || worktree.root !== project.root)
        ? catchAndReport(runtime, 'A rule was checked without git', () => queryGit({ ...project, root }, args))
        : undefined
    },
    resolve: path => stats.getOrInsertComputed(path, () => ignoreUnreadable(host.resolve(path))),
    listNames: async directory =>
      ((await ignoreUnreadable(listEntries(host, directory))) ?? []).map(({ name }) => name),
    readText: path => ignoreUnreadable(readSmallFile(host, path)),
    findUnmetCommands: query => findUnmetCommands(runtime, query),
  }
  return workspace
}

/** A command can name any path. One that the file system rejects (ELOOP, EACCES) is unresolved, and must not end the check. */
async function ignoreUnreadable<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation
  } catch (error) {
    if (parseFileSystemError(error).code) return undefined
    throw error
  }
}
