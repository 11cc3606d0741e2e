import { addDecision, findNewDecisions, parseDecisions } from '../../core/cursor/decisions.ts'
import { type Desk, type DeskFileId, getDocument, getListFileIds, updateDocument } from '../../core/cursor/desk.ts'
import { mergeList, removeDuplicateItems } from '../../core/cursor/merge-lists.ts'
import { parseThread } from '../../core/cursor/now-file.ts'
import { ensureListSection } from '../../core/cursor/sections.ts'
import { parseDeskDirectory } from '../../core/importers/claudhd.ts'
import type { Change } from '../../core/schemas/changes.ts'
import {
  BACKLOG_FILE,
  DESK_FILES,
  type DeskFile,
  hasCursorMarker,
  LISTS,
  type ListName,
} from '../../core/schemas/markdown.ts'
import * as paths from '../../core/schemas/paths.ts'
import { formatError, UserError } from '../../lib/errors.ts'
import { parseMarkdown, serializeMarkdown } from '../../lib/markdown.ts'
import { getRelativePath } from '../../lib/paths.ts'
import { basename, join } from '../../packages/index.ts'
import { readIfExists, removeIfExists, statIfExists } from '../fs/files.ts'
import { type FileContents, KIB, readSharedFile } from '../fs/transactions.ts'
import { isLastCommittedByOther } from '../git/git.ts'
import type { Project } from '../project/project.ts'
import { readProjectFile } from '../project/settings.ts'
import { listCursorKeys } from './branch-cursors.ts'
import { retireCursor } from './branches.ts'
import { editDeskFiles, getTemplate, readDeskFile, resolveDeskFile } from './desk.ts'
import { isUnchangedSinceWrite, undoDeskChange } from './undo.ts'

// Moves the desk into the repository. Private duplicates are removed, because a checkout without the repo desk would
// show them as current.

const SHARED_LISTS: readonly ListName[] = ['queue', 'quick', 'ideas', 'roadmap', 'later']

export async function locateRepoDeskDirectory(project: Project): Promise<void> {
  const config = await readProjectFile(project, paths.CLAUDHD_SETTINGS).catch(error =>
    project.report(formatError(error)),
  )
  project.desk.repoDirectory = join(project.root, parseDeskDirectory(config ?? '') ?? '.')
}

/**
 * The content of the repo desk marker if git's history alone made NOW.md the user's, so that a teammate's commit can
 * reverse it. `/now init` and 0.2.0 write an empty marker, which is permanent.
 */
export const PROVISIONAL_MARKER = 'provisional'

/** The projects whose repository NOW.md has the cursor marker, but is not the user's. */
export const teamDeskProjects = new WeakSet<Project>()

/** Returns true if the NOW.md at `path` is the user's. Spawns git at most once for each version of the file. */
async function isOwnRepoDesk(project: Project, path: string): Promise<boolean> {
  const marker = await readIfExists(project.host, paths.getRepoDeskMarker(project))
  if (!project.git || marker === '' || (marker && (await isUnchangedSinceWrite(project, path)))) return true
  const isOwn = await project.fileCache.readIfChanged('desk-owner', [path], () =>
    isLastCommittedByOther(project, path).then(
      isOther => !isOther,
      error => {
        project.report('Git could not say whose NOW.md this is', error)
        return marker !== undefined
      },
    ),
  )
  return isOwn ?? !teamDeskProjects.has(project)
}

/**
 * Sets and returns `desk.isInRepo`: whether the repository's NOW.md has the cursor marker and is the user's, which
 * `isClaimed` asserts. Uses `readSharedFile`, because a partially written file can lack the marker.
 */
export async function detectRepoDesk(project: Project, isClaimed = false): Promise<boolean> {
  const { host, desk } = project
  const file = resolveDeskFile(project, 'repo/NOW.md')
  let readError: unknown
  const text = await readSharedFile(project, file).catch(async error => {
    // A read error matters only if the file is a cursor, which its first 64 KiB determine.
    readError = error
    return (await host.stat(file.path)).kind === 'file' ? host.read(file.path, { offset: 0, length: 64 * KIB }) : ''
  })
  const isCursor = hasCursorMarker(text ?? '')
  desk.isInRepo = isCursor && (isClaimed || (await isOwnRepoDesk(project, file.path)))
  if (isCursor && !desk.isInRepo) teamDeskProjects.add(project)
  else teamDeskProjects.delete(project)
  if (desk.isInRepo && readError) throw readError
  return desk.isInRepo
}

export async function hasHadRepoDesk(project: Project): Promise<boolean> {
  return (await statIfExists(project.host, paths.getRepoDeskMarker(project))) !== undefined
}

/**
 * Removes the private items that the repo desk also has, and every branch cursor whose thread is in `threads`. Then
 * writes `marker` to the repo desk marker.
 */
