import * as paths from '../../core/schemas/paths.ts'
import { UserError } from '../../lib/errors.ts'
import { createRandomName, listFiles, readIfExists, removeIfExists, type Store } from './files.ts'
import { sleepMs } from './timers.ts'

/**
 * A write takes milliseconds, so a lock file older than this is stale. Breaking the lock of a slow holder is safe,
 * because writes are conditional.
 */
const LEASE_MS = 1500
const MAX_ATTEMPT_COUNT = 200

/** Excludes `last-death`, which version 0.1.0 wrote to the lock directory. */
const listLockFiles = (store: Store) => listFiles(store.host, paths.getLockDirectory(store), /^(?!last-death$)/)

/** Returns true if a lock file, live or stale, records a pending change to `path`. */
export async function hasPendingChange(store: Store, path: string): Promise<boolean> {
  const lockFiles = (await listLockFiles(store)).filter(({ size }) => size > 0)
  const contents = await Promise.all(
    lockFiles.map(({ name }) => readIfExists(store.host, `${paths.getLockDirectory(store)}/${name}`)),
  )
  return contents.some(text => text?.includes(`"path":${JSON.stringify(path)}`))
}

/**
 * Acquires the project's lock: creates a lock file and proceeds if every other one is stale. Ages are differences
 * between lock file mtimes, so no clock is trusted. Calls `recover` for each stale lock file. Returns the path of the
 * new lock file, whose content the next holder recovers if this one crashes. Throws a `UserError` after
 * `MAX_ATTEMPT_COUNT` attempts.
 */
export async function acquireLock(store: Store, recover: (lockPath: string) => Promise<void>): Promise<string> {
  const { host } = store
  const directory = paths.getLockDirectory(store)
  const name = createRandomName()
  const lockPath = `${directory}/${name}`
  for (let attempt = 0; attempt < MAX_ATTEMPT_COUNT; attempt++) {
    await host.write(lockPath, '')
    const lockFiles = await listLockFiles(store)
    const createdAtMs = lockFiles.find(entry => entry.name === name)?.mtimeMs ?? 0
    const otherLockFiles = lockFiles.filter(entry => entry.name !== name)
    if (otherLockFiles.every(({ mtimeMs }) => Math.abs(createdAtMs - mtimeMs) > LEASE_MS)) {
      for (const staleFile of otherLockFiles) {
        const stalePath = `${directory}/${staleFile.name}`
        await recover(stalePath)
        await removeIfExists(host, stalePath)
      }
      return lockPath
    }
    await removeIfExists(host, lockPath)
    await sleepMs(host, 5 + Math.random() * Math.min(300, 20 * 1.5 ** attempt))
  }
  throw new UserError(
    `The desk lock was held by other sessions for ${MAX_ATTEMPT_COUNT} attempts. Nothing was changed; try again.`,
  )
}
