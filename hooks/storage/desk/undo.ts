import { applyUndoPatch, createUndoPatch } from '../../core/cursor/undo.ts'
import type { Change } from '../../core/schemas/changes.ts'
import * as paths from '../../core/schemas/paths.ts'
import { isUndoFile, serializeVersioned, type UndoPatch } from '../../core/schemas/project.ts'
import { type Infer, parseJson } from '../../core/schemas/schema.ts'
import { UserError } from '../../lib/errors.ts'
import { getRelativePath } from '../../lib/paths.ts'
import { maskSecrets } from '../../lib/secrets.ts'
import { computeShortHash, readIfExists, replaceFile, type Store } from '../fs/files.ts'
import { type FileContents, MIB, readSharedFile, updateSharedFiles } from '../fs/transactions.ts'
import type { Project } from '../project/project.ts'

const MAX_UNDO_COUNT = 20

const undoDepths = new WeakMap<Project, number>()

/** Returns the number of undo entries that this session has pushed, minus the number that it has popped. */
export const getUndoDepth = (project: Project): number => undoDepths.get(project) ?? 0

const getPatchKey = ({ path, hash, parts }: UndoPatch): string => JSON.stringify([path, hash, parts])

const hashContent = (text: string | undefined): Promise<string> => computeShortHash(JSON.stringify([text]))

async function readUndoFile(store: Store, path: string): Promise<Required<Infer<typeof isUndoFile>>> {
  const { changes = [], earlier = [], written = {} } = parseJson(isUndoFile, await readIfExists(store.host, path)) ?? {}
  return { changes: changes.map(change => ({ hash: written[change.path], ...change })), earlier, written }
}

/**
 * Pushes `newChanges` onto the undo stack at `path`. With `isUndo`, they reverted the top entry, which is popped
 * instead.
 */
export async function writeUndoFile(
  project: Project,
  path: string,
  newChanges: readonly Change[],
  isUndo = false,
): Promise<void> {
  const undoFile = await readUndoFile(project, path)
  const { written } = undoFile
  for (const change of newChanges) written[change.path] = await hashContent(change.after)
  const createMaskedPatch = (change: Change): UndoPatch => {
    const patch = { ...createUndoPatch(change), hash: written[change.path] }
    const maskedPatch = {
      ...patch,
      parts: patch.parts?.map(part => (typeof part === 'string' ? maskSecrets(part, project.masks) : part)),
    }
    if (JSON.stringify(maskedPatch) !== JSON.stringify(patch))
      project.unmaskedUndos.set(getPatchKey(maskedPatch), patch)
    return maskedPatch
  }
  const undoStack = isUndo
    ? undoFile.earlier
    : [newChanges.map(createMaskedPatch), undoFile.changes, ...undoFile.earlier]
  const [changes = [], ...earlier] = undoStack.filter(entry => entry.length > 0).slice(0, MAX_UNDO_COUNT)
  await replaceFile(project, path, serializeVersioned({ changes, earlier, written }, 2))
  if (newChanges.length > 0) undoDepths.set(project, getUndoDepth(project) + (isUndo ? -1 : 1))
}

/** Updates the undo stack. Reports a failure instead of throwing, because `changes` are already saved. */
export function saveUndoEntry(project: Project, changes: readonly Change[], isUndo = false): Promise<void> {
  return writeUndoFile(project, paths.getUndoFile(project), changes, isUndo).catch(error =>
    project.report('The change is saved, but cannot be undone', error),
  )
}

/** Returns true if the desk file at `path` has the content that nowband last wrote. */
export async function isUnchangedSinceWrite(project: Project, path: string): Promise<boolean> {
  const [{ written }, text] = await Promise.all([
    readUndoFile(project, paths.getUndoFile(project)),
    readIfExists(project.host, path),
  ])
  return written[path] === (await hashContent(text))
}

/**
 * Reverts the last undoable change and returns it. Throws a `UserError` if there is none or a file has changed since.
 */
export async function undoDeskChange(project: Project): Promise<Change[]> {
  const { changes } = await readUndoFile(project, paths.getUndoFile(project))
  if (changes.length === 0) throw new UserError('There is nothing to undo.')
  const files = changes.map(({ path }) => ({
    path,
    limit: MIB,
    root: getRelativePath(project.root, path) && project.root,
  }))
  const currentTexts = await Promise.all(files.map(file => readSharedFile(project, file)))
  const hashes = await Promise.all(currentTexts.map(hashContent))
  const applyPatches = (texts: FileContents) =>
    changes.map((change, index) => {
      if (texts[index] !== currentTexts[index] || hashes[index] !== change.hash)
        throw new UserError(`${change.path} has changed since, so nothing was undone.`)
      return applyUndoPatch(project.unmaskedUndos.get(getPatchKey(change)) ?? change, texts[index])
    })
  const appliedChanges = await updateSharedFiles(project, files, applyPatches, undoChanges =>
    saveUndoEntry(project, undoChanges, true),
  )
  return appliedChanges.map(({ path, before, after }) => ({ path, before: after, after: before }))
}
