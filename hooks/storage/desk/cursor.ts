import {
  type Desk,
  type DeskFileId,
  getDocument,
  getMissingHeadingWarning,
  parseListEntries,
} from '../../core/cursor/desk.ts'
import { mergeBacklog } from '../../core/cursor/merge-lists.ts'
import { type Cursor, parseThread } from '../../core/cursor/now-file.ts'
import { CURSOR_LISTS, type DeskSnapshot, parseCursor } from '../../core/cursor/threads.ts'
import type { Head } from '../../core/git/status.ts'
import { BACKLOG_FILE } from '../../core/schemas/markdown.ts'
import { millisecondsInMinute } from '../../packages/index.ts'
import { statIfExists } from '../fs/files.ts'
import type { Project } from '../project/project.ts'
import { resolveBranchCursor, retireCursor } from './branches.ts'
import { editDeskFiles, getActiveDeskFile, readDesk, readDeskFile, resolveDeskFile } from './desk.ts'
import { detectRepoDesk, dropPrivateCopies, hasHadRepoDesk, PROVISIONAL_MARKER, teamDeskProjects } from './repo-desk.ts'

const TEAM_DESK_WARNING = "The repo's NOW.md is the team's, so your cursor is private. /now init makes it yours."

/**
 * Replaces `touchedAt`, which has minute resolution, with `mtimeMs` if the two agree. With no `touchedAt`, uses
 * `mtimeMs` only for a private desk, because a clone resets modification times.
 */
function refineTouchedAt(cursor: Cursor, mtimeMs: number | undefined, isInRepo: boolean): Cursor {
  const touchedAt = cursor.touchedAt
  if (mtimeMs === undefined) return cursor
  const isMtimeReliable =
    touchedAt === undefined ? !isInRepo : mtimeMs >= touchedAt && mtimeMs - touchedAt < millisecondsInMinute
  return isMtimeReliable ? { ...cursor, touchedAt: mtimeMs } : cursor
}

/** Moves the queue and quick fixes from a branch's private NOW.md to the project's backlog. */
export async function moveListsToBacklog(project: Project, branchKey: string, now: number): Promise<void> {
  const moveLists = (desk: Desk): Desk => {
    const [backlog, cursor] = mergeBacklog([getDocument(desk, `own/${BACKLOG_FILE}`), getDocument(desk, 'own/NOW.md')])
    return { ...desk, files: { [`own/${BACKLOG_FILE}`]: backlog, 'own/NOW.md': cursor } }
  }
  await editDeskFiles(project, [`own/${BACKLOG_FILE}`, 'own/NOW.md'], moveLists, { now, branchKey })
}

/**
 * Queues this branch's private thread, because the repo desk is active. Returns true if the desk must be read again.
 */
async function retirePrivateCursor(project: Project, { thread }: Cursor, now: number): Promise<boolean> {
  const { branchKey } = project.desk
  const [hadRepoDesk, privateDocument] = await Promise.all([
    hasHadRepoDesk(project),
    readDeskFile(project, 'own/NOW.md'),
  ])
  const { thread: privateThread, steps } = parseThread(privateDocument)
  const hasPrivateCursor = privateThread !== undefined || steps.length > 0
  if (!hadRepoDesk) await dropPrivateCopies(project, [thread], now, PROVISIONAL_MARKER)
  if (hasPrivateCursor) await retireCursor(project, branchKey, now, name => name === thread)
  return hasPrivateCursor || !hadRepoDesk
}

async function readSnapshot(project: Project, now: number): Promise<DeskSnapshot> {
  const { isInRepo, branchKey } = project.desk
  const desk = await readDesk(project, CURSOR_LISTS)
  const cursor = parseCursor(desk)
  const hasMisfiledLists =
    !isInRepo && CURSOR_LISTS.slice(1).some(list => parseListEntries(getDocument(desk, 'own/NOW.md'), list).length > 0)
  if (hasMisfiledLists) await moveListsToBacklog(project, branchKey, now)
  if (hasMisfiledLists || (isInRepo && (await retirePrivateCursor(project, cursor, now))))
    return readSnapshot(project, now)
  const isTeamDesk = teamDeskProjects.has(project)
  const [stat, isAbsent] = await Promise.all([
    statIfExists(project.host, getActiveDeskFile(project, 'NOW.md').path),
    !isInRepo && !isTeamDesk && hasHadRepoDesk(project),
  ])
  return {
    cursor: refineTouchedAt(cursor, stat?.mtimeMs, isInRepo),
    branchKey,
    isAbsent,
    warning: getMissingHeadingWarning(desk, 'steps') ?? (isTeamDesk ? TEAM_DESK_WARNING : undefined),
  }
}

/**
 * Calls `onRead` after a manual edit, a checkout or another session's change. With no change, it costs three `stat`
 * calls.
 */
export function readCursorIfChanged(
  project: Project,
  head: Head,
  now: number,
  onRead: (desk: DeskSnapshot) => void,
): Promise<void> {
  const { isInRepo } = project.desk
  const fileIds: DeskFileId[] = ['repo/NOW.md', `own/${BACKLOG_FILE}`, ...(isInRepo ? [] : ['own/NOW.md' as const])]
  const watchedPaths = fileIds.map(fileId => resolveDeskFile(project, fileId, head.branch && head.key).path)
  return project.fileCache.readIfChanged('cursor', watchedPaths, async () => {
    await detectRepoDesk(project)
    await resolveBranchesIfChanged(project, head, false)
    onRead(await readSnapshot(project, now))
  })
}

/**
 * Resolves the active cursor if HEAD is on another branch. With `checkAllBranches`, also detects renames and deletions
 * of other branches.
 */
export async function resolveBranchesIfChanged(project: Project, head: Head, checkAllBranches: boolean): Promise<void> {
  const { desk, git, fileCache } = project
  if (!checkAllBranches && desk.resolvedBranchKey === head.key) return
  // Git creates a lock file in this directory to rename or delete a branch, which changes the directory's mtime.
  const directory = git && (git.isReftable ? `${git.commonDirectory}/reftable` : git.commonDirectory)
  await fileCache.readIfChanged(
    'branches',
    directory ? [directory, git.headFile] : [],
    () => resolveBranchCursor(project, head),
    head.key,
  )
  desk.resolvedBranchKey = head.key
}
