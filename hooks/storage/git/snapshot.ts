import type { Snapshot } from '../../core/schemas/log.ts'
import * as paths from '../../core/schemas/paths.ts'
import { splitLines } from '../../lib/text.ts'
import { computeShortHash, createRandomName, ignoreNotFound, statIfExists } from '../fs/files.ts'
import { queryGit, type Repo, runGit } from './git.ts'

// A snapshot identifies a worktree's content by how it differs from a revision. Nothing in the repository is written.

/** Past this many changed or untracked files, there is no snapshot. */
export const MAX_SNAPSHOT_PATH_COUNT = 10_000
export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904'
const SUBMODULE_MODE = '160000'
/** One entry of `git diff-index -z`, such as `:100644 100644 <old id> <new id> M\0src/a.ts\0`. */
const DIFF_ENTRY = /:\d+ (?<mode>\d+) (?<oldId>\w+) (?<newId>\w+) \w+\0(?<path>[^\0]+)/g
/** One entry of `git ls-files -sz`, such as `100644 <id> 0\tsrc/a.ts\0`. */
const INDEX_ENTRY = /\d+ (?<id>\w+) \d\t(?<path>[^\0]+)/g

/** Returns false for a path whose content no test depends on. */
type PathFilter = (path: string) => boolean
type Difference = Pick<Snapshot, 'digest' | 'isClean'>

/** Returns git's object id for each of `files` that exists. A throwaway index handles links, filters and any file name. */
async function hashFiles(repo: Repo, files: readonly string[]): Promise<Map<string, string>> {
  if (files.length === 0) return new Map()
  const indexFile = `${paths.getTemporaryDirectory(repo)}/${createRandomName()}`
  // Git creates no parent directory, and rejects an empty index file.
  await repo.host.write(`${paths.getTemporaryDirectory(repo)}/index`, '')
  const env = { GIT_INDEX_FILE: indexFile }
  try {
    const args = [
      '-c',
      'core.splitIndex=false',
      '-c',
      'core.safecrlf=false',
      'update-index',
      '--add',
      '--remove',
      '--replace',
      '--info-only',
      '-z',
      '--stdin',
    ]
    await runGit(repo, args, { env, input: files.join('\0') })
    const entries = (await runGit(repo, ['ls-files', '-sz'], { env })).matchAll(INDEX_ENTRY)
    return new Map(Array.from(entries, ({ groups }) => [groups?.path ?? '', groups?.id ?? '']))
  } finally {
    await ignoreNotFound(repo.host.remove(indexFile))
  }
}

/** Returns undefined if `revision` is unknown or more than `MAX_SNAPSHOT_PATH_COUNT` files may differ from it. */
export async function computeDifference(
  repo: Repo,
  revision: string,
  isCode: PathFilter,
): Promise<Difference | undefined> {
  // Unlike `git diff`, `diff-index` never locks the index. It also lists files whose timestamps alone have changed.
  const [diff, others] = await Promise.all([
    queryGit(repo, ['diff-index', '-z', '--no-renames', '--ignore-submodules=none', revision, '--']),
    runGit(repo, ['ls-files', '-z', '--others', '--exclude-standard']),
  ])
  const entries = Array.from(diff?.matchAll(DIFF_ENTRY) ?? [], ({ groups }) => groups ?? {})
  const tracked = new Map(entries.map(entry => [entry.path ?? '', entry]))
  // A trailing slash marks a nested repository.
  const untracked = new Set(others.split('\0').filter(path => path !== '' && !path.endsWith('/')))
  const files = [...untracked.union(new Set(tracked.keys()))].filter(isCode).sort()
  if (diff === undefined || files.length > MAX_SNAPSHOT_PATH_COUNT) return undefined
  const isOnDiskOnly = (path: string) => {
    const { mode, newId = '' } = tracked.get(path) ?? {}
    return untracked.has(path) || (Number(mode) !== 0 && !/[^0]/.test(newId))
  }
  const ids = await hashFiles(repo, files.filter(isOnDiskOnly))
  const changes: string[] = []
  let isClean = true
  for (const path of files) {
    const { mode, oldId, newId } = tracked.get(path) ?? {}
    const submodule =
      mode === SUBMODULE_MODE && (await computeDifference({ ...repo, root: `${repo.root}/${path}` }, 'HEAD', isCode))
    const id = (ids.get(path) ?? newId) + (submodule && !submodule.isClean ? submodule.digest : '')
    if (id === oldId) continue
    changes.push(path, id)
    isClean &&= oldId === undefined
  }
  return { digest: await computeShortHash(changes.join('\0')), isClean }
}

/** Returns undefined past `MAX_SNAPSHOT_PATH_COUNT`. */
export async function takeSnapshot(repo: Repo, isCode: PathFilter): Promise<Snapshot | undefined> {
  const refs = await runGit(repo, ['cat-file', '--batch-check=%(objectname)'], { input: 'HEAD\nrefs/stash\n' })
  const [revision = EMPTY_TREE, stash] = splitLines(refs).map(line => (line.endsWith(' missing') ? undefined : line))
  const difference = await computeDifference(repo, revision, isCode)
  return difference && { revision, stash, ...difference }
}

/** Returns those of `files`, which are relative to the worktree root, that exist. */
export async function filterExistingPaths({ host, root }: Repo, files: readonly string[]): Promise<string[]> {
  const stats = await Promise.all(files.map(file => statIfExists(host, `${root}/${file}`)))
  return files.filter((_, index) => stats[index])
}
