import type { Desk } from '../../core/cursor/desk.ts'
import { mergeBranchCursor } from '../../core/cursor/merge-lists.ts'
import { parseThread } from '../../core/cursor/now-file.ts'
import { parseCursor } from '../../core/cursor/threads.ts'
import { findLastCommits, type ReflogEntry } from '../../core/git/reflog.ts'
import type { Head } from '../../core/git/status.ts'
import { BACKLOG_FILE } from '../../core/schemas/markdown.ts'
import * as paths from '../../core/schemas/paths.ts'
import { type Document, serializeMarkdown } from '../../lib/markdown.ts'
import { computeShortHash, listDirectories, readIfExists, replaceFile, statIfExists } from '../fs/files.ts'
import { type GitFiles, isCommitMerged } from '../git/git.ts'
import { computeBranchKey, listBranches } from '../git/refs.ts'
import type { Project } from '../project/project.ts'
import { editDeskFiles, readDeskFile } from './desk.ts'

// Each branch has a private NOW.md. A new branch starts with a copy of its parent's.

export async function listCursorKeys(project: Project): Promise<string[]> {
  return listDirectories(project.host, paths.getBranchesDirectory(project))
}

/**
 * Reads the private cursors of `keys` (default: all branches). Skips unreadable files, which are reported when their
 * branch is in use.
 */
export async function readBranchCursors(project: Project, keys?: readonly string[]) {
  const results = await Promise.allSettled(
    (keys ?? (await listCursorKeys(project))).map(async key => {
      const document = await readDeskFile(project, 'own/NOW.md', key)
      return { key, document, ...parseThread(document) }
    }),
  )
  return results.flatMap(result => (result.status === 'fulfilled' ? result.value : []))
}

/**
 * `hash` and `textHashes` identify a branch's NOW.md, and its thread and steps, when it was last copied from or merged
 * into that of `parentKey`. `firstRevision` is the commit at which the branch was created.
 */
type Origin = { parentKey: string; hash: string; firstRevision: string; lastCommit: string; textHashes: string[] }

/** A field that the file lacks is empty. 0.2.0 wrote only the first two. */
async function readOrigin(project: Project, key: string): Promise<Origin> {
  const [parentKey = '', hash = '', firstRevision = '', lastCommit = '', ...textHashes] =
    (await readIfExists(project.host, paths.getCursorOriginFile(project, key)))?.split(' ') ?? []
  return { parentKey, hash, firstRevision, lastCommit, textHashes }
}

function writeOrigin(project: Project, key: string, origin: Origin): Promise<void> {
  const fields = [origin.parentKey, origin.hash, origin.firstRevision, origin.lastCommit, ...origin.textHashes]
  return replaceFile(project, paths.getCursorOriginFile(project, key), fields.join(' '))
}

function listCursorTexts(document: Document): string[] {
  const { thread, steps, ticked = [] } = parseThread(document)
  return [...(thread ? [thread] : []), ...steps, ...ticked]
}

async function hashCursor(document: Document): Promise<Pick<Origin, 'hash' | 'textHashes'>> {
  const [hash = '', ...textHashes] = await Promise.all(
    [serializeMarkdown(document), ...listCursorTexts(document)].map(computeShortHash),
  )
  return { hash, textHashes }
}

/** Records that the NOW.md of the branch of `head` is a copy of that of `parentKey`. */
export async function saveCursorOrigin(project: Project, head: Head, parentKey: string): Promise<void> {
  const [creation] = await project.reflogs.readFirstEntries(head.branch)
  await writeOrigin(project, head.key, {
    parentKey,
    firstRevision: creation?.sha ?? head.revision ?? '',
    lastCommit: '',
    ...(await hashCursor(await readDeskFile(project, 'own/NOW.md', head.key))),
  })
}

/** Stores each branch's last commit in `entries`, because git deletes a reflog with its branch or worktree. */
export async function saveLastCommits(project: Project, entries: readonly ReflogEntry[], head: Head): Promise<void> {
  for (const [branch, lastCommit] of findLastCommits(entries, head.branch)) {
    const key = await computeBranchKey(branch)
    const origin = await readOrigin(project, key)
    if (origin.parentKey) await writeOrigin(project, key, { ...origin, lastCommit })
  }
}

/** Returns true if the parent branch contains the last commit of branch `key`, and did not when `key` was created. */
async function isBranchMerged(project: Project, git: GitFiles, key: string, origin: Origin): Promise<boolean> {
  const { parentKey, firstRevision } = origin
  let { lastCommit } = origin
  for (const [branch, sha] of findLastCommits(await project.reflogs.readRecentEntries(git)))
    if ((await computeBranchKey(branch)) === key) lastCommit = sha
  const parentBranch = lastCommit && (await listBranches(project, git)).get(parentKey)
  if (!parentBranch || !(await isCommitMerged(project, `refs/heads/${parentBranch}`, lastCommit))) return false
  return !firstRevision || !(await isCommitMerged(project, firstRevision, lastCommit))
}

/**
 * Merges the NOW.md of branch `key` into its parent's, as an undoable change, if git has merged the branch. Returns
 * true if the parent has received the branch's thread. An unchanged NOW.md is skipped, unless `isDeleted`.
 */
export async function mergeCursorIntoParent(project: Project, key: string, isDeleted = false): Promise<boolean> {
  const { git, host } = project
  const origin = await readOrigin(project, key)
  if (!git || !origin.parentKey || project.desk.isInRepo) return false
  const [child, parent] = await readBranchCursors(project, [key, origin.parentKey])
  // A missing file reads as the template, which has no thread, like a finished one.
  if (!child || !parent || !(await statIfExists(host, paths.getCursorFile(project, key)))) return false
  const childHashes = await hashCursor(child.document)
  const isChanged = childHashes.hash !== origin.hash
  if (!(isChanged || isDeleted) || !(await isBranchMerged(project, git, key, origin))) return false
  if (!isChanged) return true
  const parentText = serializeMarkdown(parent.document)
  const isParentUnchanged = (await computeShortHash(parentText)) === origin.hash
  const baseTexts = new Set(isParentUnchanged ? listCursorTexts(parent.document) : [])
  for (const text of [parent.document, child.document].flatMap(listCursorTexts))
    if (origin.textHashes.includes(await computeShortHash(text))) baseTexts.add(text)
  let isReceived = false
  const mergeChild = (desk: Desk) => {
    const merged = mergeBranchCursor(desk, child.document, baseTexts, isParentUnchanged ? parentText : undefined)
    isReceived = parseCursor(merged).thread === child.thread
    return merged
  }
  await editDeskFiles(project, ['own/NOW.md', `own/${BACKLOG_FILE}`], mergeChild, {
    now: await host.now(),
    branchKey: parent.key,
    isUndoable: true,
  })
  if (isReceived) await writeOrigin(project, key, { ...origin, ...childHashes })
  return isReceived
}
