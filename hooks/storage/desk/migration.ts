import { parseThread } from '../../core/cursor/now-file.ts'
import type { Head } from '../../core/git/status.ts'
import { parseChanges } from '../../core/schemas/changes.ts'
import * as paths from '../../core/schemas/paths.ts'
import { FORMAT_VERSION } from '../../core/schemas/project.ts'
import { TransactionError, UserError } from '../../lib/errors.ts'
import { parseJsonObject } from '../../lib/json.ts'
import { dirname } from '../../packages/index.ts'
import { listFiles, readIfExists, replaceFile, statIfExists } from '../fs/files.ts'
import type { Project } from '../project/project.ts'
import { listCursorKeys } from './branch-cursors.ts'
import { moveListsToBacklog } from './cursor.ts'
import { readDeskFile } from './desk.ts'
import { detectRepoDesk, dropPrivateCopies } from './repo-desk.ts'
import { writeUndoFile } from './undo.ts'

// Format 1 stored a queue and quick fixes in each branch's NOW.md, whole files in undo entries, and a private
// duplicate of the repo desk. Every migration step is idempotent, so a crash or a concurrent session is safe.

async function migrateUndoFiles(project: Project): Promise<void> {
  const directory = dirname(paths.getUndoFile(project))
  for (const { name } of await listFiles(project.host, directory)) {
    const path = `${directory}/${name}`
    const text = await readIfExists(project.host, path)
    if (parseJsonObject(text ?? '')?.v === 1) await writeUndoFile(project, path, parseChanges(text))
  }
}

async function migrateFromFormat1(project: Project, head: Head, now: number): Promise<void> {
  await migrateUndoFiles(project)
  // A file that fails validation is migrated when it next becomes readable.
  const reportUserError = (error: unknown) => {
    if (!(error instanceof UserError) || error instanceof TransactionError) throw error
    project.report(error.message)
  }
  const keys = await listCursorKeys(project)
  for (const key of [
    ...keys.filter(otherKey => otherKey === head.key),
    ...keys.filter(otherKey => otherKey !== head.key).sort(),
  ])
    await moveListsToBacklog(project, key, now).catch(reportUserError)
  if (!(await detectRepoDesk(project, true).catch(reportUserError))) return
  const [privateDocument, repoDocument] = await Promise.all([
    readDeskFile(project, 'own/NOW.md', head.key),
    readDeskFile(project, 'repo/NOW.md'),
  ])
  await dropPrivateCopies(project, [parseThread(privateDocument).thread, parseThread(repoDocument).thread], now)
}

/** Migrates the records to `FORMAT_VERSION` and updates the manifest, which is written last. */
export async function migrateRecords(project: Project, head: Head, now: number): Promise<void> {
  const { current, stored } = project.manifests
  if (JSON.stringify(current) === JSON.stringify(stored)) return
  // Format 1 wrote no manifest until the first turn.
  const needsMigration = stored
    ? stored.v < FORMAT_VERSION
    : await statIfExists(project.host, paths.getPrivateDeskDirectory(project))

  if (needsMigration) await migrateFromFormat1(project, head, now)
  // The user's configuration directory may be kept in git.
  await project.host.write(paths.getIgnoreFile(project), '*\n')
  await replaceFile(project, paths.getManifestFile(project), `${JSON.stringify(current)}\n`)
}
