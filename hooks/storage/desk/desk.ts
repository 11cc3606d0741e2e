import { selectArchiveEntries } from '../../core/cursor/archive.ts'
import { type Desk, type DeskFileId, getDeskFileId, getDocument, getListFileIds } from '../../core/cursor/desk.ts'
import type { Change } from '../../core/schemas/changes.ts'
import {
  BACKLOG_FILE,
  BACKLOG_TEMPLATE,
  BRANCH_TEMPLATE,
  DESK_FILES,
  type DeskFile,
  isListName,
  type ListName,
  TEMPLATES,
} from '../../core/schemas/markdown.ts'
import * as paths from '../../core/schemas/paths.ts'
import { type Document, parseMarkdown, parseMarkdownStrictly, serializeMarkdown } from '../../lib/markdown.ts'
import { canonicalizePath, getRelativePath } from '../../lib/paths.ts'
import { maskSecrets } from '../../lib/secrets.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { formatDay, formatTimestamp } from '../../lib/time.ts'
import { basename, join } from '../../packages/index.ts'
import { statIfExists } from '../fs/files.ts'
import { type FileContents, MIB, readSharedFile, type SharedFile, updateSharedFiles } from '../fs/transactions.ts'
import type { Project } from '../project/project.ts'
import { saveUndoEntry } from './undo.ts'

const DATE_PREFIX_PATTERN = /^\d{4}-\d\d-\d\d\b/

export function resolveDeskDirectory(project: Project, isInRepo = project.desk.isInRepo): string {
  return isInRepo ? project.desk.repoDirectory : paths.getPrivateDeskDirectory(project)
}

/** Returns the location and size limit of `fileId`. `branchKey` selects the branch for `own/NOW.md`. */
export function resolveDeskFile(project: Project, fileId: DeskFileId, branchKey = project.desk.branchKey): SharedFile {
  if (fileId === 'own/NOW.md') return { path: paths.getCursorFile(project, branchKey), limit: MIB }
  const isInRepo = fileId.startsWith('repo/')
  return {
    path: `${resolveDeskDirectory(project, isInRepo)}/${basename(fileId)}`,
    limit: MIB,
    root: isInRepo ? project.root : undefined,
  }
}

export const getActiveDeskFile = (project: Project, name: DeskFile): SharedFile =>
  resolveDeskFile(project, getDeskFileId(project.desk, name))

export function isDeskPath(project: Project, relativePath: string): boolean {
  // `git status` can list thousands of paths, so reject by extension before the slow `join`.
  if (!/\.md$/i.test(relativePath)) return false
  const path = canonicalizePath(join(project.root, relativePath))
  return DESK_FILES.some(
    name =>
      canonicalizePath(resolveDeskFile(project, `repo/${name}`).path) === path &&
      (project.desk.isInRepo || name === 'NOW.md'),
  )
}

export function getTemplate(fileId: DeskFileId): string {
  if (fileId === 'own/NOW.md') return BRANCH_TEMPLATE
  return fileId === `own/${BACKLOG_FILE}` ? BACKLOG_TEMPLATE : TEMPLATES[basename(fileId) as DeskFile]
}

function parseDeskFile(fileId: DeskFileId, path: string, text: string | undefined): Document {
  return parseMarkdownStrictly(path, text?.trim() ? text : getTemplate(fileId))
}

export async function readDeskFile(project: Project, fileId: DeskFileId, branchKey?: string): Promise<Document> {
  const file = resolveDeskFile(project, fileId, branchKey)
  return parseDeskFile(fileId, file.path, await readSharedFile(project, file))
}

/** A list name, or a desk file that contains no list. */
export type DeskPart = ListName | 'SHIPPED.md' | 'DECISIONS.md'

/** Returns the files that contain `parts`. Requesting the queue also includes the file of the active thread. */
function getFileIdsForParts({ desk }: Project, parts: readonly DeskPart[]): DeskFileId[] {
  const requiredParts = parts.includes('queue') ? [...parts, 'steps' as const] : parts
  return removeDuplicates(
    requiredParts.flatMap(name => (isListName(name) ? getListFileIds(desk, name) : getDeskFileId(desk, name))),
  )
}

