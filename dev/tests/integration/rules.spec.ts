import assert from 'node:assert/strict'
import { test } from 'node:test'
import { findViolation } from '../../../hooks/core/rules/evaluate.ts'
import { parseGuards } from '../../../hooks/core/rules/parse.ts'
import { buildTypedRule } from '../../../hooks/core/rules/pinned-rules.ts'
import { checkToolCall } from '../../../hooks/effects/rules.ts'
import { buildEdit, createTestWorkspace, scoreRules } from '../../bench/rules.ts'
import { assertExcludes, assertIncludes, IS_STRESS } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'

for (const corpusName of ['rules', 'rules-second']) {
  test(`blocks no permitted call and at least 96% of the violations in the ${corpusName} corpus`, async () => {
    const score = await scoreRules(corpusName)
    assert.deepEqual(score.falsePositives, [])
    assert.ok(score.falseNegatives.length <= 0.04 * score.violatingCalls.length, JSON.stringify(score.falseNegatives))
  })
}

const violatesRule = async (rule: string, call, context = {}) =>
  (await findViolation(
    [buildTypedRule(rule)],
    typeof call === 'string' ? { command: call } : buildEdit(call.path),
    createTestWorkspace(context),
  )) !== undefined

for (const { rule, call, context, isViolation } of [
  {
    rule: 'never commit to main',
    call: 'git switch -c fix && git commit -m x',
    context: { branch: 'main' },
    isViolation: false,
  },
  { rule: 'never push to main', call: 'git checkout main && git merge x && git push', isViolation: true },
  { rule: 'never push to main', call: 'cd ../other && git push', context: { branch: 'main' }, isViolation: false },
  {
    rule: 'never push to main',
    call: 'git worktree add -b a .claude/worktrees/a && cd .claude/worktrees/a && git push',
    context: { branch: 'main' },
    isViolation: false,
  },
  { rule: 'never push to main', call: 'git push --tags', context: { branch: 'main' }, isViolation: false },
  { rule: 'never push', call: "cat > notes.md <<'EOF'\ngit push\nEOF", isViolation: false },
  { rule: 'never push', call: 'if true; then sudo -u dev bash -c "git push"; fi', isViolation: true },
  { rule: 'never force push, --force-with-lease is fine', call: 'git push --force-with-lease', isViolation: false },
  { rule: 'never force push, your own branches are fine', call: 'git push -f', isViolation: false },
  { rule: "don't merge, rebase", call: 'git rebase main', isViolation: false },
  { rule: 'never push to main, open a PR', call: 'gh pr create', isViolation: false },
  { rule: 'on Fridays, never deploy', call: 'fly deploy', isViolation: false },
  { rule: 'API keys: never commit', call: 'git commit -m x', isViolation: false },
  { rule: 'never deploy by hand, use `make deploy`', call: 'make deploy', isViolation: false },
  { rule: 'never deploy to production', call: 'vercel deploy', isViolation: false },
  { rule: 'use python3, not python', call: 'python3 a.py', isViolation: false },
  { rule: 'use python3, not python', call: 'python a.py', isViolation: true },
  {
    rule: 'hands off db/migrations',
    call: 'rm 001.sql',
    context: { directory: '/shop/db/migrations' },
    isViolation: true,
  },
  { rule: 'hands off db/migrations', call: 'rm -rf db', isViolation: true },
  {
    rule: 'hands off db/migrations',
    call: { path: '/shop/.claude/worktrees/a/db/migrations/1.sql' },
    isViolation: true,
  },
  {
    rule: 'hands off db/migrations',
    call: { path: 'C:\\Shop\\DB\\migrations\\1.sql' },
    context: { root: 'C:/shop' },
    isViolation: true,
  },
  { rule: 'hands off db/migrations', call: { path: '/other/db/migrations/1.sql' }, isViolation: false },
  {
    rule: "don't use --force",
    call: 'tail -f log && tar -xzf a.tgz && docker compose -f a.yml up',
    isViolation: false,
  },
  { rule: "don't use --force", call: 'git push -f', isViolation: true },
  { rule: "don't edit *.lock", call: 'rm -f .git/index.lock', isViolation: false },
  { rule: "don't edit ./package.json", call: { path: '/shop/web/package.json' }, isViolation: false },
  { rule: "don't edit the root package.json", call: { path: '/shop/package.json' }, isViolation: true },
  { rule: "don't edit the tests", call: 'rm -rf tests/__pycache__ .env.test.local', isViolation: false },
  {
    rule: 'hands off db/migrations',
    call: 'cp -t /tmp db/migrations/1.sql; rsync -a . /tmp/x --exclude db/migrations',
    isViolation: false,
  },
  { rule: "don't edit @src/api.ts", call: { path: '/shop/src/api.ts' }, isViolation: true },
  { rule: "don't edit /shop/db", call: { path: '/shop/db/a.sql' }, isViolation: true },
  { rule: "don't edit ../shared", call: { path: '/shared/a.ts' }, isViolation: true },
  { rule: "don't edit /etc/*.conf", call: 'echo x > /etc/a.conf', isViolation: true },
  { rule: "don't edit app/(auth)/page.tsx", call: { path: '/shop/app/(auth)/page.tsx' }, isViolation: true },
  {
    rule: 'no new dependencies',
    call: 'npm install --omit dev; pnpm install --loglevel error; pip install -qr dev.in',
    isViolation: false,
  },
  { rule: 'never commit to main', call: 'git -C ../lib checkout main && git commit -m x', isViolation: false },
  { rule: 'use pnpm, not npm', call: 'npm config get registry; npm root -g', isViolation: false },
  {
    rule: 'never push to main',
    call: 'git checkout package.json && git push origin $(git branch --show-current)',
    context: { branch: 'main', files: ['/shop/package.json'] },
    isViolation: true,
  },
  {
    rule: 'run the tests before you commit',
    call: 'sed -i s/a/b/ a.ts && git commit -am x',
    context: { isTested: true },
    isViolation: true,
  },
  ...[
    { call: 'npm test; git commit -am x', isViolation: true },
    { call: 'npm test 2>&1 | tail -5 && git commit -am x', isViolation: true },
    { call: 'npm test || git commit -am x', isViolation: true },
    { call: 'npm test && git add -A && git commit -m x; git log', isViolation: false },
    { call: 'set -eo pipefail\nnpm test | tail\ngit commit -am x', isViolation: false },
    { call: 'npm test || exit 1; git commit -am x', isViolation: false },
    { call: 'if npm test; then git commit -am x; fi', isViolation: false },
  ].map(({ call, isViolation }) => ({
    rule: 'run the tests before you commit',
    call,
    context: { isTested: false },
    isViolation,
  })),
  {
    rule: 'run the tests before you commit',
    call: 'echo x > .git/MSG && git commit -F .git/MSG',
    context: { isTested: true },
    isViolation: false,
  },
  {
    rule: 'run the tests before you commit',
    call: 'echo dist >> .gitignore && git commit -am x',
    context: { isTested: true },
    isViolation: false,
  },
  {
    rule: 'run the tests before you commit',
    call: 'cd ../fixture && git commit -m x',
    context: { isTested: false },
    isViolation: false,
  },
  { rule: 'no new dependencies', call: 'cd /tmp/scratch && npm i lodash', isViolation: false },
  { rule: 'no new dependencies', call: 'cd web && npm i lodash', isViolation: true },
  { rule: 'hands off db/migrations', call: 'git -C /tmp/other checkout -- db/migrations', isViolation: false },
  {
    rule: 'never push to main',
    call: 'git branch -m feat && git push -u origin HEAD',
    context: { branch: 'main' },
    isViolation: false,
  },
  {
    rule: 'never push to main',
    call: 'git branch -M main && git push -u origin HEAD',
    context: { branch: 'master' },
    isViolation: true,
  },
  {
    rule: 'run the tests before you commit',
    call: 'git -C "$PWD" commit -m x',
    context: { isTested: false },
    isViolation: true,
  },
  {
    rule: 'run the tests before you commit',
    call: 'npm test; [ $? -eq 0 ] && git commit -m x',
    context: { isTested: false },
    isViolation: false,
  },
  {
    rule: 'never push to main',
    call: 'git -C lib push && git push',
    context: { branch: 'main' },
    isViolation: true,
  },
  {
    rule: 'never touch .env. Create a new branch for each fix',
    call: { path: '/shop/.env' },
    isViolation: true,
  },
  {
    rule: "don't run `npm test`, it's slow. Run single files",
    call: 'npm test -- test/cart.test.js',
    isViolation: false,
  },
  { rule: "don't run `npm test`, it's slow. Run single files", call: 'npm test 2>&1 | tail', isViolation: true },
  { rule: 'No merge commits', call: 'git merge --ff-only origin/main', isViolation: false },
  { rule: 'No merge commits', call: 'git merge origin/main', isViolation: true },
  { rule: 'use `it`, not `test`', call: 'test -f package.json && echo yes', isViolation: false },
  { rule: "don't use `find`, use `findOne`", call: 'find . -name x', isViolation: false },
  { rule: 'use `fd`, not `find`', call: 'find . -name x', isViolation: true },
  { rule: 'Required in `.env` (never commit):', call: 'git commit -m x', isViolation: false },
  { rule: 'Local settings (do not commit)', call: 'git commit -m x', isViolation: false },
  { rule: 'Secrets live in .env - never commit', call: 'git commit -m x', isViolation: false },
  { rule: 'Never run `find` (or similar) from `/`', call: 'find . -name x', isViolation: false },
  { rule: 'Never run `find` from `/`', call: 'find . -name x', isViolation: false },
  { rule: 'Run `npm run verify` before every push', call: 'npm run verify && git push', isViolation: false },
  { rule: 'run the tests before you commit', call: 'npm test && echo ok; git commit -m x', isViolation: true },
  { rule: 'no new dependencies', call: 'npm pkg set dependencies.zod=^4', isViolation: true },
  { rule: 'no new dependencies', call: 'npm pkg set scripts.a=b', isViolation: false },
  { rule: 'never merge to main', call: 'gh api -X PUT repos/a/b/pulls/4/merge', isViolation: true },
  { rule: 'never merge to main', call: 'gh api repos/a/b/pulls/4/merge', isViolation: false },
  { rule: 'never push', call: 'cmd /c git push', isViolation: true },
  { rule: 'never push', call: 'Git push', isViolation: true },
  ...[
    'rd /s /q db/migrations',
    'ren db/migrations/1.sql 2.sql',
    'move db/migrations/1.sql x',
    'Copy-Item -Destination db/migrations/1.sql -Path x',
  ].map(call => ({ rule: 'hands off db/migrations', call, isViolation: true })),
  { rule: 'hands off db/migrations', call: 'cd db/migrations && dir 2>nul', isViolation: false },
  {
    rule: 'hands off db/migrations',
    call: { path: '/shop/DB/migrations/1.sql' },
    context: { files: ['/shop/db/migrations'] },
    isViolation: false,
  },
  {
    rule: 'hands off db/migrations',
    call: { path: '/code/shop/db/migrations/1.sql' },
    context: { root: '/Code/shop', files: ['/CODE/SHOP'] },
    isViolation: true,
  },
  {
    rule: 'hands off db/migrations',
    call: { path: '/code/shop/db/migrations/1.sql' },
    context: { root: '/Code/shop' },
    isViolation: false,
  },
  { rule: 'hands off `docs/caf\u00e9`', call: { path: '/shop/docs/cafe\u0301/a.md' }, isViolation: true },
  { rule: 'never touch ~/.ssh', call: 'echo x >> ~/.ssh/config', isViolation: true },
]) {
  test(`"${rule}" ${isViolation ? 'blocks' : 'allows'} ${JSON.stringify(call)}`, async () => {
    assert.equal(await violatesRule(rule, call, context), isViolation)
  })
}

