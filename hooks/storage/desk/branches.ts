import { type Desk, getDocument } from '../../core/cursor/desk.ts'
import { mergeBacklog } from '../../core/cursor/merge-lists.ts'
import { extractThread, parseThread } from '../../core/cursor/now-file.ts'
import { queueThread } from '../../core/cursor/threads.ts'
import { hasHistoryBefore } from '../../core/git/reflog.ts'
import { getBranchFromKey, type Head } from '../../core/git/status.ts'
import { BACKLOG_FILE } from '../../core/schemas/markdown.ts'
import * as paths from '../../core/schemas/paths.ts'
import { listEntries, readIfExists, removeIfExists, replaceFile, statIfExists } from '../fs/files.ts'
import { MIB, updateSharedFiles } from '../fs/transactions.ts'
import type { GitFiles } from '../git/git.ts'
import { listBranches, readBranchHistory } from '../git/refs.ts'
import type { Project } from '../project/project.ts'
import { listCursorKeys, mergeCursorIntoParent, readBranchCursors, saveCursorOrigin } from './branch-cursors.ts'
import { editDeskFiles } from './desk.ts'

// Tracks each branch's private NOW.md across branch renames, deletions and name reuse.

const isDetachedKey = (key: string): boolean => key.startsWith('no-branch-')

async function removeBranchDirectory({ host, ...project }: Project, key: string): Promise<void> {
  for (const getPath of [paths.getBranchCreationFile, paths.getCursorOriginFile])
    await removeIfExists(host, getPath(project, key))
  const directory = paths.getBranchDirectory(project, key)
  if ((await listEntries(host, directory)).length === 0) await removeIfExists(host, directory)
}

/**
 * Deletes a branch's NOW.md. Its open thread is queued, unless `isDuplicate` reports that it exists elsewhere.
 * `isDeleted` labels it as a deleted branch's.
 */
export async function retireCursor(
  project: Project,
  branchKey: string,
  now: number,
  isDuplicate: (thread: string | undefined, steps: readonly string[]) => boolean,
  isDeleted = false,
): Promise<void> {
  const retireThread = (desk: Desk): Desk => {
    const [backlog, cursor] = mergeBacklog([getDocument(desk, `own/${BACKLOG_FILE}`), getDocument(desk, 'own/NOW.md')])
    const privateDesk: Desk = { isInRepo: false, files: { [`own/${BACKLOG_FILE}`]: backlog, 'own/NOW.md': cursor } }
    const { thread, steps } = parseThread(cursor)
    if ((thread === undefined && steps.length === 0) || isDuplicate(thread, steps)) return privateDesk
    return queueThread(
      privateDesk,
      thread ?? `Steps left on ${getBranchFromKey(branchKey)}`,
      extractThread(cursor).childLines,
      isDeleted ? getBranchFromKey(branchKey) : undefined,
    )
  }
  await editDeskFiles(project, [`own/${BACKLOG_FILE}`, 'own/NOW.md'], retireThread, {
    now,
    branchKey,
    removedFileIds: ['own/NOW.md'],
  })
  await removeBranchDirectory(project, branchKey)
}

/**
 * Copies the cursor of `sourceKey` to `targetKey`, unless that has one. `isMove` is for a renamed branch: it moves the
 * cursor, its metadata and the note and log indexes.
 */
async function transferCursor(project: Project, sourceKey: string, targetKey: string, isMove = false): Promise<void> {
  const pathGetters = isMove
    ? [
        paths.getCursorFile,
        paths.getBranchCreationFile,
        paths.getCursorOriginFile,
        paths.getNoteIndexFile,
        paths.getBranchIndexFile,
      ]
    : [paths.getCursorFile]
  const files = pathGetters.flatMap(getPath =>
    [targetKey, sourceKey].map(key => ({ path: getPath(project, key), limit: MIB })),
  )
  await updateSharedFiles(project, files, texts =>
    pathGetters.flatMap((_, index) => {
      const [targetText, sourceText] = texts.slice(2 * index)
      return [targetText ?? sourceText, isMove && targetText === undefined ? undefined : sourceText]
    }),
  )
  if (isMove) await removeBranchDirectory(project, sourceKey)
}

type CursorKeyPartition = { liveKeys: string[]; orphanedKeys: string[] }