export async function readDesk(project: Project, parts: readonly DeskPart[]): Promise<Desk> {
  const { isInRepo } = project.desk
  const files = getFileIdsForParts(project, parts).map(
    async fileId => [fileId, await readDeskFile(project, fileId)] as const,
  )
  return { isInRepo, files: Object.fromEntries(await Promise.all(files)) }
}

type EditOptions = {
  now: number
  branchKey?: string
  /** Saves an undo entry. Omitted for nowband's internal maintenance. */
  isUndoable?: boolean
  /** Files to delete after `edit` has moved their content. */
  removedFileIds?: readonly DeskFileId[]
}

/**
 * Applies the pure function `edit` to `fileIds` in one transaction, and archives text that `/recall` might otherwise
 * lose. Returns the changes to the desk files.
 */
export async function editDeskFiles(
  project: Project,
  fileIds: readonly DeskFileId[],
  edit: (desk: Desk, texts: FileContents) => Desk,
  { now, branchKey, isUndoable, removedFileIds = [] }: EditOptions,
): Promise<Change[]> {
  const files = fileIds.map(fileId => resolveDeskFile(project, fileId, branchKey))
  const archive = { path: paths.getArchiveFile(project, formatDay(now)), limit: 3 * MIB }
  const editTexts = ([archiveText, ...texts]: FileContents): FileContents => {
    const documentEntries = fileIds.map(
      (fileId, index) => [fileId, parseDeskFile(fileId, files[index]?.path ?? fileId, texts[index])] as const,
    )
    const editedDesk = edit({ isInRepo: project.desk.isInRepo, files: Object.fromEntries(documentEntries) }, texts)
    const revisions = documentEntries.map(([fileId, before]) => {
      const after = removedFileIds.includes(fileId) ? parseMarkdown('') : getDocument(editedDesk, fileId)
      return { fileId, isInRepo: fileId.startsWith('repo/'), before, after }
    })
    // SHIPPED.md is not archived, because git retains the commits that it lists.
    const archiveEntries = selectArchiveEntries(
      revisions.filter(({ fileId, before, after }) => before !== after && !fileId.endsWith('SHIPPED.md')),
    )
    const appendedText = archiveEntries
      .map(
        text =>
          `- ${maskSecrets(DATE_PREFIX_PATTERN.test(text) ? text : `${formatTimestamp(now)} ${text}`, project.masks)}\n`,
      )
      .join('')
    return [
      appendedText ? (archiveText ?? '') + appendedText : archiveText,
      ...revisions.map(({ fileId, before, after }, index) =>
        removedFileIds.includes(fileId) ? undefined : before === after ? texts[index] : serializeMarkdown(after),
      ),
    ]
  }
  const excludeArchive = (changes: Change[]) => changes.filter(({ path }) => path !== archive.path)
  const saveUndo = (changes: Change[]) => saveUndoEntry(project, excludeArchive(changes))
  return excludeArchive(
    await updateSharedFiles(project, [archive, ...files], editTexts, isUndoable ? saveUndo : undefined),
  )
}

export function editDesk(
  project: Project,
  parts: readonly DeskPart[],
  edit: (desk: Desk) => Desk,
  now: number,
): Promise<Change[]> {
  return editDeskFiles(project, getFileIdsForParts(project, parts), edit, { now, isUndoable: true })
}

/** Returns the files and directories that the model should read on demand. */
export async function findReferencePaths(project: Project): Promise<string[]> {
  const decisionsPath = getActiveDeskFile(project, 'DECISIONS.md').path
  const [decisionsStat, knowledgeStat] = await Promise.all(
    [decisionsPath, paths.getRepoPath(project, paths.KNOWLEDGE_DIRECTORY)].map(path =>
      statIfExists(project.host, path),
    ),
  )
  // Reading a private file would open a permission dialog; the recall tool does not.
  const decisionsLocation = project.desk.isInRepo
    ? getRelativePath(project.root, decisionsPath)
    : 'past decisions (the recall tool)'
  return [
    ...(decisionsStat && decisionsStat.size > '# DECISIONS\r\n'.length && decisionsLocation ? [decisionsLocation] : []),
    ...(knowledgeStat?.kind === 'dir' ? [`${paths.KNOWLEDGE_DIRECTORY}/`] : []),
  ]
}
