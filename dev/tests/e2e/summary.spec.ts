import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { CHECKOUT } from '../support/claude.ts'
import {
  assertExcludes,
  assertIncludes,
  createGate,
  extractFence,
  IS_STRESS,
  submitPrompt,
  testScenario,
} from '../support/e2e.ts'
import { callBash, callWrite } from '../support/scripted-model.ts'
import { KEYS } from '../support/terminal.ts'
import { waitUntil } from '../support/wait.ts'

const REQUEST = 'Add exponential backoff to the checkout client'
const FOCUS_OUT = '\x1b[O'

async function runEditTurn(testEnv, terminal) {
  testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/client.ts'), 'x'))
  await submitPrompt(testEnv, terminal, REQUEST)
}
const startNextDay = testEnv => testEnv.startTerminal({ plugins: testEnv.getPluginsWithClockOffset(20) })
/** Reads only finished files. A draft in `tmp/` has a record before it is saved. */
const readSavedRecords = testEnv =>
  ['log', 'journal', 'places']
    .map(name => `${testEnv.recordsDirectory}/${name}`)
    .filter(existsSync)
    .map(path => testEnv.readAllFiles(path))
    .join()
const waitForRecord = (testEnv, text) => waitUntil(() => readSavedRecords(testEnv).includes(text))

testScenario('shows a turn that a killed terminal cut off as unfinished', async testEnv => {
  const terminal = await testEnv.startTerminal()
  await submitPrompt(testEnv, terminal, 'commit and push the earlier change')
  testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/client.ts'), 'x'), { after: createGate().opened })
  await terminal.submit(REQUEST)
  await waitForRecord(testEnv, '"kind":"edit"')
  await terminal.kill()
  const nextTerminal = await startNextDay(testEnv)
  await nextTerminal.waitForScreen(`${REQUEST} · unfinished`)
  const brief = await submitPrompt(testEnv, nextTerminal, 'go on')
  assertIncludes(brief, REQUEST, 'unfinished')
  assertExcludes(brief, 'commit and push')
})

testScenario('keeps a withdrawn or rewound prompt out of the band and the records', async testEnv => {
  const terminal = await testEnv.startTerminal()
  await runEditTurn(testEnv, terminal)
  testEnv.model.queueReplies({ after: createGate().opened })
  await terminal.submit('withdraw this MARKER prompt')
  await waitUntil(() => testEnv.model.lastRequest.text.includes('MARKER'))
  await terminal.press(KEYS.escape)
  await terminal.waitForPromptText('withdraw this MARKER prompt')
  await terminal.clearPrompt()
  testEnv.model.queueReplies(callBash('touch a.ts b.ts c.ts'))
  await submitPrompt(testEnv, terminal, 'rewrite the whole MARKER module')
  await waitForRecord(testEnv, "USER 'rewrite")
  await terminal.rewind(1, 'rewrite the whole MARKER module')
  await waitUntil(() => !readSavedRecords(testEnv).includes('MARKER'))
  await terminal.end()
  assertExcludes(testEnv.readAllFiles(testEnv.recordsDirectory), 'MARKER')
  await (await startNextDay(testEnv)).waitForScreen(REQUEST)
})

testScenario('carries a standing instruction through two later sessions, until a plain /clear', async testEnv => {
  const instruction = 'Never touch the existing tests.'
  const terminal = await testEnv.startTerminal()
  await submitPrompt(testEnv, terminal, instruction)
  testEnv.model.reviewSelections = [instruction]
  await terminal.submit('/compact')
  await terminal.waitForScreen(`1. ${instruction}`)
  await terminal.end()
  for (const shouldClear of [false, true]) {
    const nextTerminal = await testEnv.startTerminal()
    await nextTerminal.waitForScreen('1 standing instruction of your last session')
    assertIncludes(extractFence(await submitPrompt(testEnv, nextTerminal, 'go on'), 'standing'), instruction)
    if (shouldClear) await nextTerminal.submit('/clear')
    if (shouldClear) await nextTerminal.waitForAbsence('Done.')
    await nextTerminal.end()
  }
  assertExcludes(await submitPrompt(testEnv, await testEnv.startTerminal(), 'hello'), '<nowband-standing>')
})

testScenario('starts no model turn for /now typed before it is registered', async testEnv => {
  const gateFile = `${testEnv.base}/gate`
  const gateMod = testEnv.createMod(
    'gate',
    `on('session.start', async ($, e, next) => {
      while (!(await $.fs.list(${JSON.stringify(testEnv.base)})).some(({ name }) => name === 'gate.open'))
        await new Promise(resolve => $.clock.after(20, resolve))
      return next(e)
    })`,
  )
  const terminal = testEnv.openTerminal({ plugins: [gateMod, CHECKOUT] })
  await terminal.waitForScreen('❯')
  await terminal.press('/now')
  await terminal.waitForScreen('/nowband:init')
  await terminal.press(KEYS.enter)
  testEnv.write(`${gateFile}.open`, '')
  await terminal.waitForScreen('shop on main')
  assert.equal(testEnv.model.requests.length, 0)
})

testScenario("lists the model's open tasks in the next session's /now", async testEnv => {
  const terminal = await testEnv.startTerminal({ env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' } })
  const createTask = subject => ({ tool: 'TaskCreate', input: { subject, description: subject } })
  testEnv.model.queueReplies(createTask('Add backoff'), createTask('Add jitter'), {
    tool: 'TaskUpdate',
    input: { taskId: '1', status: 'completed' },
  })
  await submitPrompt(testEnv, terminal, REQUEST)
  await waitForRecord(testEnv, '"kind":"turn"')
  await terminal.end()
  const nextTerminal = await startNextDay(testEnv)
  await nextTerminal.submit('/now')
  await nextTerminal.waitForScreen(/Claude's tasks +Add jitter\n[\s\S]*To reopen it +claude --resume [\da-f-]{36}/)
})

testScenario("shows the text of /recap in the next day's band", async testEnv => {
  const terminal = await testEnv.startTerminal()
  await runEditTurn(testEnv, terminal)
  testEnv.model.queueReplies({ text: 'You are adding retries. Next: add jitter.' })
  await terminal.submit('/recap')
  await waitForRecord(testEnv, '"kind":"topic"')
  await terminal.end()
  await (await startNextDay(testEnv)).waitForScreen('You are adding retries. → add jitter.')
})

// The host writes its automatic recap three minutes after the terminal loses focus.
if (IS_STRESS)
  testScenario("shows the automatic recap, masked, in the next day's band", async testEnv => {
    const secret = `${'ghp'}_${'a1B2'.repeat(9)}`
    const terminal = await testEnv.startTerminal({ env: { CLAUDE_CODE_ENABLE_AWAY_SUMMARY: '1' } })
    await runEditTurn(testEnv, terminal)
    for (const prompt of ['two', 'three']) await submitPrompt(testEnv, terminal, prompt)
    testEnv.model.queueReplies({ text: `You are adding retries with ${secret} today. Next: add jitter.` })
    await terminal.type(FOCUS_OUT, 'You are adding')
    await terminal.end()
    assertExcludes(testEnv.readAllFiles(testEnv.recordsDirectory), secret)
    await (await startNextDay(testEnv)).waitForScreen(/You are adding retries with .* today\. → add jitter\./)
  })
