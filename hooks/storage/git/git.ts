import type { Commit } from '../../core/git/status.ts'
import type { UnfinishedBranch } from '../../core/schemas/project.ts'
import { formatError, UserError } from '../../lib/errors.ts'
import { collapseLines, removeDuplicates, splitLines, truncateText } from '../../lib/text.ts'
import { type Store, statIfExists } from '../fs/files.ts'
import { type ProcessResult, runProcess } from '../fs/process.ts'

/** A worktree. `git` is undefined outside a repository. */
export type Repo = Store & { root: string; git?: GitFiles }
export type GitFiles = {
  /** The git directory of this worktree. `commonDirectory` is shared by all worktrees. */
  directory: string
  commonDirectory: string
  /** Changes on a checkout. */
  headFile: string
  /** Changes on a commit. */
  reflogFile: string
  isReftable: boolean
}

/** `input` is the standard input. */
type GitOptions = { timeoutMs?: number; env?: Record<string, string>; input?: string }

const GIT_TIMEOUT_MS = 5000
/**
 * Disables optional lock files and pathspec globbing. `GIT_REFLOG_ACTION` identifies nowband's commits in the reflog.
 */
const GIT_ENVIRONMENT = { GIT_OPTIONAL_LOCKS: '0', GIT_LITERAL_PATHSPECS: '1', GIT_REFLOG_ACTION: 'nowband' }

/** Returns stdout, or undefined for a non-zero exit code. Throws a `UserError` if git cannot start or times out. */
export async function queryGit(repo: Repo, args: string[]): Promise<string | undefined> {
  const { exitCode, stdout } = await spawnGit(repo, args)
  return exitCode === 0 ? stdout : undefined
}

/** Like `queryGit`, but also throws a `UserError` for a non-zero exit code. */
export async function runGit(repo: Repo, args: string[], options?: GitOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await spawnGit(repo, args, options)
  if (exitCode !== 0)
    throw new UserError(`git ${args[0]} failed: ${truncateText(collapseLines(stderr || stdout), 200)}`)
  return stdout
}

async function spawnGit(
  { host, root }: Repo,
  args: string[],
  { timeoutMs = GIT_TIMEOUT_MS, env, input }: GitOptions = {},
): Promise<ProcessResult> {
  const result = await runProcess(
    host,
    { argv: ['git', ...args], cwd: root, env: { ...GIT_ENVIRONMENT, ...env }, input },
    timeoutMs,
  ).catch(error => {
    throw new UserError(
      `git could not be started in ${root}: ${formatError(error).replace(/^.*?failed to start: /, '')}`,
    )
  })
  if (!result) throw new UserError(`git did not answer within ${timeoutMs / 1000} seconds.`)
  return result
}

/** Returns the paths with staged or unstaged changes, limited to `pathspecs` unless that is empty. */
export async function listChangedPaths(repo: Repo, pathspecs: string[] = []): Promise<string[]> {
  const output = await runGit(repo, [
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=all',
    '--',
    ...pathspecs,
  ])
  // A file that was removed from the index and created again is listed as both deleted and untracked.
  return removeDuplicates(output.match(/[^\0]+/g)?.map(entry => entry.slice(3)) ?? [])
}

/** Returns up to `maxCount` non-merge commits, newest first, or undefined if a revision is unknown. */
export async function listCommits(repo: Repo, revisions: string[], maxCount: number): Promise<Commit[] | undefined> {
  const output = await queryGit(repo, [
    'log',
    '--no-merges',
    '--no-show-signature',
    `-n${maxCount}`,
    '--format=%H %at %ct %s',
    ...revisions,
    '--',
  ])
  return output?.split('\n').flatMap(line => {
    const [, sha, authorSeconds, commitSeconds, subject = ''] = /^(\w+) (\d+) (\d+) (.*)$/s.exec(line) ?? []
    return sha
      ? {
          sha,
          authoredAt: Number(authorSeconds) * 1000,
          committedAt: Number(commitSeconds) * 1000,
          subject: collapseLines(subject),
        }
      : []
  })
}

