import {
  appendLines,
  findMissingLines,
  getJournalLine,
  parseJournalLines,
  repairDayFile,
} from '../../core/journal/line.ts'
import type { LogRecord } from '../../core/schemas/log.ts'
import * as paths from '../../core/schemas/paths.ts'
import { formatError, UserError } from '../../lib/errors.ts'
import { sanitizeFileName } from '../../lib/paths.ts'
import { createQueue } from '../../lib/queue.ts'
import type { Day } from '../../lib/time.ts'
import { listDirectories, listFiles, readIfExists, replaceFile } from '../fs/files.ts'
import { MIB, readSharedFile, type SharedFile, updateSharedFiles } from '../fs/transactions.ts'
import { queryGit } from '../git/git.ts'
import { readDay } from '../log/log.ts'
import type { Project } from '../project/project.ts'
import { readProjectJson } from '../project/settings.ts'

const enqueue = createQueue()

export const DAY_FILE = /^\d{4}-\d\d-\d\d\.md$/
/** The host's size limit for one read or write. */
const MAX_DAY_FILE_BYTES = 4 * MIB
/** Makes git merge the lines of both sides instead of reporting a conflict. */
const UNION_MERGE_ATTRIBUTE = '????-??-??.md merge=union'

export type JournalPage = { path: string; lines: string[] }

export function getRepoJournalFile(project: Project, name: string): SharedFile {
  return {
    path: paths.getRepoPath(project, `${paths.SHARED_JOURNAL_DIRECTORY}/${name}`),
    limit: MAX_DAY_FILE_BYTES,
    root: project.root,
  }
}

/** Adds any missing `loggedLines` to the journal file of `day`. Returns its text, or undefined if there is no file. */
export async function writeJournalDay(
  project: Project,
  day: Day,
  loggedLines: readonly string[],
): Promise<string | undefined> {
  const path = paths.getJournalFile(project, day)
  const text = await readIfExists(project.host, path)
  const repairedText = repairDayFile(text, day, loggedLines)
  if (repairedText !== undefined && repairedText !== text) await replaceFile(project, path, repairedText)
  return repairedText
}

const getJournalLines = (records: readonly LogRecord[]): string[] =>
  records.flatMap(record => getJournalLine(record) ?? [])

export async function readLoggedLines(project: Project, day: Day): Promise<string[]> {
  return getJournalLines(project.journal.recordsByDay.get(day) ?? (await readDay(project, day)))
}

/**
 * Caches the journal lines of saved `records` for the day's file and, if `areShared`, for the repository's journal.
 * `day` is that of their log file, because the day of a timestamp changes with the time zone.
 */
export function cacheJournalLines(
  { journal }: Project,
  day: Day,
  records: readonly LogRecord[],
  areShared = false,
): void {
  for (const record of records) {
    // The rewinding session erases those lines, and this one must not write them back.
    if (record.kind === 'rewind')
      for (const [cachedDay, cached] of journal.recordsByDay)
        journal.recordsByDay.set(
          cachedDay,
          cached.filter(({ session, at }) => session !== record.session || at < record.from),
        )
    const line = getJournalLine(record)
    if (line === undefined) continue
    journal.staleDays.add(day)
    journal.recordsByDay.getOrInsert(day, []).push(record)
    if (areShared) journal.pendingSharedLines.getOrInsert(day, []).push(line)
  }
}

/** Writes the journal files that lack lines, and evicts cached days that are not in `followedDays`. */
export async function writeStaleDays(project: Project, followedDays: readonly Day[]): Promise<void> {
  const { recordsByDay: logged, staleDays } = project.journal
  for (const day of [...staleDays]) {
    const lineCount = logged.get(day)?.length
    await writeJournalDay(project, day, getJournalLines(logged.get(day) ?? []))
    if (logged.get(day)?.length === lineCount) staleDays.delete(day)
  }
  for (const day of logged.keys()) if (!followedDays.includes(day) && !staleDays.has(day)) logged.delete(day)
}

