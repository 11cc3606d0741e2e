// Renders the README's pictures from the test terminal, cell by cell, and the icon from its SVG.
import { readFileSync, writeFileSync } from 'node:fs'
import { Resvg } from '@resvg/resvg-js'
import type { IBufferCell } from '@xterm/headless'
import { CHECKOUT } from '../tests/support/claude.ts'
import { runDemoScenario } from '../tests/support/demo-scenario.ts'
import { TestEnvironment } from '../tests/support/environment.ts'
import type { Terminal } from '../tests/support/terminal.ts'

const CELL_SIZE_PX = { width: 8.4, height: 19 }
const MARGIN_PX = 14
const ANSI_COLORS = ['#1c2230', '#e5646b', '#6fc276', '#f2b84b', '#6ca4f0', '#c08ae8', '#5fc6d0', '#e8ecf4']

/** Returns a CSS color. In the xterm palette, codes 16 to 231 are a 6×6×6 cube, and the rest are grays. */
function getForegroundColor(cell: IBufferCell): string {
  const code = cell.getFgColor()
  if (cell.isFgDefault()) return '#e8ecf4'
  if (cell.isFgRGB()) return `#${code.toString(16).padStart(6, '0')}`
  if (code < 16) return ANSI_COLORS[code % 8] ?? ''
  const getChannelValue = (step: number) => (step % 6 === 0 ? 0 : 55 + 40 * (step % 6))
  const cubeIndex = code - 16
  return `rgb(${code >= 232 ? Array(3).fill(8 + 10 * (code - 232)) : [getChannelValue(Math.floor(cubeIndex / 36)), getChannelValue(Math.floor(cubeIndex / 6)), getChannelValue(cubeIndex)]})`
}

function renderRow({ emulator }: Terminal, row: number, y: number): string {
  const line = emulator.buffer.active.getLine(emulator.buffer.active.baseY + row)
  const runsByStyle = new Map<string, { xPositions: string[]; text: string }>()
  for (let column = 0; column < emulator.cols; column++) {
    const cell = line?.getCell(column)
    if (!cell?.getChars().trim()) continue
    const style = `fill="${getForegroundColor(cell)}"${cell.isBold() ? ' font-weight="bold"' : ''}${cell.isDim() ? ' opacity="0.6"' : ''}`
    const run = runsByStyle.get(style) ?? { xPositions: [], text: '' }
    run.xPositions.push((MARGIN_PX + column * CELL_SIZE_PX.width).toFixed(1))
    run.text += cell.getChars().replace('&', '&amp;').replace('<', '&lt;')
    runsByStyle.set(style, run)
  }
  return [...runsByStyle]
    .map(([style, { xPositions, text }]) => `<text x="${xPositions.join(' ')}" y="${y}" ${style}>${text}</text>`)
    .join('')
}

/** Returns an SVG of the screen, from the last row that contains `firstRowText` down to the prompt box. */
function renderScreen(terminal: Terminal, firstRowText: string): string {
  const lines = terminal.screen.split('\n')
  const rows = lines
    .map((_, row) => row)
    .slice(
      lines.findLastIndex(line => line.includes(firstRowText)),
      firstRowText === '[Ideas]' ? undefined : -1,
    )
    .filter(row => lines[row] || lines[row - 1])
  const [width, height] = [
    terminal.emulator.cols * CELL_SIZE_PX.width + 2 * MARGIN_PX,
    rows.length * CELL_SIZE_PX.height + 2 * MARGIN_PX,
  ]
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width.toFixed()} ${height}" width="${width.toFixed()}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">
<rect width="100%" height="100%" rx="8" fill="#1c2230"/>
${rows.map((row, index) => renderRow(terminal, row, MARGIN_PX + 14 + index * CELL_SIZE_PX.height)).join('\n')}
</svg>
`
}

const testEnv = await TestEnvironment.create()
await runDemoScenario(testEnv, (step, terminal) => {
  const firstRowText = { morning: '❯ /now', band: 'It is capped', board: '[Ideas]' }[step as string]
  if (firstRowText) writeFileSync(`${CHECKOUT}/docs/${step}.svg`, renderScreen(terminal, firstRowText))
}).finally(() => testEnv.close())
writeFileSync(
  `${CHECKOUT}/.claude-plugin/icon.png`,
  new Resvg(readFileSync(`${CHECKOUT}/dev/scripts/icon.svg`)).render().asPng(),
)
