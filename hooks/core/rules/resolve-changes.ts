import { resolvePath } from '../../lib/paths.ts'
import { basename, dirname } from '../../packages/index.ts'
import { getCommandFlags, getCommandOperands } from './commands.ts'
import { detectOperandChanges, detectOutputChanges, type FileChange, getPrintedText } from './file-changes.ts'
import { matchesGlob } from './globs.ts'
import { getFlagValues, type ResolvedStep, resolveTypedPath } from './resolve-steps.ts'
import { listGitPaths, type Workspace } from './workspace.ts'

// Resolves the files that a step names to the absolute paths that it would change.

const MAX_EXPANSION_COUNT = 200
/** Matches a git command after which the index no longer shows what a later commit takes. */
const UNSTAGE_COMMAND = /^git (?:.* )?(?:reset|restore|rm|stash|commit)(?: |$)/
/** The flags of `git commit` that take a value, other than those that every git command shares. */
const COMMIT_VALUED_FLAG =
  /^(?:-[a-z]+[mF]|-t|--(?:file|author|date|fixup|squash|trailer|template|cleanup|re\w+-message))$/

/** Expands the braces and wildcards in the absolute `path`. As in the shell, a pattern that matches nothing stays. */
async function expandShellGlob(workspace: Workspace, path: string): Promise<string[]> {
  if (!/[*?[{]/.test(path)) return [path]
  const pattern = basename(path)
  const parents = (await expandShellGlob(workspace, dirname(path))).slice(0, MAX_EXPANSION_COUNT)
  const expansions = parents.map(async parent => {
    const names = /[*?[{]/.test(pattern) ? await workspace.listNames(parent) : []
    const isVisible = (name: string) => !name.startsWith('.') || pattern.startsWith('.')
    const matches = names.filter(name => isVisible(name) && matchesGlob(`./${pattern}`, name, true))
    return (matches.length > 0 ? matches : [pattern]).map(name => `${parent}/${name}`)
  })
  return (await Promise.all(expansions)).flat()
}

async function listAbsolutePaths(
  workspace: Workspace,
  directory: string,
  verb: string,
  ...args: string[]
): Promise<string[]> {
  return (await listGitPaths(workspace, directory, verb, ...args)).map(path => resolvePath(directory, path))
}

/** Returns `change` for each file that it reaches: through a shell glob, or as the contents of a directory. */
async function expandChange(workspace: Workspace, directory: string, change: FileChange): Promise<FileChange[]> {
  const { source, access } = change
  const typedPath = resolveTypedPath(workspace, directory, change.path)
  const isIntoDirectory =
    source && (/\/$|^\.$/.test(change.path) || (await workspace.resolve(typedPath))?.kind === 'dir')
  if (isIntoDirectory) {
    const sources = await expandShellGlob(workspace, resolveTypedPath(workspace, directory, source))
    return sources.map(path => ({ access, path: resolvePath(typedPath, basename(path)) }))
  }
  const expansions = (await expandShellGlob(workspace, typedPath)).map(async (path, index) => {
    const stat = access === 'delete' && index < MAX_EXPANSION_COUNT ? await workspace.resolve(path) : undefined
    const isDirectory = stat?.kind === 'dir' && (!stat.isLink || change.path.endsWith('/'))
    const contents = isDirectory
      ? await listAbsolutePaths(workspace, path, 'ls-files', '-co', '--exclude-standard')
      : []
    return [path, ...contents].map(file => ({ ...change, path: file }))
  })
  return (await Promise.all(expansions)).flat()
}

/** Returns the files that `git checkout` or `git restore` would overwrite. `operands` may start with a revision. */
async function resolveRestoredFiles(workspace: Workspace, step: ResolvedStep, operands: string[]): Promise<string[]> {
  const { words, gitDirectory } = step
  const [first = ''] = operands
  const isRevision =
    words.includes('checkout') &&
    (words.includes('--')
      ? words.indexOf(first) < words.indexOf('--')
      : (await workspace.queryGit(gitDirectory, ['rev-parse', '--verify', '-q', `${first}^{commit}`])) !== undefined ||
        !(await workspace.resolve(resolvePath(gitDirectory, first))))
  const revisions = isRevision
    ? [first]
    : getFlagValues(words, /^(?:-s|--source)$/).filter(name => !name.startsWith('-'))
  const paths = operands.filter(operand => !revisions.includes(operand))
  if (paths.length === 0) return []
  const differing = await listAbsolutePaths(
    workspace,
    gitDirectory,
    'diff',
    '--name-only',
    '--relative',
    ...revisions,
    '--',
    ...paths,
  )
  return [...paths.map(path => resolveTypedPath(workspace, gitDirectory, path)), ...differing]
}

/** Returns the text that `step` reads from a heredoc or from the step before it in `earlierSteps`. */
export function getInputText(step: ResolvedStep, earlierSteps: readonly ResolvedStep[]): string | undefined {
  const previous = earlierSteps.at(-1)
  return step.input ?? (previous?.filters[0] && getPrintedText(previous))
}

export async function resolveFileChanges(
  workspace: Workspace,
  step: ResolvedStep,
  earlierSteps: readonly ResolvedStep[],
): Promise<FileChange[]> {
  const named = detectOperandChanges(step.words)
  const isRestore = step.words[0] === 'git' && named[0]?.access === 'modify'
  const restored = isRestore
    ? await resolveRestoredFiles(
        workspace,
        step,
        named.map(({ path }) => path),
      )
    : []
  const changes = await Promise.all([
    ...detectOutputChanges(step, getInputText(step, earlierSteps)).map(change =>
      expandChange(workspace, step.directory, change),
    ),
    ...(isRestore ? [] : named).map(change => expandChange(workspace, step.gitDirectory, change)),
  ])
  return [...changes.flat(), ...restored.map((path): FileChange => ({ path, access: 'modify' }))]
}

/** Returns the files that a `git add` or `git commit` names or would take. Removing a file from git is not staging it. */
export async function resolveStagedFiles(
  workspace: Workspace,
  { words, gitDirectory, worktree }: ResolvedStep,
  earlierSteps: readonly ResolvedStep[],
): Promise<string[]> {
  const args = words.filter((_, index) => !COMMIT_VALUED_FLAG.test(words[index - 1] ?? ''))
  const [verb = '', ...pathspecs] =
    words[0] === 'git' ? getCommandOperands(args.map(word => word.replace(/^(-[a-z]+)[mF]$/, '$1'))) : []
  if (!/^(?:add|stage|commit)$/.test(verb)) return []
  const named = pathspecs
    .filter(path => !/^:|^\.$/.test(path))
    .map(path => resolveTypedPath(workspace, gitDirectory, path))
  const isOutdated = earlierSteps.some(
    step => UNSTAGE_COMMAND.test(step.words.join(' ')) || step.targets.join().includes('.gitignore'),
  )
  if (!worktree || isOutdated) return named
  const flags = getCommandFlags(words).join(' ')
  const isCommit = verb === 'commit'
  const takesAll = /(?:^| )(?:-[aAu]|--all|--update)\b/.test(flags)
  const untracked =
    isCommit || /(?:^| )(?:-u|--update)\b/.test(flags)
      ? []
      : /(?:^| )(?:-f|--force)\b/.test(flags)
        ? ['-o']
        : ['-o', '--exclude-standard']
  const listFiles = (...listArgs: string[]) =>
    listAbsolutePaths(
      workspace,
      gitDirectory,
      'ls-files',
      ...listArgs,
      '--',
      ...(pathspecs.length > 0 ? pathspecs : [':/']),
    )
  const [changed, deleted, staged] = await Promise.all([
    pathspecs.length > 0 || takesAll ? listFiles('-m', ...untracked) : [],
    listFiles('-d'),
    isCommit && pathspecs.length === 0
      ? listAbsolutePaths(workspace, worktree.root, 'diff', '--cached', '--name-only', '--diff-filter=d')
      : [],
  ])
  // A named directory counts through the files that git would take from it, if there are any.
  const kinds = await Promise.all(named.map(async path => (await workspace.resolve(path))?.kind))
  const namedFiles = named.filter((_, index) => kinds[index] !== 'dir' || changed.length === 0)
  return [...new Set([...namedFiles, ...changed, ...staged]).difference(new Set(deleted))]
}
