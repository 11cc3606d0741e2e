import type { FsStat } from 'claude-code'
import { type Change, isPartialWrite, parseChanges, serializeChanges } from '../../core/schemas/changes.ts'
import * as paths from '../../core/schemas/paths.ts'
import type { Host } from '../../host.ts'
import { EncodingError, formatError, parseFileSystemError, TransactionError, UserError } from '../../lib/errors.ts'
import { containsPath, getRelativePath } from '../../lib/paths.ts'
import { getByteLength } from '../../lib/text.ts'
import { dirname } from '../../packages/index.ts'
import {
  formatMissingRootError,
  getFileFingerprint,
  ignoreNotFound,
  readIfExists,
  removeIfExists,
  type Store,
  statIfExists,
} from './files.ts'
import { acquireLock, hasPendingChange } from './lock.ts'

export const KIB = 1024
export const MIB = 1024 * KIB

/** A file that users and other sessions also write. */
export type SharedFile = {
  path: string
  /** The maximum size in bytes. */
  limit: number
  /** The directory that the file must be inside after symbolic links are resolved. */
  root?: string
}

type FileSnapshot = { path: string; stat?: FsStat; text?: string }
/** The text of each file in a transaction, in order. Undefined means that the file does not exist. */
export type FileContents = (string | undefined)[]

const MAX_ATTEMPT_COUNT = 20
/** A file modified more than this long after a transaction began was modified by another writer. */
const MAX_WRITE_DURATION_MS = 2000

const formatByteSize = (bytes: number): string => (bytes < MIB ? `${bytes / KIB} KiB` : `${bytes / MIB} MiB`)

/**
 * Throws a `UserError` if `path`, or its nearest existing ancestor, resolves outside `root` or into a git directory.
 * `stat` is the result of `host.resolve(path)`.
 */
export async function assertInsideRoot(
  { host }: Store,
  { path, root }: SharedFile,
  stat: FsStat | undefined,
): Promise<void> {
  if (root === undefined) return
  let nearestStat = stat
  for (let directory = dirname(path); !nearestStat && getRelativePath(root, directory); directory = dirname(directory))
    nearestStat = await ignoreNotFound(host.resolve(directory))
  nearestStat ??= await ignoreNotFound(host.resolve(root))
  if (!nearestStat) throw new UserError(formatMissingRootError(root))
  const realPath = nearestStat.realPath
  if (realPath === undefined || !containsPath(root, realPath)) {
    throw new UserError(`${path} is a link that leads outside the project, so nowband leaves it alone.`)
  }
  if (/(?:^|\/)\.(?:git|bare)(?:\/|$)/i.test(getRelativePath(root, realPath) ?? ''))
    throw new UserError(`${path} is a link into git's own files, so nowband leaves it alone.`)
}

async function readSnapshot(store: Store, file: SharedFile): Promise<FileSnapshot> {
  const resolvedStat = await ignoreNotFound(store.host.resolve(file.path))
  if (!resolvedStat) return { path: file.path }
  await assertInsideRoot(store, file, resolvedStat)
  if (resolvedStat.kind !== 'file') throw new UserError(`${file.path} is not a file.`)
  if (resolvedStat.size > file.limit)
    throw new UserError(`${file.path} is too large: the limit is ${formatByteSize(file.limit)}. It is untouched.`)
  const path = resolvedStat.isLink ? (resolvedStat.realPath ?? file.path) : file.path
  const stat = resolvedStat.isLink ? await store.host.stat(path) : resolvedStat
  return { path, stat, text: await store.host.read(path) }
}

/**
 * Returns `text`, or throws an `EncodingError` if the file is not UTF-8. Invalid bytes decode to U+FFFD, which changes
 * the byte length.
 */
function getValidatedText({ path, stat, text }: FileSnapshot): string | undefined {
  if (text !== undefined && (text.includes('\0') || (text.includes('\uFFFD') && getByteLength(text) !== stat?.size))) {
    throw new EncodingError(`${path} is not UTF-8. Save it as UTF-8; until then it is untouched.`)
  }
  return text
}

/**
 * Writes `text` only if the file's version still matches `stat`, so a session that lost the lock overwrites nothing.
 * Returns false if the file has changed.
 */
async function writeIfUnchanged(host: Host, { path, stat }: FileSnapshot, text: string | undefined): Promise<boolean> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await host.writeIfVersion(path, text, stat?.version ?? 0)
    } catch (error) {
      // The host has its own lock, which a suspended session can hold. Nothing was written, so a retry is safe.
      const { code } = parseFileSystemError(error)
      if (attempt === MAX_ATTEMPT_COUNT || (code !== 'ELOCKED' && code !== 'EBUSY')) throw error
    }
  }
}

async function readChangeTarget(host: Host, change: Change): Promise<Change & FileSnapshot> {
  const stat = await statIfExists(host, change.path)
  return { ...change, stat, text: stat && (await host.read(change.path)) }
}

/** Restores the files that an aborted attempt wrote, unless they have changed since. */
async function rollBackChanges(host: Host, writtenChanges: readonly Change[]): Promise<void> {
  for (const change of writtenChanges) {
    const file = await readChangeTarget(host, change)
    if (file.text === file.after) await writeIfUnchanged(host, file, file.before)
  }
}

/**
 * Recovers the transaction recorded in `lockPath`: completes it if its first file was written, and otherwise restores
 * partially written files. Any other content is another writer's edit and is preserved.
 */
