import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { analyzeRun } from '../../../hooks/core/ships/detect.ts'
import { runDeferredTasks } from '../../../hooks/effects/deferred.ts'
import { checkToolCall } from '../../../hooks/effects/rules.ts'
import { waitForQueuedRecords } from '../../../hooks/effects/scheduler.ts'
import { testOnDisk } from '../support/disk-session.ts'
import { assertExcludes, assertIncludes, countOccurrences } from '../support/e2e.ts'

const PASSED = { status: 'passed', isStale: false, failing: [] }
const STALE = { ...PASSED, isStale: true }
/** Prints Jest's output. A test file fails if it contains `broken`, and its test is named after it. */
const FAKE_JEST = `#!/bin/bash
failed=0
for file in \${@:-test/*.js}; do
  if grep -q broken "$file"; then echo "FAIL $file"; echo "  ● $(basename "$file" .js) works"; failed=1; fi
done
[ $failed = 1 ] && { echo "Test Suites: 1 failed"; echo "Tests: 1 failed, 1 total"; exit 1; }
echo "Test Suites: 1 passed"; echo "Tests: 2 passed, 2 total"`

/** Like `testOnDisk`, in a started session whose repository has a suite that `jest` and `npm test` run. */
function testWithSuite(title, body) {
  testOnDisk(title, async (machine, startSession) => {
    machine.writeFile('../bin/jest', FAKE_JEST)
    machine.writeFile('../bin/npm', '#!/bin/bash\nexec jest')
    machine.variables.PATH = `${machine.home}/bin:${machine.variables.PATH}`
    for (const path of ['test/cart.js', 'test/tax.js', 'web/test/page.js', 'requirements.txt'])
      machine.writeFile(path, 'ok\n')
    machine.runShell('chmod +x ../bin/* && git add -A && git commit -qm Tests')
    const session = await startSession()
    const readTests = async (reader = session) => (await reader.runJsonCommand('/now')).tests
    await body({ machine, session, startSession, readTests })
    assert.deepEqual(session.runtime.state.errors.recorded, [])
  })
}

async function failCartTest(session) {
  await session.writeFile('test/cart.js', 'broken\n')
  await session.runShell('npm test')
}

async function checkCommit(session) {
  const check = { tool: 'Bash', input: { command: 'git commit -am x' } }
  return (await checkToolCall(session.runtime, check, { decision: 'allow' })).decision
}

