import type { TestEnvironment } from './environment.ts'
import { callBash, callWrite } from './scripted-model.ts'
import type { Terminal } from './terminal.ts'
import { waitUntil } from './wait.ts'

export type DemoStep = 'morning' | 'band' | 'drift' | 'board' | 'handoff' | 'pickup'

/**
 * Runs an evening session and a morning session on the real Claude Code. Calls `onStep` when each step is on the
 * screen.
 */
export async function runDemoScenario(
  testEnv: TestEnvironment,
  onStep: (step: DemoStep, terminal: Terminal) => unknown,
): Promise<void> {
  testEnv.write('package.json', '{"scripts":{"test":"node --test"}}')
  testEnv.write('client.test.js', "require('node:test')('gives up after five tries', () => { throw new Error('six') })")
  testEnv.commit('Add the retry test')
  const queueAttempt = (delay: number, text: string) =>
    testEnv.model.queueReplies(
      callWrite(testEnv.resolvePath('src/client.ts'), `export const backoff = ${delay}\n`),
      callBash('npm test 2>&1 | tail -40'),
      { text },
    )
  const eveningTerminal = await testEnv.startTerminal()
  queueAttempt(100, 'The backoff is in, but the loop tries six times. Shall I cap it at five?')
  await eveningTerminal.submit('Add backoff to the checkout client')
  await eveningTerminal.waitForScreen('Tests are failing')
  await eveningTerminal.end()

  const terminal = await testEnv.startTerminal({
    columns: 92,
    rows: 24,
    plugins: testEnv.getPluginsWithClockOffset(15),
  })
  const showStep = async (step: DemoStep, expected: string | RegExp) => {
    await terminal.waitForScreen(expected)
    await onStep(step, terminal)
  }
  await terminal.submit('/now')
  await showStep('morning', 'Reply ended')

  await terminal.submit('/now start Checkout retries')
  await terminal.submit('/now next cap the tries')
  for (const idea of ['cache the tax tables', 'dark mode for the receipt page', 'rename CartService'])
    await terminal.submit(`/idea ${idea}`)
  await terminal.waitForScreen('captured: rename')
  testEnv.model.tokens = 212_000
  testEnv.model.reviewSelections = ['Hands off']
  queueAttempt(200, 'It is capped.')
  await terminal.submit('Cap it. Hands off the migrations, by the way.')
  await showStep('band', /It is capped[\s\S]*for \d+s[\s\S]*Tests are failing/)

  await terminal.submit('/now board')
  await terminal.waitForScreen('[Now]')
  await terminal.press('i')
  await showStep('board', '3 ideas to triage')
  await terminal.press('c')
  await terminal.submit('/drift')
  await showStep('drift', 'Total')

  await terminal.pressButton('h')
  await showStep('handoff', '/resume ')
  testEnv.model.tokens = 24_000
  await terminal.submit('Go on.')
  await waitUntil(() => testEnv.model.lastRequest.text.includes('Go on.'))
  await terminal.waitForScreen(/for \d+s/)
  await terminal.submit('/now brief')
  await showStep('pickup', '</nowband-data>')
}
