import assert from 'node:assert/strict'
import { CHECKOUT } from '../support/claude.ts'
import { assertExcludes, assertIncludes, callDesk, getToday, testScenario } from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import { callBash, callWrite } from '../support/scripted-model.ts'
import { waitUntil } from '../support/wait.ts'

/** Returns the new input of the first turn that ran `/nowband:<command>`, or '' if there is none. */
const findCommandPrompt = (testEnv: TestEnvironment, command: string) =>
  testEnv.model.turns.find(request => request.latest.includes(`nowband facts for /nowband:${command}`))?.latest ?? ''

testScenario('writes nothing in /nowband:init until the user answers, and then creates the desk', async testEnv => {
  const session = testEnv.startHeadless()
  testEnv.model.queueReplies(callDesk({ action: 'init' }))
  await session.send('/nowband:init')
  assertIncludes(findCommandPrompt(testEnv, 'init'), 'The desk is private', 'Propose one active thread')
  assertIncludes(testEnv.model.lastRequest.latest, 'Nothing was written')
  assert.equal(testEnv.git('status', '--porcelain'), '')
  testEnv.model.queueReplies(
    callDesk({ action: 'init' }),
    callDesk({ action: 'start', text: 'Retries' }),
    callDesk({ action: 'then', text: 'Read client.ts' }),
  )
  await session.send('yes')
  assertIncludes(testEnv.read('NOW.md'), '**Retries**', '- [ ] Read client.ts')
})

testScenario('builds the context of the regroup, wrap, orchestrate and handoff prompts from the log', async testEnv => {
  const session = testEnv.startHeadless()
  await session.send('/now start Retries')
  await session.send('/now next Add backoff')
  testEnv.model.queueReplies(
    callWrite(testEnv.resolvePath('eslint.config.js'), 'x'),
    callBash('git add -A && git commit -m "Tune the linter"'),
  )
  await session.send('tidy the linter, and never use sudo')

  testEnv.model.queueReplies(callDesk({ action: 'queue', text: 'Finish the linter' }))
  await session.send('/nowband:regroup')
  assertIncludes(
    findCommandPrompt(testEnv, 'regroup'),
    'Active thread: Retries',
    'eslint.config.js',
    "USER 'tidy the linter",
  )

  testEnv.model.queueReplies(
    callDesk({ action: 'tick', list: 'steps', item: 'backoff' }),
    callDesk({ action: 'decide', text: 'Cap retries at five' }),
    callDesk({ action: 'shipped' }),
  )
  await session.send('/nowband:wrap')
  assertIncludes(findCommandPrompt(testEnv, 'wrap'), '1. Add backoff', 'Tune the linter')
  assertIncludes(
    testEnv.readAllFiles(`${testEnv.recordsDirectory}/desk`),
    '- [x] Add backoff',
    'Cap retries at five',
    '- Tune the linter (`',
    '- [ ] Finish the linter',
  )

  testEnv.model.queueReplies(callDesk({ action: 'next', text: 'Part one' }))
  await session.send('/nowband:orchestrate split the client')
  assertIncludes(findCommandPrompt(testEnv, 'orchestrate'), 'The task: split the client', 'Active thread: Retries')
  assert.equal((await session.sendJson('/now')).next, 'Part one')

  testEnv.model.queueReplies(
    callWrite(testEnv.resolvePath('NOTES.md'), '# shop: Retries (1)\n\n## Next steps\n1. From the skill\n'),
  )
  await session.send('/nowband:handoff')
  assertIncludes(
    findCommandPrompt(testEnv, 'handoff'),
    'Title: shop: Retries (1)',
    'eslint.config.js',
    'Continue from NOTES.md.',
  )
  assertIncludes(await session.send('/ndz note'), 'From the skill')
})

