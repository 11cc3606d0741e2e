import { chmodSync, existsSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import type { TestEnvironment } from '../tests/support/environment.ts'
import type { HeadlessSession } from '../tests/support/headless.ts'
import { callBash, callRead, callWrite } from '../tests/support/scripted-model.ts'
import { writeHistory } from './history.ts'
import { formatNumber, formatTargetRatio, measureDuration, measureMedianDuration, printTable } from './measure.ts'
import type { Variants } from './variants.ts'
import {
  BASELINE_VARIANT,
  FIRST_RELEASE_VARIANT,
  rotateOrder,
  runWithVariants,
  Samples,
  SCRIPT_HOOKS_VARIANT,
  SOURCE_VARIANT,
  ZIP_VARIANT,
} from './variants.ts'

function runThreeToolTurn(
  testEnv: TestEnvironment,
  session: HeadlessSession,
  directory: string,
  turn: number,
): Promise<string> {
  const getSourcePath = (name: string) => testEnv.resolvePath(`${directory}/src/${name}.ts`)
  testEnv.model.queueReplies(
    callRead(getSourcePath('app')),
    callWrite(getSourcePath(`new-${session.pid}-${turn % 20}`), `${turn}`),
    callBash('true'),
  )
  return session.send(`Fix the retry test, attempt ${turn}`)
}

/** Interleaves the variants' turns, so that each has the same machine load and transcript length. */
async function measureTurns(testEnv: TestEnvironment, variants: Variants): Promise<Samples> {
  const durations = new Samples()
  // Speed varies between processes, so several are sampled.
  for (let processIndex = 0; processIndex < 4; processIndex++) {
    const sessions = [BASELINE_VARIANT, SCRIPT_HOOKS_VARIANT, FIRST_RELEASE_VARIANT, SOURCE_VARIANT].map(name => ({
      name,
      session: testEnv.startHeadless(variants.get(name)),
    }))
    for (let round = -8; round < 32; round++) {
      for (const { name, session } of rotateOrder(sessions, round)) {
        const durationMs = await measureDuration(() =>
          runThreeToolTurn(testEnv, session, variants.get(name)?.cwd ?? '.', round),
        )
        if (round >= 0) durations.add(name, durationMs)
        await sleep(70)
      }
    }
    await Promise.all(sessions.map(({ session }) => session.end()))
  }
  return durations
}

export function benchmarkTurns(): Promise<void> {
  return runWithVariants(async (testEnv, variants) => {
    ;(await measureTurns(testEnv, variants)).print('A three-tool turn', 'ms', SCRIPT_HOOKS_VARIANT, {
      [SOURCE_VARIANT]: 0.1,
    })
  })
}

export function benchmarkTurnsWithHistory(): Promise<void> {
  return runWithVariants(async (testEnv, variants) => {
    for (const name of [FIRST_RELEASE_VARIANT, SOURCE_VARIANT]) {
      const { output } = await testEnv.runPrompt('/now --json', variants.get(name))
      writeHistory(testEnv, JSON.parse(output.replace('nowband: ', '')).records, 3650)
    }
    ;(await measureTurns(testEnv, variants)).print(
      'A three-tool turn, with ten years of history',
      'ms',
      SCRIPT_HOOKS_VARIANT,
      {
        [SOURCE_VARIANT]: 0.1,
      },
    )
  })
}

/** Counts the git processes that nowband starts, through a `git` shim on the PATH. It starts no other program. */
export function printProcessCounts(): Promise<void> {
  return runWithVariants(async testEnv => {
    const [shimPath, counterPath] = [`${testEnv.base}/bin/git`, `${testEnv.base}/tally`]
    const { PATH } = testEnv.variables
    testEnv.write(
      shimPath,
      `#!/bin/sh\n[ "$GIT_REFLOG_ACTION" = nowband ] && printf . >> ${counterPath}\nPATH=${PATH} exec git "$@"\n`,
    )
    chmodSync(shimPath, 0o755)
    const session = testEnv.startHeadless({ env: { PATH: `${testEnv.base}/bin:${PATH}` } })
    const getProcessCount = () => (existsSync(counterPath) ? testEnv.read(counterPath).length : 0)
    const countProcessesPerTurn = async (...tools: ReturnType<typeof callBash>[]) => {
      const initialCount = getProcessCount()
      await measureMedianDuration(5, async () => {
        testEnv.model.queueReplies(...tools)
        await session.send('go')
        await sleep(400)
      })
      return (getProcessCount() - initialCount) / 5
    }
    await countProcessesPerTurn()
    printTable(
      'Processes a turn',
      ['The turn', 'Processes', 'Target'],
      [
        ['only reads', await countProcessesPerTurn(callRead(testEnv.resolvePath('src/app.ts')), callBash('ls')), 0],
        ['edits', await countProcessesPerTurn(callBash('echo x >> src/app.ts')), 'at most 1'],
        ['commits', await countProcessesPerTurn(callBash('git commit -q --allow-empty -m x')), 'at most 1'],
      ],
    )
  })
}

const MEMORY_SAMPLE_TURNS = [500, 2500, 5000]

/**
 * Returns the resident memory in MB after each turn. The conversation is cleared every ten turns, to limit the
 * host's own usage. Linux only.
 */
async function measureResidentMemory(name: string, turnCount: number): Promise<number[]> {
  const samples: number[] = []
  await runWithVariants(async (testEnv, variants) => {
    const options = variants.get(name)
    const session = testEnv.startHeadless(options)
    for (let turn = 1; turn <= turnCount; turn++) {
      testEnv.model.queueReplies(callWrite(testEnv.resolvePath(`${options?.cwd ?? '.'}/src/new-${turn}.ts`), `${turn}`))
      await session.send(`Fix the retry test, attempt ${turn}`)
      if (turn % 10 === 0) await session.send('/clear')
      const status = readFileSync(`/proc/${session.pid}/status`, 'utf8')
      samples.push(Number(/VmRSS:\s*(\d+)/.exec(status)?.[1]) / 1024)
    }
  })
  return samples
}

export async function benchmarkMemory(): Promise<void> {
  const [firstSampleTurn = 0, ...laterSampleTurns] = MEMORY_SAMPLE_TURNS
  const names = [BASELINE_VARIANT, SOURCE_VARIANT, FIRST_RELEASE_VARIANT, ZIP_VARIANT]
  const runs = await Promise.all(
    names.map((name, index) =>
      measureResidentMemory(name, index < 2 ? Math.max(...laterSampleTurns) : firstSampleTurn),
    ),
  )
  const getSamplesBefore = (turn: number) =>
    new Samples(names.map((name, index) => [name, runs[index]?.slice(turn - 250, turn) ?? []]))
  getSamplesBefore(firstSampleTurn).print(`Resident memory at turn ${firstSampleTurn}`, 'MB', FIRST_RELEASE_VARIANT, {
    [SOURCE_VARIANT]: 0.7,
    [ZIP_VARIANT]: 0.7,
  })
  const getOverheadMb = (turn: number) =>
    getSamplesBefore(turn).getMedian(SOURCE_VARIANT) - getSamplesBefore(turn).getMedian(BASELINE_VARIANT)
  printTable(
    'Later',
    ['Turn', 'MB over the floor', 'Of the figure at the first mark'],
    laterSampleTurns.map(turn => [
      turn,
      formatNumber(getOverheadMb(turn)),
      formatTargetRatio(getOverheadMb(turn) / getOverheadMb(firstSampleTurn), 1.1),
    ]),
  )
}
