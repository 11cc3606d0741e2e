import assert from 'node:assert/strict'
import { test } from 'node:test'
import { getCompletions } from '../../../hooks/commands/completion.ts'
import { COMMANDS } from '../../../hooks/commands/table.ts'
import { extractCandidates } from '../../../hooks/core/recall/harvest.ts'
import { addCommandContext } from '../../../hooks/effects/prompt-context.ts'
import { selectIsUntested } from '../../../hooks/state/tests.ts'
import { assertExcludes, assertIncludes, countOccurrences } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'

const DAY_MS = 86_400_000
const PYTEST_FAILURE = {
  isError: true,
  text: 'Exit code 1\nFAILED tests/test_a.py::test_retries - boom\n=== 1 failed in 0.1s ===',
}
const LONG_REPLY = `${'I looked at the client. '.repeat(30)}\n\nOne test still fails. Shall I cap the tries at five?`

/** Runs a session that edits a file and exits with a failing test. */
async function runUnfinishedSession(createSession) {
  const session = await createSession().start()
  const editAndRunTests = async () => {
    await session.callTool('Write', { file_path: '/shop/client.py' })
    await session.callTool('Bash', { command: 'pytest' }, PYTEST_FAILURE)
  }
  await session.runTurn('fix the retry test')
  await session.runTurn('ok, go ahead', editAndRunTests, LONG_REPLY)
  await session.machine.runUntilIdle(session.end('other'))
  return session
}

for (const days of [1, 5]) {
  testInMemory(
    `shows the checkpoint in the band, /now and the brief ${days} days after an unfinished fix`,
    async (createSession, machine) => {
      await runUnfinishedSession(createSession)
      machine.now += days * DAY_MS
      const session = await createSession().start()
      assert.deepEqual([session.runtime.band.summary, session.runtime.band.marks], ['fix the retry test', ['tests ✗']])
      const expectedTexts = ['fix the retry test', 'ok, go ahead', 'Shall I cap the tries at five?', 'test_retries']
      assertIncludes(await session.runCommand('/now'), ...expectedTexts)
      assertIncludes(await session.runTurn('something new'), 'This is past', ...expectedTexts)
      assertIncludes(await session.runCommand('/now'), 'Doing          fix the retry test', ...expectedTexts)
      await machine.runUntilIdle(session.end('clear'))
      assertExcludes(await session.runTurn('unrelated'), 'left off')
    },
  )
}

testInMemory(
  'omits the checkpoint from a headless run, and erases it on /now forget',
  async (createSession, machine) => {
    await runUnfinishedSession(createSession)
    const openSession = await createSession().start()
    assertExcludes(await (await createSession().start({ isInteractive: false })).runTurn('a cron job'), 'retry')
    await (await createSession().start()).runCommand('/now forget yes')
    for (const line of ['/now', '/now all']) assertExcludes(await openSession.runCommand(line), 'retry', 'cron', 'five')
    assertExcludes(machine.readAllFiles('/home'), 'retry test', 'cron', 'five')
  },
)

testInMemory('shows no outdated request when the journal is off', async createSession => {
  await runUnfinishedSession(createSession)
  const session = await createSession().start()
  await session.runCommand('/journal off')
  await session.runTurn('a private matter')
  assert.equal(session.runtime.band.summary, undefined)
})

testInMemory('masks a secret at the end of a long reply', async (createSession, machine) => {
  const secret = `${'ghp'}_${'a1B2'.repeat(9)}`
  await (await createSession().start()).runTurn('go', undefined, `${LONG_REPLY} Use ${secret} for that.`)
  assertIncludes(machine.readAllFiles('/home'), 'for that.')
  assertExcludes(machine.readAllFiles('/home'), secret.slice(-12))
})

