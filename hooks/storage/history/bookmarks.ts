import { getCurrentSteps } from '../../core/cursor/flags.ts'
import { parseThread } from '../../core/cursor/now-file.ts'
import { hasCursorMarker } from '../../core/schemas/markdown.ts'
import type { WorktreeStatus } from '../../core/schemas/output.ts'
import * as paths from '../../core/schemas/paths.ts'
import {
  type Bookmark,
  isBookmark,
  isUnfinishedFile,
  serializeVersioned,
  type UnfinishedBranch,
} from '../../core/schemas/project.ts'
import { parseJson } from '../../core/schemas/schema.ts'
import { RECENT_WORKTREE_DAYS } from '../../core/work/checkpoints.ts'
import type { Host } from '../../host.ts'
import { formatError } from '../../lib/errors.ts'
import { parseMarkdownStrictly } from '../../lib/markdown.ts'
import { sortByTime } from '../../lib/time.ts'
import { millisecondsInDay } from '../../packages/index.ts'
import { ignoreNotFound, listDirectories, listFiles, readIfExists, replaceFile, statIfExists } from '../fs/files.ts'
import { MIB } from '../fs/transactions.ts'
import type { Project } from '../project/project.ts'
import { NOTE_OFFER_DAYS } from './notes.ts'

export async function saveBookmark(project: Project, bookmark: Bookmark): Promise<void> {
  const json = serializeVersioned(bookmark)
  if (json === project.savedBookmark) return
  await replaceFile(project, paths.getBookmarkFile(project), json)
  project.savedBookmark = json
}

/** Returns the paths of the project's worktrees that have had a turn. */
export async function listWorktreePaths(project: Project): Promise<string[]> {
  const directory = paths.getBookmarksDirectory(project)
  const texts = await Promise.all(
    (await listFiles(project.host, directory)).map(({ name }) => project.host.read(`${directory}/${name}`)),
  )
  return texts.flatMap(json => parseJson(isBookmark, json)?.path ?? [])
}

/** Reads the thread from the cursor file instead of `bookmark`, because the user may have edited it. */
async function readWorktreeStatus(
  host: Host,
  recordsDirectory: string,
  bookmark: Bookmark,
  now: number,
): Promise<WorktreeStatus> {
  const { path, at, branch, request, summary, uncommitted, notedAt = 0, repoCursor, branchKey } = bookmark
  const cursorPath = repoCursor ?? paths.getCursorFile({ recordsDirectory }, branchKey)
  const readCursor = async () => {
    const source = (await ignoreNotFound(host.read(cursorPath, { offset: 0, length: MIB }))) ?? ''
    const cursor = parseThread(parseMarkdownStrictly(cursorPath, repoCursor && !hasCursorMarker(source) ? '' : source))
    return { thread: cursor.thread, next: getCurrentSteps(cursor, now)[0] }
  }
  const [isGone, cursor] = await Promise.all([
    statIfExists(host, path).then(stat => !stat),
    readCursor().catch(error => ({ fault: formatError(error) })),
  ])
  const hasNote = now - notedAt < NOTE_OFFER_DAYS * millisecondsInDay
  return { path, at, branch, request, summary, uncommitted, hasNote, isGone, branches: [], ...cursor }
}

/**
 * Returns the worktrees of all projects used in the last `RECENT_WORKTREE_DAYS`, newest first, and a message for each
 * read error.
 */
export async function readWorktreeStatuses(
  host: Host,
  home: string,
  now: number,
): Promise<{ places: WorktreeStatus[]; errorMessages: string[] }> {
  const sinceMs = now - RECENT_WORKTREE_DAYS * millisecondsInDay
  const statuses: WorktreeStatus[] = []
  const errorMessages: string[] = []
  const readBookmark = async (recordsDirectory: string, path: string) => {
    const bookmark = parseJson(isBookmark, await host.read(path))
    if (!bookmark) errorMessages.push(`${path} is damaged. That project's next turn writes it again.`)
    else if (bookmark.at >= sinceMs) return readWorktreeStatus(host, recordsDirectory, bookmark, now)
  }
  const readProject = async (recordsDirectory: string) => {
    const directory = paths.getBookmarksDirectory({ recordsDirectory })
    const files = await listFiles(host, directory)
    const worktrees = (
      await Promise.all(files.map(({ name }) => readBookmark(recordsDirectory, `${directory}/${name}`)))
    ).filter(status => status !== undefined)
    const [latest, ...others] = sortByTime(worktrees).reverse()
    if (!latest) return
    const branches = (await readUnfinishedBranches(host, { recordsDirectory })).filter(
      ({ branch }) => !worktrees.some(worktree => worktree.branch === branch),
    )
    statuses.push({ ...latest, branches }, ...others)
  }
  await Promise.all(
    (await listDirectories(host, home)).map(name =>
      readProject(`${home}/${name}`).catch(error => errorMessages.push(formatError(error))),
    ),
  )
  return { places: statuses.sort((first, second) => second.at - first.at), errorMessages }
}

/** Returns the saved branches that still exist. */
export async function readUnfinishedBranches(
  host: Host,
  project: { recordsDirectory: string },
): Promise<UnfinishedBranch[]> {
  const { branches = [], reflogDirectory } =
    parseJson(isUnfinishedFile, await readIfExists(host, paths.getUnfinishedFile(project))) ?? {}
  const stats = await Promise.all(
    branches.map(({ branch }) => !reflogDirectory || statIfExists(host, `${reflogDirectory}/${branch}`)),
  )
  return branches.filter((_, index) => stats[index])
}