describe('an open failure', { concurrency: 2 }, () => {
  for (const command of [
    'jest test/tax.js',
    'cd web && npm test',
    'cp -r web ../other && cd ../other && git init -q && npm test',
    'git stash -q && npm test; git stash pop -q',
  ])
    testWithSuite(`stays after \`${command}\` passes`, async ({ session, readTests }) => {
      await session.runCommand('/rule run the tests before you commit')
      await failCartTest(session)
      await session.writeFile('src/app.js', '1\n')
      await session.runShell(command)
      assert.deepEqual(await readTests(), { status: 'failed', isStale: true, failing: ['cart works'] })
      assert.equal(await checkCommit(session), 'deny')
    })

  testWithSuite('stays after a pass on code that was stashed in another call', async ({ session, readTests }) => {
    await failCartTest(session)
    await session.writeFile('src/app.js', '1\n')
    for (const command of ['git stash -q', 'npm test', 'npm test', 'git stash pop -q']) await session.runShell(command)
    assert.equal((await readTests()).status, 'failed')
  })

  for (const { command, expected } of [
    { command: 'npm test 2>&1 | tail -5', expected: 'passed' },
    { command: 'jest', expected: 'passed' },
    { command: 'jest test/cart.js', expected: 'partial' },
  ])
    testWithSuite(`is closed when \`${command}\` passes on the fixed code`, async ({ session, readTests }) => {
      await failCartTest(session)
      await session.writeFile('test/cart.js', 'fixed\n')
      await session.runShell(command)
      assert.deepEqual(await readTests(), { ...PASSED, status: expected })
    })

  testWithSuite('ends when its test file is gone', async ({ session, readTests }) => {
    await failCartTest(session)
    await session.runShell('rm test/cart.js')
    assert.equal(await readTests(), null)
  })

  testWithSuite(
    'survives days of other sessions, and ends after 7',
    async ({ machine, session, startSession, readTests }) => {
      await session.runTurn('break it', () => failCartTest(session))
      await session.end('other')
      for (const { day, expected } of [{ day: 3, expected: 'failed' }, { day: 6, expected: 'failed' }, { day: 8 }]) {
        machine.clockOffsetMs = day * 86_400_000
        const later = await startSession()
        await later.runTurn('a question')
        assert.equal((await readTests(later))?.status, expected)
        await later.end('other')
      }
    },
  )

  testWithSuite('belongs to its branch', async ({ machine, session, readTests }) => {
    machine.runShell('git branch other && echo broken > test/cart.js && git commit -qam Break')
    await session.runShell('npm test')
    await session.runShell('git checkout -q other')
    assert.equal(await readTests(), null)
    await session.runShell('npm test')
    await session.runShell('git checkout -q main')
    assert.deepEqual(await readTests(), { status: 'failed', isStale: false, failing: ['cart works'] })
  })

  testWithSuite('that predates the work raises no alarm and stops no commit', async ({ machine, session }) => {
    machine.runShell('echo broken > test/cart.js && git commit -qam Break')
    await session.runCommand('/rule run the tests before you commit')
    await session.runTurn('work', async () => {
      await session.runShell('npm test')
      await session.writeFile('src/app.js', '1\n')
      await session.runShell('npm test')
    })
    assertIncludes(await session.runCommand('/now'), 'cart works (npm test), already failing')
    assert.equal(session.runtime.band.notice, undefined)
    assert.equal(await checkCommit(session), 'allow')
    await session.runTurn('more', async () => {
      await session.writeFile('test/tax.js', 'broken\n')
      await session.runShell('npm test')
    })
    assert.equal(await checkCommit(session), 'deny')
    assertIncludes(session.runtime.band.notice.text, 'Tests are failing: tax works')
  })

  testWithSuite('that a script of this conversation caused does not count as older', async ({ session }) => {
    await session.runCommand('/rule run the tests before you commit')
    await session.runShell('cp ../bin/jest test/cart.js')
    await session.runShell('npm test')
    assert.equal(await checkCommit(session), 'deny')
  })
})

describe('a pass', { concurrency: 2 }, () => {
  for (const { change, expected } of [
    { change: 'cp test/tax.js src/app.js', expected: STALE },
    { change: 'echo flask > requirements.txt', expected: STALE },
    { change: 'echo x > CMakeLists.txt', expected: STALE },
    { change: 'git reset -q --hard HEAD~1', expected: STALE },
    { change: 'git stash -qu', expected: STALE },
    { change: 'ln -sfn nowhere link', expected: STALE },
    { change: 'rm "a \'b"*', expected: STALE },
    { change: 'echo x > README.md && echo x > notes.txt && echo x > out.log', expected: PASSED },
    { change: 'git add -A && git commit -qm Work && git commit -q --amend -m Again', expected: PASSED },
    { change: 'git stash -qu && git stash pop -q', expected: PASSED },
    { change: 'touch src/app.js test/* && git rm -q --cached test/tax.js', expected: PASSED },
  ])
    testWithSuite(
      `is ${expected.isStale ? 'stale' : 'fresh'} after the user runs \`${change}\``,
      async ({ machine, session, readTests }) => {
        await session.runCommand('/rule run the tests before you commit')
        await session.writeFile('a \'b\n"é.js', 'new\n')
        machine.runShell('ln -s src link')
        await session.runShell('npm test')
        assert.deepEqual(await readTests(), PASSED)
        machine.runShell(change)
        assert.equal(await checkCommit(session), expected.isStale ? 'deny' : 'allow')
        assert.deepEqual(await readTests(), expected)
      },
    )

  for (const { command, expected } of [
    { command: 'npm test && cp test/tax.js src/app.js', expected: STALE },
    { command: 'cp test/tax.js src/app.js && npm test && git commit -qam Work', expected: PASSED },
    { command: 'npm test && uname', expected: PASSED },
  ])
    testWithSuite(`is ${expected.isStale ? 'stale' : 'fresh'} after \`${command}\``, async ({ session, readTests }) => {
      await session.runShell(command)
      assert.deepEqual(await readTests(), expected)
    })

  testWithSuite('is stale after an edit in a submodule', async ({ machine, session, readTests }) => {
    machine.runShell(
      'git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib && git commit -qm Lib',
    )
    await session.runShell('npm test')
    assert.deepEqual(await readTests(), PASSED)
    machine.writeFile('lib/src/app.js', '1\n')
    assert.deepEqual(await readTests(), STALE)
  })

  testWithSuite(
    "in a subagent's worktree counts there, as its edits do",
    async ({ machine, session, startSession, readTests }) => {
      await failCartTest(session)
      machine.runShell('git worktree add -q .claude/worktrees/helper')
      session.agentDirectories.set('helper', `${machine.repo}/.claude/worktrees/helper`)
      await session.runTurn('delegate', async () => {
        await session.writeFile('src/app.js', '1\n', 'helper')
        await session.runShell('npm test', 'helper')
      })
      assert.deepEqual(await readTests(), { status: 'failed', isStale: false, failing: ['cart works'] })
      await session.end('other')
      assert.deepEqual(await readTests(await startSession(session.agentDirectories.get('helper'))), PASSED)
    },
  )

  testWithSuite('costs no process in a turn that only reads', async ({ session }) => {
    await session.runTurn('test', () => session.runShell('npm test'))
    await session.runJsonCommand('/now')
    await runDeferredTasks(session.runtime)
    session.spawnedCommands.length = 0
    await session.runTurn('look', () => session.callTool('Bash', { command: 'ls' }, { result: {}, isReadOnly: true }))
    await waitForQueuedRecords(session.runtime)
    await runDeferredTasks(session.runtime)
    assert.deepEqual(session.spawnedCommands, [])
  })
})