testInMemory(
  'lists each worktree in /now all, newest first, without running git, and marks a deleted directory',
  async (createSession, machine) => {
    const runSession = async (root: string, ...lines: string[]) => {
      machine.write(`${root}/.git/HEAD`, 'ref: refs/heads/main\n')
      const session = await Object.assign(createSession(), { root }).start()
      for (const line of lines) await (line.startsWith('/') ? session.runCommand(line) : session.runTurn(line))
      await machine.runUntilIdle(session.end('other'))
      machine.now += DAY_MS
    }
    await runSession('/ancient', 'long ago')
    machine.now += 40 * DAY_MS
    await runSession('/gone', 'try a thing')
    await runSession('/home/blog', 'draft the post', '/ndz save')
    await runSession('/api', '/now start Rate limits', '/now next count by key')
    for (const name of ['HEAD', 'nowband-id']) machine.files.delete(`/gone/.git/${name}`)
    const cursorPath = machine.findPath('/NOW.md')
    machine.write(cursorPath, machine.read(cursorPath).replace('count by key', 'count by user'))
    const session = await createSession().start()
    assert.equal(
      await session.runCommand('/now all'),
      `3 places in the last 30 days, newest first
/api on main · 24 hours ago
  Rate limits → count by user
~/blog on main · 2 days ago · a note waits
  draft the post
/gone on main · 3 days ago · directory is gone
  try a thing`,
    )
    const [first, second] = (await session.runJsonCommand('/now all')).places
    assert.deepEqual(
      [first.path, first.branch, first.thread, first.next],
      ['/api', 'main', 'Rate limits', 'count by user'],
    )
    assert.deepEqual([second.thread, second.next, typeof second.at], [null, null, 'number'])
    assert.deepEqual(session.spawnedCommands, [])
  },
)

testInMemory(
  'closes a scratch note when its thread finishes or it is dropped, and still recalls it',
  async (createSession, machine) => {
    const session = await createSession().start()
    const runAndListNotes = async (...lines: string[]) => {
      for (const line of lines) await session.runCommand(line)
      return session.runCommand('/now note')
    }
    assertIncludes(
      await runAndListNotes('/now start Retries', '/now note blocker: no staging key', '/now note a typo'),
      '1. blocker',
      '2. a typo',
    )
    assertExcludes(await runAndListNotes('/now start Coupons'), 'blocker')
    machine.now += 90 * DAY_MS
    assertIncludes(await runAndListNotes('/now finish'), 'blocker')
    assertExcludes(await runAndListNotes('/now note drop 2'), 'typo')
    assertIncludes(await session.runCommand('/now note drop 7'), 'nothing was dropped')
    assertExcludes(await runAndListNotes('/now finish'), 'blocker')
    assertIncludes(await runAndListNotes('/now undo'), 'blocker')
    assertExcludes(await runAndListNotes('/now finish', '/now start Retries'), 'blocker')
    assertExcludes(await runAndListNotes('/now start Coupons', '/now undo'), 'blocker')
    assertExcludes(await (await createSession().start()).runTurn('hello'), 'blocker')
    assertIncludes(await session.runCommand('/recall staging key'), 'blocker: no staging key')
  },
)

testInMemory('undoes up to 20 changes, and refuses to undo past a manual edit', async (createSession, machine) => {
  const session = await createSession().start()
  for (let step = 1; step <= 22; step++) await session.startCommand(`/now then step ${step}`)
  for (let undoCount = 0; undoCount < 20; undoCount++)
    assertIncludes(await session.startCommand('/now undo'), `step ${22 - undoCount}`)
  assertIncludes(await session.startCommand('/now undo'), 'nothing to undo')
  await session.startCommand('/now then three')
  const cursorPath = machine.findPath('/NOW.md')
  machine.write(cursorPath, machine.read(cursorPath).replace('three', 'by hand'))
  await session.startCommand('/now then four')
  await session.startCommand('/now undo')
  assertIncludes(await session.startCommand('/now undo'), 'has changed since')
  assert.deepEqual((await session.runJsonCommand('/now')).steps, ['step 1', 'step 2', 'by hand'])
})

testInMemory('runs concurrently submitted commands in order', async (createSession, machine) => {
  const session = await createSession().start()
  const steps = ['one', 'two', 'three', 'four', 'five']
  await machine.runUntilIdle(Promise.all(steps.map(step => session.startCommand(`/now then ${step}`))))
  assert.deepEqual((await session.runJsonCommand('/now')).steps, steps)
})

testInMemory(
  'lists decisions for a bare /decide, and uses the last active day for /journal last and the standup',
  async (createSession, machine) => {
    await runUnfinishedSession(createSession)
    machine.now += 9 * DAY_MS
    const session = await createSession().start()
    for (const line of ['/decide Keep the old API', '/decide Cap at five']) await session.runCommand(line)
    assert.equal(
      await session.runCommand('/decide'),
      'Decisions, newest first\n2027-01-13: Cap at five\n2027-01-13: Keep the old API',
    )
    const journalOutput = await session.runCommand('/journal last')
    assertIncludes(journalOutput, 'Mon 4 Jan', '09:00  fix the retry test', '↳ edited client.py; tests failed')
    assertExcludes(journalOutput, 'USER', 'DID')
    assert.equal(
      await session.runCommand('/journal standup'),
      `Standup, since Mon 4 Jan

No thread
- In progress: fix the retry test (client.py)
- Stuck: pytest is failing (test_retries)`,
    )
  },
)