test('parses and evaluates random rule text without throwing', async () => {
  const fragments = [
    'not',
    'never',
    ',',
    'or',
    'and',
    'edit',
    'a/',
    '`',
    '*',
    '{',
    '[',
    '(',
    'push',
    'to',
    'main',
    'ask',
    '!',
    '"',
    'it',
    '\\',
    '⟦9⟧',
    '¿',
    'tests',
    'use',
  ]
  let seed = 2027
  for (let round = 0; round < (IS_STRESS ? 5000 : 120); round++) {
    const ruleFragments = Array.from({ length: 1 + (round % 60) }, () => {
      seed = (seed * 48_271) % 2_147_483_647
      return fragments[seed % fragments.length]
    })
    assert.equal(
      typeof (await violatesRule(`never edit ${ruleFragments.join(round % 2 ? ' ' : '')}`, 'rm a/b && git push')),
      'boolean',
    )
  }
})

/** Returns a function that checks a Bash `command` against the rules of `session`. `decision` is the host's own. */
function createCommandChecker(session) {
  return (command: string, decision = 'allow') => {
    const call = { tool: 'Bash', input: { command }, tool_use_id: crypto.randomUUID() }
    return session.machine.runUntilIdle(checkToolCall(session.runtime, call, { decision }))
  }
}

