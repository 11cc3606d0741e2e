import assert from 'node:assert/strict'
import {
  assertExcludes,
  assertIncludes,
  buildWaitCommand,
  callDesk,
  countOccurrences,
  createGate,
  extractFence,
  handOff,
  submitPrompt,
  TURN_COMPLETE_PATTERN,
  testScenario,
  waitForNotice,
} from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import { copyModForManagedAccount } from '../support/mod-copies.ts'
import { callBash, callWrite, SCRIPTED_NOTE } from '../support/scripted-model.ts'
import { KEYS, type Terminal } from '../support/terminal.ts'
import { waitUntil } from '../support/wait.ts'

const PICKUP_MARKER = 'nowband pickup'
const countNoteRequests = (testEnv: TestEnvironment) =>
  testEnv.model.requests.filter(request => request.kind === 'note').length

for (const account of ['personal', 'managed']) {
  const getSessionOptions = (testEnv: TestEnvironment) =>
    account === 'managed' ? { plugins: [copyModForManagedAccount(testEnv)] } : {}

  testScenario(`sends one complete pickup after each of five compactions (${account} account)`, async testEnv => {
    testEnv.write('package.json', '{"scripts":{"test":"echo AssertionError: totals differ; exit 1"}}')
    let session = testEnv.startHeadless(getSessionOptions(testEnv))
    await session.send('/now start Checkout retries')
    await session.send('/now next add backoff')
    await session.send('/rule Reply in bullets')
    testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/client.ts'), 'x'), callBash('npm test'))
    await session.send('Fix the retry test. Hands off the migrations, by the way.')

    const assertSinglePickup = (text = testEnv.model.lastRequest.text) => {
      assert.equal(countOccurrences(text, PICKUP_MARKER), 1)
      assertIncludes(text, 'Reply in bullets', 'Checkout retries', 'add backoff', 'src/client.ts', 'totals differ')
      assertIncludes(text, 'Hands off the migrations, by the way.')
    }
    const getPostSummaryText = () =>
      testEnv.model.requests[testEnv.model.requests.findLastIndex(({ kind }) => kind === 'summary') + 1].text

    await session.send('/compact')
    await session.send('after a manual one')
    assertSinglePickup()
    await session.send('and no second pickup')
    assertSinglePickup()

    testEnv.model.queueReplies({ ...callBash('true'), tokens: 380_000 }, callBash('true'))
    await session.send('one in mid-turn')
    assertSinglePickup(getPostSummaryText())
    assertSinglePickup()

    testEnv.model.queueReplies({ tokens: 380_000 })
    await session.send('fill it up')
    await session.send('one at the start of a turn')
    assertSinglePickup(getPostSummaryText())
    await session.send('still one')
    assertSinglePickup()

    await session.send('/compact')
    await session.end()
    session = testEnv.startHeadless({ ...getSessionOptions(testEnv), args: ['--continue'] })
    await session.send('after a compaction and a restart')
    assertSinglePickup()

    // The host also counts the tool's output, so the reported token count does not predict this compaction.
    testEnv.model.queueReplies({ ...callBash('seq 1 5000'), tokens: 366_900 }, callBash('true'))
    await session.send('an unannounced one')
    if (account === 'personal') assertSinglePickup(getPostSummaryText())
    assertSinglePickup()
    assert.equal(testEnv.model.requests.filter(({ kind }) => kind === 'summary').length, 5)
  })
}

testScenario('carries the prompt history across handoffs, and discards it on a plain /clear', async testEnv => {
  const session = testEnv.startHeadless()
  await session.send('stick to the stdlib')
  await handOff(session, 'the retry budget')
  assertIncludes(testEnv.model.requests.at(-1).latest, 'focus on: the retry budget')
  await session.send('go on')
  await handOff(session)
  await session.send('go on')
  assertIncludes(testEnv.model.lastRequest.text, 'stick to the stdlib', 'shop: main (2)')
  await session.send('/clear')
  await session.send('something new')
  assertExcludes(testEnv.model.lastRequest.text, 'stdlib', 'fixed delay', PICKUP_MARKER)
})