testInMemory(
  'fits the short help on an 80x24 screen, and lists every command in /now help all',
  async createSession => {
    const session = await createSession().start()
    const rows = (await session.runCommand('/now help')).split('\n')
    assert.ok(rows.length <= 15 && rows.every(row => row.length <= 75), rows.join('\n'))
    assert.equal(countOccurrences(await session.runCommand('/now help all'), '\n/'), COMMANDS.length)
  },
)

testInMemory('completes subcommands, and offers no completion for a complete one', async createSession => {
  const { runtime } = await createSession().start()
  const getCompletionTexts = (text: string) => {
    const start = text.lastIndexOf(' ') + 1
    return getCompletions(runtime, { text, start, token: text.slice(start), cursor: text.length }).map(
      completion => completion.text,
    )
  }
  assert.deepEqual(['/now d', '/now done', '/now resume s', '/now start d', '/ndz F'].map(getCompletionTexts), [
    ['done', 'doctor'],
    [],
    ['skip'],
    [],
    ['fresh'],
  ])
})

const getCommandContext = async (session, name: string): Promise<string> => {
  const input = { text: `/nowband:${name}`, command: { name: `nowband:${name}`, args: '' } }
  return (await session.machine.runUntilIdle(addCommandContext(session.runtime, input))).context.join()
}

testInMemory('gives each prompt command only the context that it needs', async (createSession, machine) => {
  machine.write('/shop/.git/HEAD', 'ref: refs/heads/other\n')
  const session = await createSession().start()
  await session.runCommand('/idea dark mode')
  await session.runCommand('/decide Keep the old API')
  machine.now += 9 * DAY_MS
  await session.runTurn('work on the other branch')
  machine.write('/shop/.git/HEAD', 'ref: refs/heads/main\n')
  await session.runTurn('work on this branch')
  assertIncludes(await getCommandContext(session, 'wrap'), 'dark mode', 'Keep the old API', 'wait for a yes')
  assertIncludes(await getCommandContext(session, 'triage'), 'dark mode (captured 9 days ago)')
  const regroupContext = await getCommandContext(session, 'regroup')
  assertIncludes(regroupContext, 'work on this branch')
  assertExcludes(regroupContext, 'other branch', '█', 'Last 7 days', 'dark mode')
})

test('harvests a prompt that was queued during a turn', () => {
  const attachment = { type: 'queued_command', prompt: 'We should also cache the tax tables later.' }
  const transcriptLine = JSON.stringify({ type: 'attachment', timestamp: '2027-01-04T09:00:00Z', attachment })
  assert.deepEqual(
    extractCandidates(transcriptLine, 0, () => true).map(({ speaker, text }) => [speaker, text]),
    [['user', attachment.prompt]],
  )
})

testInMemory(
  'keeps the last request across days after a goodbye, a choice or a confirmation in any language',
  async (createSession, machine) => {
    await runUnfinishedSession(createSession)
    for (const prompt of ["let's go with B", 'sim, pode seguir', 'lgtm, ship it']) {
      machine.now += 3 * DAY_MS
      await (await createSession().start()).runTurn(prompt, undefined, 'The retries are now capped at five tries.')
    }
    await (await createSession().start()).runTurn("ok thanks, that's all for today", undefined, 'You are welcome!')
    assertIncludes(
      await (await createSession().start()).runCommand('/now'),
      'You had asked  fix the retry test',
      'Reply ended    The retries are now capped at five tries.',
    )
  },
)

testInMemory(
  'carries a failing test to a newly created branch, but not to an existing one',
  async (createSession, machine) => {
    for (const { branch, ageSeconds, expectedMarks } of [
      { branch: 'old', ageSeconds: 3600, expectedMarks: [] },
      { branch: 'new', ageSeconds: 0, expectedMarks: ['tests ✗'] },
    ]) {
      machine.write('/shop/.git/HEAD', 'ref: refs/heads/main\n')
      const session = await createSession().start()
      await session.runTurn('test it', async () => {
        await session.callTool('Bash', { command: 'pytest' }, PYTEST_FAILURE)
        const formatReflogLine = (shaDigit: string, secondsAgo: number, message: string) =>
          `${shaDigit.repeat(40)} ${'1'.repeat(40)} Dev <dev@example.test> ${Math.floor(machine.now / 1000) - secondsAgo} +0000\t${message}\n`
        machine.write(
          `/shop/.git/logs/refs/heads/${branch}`,
          formatReflogLine('0', ageSeconds, 'branch: Created from HEAD'),
        )
        machine.write('/shop/.git/logs/HEAD', formatReflogLine('1', 0, `checkout: moving from main to ${branch}`))
        machine.write('/shop/.git/HEAD', `ref: refs/heads/${branch}\n`)
        await session.callTool('Bash', { command: `git checkout ${branch}` }, { result: { stdout: '' } })
      })
      assert.deepEqual(session.runtime.band.marks, expectedMarks)
    }
  },
)

