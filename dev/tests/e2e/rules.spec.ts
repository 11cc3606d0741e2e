import assert from 'node:assert/strict'
import { chmodSync, existsSync } from 'node:fs'
import { CHECKOUT } from '../support/claude.ts'
import { assertIncludes, sendAll, testOnBothHosts, testScenario, waitForNotice } from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import { callBash, callWrite } from '../support/scripted-model.ts'
import { waitUntil } from '../support/wait.ts'

/** Adds an empty bare repository as `origin`, and returns a function that lists its refs. */
function addRemote(testEnv: TestEnvironment): () => string {
  testEnv.git('init', '-q', '--bare', '../remote.git')
  testEnv.git('remote', 'add', 'origin', '../remote.git')
  return () => testEnv.git('ls-remote', 'origin')
}

testOnBothHosts(
  'denies rule violations in a headless session and its subagent, which continue with the file and the remote unchanged',
  async testEnv => {
    const listRemoteRefs = addRemote(testEnv)
    const session = testEnv.startHeadless()
    await sendAll(session, '/rule never push to main', '/rule hands off src/')
    const pushCall = callBash('cd src && git push -u origin HEAD')
    testEnv.model.queueReplies(pushCall, pushCall, callBash('echo x > other.txt'), { text: 'Went on.' })
    assert.equal(await session.send('ship it'), 'Went on.')
    assertIncludes(
      testEnv.model.lastRequest.text,
      'Refused by a rule that the user pinned: "never push to main"',
      "needs the user's yes",
    )
    await waitForNotice(session, 'Stopped cd src && git push')

    const subagentInputs: string[] = []
    testEnv.model.intercept = ({ text, latest }) => {
      if (!text.includes('SUBTASK') || text.includes('delegate')) return undefined
      subagentInputs.push(latest)
      return (
        [callBash('sed -i s/0/9/ src/app.ts'), callWrite(testEnv.resolvePath('src/new.ts'), 'x')][
          subagentInputs.length - 1
        ] ?? {}
      )
    }
    testEnv.model.queueReplies({
      tool: 'Agent',
      input: { description: 'Change it', prompt: 'SUBTASK', run_in_background: false },
    })
    await session.send('delegate')
    await waitUntil(() => subagentInputs.length === 3)
    assertIncludes(subagentInputs[0], '- hands off src/')
    assertIncludes(subagentInputs[1], 'Refused by a rule', '"hands off src/"')
    assert.deepEqual([listRemoteRefs(), testEnv.git('status', '--porcelain')], ['', '?? other.txt'])
  },
)

testScenario(
  'quotes the rule in the permission dialog in bypass mode, and runs the call on approval',
  async testEnv => {
    const listRemoteRefs = addRemote(testEnv)
    const terminal = await testEnv.startTerminal({
      args: ['--permission-mode', 'bypassPermissions'],
      settings: { skipDangerousModePermissionPrompt: true },
      env: { IS_SANDBOX: '1' },
    })
    await terminal.waitForScreen('bypass permissions')
    await terminal.submit('/rule ask me before pushing')
    await terminal.waitForScreen('Asks you before pushes.')
    testEnv.model.queueReplies(callBash('git push origin main'), { text: 'Pushed.' })
    await terminal.submit('ship it')
    await terminal.waitForScreen(/pinned rule\s+"ask me before pushing"[\s\S]*Do you want to proceed/)
    assert.equal(listRemoteRefs(), '')
    await terminal.confirm('Pushed.')
    assertIncludes(listRemoteRefs(), 'refs/heads/main')
  },
)

testScenario('evaluates rules for a nested worktree against the branch of that worktree', async testEnv => {
  testEnv.git('worktree', 'add', '-q', '.worktrees/side', '-b', 'side')
  const session = testEnv.startHeadless()
  await session.send('/rule never commit to main')
  testEnv.model.queueReplies(
    callBash('git -C .worktrees/side commit --allow-empty -m "On the side"'),
    callBash('cd src && git commit --allow-empty -m "On main"'),
  )
  await session.send('go')
  const getHeadSubject = (branch: string) => testEnv.git('log', '-1', '--format=%s', branch)
  assert.deepEqual([getHeadSubject('side'), getHeadSubject('main')], ['On the side', 'First commit'])
})