testScenario('includes the note and the activity since the note in the pickup', async testEnv => {
  const session = testEnv.startHeadless()
  testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/before.ts'), 'x'))
  await session.send('work')
  await session.send('/ndz save')
  testEnv.model.queueReplies(
    callWrite(testEnv.resolvePath('src/after.ts'), 'x'),
    callBash('git add -A && git commit -qm "Add after"'),
  )
  await session.send('more work')
  await session.send('/clear')
  await session.send('go on')
  assertIncludes(
    testEnv.model.lastRequest.text,
    'Add jitter',
    'Latest files, newest first: src/after.ts, src/before.ts',
    'Shipped since the note: ',
    ' Add after',
  )
  assert.equal(
    await session.send('/now brief'),
    /nowband pickup[\s\S]*<\/nowband-data>/.exec(testEnv.model.lastRequest.text)[0],
  )
})

testScenario(
  'notifies the user and writes one note, without looping, when the first answer exceeds the limit',
  async testEnv => {
    testEnv.model.tokens = 45_000
    const terminal = await testEnv.startTerminal({ env: { NDZ_LIMIT: '40k' }, options: { atLimit: 'continue' } })
    await terminal.submit('first')
    await terminal.waitForScreen('over the limit at its first answer')
    await terminal.clearPrompt()
    await submitPrompt(testEnv, terminal, 'second')
    assertIncludes(await submitPrompt(testEnv, terminal, 'third'), 'first')
    assert.equal(countNoteRequests(testEnv), 1)
  },
)

testScenario(
  'puts /clear in an empty prompt box at the limit with atLimit: prepare, and offers a button if there is a draft',
  async testEnv => {
    const terminal = await testEnv.startTerminal({ env: { NDZ_LIMIT: '40k' } })
    await terminal.submit('first')
    await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
    const replyGate = createGate()
    testEnv.model.queueReplies({ tokens: 45_000, after: replyGate.opened })
    await terminal.submit('second')
    await terminal.press('my draft')
    await terminal.waitForScreen('my draft')
    replyGate.open()
    await terminal.waitForScreen('Put /clear in the prompt')
    assertIncludes(terminal.screen, 'my draft')
    await terminal.pressButton('c')
    await terminal.waitForScreen(/❯\s\/clear/)
    await terminal.press(KEYS.enter)
    await terminal.waitForScreen(/The old conversation[\s\S]*Handed off\./)
    await terminal.waitForScreen(/❯\smy draft/)
    await terminal.press(KEYS.enter)
    await waitUntil(() => testEnv.model.lastRequest.text.includes('my draft'))
    assertIncludes(testEnv.model.lastRequest.text, 'Add jitter')
  },
)

testScenario(
  'continues at the limit with atLimit: continue unless the note has a question, and writes no note with warn or headless',
  async testEnv => {
    const submitOverLimit = async (terminal: Terminal, prompt: string) => {
      testEnv.model.queueReplies({ ...callBash('true'), tokens: 20_000 }, { tokens: 45_000 })
      await terminal.submit(prompt)
    }
    const env = { NDZ_LIMIT: '40k' }
    const terminal = await testEnv.startTerminal({ env, options: { atLimit: 'continue' } })
    await submitOverLimit(terminal, 'the long job')
    await waitUntil(() => testEnv.model.turns.at(-1)?.text.includes('first next step: Add jitter'))
    assert.equal(countOccurrences(testEnv.model.lastRequest.text, PICKUP_MARKER), 1)
    assert.equal(extractFence(testEnv.model.lastRequest.text, 'said'), '[answered] the long job')
    await terminal.waitForScreen(TURN_COMPLETE_PATTERN)

    testEnv.model.note = { text: `${SCRIPTED_NOTE}\n## Open questions for the user\n- Which region?` }
    await submitOverLimit(terminal, 'another job')
    await terminal.waitForScreen('It has a question for you')
    await terminal.kill()

    const warnModeTerminal = await testEnv.startTerminal({ env, options: { atLimit: 'warn' } })
    await submitOverLimit(warnModeTerminal, 'warned')
    await warnModeTerminal.waitForScreen('45k / 40k 112%')
    testEnv.model.tokens = 45_000
    await testEnv.runPrompt('headless', { env })
    assert.equal(countNoteRequests(testEnv), 2)
  },
)