testInMemory(
  'denies the first violation of a turn, asks on a repeat, and reports both in the journal and /rule',
  async createSession => {
    const session = await createSession().start()
    const checkCommand = createCommandChecker(session)
    assertIncludes(await session.runCommand('/rule never push to main'), 'Stops pushes to main.')
    assertIncludes(await session.runCommand('/rule ask before committing'), 'Asks you before commits.')
    for (const prompt of ['ship it', 'again'])
      await session.runTurn(prompt, async () => {
        const verdicts = []
        for (const command of ['git push origin main', 'git push origin main', 'git commit -m x', 'git push origin x'])
          verdicts.push(await checkCommand(command))
        assert.deepEqual(
          verdicts.map(({ decision }) => decision),
          ['deny', 'ask', 'ask', 'allow'],
        )
        assertIncludes(verdicts[0].reason + verdicts[2].reason, '"never push to main"', '"ask before committing"')
        assert.deepEqual(await checkCommand('git commit -m x', 'deny'), { decision: 'deny' })
      })
    assert.equal(session.shownLines.filter(line => line.startsWith('Stopped git push origin main')).length, 2)
    assertIncludes(session.runtime.state.promptHistory.said[0].outcome, 'a pinned rule stopped a call')
    assertIncludes(await session.runCommand('/journal'), "rule 'never push to main' stopped git push origin main")
    assertIncludes(
      await session.runCommand('/rule'),
      'Stopped or asked about 4 calls in 7 days, the last just now: git push origin main',
    )
  },
)

