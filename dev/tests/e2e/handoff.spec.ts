import assert from 'node:assert/strict'
import {
  assertExcludes,
  assertIncludes,
  buildFailedAttempts,
  countOccurrences,
  createGate,
  extractFence,
  handOff,
  submitPrompt,
  TURN_COMPLETE_PATTERN,
  testOnBothHosts,
  testScenario,
} from '../support/e2e.ts'
import { callBash, callWrite } from '../support/scripted-model.ts'
import { waitUntil } from '../support/wait.ts'

testScenario(
  'sets the cursor without setup, writes nothing to the repository, and briefs the model once',
  async testEnv => {
    const session = testEnv.startHeadless()
    assertIncludes(await session.send('/now start Checkout retries'), 'Now: Checkout retries')
    await session.send('/now next write the test')
    assertIncludes(await session.send('/now done'), 'Done: write the test')
    await session.send('/now next add backoff')
    assert.match(await session.send('/now'), /^Checkout retries · shop on main\nNext +add backoff/)
    for (const command of [
      '/drift',
      '/ndz',
      '/ndz limit 130k',
      '/drift goal',
      '/drift off',
      '/drift on',
      '/drift reset',
    ]) {
      await session.send(command)
    }
    assert.equal(testEnv.model.requests.length, 0)

    await session.send('hello')
    assertIncludes(testEnv.model.lastRequest.text, 'Active thread: Checkout retries', 'Next action: add backoff')
    assertExcludes(testEnv.model.lastRequest.text, 'Last 7 days', 'Done: write the test', '130,000')
    await session.send('again')
    assert.equal(
      countOccurrences(testEnv.model.lastRequest.text, 'Checkout retries\n'),
      1 + countOccurrences(testEnv.model.lastRequest.text, 'start Checkout retries\n'),
    )
    await session.end()
    assert.equal(testEnv.git('status', '--porcelain', '--ignored'), '')
  },
)

testScenario('prints the usage, exits with code 2 and changes nothing on a mistyped command', async testEnv => {
  const usageResult = await testEnv.runPrompt('/now strat X')
  assert.equal(usageResult.code, 2)
  assertIncludes(usageResult.output, 'Usage:')
  const { output } = await testEnv.runPrompt('/now --json')
  const { desk, records, ...otherFields } = JSON.parse(output.replace('nowband: ', ''))
  assert.deepEqual(otherFields, {
    thread: null,
    next: null,
    steps: [],
    queue: [],
    quick: [],
    rules: [],
    flags: [],
    tests: null,
    summary: null,
    unpushedCount: null,
    isDeskAbsent: false,
  })
  assert.ok(desk.startsWith(records))
  assert.equal(testEnv.model.requests.length, 0)
})

testOnBothHosts(
  'shows the cursor, the meter and drift in the band, and hands off on one button press three times in succession',
  async testEnv => {
    const terminal = await testEnv.startTerminal()
    await terminal.waitForScreen('Stop with /now off')
    await terminal.submit('/now start Checkout retries')
    await terminal.submit('/now next add backoff')
    await terminal.waitForScreen('Checkout retries → add backoff')

    testEnv.model.tokens = 212_000
    testEnv.model.queueReplies(...buildFailedAttempts(4))
    await terminal.submit('add the retries, and never touch the lockfile')
    await terminal.waitForScreen(/Checkout retries → add backoff · 212k \/ 293k 72% +\[ Handoff now \]/)
    await terminal.waitForScreen('src/app.ts: 4 tries with nothing shipped.')

    for (const round of [1, 2, 3]) {
      await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
      await terminal.pressButton('h')
      await terminal.waitForScreen('Handed off.')
      await terminal.waitForScreen('Next 1. Add jitter to the backoff.')
      await terminal.waitForScreen('/resume ')
      assertExcludes(terminal.screen, '212k')
      assert.equal(testEnv.model.requests.filter(request => request.kind === 'note').length, round)

      await terminal.submit(`go on ${round}`)
      await waitUntil(() => testEnv.model.lastRequest.text.includes(`go on ${round}`))
      const { text } = testEnv.model.lastRequest
      assertIncludes(
        text,
        `shop: Checkout retries (${round})`,
        'Add jitter to the backoff.',
        'newest first: src/app.ts',
        'never touch the lockfile',
      )
      assertExcludes(text.replace(extractFence(text, 'said'), ''), `go on ${round - 1}`, 'echo 1')
      await terminal.waitForScreen(`shop: Checkout retries (${round})`)
    }
    assert.equal(testEnv.git('status', '--porcelain'), 'M src/app.ts')
  },
)

