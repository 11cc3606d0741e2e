import type { RenderElement } from 'claude-code'
import { buildWeekRows } from '../core/drift/report.ts'
import { collapseLines, truncateText } from '../lib/text.ts'
import {
  type Board,
  type BoardAction,
  getControls,
  getScrollOffset,
  MAX_BOARD_HEIGHT,
  TABS,
  type Tab,
} from '../state/board-model.ts'
import type { Components } from './band-view.tsx'

type ActionHandler = (action: BoardAction) => Promise<void>
export type PaneLayout = { columns: number; rows: number; isFocused: boolean; isFull: boolean }

const EMPTY_MESSAGES: Record<Tab, string> = {
  Now: 'No steps yet.',
  Ideas: 'The inbox is empty.',
  Journal: 'Nothing on this day.',
  Week: '',
}
/** Below this height, the board omits its blank rows and the selected row's full text. */
const MIN_EXPANDED_HEIGHT = 14
const MAX_DETAIL_HEIGHT = 2
const TABS_WIDTH = 50

function drawWeek({ Box, Text }: Components, board: Board, columns: number, height: number): RenderElement[] {
  const rows = buildWeekRows(board.week ?? [], Math.max(4, Math.min(40, columns - 34)))
  return rows.slice(-height).map(({ label, work, dark, totalsText }) => (
    <Box mono>
      <Text wrap="truncate-end">
        {label}
        <Text color="success">{work}</Text>
        <Text color="warning">{dark}</Text>
        {totalsText}
      </Text>
    </Box>
  ))
}

function drawRows(
  { Box, Text, Button }: Components,
  board: Board,
  columns: number,
  height: number,
  onAction: ActionHandler,
): RenderElement[] {
  if (board.rows.length === 0) return [<Text dimColor>{EMPTY_MESSAGES[board.tab]}</Text>]
  const scrollOffset = getScrollOffset(board, height)
  const visibleRows = board.rows.slice(scrollOffset, scrollOffset + height)
  const tagWidth = Math.max(...visibleRows.map(row => row.tag.length))
  return visibleRows.map((row, offset) => {
    const index = scrollOffset + offset
    const isSelected = index === board.selectedIndex
    const text = collapseLines(truncateText(row.text, columns - tagWidth - 4))
    const tag = `${isSelected ? '❯' : ' '} ${row.tag.padEnd(tagWidth)} `
    return (
      <Box height={1} overflow="hidden">
        <Button key={`row-${index}`} plain label={tag + text} onPress={() => onAction({ type: 'select', index })}>
          <Text bold={isSelected}>
            <Text dimColor={!isSelected}>{tag}</Text>
            {text}
          </Text>
        </Button>
      </Box>
    )
  })
}

function drawTabs({ Box, Button }: Components, { tab }: Board, onAction: ActionHandler): RenderElement {
  return (
    <Box columnGap={2} flexWrap="wrap">
      {(Object.keys(TABS) as Tab[]).map(name => (
        <Button
          key={`tab-${name}`}
          plain
          hotkey={TABS[name]}
          dimColor={name !== tab}
          label={name === tab ? `[${name}]` : name}
          onPress={() => onAction({ type: 'tab', tab: name })}
        />
      ))}
      <Button
        key="close"
        plain
        dimColor
        role="dismiss"
        hotkey="c"
        label="close"
        onPress={() => onAction({ type: 'close' })}
      />
    </Box>
  )
}

/** Returns the message that replaces the default key hint, or undefined if there is none. */
function getStatusMessage(
  { message, mode }: Board,
  isFocused: boolean,
): { text: string; color?: 'warning' | 'error' | 'success' } | undefined {
  if (!isFocused) return { text: '/now board gives it the keys again.' }
  if (mode === 'dropping') return { text: 'Press d again to drop it.', color: 'warning' }
  if (mode === 'typing') return { text: 'The board has the keys. Esc: prompt, ↓: board.', color: 'warning' }
  return (
    message && { text: collapseLines(truncateText(message.text, 400)), color: message.isError ? 'error' : 'success' }
  )
}

export function drawBoard(
  components: Components,
  board: Board,
  layout: PaneLayout,
  onAction: ActionHandler,
): RenderElement {
  const { Box, Text, Button, Input } = components
  const { tab, rows, selectedIndex: selected } = board
  const controls = getControls(board)
  const isExpanded = layout.rows >= MIN_EXPANDED_HEIGHT
  const gap = isExpanded ? 1 : 0
  const row = rows[selected]
  const fullText = collapseLines(row?.text ?? '')
  const detail = row?.detail || (isExpanded && fullText.length + 10 > layout.columns ? fullText : '')
  const detailHeight = detail
    ? Math.min(isExpanded ? MAX_DETAIL_HEIGHT : 1, Math.ceil(detail.length / layout.columns))
    : 0
  const countWrappedRows = (widths: number[]) =>
    Math.ceil(widths.reduce((sum, width) => sum + width + 2, -2) / layout.columns)
  const chromeHeight =
    1 +
    countWrappedRows([TABS_WIDTH]) +
    countWrappedRows(controls.map(({ label }) => label.length + 3)) +
    3 * gap +
    detailHeight
  const height = Math.max(1, layout.rows - chromeHeight - (board.mode === 'adding' ? 1 : 0))
  // A pane grows only to the height of its content, so the board requests the height that its list could fill. A
  // full-screen pane delivers arrow keys only as scroll events, and only if its content is taller than the pane.
  const preferredHeight = Math.min(
    MAX_BOARD_HEIGHT,
    Math.max(MIN_EXPANDED_HEIGHT, 8 + (tab === 'Week' ? 8 : rows.length)),
  )
  const status = getStatusMessage(board, layout.isFocused)
  const statusLine = status && (
    <Text color={status.color} dimColor={!status.color} wrap={status.color === 'error' ? 'wrap' : 'truncate-end'}>
      {status.text}
    </Text>
  )
  const title = (
    <Box gap={2}>
      <Text bold wrap="truncate-end">
        {collapseLines(board.title)}
      </Text>
      <Box flexShrink={0}>
        <Text dimColor>{rows.length > 1 ? `(${selected + 1} of ${rows.length})` : ''}</Text>
      </Box>
    </Box>
  )
  return (
    <Box flexDirection="column" minHeight={layout.isFull ? layout.rows + 1 : preferredHeight}>
      {drawTabs(components, board, onAction)}
      <Box marginTop={gap}>{!isExpanded && status?.color ? statusLine : title}</Box>
      {tab === 'Week'
        ? drawWeek(components, board, layout.columns, height)
        : drawRows(components, board, layout.columns, height, onAction)}
      {detail && <Text dimColor>{collapseLines(truncateText(detail, detailHeight * (layout.columns - 8)))}</Text>}
      {board.mode === 'adding' && (
        <Input
          key="field"
          label={tab === 'Ideas' ? 'New idea' : 'New step'}
          submitLabel="add"
          onSubmit={text => void onAction({ type: 'add', text })}
        />
      )}
      <Box marginTop={gap} columnGap={2} flexWrap="wrap">
        {controls.map(({ hotkey, label, action }) => (
          <Button key={label} plain dimColor hotkey={hotkey} label={label} onPress={() => onAction(action)} />
        ))}
      </Box>
      {isExpanded && (statusLine ?? <Text dimColor>Esc returns to the prompt.</Text>)}
    </Box>
  )
}
