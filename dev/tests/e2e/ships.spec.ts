import assert from 'node:assert/strict'
import { existsSync, symlinkSync } from 'node:fs'
import {
  assertExcludes,
  assertIncludes,
  buildWaitCommand,
  handOff,
  testScenario,
  waitForNotice,
} from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import type { HeadlessSession } from '../support/headless.ts'
import { callBash, callWrite } from '../support/scripted-model.ts'
import { waitUntil } from '../support/wait.ts'

const ZERO_SHIP_COUNTS = { commit: 0, push: 0, pr: 0, deploy: 0, publish: 0, test: 0 }
const getTodayTotals = async (session: HeadlessSession) => (await session.sendJson('/drift')).today

function writeTestSuite(testEnv: TestEnvironment, shouldPass: boolean) {
  testEnv.write('package.json', '{"scripts":{"test":"node --test"}}')
  testEnv.write(
    'a.test.mjs',
    `import test from 'node:test'\ntest('adds', () => { if (${!shouldPass}) throw new Error('no') })`,
  )
}

testScenario(
  'counts a passing test run as a ship, and not a failing one, when the exit code is masked',
  async testEnv => {
    writeTestSuite(testEnv, false)
    const session = testEnv.startHeadless()
    testEnv.model.queueReplies(
      callBash('npm test 2>&1 | tail'),
      callBash('npm test || true'),
      callBash('git commit -m nothing; true'),
    )
    await session.send('try')
    assert.deepEqual((await getTodayTotals(session)).ships, ZERO_SHIP_COUNTS)
    assert.equal((await getTodayTotals(session)).failed, 2)
    writeTestSuite(testEnv, true)
    testEnv.model.queueReplies(callBash('npm test 2>&1 | tail'))
    await session.send('again')
    assert.deepEqual((await getTodayTotals(session)).ships, { ...ZERO_SHIP_COUNTS, test: 1 })
  },
)

testScenario('counts each new commit once, and does not count an amend, a pull or a checkout', async testEnv => {
  testEnv.git('clone', '-q', '.', '../other')
  testEnv.git('-C', '../other', 'commit', '-q', '--allow-empty', '-m', 'A teammate')
  const [session, secondSession] = [testEnv.startHeadless(), testEnv.startHeadless()]
  await Promise.all([session.send('hello'), secondSession.send('hello')])
  const runAndCountCommits = async (...commands: string[]) => {
    testEnv.model.queueReplies(...commands.map(command => callBash(command)))
    await session.send('go')
    await secondSession.send('sync')
    return (await getTodayTotals(secondSession)).ships.commit
  }
  assert.equal(await runAndCountCommits('git pull -q ../other main', 'git checkout -q -b side'), 0)
  assert.equal(await runAndCountCommits('git commit -q --allow-empty -m Quiet'), 1)
  assert.equal(await runAndCountCommits('git commit --allow-empty -m Loud'), 2)
  assert.equal(await runAndCountCommits('git commit --amend --allow-empty -m Reworded'), 2)
  assert.equal(await runAndCountCommits('git commit -q --allow-empty -m Hidden; true'), 3)
  testEnv.commit('From another terminal')
  assert.equal(await runAndCountCommits(), 4)
  assert.equal(await runAndCountCommits('git checkout -q main', 'echo "[main 1234567] A lie"'), 4)
  assertIncludes(await session.send('/journal'), 'committed "Quiet" [', 'committed "Loud" [')

  await Promise.all([session.end(), secondSession.end()])
  // Commit timestamps have a resolution of one second.
  const endSeconds = Math.ceil(Date.now() / 1000)
  await waitUntil(() => Date.now() / 1000 > endSeconds + 0.1)
  testEnv.commit('Between sessions')
  const nextSession = testEnv.startHeadless()
  await nextSession.send('back')
  assert.equal((await getTodayTotals(nextSession)).ships.commit, 5)
})

