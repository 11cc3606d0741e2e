import type { Head } from '../../core/git/status.ts'
import { formatError } from '../../lib/errors.ts'
import { readIfExists, statIfExists } from '../fs/files.ts'
import { raceTimeout } from '../fs/timers.ts'
import { type GitFiles, queryGit } from '../git/git.ts'
import { computeBranchKey } from '../git/refs.ts'
import type { Project } from './project.ts'

const GIT_TIMEOUT_MS = 500

/** The fallback for a non-ASCII branch name or a reftable, for which `host.detectRepository` cannot read HEAD. */
async function queryHead(project: Project, git: GitFiles): Promise<Omit<Head, 'key'>> {
  const { host } = project
  const queryWithTimeout = async (...args: string[]) => {
    const query = queryGit(project, args).catch(error => project.report(formatError(error)))
    return (await raceTimeout(host, GIT_TIMEOUT_MS, query))?.trim()
  }
  const [reference, revision] = await Promise.all([
    git.isReftable ? queryWithTimeout('symbolic-ref', '-q', 'HEAD') : readIfExists(host, git.headFile),
    queryWithTimeout('rev-parse', '-q', '--verify', 'HEAD'),
  ])
  return { branch: /refs\/heads\/(.+)/.exec(reference ?? '')?.[1], revision }
}

export async function readHead(project: Project): Promise<Head> {
  const { git, host, root, tree } = project
  const repository = git && (await host.detectRepository(root))
  const needsGitQuery = git && (git.isReftable || !(repository?.branch || repository?.revision))
  const { branch, revision } = needsGitQuery
    ? await queryHead(project, git)
    : { branch: repository?.branch ?? undefined, revision: repository?.revision ?? undefined }
  return {
    branch,
    revision,
    key: branch ? await computeBranchKey(branch) : `no-branch-${tree}`,
  }
}

/** Calls `onChange` after a checkout, a `git init`, or the removal of the project directory. */
export function readHeadIfChanged(project: Project, onChange: () => Promise<void>): Promise<void> {
  return project.fileCache.readIfChanged('head', [project.git?.headFile ?? `${project.root}/.git/HEAD`], onChange)
}

export async function hasBecomeRepository({ git, host, root }: Project): Promise<boolean> {
  return !git && (await statIfExists(host, `${root}/.git/HEAD`)) !== undefined
}
