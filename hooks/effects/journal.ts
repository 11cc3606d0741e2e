import { isOpenNote } from '../core/cursor/scratch.ts'
import { getBranchFromKey } from '../core/git/status.ts'
import { parseDay } from '../core/journal/dates.ts'
import { formatStandup } from '../core/journal/standup.ts'
import { Search, type SearchHit } from '../core/recall/search.ts'
import { formatHits } from '../core/recall/text.ts'
import { filterByKind } from '../core/schemas/log.ts'
import { UserError } from '../lib/errors.ts'
import { formatNames, removeDuplicates, truncateText } from '../lib/text.ts'
import { type Day, formatDay, getLastDays } from '../lib/time.ts'
import { readBranchCursors } from '../storage/desk/branch-cursors.ts'
import { listBranches } from '../storage/git/refs.ts'
import { eraseStoredText } from '../storage/history/erase.ts'
import {
  appendSharedLines,
  findLastActiveDay,
  getUserJournalDirectory,
  type JournalPage,
  listJournalUsers,
  readJournalPages,
  readRepoJournalPage,
} from '../storage/history/journal.ts'
import { readRepoNote } from '../storage/history/notes.ts'
import { searchRecords } from '../storage/history/recall.ts'
import { readScratchNotes } from '../storage/history/scratch.ts'
import { readDay, readDays } from '../storage/log/log.ts'
import { updatePreferences } from './preferences.ts'
import { flushRecords } from './records.ts'
import { getCursor, type Runtime } from './runtime.ts'
import { maskThreadName } from './scratch.ts'
import { findResumeCommand } from './summary.ts'

export type JournalDay = { day: Day; pages: JournalPage[] }

/** `dayText` is a date as the user typed it, or `last` for the latest earlier day with a turn. */
export async function readJournalDay(runtime: Runtime, dayText: string): Promise<JournalDay> {
  const { now } = runtime.state.session
  await flushRecords(runtime)
  const day = /^last$/i.test(dayText)
    ? await findLastActiveDay(runtime.project, formatDay(now))
    : parseDay(dayText, now)
  return { day, pages: await readJournalPages(runtime.project, day) }
}

/** Reads one day from the repository's `journal/<name>/`. Throws a `UserError` if there is no such directory. */
export async function readUserJournalDay(runtime: Runtime, name: string, dayText: string): Promise<JournalDay> {
  const day = parseDay(dayText, runtime.state.session.now)
  await flushRecords(runtime)
  const users = await listJournalUsers(runtime.project)
  const directory = users.find(user => user === name) ?? users.find(user => user.toLowerCase() === name.toLowerCase())
  if (!directory)
    throw new UserError(
      `journal/ has no directory for "${truncateText(name, 40)}".${users.length > 0 ? ` It has: ${formatNames(users, 20)}.` : ''}`,
    )
  const page = await readRepoJournalPage(runtime.project, `${directory}/${day}.md`)
  return { day, pages: page.lines.length > 0 ? [page] : [] }
}

/** Covers the last `dayCount` days or, if that is undefined, today and the latest earlier day with a turn. */
export async function buildStandup(
  runtime: Runtime,
  dayCount: number | undefined,
): Promise<{ report: string; firstDay: Day }> {
  const { project } = runtime
  const { now } = runtime.state.session
  await flushRecords(runtime)
  const days =
    dayCount === undefined
      ? removeDuplicates([await findLastActiveDay(project, formatDay(now)), formatDay(now)])
      : getLastDays(now, dayCount)
  const [records, cursors, notes] = await Promise.all([
    readDays(project, days),
    readBranchCursors(project),
    readScratchNotes(project, now),
  ])
  const currentCursor = { ...getCursor(runtime), key: runtime.state.files.head.key }
  const threads = await Promise.all(
    [...cursors, currentCursor].map(async ({ key, thread, steps }) => ({
      key,
      thread: await maskThreadName(runtime, thread ?? ''),
      next: steps[0],
    })),
  )
  const report = formatStandup(
    records,
    threads,
    notes.filter(note => isOpenNote(note, note.thread, now)),
    project.git ? await listBranches(project, project.git) : new Map(),
  )
  return { report, firstDay: days[0] ?? formatDay(now) }
}

/** Returns the user's subdirectory of the repository's `journal/`, which is empty without `per_user`. */
export async function shareJournal(runtime: Runtime): Promise<string> {
  await flushRecords(runtime)
  await appendSharedLines(runtime.project, formatDay(runtime.state.session.now), [])
  await updatePreferences(runtime, () => ({ isJournalShared: true }))
  return getUserJournalDirectory(runtime.project)
}

export async function eraseHistory(
  runtime: Runtime,
): Promise<{ lineCount: number; wasShared: boolean; hasRepoNote: boolean }> {
  await flushRecords(runtime)
  await updatePreferences(runtime, () => ({ forgotAt: runtime.state.session.now }))
  return { ...(await eraseStoredText(runtime.project)), hasRepoNote: Boolean(await readRepoNote(runtime.project)) }
}

/** Returns the branch of the turn behind a journal `hit` and, while its transcript exists, how to reopen it. */
async function describeHitOrigin(runtime: Runtime, { source, day, text }: SearchHit): Promise<string | undefined> {
  const turns = source === 'journal' && day ? filterByKind(await readDay(runtime.project, day), 'turn') : []
  const candidates = turns.filter(({ entry }) => entry && text.startsWith(entry.clock))
  const turn =
    candidates.find(({ entry }) => entry?.prompt && text.includes(entry.prompt.slice(0, 30))) ??
    (candidates.length === 1 ? candidates[0] : undefined)
  if (!turn) return undefined
  const { git } = runtime.project
  const branch =
    git &&
    !turn.branch.startsWith('no-branch-') &&
    `on ${(await listBranches(runtime.project, git)).get(turn.branch) ?? getBranchFromKey(turn.branch)}`
  return [branch, await findResumeCommand(runtime, turn.session)].filter(Boolean).join(' · ')
}

export async function searchHistory(runtime: Runtime, query: string): Promise<string> {
  await flushRecords(runtime)
  const search = new Search(query)
  const skipReasons = await searchRecords(runtime.project, search)
  return formatHits(
    query,
    search,
    skipReasons,
    await Promise.all(search.getHits().map(hit => describeHitOrigin(runtime, hit))),
  )
}