testScenario('preserves a user-assigned session name across a handoff', async testEnv => {
  const terminal = await testEnv.startTerminal({ args: ['--name', 'my own name'] })
  await terminal.submit('hello')
  await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
  await terminal.submit('/ndz handoff')
  await terminal.waitForScreen(/The old conversation[\s\S]*Handed off\./)
  assertIncludes(await submitPrompt(testEnv, terminal, 'go on'), 'Add jitter')
  assertIncludes(terminal.screen, 'my own name')
  assertExcludes(terminal.screen, 'shop: main (1)')
})

testScenario('truncates a long Japanese thread to fit the meter at 40 columns', async testEnv => {
  await testEnv.runPrompt(`/now start ${'決済の再試行を実装する'.repeat(5)}`)
  await testEnv.runPrompt('/quick fix the typo')
  const terminal = await testEnv.startTerminal({ columns: 40 })
  await terminal.submit('hello')
  await terminal.waitForScreen(/^決済.*… +· 6%/m)
  assert.equal(terminal.screen.split('\n').filter(line => /決済|する/.test(line)).length, 1)
})

testScenario('shows the meter as unknown after /compact or /clear', async testEnv => {
  const terminal = await testEnv.startTerminal()
  for (const command of ['/compact', '/clear']) {
    testEnv.model.tokens = 212_000
    await submitPrompt(testEnv, terminal, 'hello')
    await terminal.waitForScreen('72%')
    await terminal.submit(command)
    await terminal.waitForAbsence('72%')
  }
  await terminal.waitForAbsence('❯ hello')
  await terminal.submit('/ndz')
  await terminal.waitForScreen('unknown until the next answer')
})

testScenario(
  'reaches the limit of a 200k model before the host compacts, and ignores a token spike within a turn',
  async testEnv => {
    const terminal = await testEnv.startTerminal({ args: ['--model', 'claude-haiku-4-5'] })
    testEnv.model.queueReplies(...[70_000, 141_000].map(tokens => ({ ...callBash('true'), tokens })), {
      tokens: 71_000,
    })
    await terminal.submit('spike')
    await terminal.waitForScreen('71k / 133k')
    testEnv.model.tokens = 150_000
    await terminal.submit('fill it')
    await terminal.waitForScreen('The context is over your limit.')
    await terminal.waitForScreen(/❯\s\/clear/)
    assert.deepEqual(
      testEnv.model.requests.filter(({ kind }) => kind === 'note' || kind === 'summary').map(({ kind }) => kind),
      ['note'],
    )
    assertExcludes(testEnv.model.lastRequest.text, 'nowband pickup')
  },
)

testScenario('does not clear the conversation when note generation fails, and reports the cause', async testEnv => {
  const session = testEnv.startHeadless()
  await session.send('remember the marker')
  for (const { note, expected } of [
    { note: { status: 400 }, expected: 'the model request failed (400' },
    { note: { text: 'ok' }, expected: 'had no next steps' },
    { note: { text: '## Next steps\n\n## Dead ends\n- A fixed delay' }, expected: 'had no next steps' },
  ]) {
    testEnv.model.note = note
    assertIncludes(await session.send('/ndz handoff'), 'Nothing was cleared', expected)
    await session.send('still there?')
    assertIncludes(testEnv.model.lastRequest.text, 'remember the marker')
  }
  assertIncludes(await session.send('/ndz note'), 'Written from the log alone')
  await session.end()

  const resumedResult = await testEnv.runPrompt('/ndz handoff', { args: ['--continue'] })
  assert.equal(resumedResult.code, 2)
  assertIncludes(resumedResult.output, 'Nothing was cleared', 'no conversation to read yet')
})

testScenario('neither clears the conversation nor offers /clear when the note cannot be saved', async testEnv => {
  const terminal = await testEnv.startTerminal()
  await terminal.submit('remember the marker')
  await waitUntil(() => testEnv.listFiles(`${testEnv.home}/.claude/nowband`).some(file => file.includes('/journal/')))
  testEnv.write(`${testEnv.recordsDirectory}/notes`, 'a file in the way')
  await terminal.pressButton('h')
  await terminal.waitForScreen('Nothing was cleared: the note could not be saved')
  assertIncludes(terminal.screen, 'remember the marker')
  assertExcludes(terminal.screen, '/clear')
})

