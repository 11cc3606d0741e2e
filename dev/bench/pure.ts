import { buildPickupBrief } from '../../hooks/core/brief/brief.ts'
import { parseThread, setNextStep } from '../../hooks/core/cursor/now-file.ts'
import { createDarkPathMatcher } from '../../hooks/core/drift/dark-paths.ts'
import { buildReview } from '../../hooks/core/instructions/review.ts'
import { detectShips } from '../../hooks/core/ships/detect.ts'
import { buildWork } from '../../hooks/core/work/work.ts'
import { parseMarkdown } from '../../hooks/lib/markdown.ts'
import { reducePromptHistory } from '../../hooks/state/prompt-history.ts'
import { SCRIPTED_NOTE } from '../tests/support/scripted-model.ts'
import { buildDayRecords } from './history.ts'
import { formatNumber, formatTargetRatio, measureMedianDuration, printTable } from './measure.ts'
import { buildPromptHistory, EMPTY_PROJECT_STATUS } from './real.ts'
import { readCorpus, type ShipRow } from './scores.ts'
import { applyPluginMasking } from './secrets.ts'

const MEGABYTE = 2 ** 20

export async function benchmarkPureFunctions(): Promise<void> {
  const commands = readCorpus<ShipRow>('ships-unseen').map(row => ({ ...row, output: row.stdout + row.stderr }))
  const paths = readCorpus<{ path: string }>('paths-unseen')
  const isDark = createDarkPathMatcher()
  const records = buildDayRecords(Date.now(), 2000, 'tree')
  const work = buildWork(records)
  const promptHistory = buildPromptHistory(
    records.slice(0, 2000).map((_, turn) => `Now fix case ${turn}. ${'It is flaky. '.repeat(turn % 9)}`),
  )
  const createInputTask = (text: string) => () =>
    reducePromptHistory(promptHistory, { type: 'input/received', message: { text, at: 0 } })
  const createShipTask =
    (command: string, output = '') =>
    () =>
      detectShips({ command, ok: true, output })
  const createNextStepTask = (stepCount: number) => {
    const text = `## Active thread\n\n**Retries**\n\n${'- [ ] one more small step\n\n'.repeat(stepCount)}`
    return () => parseThread(setNextStep(parseMarkdown(text), 'first'))
  }
  const logLine = 'Never close the pool before the workers have stopped, it said.\n'

  const cases: [string, number | undefined, (runIndex: number) => unknown][] = [
    [
      'A typical command',
      0.2,
      runIndex =>
        commands[runIndex % commands.length] &&
        detectShips(commands[runIndex % commands.length] as (typeof commands)[0]),
    ],
    ['A 1 MB heredoc', 10, createShipTask(`cat > a <<EOF\n${'git push\n'.repeat(MEGABYTE / 9)}EOF\nnpm test`)],
    ['1 MB of chained commands', 10, createShipTask('npm test && '.repeat(MEGABYTE / 12))],
    ['10 MB of output', 10, createShipTask('npm run release | cat', logLine.repeat((10 * MEGABYTE) / logLine.length))],
    ['A path', undefined, runIndex => isDark(paths[runIndex % paths.length]?.path ?? '')],
    ['A typical prompt, at 2,000 turns', 0.2, createInputTask(logLine)],
    [
      'A 1 MB paste',
      5,
      createInputTask(`Why?\n<pasted_content>\n${logLine.repeat(MEGABYTE / logLine.length)}</pasted_content>`),
    ],
    ['A 1 MB prompt of one word', 5, createInputTask('x'.repeat(MEGABYTE))],
    ['Masking a typical prompt', 0.2, () => applyPluginMasking(logLine.repeat(3))],
    ['Masking 60,000 characters', 30, () => applyPluginMasking(logLine.repeat(60_000 / logLine.length))],
    ['Setting the next of 500 steps', 5, createNextStepTask(500)],
    ['Setting the next of 5,000 steps', 50, createNextStepTask(5000)],
    ['A review of 16,000 characters', 10, () => buildReview(promptHistory)],
    [
      'A pickup at 2,000 turns',
      10,
      () =>
        buildPickupBrief(EMPTY_PROJECT_STATUS, {
          work,
          promptHistory,
          note: { text: SCRIPTED_NOTE, at: 0 },
          reason: 'handoff',
        }),
    ],
  ]
  const rows: string[][] = []
  for (const [name, targetMs, task] of cases) {
    const medianMs = await measureMedianDuration(401, task)
    rows.push([name, formatNumber(medianMs), targetMs ? formatTargetRatio(medianMs, targetMs) : ''])
  }
  printTable('Pure functions, under Node', ['Input', 'ms', 'Of its target'], rows)
}