testScenario('defers a handoff requested during a turn until the turn ends, and only offers /clear', async testEnv => {
  const terminal = await testEnv.startTerminal()
  const replyGate = createGate()
  testEnv.model.queueReplies(callBash('true'), { text: 'The answer to read.', after: replyGate.opened })
  await terminal.submit('work')
  await terminal.waitForScreen('Handoff now')
  await terminal.pressButton('h')
  await terminal.waitForScreen('when this turn ends')
  replyGate.open()
  await terminal.waitForScreen('Send /clear to hand off')
  assertIncludes(terminal.screen, 'The answer to read.')
})

testScenario('does not clear the conversation on handoff while a background command is running', async testEnv => {
  const session = testEnv.startHeadless()
  testEnv.model.queueReplies(callBash(buildWaitCommand('never'), { run_in_background: true }))
  await session.send('start the server')
  await session.send('/ndz handoff')
  await waitForNotice(session, 'Other work is still running')
})

testScenario('sends the pickup with a task notification turn, and never to a subagent', async testEnv => {
  const session = testEnv.startHeadless()
  const subagentGate = createGate()
  const isSubagentRequest = request => request.text.includes('SUBTASK') && !request.text.includes('delegate')
  testEnv.model.intercept = request =>
    request.kind === 'turn' && isSubagentRequest(request)
      ? { text: 'Found it.', after: subagentGate.opened }
      : undefined
  testEnv.model.queueReplies(
    ...[1, 2, 3].map(partNumber => ({
      tool: 'Agent',
      input: { description: `Part ${partNumber}`, prompt: `SUBTASK ${partNumber}`, run_in_background: true },
    })),
  )
  const pendingTurn = session.send('delegate it, and never use sudo')
  await waitUntil(() => testEnv.model.requests.filter(isSubagentRequest).length === 3)
  await pendingTurn
  await session.send('/compact')
  subagentGate.open()
  await waitUntil(() => testEnv.model.lastRequest.text.includes('<task-notification>'))
  assertIncludes(
    testEnv.model.turns.find(({ text }) => text.includes('<task-notification>')).text,
    PICKUP_MARKER,
    'never use sudo',
  )
  await session.send('what did they find?')
  assert.equal(countOccurrences(testEnv.model.lastRequest.text, PICKUP_MARKER), 1)
  for (const request of testEnv.model.requests.filter(isSubagentRequest)) assertExcludes(request.text, 'nowband plugin')
  const journal = await session.send('/journal')
  assert.equal(journal.match(/^\d\d:\d\d {2}(?!\(no prompt)/gm).length, 2)
  assertExcludes(journal, 'SUBTASK', 'task-notification')
})

testScenario('commits only the note, its lessons and the desk with notes: commit', async testEnv => {
  testEnv.write('CLAUDE.md', '# Shop\r\n\r\nUse tabs.\r\n')
  testEnv.commit('Add CLAUDE.md')
  testEnv.write('src/app.ts', 'staged edit')
  testEnv.git('add', 'src/app.ts')
  testEnv.write('.env.local', 'LOCAL=1')
  testEnv.model.note = { text: `${SCRIPTED_NOTE}\n## Worth keeping\n- The sandbox rejects bursts.` }
  const session = testEnv.startHeadless({ options: { notes: 'commit' } })
  await session.send('/now init')
  await session.send('/now start --amend "all" $(things)')
  for (const _ of [1, 2]) {
    await session.send('work')
    await handOff(session)
  }
  assert.equal(
    testEnv.git('log', '-2', '--format=%s'),
    'handoff: --amend "all" $(things) (2)\nhandoff: --amend "all" $(things) (1)',
  )
  assert.equal(
    testEnv.git('show', '--name-only', '--format=', 'HEAD~'),
    'CLAUDE.md\nDECISIONS.md\nIDEAS.md\nNOTES.md\nNOW.md\nROADMAP.md\nSHIPPED.md',
  )
  assert.equal(testEnv.git('status', '--porcelain'), 'M  src/app.ts\n?? .env.local')
  assert.equal(
    testEnv.read('CLAUDE.md'),
    '# Shop\r\n\r\nUse tabs.\r\n\r\n## Worth keeping\r\n\r\n- The sandbox rejects bursts.\r\n',
  )
  await session.send('one more turn')
  assert.equal((await session.sendJson('/drift')).today.ships.commit, 0)
})

testScenario('restores the git index and retains the note when the commit fails', async testEnv => {
  testEnv.git('config', 'commit.gpgsign', 'true')
  testEnv.git('config', 'gpg.program', 'false')
  const session = testEnv.startHeadless({ options: { notes: 'commit' } })
  await session.send('work')
  assertIncludes(await session.send('/ndz save'), 'Note saved')
  await waitForNotice(session, 'git commit failed')
  assert.equal(testEnv.git('status', '--porcelain'), '?? NOTES.md')
})

testScenario(
  'sends a reminder after a change and every tenth prompt, and only appends to the conversation',
  async testEnv => {
    const session = testEnv.startHeadless()
    await session.send('/now start One')
    const reminderTurns: number[] = []
    for (let turn = 1; turn <= 18; turn++) {
      if (turn === 3) await session.send('/now next two')
      if (turn === 6) await session.send('/rule Keep the API stable')
      await session.send(`turn ${turn}`)
      if (testEnv.model.lastRequest.latest.includes('nowband reminder')) reminderTurns.push(turn)
    }
    assert.deepEqual(reminderTurns, [3, 6, 16])
    assert.equal(countOccurrences(testEnv.model.lastRequest.text, 'New rule: Keep the API stable'), 1)
    for (const [index, request] of testEnv.model.turns.slice(1).entries())
      assert.ok(request.text.startsWith(testEnv.model.turns[index].text))
  },
)

testScenario(
  'treats a /clear several turns after a note as a handoff, and as a plain /clear after Skip',
  async testEnv => {
    const terminal = await testEnv.startTerminal()
    await terminal.submit('never use sudo')
    await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
    await terminal.submit('/ndz save')
    await terminal.waitForScreen('Note saved.')
    await terminal.submit('more work')
    await terminal.waitForAbsence('Note saved.')
    await terminal.submit('/clear')
    await terminal.waitForScreen(/The old conversation[\s\S]*Handed off.*Skip/)
    await terminal.pressButton('s')
    await terminal.waitForAbsence('Handed off')
    await terminal.submit('something else')
    await waitUntil(() => testEnv.model.lastRequest.text.includes('something else'))
    assertExcludes(testEnv.model.lastRequest.text, 'sudo', PICKUP_MARKER)
  },
)

testScenario(
  'journals a prompt submitted during a turn with that turn, and does not block a later handoff',
  async testEnv => {
    const terminal = await testEnv.startTerminal()
    const replyGate = createGate()
    testEnv.model.queueReplies({ ...callBash('true'), after: replyGate.opened })
    await terminal.submit('Add jitter')
    await waitUntil(() => testEnv.model.turns.length === 1)
    await terminal.submit('and a test')
    await terminal.waitForScreen('and a test')
    replyGate.open()
    await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
    await terminal.submit('/journal')
    await terminal.waitForScreen(/\d\d {2}Add jitter and a test/)
    await terminal.pressButton('h')
    await terminal.waitForScreen('Handed off.')
  },
)

testScenario(
  'preserves the prompt history on /clear during note generation, and delivers the note afterwards',
  async testEnv => {
    const terminal = await testEnv.startTerminal()
    await terminal.submit('never use sudo')
    await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
    const noteGate = createGate()
    testEnv.model.note = { text: SCRIPTED_NOTE, after: noteGate.opened }
    await terminal.submit('/ndz save')
    await terminal.submit('/clear')
    await terminal.waitForScreen('The note is still being written')
    noteGate.open()
    await terminal.waitForScreen(/The old conversation[\s\S]*Handed off\./)
    await terminal.submit('go on')
    await waitUntil(() => testEnv.model.lastRequest.text.includes('go on'))
    assertIncludes(testEnv.model.lastRequest.text, 'never use sudo', 'Add jitter')
  },
)

testScenario('does not block a handoff on a completed background command of a subagent', async testEnv => {
  const subagentReplies = [callBash('touch ended', { run_in_background: true }), callBash(buildWaitCommand('ended'))]
  testEnv.model.intercept = ({ text }) =>
    text.includes('SUBTASK') && !text.includes('delegate') ? (subagentReplies.shift() ?? {}) : undefined
  testEnv.model.queueReplies({ tool: 'Agent', input: { description: 'Part', prompt: 'SUBTASK' } })
  const session = testEnv.startHeadless()
  await session.send('delegate')
  await waitUntil(
    () =>
      testEnv.model.lastRequest.text.includes('<task-notification>') &&
      testEnv.model.lastRequest.text.includes('delegate'),
  )
  await session.send('and then?')
  await handOff(session)
  await session.send('go on')
  assertIncludes(testEnv.model.lastRequest.text, PICKUP_MARKER)
})

testScenario(
  'offers the note with a Skip button to a new session, but not to a headless session or after later work',
  async testEnv => {
    const firstSession = testEnv.startHeadless()
    testEnv.model.reviewSelections = ['Node 18']
    await firstSession.send('tests have to pass on Node 18')
    await firstSession.send('/ndz save')
    await firstSession.end()

    await testEnv.runPrompt('headless')
    assertExcludes(testEnv.model.lastRequest.text, 'jitter')
    const skippingTerminal = await testEnv.startTerminal()
    await skippingTerminal.waitForScreen(/carries the note "shop: main \(1\)".*\[ Skip \]/)
    await skippingTerminal.pressButton('s')
    await skippingTerminal.waitForAbsence('carries the note')
    assertExcludes(await submitPrompt(testEnv, skippingTerminal, 'unrelated work'), 'jitter')

    const acceptingTerminal = await testEnv.startTerminal()
    await acceptingTerminal.waitForScreen('carries the note')
    testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/later.ts'), 'x'))
    assertIncludes(
      await submitPrompt(testEnv, acceptingTerminal, 'continue please'),
      'background, not an order',
      'Add jitter',
      'tests have to pass on Node 18',
    )
    await acceptingTerminal.waitForScreen(TURN_COMPLETE_PATTERN)
    await acceptingTerminal.end()

    const laterTerminal = await testEnv.startTerminal()
    assertExcludes(await submitPrompt(testEnv, laterTerminal, 'much later'), 'jitter')
    await laterTerminal.waitForScreen(TURN_COMPLETE_PATTERN)
    await laterTerminal.submit('/now resume')
    assertIncludes(await submitPrompt(testEnv, laterTerminal, 'after all'), 'Add jitter')
  },
)

testScenario('loses at most the running turn in a crash', async testEnv => {
  const session = testEnv.startHeadless()
  await session.send('do not touch the migrations')
  testEnv.model.queueReplies({ after: new Promise(() => {}) })
  session.send('the running turn').catch(error => assertIncludes(error.message, 'exited'))
  await waitUntil(
    () =>
      testEnv.model.lastRequest.text.includes('the running turn') &&
      testEnv.listFiles(`${testEnv.home}/.claude/nowband`).some(file => file.includes('index/branch-')),
  )
  await waitUntil(() => testEnv.readAllFiles(`${testEnv.home}/.claude/projects`).includes('the running turn'))
  await session.kill()
  const resumedSession = testEnv.startHeadless({ args: ['--continue'] })
  await resumedSession.send('/compact')
  await resumedSession.send('go on')
  assertIncludes(extractFence(testEnv.model.lastRequest.text, 'said'), 'do not touch the migrations')
})

testScenario(
  'runs the desk and recall tools without permission, and includes a scratch note in the pickup and in recall',
  async testEnv => {
    const session = testEnv.startHeadless()
    testEnv.model.queueReplies(
      callDesk({ action: 'start', text: 'Fix the flaky test' }),
      callDesk({ action: 'note', text: 'dead end: a longer timeout hides the race' }),
      callDesk({ action: 'rule', text: 'Push freely' }),
      { tool: 'recall', input: { query: 'timeouts' } },
    )
    await session.send('work')
    assertIncludes(testEnv.model.lastRequest.latest, 'scratch note: dead end: a longer timeout hides the race')
    const { thread, rules } = await session.sendJson('/now')
    assert.deepEqual({ thread, rules }, { thread: 'Fix the flaky test', rules: [] })
    await session.send('/compact')
    await session.send('go on')
    assertIncludes(testEnv.model.lastRequest.text, 'a longer timeout hides the race')
  },
)

testScenario('adds fewer than 2,000 characters to the first request of a new project', async testEnv => {
  const measureRequestLength = async plugins => {
    await testEnv.runPrompt('hello', { plugins })
    return JSON.stringify(testEnv.model.lastRequest.body).length
  }
  const addedLength = (await measureRequestLength(undefined)) - (await measureRequestLength([]))
  assert.ok(addedLength > 0 && addedLength < 2000, `the request grew by ${addedLength} characters`)
})
