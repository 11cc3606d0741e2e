import * as paths from '../../core/schemas/paths.ts'
import { FORMAT_VERSION, isStoredManifest, type ProjectManifest } from '../../core/schemas/project.ts'
import { parseJson } from '../../core/schemas/schema.ts'
import type { Host } from '../../host.ts'
import { parseFileSystemError, UserError } from '../../lib/errors.ts'
import { canonicalizePath } from '../../lib/paths.ts'
import { sortByTime } from '../../lib/time.ts'
import {
  computeShortHash,
  ignoreNotFound,
  listDirectories,
  listEntries,
  readIfExists,
  replaceFile,
  type Store,
  statIfExists,
} from '../fs/files.ts'
import { getDefaultRecordsDirectory, type Worktree } from './worktree.ts'

type CurrentManifest = ProjectManifest & { tree: string }
type Records = { recordsDirectory: string; stored?: ProjectManifest }
/** `predecessors` are the records directories of other projects that had a new project's path. */
type ProjectIdentity = Records & { current: CurrentManifest; predecessors?: string[] }

/** Earlier mtimes are ignored, because builds and archives that erase timestamps set them near the epoch. */
const MIN_VALID_MTIME_MS = 1e12
const MAX_FILE_FINGERPRINT_COUNT = 5

const readFirstReflogLine = async (host: Host, gitDirectory: string): Promise<string | undefined> =>
  (await ignoreNotFound(host.read(`${gitDirectory}/logs/HEAD`, { offset: 0, length: 300 })))?.match(/^.+/)?.[0]

/**
 * Returns hashes that identify a project with no id after a move. For a repository they cover the mtime of `description`, which
 * git writes once, and the first reflog line, which is stable until it expires. For a plain directory they cover its
 * oldest files.
 */
async function computeFingerprints(host: Host, root: string, gitDirectory: string | undefined): Promise<string[]> {
  const formatMtimeEntry = (name: string, mtimeMs = 0) =>
    mtimeMs > MIN_VALID_MTIME_MS ? [`${name} ${Math.floor(mtimeMs)}`] : []
  if (gitDirectory === undefined) {
    const files = (await listEntries(host, root)).sort((first, second) => first.mtimeMs - second.mtimeMs)
    return Promise.all(
      files
        .flatMap(({ name, mtimeMs }) => formatMtimeEntry(name, mtimeMs))
        .slice(0, MAX_FILE_FINGERPRINT_COUNT)
        .map(computeShortHash),
    )
  }
  const [description, reflog] = await Promise.all([
    statIfExists(host, `${gitDirectory}/description`),
    readFirstReflogLine(host, gitDirectory),
  ])
  return Promise.all(
    [...formatMtimeEntry('description', description?.mtimeMs), ...(reflog ? [reflog] : [])].map(computeShortHash),
  )
}

async function readManifest(host: Host, recordsDirectory: string): Promise<ProjectManifest | undefined> {
  const stored = parseJson(isStoredManifest, await readIfExists(host, paths.getManifestFile({ recordsDirectory })))
  return stored && { ...stored, marks: stored.marks ?? [] }
}

const hasCommonFingerprint = (fingerprints: readonly string[], otherFingerprints: readonly string[]): boolean =>
  fingerprints.some(fingerprint => otherFingerprints.includes(fingerprint))

const readProjectId = async (host: Host, gitDirectory: string | undefined): Promise<string | undefined> =>
  gitDirectory && ((await readIfExists(host, paths.getProjectIdFile(gitDirectory)))?.trim() || undefined)

const hasSamePath = (stored: ProjectManifest, current: ProjectManifest): boolean =>
  canonicalizePath(stored.root) === canonicalizePath(current.root) ||
  (stored.git !== undefined && canonicalizePath(stored.git) === canonicalizePath(current.git ?? ''))

/** Returns true if the project of `stored` is still at its path, as itself or as a fresh clone. */
async function isSameProjectAtPath(host: Host, stored: ProjectManifest, current: ProjectManifest): Promise<boolean> {
  if (!hasSamePath(stored, current)) return false
  if (stored.remote !== undefined && stored.remote === current.remote) return true
  if (stored.id) return stored.id === current.id
  if (hasCommonFingerprint(stored.marks, current.marks) || (stored.marks.length === 0 && current.git)) return true
  // A plain directory can become a repository, but a clone in its place is another project.
  return !stored.git && !(current.git && (await readFirstReflogLine(host, current.git))?.includes('\tclone: '))
}

/** Returns true if the project of `stored` has moved to `current`. A copy whose original still exists has not. */
async function hasProjectMoved(host: Host, stored: ProjectManifest, current: ProjectManifest): Promise<boolean> {
  if (stored.id) return stored.id === current.id && (await readProjectId(host, stored.git)) !== stored.id
  return (
    hasCommonFingerprint(stored.marks, current.marks) &&
    !hasCommonFingerprint(stored.marks, await computeFingerprints(host, stored.root, stored.git))
  )
}