/** Appends the pending lines to the repository's journal. After a write error they remain pending for the next call. */
export function flushSharedJournal(project: Project): Promise<void> {
  const { pendingSharedLines: unshared } = project.journal
  return enqueue(project, async () => {
    for (const [day, lines] of unshared) {
      const batch = [...lines]
      await appendSharedLines(project, day, batch)
      lines.splice(0, batch.length)
      if (lines.length === 0) unshared.delete(day)
    }
  })
}

async function readGitUserName(project: Project): Promise<string> {
  const readConfig = async (key: string) => (await queryGit(project, ['config', '--get', key]))?.trim()
  const user = sanitizeFileName(
    (await readConfig('github.user')) || (await readConfig('user.email'))?.split('@')[0] || '',
  )
  if (!user) throw new UserError('per_user needs a name: set github.user or user.email with git config.')
  return user
}

/** Returns the user's subdirectory of `journal/`, with a trailing slash, if `per_user` is set, and otherwise ''. */
export async function getUserJournalDirectory(project: Project): Promise<string> {
  if ((await readProjectJson(project, paths.JOURNAL_SETTINGS)).per_user !== true) return ''
  project.journal.user ??= await readGitUserName(project)
  return `${project.journal.user}/`
}

/** Appends `lines` and the merge attribute in one transaction, so that no branch has one without the other. */
export async function appendSharedLines(project: Project, day: Day, lines: readonly string[]): Promise<void> {
  const files = [
    getRepoJournalFile(project, '.gitattributes'),
    getRepoJournalFile(project, `${await getUserJournalDirectory(project)}${day}.md`),
  ]
  await updateSharedFiles(project, files, ([attributes = '', text]) => [
    attributes.includes(UNION_MERGE_ATTRIBUTE)
      ? attributes
      : `${attributes}${/[^\n]$/.test(attributes) ? '\n' : ''}${UNION_MERGE_ATTRIBUTE}\n`,
    lines.length > 0 ? appendLines(text, day, lines) : text,
  ])
}

/** Returns the names of the per-user subdirectories of the repository's `journal/`. */
export function listJournalUsers(project: Project): Promise<string[]> {
  return listDirectories(project.host, paths.getRepoPath(project, paths.SHARED_JOURNAL_DIRECTORY))
}

export async function readRepoJournalPage(project: Project, name: string): Promise<JournalPage> {
  const file = getRepoJournalFile(project, name)
  return { path: file.path, lines: parseJournalLines((await readSharedFile(project, file)) ?? '') }
}

async function readSharedPages(project: Project, day: Day): Promise<JournalPage[]> {
  const directories = new Set(['', await getUserJournalDirectory(project)])
  return Promise.all([...directories].map(directory => readRepoJournalPage(project, `${directory}${day}.md`)))
}

/**
 * Returns the non-empty pages of `day`: the user's lines, repaired from the log, then the additional lines in the
 * repository's journal.
 */
export async function readJournalPages(project: Project, day: Day): Promise<JournalPage[]> {
  const loggedLines = await readLoggedLines(project, day)
  const text = await writeJournalDay(project, day, loggedLines).catch(error =>
    project.report('The journal could not be written', error),
  )
  const privatePage = {
    path: paths.getJournalFile(project, day),
    lines: text === undefined ? loggedLines : parseJournalLines(text),
  }
  const sharedPages = (await readSharedPages(project, day).catch(error => project.report(formatError(error)))) ?? []
  const additionalPages = sharedPages.map(page => ({ ...page, lines: findMissingLines(page.lines, privatePage.lines) }))
  return [privatePage, ...additionalPages].filter(page => page.lines.length > 0)
}

/** Returns the latest day before `today` that had a turn, or `today` if there is none. */
export async function findLastActiveDay(project: Project, today: Day): Promise<Day> {
  const { host } = project
  const [loggedDays, sharedFiles] = await Promise.all([
    listDirectories(host, paths.getLogDirectory(project)),
    listFiles(host, getRepoJournalFile(project, await getUserJournalDirectory(project)).path, DAY_FILE),
  ])
  const sharedDays = sharedFiles.map(({ name }) => name.slice(0, 10))
  const earlierDays = [...loggedDays, ...sharedDays].filter(day => day < today)
  for (const day of earlierDays.sort().reverse())
    if (sharedDays.includes(day) || (await readDay(project, day)).some(({ kind }) => kind === 'turn')) return day
  return today
}