testScenario('does not clear a prompt submitted while the note is being generated', async testEnv => {
  const terminal = await testEnv.startTerminal()
  await terminal.submit('first')
  await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
  const noteGate = createGate()
  testEnv.model.note = { ...testEnv.model.note, after: noteGate.opened }
  await terminal.submit('/ndz handoff')
  await terminal.waitForScreen('Writing the handoff note')
  testEnv.model.queueReplies({ text: 'The second answer.' })
  await terminal.submit('second')
  await terminal.waitForScreen('The second answer.')
  noteGate.open()
  await terminal.waitForScreen('A turn has run since it was begun')
  assertIncludes(terminal.screen, 'The second answer.')
})

testScenario('does not clear a prompt queued behind a headless handoff', async testEnv => {
  const session = testEnv.startHeadless()
  await session.send('first')
  await Promise.all([session.send('/ndz handoff'), session.send('second')])
  await waitUntil(() => session.notices.some(notice => notice.includes('nothing was cleared')))
  await session.send('third')
  assertIncludes(testEnv.model.lastRequest.text, 'first', 'second')
})

testScenario('resolves the same project from a subdirectory and after cd', async testEnv => {
  await testEnv.runPrompt('/now start From the root')
  const session = testEnv.startHeadless({ cwd: 'src' })
  assert.equal((await session.sendJson('/now')).thread, 'From the root')
  testEnv.model.queueReplies(
    callBash('mkdir deep && cd deep && echo 1 > a.ts'),
    callBash('echo 2 > a.ts'),
    callWrite(testEnv.resolvePath('src/b.ts'), 'b'),
  )
  await session.send('work')
  await session.send('/idea from below')
  await handOff(session)
  await session.send('go on')
  assertIncludes(testEnv.model.lastRequest.text, 'newest first: src/b.ts, src/deep/a.ts')
  assert.equal(testEnv.git('status', '--porcelain', '-uall'), '?? src/b.ts\n?? src/deep/a.ts')
})

for (const { title, repositoryOptions, isDetached } of [
  { title: 'no git repository', repositoryOptions: { git: false } },
  { title: 'no commits', repositoryOptions: { commit: false } },
  { title: 'a detached HEAD', repositoryOptions: {}, isDetached: true },
]) {
  testScenario(
    `supports the cursor, handoff and drift counts with ${title}`,
    async testEnv => {
      const session = testEnv.startHeadless()
      await session.send('/now start Works anywhere')
      if (isDetached) testEnv.git('checkout', '-q', '--detach')
      testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/new.ts'), 'x'))
      await session.send('work')
      await handOff(session)
      await session.send('go on')
      assertIncludes(testEnv.model.lastRequest.text, 'Works anywhere', 'src/new.ts')
      assert.equal((await session.sendJson('/drift')).today.edits, 1)
      assertIncludes(await session.send('/now doctor'), 'none in the last 7 days')
    },
    repositoryOptions,
  )
}

testScenario(
  'neither sends to the model nor modifies a NOW.md or NOTES.md that nowband does not own',
  async testEnv => {
    testEnv.write('NOW.md', '# Now\n\n## Active thread\n\n**Gardening in 2019**\n')
    testEnv.write('NOTES.md', '# Meeting notes\n\n## Next steps\n1. Order the cake\n')
    testEnv.commit('Old files')
    const terminal = await testEnv.startTerminal({ options: { notes: 'repo' } })
    await terminal.submit('/now start Mine')
    await terminal.submit('/now init')
    await terminal.waitForScreen("somebody else's file")
    await terminal.submit('hello')
    await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
    await terminal.submit('/ndz save')
    await terminal.waitForScreen('not in the repo')
    assertExcludes(testEnv.model.lastRequest.text, 'Gardening', 'cake')
    assert.equal(testEnv.git('status', '--porcelain'), '')
  },
)

testScenario('reports no warning or churn for a question or for updates to NOW.md', async testEnv => {
  const session = testEnv.startHeadless()
  await session.send('/now init')
  await session.send('what does this do?')
  testEnv.model.queueReplies(
    ...[1, 2, 3, 4].map(fixNumber => callBash(`echo "- [ ] fix ${fixNumber}" >> NOW.md; sed -i '$d' NOW.md`)),
  )
  await session.send('update the cursor')
  assert.deepEqual((await session.sendJson('/now')).flags, [])
  const { edits, churn } = (await session.sendJson('/drift')).today
  assert.deepEqual({ edits, churn }, { edits: 0, churn: [] })
})