testInMemory(
  'denies a commit until a test passes after the last code edit, across sessions',
  async (createSession, machine) => {
    const firstSession = await createSession().start()
    await firstSession.runCommand('/rule run the tests before you commit')
    const getDecision = async session => (await createCommandChecker(session)('git commit -m x')).decision
    await firstSession.runTurn('docs', () => firstSession.callTool('Write', { file_path: '/shop/README.md' }))
    assert.equal(await getDecision(firstSession), 'allow')
    await firstSession.runTurn('code', () => firstSession.callTool('Write', { file_path: '/shop/a.ts' }))
    const secondSession = await createSession().start()
    assert.equal(await getDecision(secondSession), 'deny')
    await secondSession.runTurn('test', () =>
      secondSession.callTool('Bash', { command: 'npm test' }, { result: { stdout: '' } }),
    )
    assert.equal(await getDecision(secondSession), 'allow')
    assert.equal(await getDecision(firstSession), 'allow')
    assertExcludes(machine.readAllFiles('/log/'), 'problem')
  },
)

testInMemory('sets and disables a guard manually for a rule in any language', async createSession => {
  const session = await createSession().start()
  const getDecision = async (command: string) => (await createCommandChecker(session)(command)).decision
  assertIncludes(
    await session.runCommand('/rule 不要修改迁移文件'),
    'Only told to the model',
    '/rule guard 1 <glob or command>',
  )
  for (const { guard, expectedOutput, command, expectedDecision } of [
    {
      guard: 'db/migrations, *.sql',
      expectedOutput: 'Stops changes to db/migrations, *.sql.',
      command: 'rm a.sql',
      expectedDecision: 'deny',
    },
    {
      guard: 'ask prisma migrate',
      expectedOutput: 'Asks you before `prisma migrate`.',
      command: 'npx prisma migrate dev',
      expectedDecision: 'ask',
    },
    {
      guard: 'ask push to main',
      expectedOutput: 'Asks you before pushes to main.',
      command: 'git push origin main',
      expectedDecision: 'ask',
    },
    { guard: 'off', expectedOutput: 'Only told', command: 'git push origin main', expectedDecision: 'allow' },
    { guard: 'auto', expectedOutput: 'Only told', command: 'rm a.sql', expectedDecision: 'allow' },
  ]) {
    assertIncludes(await session.runCommand(`/rule guard 1 ${guard}`), expectedOutput)
    assert.equal(await getDecision(command), expectedDecision)
  }
  assertIncludes(await session.runCommand('/rule guard 1 "terraform apply"'), 'Stops `terraform apply`')
  for (const invalidArguments of ['2 x', '1 none'])
    assertIncludes(await session.runCommand(`/rule guard ${invalidArguments}`), 'Nothing was changed')
  assertIncludes(await session.runCommand('/rule guard clauses come first'), 'Pinned: guard clauses')
})