testScenario(
  'updates the desk from /nowband:triage and a bare /quick in a terminal without a permission dialog',
  async testEnv => {
    const session = testEnv.startHeadless()
    for (const command of ['/idea dark mode', '/idea footer typo', '/quick rename the package'])
      await session.send(command)
    const terminal = await testEnv.startTerminal()
    testEnv.model.queueReplies(
      callDesk({ action: 'move', list: 'ideas', item: 'dark', to: 'queue', text: 'Dark mode - done: toggles' }),
      callDesk({ action: 'move', list: 'ideas', item: 'footer', to: 'quick' }),
      { text: 'Triaged.' },
    )
    await terminal.submit('/nowband:triage')
    await terminal.waitForScreen(/Triaged\.[\s\S]*for \d+s/)
    // An idea's timestamp has a resolution of one minute, and a minute boundary may have passed since the capture.
    assert.match(
      findCommandPrompt(testEnv, 'triage'),
      /1\. footer typo \(captured (?:just now|\d min ago)\)\n 2\. dark mode/,
    )

    testEnv.model.queueReplies(
      callDesk({ action: 'tick', list: 'quick', item: 'footer' }),
      callDesk({ action: 'move', list: 'quick', item: 'rename', to: 'ideas' }),
      { text: 'Swept.' },
    )
    await terminal.submit('/quick')
    await terminal.waitForScreen('Swept.')
    assertIncludes(
      findCommandPrompt(testEnv, 'sweep'),
      '1. rename the package\n2. footer typo',
      'Clear the quick fixes',
    )
    const { queue, quick } = await session.sendJson('/now')
    assert.deepEqual({ queue, quick }, { queue: ['Dark mode - done: toggles'], quick: [] })
    assertIncludes(await session.send('/idea'), '1. rename the package')
  },
)

testScenario(
  'sends masked candidates in /nowband:harvest, and advances the watermark only after success',
  async testEnv => {
    const secret = `hunter${2}`
    await testEnv.runPrompt(`Fix the cart. We should add dark mode later, with password=${secret} in the test.`)
    const transcriptPath = testEnv.listFiles(`${testEnv.home}/.claude/projects`).find(file => file.endsWith('.jsonl'))
    const formatUserMessage = (text, cwd = testEnv.repo) =>
      `${JSON.stringify({ type: 'user', cwd, timestamp: new Date().toISOString(), message: { content: text } })}\n`
    testEnv.write(
      transcriptPath.replace('.jsonl', '-big.jsonl'),
      formatUserMessage('é'.repeat(3e6)) +
        formatUserMessage('Someday we could cache the café list.') +
        formatUserMessage('Eventually port the other project.', `${testEnv.repo}-other`),
    )
    const session = testEnv.startHeadless()
    const runHarvest = async (options = '') => {
      const turnCount = testEnv.model.turns.length
      await session.send(`/nowband:harvest ${options}`)
      return testEnv.model.turns[turnCount].latest.split('Candidates (').at(-1)
    }
    const candidates = await runHarvest('--dry-run')
    assertIncludes(candidates, 'We should add dark mode later', 'Someday we could cache the café list.')
    assertExcludes(candidates, secret, 'Fix the cart', 'other project')

    testEnv.model.queueReplies({ status: 400 })
    assertIncludes(await runHarvest(), 'dark mode')
    testEnv.model.queueReplies(callDesk({ action: 'idea', text: 'Add dark mode', from: '2026-12-30' }))
    assertIncludes(await runHarvest(), 'dark mode later')
    assertIncludes(
      testEnv.readAllFiles(`${testEnv.recordsDirectory}/desk`),
      `- [ ] ${getToday()} (harvested from 2026-12-30) Add dark mode`,
    )
    await waitUntil(() => testEnv.readAllFiles(testEnv.recordsDirectory).includes('"harvestedTo": 1'))
    assertExcludes(await runHarvest(), 'dark mode later')
    assertIncludes(await runHarvest('--full'), 'dark mode later')
  },
)

testScenario(
  'asks the model to list commands for the user when the desk and recall tools are unavailable',
  async testEnv => {
    const toolFilterMod = testEnv.createMod(
      'guard',
      "on('tool.list', async (_, e, next) => ({ value: (await next(e)).value.filter(tool => !/^(desk|recall)$/.test(tool.name)) }))",
    )
    const session = testEnv.startHeadless({ plugins: [toolFilterMod, CHECKOUT] })
    await session.send('/nowband:wrap')
    assertIncludes(findCommandPrompt(testEnv, 'wrap'), 'end with the exact commands for the user')
    assertIncludes(await session.send('/now doctor'), 'refused the tool desk')
  },
)
