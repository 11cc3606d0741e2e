import { containsPath, expandPath, resolvePath } from '../../lib/paths.ts'
import { basename } from '../../packages/index.ts'
import type { Step } from '../shell/steps.ts'
import { getCommandOperands } from './commands.ts'
import { expandVariables, type Substitution } from './substitutions.ts'
import type { Workspace, Worktree } from './workspace.ts'

// Follows a command line's variables, directories and checkouts.

/** A step with its known variables expanded. `directory` is absolute, and contains `$` if it is unknown. */
export type ResolvedStep = Step & {
  /** `directory` after git's `-C`, `--git-dir` and `--work-tree`. */
  gitDirectory: string
  worktree?: Worktree
  /** The branch that is checked out when the step starts: '' if none, and undefined if that is unknown. */
  branch?: string
}

export const resolveTypedPath = ({ home, root }: Workspace, directory: string, path: string): string =>
  expandPath(resolvePath(directory, path), home, root)

/** Returns the values of the flags in `words` that match `flag`, written as `--flag value` or `--flag=value`. */
export function getFlagValues(words: readonly string[], flag: RegExp): string[] {
  return words.flatMap((word, index) => {
    const { 1: name = '', 2: value } = /^(--[\w-]+)=(.*)/s.exec(word) ?? []
    return flag.test(name) ? (value ?? '') : flag.test(word) ? (words[index + 1] ?? []) : []
  })
}

function getGitDirectory(workspace: Workspace, { words, directory }: Step): string {
  if (words[0] !== 'git') return directory
  const options = words.slice(0, words.indexOf(getCommandOperands(words)[0] ?? ''))
  return getFlagValues(options, /^(?:-C|--git-dir|--work-tree)$/).reduce(
    (parent, path) => resolveTypedPath(workspace, parent, path.replace(/(?:^|(?<=\/))\.git\/?$/, '.')),
    directory,
  )
}

