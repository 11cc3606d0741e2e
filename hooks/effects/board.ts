import { getMissingHeadingWarning, getOpenIdeas } from '../core/cursor/desk.ts'
import type { DeskSnapshot } from '../core/cursor/threads.ts'
import { WEEK_LEGEND } from '../core/drift/report.ts'
import { parseTurnSummary } from '../core/journal/page.ts'
import { formatError } from '../lib/errors.ts'
import { formatCount } from '../lib/text.ts'
import { formatDay, formatDayName } from '../lib/time.ts'
import type { Board, BoardContent, BoardRow } from '../state/board-model.ts'
import { readDesk } from '../storage/desk/desk.ts'
import { readJournalPages } from '../storage/history/journal.ts'
import { flushRecords, readWeek } from './records.ts'
import type { Runtime } from './runtime.ts'

function buildNowTab({ cursor, errorMessage }: DeskSnapshot): BoardContent {
  const { thread, steps, queue, quick } = cursor
  const rows: BoardRow[] = [
    ...steps.map((text, index): BoardRow => ({ list: 'steps', text, tag: index === 0 ? 'next' : 'then' })),
    ...queue.map((text): BoardRow => ({ list: 'queue', text, tag: 'queue' })),
    ...quick.map((text): BoardRow => ({ list: 'quick', text, tag: 'quick' })),
  ]
  return { title: errorMessage ?? thread ?? 'No thread', rows }
}

/** Sorts parked ideas last, so that each key press selects the next idea to triage. */
async function readIdeasTab({ project }: Runtime): Promise<BoardContent> {
  const desk = await readDesk(project, ['ideas'])
  const rows = getOpenIdeas(desk).map(
    ({ text, at, isParked }, index): BoardRow => ({
      list: 'ideas',
      text,
      number: index + 1,
      tag: isParked ? 'parked' : at ? formatDayName(formatDay(at)).slice(4) : '',
    }),
  )
  const parkedRows = rows.filter(row => row.tag === 'parked')
  const title = `${formatCount(rows.length - parkedRows.length, 'idea')} to triage${parkedRows.length > 0 ? `, ${parkedRows.length} parked` : ''}`
  return {
    title: getMissingHeadingWarning(desk, 'ideas') ?? title,
    rows: [...rows.filter(row => row.tag !== 'parked'), ...parkedRows],
  }
}

async function readJournalTab(runtime: Runtime, { day }: Board): Promise<BoardContent> {
  await flushRecords(runtime)
  const lines = (await readJournalPages(runtime.project, day)).flatMap(page => page.lines)
  const rows = lines
    .map(parseTurnSummary)
    .map(({ clock, request, outcome }) => ({ tag: clock, text: request, detail: outcome }))
  return {
    title: formatDayName(day),
    rows: rows.reverse().sort((first, second) => second.tag.localeCompare(first.tag)),
  }
}

async function readTabContent(runtime: Runtime, board: Board): Promise<BoardContent> {
  if (board.tab === 'Now') return buildNowTab(runtime.state.files.desk)
  if (board.tab === 'Ideas') return readIdeasTab(runtime)
  if (board.tab === 'Journal') return readJournalTab(runtime, board)
  return { title: WEEK_LEGEND, rows: [], week: (await readWeek(runtime)).days }
}

/** Reloads the content of the open tab. Never rejects: an error is shown on the board. */
export async function reloadBoard(runtime: Runtime): Promise<void> {
  const { board } = runtime.state
  if (!board) return
  const content = await readTabContent(runtime, board).catch(error => {
    runtime.dispatch({ type: 'board/actionCompleted', text: formatError(error), isError: true })
    return { title: board.tab, rows: [] }
  })
  runtime.dispatch({ type: 'board/loaded', tab: board.tab, content })
}

/** Reopens the board if its pane exists. The pane survives a reload of the mod, but the state does not. */
export async function restoreBoard(runtime: Runtime): Promise<void> {
  if (!(await runtime.host.hasPane())) return
  runtime.dispatch({ type: 'board/opened' })
  await reloadBoard(runtime)
}