export async function isShallowClone({ host, git }: Repo): Promise<boolean> {
  return (await statIfExists(host, `${git?.commonDirectory}/shallow`)) !== undefined
}

/**
 * Returns the mtime of `path` if it has uncommitted changes, or else its last commit time, because a clone resets
 * mtimes.
 */
export async function getLastChangeTime(repo: Repo, path: string): Promise<number> {
  const { mtimeMs } = await repo.host.stat(path)
  if (!repo.git || (await listChangedPaths(repo, [path])).length > 0) return mtimeMs
  const commitSeconds = await queryGit(repo, ['log', '-1', '--no-show-signature', '--format=%ct', '--', path])
  return Number(commitSeconds) * 1000 || mtimeMs
}

/** Returns true if `path` is tracked, and the author of its last commit does not have the configured `user.email`. */
export async function isLastCommittedByOther(repo: Repo, path: string): Promise<boolean> {
  if (!(await runGit(repo, ['ls-files', '--', path]))) return false
  const [authorEmail, userEmail = ''] = await Promise.all([
    runGit(repo, ['log', '-1', '--no-show-signature', '--format=%ae', '--ignore-missing', 'HEAD', '--', path]),
    queryGit(repo, ['config', 'user.email']),
  ])
  return authorEmail !== '' && authorEmail.toLowerCase() !== userEmail.toLowerCase()
}

/** Counts the commits of HEAD that no remote has. Returns undefined if there is no remote, or no commit. */
export async function countUnpushedCommits(repo: Repo): Promise<number | undefined> {
  if (!(await queryGit(repo, ['remote']))) return undefined
  const count = await queryGit(repo, ['rev-list', '--count', 'HEAD', '--not', '--remotes', '--'])
  return count === undefined ? undefined : Number(count)
}

/** Returns true if `base` has `ref`'s version of every file that `ref` changed, as after a squash merge. */
async function isContentMerged(repo: Repo, base: string, ref: string): Promise<boolean> {
  const listPaths = async (range: string) =>
    new Set(splitLines((await queryGit(repo, ['diff', '--name-only', '--no-renames', range, '--'])) ?? ''))
  const [changed, different] = await Promise.all([listPaths(`${base}...${ref}`), listPaths(`${base}..${ref}`)])
  return changed.isDisjointFrom(different)
}

/** Returns true if `base` contains `commit`, by ancestry or by content. An empty or unknown commit has no content. */
export async function isCommitMerged(repo: Repo, base: string, commit: string): Promise<boolean> {
  if ((await queryGit(repo, ['merge-base', '--is-ancestor', commit, base])) !== undefined) return true
  const changedPaths = await queryGit(repo, ['diff', '--name-only', `${base}...${commit}`, '--'])
  return Boolean(changedPaths) && isContentMerged(repo, base, commit)
}

/**
 * Returns the branches with work after `sinceMs` that the default branch lacks, newest first, each with its last
 * commit's subject. A branch whose upstream was deleted counts as merged.
 */
export async function listUnmergedBranches(repo: Repo, maxCount: number, sinceMs: number): Promise<UnfinishedBranch[]> {
  const listRefs = async (...args: string[]) => splitLines((await queryGit(repo, ['for-each-ref', ...args])) ?? '')
  const defaults = await listRefs('--format=%(refname)', 'refs/heads/main', 'refs/heads/master', 'refs/remotes/*/HEAD')
  const bases = defaults.length > 0 ? defaults : ['HEAD']
  const lines = await listRefs(
    '--sort=-committerdate',
    `--count=${maxCount}`,
    '--format=%(committerdate:unix)%00%(refname:lstrip=2)%00%(upstream:track)%00%(subject)',
    ...bases.map(ref => `--no-merged=${ref}`),
    'refs/heads',
  )
  const branches: UnfinishedBranch[] = []
  for (const line of lines) {
    const [seconds, branch = '', tracking, summary = ''] = line.split('\0')
    const at = Number(seconds) * 1000
    if (at > sinceMs && tracking !== '[gone]' && !(await isContentMerged(repo, bases[0] ?? '', `refs/heads/${branch}`)))
      branches.push({ branch, at, summary })
  }
  return branches
}
