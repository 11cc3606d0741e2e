import assert from 'node:assert/strict'
import { existsSync, rmSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import * as fc from 'fast-check'
import { CHECKOUT } from '../support/claude.ts'
import {
  assertIncludes,
  buildFailedAttempts,
  countOccurrences,
  getToday,
  IS_STRESS,
  testScenario,
} from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import { callBash } from '../support/scripted-model.ts'
import { waitUntil } from '../support/wait.ts'

const createRange = (length: number) => Array.from({ length }, (_, index) => index)

testScenario(
  'records every idea, journal line, rule and edit exactly once with eight concurrent sessions',
  async testEnv => {
    const roundCount = IS_STRESS ? 50 : 2
    await testEnv.runPrompt('/now init')
    await testEnv.runPrompt('/journal share')
    testEnv.model.intercept = ({ latest }) => {
      const itemName = /turn (\d+-\d+)\./.exec(latest)?.[1]
      return itemName ? callBash(`echo x > src/${itemName}.ts`) : {}
    }
    await Promise.all(
      createRange(8).map(async sessionIndex => {
        const session = testEnv.startHeadless()
        await session.send(`/rule rule ${sessionIndex}`)
        for (const round of createRange(roundCount)) {
          assertIncludes(await session.send(`/idea idea ${sessionIndex}-${round}.`), 'Idea captured')
          await session.send(`turn ${sessionIndex}-${round}.`)
        }
        await session.end()
      }),
    )
    const outputFiles = [
      { file: 'IDEAS.md', prefix: 'idea' },
      { file: `${testEnv.recordsDirectory}/journal/${getToday()}.md`, prefix: 'turn' },
      { file: `journal/${getToday()}.md`, prefix: 'turn' },
    ]
    for (const { file, prefix } of outputFiles) {
      const text = testEnv.read(file)
      for (const sessionIndex of createRange(8))
        for (const round of createRange(roundCount))
          assert.equal(
            countOccurrences(text, `${prefix} ${sessionIndex}-${round}.`),
            1,
            `${file}: ${sessionIndex}-${round}`,
          )
    }
    const session = testEnv.startHeadless()
    assert.equal((await session.sendJson('/drift')).today.edits, 8 * roundCount)
    assert.equal((await session.sendJson('/now')).rules.length, 8)
    assertIncludes(await session.send('/now doctor'), 'none in the last 7 days')
  },
)

/**
 * Creates a mod that stalls nowband inside one write, after `writtenFraction` of the text is written, and then creates
 * the file `stalled`. `writeNumber` counts from the fifth write; 0 selects the write of the second idea of `round`.
 */
const createWriteStallMod = (testEnv: TestEnvironment, round: number, writeNumber: number, writtenFraction: number) =>
  testEnv.createMod(
    'write-stall',
    `let writeCount = 0
    on('fs.write', async ($, e, next) => {
      const isTarget = ${writeNumber} === 0 ? e.path.endsWith('IDEAS.md') && e.text.includes('idea ${round}_1.') : ++writeCount === ${writeNumber} + 4
      if (!isTarget) return next(e)
      // The host raises this event for a rename too, and rejects a modified event in that case.
      await Promise.allSettled([next({ ...e, text: e.text.slice(0, e.text.length * ${writtenFraction}) })])
      await $.process.run(['touch', '${testEnv.base}/stalled'])
      await $.clock.sleep(60_000)
    })`,
  )

testScenario(
  'loses no acknowledged data on SIGKILL during a write, and recovers the file in the next session',
  async testEnv => {
    await testEnv.runPrompt('/now init')
    const filler = createRange(400)
      .map(index => `- [x] 2027-01-01 10:00 (while: ?) filler é ${index}\n`)
      .join('')
    testEnv.write('IDEAS.md', `# IDEAS\n\n## Inbox\n\n${filler}`)
    const crashPointArbitrary = fc.tuple(fc.integer({ min: 1, max: 25 }), fc.integer({ min: 0, max: 95 }))
    const crashPoints = await fc.sample(crashPointArbitrary, {
      seed: 2027,
      numRuns: IS_STRESS ? 200 : 2,
      plugins: [fc.unbiased()],
    })
    const acknowledgedIdeas: string[] = []
    const journaledTurns: string[] = []
    for (const [round, [writeNumber, percent]] of crashPoints.entries()) {
      const shouldTearWrite = round % 2 === 0
      const session = testEnv.startHeadless({
        plugins: [createWriteStallMod(testEnv, round, shouldTearWrite ? 0 : writeNumber, percent / 100), CHECKOUT],
      })
      const commandLoop = (async () => {
        for (let index = 0; ; index++) {
          assertIncludes(await session.send(`/idea idea ${round}_${index}.`), 'Idea captured')
          acknowledgedIdeas.push(`idea ${round}_${index}.`)
          await session.send(`turn ${round}_${index}.`)
          if ((await session.send('/journal')).includes(`turn ${round}_${index}.`))
            journaledTurns.push(`turn ${round}_${index}.`)
        }
      })().catch(error => assertIncludes(error.message, 'Claude Code exited'))
      await waitUntil(
        () => existsSync(`${testEnv.base}/stalled`),
        () => `round ${round}: ${acknowledgedIdeas.at(-1)} ${session.notices}`,
      )
      await session.kill()
      await commandLoop
      rmSync(`${testEnv.base}/stalled`)
      if (shouldTearWrite)
        assert.ok(!testEnv.read('IDEAS.md').endsWith(filler), 'expected a partially written IDEAS.md')

      assertIncludes((await testEnv.runPrompt(`/idea after ${round}`)).output, 'Idea captured')
      const text = testEnv.read('IDEAS.md')
      assert.ok(text.endsWith(filler), `IDEAS.md was not recovered after round ${round}`)
      for (const idea of acknowledgedIdeas) assert.equal(countOccurrences(text, idea), 1, idea)
    }
    await testEnv.runPrompt('/journal')
    const journal = testEnv.readAllFiles(`${testEnv.recordsDirectory}/journal`)
    assert.ok(journaledTurns.length > 0)
    for (const turn of journaledTurns) assert.equal(countOccurrences(journal, turn), 1, turn)
  },
)

if (IS_STRESS)
  testScenario(
    'loses no confirmed write and reports no false failure when writers are suspended at random',
    async (testEnv, context) => {
      const sessions = createRange(3).map(() => testEnv.startHeadless())
      await sessions[0].send('/now init')
      const confirmedNames: string[] = []
      let isFinished = false
      const writerLoops = sessions.map(async (session, sessionIndex) => {
        for (let index = 0; !isFinished; index++) {
          // `/now start` moves the previous thread to the queue, so each name must occur exactly once.
          const { command, expectedReply } = [
            { command: '/idea', expectedReply: 'Idea captured' },
            { command: '/now start', expectedReply: 'Now: ' },
            { command: '/decide', expectedReply: 'Decided' },
          ][index % 3]
          assertIncludes(await session.send(`${command} w${sessionIndex}-${index}.`), expectedReply)
          confirmedNames.push(`w${sessionIndex}-${index}.`)
          await sleep(60)
        }
      })
      // The timings are the test input: when a writer is suspended, and whether the suspension exceeds its lock lease.
      const suspensionArbitrary = fc.tuple(fc.nat(2), fc.nat(150), fc.constantFrom(100, 1700, 1700, 2200))
      let lockHeldCount = 0
      for (const [sessionIndex, delayMs, durationMs] of await fc.sample(suspensionArbitrary, {
        seed: 2027,
        numRuns: 200,
        plugins: [fc.unbiased()],
      })) {
        await sleep(delayMs)
        const resumeProcess = sessions[sessionIndex].suspend()
        lockHeldCount += Math.min(1, testEnv.listFiles(`${testEnv.recordsDirectory}/lock`).length)
        await sleep(durationMs)
        resumeProcess()
      }
      isFinished = true
      await Promise.all(writerLoops)
      const deskText = ['IDEAS.md', 'NOW.md', 'DECISIONS.md']
        .map(file => testEnv.read(file).replace(/\(while: .*?\)/g, ''))
        .join('')
      for (const itemName of confirmedNames) assert.equal(countOccurrences(deskText, itemName), 1, itemName)
      context.diagnostic(`${confirmedNames.length} writes; a lock was held at ${lockHeldCount} of 200 suspensions`)
    },
  )

testScenario(
  'shares an activity period between two sessions in one worktree, so a ship in one clears the drift alarm in the other',
  async testEnv => {
    const terminal = await testEnv.startTerminal()
    testEnv.model.queueReplies(...buildFailedAttempts(4))
    await terminal.submit('edit')
    await terminal.waitForScreen('4 tries with nothing shipped')
    await waitUntil(() => testEnv.readAllFiles(`${testEnv.home}/.claude/nowband`).includes("USER 'edit'"))
    const otherSession = testEnv.startHeadless()
    testEnv.model.queueReplies(callBash('echo 5 >> src/app.ts'))
    await otherSession.send('edit too')
    await otherSession.end()
    await terminal.submit('/drift')
    await terminal.waitForScreen('5 tries with nothing shipped')
    testEnv.model.queueReplies(callBash('git commit -am Done'))
    await testEnv.runPrompt('ship')
    await terminal.submit('/drift')
    await terminal.waitForAbsence('5 tries with nothing shipped')
  },
)
