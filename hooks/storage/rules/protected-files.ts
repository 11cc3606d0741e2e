import type { FileGuard } from '../../core/rules/file-guards.ts'
import { getLiteralPrefix, matchesGlob } from '../../core/rules/globs.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { basename } from '../../packages/index.ts'
import { getFileFingerprint, statIfExists } from '../fs/files.ts'
import { queryGit, type Repo } from '../git/git.ts'
import { readSmallFile } from './rule-files.ts'

// Reads the protected files that may differ from a revision. Every other protected file has that revision's content.

/** `text` is undefined for a file that is too large to read. */
export type FileVersion = { fingerprint: string; text?: string }
/** By path from the root. A deleted file has an undefined version. */
export type FileVersions = Map<string, FileVersion | undefined>

/** Past this many files, only their sizes and times are compared. */
const MAX_READ_COUNT = 200
const MAX_FILE_COUNT = 5000

export const listPaths = async (repo: Repo, ...args: string[]): Promise<string[]> =>
  (await queryGit(repo, args))?.match(/[^\0]+/g) ?? []

/** Lists the ignored files that one of `globs` names, as `.env` and `dist/` do and `*.js` does not. */
async function listIgnoredPaths(repo: Repo, globs: readonly string[]): Promise<string[]> {
  const isNamed = (entry: string) =>
    globs.some(glob => glob.includes(basename(entry)) || (getLiteralPrefix(glob) && matchesGlob(glob, entry)))
  const entries = (await listPaths(repo, 'ls-files', '-zoi', '--exclude-standard', '--directory')).filter(isNamed)
  return entries.length > 0 ? listPaths(repo, 'ls-files', '-zo', '--', ...entries.slice(0, MAX_READ_COUNT)) : []
}

export async function readFileVersions(repo: Repo, paths: readonly string[]): Promise<FileVersions> {
  const entries = paths.map(async (path, index) => {
    const stat = await statIfExists(repo.host, `${repo.root}/${path}`)
    const text = stat && index < MAX_READ_COUNT ? await readSmallFile(repo.host, `${repo.root}/${path}`) : undefined
    return [path, stat && { fingerprint: getFileFingerprint(stat), text }] as const
  })
  return new Map(await Promise.all(entries))
}

/** Lists the files that `guards` may cover and that may differ from `revision`. Returns undefined past `MAX_FILE_COUNT`. */
export async function listProtectedPaths(
  repo: Repo,
  revision: string,
  guards: readonly FileGuard[],
): Promise<string[] | undefined> {
  const globs = guards.flatMap(guard => guard.globs)
  const lists = await Promise.all([
    listPaths(repo, 'diff-index', '-z', '--name-only', '--no-renames', '--ignore-submodules', revision, '--'),
    listPaths(repo, 'ls-files', '-zo', '--exclude-standard'),
    listIgnoredPaths(repo, globs),
  ])
  const paths = removeDuplicates(lists.flat()).filter(path => globs.some(glob => matchesGlob(glob, path)))
  return paths.length > MAX_FILE_COUNT ? undefined : paths
}

/** Returns undefined if `revision` has no such file. */
export async function readCommittedVersion(
  repo: Repo,
  revision: string,
  path: string,
): Promise<FileVersion | undefined> {
  const text = await queryGit(repo, ['cat-file', '--filters', `${revision}:${path}`])
  return text === undefined ? undefined : { fingerprint: revision, text }
}
