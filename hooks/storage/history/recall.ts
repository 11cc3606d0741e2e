import type { FsEntry } from 'claude-code'
import { extractContent } from '../../core/cursor/archive.ts'
import { parseDecisions } from '../../core/cursor/decisions.ts'
import type { DeskFileId } from '../../core/cursor/desk.ts'
import { stripListMarker } from '../../core/cursor/lists.ts'
import { stripJournalLabels } from '../../core/journal/page.ts'
import type { Search, SearchSource } from '../../core/recall/search.ts'
import { BACKLOG_FILE } from '../../core/schemas/markdown.ts'
import * as paths from '../../core/schemas/paths.ts'
import { formatError } from '../../lib/errors.ts'
import { type Document, parseMarkdown } from '../../lib/markdown.ts'
import { maskSecrets } from '../../lib/secrets.ts'
import { collapseLines } from '../../lib/text.ts'
import { formatDay } from '../../lib/time.ts'
import { listCursorKeys } from '../desk/branch-cursors.ts'
import { readDeskFile } from '../desk/desk.ts'
import { listFiles, readLineBatches, runConcurrently } from '../fs/files.ts'
import { assertInsideRoot, MIB } from '../fs/transactions.ts'
import type { Project } from '../project/project.ts'
import { readProjectFile } from '../project/settings.ts'
import { DAY_FILE, getRepoJournalFile, listJournalUsers, readLoggedLines } from './journal.ts'
import { readRepoNote } from './notes.ts'

type SearchDirectory = { path: string; name: string; isDeliberate: boolean; pattern: RegExp }

/**
 * Prefixes each list item of `note` with its heading for context, as in "Dead ends: …", and removes the heading lines.
 */
function prefixItemsWithHeadings(note: string): string {
  let heading = ''
  return note.replace(/^(?:#+ (.*)|(?:[-*+]|\d+\.) (.*))/gm, (_, title?: string, item?: string) => {
    heading = title ?? heading
    return item === undefined ? '' : `${heading}: ${item}`
  })
}

async function listSharedDirectories(project: Project): Promise<SearchDirectory[]> {
  const { host } = project
  const journal = getRepoJournalFile(project, '')
  const users = await listJournalUsers(project)
  const hasSharedJournal = users.length > 0 || (await listFiles(host, journal.path, DAY_FILE)).length > 0
  if (hasSharedJournal) await assertInsideRoot(project, journal, await host.resolve(journal.path))
  const relativePaths = hasSharedJournal
    ? [paths.SHARED_JOURNAL_DIRECTORY, ...users.map(user => `${paths.SHARED_JOURNAL_DIRECTORY}/${user}`)]
    : []
  return relativePaths.map(name => ({
    path: paths.getRepoPath(project, name),
    name: `${name}/`,
    isDeliberate: false,
    pattern: DAY_FILE,
  }))
}

/**
 * Searches a file in chunks, because the host reads at most 4 MiB. Writes have the same limit, so a journal day is
 * also searched in the log, which may have more lines.
 */
async function searchLargeFile(
  project: Project,
  search: Search,
  source: SearchSource,
  path: string,
  size: number,
): Promise<void> {
  for await (const batch of readLineBatches(project.host, path, size))
    search.add(source, stripJournalLabels(batch.join('\n')))
  if (source.day && source.name === 'journal')
    search.add(source, stripJournalLabels((await readLoggedLines(project, source.day)).join('\n')))
}

