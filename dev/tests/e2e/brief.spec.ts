import assert from 'node:assert/strict'
import {
  assertExcludes,
  assertIncludes,
  buildWaitCommand,
  countOccurrences,
  createGate,
  extractFence,
  IS_STRESS,
  submitPrompt,
  TURN_COMPLETE_PATTERN,
  testOnBothHosts,
  testScenario,
} from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import { copyModForManagedAccount } from '../support/mod-copies.ts'
import { callBash, callRead, PLAN_MODE_REPLIES } from '../support/scripted-model.ts'
import { KEYS, type Terminal } from '../support/terminal.ts'
import { waitUntil } from '../support/wait.ts'

const PICKUP_MARKER = 'nowband pickup'
const RULE = 'Reply in bullets'

async function handOffInTerminal(terminal: Terminal) {
  await terminal.submit('/ndz handoff')
  await terminal.waitForScreen('The old conversation')
}

/** Submits a prompt, cancels it with Esc before the reply, and submits another. Returns the last request's text. */
async function escapeAndResend(testEnv: TestEnvironment, terminal: Terminal) {
  const requestCount = testEnv.model.requests.length
  testEnv.model.queueReplies({ after: createGate().opened })
  await terminal.submit('a tpyo')
  await waitUntil(() => testEnv.model.requests.length > requestCount)
  await terminal.press(KEYS.escape)
  await terminal.waitForPromptText('a tpyo')
  await terminal.clearPrompt()
  return submitPrompt(testEnv, terminal, 'a typo')
}

