import { containsPath } from '../../lib/paths.ts'
import type { ShipCommand } from '../schemas/options.ts'
import type { Step } from '../shell/steps.ts'

/** `branch` is '' if HEAD is detached. `isProject` is true for the project's worktrees and for repositories inside it. */
export type Worktree = { root: string; branch: string; isProject: boolean }

export type PreconditionQuery = {
  /** The required commands that the command line itself does not run. */
  commands: readonly string[]
  worktree: Worktree
  /** The test runs that must pass for the guarded step to start, with absolute directories. */
  chainedTests: readonly Step[]
  /** True if an earlier step of the command line edits code, which makes every recorded result stale. */
  isEdited: boolean
  /** True if git listed the changes, so edit events need not decide whether there are any. */
  areChangesKnown: boolean
}

/** What the evaluator may ask about the place where a call would run. Paths are absolute. It asks only for a guard that needs the answer. */
export type Workspace = {
  root: string
  home: string
  shipCommands: readonly ShipCommand[]
  /** Returns the shell's working directory. */
  getDirectory(): Promise<string>
  /** Returns undefined if `directory` does not exist or is in no repository and outside the project. */
  findWorktree(directory: string): Promise<Worktree | undefined>
  /** Returns the standard output, or undefined if git fails. */
  queryGit(directory: string, args: string[]): Promise<string | undefined>
  /** Returns undefined if `path` does not exist. */
  resolve(path: string): Promise<{ realPath?: string; kind: string; isLink?: boolean } | undefined>
  listNames(directory: string): Promise<string[]>
  /** Returns undefined if `path` is not a file of a readable size. */
  readText(path: string): Promise<string | undefined>
  /** Returns the required commands that have no fresh pass. */
  findUnmetCommands(query: PreconditionQuery): Promise<readonly string[]>
}

/** Returns the workspace that a rule's examples assume: a repository on `branch`, with no files and no check run. */
export function createExampleWorkspace(branch = 'feature/x', root = '/project'): Workspace {
  const resolveToUndefined = async () => undefined
  return {
    root,
    home: '/home/user',
    shipCommands: [],
    getDirectory: async () => root,
    findWorktree: async directory => (containsPath(root, directory) ? { root, branch, isProject: true } : undefined),
    queryGit: resolveToUndefined,
    resolve: resolveToUndefined,
    readText: resolveToUndefined,
    listNames: async () => [],
    findUnmetCommands: async ({ commands }) => commands,
  }
}

/** Returns the paths that `git <verb> -z <args>` lists in `directory`. */
export async function listGitPaths(
  workspace: Pick<Workspace, 'queryGit'>,
  directory: string,
  verb: string,
  ...args: string[]
): Promise<string[]> {
  return (await workspace.queryGit(directory, ['--no-literal-pathspecs', verb, '-z', ...args]))?.match(/[^\0]+/g) ?? []
}
