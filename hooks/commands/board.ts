import type { ClientKeyEvent } from 'claude-code'
import { formatWeek } from '../core/drift/report.ts'
import { reloadBoard } from '../effects/board.ts'
import { getSessionUndoDepth } from '../effects/desk.ts'
import { catchAndReport } from '../effects/errors.ts'
import { formatDeskForModel } from '../effects/prompt-context.ts'
import { readWeek } from '../effects/records.ts'
import type { Runtime } from '../effects/runtime.ts'
import { UserError } from '../lib/errors.ts'
import { createQueue } from '../lib/queue.ts'
import {
  BOARD_PANE_ID,
  type Board,
  type BoardAction,
  type BoardNavigation,
  getControls,
  MAX_BOARD_HEIGHT,
  TABS,
} from '../state/board-model.ts'
import { addStep, startNamedThread } from './cursor.ts'
import { addIdea, applyMove, undoChange } from './desk.ts'
import { executeCommand } from './execute.ts'
import { validateText } from './input.ts'

const enqueue = createQueue()

/** From this terminal width, the host docks a pane beside the conversation. */
const MIN_DOCK_COLUMNS = 110

/** Opens the board and returns '', or returns its content as text if no pane can be opened. */
export async function openBoard(runtime: Runtime): Promise<string> {
  if (runtime.state.session.isInteractive) {
    runtime.dispatch({ type: 'board/opened' })
    await reloadBoard(runtime)
    const { isPlaced } = await runtime.host.openPane({
      id: BOARD_PANE_ID,
      title: 'board',
      focus: true,
      rows: MAX_BOARD_HEIGHT,
      columns: 72,
      // Above the prompt, a small terminal would give the pane only three rows.
      placement: runtime.state.session.columns < MIN_DOCK_COLUMNS ? 'full' : undefined,
    })
    if (isPlaced) return ''
  }
  return `${await formatDeskForModel(runtime, ['queue', 'quick', 'ideas'])}\n\n${formatWeek((await readWeek(runtime)).days, runtime.state.session.columns)}`
}

async function applyEdit(runtime: Runtime, board: Board, action: BoardAction): Promise<string> {
  const row = board.rows[board.selectedIndex]
  if (action.type === 'add') return (board.tab === 'Ideas' ? addIdea : addStep)(runtime, validateText(action.text))
  if (action.type === 'undo' && board.undoableEditCount === 0)
    throw new UserError('Nothing done on this board is left to undo. /now undo goes further back.')
  if (action.type === 'undo') return undoChange(runtime)
  if (!row?.list) return ''
  if (action.type !== 'move') return startNamedThread(runtime, row.text)
  const duplicates = board.rows.filter(other => other.list === row.list && other.text === row.text)
  const reply = await applyMove(runtime, {
    list: row.list,
    item: row.text,
    duplicateIndex: duplicates.toSorted((first, second) => (first.number ?? 0) - (second.number ?? 0)).indexOf(row),
    to: action.to,
  })
  const neighbourIndex = board.selectedIndex + ({ up: -1, down: 1 }[action.to as string] ?? 0)
  if (board.rows[neighbourIndex]?.list === row.list) navigateBoard(runtime, { type: 'select', index: neighbourIndex })
  return reply
}

const navigateBoard = (runtime: Runtime, navigation: BoardNavigation): void =>
  runtime.dispatch({ type: 'board/navigated', navigation })

async function handleAction(runtime: Runtime, action: BoardAction): Promise<void> {
  const { board } = runtime.state
  if (!board) return
  if (action.type === 'close')
    return runtime.host.closePane(BOARD_PANE_ID).then(() => runtime.dispatch({ type: 'board/closed' }))
  if (action.type === 'add' && action.text.trim() === '')
    return navigateBoard(runtime, { type: 'mode', mode: undefined })
  if (action.type === 'move' && action.to === 'drop' && board.mode !== 'dropping')
    return navigateBoard(runtime, { type: 'mode', mode: 'dropping' })
  const isEdit = action.type === 'move' || action.type === 'start' || action.type === 'add' || action.type === 'undo'
  if (!isEdit) navigateBoard(runtime, action)
  if (action.type === 'mode' && action.mode === 'adding') await runtime.host.focus(BOARD_PANE_ID, 'field')
  if (action.type === 'step' || action.type === 'select' || action.type === 'mode') return
  const previousUndoDepth = getSessionUndoDepth(runtime)
  const { text, exitCode } = await executeCommand(runtime, {}, () => (isEdit ? applyEdit(runtime, board, action) : ''))
  const changes = getSessionUndoDepth(runtime) - previousUndoDepth
  if (text) runtime.dispatch({ type: 'board/actionCompleted', text, isError: exitCode !== 0, changes })
}

const SELECTION_OFFSETS: Record<string, number> = { up: -1, down: 1, pageup: -10, pagedown: 10 }

/**
 * Returns true if the key was consumed. An unbound character means that the user is typing a prompt, so it starts
 * `typing` mode, in which later characters trigger no action.
 */
export function handleBoardKey(runtime: Runtime, { key, ctrl, meta }: ClientKeyEvent): boolean {
  const { board } = runtime.state
  if (!board || ctrl || meta) return false
  if (key === 'escape') navigateBoard(runtime, { type: 'mode', mode: undefined })
  if (board.mode === 'adding') return false
  const isText = key.length === 1 || key === 'space'
  if (board.mode === 'typing' && (isText || key === 'return')) return true
  const by = SELECTION_OFFSETS[key]
  const hotkeys = ['c', ...Object.values(TABS), ...getControls(board).map(({ hotkey }) => hotkey)]
  const isUnboundKey = isText && !by && !hotkeys.includes(key.toLowerCase())
  if (by) void runBoardAction(runtime, { type: 'step', by })
  if (isUnboundKey) navigateBoard(runtime, { type: 'mode', mode: 'typing' })
  return isUnboundKey || by !== undefined
}

/** Runs `action` through a queue, so that rapid key presses are handled in order. */
export function runBoardAction(runtime: Runtime, action: BoardAction): Promise<void> {
  return enqueue(runtime, () => catchAndReport(runtime, 'The board did not work', () => handleAction(runtime, action)))
}
