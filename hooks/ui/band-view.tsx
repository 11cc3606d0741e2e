import type { Elements, RenderElement, RenderSurface } from 'claude-code'
import type { Band, BandButton } from '../state/band.ts'

export type Components = Pick<Elements[RenderSurface], 'Box' | 'Text' | 'Button' | 'Input'>
const BUTTONS: Record<BandButton, { label: string; hotkey: string }> = {
  handoff: { label: 'Handoff now', hotkey: 'h' },
  clear: { label: 'Put /clear in the prompt', hotkey: 'c' },
  clearNow: { label: 'Clear now', hotkey: 'c' },
  skip: { label: 'Skip', hotkey: 's' },
  cancel: { label: 'Cancel', hotkey: 'x' },
  fresh: { label: 'Fresh start', hotkey: 'f' },
}
/** Below this width, only the next action and a percentage are shown, and a notice's button gets its own row. */
const NARROW_COLUMNS = 60
/** Below this share of the limit, the button gives way before any text is cut. */
const BUTTON_PERCENT = 50
/** `  [ Handoff now ]` */
const BUTTON_COLUMNS = 17
/** A longer summary has said what the work is by then. */
const MAX_SUMMARY_COLUMNS = 100

/** Draws the thread and the next action. The thread shrinks first. */
function drawCursor({ Box, Text }: Components, { thread, summary, next }: Band, isNarrow: boolean): RenderElement {
  const title = isNarrow && next ? undefined : (thread ?? summary)
  return (
    <Box flexShrink={1} minWidth={0}>
      {title && (
        <Box flexShrink={next ? 1000 : 1} minWidth={next ? Math.min(title.length, 12) : 0}>
          <Text bold={thread !== undefined} dimColor={thread === undefined} wrap="truncate-end">
            {title}
          </Text>
        </Box>
      )}
      {next && (
        <Box flexShrink={1} minWidth={0}>
          <Text wrap="truncate-end">{`${title ? ' ' : ''}→ ${next}`}</Text>
        </Box>
      )}
    </Box>
  )
}

export function drawBand(
  components: Components,
  band: Band,
  columns: number,
  onPress: (button: BandButton) => Promise<void>,
): RenderElement {
  const { Box, Text, Button } = components
  const { meter, notice } = band
  const isNarrow = columns < NARROW_COLUMNS
  const hasCursor = Boolean(band.thread ?? band.summary ?? band.next)
  // A narrow band cannot fit marks beside both the cursor and the meter.
  const marks =
    isNarrow && hasCursor && meter
      ? band.marks.filter(mark => mark.includes('✗'))
      : band.marks.slice(0, isNarrow ? 1 : undefined)
  const joinMarks = (texts: string[]) => [...(hasCursor ? [''] : []), ...texts, ...(meter ? [''] : [])].join(' · ')
  const textColumns =
    (band.thread?.length ?? Math.min(band.summary?.length ?? 0, MAX_SUMMARY_COLUMNS)) +
    (band.next ? band.next.length + 3 : 0)
  const percentText = meter ? `${meter.percent}%` : ''
  const fits = (texts: string[], meterText: string) =>
    textColumns + joinMarks(texts).length + meterText.length + (band.canHandOff ? BUTTON_COLUMNS : 0) <= columns
  const allMarks = [...marks, ...(band.gitMarks ?? [])]
  const marksText = joinMarks(fits(allMarks, meter?.text ?? '') ? allMarks : marks)
  const isMeterCompact = isNarrow || !fits(marks, meter?.text ?? '')
  const hasButton = band.canHandOff && ((meter?.percent ?? 0) >= BUTTON_PERCENT || fits(marks, percentText))
  const drawButton = (key: BandButton, indent = isNarrow ? 1 : 2) => (
    <Box flexShrink={0} marginLeft={indent}>
      <Button
        key={key}
        {...BUTTONS[key]}
        {...(isNarrow && key === 'handoff' && { label: 'Handoff' })}
        dimColor={key === 'handoff' && !meter?.tone}
        onPress={() => onPress(key)}
      />
    </Box>
  )
  return (
    <Box flexDirection="column">
      {(hasCursor || marksText || meter) && (
        <Box>
          {drawCursor(components, band, isNarrow)}
          <Box flexShrink={0}>
            <Text dimColor>{marksText}</Text>
            {meter && (
              <Text color={meter.tone} dimColor={!meter.tone}>
                {isMeterCompact ? percentText : meter.text}
              </Text>
            )}
          </Box>
          {hasButton && drawButton('handoff')}
        </Box>
      )}
      {notice && (
        <Box flexDirection={isNarrow ? 'column' : 'row'}>
          <Box flexShrink={1} minWidth={0}>
            <Text color={notice.tone} wrap={notice.isSingleLine && !isNarrow ? 'truncate-middle' : 'wrap'}>
              {notice.text}
            </Text>
          </Box>
          {notice.button && drawButton(notice.button, isNarrow ? 0 : 2)}
        </Box>
      )}
    </Box>
  )
}