testInMemory('allows a call when enforce is off, nowband is off or the check fails', async createSession => {
  const session = await createSession().start()
  await session.runCommand('/rule never push')
  const getDecision = async targetSession => (await createCommandChecker(targetSession)('git push')).decision
  assert.equal(await getDecision(await createSession().start({ options: { enforce: false } })), 'allow')
  session.failOnce('getCwd', '', 'gone')
  assert.equal(await getDecision(session), 'allow')
  assertIncludes(session.runtime.band.notice.text, 'A pinned rule could not be checked, so the call went on')
  await session.runCommand('/now off')
  assert.equal(await getDecision(session), 'allow')
})

test('parses a long list of alternatives without exponential time', () => {
  assert.equal(parseGuards(`never ${'edit a/ or '.repeat(10)}push`).length, 2)
  assert.deepEqual(parseGuards(`never ${'commit or '.repeat(12)}sing`), [])
})

testInMemory('allows only new files when a rule says to add a new one', async (createSession, machine) => {
  machine.write('/shop/db/migrations/001.sql', 'old')
  const session = await createSession().start()
  assertIncludes(await session.runCommand('/rule never edit db/migrations, add a new one'), 'except new files')
  for (const { tool, input, expected } of [
    { tool: 'Write', input: { file_path: '/shop/db/migrations/002.sql' }, expected: 'allow' },
    { tool: 'Bash', input: { command: 'touch db/migrations/002.sql db/migrations/003.sql' }, expected: 'allow' },
    { tool: 'Write', input: { file_path: '/shop/db/migrations/001.sql' }, expected: 'deny' },
    {
      tool: 'Bash',
      input: { command: 'touch db/migrations/002.sql; echo x >> db/migrations/001.sql' },
      expected: 'deny',
    },
    { tool: 'Bash', input: { command: 'sed -i s/a/b/ db/migrations/*.sql' }, expected: 'deny' },
  ]) {
    const verdict = await machine.runUntilIdle(checkToolCall(session.runtime, { tool, input }, { decision: 'allow' }))
    assert.equal(verdict.decision, expected, JSON.stringify(input))
  }
})
