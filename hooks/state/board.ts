import { formatDay, parseTimestamp } from '../lib/time.ts'
import { subDays } from '../packages/index.ts'
import type { Board, BoardNavigation, Tab } from './board-model.ts'
import type { Event } from './events.ts'

function selectRow(board: Board, index: number): Board {
  return { ...board, selectedIndex: Math.max(0, Math.min(index, board.rows.length - 1)) }
}

const createBoard = (tab: Tab, now: number): Board => ({
  tab,
  title: '',
  rows: [],
  selectedIndex: 0,
  day: formatDay(now),
  undoableEditCount: 0,
})

function applyNavigation(board: Board, navigation: BoardNavigation, now: number): Board {
  if (navigation.type === 'tab')
    return { ...createBoard(navigation.tab, now), undoableEditCount: board.undoableEditCount }
  if (navigation.type === 'mode') return { ...board, mode: navigation.mode }
  if (navigation.type === 'day')
    return { ...board, day: formatDay(subDays(parseTimestamp(board.day) ?? now, -navigation.by)), selectedIndex: 0 }
  return selectRow(board, navigation.type === 'step' ? board.selectedIndex + navigation.by : navigation.index)
}

export function reduceBoard(board: Board | undefined, event: Event, now: number): Board | undefined {
  if (!board) return event.type === 'board/opened' ? createBoard('Now', now) : undefined
  switch (event.type) {
    case 'board/navigated':
      return applyNavigation({ ...board, message: undefined, mode: undefined }, event.navigation, now)
    case 'board/loaded':
      return event.tab === board.tab ? selectRow({ ...board, ...event.content }, board.selectedIndex) : board
    case 'board/actionCompleted':
      return {
        ...board,
        message: event,
        mode: undefined,
        undoableEditCount: board.undoableEditCount + (event.changes ?? 0),
      }
    case 'board/opened':
      return { ...board, mode: undefined }
    case 'history/erased':
      return board.tab === 'Journal' ? { ...board, rows: [], selectedIndex: 0 } : board
    case 'board/closed':
      return undefined
    default:
      return board
  }
}