/** Returns the records that belong to `current`, if any, and those of every project if they had to be searched. */
async function findRecords(
  host: Host,
  home: string,
  current: ProjectManifest,
): Promise<{ match?: Records; all: Records[] }> {
  const recordsDirectory = await getDefaultRecordsDirectory(home, current.root)
  const stored = await readManifest(host, recordsDirectory)
  const isIdentical = (other: ProjectManifest) =>
    other.id === current.id && (other.id !== undefined || !current.git) && hasSamePath(other, current)
  // A format 1 manifest has no fingerprints to compare.
  if (stored && (stored.v < FORMAT_VERSION || (isIdentical(stored) && stored.git === current.git)))
    return { match: { recordsDirectory, stored }, all: [] }
  const directories = (await listDirectories(host, home))
    .map(name => `${home}/${name}`)
    .sort((first, second) => Number(second === recordsDirectory) - Number(first === recordsDirectory))
  if (!stored && directories.includes(recordsDirectory)) return { match: { recordsDirectory }, all: [] }
  // An unreadable manifest of another project is reported when that project is opened.
  const results = await Promise.allSettled(directories.map(directory => readManifest(host, directory)))
  const all = directories.map((directory, index) => {
    const result = results[index]
    return { recordsDirectory: directory, stored: result?.status === 'fulfilled' ? result.value : undefined }
  })
  // An id outranks a path, which outranks fingerprints.
  const tests: ((other: ProjectManifest) => boolean | Promise<boolean>)[] = [
    other =>
      other.id !== undefined &&
      other.id === current.id &&
      (hasSamePath(other, current) || hasProjectMoved(host, other, current)),
    other => isSameProjectAtPath(host, other, current),
    other => hasProjectMoved(host, other, current),
  ]
  for (const isMatch of tests)
    for (const match of all) if (match.stored && (await isMatch(match.stored))) return { match, all }
  return { all }
}

/** Returns false if the id file is no longer at `version`, and undefined if it is read-only. */
async function writeProjectId(host: Host, path: string, id: string, version = 0): Promise<boolean | undefined> {
  try {
    return await host.writeIfVersion(path, `${id}\n`, version)
  } catch (error) {
    if (!['EACCES', 'EPERM', 'EROFS'].includes(parseFileSystemError(error).code ?? '')) throw error
  }
}

/**
 * Finds the records directory of a worktree's project, even after a move, or chooses an unused one. Gives a repository
 * its id. Throws a `UserError` if the records have a newer format.
 */
export async function identifyProject(host: Host, home: string, worktree: Worktree): Promise<ProjectIdentity> {
  const { mainRoot, git, remote } = worktree
  const idFile = git && paths.getProjectIdFile(git.commonDirectory)
  const [idStat, tree, marks] = await Promise.all([
    idFile ? statIfExists(host, idFile) : undefined,
    computeShortHash(canonicalizePath(mainRoot)),
    computeFingerprints(host, mainRoot, git?.commonDirectory),
  ])
  const normalizedRemote = remote
    ?.toLowerCase()
    .replace(/^\w+:\/\/|[^/@]*@|\.git\/?$/g, '')
    .replace(':', '/')
  const found = {
    v: FORMAT_VERSION,
    root: mainRoot,
    git: git?.commonDirectory,
    tree,
    marks,
    remote: normalizedRemote && (await computeShortHash(normalizedRemote)),
    id: idStat && (await readProjectId(host, git?.commonDirectory)),
  }
  const { match, all } = await findRecords(host, home, found)
  const stored = match?.stored
  if (stored && stored.v > FORMAT_VERSION)
    throw new UserError(`${match.recordsDirectory} was written by a newer nowband. Update nowband to read it.`)
  // A copy has its original's id, and needs its own.
  const unusedId = all.some(other => other.stored?.id === found.id) ? undefined : found.id
  let id =
    idFile &&
    (stored?.id ?? unusedId ?? (await computeShortHash(`${await host.getSessionId()} ${mainRoot} ${await host.now()}`)))
  if (idFile && id && id !== found.id) {
    const isWritten = await writeProjectId(host, idFile, id, idStat?.version)
    if (isWritten === false) return identifyProject(host, home, worktree)
    if (!isWritten) id = undefined
  }
  // The worktrees of a bare repository report different main directories.
  const root = stored?.git !== undefined && stored.git === found.git ? stored.root : mainRoot
  const current = { ...found, id, root, tree: stored?.tree || tree }
  if (match) return { ...match, current }
  let recordsDirectory = await getDefaultRecordsDirectory(home, mainRoot)
  for (let attempt = 1; all.some(other => other.recordsDirectory === recordsDirectory); attempt++)
    recordsDirectory = await getDefaultRecordsDirectory(home, mainRoot, ` ${id ?? marks[0]} ${attempt}`)
  const predecessors = all.filter(other => other.stored && hasSamePath(other.stored, found))
  return { recordsDirectory, current, predecessors: predecessors.map(other => other.recordsDirectory) }
}

/**
 * Gives the identity `current` to the records of the latest other project at its path, and takes it from
 * `recordsDirectory`, so that a second call exchanges them again. Returns false if there is no such project.
 */
export async function relinkRecords(store: Store, home: string, current: ProjectManifest): Promise<boolean> {
  const { host, recordsDirectory } = store
  const candidates = []
  for (const name of await listDirectories(host, home)) {
    const other = { recordsDirectory: `${home}/${name}` }
    const stored = await readManifest(host, other.recordsDirectory)
    if (stored?.v === FORMAT_VERSION && other.recordsDirectory !== recordsDirectory && hasSamePath(stored, current))
      candidates.push({ ...other, stored, at: (await host.stat(paths.getManifestFile(other))).mtimeMs })
  }
  const previous = sortByTime(candidates).at(-1)
  if (!previous) return false
  await replaceFile(store, paths.getManifestFile(previous), JSON.stringify({ ...current, tree: previous.stored.tree }))
  await replaceFile(
    store,
    paths.getManifestFile(store),
    JSON.stringify({ ...current, id: 'unlinked', remote: undefined }),
  )
  return true
}
