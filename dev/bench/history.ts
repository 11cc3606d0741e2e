import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { appendLines, getJournalLine } from '../../hooks/core/journal/line.ts'
import type { LogPayload, LogRecord } from '../../hooks/core/schemas/log.ts'
import { serializeLogRecord } from '../../hooks/core/schemas/log.ts'
import { formatDay, formatTimeOfDay } from '../../hooks/lib/time.ts'
import { subDays } from '../../hooks/packages/index.ts'
import { CHECKOUT } from '../tests/support/claude.ts'
import type { TestEnvironment } from '../tests/support/environment.ts'
import { SCRIPTED_NOTE } from '../tests/support/scripted-model.ts'

const TURNS_PER_DAY = 200
const RECORDS_PER_FILE = 240
/** Sentences from the docs, used as varied text for prompts and replies. */
const SAMPLE_TEXTS = ['architecture', 'commands', 'files', 'handoff'].flatMap(
  page => readFileSync(`${CHECKOUT}/docs/${page}.md`, 'utf8').match(/[A-Z].{30,200}/g) ?? [],
)

/**
 * Returns the records of `turnCount` turns, ten seconds apart and ending at `endMs`. Each has a prompt, a read,
 * an edit and a test run.
 */
export function buildDayRecords(endMs: number, turnCount: number, tree: string): LogRecord[] {
  return Array.from({ length: turnCount }, (_, turn) => {
    const at = endMs - (turnCount - turn) * 10_000
    const pickText = (stride: number) => SAMPLE_TEXTS[(Math.floor(at / 10_000) * stride) % SAMPLE_TEXTS.length] ?? ''
    const entry = {
      clock: formatTimeOfDay(at),
      prompt: pickText(1),
      did: 'edited client.ts; tests passed',
      reply: pickText(7),
    }
    const payloads: LogPayload[] = [
      { kind: 'prompt' },
      { kind: 'tool' },
      { kind: 'edit', path: `src/part${turn % 300}/client.ts`, isDark: false },
      { kind: 'run', ships: [{ kind: 'test', label: 'npm test' }], failures: [] },
      { kind: 'turn', branch: 'main', thread: 'Checkout retries', entry },
    ]
    return payloads.map(payload => ({ ...payload, at, session: '00000000-0000-4000-8000-000000000000', tree }))
  }).flat()
}

/** Writes a log, a journal page and a note for each of the last `dayCount` days. */
export function writeHistory(
  testEnv: TestEnvironment,
  recordsDirectory: string,
  dayCount: number,
  turnCount = TURNS_PER_DAY,
): void {
  const tree = recordsDirectory.slice(-10)
  for (let daysAgo = 0; daysAgo < dayCount; daysAgo++) {
    const endMs = subDays(Date.now(), daysAgo).getTime()
    const day = formatDay(endMs)
    const records = buildDayRecords(endMs, turnCount, tree)
    for (let start = 0; start < records.length; start += RECORDS_PER_FILE) {
      testEnv.write(
        join(recordsDirectory, 'log', day, `bench-${start}.jsonl`),
        records
          .slice(start, start + RECORDS_PER_FILE)
          .map(serializeLogRecord)
          .join(''),
      )
    }
    testEnv.write(
      join(recordsDirectory, 'journal', `${day}.md`),
      appendLines(
        undefined,
        day,
        records.flatMap(record => getJournalLine(record) ?? []),
      ),
    )
    testEnv.write(
      join(recordsDirectory, 'notes', `${day}-120000-bench.md`),
      `# shop: Checkout retries (1)\n\n${SCRIPTED_NOTE}`,
    )
  }
}

/** Adds `fileCount` files and `commitCount` commits to the test repository. */
export function growRepository(testEnv: TestEnvironment, fileCount: number, commitCount: number): void {
  const formatDataCommand = (text: string) => `data ${text.length}\n${text}\n`
  const start = Math.floor(Date.now() / 1000) - commitCount - 60
  const fileCommands = Array.from({ length: fileCount }, (_, file) => `M 644 :1 lib/${file % 500}/f${file}.ts\n`).join(
    '',
  )
  const commitCommands = Array.from({ length: commitCount }, (_, commit) => {
    const initialCommands = commit === 0 ? `from ${testEnv.git('rev-parse', 'HEAD')}\n${fileCommands}` : ''
    return `commit refs/heads/main\ncommitter Dev <dev@example.test> ${start + commit} +0000\n${formatDataCommand(`Change ${commit}`)}${initialCommands}\n`
  })
  const input = `blob\nmark :1\n${formatDataCommand('export {}')}${commitCommands.join('')}`
  execFileSync('git', ['fast-import', '--quiet'], { cwd: testEnv.repo, env: testEnv.variables, input })
  testEnv.git('reset', '-q', '--hard')
}
