import type { Destination } from '../core/cursor/items.ts'
import type { ListName } from '../core/schemas/markdown.ts'
import type { DayTotals } from '../core/schemas/output.ts'
import type { Day } from '../lib/time.ts'

export const BOARD_PANE_ID = 'nowband-board'
/** The maximum height, in rows, that the board requests above the prompt. */
export const MAX_BOARD_HEIGHT = 40

/** The hotkey of each tab. */
export const TABS = { Now: 'n', Ideas: 'i', Journal: 'l', Week: 'w' } as const
export type Tab = keyof typeof TABS

export type BoardRow = {
  list?: ListName
  text: string
  /** Displayed dimmed before `text`. */
  tag: string
  /** Displayed dimmed below the list while this row is selected. */
  detail?: string
  /** The item's position in its list in the file. */
  number?: number
}

/** The content of one tab. */
export type BoardContent = { title: string; rows: readonly BoardRow[]; week?: readonly DayTotals[] }

export type Board = BoardContent & {
  tab: Tab
  selectedIndex: number
  /** The day that the Journal tab displays. */
  day: Day
  /** The outcome of the last action. */
  message?: { text: string; isError: boolean }
  /**
   * How the next key is interpreted. `dropping`: a second `d` confirms the drop. `adding`: characters go to the input
   * field. `typing`: characters are ignored, because the user is typing a prompt into the board by mistake.
   */
  mode?: 'dropping' | 'adding' | 'typing'
  /**
   * The number of edits made on this board and not undone. It limits undo, so an accidental `u` reverts no other edit.
   */
  undoableEditCount: number
}

/** Actions that change only the view, and no file. */
export type BoardNavigation =
  | { type: 'tab'; tab: Tab }
  | { type: 'step'; by: number }
  | { type: 'select'; index: number }
  | { type: 'day'; by: number }
  | { type: 'mode'; mode: Board['mode'] }

export type BoardAction =
  | BoardNavigation
  | { type: 'move'; to: Destination }
  | { type: 'start' }
  | { type: 'add'; text: string }
  | { type: 'undo' }
  | { type: 'close' }

type Control = { hotkey: string; label: string; action: BoardAction }

const createMoveControl = (hotkey: string, label: string, to: Destination): Control => ({
  hotkey,
  label,
  action: { type: 'move', to },
})

const SELECTION_CONTROLS: Control[] = [
  { hotkey: 'j', label: 'down', action: { type: 'step', by: 1 } },
  { hotkey: 'k', label: 'up', action: { type: 'step', by: -1 } },
]
const ADD_CONTROL: Control = { hotkey: 'a', label: 'add', action: { type: 'mode', mode: 'adding' } }
const UNDO_CONTROL: Control = { hotkey: 'u', label: 'undo', action: { type: 'undo' } }

/** Returns the controls available for the current tab and the selected row. */
export function getControls({ tab, rows, selectedIndex: selected }: Board): Control[] {
  const row = rows[selected]
  if (tab === 'Week') return []
  if (tab === 'Journal') {
    return [
      { hotkey: '[', label: 'day before', action: { type: 'day', by: -1 } },
      { hotkey: ']', label: 'day after', action: { type: 'day', by: 1 } },
      ...SELECTION_CONTROLS,
    ]
  }
  if (!row) return [ADD_CONTROL, UNDO_CONTROL]
  const dropControl = createMoveControl('d', 'drop', 'drop')
  if (tab === 'Ideas')
    return [
      createMoveControl('q', 'queue', 'queue'),
      createMoveControl('r', 'roadmap', 'roadmap'),
      createMoveControl('f', 'quick', 'quick'),
      createMoveControl('p', 'park', 'park'),
      dropControl,
      ADD_CONTROL,
      UNDO_CONTROL,
      ...SELECTION_CONTROLS,
    ]
  const startControls: Control[] =
    row.list === 'queue' ? [{ hotkey: 's', label: 'start', action: { type: 'start' } }] : []
  return [
    ADD_CONTROL,
    createMoveControl('x', 'tick', 'done'),
    ...startControls,
    createMoveControl('-', 'raise', 'up'),
    createMoveControl('+', 'lower', 'down'),
    dropControl,
    UNDO_CONTROL,
    ...SELECTION_CONTROLS,
  ]
}

/** Returns the index of the first visible row, which keeps the selected row near the middle of `height` rows. */
export function getScrollOffset({ rows, selectedIndex: selected }: Board, height: number): number {
  return Math.max(0, Math.min(selected - Math.floor(height / 2), rows.length - height))
}
