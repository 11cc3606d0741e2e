import assert from 'node:assert/strict'
import {
  assertExcludes,
  assertIncludes,
  buildWaitCommand,
  callDesk,
  createGate,
  sendAll,
  submitPrompt,
  testScenario,
} from '../support/e2e.ts'
import { callBash, callWrite } from '../support/scripted-model.ts'
import { KEYS } from '../support/terminal.ts'
import { waitUntil } from '../support/wait.ts'

testScenario(
  'shows the last activity of each of two projects at startup on later days, without a command or a key press',
  async testEnv => {
    testEnv.write('package.json', '{"scripts":{"test":"node --test"}}')
    testEnv.write('a.test.js', "require('node:test')('gives up', () => { throw new Error('six') })")
    testEnv.write('../blog/post.md', '')
    const startTerminalOnDay = (cwd: string, dayOffset: number) =>
      testEnv.startTerminal({ cwd, plugins: testEnv.getPluginsWithClockOffset(24 * dayOffset) })
    const runSession = async (cwd: string, dayOffset: number, expectedBand: string, prompt: string) => {
      const terminal = await startTerminalOnDay(cwd, dayOffset)
      await terminal.waitForScreen(expectedBand)
      if (prompt.includes('backoff'))
        testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/client.ts'), 'x'), callBash('npm test'))
      const requestText = await submitPrompt(testEnv, terminal, prompt)
      await terminal.end()
      return requestText
    }
    await runSession('.', 0, '❯', 'add backoff to the client')
    await runSession('../blog', 0, '❯', 'draft the launch post')
    const shopRequestText = await runSession('.', 1, 'add backoff to the client · tests ✗', 'cap the tries at five')
    assertIncludes(shopRequestText, '24 hours ago', '"add backoff to the client"', 'failed (gives up)', 'src/client.ts')
    assertExcludes(shopRequestText, 'launch post')
    assertIncludes(await runSession('../blog', 1, 'draft the launch post', 'yes'), '"draft the launch post"')
    const terminal = await startTerminalOnDay('../blog', 2)
    await terminal.waitForScreen('draft the launch post')
    await terminal.submit('/now all')
    await terminal.waitForScreen(
      /blog · 24 hours ago\s+draft the launch post\s+\S+shop on main · 24 hours ago · 3 uncommitted\s+add backoff/,
    )
  },
)

testScenario(
  'cancels /handoff on Esc, ignores a stopped task, follows /autocompact, and accepts the next step with Tab',
  async testEnv => {
    testEnv.model.reportsCacheUsage = true
    const terminal = await testEnv.startTerminal({ env: { CLAUDE_CODE_AUTO_COMPACT_WINDOW: '' } })
    testEnv.model.queueReplies(callBash(buildWaitCommand('never'), { run_in_background: true }))
    await submitPrompt(testEnv, terminal, 'start the server')
    await terminal.submit('/autocompact 150k')
    await terminal.waitForScreen('20k / 93k')
    await terminal.submit('/ndz')
    await terminal.waitForScreen(/Cache +warm for/)
    await terminal.submit('/tasks')
    await terminal.waitForScreen('x to stop')
    await terminal.press('x')
    await terminal.waitForAbsence('x to stop')
    await terminal.waitForPromptFocus()

    const { note } = testEnv.model
    testEnv.model.note = { ...note, after: createGate().opened }
    await terminal.submit('/handoff')
    await waitUntil(() => testEnv.model.requests.some(({ kind }) => kind === 'note'))
    await terminal.waitForScreen('[ Cancel ]')
    await terminal.press(KEYS.escape)
    await terminal.waitForScreen('Cancelled. Nothing was cleared.')
    testEnv.model.note = note
    await terminal.pressButton('h')
    await terminal.waitForScreen('→ Add jitter to the backoff.')
    await terminal.waitForPromptText('Add jitter to the backoff.')
    await terminal.acceptSuggestion()
    await waitUntil(() => testEnv.model.lastRequest.text.includes('nowband pickup'))
    assert.match(testEnv.model.lastRequest.latest, /^Add jitter to the backoff\.$/m)
  },
)

testScenario(
  'loses no data on stray typing in the board, and does not let a /btw question change the desk',
  async testEnv => {
    const session = testEnv.startHeadless()
    const steps = ['one', 'two', 'three']
    await sendAll(session, '/now start Retries', ...steps.map(step => `/now then ${step}`))
    const terminal = await testEnv.startTerminal({ columns: 140 })
    await terminal.submit('/now board')
    await terminal.waitForScreen('(1 of 3)')
    await terminal.press('d', 'o')
    await terminal.waitForScreen('The board has the keys')
    await terminal.press(KEYS.down, 'u')
    await terminal.waitForScreen('Nothing done on this board')
    for (const { key, needsConfirmation, expected } of [
      { key: 'd', needsConfirmation: true, expected: 'Dropped: two' },
      { key: 'd', needsConfirmation: true, expected: 'Dropped: three' },
      { key: 'u', expected: 'NOW.md: three' },
      { key: 'u', expected: 'NOW.md: two' },
    ]) {
      await terminal.press(key)
      if (needsConfirmation) await terminal.waitForScreen('Press d again').then(() => terminal.press(key))
      await terminal.waitForScreen(expected)
    }
    await terminal.press('c')
    await terminal.waitForAbsence('[Now]')
    await terminal.waitForPromptFocus()
    await submitPrompt(testEnv, terminal, 'hello')
    testEnv.model.intercept = ({ latest }) =>
      latest.includes('are we done') ? callDesk({ action: 'finish' }) : undefined
    await terminal.submit('/btw are we done')
    await terminal.waitForScreen("can't run tools")
    const projectStatus = await session.sendJson('/now')
    assert.deepEqual([projectStatus.thread, projectStatus.steps], ['Retries', steps])
  },
)
