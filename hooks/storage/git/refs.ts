import type { Host } from '../../host.ts'
import { sanitizeFileName } from '../../lib/paths.ts'
import { computeShortHash, ignoreNotFound, listEntries, readIfExists, statIfExists } from '../fs/files.ts'
import { MIB } from '../fs/transactions.ts'
import { type GitFiles, queryGit, type Repo, runGit } from './git.ts'

// Reads branches from git's files. Git is spawned only for a reftable or a large `packed-refs`.

const CREATION_ENTRY_PATTERN = /^0+ \w+ [^\t\n]*\tbranch: Created from.*/

/** Returns the key that identifies `branch` in the records directory. */
export const computeBranchKey = async (branch: string): Promise<string> =>
  `${sanitizeFileName(branch)}-${await computeShortHash(branch)}`

async function listLooseRefs(host: Host, directory: string, prefix = ''): Promise<string[]> {
  const names = (await listEntries(host, directory)).map(({ name, kind }) =>
    kind === 'dir' ? listLooseRefs(host, `${directory}/${name}`, `${prefix}${name}/`) : [prefix + name],
  )
  return (await Promise.all(names)).flat()
}

/** Returns a map from branch key to branch name. */
export async function listBranches(
  repo: Repo,
  { commonDirectory, isReftable }: GitFiles,
): Promise<Map<string, string>> {
  const looseNames = isReftable ? [] : await listLooseRefs(repo.host, `${commonDirectory}/refs/heads`)
  // Git packs a ref before it deletes the loose file, so reading loose refs first misses none.
  const packedRefsPath = `${commonDirectory}/packed-refs`
  const packedRefs =
    isReftable || ((await statIfExists(repo.host, packedRefsPath))?.size ?? 0) > MIB
      ? await runGit(repo, ['for-each-ref', '--format= %(refname)', 'refs/heads'])
      : await readIfExists(repo.host, packedRefsPath)
  const names = looseNames.concat(packedRefs?.match(/(?<= refs\/heads\/).+/g) ?? [])
  return new Map(await Promise.all(names.map(async name => [await computeBranchKey(name), name] as const)))
}

/**
 * Reads the reflog of `branch`. `creationHash` distinguishes it from an earlier branch with the same name.
 * `formerKeys` are the keys of its previous names, newest first.
 */
export async function readBranchHistory(
  repo: Repo,
  { commonDirectory, isReftable }: GitFiles,
  branch: string,
): Promise<{ creationHash?: string; formerKeys: string[] }> {
  const reflog = isReftable
    ? (await queryGit(repo, ['log', '-g', '--format=0 %H -%x09%gs', `refs/heads/${branch}`, '--']))
        ?.trim()
        .split('\n')
        .reverse()
        .join('\n')
    : await ignoreNotFound(repo.host.read(`${commonDirectory}/logs/refs/heads/${branch}`, { offset: 0, length: MIB }))
  const formerNames = reflog?.match(/(?<=\tBranch: renamed refs\/heads\/)\S+/gi) ?? []
  const creationEntry = CREATION_ENTRY_PATTERN.exec(reflog ?? '')?.[0]
  return {
    creationHash: creationEntry && (await computeShortHash(creationEntry)),
    formerKeys: await Promise.all(formerNames.reverse().map(computeBranchKey)),
  }
}