/** Returns the branch that is checked out after `step`. `previousBranch` is what `-` means, if an earlier step set it. */
async function predictBranch(
  workspace: Workspace,
  step: ResolvedStep,
  previousBranch?: string,
): Promise<string | undefined> {
  const { words, branch, gitDirectory } = step
  if (words[0] === 'gh' && words[2] === 'checkout') return undefined
  const [verb, name = words.includes('-') ? '@{-1}' : '', otherName] =
    words[0] === 'git' ? getCommandOperands(words) : []
  if (verb === 'branch' && words.some(word => /^-m$/i.test(word)) && (!otherName || name === branch))
    return otherName ?? name
  if (verb === 'rebase' && otherName && !words.includes('--onto')) return otherName
  if (verb !== 'checkout' && verb !== 'switch') return branch
  const args = words.slice(words.indexOf(verb))
  const [createdBranch] = getFlagValues(args, /^(?:-q?[bBcC]|--create|--force-create|--orphan)$/)
  if (createdBranch) return createdBranch
  if (args.includes('--detach') || args.includes('-d')) return ''
  if (!name || otherName || args.slice(0, -1).includes('--')) return branch
  if (name.includes('$')) return undefined
  if (args.includes('--track') || args.includes('-t')) return name.replace(/^[^/]*\//, '')
  if (name === '@{-1}' && previousBranch) return previousBranch
  const reference = await workspace.queryGit(gitDirectory, [
    'rev-parse',
    '--verify',
    '-q',
    '--symbolic-full-name',
    name,
  ])
  if (reference !== undefined) return /^refs\/heads\/(.+)/.exec(reference)?.[1] ?? ''
  // Git does not know the name yet: it is a path, or a branch that a remote has or an earlier step creates.
  const isPath =
    verb === 'checkout' && (/^\.|\*/.test(name) || (await workspace.resolve(resolvePath(gitDirectory, name))))
  return isPath ? branch : name === '@{-1}' ? undefined : name
}

/** Returns the worktree that `git worktree add` or `git init` would create. */
function predictWorktree(workspace: Workspace, { words, gitDirectory, worktree }: ResolvedStep): Worktree | undefined {
  const [newBranch] = getFlagValues(words, /^-[bB]$/)
  const args = words.filter((_, index) => !/^-[bB]$/.test(words[index - 1] ?? ''))
  const [verb, argument = '.', path = '', revision] = words[0] === 'git' ? getCommandOperands(args) : []
  const root = resolveTypedPath(workspace, gitDirectory, verb === 'init' ? argument : path)
  if (verb === 'init' && root !== worktree?.root) return { root, branch: '', isProject: false }
  if (verb !== 'worktree' || argument !== 'add') return undefined
  const branch = words.includes('--detach') ? '' : (newBranch ?? revision ?? basename(root))
  return { root, branch, isProject: worktree?.isProject === true }
}

/** With `tracksBranches`, git is asked what each checkout does. */
export async function resolveCommandSteps(
  workspace: Workspace,
  steps: readonly Step[],
  substitutions: ReadonlyMap<string, Substitution>,
  tracksBranches: boolean,
): Promise<ResolvedStep[]> {
  const shellDirectory = await workspace.getDirectory()
  const values = new Map([
    ['HOME', workspace.home],
    ['PWD', shellDirectory],
  ])
  const createdWorktrees: Worktree[] = []
  /** The branches that the line has checked out so far, by worktree root. */
  const checkouts = new Map<string | undefined, { current?: string; previous?: string }>()
  const expandWord = (word: string) => expandVariables(word, values)
  const locateStep = async (step: Step): Promise<ResolvedStep> => {
    const gitDirectory = getGitDirectory(workspace, step)
    const isKnown = !gitDirectory.includes('$')
    const worktree =
      createdWorktrees.findLast(({ root }) => containsPath(root, gitDirectory)) ??
      (isKnown ? await workspace.findWorktree(gitDirectory) : undefined)
    const { current } = checkouts.get(worktree?.root) ?? { current: worktree?.branch ?? (isKnown ? '' : undefined) }
    return { ...step, gitDirectory, worktree, branch: current }
  }
  const evaluateSubstitution = async ({ text, file, gitArgs }: Substitution, step: Step) => {
    if (!gitArgs) return text ?? (file ? workspace.readText(resolvePath(step.directory, file)) : step.directory)
    // An earlier step may change the branch, so git's present answer could be out of date.
    if (/^(?:branch|symbolic-ref)|--abbrev-ref HEAD$/.test(gitArgs.join(' ')))
      return (await locateStep({ ...step, words: [] })).branch
    return (await workspace.queryGit(step.directory, gitArgs))?.trim()
  }

  const resolvedSteps: ResolvedStep[] = []
  for (const typedStep of steps) {
    const directory = typedStep.directory
      .split(/\/(?=\$)/)
      .reduce((parent, path) => resolveTypedPath(workspace, parent, expandWord(path) || '/'), shellDirectory)
    const { words, targets, assignments = /^(?:export|local)$/.test(words[0] ?? '') ? words.slice(1) : [] } = typedStep
    const typedText = [...words, ...targets, ...assignments].join(' ')
    values.set('PWD', directory)
    for (const [name, substitution] of substitutions) {
      const value = typedText.includes(name)
        ? await evaluateSubstitution(substitution, { ...typedStep, directory })
        : undefined
      if (value !== undefined) values.set(name, value)
    }
    const step = await locateStep({
      ...typedStep,
      directory,
      words: words.map(expandWord),
      targets: targets.map(expandWord),
    })
    values.set('PWD', shellDirectory)
    for (const assignment of assignments)
      values.set(assignment.replace(/=.*/s, ''), expandWord(assignment.replace(/^\w+=/, '')))
    resolvedSteps.push(step)
    const created = predictWorktree(workspace, step)
    if (created) createdWorktrees.push(created)
    const root = step.worktree?.root
    const branch = tracksBranches ? await predictBranch(workspace, step, checkouts.get(root)?.previous) : step.branch
    if (branch !== step.branch) checkouts.set(root, { current: branch, previous: step.branch })
  }
  return resolvedSteps
}