for (const account of ['personal', 'managed']) {
  const startTerminal = (testEnv: TestEnvironment, options = {}) =>
    testEnv.startTerminal({
      ...options,
      ...(account === 'managed' && { plugins: [copyModForManagedAccount(testEnv)] }),
    })

  testScenario(
    `sends the brief exactly once after Esc cancels a prompt, and shows the band in a new terminal (${account} account)`,
    async testEnv => {
      const terminal = await startTerminal(testEnv)
      await terminal.submit(`/rule ${RULE}`)
      await terminal.submit('/now start Retries')
      assert.equal(countOccurrences(await escapeAndResend(testEnv, terminal), `- ${RULE}`), 1)

      await handOffInTerminal(terminal)
      const postHandoffText = await escapeAndResend(testEnv, terminal)
      assert.equal(countOccurrences(postHandoffText, PICKUP_MARKER), 1)
      assertIncludes(postHandoffText, `- ${RULE}`, 'Add jitter')

      await terminal.submit('/compact')
      await terminal.waitForScreen('Compacted')
      await terminal.submit('/now brief')
      await terminal.waitForScreen('The full brief goes with your next prompt')
      const postCompactionText = await escapeAndResend(testEnv, terminal)
      assert.equal(countOccurrences(postCompactionText, PICKUP_MARKER), 1)
      assert.equal(extractFence(postCompactionText, 'said'), '[answered] a typo\n[answered] a typo')
      await terminal.end()
      await (await startTerminal(testEnv)).waitForScreen(/^Retries/m)
    },
  )

  testScenario(
    `sends the brief with a turn started by a shell command, a task notification or a plan approval (${account} account)`,
    async testEnv => {
      const terminal = await startTerminal(testEnv, { settings: { showClearContextOnPlanAccept: true } })
      const waitForRequestText = (text: string) =>
        waitUntil(() => testEnv.model.turns.find(request => request.text.includes(text))?.text)
      await terminal.submit(`/rule ${RULE}`)
      await terminal.submit('/now start Retries')
      await submitPrompt(testEnv, terminal, 'never use sudo')
      await handOffInTerminal(terminal)
      await terminal.press('!')
      await terminal.submit('ls')
      assertIncludes(await waitForRequestText('<bash-input>'), `- ${RULE}`, 'Add jitter')
      await terminal.waitForScreen(TURN_COMPLETE_PATTERN)

      testEnv.model.queueReplies(callBash(buildWaitCommand('go'), { run_in_background: true }))
      await submitPrompt(testEnv, terminal, 'start the build')
      await terminal.submit('/ndz save')
      await terminal.waitForScreen('Note saved.')
      await terminal.submit('/clear')
      await terminal.waitForScreen(/The old conversation[\s\S]*Handed off\./)
      testEnv.write('go', '')
      assertIncludes(await waitForRequestText('<task-notification>'), `- ${RULE}`, 'shop: Retries (2)')
      await terminal.waitForScreen(TURN_COMPLETE_PATTERN)

      testEnv.model.queueReplies(...PLAN_MODE_REPLIES)
      await terminal.submit('plan it')
      await terminal.waitForScreen('clear context')
      await terminal.confirm(/Implement the following plan|Plan to implement/)
      const implementationText = await waitForRequestText('Implement the following plan')
      assertIncludes(implementationText, `- ${RULE}`, 'Active thread: Retries', 'carries out a plan')
      assertIncludes(extractFence(implementationText, 'said'), 'never use sudo', 'plan it')
    },
  )

  const defineTest = account === 'managed' && IS_STRESS ? testOnBothHosts : testScenario
  defineTest(
    `sends the note with a command-line prompt, and does not treat a token decrease as a compaction (${account} account)`,
    async testEnv => {
      const previousSession = testEnv.startHeadless()
      await previousSession.send('never use sudo')
      await previousSession.send('/ndz save')
      await previousSession.end()
      testEnv.model.queueReplies({ tokens: 110_000 })
      const terminal = await startTerminal(testEnv, {
        args: ['--model', 'claude-haiku-4-5', 'continue'],
        options: { atLimit: 'warn' },
      })
      await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
      assertIncludes(testEnv.model.lastRequest.text, 'Add jitter')

      testEnv.model.tokens = 50_000
      await submitPrompt(testEnv, terminal, 'a fall')
      assert.equal(countOccurrences(await submitPrompt(testEnv, terminal, 'with no compaction'), PICKUP_MARKER), 1)

      testEnv.write('large.txt', 'A line of a large file, with some words in it.\n'.repeat(1200))
      testEnv.model.queueReplies(
        { ...callRead(testEnv.resolvePath('large.txt')), tokens: 160_000 },
        { ...callBash('true'), tokens: 85_000 },
      )
      const requestText = await submitPrompt(testEnv, terminal, 'read it')
      assert.equal(testEnv.model.requests.filter(({ kind }) => kind === 'summary').length, 1)
      assert.equal(countOccurrences(requestText, 'the conversation was compacted, and this restores'), 1)
    },
  )
}

testScenario(
  'does not treat a resumed, forked or rewound conversation as compacted, and preserves its prompt history',
  async testEnv => {
    await testEnv.runPrompt('/now start Retries')
    for (const [prompt, ...args] of [['never use sudo'], ['resumed', '--continue']]) {
      const previousSession = await testEnv.startTerminal({ args })
      assertExcludes(await submitPrompt(testEnv, previousSession, prompt), PICKUP_MARKER)
      await previousSession.end()
    }
    const terminal = await testEnv.startTerminal({ args: ['--continue', '--fork-session'] })
    await terminal.submit(`/rule ${RULE}`)
    assertExcludes(await submitPrompt(testEnv, terminal, 'forked'), PICKUP_MARKER)
    await terminal.rewind(2, 'resumed')
    const postRewindText = await submitPrompt(testEnv, terminal, 'rewound')
    assertExcludes(postRewindText, PICKUP_MARKER)
    assert.equal(countOccurrences(postRewindText, `- ${RULE}`), 1)
    await terminal.submit('/compact')
    await terminal.waitForScreen('Compacted')
    assert.equal(
      extractFence(await submitPrompt(testEnv, terminal, 'go on'), 'said'),
      '[answered] never use sudo\n[answered] rewound',
    )
  },
)