testScenario('counts background and timed-out commands when they report their result', async testEnv => {
  writeTestSuite(testEnv, true)
  const session = testEnv.startHeadless()
  testEnv.model.queueReplies(callBash(`${buildWaitCommand('go')}; npm test`, { run_in_background: true }))
  await session.send('in the background')
  assert.equal((await getTodayTotals(session)).ships.test, 0)
  testEnv.write('go', '')
  await waitUntil(async () => (await getTodayTotals(session)).ships.test === 1)

  writeTestSuite(testEnv, false)
  testEnv.model.queueReplies(callBash(`true && ${buildWaitCommand('go-on')}; npm test`, { timeout: 1000 }))
  await session.send('too slow')
  testEnv.write('go-on', '')
  await waitUntil(async () => (await getTodayTotals(session)).failed === 1)
  assert.equal((await getTodayTotals(session)).ships.test, 1)
})

testScenario('counts interrupted and denied commands as neither ships nor failures', async testEnv => {
  testEnv.write('package.json', '{"scripts":{"test":"touch started; echo 3 passed in 0.1s; sleep 600"}}')
  const session = testEnv.startHeadless({
    settings: { permissions: { deny: ['Bash(git push*)', 'Write(secret/**)', 'Edit(secret/**)'] } },
  })
  testEnv.model.queueReplies(
    callBash('git push'),
    callWrite(testEnv.resolvePath('secret/a.ts'), 'x'),
    callBash('npm test'),
  )
  const turn = session.send('go')
  await waitUntil(() => existsSync(testEnv.resolvePath('started')))
  session.interrupt()
  await turn
  const { ships, failed, edits } = await getTodayTotals(session)
  assert.deepEqual({ ships, failed, edits }, { ships: ZERO_SHIP_COUNTS, failed: 0, edits: 0 })
})

testScenario('counts the edits and ships of a subagent', async testEnv => {
  const subagentReplies = [
    callWrite(testEnv.resolvePath('src/sub.ts'), 'x'),
    callBash('git add -A && git commit -m "From a subagent"'),
  ]
  testEnv.model.intercept = request =>
    request.text.includes('SUBTASK') && !request.text.includes('delegate') ? (subagentReplies.shift() ?? {}) : undefined
  testEnv.model.queueReplies({ tool: 'Agent', input: { description: 'Part', prompt: 'SUBTASK' } })
  const session = testEnv.startHeadless()
  await session.send('delegate')
  await waitUntil(async () => (await getTodayTotals(session)).ships.commit === 1)
  assert.equal((await getTodayTotals(session)).edits, 1)
})

testScenario('accepts only drift options from project settings, and reports an invalid value', async testEnv => {
  testEnv.write('ship.sh', 'true')
  testEnv.write(
    '.claude/nowband.json',
    `\uFEFF${JSON.stringify({ shipCommands: { 'sh ship.sh': 'deploy' }, workPatterns: 'docs/**', churnEdits: 'many', notes: 'commit' })}\r\n`,
  )
  const session = testEnv.startHeadless({ options: { darkPatterns: '*.{md,txt}, infra/' } })
  const writeCalls = ['docs/a.md', 'a.txt', 'infra/x/y.ts', 'package.json'].map(path =>
    callWrite(testEnv.resolvePath(path), 'x'),
  )
  testEnv.model.queueReplies(...writeCalls, callWrite(`${testEnv.base}/outside.md`, 'x'), callBash('sh ship.sh prod'))
  await session.send('go')
  const today = await getTodayTotals(session)
  assert.deepEqual([today.edits, today.darkEdits, today.ships.deploy], [4, 2, 1])
  await waitForNotice(session, 'churnEdits is "many"')
  assertIncludes(
    await session.send('/now doctor'),
    'notes: private (default)',
    'churnEdits: 4 (default)',
    'workPatterns: docs/** (.claude/nowband.json)',
    '"notes" is not an option',
  )
})

testScenario('resolves the same project through a symbolic link', async testEnv => {
  symlinkSync(testEnv.repo, `${testEnv.base}/link`)
  const session = testEnv.startHeadless({ cwd: `${testEnv.base}/link` })
  testEnv.model.queueReplies(callWrite(`${testEnv.base}/link/src/a.ts`, 'x'))
  await session.send('go')
  await session.end()
  assert.equal((await getTodayTotals(testEnv.startHeadless())).edits, 1)
})