export async function dropPrivateCopies(
  project: Project,
  threads: readonly (string | undefined)[],
  now: number,
  marker = '',
): Promise<void> {
  for (const list of SHARED_LISTS) {
    const [repoFileId, privateFileId = repoFileId] = getListFileIds({ isInRepo: true }, list)
    const removePrivateDuplicates = (desk: Desk) =>
      updateDocument(desk, privateFileId, document =>
        removeDuplicateItems(document, getDocument(desk, repoFileId), list),
      )
    if (await statIfExists(project.host, resolveDeskFile(project, privateFileId).path))
      await editDeskFiles(project, [repoFileId, privateFileId], removePrivateDuplicates, { now }).catch(error =>
        project.report(formatError(error)),
      )
  }
  for (const key of await listCursorKeys(project)) {
    const { thread } = parseThread(await readDeskFile(project, 'own/NOW.md', key))
    if (thread !== undefined && threads.includes(thread)) await retireCursor(project, key, now, () => true)
  }
  await project.host.write(paths.getRepoDeskMarker(project), marker)
}

/**
 * Moves each private file that the repository lacks unchanged, and merges the private items into each file that it
 * has.
 */
function mergePrivateDesk(desk: Desk, existsInRepo: (name: DeskFile) => boolean): Desk {
  const files = { ...desk.files }
  const mergedDesk = { ...desk, files }
  for (const name of DESK_FILES.filter(fileName => !existsInRepo(fileName))) {
    const text = serializeMarkdown(getDocument(desk, `own/${name}`))
    files[`repo/${name}`] = parseMarkdown(
      name === 'NOW.md' && !hasCursorMarker(text) ? `<!-- nowband -->\n${text}` : text,
    )
    files[`own/${name}`] = parseMarkdown(getTemplate(`own/${name}`))
  }
  for (const list of SHARED_LISTS) {
    const [repoFileId, privateFileId = repoFileId] = getListFileIds({ isInRepo: true }, list)
    const target =
      existsInRepo(LISTS[list].file) || LISTS[list].file !== 'NOW.md'
        ? getDocument(mergedDesk, repoFileId)
        : ensureListSection(getDocument(mergedDesk, repoFileId), list)[0]
    ;[files[repoFileId], files[privateFileId]] = mergeList([target, getDocument(mergedDesk, privateFileId)], list)
  }
  const privateDecisions = parseDecisions(getDocument(mergedDesk, 'own/DECISIONS.md'))
  return updateDocument(mergedDesk, 'repo/DECISIONS.md', document =>
    findNewDecisions(document, privateDecisions).reduce(addDecision, document),
  )
}

/**
 * Moves the private desk into the worktree. Returns the names of the files created (`made`) and extended (`added`).
 * Throws a `UserError` if the repository has a NOW.md without the cursor marker.
 */
export async function moveDeskToRepo(
  project: Project,
  now: number,
): Promise<{ createdFiles: string[]; added: string[] }> {
  const repoFileIds = DESK_FILES.map((name): DeskFileId => `repo/${name}`)
  const privateFileIds = [...DESK_FILES, BACKLOG_FILE].map(name => `own/${name}` as DeskFileId)
  let thread: string | undefined
  const moveDesk = (desk: Desk, texts: FileContents) => {
    if (texts[0] !== undefined && !hasCursorMarker(texts[0]))
      throw new UserError(
        `${resolveDeskFile(project, 'repo/NOW.md').path} is somebody else's file, so nothing was written. Rename it, or add the line <!-- nowband --> to make it the cursor.`,
      )
    // An existing NOW.md keeps its thread, and the next read queues the private one.
    thread = parseThread(getDocument(desk, texts[0] === undefined ? 'own/NOW.md' : 'repo/NOW.md')).thread
    return mergePrivateDesk(desk, name => texts[DESK_FILES.indexOf(name)] !== undefined)
  }
  const changes = await editDeskFiles(project, [...repoFileIds, ...privateFileIds], moveDesk, { now, isUndoable: true })
  await dropPrivateCopies(project, [thread], now)
  project.desk.isInRepo = true
  const repoChanges = changes.filter(({ path }) => !getRelativePath(project.recordsDirectory, path))
  const getFileNames = (isCreated: boolean) =>
    repoChanges.flatMap(({ path, before }) => ((before === undefined) === isCreated ? basename(path) : []))
  return { createdFiles: getFileNames(true), added: getFileNames(false) }
}

/** Undoes the last desk change and returns it. Undoing `/now init` makes the desk private again. */
export async function undoRepoChange(project: Project): Promise<Change[]> {
  const changes = await undoDeskChange(project)
  const { path } = resolveDeskFile(project, 'repo/NOW.md')
  if (changes.some(change => change.path === path && change.before === undefined))
    await removeIfExists(project.host, paths.getRepoDeskMarker(project))
  return changes
}
