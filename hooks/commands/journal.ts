import { formatTurn } from '../core/journal/page.ts'
import { buildStandup, type JournalDay, readJournalDay, readUserJournalDay, shareJournal } from '../effects/journal.ts'
import { updatePreferences } from '../effects/preferences.ts'
import { flushRecords } from '../effects/records.ts'
import { canStoreText, type Runtime } from '../effects/runtime.ts'
import { UserError } from '../lib/errors.ts'
import { joinLines } from '../lib/text.ts'
import { formatDayName } from '../lib/time.ts'

const MAX_DISPLAYED_LINE_COUNT = 300
const MAX_STANDUP_DAYS = 31
/** Matches `3`, `3d` or `3 days`. */
const DAY_COUNT_PATTERN = /^(?<days>\d+)(?: ?d(?:ays?)?)?$/

function formatJournalDay({ state }: Runtime, { day, pages }: JournalDay): string {
  const width = Math.max(66, state.session.columns - 14)
  const pageTexts = pages.map(page =>
    joinLines(
      page.lines.length > MAX_DISPLAYED_LINE_COUNT &&
        `(${page.lines.length - MAX_DISPLAYED_LINE_COUNT} earlier lines are in the file)`,
      ...page.lines.slice(-MAX_DISPLAYED_LINE_COUNT).map(line => formatTurn(line, width)),
      `From ${page.path}`,
    ),
  )
  return pageTexts.length > 0
    ? `${formatDayName(day)} (${day})\n${pageTexts.join('\n\n')}`
    : `The journal has nothing for ${day}.`
}

export async function showJournal(runtime: Runtime, text: string): Promise<string> {
  return formatJournalDay(runtime, await readJournalDay(runtime, text))
}

export async function showUserJournal(runtime: Runtime, text: string): Promise<string> {
  const [name = '', ...date] = text.replace(/^@/, '').split(' ')
  return formatJournalDay(runtime, await readUserJournalDay(runtime, name, date.join(' ')))
}

export async function showStandup(runtime: Runtime, text: string): Promise<string> {
  const dayCount = text === '' ? 1 : Number(DAY_COUNT_PATTERN.exec(text)?.groups?.days)
  if (!(dayCount >= 1 && dayCount <= MAX_STANDUP_DAYS))
    throw new UserError(`Usage: /journal standup [days], from 1 (today) to ${MAX_STANDUP_DAYS}.`)
  const { report, firstDay } = await buildStandup(runtime, text === '' ? undefined : dayCount)
  const since = formatDayName(firstDay)
  return report ? `Standup, since ${since}\n\n${report}` : `Nothing to report since ${since}.`
}

export async function enableSharing(runtime: Runtime): Promise<string> {
  const directory = await shareJournal(runtime)
  return `From now on your journal lines also go to journal/${directory} in the repo, for you to commit. Commit journal/.gitattributes too: it lets git merge them. /journal private stops this.`
}

export async function disableSharing(runtime: Runtime): Promise<string> {
  await flushRecords(runtime)
  await updatePreferences(runtime, () => ({ isJournalShared: false }))
  return 'New journal lines stay private. Those already in the repo are left there.'
}

export async function disableJournal(runtime: Runtime): Promise<string> {
  await flushRecords(runtime)
  await updatePreferences(runtime, () => ({ isJournalOff: true }))
  return 'No prompt or reply text is written to disk in this project, except a handoff note. /now forget erases what is there.'
}

export async function enableJournal(runtime: Runtime): Promise<string> {
  await updatePreferences(runtime, () => ({ isJournalOff: false }))
  return `The journal is on in this project${canStoreText(runtime) ? '' : ', but not in this session, which has JOURNAL_SKIP or keeps no history'}.`
}