describe('the record of ships', { concurrency: 2 }, () => {
  testWithSuite('leaves out a reset commit, a dropped one and one in a scratch repository', async ({ session }) => {
    await session.runTurn('work', async () => {
      for (const command of [
        'echo 1 > a.js && git add -A && git commit -m Dropped',
        'echo 1 > b.js && git add -A && git commit -m Retained',
        'git rebase -q --onto HEAD~2 HEAD~1',
        'git commit --allow-empty -m Abandoned',
        'git reset --hard HEAD~1',
        'git init -q ../scratch && cd ../scratch && git commit --allow-empty -m Scratch',
        'git -C ../scratch commit --allow-empty -m Scratch',
      ]) {
        await session.runShell(command)
        await waitForQueuedRecords(session.runtime)
      }
    })
    const standup = await session.runCommand('/journal standup')
    await session.runCommand('/ndz save')
    await session.runtime.waitForEffects()
    for (const text of [standup, await session.runCommand('/ndz note')]) {
      assertIncludes(text, 'Retained')
      assertExcludes(text, 'Dropped', 'Abandoned', 'Scratch')
    }
  })

  testWithSuite(
    'gives the pickup a failed commit until it succeeds, no deleted file, and each line once',
    async ({ machine, session }) => {
      machine.runShell('git config commit.gpgsign true && git config gpg.program false && cp /bin/true ../bin/tsc')
      const readPickup = async () => {
        await session.runCommand('/now resume')
        session.messages.clear()
        return session.runTurn('go on')
      }
      await session.runTurn('work', async () => {
        await session.writeFile('src/probe.js', '1\n')
        await session.writeFile('src/app.js', '1\n')
        for (const command of ['rm src/probe.js', 'tsc && npm test', 'git add -A && git commit -m Work'])
          await session.runShell(command)
      })
      const pickup = await readPickup()
      assertIncludes(pickup, '`git commit` failed: error: gpg failed', 'newest first: src/app.js')
      assertExcludes(pickup, 'probe.js')
      assert.equal(countOccurrences(pickup, '`tsc && npm test` passed'), 1)
      await session.runTurn('unsigned', () => session.runShell('git commit --no-gpg-sign -m Work'))
      assertExcludes(await readPickup(), '`git commit` failed')
    },
  )

  testWithSuite(
    'lists a commit from another terminal in the same second as the last turn',
    async ({ machine, session, startSession }) => {
      await session.runTurn('work')
      machine.runShell('git commit -q --allow-empty -m Elsewhere')
      await session.end('other')
      const later = await startSession()
      await later.runJsonCommand('/now')
      assert.match(await later.runCommand('/now'), /Commits since +Elsewhere$/m)
    },
  )

  testWithSuite(
    "offers the evening's note after another session has only passed the tests",
    async ({ session, startSession }) => {
      await session.runTurn('work')
      await session.runCommand('/ndz save')
      await session.runtime.waitForEffects()
      const nightly = await startSession()
      await nightly.runCommand('/now resume skip')
      await nightly.runTurn('nightly', () => nightly.runShell('npm test'))
      await nightly.end('other')
      assertIncludes(await (await startSession()).runTurn('good morning'), 'Handoff note')
    },
  )

  testWithSuite('raises an alarm when three prompts quote one error, although tests pass', async ({ session }) => {
    for (const line of [10, 11, 12]) {
      assert.equal(session.runtime.band?.notice, undefined)
      await session.runTurn(`try ${line}, still:\nTypeError: cart is undefined at checkout.js:${line}`, async () => {
        await session.writeFile(`src/fix${line}.js`, '1\n')
        await session.runShell('npm test')
      })
    }
    assertIncludes(session.runtime.band.notice.text, 'this error 3 times: TypeError: cart is undefined')
  })
})