async function searchDirectory(
  project: Project,
  search: Search,
  directory: SearchDirectory,
  errorMessages: string[],
): Promise<void> {
  const files = await listFiles(project.host, directory.path, directory.pattern)
  const sortedFiles = files.sort((first, second) => (first.name < second.name ? 1 : -1))
  const searchFile = async ({ name, size }: FsEntry) => {
    const source: SearchSource = { ...directory, day: /^\d{4}-\d\d-\d\d/.exec(name)?.[0] }
    const path = `${directory.path}/${name}`
    if (size > 3 * MIB) return searchLargeFile(project, search, source, path, size)
    const text = await project.host.read(path)
    search.add(
      source,
      directory.name === 'note'
        ? prefixItemsWithHeadings(text)
        : stripJournalLabels(text.replace(/^.?# Journal.*/, '')),
    )
  }
  await runConcurrently(sortedFiles, file =>
    searchFile(file).catch(error => void errorMessages.push(formatError(error))),
  )
}

const SOURCE_NAME_BY_FILE = {
  'DECISIONS.md': 'decision',
  'IDEAS.md': 'idea',
  'ROADMAP.md': 'roadmap',
  'NOW.md': 'thread',
} as const

/** Returns the searchable lines of `document`. A decision and its reasons form one line. */
function extractSearchLines(sourceName: string, document: Document): string[] {
  const decisions = sourceName === 'decision' ? parseDecisions(document) : []
  const decisionLines = new Set(
    decisions.flatMap(({ title, body }) => [title, ...extractContent(parseMarkdown(body.join('\n')))]),
  )
  return [
    ...decisions.map(({ title, body }) => collapseLines([title.replace(/^\[(.*?)\]/, '$1'), ...body].join('\n'))),
    ...extractContent(document).filter(text => !decisionLines.has(text)),
  ]
}

/**
 * Searches the repo and private desks, every branch's thread, and the archive of removed text. Duplicate texts are
 * searched once.
 */
async function searchDesk(project: Project, search: Search, errorMessages: string[]): Promise<void> {
  const seenKeys = new Set<string>()
  const addTexts = (name: string, texts: string[]) => {
    const getDeduplicationKey = (text: string) => maskSecrets(text.replace(/^[\d: -]{10,}/, ''), project.masks)
    const newTexts = texts.filter(
      text => search.mayMatch(text) && seenKeys.size < seenKeys.add(getDeduplicationKey(text)).size,
    )
    search.add({ name, isDeliberate: true }, newTexts.join('\n'))
  }
  const addDeskFile = async (name: string, fileId: DeskFileId, branchKey?: string) => {
    const document = await readDeskFile(project, fileId, branchKey).catch(
      error => void errorMessages.push(formatError(error)),
    )
    if (document) addTexts(name, extractSearchLines(name, document))
  }
  for (const [file, name] of Object.entries(SOURCE_NAME_BY_FILE) as [keyof typeof SOURCE_NAME_BY_FILE, string][]) {
    if (project.desk.isInRepo) await addDeskFile(name, `repo/${file}`)
    if (file !== 'NOW.md') await addDeskFile(name, `own/${file}`)
  }
  await addDeskFile('backlog', `own/${BACKLOG_FILE}`)
  for (const key of await listCursorKeys(project)) await addDeskFile('thread', 'own/NOW.md', key)
  const archiveDirectory = paths.getArchiveDirectory(project)
  for (const { name } of await listFiles(project.host, archiveDirectory))
    addTexts(
      'earlier on the desk',
      (await project.host.read(`${archiveDirectory}/${name}`)).split('\n').map(stripListMarker),
    )
  const handoffFile = await readProjectFile(project, paths.HANDOFF_FILE, MIB).catch(
    error => void errorMessages.push(formatError(error)),
  )
  for (const [name, text] of [
    [paths.REPO_NOTE_FILE, await readRepoNote(project)],
    [paths.HANDOFF_FILE, handoffFile],
  ] as const) {
    if (!text) continue
    const { mtimeMs } = await project.host.stat(paths.getRepoPath(project, name))
    search.add({ name, day: formatDay(mtimeMs), isDeliberate: true }, prefixItemsWithHeadings(text))
  }
}

/** Adds all stored history to `search`, with bounded concurrency. Returns a message for each read error. */
export async function searchRecords(project: Project, search: Search): Promise<string[]> {
  const errorMessages: string[] = []
  const directories: SearchDirectory[] = [
    { path: paths.getScratchDirectory(project), name: 'scratch note', isDeliberate: true, pattern: /\.md$/ },
    { path: paths.getNotesDirectory(project), name: 'note', isDeliberate: true, pattern: /\.md$/ },
    { path: paths.getJournalDirectory(project), name: 'journal', isDeliberate: false, pattern: DAY_FILE },
    ...((await listSharedDirectories(project).catch(error => void errorMessages.push(formatError(error)))) ?? []),
  ]
  for (const directory of directories) await searchDirectory(project, search, directory, errorMessages)
  await searchDesk(project, search, errorMessages)
  return errorMessages
}
