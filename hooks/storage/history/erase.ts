import { getJournalLine, parseJournalLines } from '../../core/journal/line.ts'
import { type LogRecord, parseLogFile, serializeLogRecord } from '../../core/schemas/log.ts'
import { NOTE_STEP_MARKER } from '../../core/schemas/markdown.ts'
import * as paths from '../../core/schemas/paths.ts'
import { removeDuplicates } from '../../lib/text.ts'
import type { Day } from '../../lib/time.ts'
import { dirname } from '../../packages/index.ts'
import {
  listDirectories,
  listFiles,
  readIfExists,
  removeIfExists,
  replaceFile,
  runConcurrently,
  statIfExists,
} from '../fs/files.ts'
import { type SharedFile, updateSharedFiles } from '../fs/transactions.ts'
import { listLogFiles } from '../log/log.ts'
import { stripUserText } from '../log/strip-text.ts'
import type { Project } from '../project/project.ts'
import { listWorktreePaths } from './bookmarks.ts'
import { getRepoJournalFile, listJournalUsers } from './journal.ts'

/**
 * Removes user text from the log of `day`, preserving counts. Drops unparsable lines, which may contain anything.
 * Returns the erased journal lines.
 */
async function stripLog(
  project: Project,
  day: Day,
  isErased: (record: LogRecord) => boolean = () => true,
): Promise<string[]> {
  const erasedLines: string[] = []
  for (const { name } of await listLogFiles(project, day)) {
    const path = `${paths.getLogDayDirectory(project, day)}/${name}`
    const text = await project.host.read(path)
    const { records } = parseLogFile(text)
    erasedLines.push(...records.filter(isErased).flatMap(record => getJournalLine(record) ?? []))
    const strippedText = records
      .flatMap(record => (isErased(record) ? (stripUserText(record) ?? []) : record))
      .map(serializeLogRecord)
      .join('')
    if (strippedText !== text && records.some(isErased)) await replaceFile(project, path, strippedText)
  }
  return erasedLines
}

/** Returns the repository's `journal/` directory and its per-user subdirectories, in every worktree. */
async function listSharedJournalDirectories(project: Project): Promise<SharedFile[]> {
  const directories = removeDuplicates([project.root, ...(await listWorktreePaths(project))]).map(async root => {
    const worktree = { ...project, root }
    return ['', ...(await listJournalUsers(worktree)).map(user => `${user}/`)].map(name =>
      getRepoJournalFile(worktree, name),
    )
  })
  return (await Promise.all(directories)).flat()
}

/** Removes only `userLines` from the repository's journal for `day`. Returns true if a file changed. */
async function stripSharedJournal(
  project: Project,
  day: Day,
  directories: SharedFile[],
  userLines: Set<string>,
): Promise<boolean> {
  let hasChanged = false
  for (const file of directories.map(directory => ({ ...directory, path: `${directory.path}${day}.md` }))) {
    if (!(await statIfExists(project.host, file.path))) continue
    const changes = await updateSharedFiles(project, [file], ([text]) => [removeLines(text, userLines)])
    hasChanged ||= changes.length > 0
  }
  return hasChanged
}

/**
 * Erases every stored copy of prompts and replies. Returns the number of journal lines erased, and whether any were in
 * the repository's journal.
 */
export async function eraseStoredText(project: Project): Promise<{ lineCount: number; wasShared: boolean }> {
  const { host } = project
  const directories = await listSharedJournalDirectories(project)
  let lineCount = 0
  let wasShared = false
  for (const day of await listDirectories(host, paths.getLogDirectory(project))) {
    const journalLines = parseJournalLines((await readIfExists(host, paths.getJournalFile(project, day))) ?? '')
    const userLines = new Set([...journalLines, ...(await stripLog(project, day))])
    lineCount += userLines.size
    if (await stripSharedJournal(project, day, directories, userLines)) wasShared = true
  }
  for (const directory of [
    paths.getJournalDirectory,
    paths.getNotesDirectory,
    paths.getScratchDirectory,
    paths.getBookmarksDirectory,
    paths.getTemporaryDirectory,
  ].map(getPath => getPath(project))) {
    await runConcurrently(await listFiles(host, directory), ({ name }) => removeIfExists(host, `${directory}/${name}`))
  }
  await removeIfExists(host, paths.getUnfinishedFile(project))
  // Undoing these entries would restore the steps of an erased note.
  const undoDirectory = dirname(paths.getUndoFile(project))
  for (const { name } of await listFiles(host, undoDirectory))
    if ((await host.read(`${undoDirectory}/${name}`)).includes(NOTE_STEP_MARKER))
      await host.remove(`${undoDirectory}/${name}`)
  return { lineCount, wasShared }
}

const removeLines = (text: string | undefined, lines: Set<string>): string | undefined =>
  text?.replace(/^(.+)(?:\r?\n|$)/gm, (match, line: string) => (lines.has(line) ? '' : match))

/** Erases the text of the records of `days` that `isErased` selects, and their journal lines. */
export async function eraseRecords(
  project: Project,
  days: readonly Day[],
  isErased: (record: LogRecord) => boolean,
): Promise<void> {
  const directories = await listSharedJournalDirectories(project)
  for (const day of days) {
    const lines = new Set(await stripLog(project, day, isErased))
    if (lines.size === 0) continue
    const path = paths.getJournalFile(project, day)

    await replaceFile(project, path, removeLines(await readIfExists(project.host, path), lines) ?? '')
    await stripSharedJournal(project, day, directories, lines)
  }
}
