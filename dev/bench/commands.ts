import { cpSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { CHECKOUT } from '../tests/support/claude.ts'
import { TestEnvironment } from '../tests/support/environment.ts'
import type { HeadlessSession } from '../tests/support/headless.ts'
import { waitUntil } from '../tests/support/wait.ts'
import { growRepository, writeHistory } from './history.ts'
import { formatNumber, formatTargetRatio, getMedian, measureDuration, printTable } from './measure.ts'

type ProjectSize = { name: string; days: number; isLarge?: boolean }

const PROJECT_SIZES: ProjectSize[] = [
  { name: 'A day', days: 1 },
  { name: 'A year', days: 365 },
  { name: 'Ten years', days: 3650 },
  { name: 'Large', days: 1, isLarge: true },
]

/** The commands, in an order that can be repeated. `#` is replaced with the round number. */
const COMMAND_LINES =
  `/now start Thread #|/now next step #|/now then later step #|/now|/now --json|/now check|/now done|/now queue later #|/now finish|/now undo
/idea idea #|/idea|/now list queue|/now move ideas 1 drop|/quick fix #|/roadmap intent #|/roadmap|/shipped|/decide choice #
/rule rule #|/rule|/rule drop 1|/now note finding #|/now init|/now brief|/now board|/now doctor|/now help|/now all|/now note|/decide|/drift|/drift goal
/ndz|/ndz limit 200k|/ndz save|/ndz note|/now resume|/journal|/journal last|/journal standup|/recall lockfile migrations|/recall the test file`.split(
    /[|\n]/,
  )

const TOOL_CALLS = {
  'desk: read': { tool: 'desk', input: { action: 'read' } },
  'desk: idea': { tool: 'desk', input: { action: 'idea', text: 'From the model' } },
  'recall tool': { tool: 'recall', input: { query: 'lockfile migrations' } },
}

function getTargetMs(line: string, { days, isLarge }: ProjectSize): number | undefined {
  if (line.includes('recall')) return days > 365 ? 3000 : 300
  if (line === '/ndz save') return undefined
  return isLarge ? 100 : /^\/(?:drift|journal|now board)/.test(line) ? 30 : 20
}

/** Creates a mod that wraps nowband and logs the duration of each command and tool call. Returns its directory. */
function createTimingMod(testEnv: TestEnvironment): string {
  const buildHookSource = (event: string, matcher: string) =>
    `on('${event}', ${matcher}async ($, e, next) => { const start = performance.now(); const result = await next(e); $.ui.log('took ' + (performance.now() - start)); return result })`
  return testEnv.createMod(
    'stopwatch',
    [buildHookSource('command.run', ''), buildHookSource('tool.call', '')].join('\n'),
  )
}

async function measureCommand(session: HeadlessSession, line: string): Promise<number> {
  session.notices.length = 0
  const roundTripMs = await measureDuration(() => session.send(line))
  const notice = await waitUntil(() => session.notices.find(text => text.startsWith('took ')))
  return Math.min(roundTripMs, Number(notice.slice('took '.length)))
}

async function measureProject(
  size: ProjectSize,
): Promise<{ durations: Map<string, number[]>; firstDriftMs: number; peakMemoryMb: number }> {
  const testEnv = await TestEnvironment.create()
  testEnv.model.recordsRequests = false
  growRepository(testEnv, size.isLarge ? 100_000 : 200, size.isLarge ? 10_000 : 100)
  await testEnv.runPrompt('/now init')
  const ideas = Array.from(
    { length: size.isLarge ? 5000 : 20 },
    (_, index) => `- [ ] 2027-01-01 10:00 (while: Checkout retries) idea number ${index}, of a usual length\n`,
  )
  testEnv.write('IDEAS.md', `# IDEAS\n\n## Inbox\n\n${ideas.join('')}`)
  writeHistory(testEnv, testEnv.recordsDirectory, size.days)
  const session = testEnv.startHeadless({ plugins: [createTimingMod(testEnv), CHECKOUT] })
  await session.send('hello')
  // Approximates the time that a user takes to type the command.
  await sleep(500)
  const firstDriftMs = await measureCommand(session, '/drift')
  const durations = new Map([...COMMAND_LINES, ...Object.keys(TOOL_CALLS)].map(name => [name, [] as number[]]))
  for (let round = 0; round < 7; round++) {
    testEnv.git('commit', '-q', '--allow-empty', '-m', `Round ${round}`)
    for (const line of COMMAND_LINES)
      durations.get(line)?.push(await measureCommand(session, line.replace('#', String(round))))
    for (const [name, call] of Object.entries(TOOL_CALLS)) {
      testEnv.model.queueReplies(call)
      durations.get(name)?.push(await measureCommand(session, 'use the tool'))
    }
  }
  const status = process.platform === 'linux' ? readFileSync(`/proc/${session.pid}/status`, 'utf8') : ''
  await testEnv.close()
  return { durations, firstDriftMs, peakMemoryMb: Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / 1024 }
}

export async function benchmarkCommands(): Promise<void> {
  const results: Awaited<ReturnType<typeof measureProject>>[] = []
  for (const size of PROJECT_SIZES) results.push(await measureProject(size))
  const rows = [...COMMAND_LINES, ...Object.keys(TOOL_CALLS)].map(line => {
    const cells = PROJECT_SIZES.map((size, index) => {
      const medianMs = getMedian(results[index]?.durations.get(line) ?? [])
      const target = getTargetMs(line, size)
      return target && medianMs > target
        ? `${formatNumber(medianMs)} (${formatTargetRatio(medianMs, target)})`
        : formatNumber(medianMs)
    })
    return [`\`${line.replace(' #', '')}\``, ...cells]
  })
  const firstUseRow = [
    '`/drift`, at its first use in a session',
    ...results.map(({ firstDriftMs }) => formatNumber(firstDriftMs)),
  ]
  const peakMemoryRow = [
    'Peak memory of the process, MB',
    ...results.map(({ peakMemoryMb }) => peakMemoryMb.toFixed(0)),
  ]
  printTable(
    'Commands and tools, ms',
    ['', ...PROJECT_SIZES.map(({ name }) => name)],
    [...rows, firstUseRow, peakMemoryRow],
  )
}

/** Times `/now all` over copies of one project's records, each with a year of history. */
export async function benchmarkProjectList(): Promise<void> {
  const testEnv = await TestEnvironment.create()
  await testEnv.runPrompt('/now start Checkout retries')
  await testEnv.runPrompt('Add the backoff')
  const { recordsDirectory } = testEnv
  writeHistory(testEnv, recordsDirectory, 365, 2)
  const session = testEnv.startHeadless({ plugins: [createTimingMod(testEnv), CHECKOUT] })
  await session.send('hello')
  const rows: string[][] = []
  for (const [firstCopy, count] of [
    [1, 1],
    [1, 50],
    [50, 200],
  ] as const) {
    for (let copy = firstCopy; copy < count; copy++)
      cpSync(recordsDirectory, `${recordsDirectory}-${copy}`, { recursive: true })
    const durations: number[] = []
    for (let round = 0; round < 9; round++) durations.push(await measureCommand(session, '/now all'))
    const projectCount = (await session.sendJson('/now all')).places.length
    rows.push([
      projectCount,
      formatNumber(durations[0] ?? 0),
      formatNumber(getMedian(durations)),
      count === 50 ? formatTargetRatio(getMedian(durations), 100) : '',
    ])
  }
  await testEnv.close()
  printTable('/now all, ms', ['Projects', 'First', 'Median', 'Of its target'], rows)
}

/** Measures, in a real terminal, the band's render time and the redraws requested by turns that change nothing. */
export async function benchmarkBand(): Promise<void> {
  const testEnv = await TestEnvironment.create()
  const drawRecorder = testEnv.createMod(
    'watcher',
    `const draws = []
    let redrawCount = 0
    on('ui.render', { component: 'AbovePrompt', plugin: 'nowband' }, async ($, e, next) => { const start = performance.now(); const tree = await next(e); draws.push(performance.now() - start); return tree })
    on('ui.invalidate', ($, e, next) => { redrawCount++; return next(e) })
    on('turn.complete', async ($, e, next) => { const result = await next(e); await $.fs.write('${testEnv.base}/draws.json', JSON.stringify({ draws, redrawCount, answer: e.answer })); return result })`,
  )
  await testEnv.runPrompt('/now start Checkout retries')
  const terminal = await testEnv.startTerminal({ plugins: [drawRecorder, CHECKOUT] })
  const runTurns = async (
    turnCount: number,
    getTokenCount: (turn: number) => number,
  ): Promise<{ draws: number[]; redrawCount: number }> => {
    for (let turn = 0; turn < turnCount; turn++) {
      const text = `Answer ${Math.random()}`
      testEnv.model.queueReplies({ text, tokens: getTokenCount(turn) })
      await terminal.submit('go')
      await waitUntil(
        () =>
          testEnv.listFiles(testEnv.base).some(file => file.endsWith('draws.json')) &&
          testEnv.read('../draws.json').includes(text),
      )
    }
    return JSON.parse(testEnv.read('../draws.json'))
  }
  const afterChangingTurns = await runTurns(30, turn => 21_000 + 1000 * turn)
  const afterUnchangedTurns = await runTurns(10, () => 50_000)
  await testEnv.close()
  const medianMs = getMedian(afterUnchangedTurns.draws)
  printTable(
    'The band',
    ['', 'Figure', 'Of its target'],
    [
      ['A draw, ms', formatNumber(medianMs), formatTargetRatio(medianMs, 0.5)],
      [
        'Redraws asked for in 10 turns that change nothing',
        afterUnchangedTurns.redrawCount - afterChangingTurns.redrawCount,
        'none',
      ],
    ],
  )
}