testScenario(
  'gives a worktree its own cursor, counts its edits as work, and preserves its journal after removal',
  async testEnv => {
    await testEnv.runPrompt('/now start On main')
    testEnv.git('worktree', 'add', '-q', '-b', 'feat', '.claude/worktrees/feat')
    const session = testEnv.startHeadless({ cwd: '.claude/worktrees/feat' })
    assert.equal((await session.sendJson('/now')).thread, null)
    await session.send('/now start 修复登录页面')
    testEnv.model.queueReplies(
      callWrite(testEnv.resolvePath('.claude/worktrees/feat/src/b.ts'), 'x'),
      callBash('git add -A && git commit -m 登录时显示错误'),
    )
    await session.send('in the worktree')
    assertIncludes(await session.send('/drift'), 'Edits            1\n', 'matched by 1 commit')
    await session.end()
    testEnv.git('worktree', 'remove', '.claude/worktrees/feat')
    const mainSession = testEnv.startHeadless()
    assert.equal((await mainSession.sendJson('/now')).thread, 'On main')
    assertIncludes(await mainSession.send('/journal'), 'in the worktree')
  },
)

testScenario('changes only the counts on /drift off and /drift reset', async testEnv => {
  const session = testEnv.startHeadless()
  const editAndCountEdits = async () => {
    testEnv.model.queueReplies(callBash('echo x >> src/app.ts'))
    await session.send('edit')
    return (await getTodayTotals(session)).edits
  }
  await session.send('/drift goal Ship it')
  assert.equal(await editAndCountEdits(), 1)
  await session.send('/drift off')
  assert.equal(await editAndCountEdits(), 1)
  await session.send('/drift on')
  assert.equal(await editAndCountEdits(), 2)
  await session.send('/drift reset')
  assert.equal(await editAndCountEdits(), 1)
  assert.equal((await session.sendJson('/drift')).goal, 'Ship it')
  assert.equal((await session.send('/journal')).match(/\d {2}edit$/gm).length, 4)
  await session.send('/drift goal clear')
  assert.deepEqual((await session.sendJson('/now')).queue, ['Ship it'])
  assertExcludes(await session.send('/drift goal'), 'Ship it')
})

/** Returns a function that runs one turn in `session`, in which the model calls Bash with each of `commands`. */
const createCommandRunner =
  (testEnv: TestEnvironment, session: HeadlessSession) =>
  (...commands: string[]) => {
    testEnv.model.queueReplies(...commands.map(command => callBash(command)))
    return session.send('go')
  }

/** Runs `command` ('handoff' or a slash command), asserts that the next request has the brief, and returns the brief. */
async function triggerPickup(testEnv: TestEnvironment, session: HeadlessSession, command: string) {
  await (command === 'handoff' ? handOff(session) : session.send(command))
  await session.send('go on')
  const brief = await session.send('/now brief')
  assertIncludes(testEnv.model.lastRequest.text, brief)
  return brief
}

testScenario('includes only current results and activity of the current branch in the pickup', async testEnv => {
  writeTestSuite(testEnv, true)
  testEnv.write('Makefile', 'build:\n\ttest -e fixed\nlint:\n\tfalse\n')
  const session = testEnv.startHeadless()
  const runCommands = createCommandRunner(testEnv, session)
  await runCommands('make build', 'touch fixed; make build', 'make lint', 'npm test', 'echo x >> src/app.ts')
  const mainBrief = await triggerPickup(testEnv, session, '/compact')
  assertIncludes(
    mainBrief,
    '`make lint` failed',
    '`npm test` passed; code was edited since',
    'make build` passed',
    'src/app.ts',
  )
  assertExcludes(mainBrief, 'Last run: `make build` failed')

  await runCommands('git add -A && git commit -qm "On main"', 'git checkout -q -b side HEAD~1')
  await session.send('/now')
  testEnv.git('checkout', '-q', 'main')
  testEnv.git('branch', 'other', 'HEAD~1')
  testEnv.git('checkout', '-q', 'other')
  await runCommands('echo x > other.ts')
  const otherBranchBrief = await triggerPickup(testEnv, session, '/compact')
  assertIncludes(otherBranchBrief, 'Branch other', 'other.ts')
  assertExcludes(otherBranchBrief, 'src/app.ts', 'On main', 'npm test')
})

