import type { LoadedNote } from '../../core/brief/sent-brief.ts'
import type { Head } from '../../core/git/status.ts'
import { buildNextTitle, isHandoffNote, parseNoteTitle } from '../../core/handoff/note.ts'
import { isNoteRef, type NoteRef } from '../../core/schemas/log.ts'
import * as paths from '../../core/schemas/paths.ts'
import { serializeVersioned } from '../../core/schemas/project.ts'
import { parseJson } from '../../core/schemas/schema.ts'
import { EncodingError, UserError } from '../../lib/errors.ts'
import { lightFormat } from '../../packages/index.ts'
import { createRandomName, readIfExists, replaceFile, type Store } from '../fs/files.ts'
import { maskLine } from '../fs/masking.ts'
import { MIB } from '../fs/transactions.ts'
import { getLastChangeTime } from '../git/git.ts'
import type { Project } from '../project/project.ts'
import { readProjectFile } from '../project/settings.ts'

/** The maximum age of a note that is offered to a new session. */
export const NOTE_OFFER_DAYS = 7

const createNoteFileName = (timestampMs: number): string =>
  `${lightFormat(timestampMs, 'yyyy-MM-dd-HHmmss')}-${createRandomName()}.md`

export async function readNote(store: Store, ref: NoteRef): Promise<LoadedNote | undefined> {
  const path = paths.getNoteFile(store, ref.file)
  const text = await readIfExists(store.host, path)
  return text === undefined ? undefined : { path, text, at: ref.at, title: ref.title, ref }
}

export async function readLatestPrivateNote(store: Store, { key }: Head): Promise<LoadedNote | undefined> {
  const ref = parseJson(isNoteRef, await readIfExists(store.host, paths.getNoteIndexFile(store, key)))
  return ref && readNote(store, ref)
}

/** Returns the project's `NOTES.md`, or undefined if it is missing, fails validation or is not a handoff note. */
export async function readRepoNote(project: Project): Promise<string | undefined> {
  const text = await readProjectFile(project, paths.REPO_NOTE_FILE, MIB).catch(error => {
    if (!(error instanceof UserError)) throw error
    if (error instanceof EncodingError) project.report(error.message)
  })
  return text && isHandoffNote(text) ? text : undefined
}

/** Returns the newer of this branch's private note and `NOTES.md`, regardless of age. */
export async function readLatestNote(project: Project, head: Head): Promise<LoadedNote | undefined> {
  const [privateNote, text] = await Promise.all([readLatestPrivateNote(project, head), readRepoNote(project)])
  if (text === undefined || text === privateNote?.text) return privateNote
  const path = paths.getRepoPath(project, paths.REPO_NOTE_FILE)
  const at = await getLastChangeTime(project, path)
  return privateNote && privateNote.at >= at
    ? privateNote
    : { path, text, at, title: parseNoteTitle(text) ?? paths.REPO_NOTE_FILE }
}

export async function computeNextNoteTitle(project: Project, head: Head, thread: string | undefined): Promise<string> {
  const [name, privateNote, repoText] = await Promise.all([
    maskLine(project, thread ?? head.branch ?? ''),
    readLatestPrivateNote(project, head),
    readRepoNote(project),
  ])
  return buildNextTitle(project.name, name || 'no thread', [privateNote?.title, parseNoteTitle(repoText ?? '')])
}

/**
 * Copies `NOTES.md` to the notes directory if it differs from the latest private note. Call it before replacing the
 * file.
 */
export async function archiveRepoNote(project: Project, head: Head, now: number): Promise<void> {
  const text = await readRepoNote(project)
  if (text === undefined || text === (await readLatestPrivateNote(project, head))?.text) return
  await replaceFile(project, paths.getNoteFile(project, createNoteFileName(now)), text)
}

/**
 * Writes a note, and throws a `UserError` if it does not read back identically. `isLatest` makes it the note for the
 * next pickup on this branch.
 */
export async function storeNote(
  store: Store,
  head: Head,
  metadata: Omit<NoteRef, 'file'>,
  text: string,
  isLatest: boolean,
): Promise<NoteRef> {
  const ref = { ...metadata, file: createNoteFileName(metadata.at) }
  const path = paths.getNoteFile(store, ref.file)
  await replaceFile(store, path, text)
  if ((await store.host.read(path)) !== text) throw new UserError(`${path} did not read back as it was written`)
  if (isLatest) await replaceFile(store, paths.getNoteIndexFile(store, head.key), serializeVersioned(ref))
  return ref
}
