import { getRelativePath, resolvePath } from '../../lib/paths.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { basename, dirname } from '../../packages/index.ts'
import type { GuardOf } from '../schemas/rules.ts'
import type { FileChange } from './file-changes.ts'
import { EXTERNAL_GLOB, getLiteralPrefix, matchesGlob } from './globs.ts'
import { addsForbiddenText } from './patterns.ts'
import { resolveTypedPath } from './resolve-steps.ts'
import type { Workspace } from './workspace.ts'

export type FileGuard = GuardOf<'path' | 'content'>

/** One spelling of a changed path. `relativePath` is from the root of its worktree, and undefined outside the project. */
export type LocatedChange = FileChange & { relativePath?: string }

const WORKTREE_PREFIX = /^\.claude\/worktrees\/[^/]+\//
/** Past this many changes, the rest are compared as they are spelled. */
const MAX_RESOLVED_COUNT = 200

/** Asks the file system whether the root also exists under a name in another case. */
async function ignoresCase({ root, resolve }: Workspace): Promise<boolean> {
  const otherSpelling = root === root.toUpperCase() ? root.toLowerCase() : root.toUpperCase()
  return /^[a-z]:/i.test(root) || (await resolve(otherSpelling)) !== undefined
}

/** Returns `path` with the links in its existing part resolved. */
async function resolveLinks(workspace: Workspace, path: string): Promise<string> {
  const parent = dirname(path)
  const realPath = (await workspace.resolve(path))?.realPath
  return (
    realPath ??
    (parent.length < path.length && parent !== '.'
      ? resolvePath(await resolveLinks(workspace, parent), basename(path))
      : path)
  )
}

async function findRelativePath(workspace: Workspace, path: string): Promise<string | undefined> {
  const { root } = workspace
  const isOtherCase = !path.startsWith(root) && path.toLowerCase().startsWith(`${root.toLowerCase()}/`)
  const spelling = isOtherCase && (await ignoresCase(workspace)) ? root + path.slice(root.length) : path
  const relativePath = getRelativePath(root.normalize(), spelling.normalize())
  if (relativePath !== undefined) return relativePath.replace(WORKTREE_PREFIX, '')
  for (let directory = dirname(path); directory.length > 3; directory = dirname(directory)) {
    const worktree = await workspace.findWorktree(directory)
    if (worktree) return worktree.isProject ? getRelativePath(worktree.root, path) : undefined
  }
  return undefined
}

/** Returns each of `changes` as it is spelled and, if a link is involved, as it resolves. */
export async function locateChanges(workspace: Workspace, changes: readonly FileChange[]): Promise<LocatedChange[]> {
  const located = changes.map(async (change, index) => {
    const { path, access } = change
    // Deleting or staging a link does not affect its target.
    const realPath =
      index >= MAX_RESOLVED_COUNT
        ? path
        : access === 'delete' || access === 'stage'
          ? resolvePath(await resolveLinks(workspace, dirname(path)), basename(path))
          : await resolveLinks(workspace, path)
    return Promise.all(
      removeDuplicates([path, realPath]).map(async spelling => ({
        ...change,
        path: spelling,
        relativePath: await findRelativePath(workspace, spelling),
      })),
    )
  })
  return (await Promise.all(located)).flat()
}

function isCovered(
  workspace: Workspace,
  { globs, except }: FileGuard,
  change: LocatedChange,
  isCaseSensitive: boolean,
): boolean {
  const { path, relativePath, access } = change
  const matchesPath = (glob: string) =>
    (relativePath !== undefined && matchesGlob(glob, relativePath, isCaseSensitive)) ||
    (EXTERNAL_GLOB.test(glob) &&
      matchesGlob(
        `./${resolveTypedPath(workspace, workspace.root, glob).replace(/^\//, '')}`,
        path.replace(/^\//, ''),
        isCaseSensitive,
      ))
  // Deleting a directory also deletes a guarded path inside it that git ignores.
  const deletesAncestor = (glob: string) =>
    access === 'delete' && !glob.includes('*') && glob.startsWith(`${relativePath}/`)
  return globs.some(glob => matchesPath(glob) || deletesAncestor(glob)) && !except?.some(matchesPath)
}

/** Returns true if a change that `guard` covers only when case is ignored is to a file that it protects. */
async function isSameFileName(workspace: Workspace, { globs, isTyped }: FileGuard): Promise<boolean> {
  if (await ignoresCase(workspace)) return true
  // "the changelog" means Changelog.md too, unless a path is spelled exactly as the rule has it.
  const prefixes = globs.map(getLiteralPrefix).filter(Boolean)
  return (
    isTyped === true &&
    !(await Promise.all(prefixes.map(prefix => workspace.resolve(`${workspace.root}/${prefix}`)))).some(Boolean)
  )
}

async function isForbidden(
  workspace: Workspace,
  guard: FileGuard,
  { path, access, text, replacedText }: FileChange,
): Promise<boolean> {
  if (guard.type === 'content')
    return text !== undefined && addsForbiddenText(guard, text, replacedText ?? (await workspace.readText(path)) ?? '')
  if (access !== 'write') return guard.access.includes(access)
  return guard.access.includes(/[*?$]/.test(path) || (await workspace.resolve(path)) ? 'modify' : 'create')
}

/** Returns the first of `changes` that breaks `guard`. */
export async function findForbiddenChange(
  workspace: Workspace,
  guard: FileGuard,
  changes: readonly LocatedChange[],
): Promise<LocatedChange | undefined> {
  for (const change of changes) {
    const isProtected =
      isCovered(workspace, guard, change, false) &&
      (isCovered(workspace, guard, change, true) || (await isSameFileName(workspace, guard)))
    if (isProtected && (await isForbidden(workspace, guard, change))) return change
  }
  return undefined
}