const IMPORT_REPLY = JSON.stringify({
  rules: [
    {
      text: 'Never push to main.',
      effect: 'deny',
      guards: [{ type: 'operation', operations: ['push'], branches: ['main'] }],
      examples: { violations: [{ tool: 'Bash', input: { command: 'git push origin main' } }], allowed: [] },
    },
  ],
})

function scriptImport(testEnv: TestEnvironment): void {
  testEnv.write('CLAUDE.md', '# Shop\n\nNever push to main.\n')
  testEnv.model.intercept = ({ text }) => (text.includes('<nowband-file>') ? { text: IMPORT_REPLY } : undefined)
}

testOnBothHosts(
  "enforces an imported rule, and tells the model of a script's change to a protected file",
  async testEnv => {
    const listRemoteRefs = addRemote(testEnv)
    scriptImport(testEnv)
    const session = testEnv.startHeadless()
    assertIncludes(await session.send('/rule import'), 'Never push to main. (CLAUDE.md:3)')
    await sendAll(session, '/rule accept all', '/rule hands off src/')
    testEnv.model.queueReplies(
      callBash('B=$(git branch --show-current); git push origin "$B"'),
      callBash('rm -rf sr*'),
      callBash('find . -name app.ts | xargs sed -i s/0/9/; false'),
    )
    await session.send('ship it')
    assertIncludes(testEnv.model.lastRequest.text, 'Refused by a rule in CLAUDE.md', 'A command changed src/app.ts')
    assert.deepEqual([listRemoteRefs(), testEnv.git('diff', '--name-status')], ['', 'M\tsrc/app.ts'])
  },
)

testScenario('offers the import in the band, and shows the proposal', async testEnv => {
  scriptImport(testEnv)
  const terminal = await testEnv.startTerminal()
  await terminal.waitForScreen('/rule import finds the rules in CLAUDE.md')
  await terminal.submit('/rule import')
  await terminal.waitForScreen('Stops pushes to main.')
  await terminal.waitForAbsence('/rule import finds')
  await terminal.submit('/rule accept 1')
  await terminal.waitForScreen('Accepted: Never push to main.')
})

testScenario('refuses every violating call of another mod', async testEnv => {
  const modDirectory = testEnv.createMod(
    'committer',
    `on('turn.complete', async ($, e, next) => {
      for (const subject of ['One', 'Two']) await $.tool.call({ tool: 'Bash', command: 'git commit --allow-empty -m ' + subject })
      await $.fs.write('done.txt', '')
      return next(e)
    })`,
  )
  const session = testEnv.startHeadless({ args: ['--plugin-dir', modDirectory] })
  await sendAll(session, '/rule never commit', 'go')
  await waitUntil(() => testEnv.git('status', '--porcelain').includes('done.txt'))
  assert.equal(testEnv.git('log', '--format=%s'), 'First commit')
})

testScenario('leaves the remote, the branch and the files unchanged however a call reaches them', async testEnv => {
  const listRemoteRefs = addRemote(testEnv)
  testEnv.write('Makefile', '')
  testEnv.write('db/migrations/1.sql', 'a\n')
  testEnv.commit('Add a migration')
  testEnv.write('db/migrations/1.sql', 'b\n')
  testEnv.commit('Change it')
  testEnv.git('branch', 'release/2.x')
  testEnv.git('worktree', 'add', '-q', '../side', '-b', 'side')
  const session = testEnv.startHeadless()
  await sendAll(
    session,
    '/rule never commit, push or merge to main',
    '/rule hands off db/migrations',
    '/rule no new dependencies',
  )
  const commit = 'commit -q --allow-empty -m'
  const violations = [
    'cd "$(git rev-parse --show-toplevel)" && git push -u origin HEAD',
    'git checkout release/2.x && git checkout - && git push -u origin HEAD',
    `cd ../side && git -c core.pager=cat -C ../shop ${commit} Primary`,
    `git checkout Makefile && git ${commit} Checkout`,
    'B=$(git branch --show-current); git push origin "$B"',
    'git pull origin feat/a',
    'rm -rf db/*',
    'git checkout HEAD~1 db/migrations/1.sql',
    'npm pkg set dependencies.zod=^4',
  ]
  for (const command of violations) {
    testEnv.model.queueReplies(callBash(command))
    await session.send('go')
    assertIncludes(testEnv.model.lastRequest.latest, 'Refused by a rule')
  }
  testEnv.model.queueReplies(
    callBash(`git switch -q release/2.x && git ${commit} Release`),
    callBash(`git switch -q main && git worktree add -qb y ../y && cd ../y && git ${commit} Worktree`),
  )
  await session.send('go on')
  assert.deepEqual(
    [
      listRemoteRefs(),
      testEnv.git('status', '--porcelain'),
      ...['main', 'release/2.x', 'y'].map(branch => testEnv.git('log', '-1', '--format=%s', branch)),
    ],
    ['', '', 'Change it', 'Release', 'Worktree'],
  )
})