/** Moves the cursors of renamed branches, and partitions the cursor keys by whether their branch still exists. */
async function applyBranchRenames(project: Project, git: GitFiles, head: Head): Promise<CursorKeyPartition> {
  const { host } = project
  const [keys, branches] = await Promise.all([listCursorKeys(project), listBranches(project, git)])
  const histories = new Map<string, ReturnType<typeof readBranchHistory>>()
  const getHistory = (name: string) => histories.getOrInsertComputed(name, () => readBranchHistory(project, git, name))
  const partition: CursorKeyPartition = { liveKeys: [], orphanedKeys: [] }
  for (const key of keys) {
    const name = branches.get(key)
    const [storedCreationHash, { creationHash } = {}] = await Promise.all([
      readIfExists(host, paths.getBranchCreationFile(project, key)),
      name ? getHistory(name) : undefined,
    ])
    // A branch with no commit yet has no ref.
    const isLive = name
      ? !storedCreationHash || !creationHash || storedCreationHash === creationHash
      : key === head.key || (isDetachedKey(key) && !key.endsWith(project.tree))
    const targetKeys = isLive ? partition.liveKeys : partition.orphanedKeys
    targetKeys.push(key)
  }
  for (const [newKey, name] of partition.orphanedKeys.length > 0 ? branches : []) {
    const oldKey = partition.liveKeys.includes(newKey)
      ? undefined
      : (await getHistory(name))?.formerKeys.find(key => partition.orphanedKeys.includes(key))
    if (!oldKey || oldKey === newKey) continue
    if (partition.orphanedKeys.includes(newKey))
      await retireCursor(project, newKey, await host.now(), () => false, true)
    await transferCursor(project, oldKey, newKey, true)
    if (project.desk.branchKey === oldKey) project.desk.branchKey = newKey
    partition.orphanedKeys = partition.orphanedKeys.filter(key => key !== oldKey && key !== newKey)
    partition.liveKeys.push(newKey)
  }
  return partition
}

async function retireCursors(project: Project, keys: readonly string[], liveKeys: readonly string[]): Promise<void> {
  if (keys.length === 0) return
  const mergedKeys = new Set<string>()
  for (const key of keys) if (await mergeCursorIntoParent(project, key, true)) mergedKeys.add(key)
  const liveCursors = await readBranchCursors(project, liveKeys)
  for (const key of keys) {
    const isDuplicate = (thread: string | undefined, steps: readonly string[]) =>
      mergedKeys.has(key) ||
      liveCursors.some(
        other =>
          other.thread === thread && steps.every(step => other.steps.includes(step) || other.ticked?.includes(step)),
      )
    await retireCursor(project, key, await project.host.now(), isDuplicate, !isDetachedKey(key))
  }
}

/** Returns true if the worktree is new, or `branch` had no work when the worktree last switched cursors. */
async function isNewBranchInWorktree(project: Project, { branch }: Head): Promise<boolean> {
  const indexStat = await statIfExists(project.host, paths.getCursorIndexFile(project))
  return !indexStat || !hasHistoryBefore(await project.reflogs.readFirstEntries(branch), indexStat.mtimeMs)
}

/**
 * Sets `project.desk.branchKey` to the branch whose private NOW.md this worktree uses. A new branch inherits the
 * session's cursor, or else the one last used in this worktree. A detached HEAD continues to use that cursor.
 */
export async function resolveBranchCursor(project: Project, head: Head): Promise<void> {
  const { host, desk, git } = project
  const lastUsedKey = (await readIfExists(host, paths.getCursorIndexFile(project)))?.match(/[^\s/\\]+/)?.[0]
  desk.branchKey ||= lastUsedKey ?? ''
  const { liveKeys, orphanedKeys } = git
    ? await applyBranchRenames(project, git, head)
    : { liveKeys: await listCursorKeys(project), orphanedKeys: [] }
  const previousKey = desk.branchKey
  const key = head.branch || !previousKey ? head.key : previousKey
  if (head.branch && orphanedKeys.includes(key)) await retireCursors(project, [key], liveKeys)
  const canInherit =
    !desk.isInRepo &&
    !liveKeys.includes(key) &&
    previousKey !== key &&
    [...liveKeys, ...orphanedKeys].includes(previousKey)
  if (canInherit && (await isNewBranchInWorktree(project, head))) {
    await transferCursor(project, previousKey, key)
    await saveCursorOrigin(project, head, previousKey)
  }
  await retireCursors(
    project,
    orphanedKeys.filter(other => other !== key),
    [...liveKeys, key],
  )
  desk.branchKey = key
  if (key !== lastUsedKey) await replaceFile(project, paths.getCursorIndexFile(project), key)
  if (git && head.branch) await saveBranchCreationHash(project, git, head)
}

async function saveBranchCreationHash(project: Project, git: GitFiles, { branch = '', key }: Head): Promise<void> {
  const path = paths.getBranchCreationFile(project, key)
  if (await statIfExists(project.host, path)) return
  const { creationHash } = await readBranchHistory(project, git, branch)
  if (creationHash) await replaceFile(project, path, creationHash)
}
