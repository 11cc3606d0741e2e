import { spawnSync } from 'node:child_process'
import { appendFileSync, truncateSync } from 'node:fs'
import { buildCoworkFiles } from '../tests/support/cowork.ts'
import { TestEnvironment } from '../tests/support/environment.ts'
import { formatNumber, formatTargetRatio, getMedian, measureDuration, printTable } from './measure.ts'
import { rotateOrder } from './variants.ts'

/** Times each hook against `node -e 0`, both through a shell, in rotating order. */
export async function benchmarkCoworkHooks(): Promise<void> {
  const testEnv = await TestEnvironment.create()
  const files = await buildCoworkFiles()
  testEnv.write('../hook.cjs', files['hook.cjs'] ?? '')
  const { command } = JSON.parse(String(files['hooks/hooks.json'])).hooks.Stop[0].hooks[0]
  const transcriptLine = `\n${JSON.stringify({ type: 'assistant', message: { usage: { input_tokens: 50_000 } } })}\n`
  const [smallTranscript, largeTranscript] = [testEnv.resolvePath('../small'), testEnv.resolvePath('../large')]
  for (const path of [smallTranscript, largeTranscript]) testEnv.write(path, transcriptLine.repeat(2000))
  truncateSync(largeTranscript, 100 * 2 ** 20)
  appendFileSync(largeTranscript, transcriptLine.repeat(2000))
  const cases: [name: string, command: string, input: object][] = [
    ['node -e 0', 'exec node -e 0', {}],
    ['A task starts', command, { hook_event_name: 'SessionStart' }],
    ['A prompt', command, { hook_event_name: 'UserPromptSubmit', prompt: 'go on' }],
    ["A turn's end", command, { hook_event_name: 'Stop', transcript_path: smallTranscript }],
    ["A turn's end, with a 100 MB transcript", command, { hook_event_name: 'Stop', transcript_path: largeTranscript }],
  ]
  const env = { ...testEnv.variables, CLAUDE_PLUGIN_ROOT: testEnv.base, CLAUDE_CODE_ENTRYPOINT: 'remote_cowork' }
  const durations = new Map(cases.map(([name]) => [name, [] as number[]]))
  for (let round = 0; round < 60; round++)
    for (const [name, line, input] of rotateOrder(cases, round))
      durations
        .get(name)
        ?.push(await measureDuration(() => spawnSync('sh', ['-c', line], { env, input: JSON.stringify(input) })))
  await testEnv.close()
  const baselineMs = getMedian(durations.get('node -e 0') ?? [])
  const rows = [...durations].map(([name, samples]) => [
    name,
    formatNumber(getMedian(samples)),
    (getMedian(samples) / baselineMs).toFixed(2),
    formatTargetRatio(getMedian(samples) / baselineMs, 1.3),
  ])
  printTable("The Cowork package's hooks", ['', 'ms', 'Ratio', 'Of its target'], rows)
}