testInMemory(
  'keeps a failing test across later days, and keeps the checkpoint after a headless turn',
  async (createSession, machine) => {
    await runUnfinishedSession(createSession)
    machine.now += 3 * DAY_MS
    await (await createSession().start()).runTurn('what does this module do')
    await (await createSession().start({ isInteractive: false })).runTurn('a cron job')
    const { band, state } = (await createSession().start()).runtime
    assert.deepEqual([band.summary, band.marks], ['fix the retry test', ['tests ✗']])
    assert.ok(selectIsUntested(state))
  },
)

testInMemory(
  'stores neither the turn in which /now forget runs nor a maskPatterns match in a path',
  async (createSession, machine) => {
    const session = await createSession().start({ options: { maskPatterns: 'acmecorp' } })
    await session.runTurn('a bad MARKER paste', () => session.runCommand('/now forget yes'))
    await session.runTurn('edit', () => session.callTool('Write', { file_path: '/shop/acmecorp.ts' }))
    assertExcludes(machine.readAllFiles('/home'), 'MARKER', 'acmecorp')
  },
)

for (const { command, expectedMark } of [
  { command: 'npm test && sed -i s/a/b/ src/a.ts', expectedMark: 'tests ✓ (edited since)' },
  { command: 'sed -i s/a/b/ src/a.ts && npm test', expectedMark: 'tests ✓' },
  { command: 'npm test | tee results.json', expectedMark: 'tests ✓' },
  { command: 'npm test && echo 1 > probe.js && node probe.js; rm probe.js', expectedMark: 'tests ✓' },
]) {
  testInMemory(`shows "${expectedMark}" on the band after \`${command}\``, async createSession => {
    const session = await createSession().start()
    await session.runTurn('go', () => session.callTool('Bash', { command }, { result: { stdout: '# pass 3' } }))
    assert.deepEqual(session.runtime.band.marks, [expectedMark])
    assert.equal(selectIsUntested(session.runtime.state), expectedMark !== 'tests ✓')
  })
}

for (const { command, output } of [
  { command: 'git stash; npm test 2>&1 | tail -30; git stash pop', output: 'not ok 1 - doubles\n# fail 1' },
  { command: 'node --test test/nope.test.js', output: "Could not find '/shop/test/nope.test.js'" },
  { command: 'npm test', output: 'sh: 1: jest: not found' },
]) {
  testInMemory(
    `reports no test failure for \`${command}\` with output ${JSON.stringify(output)}`,
    async createSession => {
      const session = await createSession().start()
      await session.runTurn('fix it', async () => {
        await session.callTool('Write', { file_path: '/shop/cart.js' })
        await session.callTool('Bash', { command }, { isError: true, text: `Exit code 1\n${output}` })
      })
      assert.deepEqual([session.runtime.band.marks, session.runtime.band.notice], [[], undefined])
    },
  )
}

testInMemory(
  'reports a turn whose tests pass and then fail as failed, including in another session',
  async createSession => {
    const [session, otherSession] = [await createSession().start(), await createSession().start()]
    await session.runTurn('fix it', async () => {
      await session.callTool('Bash', { command: 'pytest' }, { result: { stdout: '=== 1 passed in 0.1s ===' } })
      await session.callTool('Bash', { command: 'pytest' }, PYTEST_FAILURE)
    })
    assertExcludes(await session.runCommand('/journal'), 'tests passed')
    assertIncludes(await otherSession.runCommand('/now'), 'fix it', 'test_retries')
  },
)

testInMemory('marks only the commits before a push as pushed in the standup', async createSession => {
  const session = await createSession().start()
  const runShellCommand = (command: string, stdout: string) =>
    session.callTool('Bash', { command }, { result: { stdout } })
  await session.runTurn('go', async () => {
    await runShellCommand('git commit -m Totals && git push', '[main 1111111] Totals')
    await runShellCommand('git commit -m Draft', '[main 2222222] Draft')
  })
  assertIncludes(await session.runCommand('/journal standup'), 'Shipped: Totals (pushed); Draft')
})