testScenario(
  'detects a push with no output from its ref, and replaces commits after an amend or a rebase',
  async testEnv => {
    testEnv.git('init', '-q', '--bare', '../remote.git')
    testEnv.git('remote', 'add', 'origin', '../remote.git')
    testEnv.git('push', '-q', '-u', 'origin', 'main')
    // Reflog timestamps have a resolution of one second, so this push could be attributed to the session.
    testEnv.git('reflog', 'expire', '--expire=all', 'refs/remotes/origin/main')
    const session = testEnv.startHeadless()
    const runCommands = createCommandRunner(testEnv, session)
    await runCommands('git push -q; git status -s', 'git push -q', 'git push >/dev/null 2>&1 && echo pushed')
    assert.equal((await getTodayTotals(session)).ships.push, 0)
    await runCommands('echo 0 > zero.ts; git add -A; git commit -qm Zero', 'git push -q 2>/dev/null; git status -s')
    assert.equal((await getTodayTotals(session)).ships.push, 1)
    await runCommands('git tag v1 && git push -q origin v1')
    assert.equal((await getTodayTotals(session)).ships.push, 2)

    await session.send('/drift goal Part work')
    await runCommands(
      'git checkout -q -b side HEAD~1',
      ...['one', 'two', 'thre'].map(name => `echo x > ${name}.ts && git add -A && git commit -qm "Part ${name}"`),
      'git commit -q --amend -m "Part three"',
    )
    await session.send('/now next rebase')
    await session.send('/ndz save')
    await runCommands('git rebase -q main')
    const headHash = testEnv.git('rev-parse', '--short=7', 'HEAD').trim()
    const driftOutput = await session.send('/drift')
    assertIncludes(driftOutput, `${headHash} Part three`, 'Part one', 'Zero')
    assert.doesNotMatch(driftOutput, /Part thre\b/)
    assert.equal((await getTodayTotals(session)).ships.commit, 4)
    await session.end()
    const nextSession = testEnv.startHeadless()
    await nextSession.send('back')
    assert.doesNotMatch(await nextSession.send('/now brief'), /commits? since|Shipped since/)
  },
)

testScenario('preserves the goal match across a checkout of another branch and back', async testEnv => {
  testEnv.git('checkout', '-q', '-b', 'other')
  const session = testEnv.startHeadless()
  await session.send('/drift goal Coupons')
  testEnv.git('checkout', '-q', 'main')
  await session.send('/drift goal Checkout retries')
  await createCommandRunner(testEnv, session)('echo x > src/retries.ts')
  const { goalMatch } = await session.sendJson('/drift')
  assert.equal(goalMatch.paths, 1)
  for (const branch of ['other', 'main']) await createCommandRunner(testEnv, session)(`git checkout -q ${branch}`)
  assert.deepEqual((await session.sendJson('/drift')).goalMatch, goalMatch)
})

testScenario('records an edit at the path that the host resolves', async testEnv => {
  const session = testEnv.startHeadless()
  testEnv.model.queueReplies(
    callBash('echo x > ~/x.ts'),
    callWrite('~/y.ts', 'x'),
    callBash('cd src'),
    callWrite('rel.js', 'x'),
    callBash('echo x > b.js'),
  )
  await session.send('go')
  assert.equal(testEnv.read('src/rel.js'), 'x')
  assert.equal((await getTodayTotals(session)).edits, 2)
  assertIncludes(await triggerPickup(testEnv, session, 'handoff'), 'newest first: src/b.js, src/rel.js')
})