async function recoverTransaction(store: Store, lockPath: string): Promise<void> {
  const { host } = store
  const [lockStat, lockText] = await Promise.all([statIfExists(host, lockPath), readIfExists(host, lockPath)])
  const files = await Promise.all(parseChanges(lockText).map(change => readChangeTarget(host, change)))
  const isPartiallyWritten = ({ stat, text = '', ...change }: Change & FileSnapshot) =>
    stat &&
    lockStat &&
    Math.abs(stat.mtimeMs - lockStat.mtimeMs) <= MAX_WRITE_DURATION_MS &&
    isPartialWrite(change, text)
  const unwrittenFiles = files.filter(file => isPartiallyWritten(file) || file.text === file.before)
  const [firstFile] = files
  if (firstFile && firstFile.text === firstFile.after && unwrittenFiles.length > 0) {
    await host.write(paths.getCompletionMarker(store, lockPath), '')
    for (const file of unwrittenFiles) await writeIfUnchanged(host, file, file.after)
  } else for (const file of files.filter(isPartiallyWritten)) await writeIfUnchanged(host, file, file.before)
}

/** Runs `operation` under the lock. If it calls `retainLock`, the lock file remains for the next holder to recover. */
async function runWithLock<T>(
  store: Store,
  operation: (lockPath: string, retainLock: () => void) => Promise<T>,
): Promise<T> {
  const lockPath = await acquireLock(store, stalePath => recoverTransaction(store, stalePath))
  let isLockRetained = false
  try {
    return await operation(lockPath, () => {
      isLockRetained = true
    })
  } finally {
    // A lock file that cannot be removed only delays the next writer until its lease expires.
    if (!isLockRetained)
      await removeIfExists(store.host, lockPath).catch(error => store.report('A lock could not be released', error))
  }
}

/**
 * Returns the text of `file`, never partially written, or undefined if it does not exist. Throws a `UserError` if it
 * is too large, not UTF-8, not a regular file or outside its `root`.
 */
export async function readSharedFile(store: Store, file: SharedFile): Promise<string | undefined> {
  const snapshot = await readSnapshot(store, file)
  if (snapshot.text === undefined) return undefined
  const isStable =
    !(await hasPendingChange(store, snapshot.path)) &&
    getFileFingerprint(await statIfExists(store.host, snapshot.path)) === getFileFingerprint(snapshot.stat)
  return getValidatedText(isStable ? snapshot : await runWithLock(store, () => readSnapshot(store, file)))
}

/** Makes one attempt at the transaction. Returns undefined, after a rollback, if a file changed concurrently. */
async function attemptTransaction(
  store: Store,
  lockPath: string,
  files: SharedFile[],
  edit: (texts: FileContents) => FileContents,
): Promise<Change[] | undefined> {
  const snapshots = await Promise.all(files.map(file => readSnapshot(store, file)))
  await Promise.all(
    files.map((file, index) => (snapshots[index]?.stat ? undefined : assertInsideRoot(store, file, undefined))),
  )
  const editedTexts = edit(snapshots.map(getValidatedText))
  const writes = snapshots.flatMap((snapshot, index) => {
    const text = editedTexts[index]
    const maxBytes = files[index]?.limit ?? 0
    if (text === snapshot.text) return []
    if (getByteLength(text ?? '') > maxBytes)
      throw new UserError(
        `${snapshot.path} would exceed its limit of ${formatByteSize(maxBytes)}. Move older entries out.`,
      )
    return [{ snapshot, change: { path: snapshot.path, before: snapshot.text, after: text } }]
  })
  if (writes.length === 0) return []
  const changes = writes.map(({ change }) => change)
  await store.host.write(lockPath, serializeChanges(changes))
  const writtenChanges: Change[] = []
  for (const { snapshot, change } of writes) {
    const isWritten = await writeIfUnchanged(store.host, snapshot, change.after).catch(async error => {
      await rollBackChanges(store.host, writtenChanges)
      throw error
    })
    if (isWritten) writtenChanges.push(change)
    // Another session treated this lock as stale and completed the transaction.
    else if (await statIfExists(store.host, paths.getCompletionMarker(store, lockPath))) return changes
    else return rollBackChanges(store.host, writtenChanges).then(() => undefined)
  }
  return changes
}

/**
 * The only way to modify shared files: applies the pure function `edit`, records the changes in the lock file, writes
 * each file if it is unchanged since the read, and otherwise retries. `onChanged` runs before the lock is released.
 * Throws a `TransactionError` for an I/O error.
 */
export function updateSharedFiles(
  store: Store,
  files: SharedFile[],
  edit: (texts: FileContents) => FileContents,
  onChanged?: (changes: Change[]) => Promise<void>,
): Promise<Change[]> {
  return runWithLock(store, async (lockPath, retainLock) => {
    for (let attempt = 0; attempt < MAX_ATTEMPT_COUNT; attempt++) {
      const changes = await attemptTransaction(store, lockPath, files, edit).catch(async error => {
        if (error instanceof UserError) throw error
        // If recovery also fails, as on a full disk, the lock file remains and the next reader recovers.
        await recoverTransaction(store, lockPath).catch(retainLock)
        throw new TransactionError(`Nothing was saved: ${formatError(error)}.`, { cause: error })
      })
      if (!changes) continue
      if (changes.length > 0) await onChanged?.(changes)
      return changes
    }
    throw new UserError(
      `${files[0]?.path} was modified concurrently in each of ${MAX_ATTEMPT_COUNT} attempts. Nothing was saved; try again.`,
    )
  })
}
