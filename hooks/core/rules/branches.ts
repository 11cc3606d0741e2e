import type { Operation } from '../schemas/rules.ts'
import { getCommandOperands } from './commands.ts'
import { getFlagValues, type ResolvedStep } from './resolve-steps.ts'
import type { Workspace } from './workspace.ts'

/** A pull request's command seldom names its base, which is nearly always the default branch. */
const DEFAULT_BRANCHES = ['main', 'master']

/** Returns the remote branch that `branch` is pushed to or tracks, such as `origin/main`, or '' if git knows none. */
async function readRemoteBranch(
  workspace: Workspace,
  step: ResolvedStep,
  field: 'push' | 'upstream',
  branch: string,
): Promise<string> {
  const args = ['for-each-ref', '--count=1', `--format=%(${field}:lstrip=2)`, `refs/heads/${branch}`]
  return (await workspace.queryGit(step.gitDirectory, args))?.trim() ?? ''
}

function resolvePushTargets(
  workspace: Workspace,
  step: ResolvedStep,
  isForceOnly: boolean,
): Promise<(string | undefined)[]> {
  const { words, branch } = step
  const forcedRefs = words.filter(word => /^\+\S/.test(word))
  const namedRefs = [...(isForceOnly && forcedRefs.length > 0 ? [] : getCommandOperands(words).slice(2)), ...forcedRefs]
  const defaultRef =
    words.includes('--all') || words.includes('--mirror') ? '*' : words.includes('--tags') ? ':' : 'HEAD'
  return Promise.all(
    (namedRefs.length > 0 ? namedRefs : [defaultRef]).map(async ref => {
      const name = ref.replace(/^\+?(?:.*:)?(?:refs\/)?(?:heads\/)?/, '')
      const isHead = /^(?:HEAD|@)$/.test(name)
      const target = isHead ? branch : name
      // Git's configuration can send a branch to one of another name.
      if (!target || /[:*$]/.test(ref) || (isHead && namedRefs.length > 0)) return target
      return (await readRemoteBranch(workspace, step, 'push', target)).replace(/^[^/]*\//, '') || target
    }),
  )
}

/** Returns true if a `git merge` or `git pull` only updates the branch from its own upstream. */
async function isUpstreamUpdate(workspace: Workspace, step: ResolvedStep): Promise<boolean> {
  const { words, branch, gitDirectory } = step
  if (!branch || words.includes('--no-ff')) return false
  const [verb, ...names] = getCommandOperands(words)
  const upstream = (await readRemoteBranch(workspace, step, 'upstream', branch)) || `origin/${branch}`
  const source = names.join('/').replace(/^(?:@\{u(?:pstream)?\})?$/, () => upstream)
  if (source !== upstream) return verb === 'pull' && names[1] === branch
  if (verb === 'pull' || words.includes('--ff-only')) return true
  return !Number(await workspace.queryGit(gitDirectory, ['rev-list', '--count', `${upstream}..refs/heads/${branch}`]))
}

/**
 * Returns the branches that `operation` changes in `step`. `*` is every branch, and undefined is one that cannot be
 * resolved. The list is empty if the step turns out not to be that operation.
 */
export async function resolveChangedBranches(
  workspace: Workspace,
  step: ResolvedStep,
  operation: Operation,
): Promise<(string | undefined)[]> {
  const { words, branch } = step
  if (words[0] !== 'git') {
    if (!/merge|PullRequest/.test(operation)) return [branch ?? '']
    const bases = getFlagValues(words, /^(?:-B|--base|--target-branch)$/)
    return bases.length > 0 ? bases : DEFAULT_BRANCHES
  }
  if (operation === 'merge' && (await isUpstreamUpdate(workspace, step))) return []
  const [verb, , rebasedBranch] = getCommandOperands(words)
  const branches =
    verb === 'push'
      ? await resolvePushTargets(workspace, step, operation === 'forcePush')
      : [(verb === 'rebase' && !words.includes('--onto') && rebasedBranch) || branch]
  return branches.map(name => (name?.includes('$') ? undefined : name))
}
