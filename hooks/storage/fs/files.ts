import type { FsEntry, FsStat } from 'claude-code'
import * as paths from '../../core/schemas/paths.ts'
import type { Host } from '../../host.ts'
import { parseFileSystemError } from '../../lib/errors.ts'
import { createQueue } from '../../lib/queue.ts'
import { millisecondsInDay } from '../../packages/index.ts'
import { sleepMs } from './timers.ts'

const WORKER_COUNT = 16
const MAX_RENAME_ATTEMPT_COUNT = 5

const enqueue = createQueue()

/**
 * The dependencies of storage functions: the host, the records directory, the user's mask patterns and an error
 * reporter.
 */
export type Store = {
  host: Host
  recordsDirectory: string
  masks: readonly RegExp[]
  report(message: string, error?: unknown): void
}

/** Resolves to undefined if `operation` fails with ENOENT or ENOTDIR. Rethrows any other error. */
export async function ignoreNotFound<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation
  } catch (error) {
    const { code } = parseFileSystemError(error)
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined
    throw error
  }
}

export const statIfExists = (host: Host, path: string): Promise<FsStat | undefined> => ignoreNotFound(host.stat(path))

export const readIfExists = (host: Host, path: string): Promise<string | undefined> => ignoreNotFound(host.read(path))

export const removeIfExists = (host: Host, path: string): Promise<void> => ignoreNotFound(host.remove(path))

/** Returns an empty array if `directory` does not exist. */
export async function listEntries(host: Host, directory: string): Promise<FsEntry[]> {
  return (await ignoreNotFound(host.list(directory))) ?? []
}

export async function listFiles(host: Host, directory: string, namePattern = /./): Promise<FsEntry[]> {
  return (await listEntries(host, directory)).filter(entry => entry.kind === 'file' && namePattern.test(entry.name))
}

export async function listDirectories(host: Host, directory: string): Promise<string[]> {
  return (await listEntries(host, directory)).filter(entry => entry.kind === 'dir').map(entry => entry.name)
}

/** Returns the last `length` bytes of `path` as text, or undefined if it does not exist. */
export async function readTail(host: Host, path: string, length: number): Promise<string | undefined> {
  const stat = await statIfExists(host, path)
  return stat && host.read(path, { offset: Math.max(0, stat.size - length), length })
}

export const createRandomName = (): string => crypto.randomUUID().slice(0, 8)

/** On Windows, a rename fails while another process, such as a virus scanner, has either file open. */
async function renameWithRetry(host: Host, from: string, to: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await host.rename(from, to)
    } catch (error) {
      const { code } = parseFileSystemError(error)
      if (attempt === MAX_RENAME_ATTEMPT_COUNT || (code !== 'EPERM' && code !== 'EBUSY')) throw error
      await sleepMs(host, 10 * 2 ** attempt)
    }
  }
}

/** Atomically replaces `path`, a file in the records directory, by renaming a temporary file. */
export async function replaceFile(store: Store, path: string, text: string): Promise<void> {
  const temporaryPath = `${paths.getTemporaryDirectory(store)}/${createRandomName()}`
  try {
    await store.host.write(temporaryPath, text)
    await renameWithRetry(store.host, temporaryPath, path)
  } catch (error) {
    // `error` is the cause to report. If the removal also fails, `removeStaleTemporaryFiles` deletes the file later.
    await Promise.allSettled([store.host.remove(temporaryPath)])
    throw error
  }
}

/** Deletes the temporary files that a crash or a failed write left more than a day before `now`. */
export async function removeStaleTemporaryFiles(store: Store, now: number): Promise<void> {
  const directory = paths.getTemporaryDirectory(store)
  for (const { name, mtimeMs } of await listFiles(store.host, directory, /^[\da-f]{8}/))
    if (now - mtimeMs > millisecondsInDay) await removeIfExists(store.host, `${directory}/${name}`)
}

/** Returns a string that changes whenever the file changes. */
export function getFileFingerprint(stat: FsStat | undefined): string {
  return stat ? `${stat.version} ${stat.mtimeMs} ${stat.size}` : 'absent'
}

/** Skips reading files that are unchanged, at the cost of one `stat` per file. */
export class FileCache {
  private readonly entries = new Map<string, { fingerprint?: string }>()
  private readonly host: Host

  constructor(host: Host) {
    this.host = host
  }

  /**
   * Calls `read` if `version` or any of `watchedPaths` has changed since `read` last succeeded for `cacheKey`, so a
   * failed read is retried. Otherwise returns undefined. Calls with the same `cacheKey` run serially.
   */
  readIfChanged<T>(
    cacheKey: string,
    watchedPaths: readonly string[],
    read: () => Promise<T>,
    version = '',
  ): Promise<T | undefined> {
    const entry = this.entries.getOrInsert(cacheKey, {})
    return enqueue(entry, async () => {
      const stats = await Promise.all(watchedPaths.map(path => statIfExists(this.host, path)))
      const fingerprint = [version, ...watchedPaths, ...stats.map(getFileFingerprint)].join('\n')
      if (fingerprint === entry.fingerprint) return undefined
      entry.fingerprint = undefined
      const result = await read()
      entry.fingerprint = fingerprint
      return result
    })
  }
}

export async function computeShortHash(text: string): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))
  return new Uint8Array(digest).toHex().slice(0, 10)
}

/** Runs `job` for each item with at most `WORKER_COUNT` in progress, to bound memory use. */
export async function runConcurrently<T>(items: readonly T[], job: (item: T) => Promise<void>): Promise<void> {
  const pendingItems = items.values()
  const runWorker = async () => {
    for (const item of pendingItems) await job(item)
  }
  await Promise.all(Array.from({ length: WORKER_COUNT }, runWorker))
}

export const formatMissingRootError = (root: string): string => `The project directory ${root} no longer exists.`

const CHUNK_BYTES = 2 ** 20
const NEWLINE_BYTE = 10

/**
 * Yields the lines of `path`, one batch per `CHUNK_BYTES`. Skips lines longer than a chunk, which are tool output or
 * images.
 */
export async function* readLineBatches(host: Host, path: string, size: number): AsyncGenerator<string[]> {
  let isInsideLine = false
  for (let offset = 0; offset < size;) {
    const bytes = Uint8Array.fromBase64(await host.readBase64(path, { offset, length: CHUNK_BYTES }))
    const end = bytes.length < CHUNK_BYTES ? bytes.length : bytes.lastIndexOf(NEWLINE_BYTE) + 1
    if (end > 0)
      yield new TextDecoder()
        .decode(bytes.subarray(0, end))
        .split('\n')
        .slice(isInsideLine ? 1 : 0)
    isInsideLine = end === 0
    offset += end || CHUNK_BYTES
  }
}