describe('analyzeRun', () => {
  const TAPE_FAILURE = 'not ok 1 should be deeply equivalent\n  ---\n    operator: deepEqual\n  ...\n'
  for (const { command, output, expected } of [
    {
      command: 'jest | tail -4',
      output: 'Tests: 3 passed, 3 total\nSnapshots: 0 total\nTime: 1 s\nRan all test suites.',
      expected: [],
    },
    { command: 'jest | grep Tests:', output: 'Tests: 3 passed, 3 total', expected: [] },
    { command: 'npx playwright test | tail -2', output: '    a.spec.ts:1:1 › pays\n  3 passed (2s)', expected: [] },
    { command: 'npx playwright test | tail -2', output: '\n  3 passed (2s)', expected: ['playwright test passed'] },
    {
      command: 'make spec | tail; make types | tail',
      output: 'make: *** [types] Error 1',
      expected: ['make types failed'],
    },
    {
      command: 'make spec | tail; make types | tail',
      output: 'make: *** [Makefile:3: spec] Error 1',
      expected: ['make spec failed'],
    },
    { command: 'make test | tail', output: 'make: *** [build] Error 1', expected: ['make test failed'] },
    { command: 'mise ci', output: '[test] $ go test ./...\nok  \tshop/cart\t0.1s', expected: ['mise ci passed'] },
    { command: 'mise ci', output: '[test:unit] ok  \tshop/cart\t0.1s', expected: ['mise ci passed'] },
    { command: 'just verify', output: '=== 4 passed in 0.1s ===', expected: ['just verify passed'] },
    {
      command: 'turbo run ci',
      output: 'web:ci: Test Files  1 passed (1)\nweb:ci:  Tests  2 passed (2)',
      expected: ['turbo run ci passed'],
    },
    { command: 'pytest -q | tail -2', output: '........ [ 72%]\n...s.    [100%]\n', expected: ['pytest passed'] },
    { command: 'pytest -q | head -2', output: '..F..... [ 72%]\n.....    [100%]\n', expected: [] },
    {
      command: 'tape test/*.js | cat',
      output: `# adds\n${TAPE_FAILURE}# removes\nok 2 x\n${TAPE_FAILURE}# fail  2`,
      expected: ['tape failed adds,removes'],
    },
  ])
    test(`reads \`${command}\` as ${JSON.stringify(expected)}`, () => {
      const { verdicts } = analyzeRun({ command, output, ok: true })
      assert.deepEqual(
        verdicts.map(({ label, hasPassed, names }) => `${label} ${hasPassed ? 'passed' : 'failed'} ${names}`.trim()),
        expected,
      )
    })

  for (const { output, expected } of [
    { output: 'pod/debug created', expected: [] },
    { output: 'job.batch/migrate created', expected: [] },
    { output: 'job.batch/migrate created\ndeployment.apps/web configured', expected: ['deploy'] },
  ])
    test(`reads a kubectl apply that prints ${JSON.stringify(output)} as ${JSON.stringify(expected)}`, () =>
      assert.deepEqual(
        analyzeRun({ command: 'kubectl apply -f a.yaml', output, ok: true }).ships.map(({ kind }) => kind),
        expected,
      ))
})
