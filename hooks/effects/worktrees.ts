import type { FinishedCommand } from '../core/ships/background.ts'
import { canonicalizePath, containsPath, expandPath, resolvePath } from '../lib/paths.ts'
import { computeShortHash, statIfExists } from '../storage/fs/files.ts'
import { readHead } from '../storage/project/head.ts'
import type { Project } from '../storage/project/project.ts'
import { detectWorktree } from '../storage/project/worktree.ts'
import type { Runtime } from './runtime.ts'

// Which worktree a tool call ran in.

/** `other` is set for a linked worktree of the project in which this session is not running. */
export type CallLocation = { root: string; other?: { tree: string; branch: string } }

const MAX_CACHED_DIRECTORY_COUNT = 1000
/** The directories that are known to be in the session's own worktree. */
const ownDirectories = new WeakMap<Project, Set<string>>()

/** Returns the directory in which the shell of the subagent `agentId`, or else of the main conversation, runs. */
export async function getShellDirectory({ host }: Runtime, agentId: string | undefined): Promise<string> {
  const agent = agentId === undefined ? undefined : (await host.listAgents()).find(({ id }) => id === agentId)
  return agent?.cwd ?? host.getCwd()
}

/** Returns the absolute form of `path`, as typed in a shell that runs in `directory`. */
export const resolveShellPath = ({ project, environment }: Runtime, directory: string, path: string): string =>
  expandPath(resolvePath(directory, path), environment.home ?? environment.userProfile ?? '~', project.root)

/** Returns the worktree that contains the absolute `directory`, or undefined if it is not one of the project's. */
export async function locateDirectory(
  { project, host, dataDirectory }: Runtime,
  directory: string,
): Promise<CallLocation | undefined> {
  const known = ownDirectories.get(project) ?? new Set([project.root])
  ownDirectories.set(project, known)
  const own = { root: project.root }
  if (known.has(directory)) return own
  if (directory.includes('$') && !(await statIfExists(host, directory))) return undefined
  const { root, git } = await detectWorktree(host, dataDirectory, directory)
  // A project outside git includes the repositories below it. A directory that is gone has no repository.
  if (git && project.git ? root === project.root : containsPath(project.root, root)) {
    if (known.size < MAX_CACHED_DIRECTORY_COUNT) known.add(directory)
    return own
  }
  if (!git || git.commonDirectory !== project.git?.commonDirectory) return undefined
  const tree = await computeShortHash(canonicalizePath(root))
  return { root, other: { tree, branch: (await readHead({ ...project, root, git, tree })).key } }
}

/** Returns the absolute form of `directory`, where a step of `run` ran. It contains `$` if that is unknown. */
export const resolveRunDirectory = (
  runtime: Runtime,
  run: Pick<FinishedCommand, 'directory' | 'finalDirectory'>,
  directory: string,
): string => resolveShellPath(runtime, run.directory, (directory.includes('$') && run.finalDirectory) || directory)
