import type { RenderElement } from 'claude-code'
import type { Components } from './band-view.tsx'

/** Matches a table's first column (`Next  `), an indent (`  1. `, `    ↳ `) or a bullet. The rest wraps beside it. */
const LINE_PREFIX = /^(?:\S.{0,27}? {2,}| +(?:\d+\. |↳ )?|- )(?=\S)/
const GUTTER_WIDTH = 5
/** If fewer columns remain beside the prefix, the text is drawn below it. */
const MIN_TEXT_WIDTH = 24

/**
 * Draws command output as plain text. The host would render Markdown, which makes `__init__` bold and breaks columns.
 */
export function drawOutput({ Box, Text }: Components, text: string, columns = 80): RenderElement {
  const lines = text
    .replace(/^nowband: /, '')
    .split('\n')
    .map(line => ({ line, prefix: LINE_PREFIX.exec(line)?.[0] ?? '' }))
  const width = columns - GUTTER_WIDTH
  const stackedPrefixLengths = new Set(
    lines.flatMap(({ line, prefix }) =>
      line.length > width && width - prefix.length < MIN_TEXT_WIDTH ? prefix.length : [],
    ),
  )
  const drawRow = (prefix: string, rest: string, isFirst: boolean) => (
    <Box>
      <Box flexShrink={0}>
        <Text dimColor>{isFirst ? '  ⎿  ' : '     '}</Text>
        <Text dimColor={!prefix.startsWith('/')}>{prefix}</Text>
      </Box>
      <Text dimColor={prefix.endsWith('↳ ')}>{rest}</Text>
    </Box>
  )
  return (
    <Box flexDirection="column" mono>
      {lines.flatMap(({ line, prefix }, index) => {
        const rest = line.slice(prefix.length)
        if (!stackedPrefixLengths.has(prefix.length)) return drawRow(prefix, rest, index === 0)
        const textRow = drawRow('  ', rest, false)
        return prefix.trim() ? [drawRow(prefix.trim(), '', index === 0), textRow] : textRow
      })}
    </Box>
  )
}
