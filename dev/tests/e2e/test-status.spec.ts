import assert from 'node:assert/strict'
import { buildWaitCommand, testScenario } from '../support/e2e.ts'
import { callBash } from '../support/scripted-model.ts'
import { waitUntil } from '../support/wait.ts'

const SUITE =
  "require('node:test')('retries are on', () => require('node:assert').match(require('node:fs').readFileSync('src/app.ts', 'utf8'), /= 0/))"

testScenario("the band follows a hand edit, and the user's own failing ! command", async testEnv => {
  testEnv.write('app.test.js', SUITE)
  const terminal = await testEnv.startTerminal()
  testEnv.model.queueReplies(callBash('node --test'), { text: 'Passing.' })
  await terminal.submit('run the tests')
  await terminal.waitForScreen(/Passing\.[\s\S]*tests ✓ ·/)
  await waitUntil(() => testEnv.readAllFiles(`${testEnv.recordsDirectory}/log`).includes('"snapshot"'))
  testEnv.write('src/app.ts', 'export const retries = 1\n')
  await terminal.press('x')
  await terminal.waitForScreen('tests ✓ (edited since)')
  await terminal.clearPrompt()
  await terminal.press('!')
  await terminal.submit('node --test')
  await terminal.waitForScreen('tests ✗')
  await terminal.waitForAbsence('esc to interrupt')
  await terminal.submit('/now')
  await terminal.waitForScreen(/Failing +retries are on/)
})

testScenario(
  'a Monitor run counts, and a background pass is stale if a script changed the code meanwhile',
  async testEnv => {
    testEnv.write('app.test.js', SUITE)
    const session = testEnv.startHeadless({ args: ['--allowedTools', 'Monitor'] })
    const waitForTests = expected =>
      waitUntil(async () => JSON.stringify((await session.sendJson('/now')).tests) === JSON.stringify(expected))
    testEnv.model.queueReplies({
      tool: 'Monitor',
      input: { description: 'tests', timeout_ms: 60_000, command: 'node --test' },
    })
    await session.send('watch the tests')
    await waitForTests({ status: 'passed', isStale: false, failing: [] })
    const signal = `${testEnv.home}/proceed`
    testEnv.model.intercept = ({ latest }) =>
      latest.includes('<task-notification>') && !latest.includes('again') ? { text: 'Seen.' } : undefined
    testEnv.model.queueReplies(
      callBash(`${buildWaitCommand(signal)}; node --test`, { run_in_background: true }),
      callBash(`cp app.test.js src/copy.js && touch ${signal}`),
    )
    await session.send('again, in the background')
    await waitUntil(
      () =>
        testEnv.readAllFiles(`${testEnv.recordsDirectory}/log`).match(/"snapshot"/g)?.length === 2 ||
        session.send('/drift').then(() => false),
    )
    assert.deepEqual((await session.sendJson('/now')).tests, { status: 'passed', isStale: true, failing: [] })
  },
)

testScenario("a subagent's failure in its own worktree leaves the session's status alone", async testEnv => {
  testEnv.write('app.test.js', SUITE)
  testEnv.commit('Add a test')
  const session = testEnv.startHeadless()
  const subagentReplies = [callBash('echo x > src/app.ts; node --test'), { text: 'It fails here.' }]
  testEnv.model.intercept = ({ body }) =>
    JSON.stringify(body.messages[0]).includes('Try it apart') ? subagentReplies.shift() : undefined
  testEnv.model.queueReplies(callBash('node --test'), {
    tool: 'Agent',
    input: { description: 'try', prompt: 'Try it apart', isolation: 'worktree' },
  })
  await session.send('delegate')
  await waitUntil(
    () =>
      testEnv.readAllFiles(`${testEnv.recordsDirectory}/log`).includes('"hasPassed":false') ||
      session.send('/drift').then(() => false),
  )
  assert.deepEqual((await session.sendJson('/now')).tests, { status: 'passed', isStale: false, failing: [] })
})