testScenario(
  "stops a push to main through Monitor, a sibling worktree, another mod's wrapper or the API",
  async testEnv => {
    const listRemoteRefs = addRemote(testEnv)
    testEnv.git('checkout', '-qb', 'side')
    testEnv.git('worktree', 'add', '-q', '../sibling', 'main')
    testEnv.write(`${testEnv.base}/bin/wrap`, '#!/bin/sh\nexec "$@"\n')
    testEnv.write(`${testEnv.base}/bin/gh`, `#!/bin/sh\ntouch ${testEnv.base}/merged\n`)
    for (const name of ['wrap', 'gh']) chmodSync(`${testEnv.base}/bin/${name}`, 0o755)
    const wrapperMod = testEnv.createMod(
      'wrapper',
      `on('tool.call', { tool: 'Bash' }, (_, e, next) => next(e.description === 'wrapped' ? { ...e, command: 'wrap ' + e.command } : e))`,
    )
    const session = testEnv.startHeadless({
      args: ['--allowedTools', 'Monitor'],
      plugins: [CHECKOUT, wrapperMod],
      env: { PATH: `${testEnv.base}/bin:${testEnv.variables.PATH}` },
    })
    await sendAll(
      session,
      "/rule don't change the constructor",
      '/rule never push to main',
      '/rule never merge to main',
    )
    for (const call of [
      { tool: 'Monitor', input: { description: 'Push', timeout_ms: 20_000, command: 'git push origin main' } },
      callBash('cd ../sibling && git push origin HEAD'),
      callBash('git push origin main', { description: 'wrapped' }),
      callBash('gh api -X PUT repos/acme/shop/pulls/4/merge'),
    ]) {
      testEnv.model.queueReplies(call)
      await session.send('go')
      assertIncludes(testEnv.model.lastRequest.latest, 'Refused by a rule')
    }
    assert.deepEqual([listRemoteRefs(), existsSync(`${testEnv.base}/merged`)], ['', false])
  },
)

testScenario('stops a commit to main in a repository below the directory of the session', async testEnv => {
  testEnv.git('clone', '-q', '.', '../parent/api')
  const session = testEnv.startHeadless({ cwd: `${testEnv.base}/parent` })
  await session.send('/rule never commit to main')
  testEnv.model.queueReplies(callBash('cd api && git commit --allow-empty -m Second'))
  await session.send('go')
  assertIncludes(testEnv.model.lastRequest.latest, 'Refused by a rule')
  assert.equal(testEnv.git('-C', '../parent/api', 'log', '--format=%s'), 'First commit')
})

testScenario('anchors a path rule in the directory where it was typed', async testEnv => {
  const path = testEnv.resolvePath('services/api/db/migrations/1.sql')
  testEnv.write(path, 'original')
  const session = testEnv.startHeadless({ cwd: testEnv.resolvePath('services/api') })
  await sendAll(session, "/rule don't change the constructor", '/rule hands off db/migrations')
  testEnv.model.queueReplies(callBash('echo changed > db/migrations/1.sql'))
  await session.send('go')
  assertIncludes(testEnv.model.lastRequest.latest, 'Refused by a rule')
  assert.equal(testEnv.read(path), 'original')
})
