import assert from 'node:assert/strict'
import { existsSync, readFileSync } from 'node:fs'
import { test } from 'node:test'
import { compilePattern, matchesPattern } from '../../../hooks/core/rules/patterns.ts'
import { checkToolCall } from '../../../hooks/effects/rules.ts'
import { handleToolCall } from '../../../hooks/effects/tool-calls.ts'
import { type DiskMachine, type DiskSession, testOnDisk } from '../support/disk-session.ts'
import { assertExcludes, assertIncludes } from '../support/e2e.ts'

const RULES_FILE = '.claude/nowband-rules.json'

async function getDecision(
  session: DiskSession,
  input: string | Record<string, unknown>,
  agentId?: string,
): Promise<string> {
  const call =
    typeof input === 'string'
      ? { tool: 'Bash', input: { command: input } }
      : { tool: input.old_string ? 'Edit' : 'Write', input }
  return (await checkToolCall(session.runtime, { ...call, agentId } as never, { decision: 'allow' })).decision
}

async function assertDecisions(session: DiskSession, expected: Record<string, string>): Promise<void> {
  const actual: Record<string, string> = {}
  for (const command of Object.keys(expected)) actual[command] = await getDecision(session, command)
  assert.deepEqual(actual, expected)
  assert.deepEqual(session.runtime.state.errors.recorded, [])
}

function writeGuards(machine: DiskMachine, ...guards: object[]): void {
  const rules = guards.map((guard, index) => ({ text: `Sentence ${index + 1}`, effect: 'deny', guards: [guard] }))
  machine.writeFile(RULES_FILE, JSON.stringify({ rules }))
}

function setReply(session: DiskSession, reply: string | object): void {
  session.completion = { isAnswered: true, text: typeof reply === 'string' ? reply : JSON.stringify(reply) } as never
}

const ADD_REMOTE = 'git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -qu origin main'

testOnDisk(
  'judges a git operation on the branch and in the directory that it would use',
  async (machine, startSession) => {
    machine.writeFile('Makefile', '')
    machine.runShell(
      `git add -A && git commit -qm Make && ${ADD_REMOTE} && git branch release/2.x && git worktree add -q ../side -b side`,
    )
    const session = await startSession()
    await session.runCommand('/rule never commit, push or merge to main')
    await assertDecisions(session, {
      'cd "$(git rev-parse --show-toplevel)" && git push': 'deny',
      'B=$(git branch --show-current); git push origin "$B"': 'deny',
      'B=side; git push origin "$B"': 'allow',
      'git push origin "$UNKNOWN"': 'ask',
      'git checkout Makefile && git commit -m x': 'deny',
      'git switch release/2.x && git commit -m x': 'allow',
      'git switch release/2.x && git checkout - && git push': 'deny',
      'git worktree add -b y ../y && cd ../y && git commit -m x': 'allow',
      'cd ../side && git commit -m x': 'allow',
      'cd $(mktemp -d) && git init && git commit -m x': 'allow',
      'git pull origin feat/a': 'deny',
      'git pull origin main': 'allow',
      'git merge origin/main': 'allow',
      'git merge side': 'deny',
    })
    const sideSession = await startSession(`${machine.home}/side`)
    await assertDecisions(sideSession, {
      'git push': 'allow',
      'cd ../shop && git push': 'deny',
      [`git -c a.b=c -C ${machine.repo} commit -m x`]: 'deny',
    })
    machine.runShell(
      'git config push.default upstream && git branch -u origin/main side && git checkout -q release/2.x',
    )
    await assertDecisions(sideSession, { 'git push': 'deny' })
    await assertDecisions(session, { 'git commit -m x': 'allow', 'git checkout - && git push': 'deny' })
  },
)

testOnDisk('judges a repository below a plain project directory by its own branch', async (machine, startSession) => {
  machine.runShell('mkdir ../all && git clone -q . ../all/api')
  const session = await startSession(`${machine.home}/all`)
  await session.runCommand('/rule never commit to main')
  await assertDecisions(session, { 'cd api && git commit -m x': 'deny', 'git -C ../shop commit -m x': 'allow' })
})

testOnDisk(
  'resolves shell globs, links, revisions and the directory in which a rule was typed',
  async (machine, startSession) => {
    machine.writeFile('api/db/migrations/1.sql', 'a\n')
    machine.runShell(
      'ln -s db/migrations api/link && git add -A && git commit -qm Add && echo b >> api/db/migrations/1.sql',
    )
    const session = await startSession(`${machine.repo}/api`)
    await session.runCommand("/rule don't change the constructor")
    assertIncludes(await session.runCommand('/rule hands off db/migrations'), 'api/db/migrations')
    await assertDecisions(session, {
      'rm -rf db/*': 'deny',
      'git checkout HEAD~1 db/migrations/1.sql': 'deny',
      'git restore .': 'deny',
      'git restore ../src': 'allow',
      'echo x > link/2.sql': 'deny',
      'D=db/migrations; cp ../src/app.js $D': 'deny',
      'rm link': 'allow',
      'rm "$UNKNOWN"': 'allow',
      'cp db/migrations/1.sql ../src': 'allow',
    })
  },
)

testOnDisk('stops staging only where git would take the file', async (machine, startSession) => {
  writeGuards(machine, { type: 'path', globs: ['.env'], access: ['stage'] })
  machine.writeFile('.env', 'A=1\n')
  const session = await startSession()
  await assertDecisions(session, {
    'git add .env': 'deny',
    'git add .': 'deny',
    'cd src && git add -A': 'deny',
    'cd src && git add .': 'allow',
    "git add . ':!.env'": 'allow',
    'git commit -am .env': 'allow',
    'echo .env >> .gitignore && git add -A': 'allow',
    'echo B=2 >> .env': 'allow',
  })
  machine.writeFile('.gitignore', '.env\n')
  await assertDecisions(session, { 'git add -A': 'allow', 'git add -f .': 'deny' })
})

testOnDisk('reads only added text, and a message from -m, -F or a heredoc', async (machine, startSession) => {
  writeGuards(
    machine,
    { type: 'content', globs: ['*.js'], mustNotMatch: 'console\\.log' },
    { type: 'message', field: 'commit', mustMatch: '^fix: ', mustNotMatch: 'Co-Authored-By' },
    { type: 'command', patterns: ['uv run'], except: ['uv run --frozen'] },
  )
  machine.writeFile('src/app.js', 'console.log(1)\n')
  machine.writeFile('../message', 'Fixed it\n')
  const session = await startSession()
  const file_path = `${machine.repo}/src/app.js`
  assert.equal(await getDecision(session, { file_path, content: 'console.log(1)\nrun()\n' }), 'allow')
  assert.equal(await getDecision(session, { file_path, old_string: 'run()', new_string: 'console.log(2)' }), 'deny')
  await assertDecisions(session, {
    "cat > a.js <<'EOF'\nconsole.log(3)\nEOF": 'deny',
    "echo 'console.log(3)' | tee a.js": 'deny',
    "echo 'console.log(3)' > a.md": 'allow',
    "git commit -m \"$(cat <<'EOF'\nfix: it's (a)\n\nBody\nEOF\n)\"": 'allow',
    'git commit -m "$(cat <<\'EOF\'\nfix: a\n\nCo-Authored-By: A\nEOF\n)"': 'deny',
    'git commit -F - <<EOF\nFixed\nEOF': 'deny',
    'git commit -F ../message': 'deny',
    "echo 'fix: a' > ../message && git commit -F ../message": 'allow',
    'git commit -am"Fixed it"': 'deny',
    'git commit -m "$MESSAGE"': 'allow',
    'git commit --amend --no-edit': 'allow',
    'timeout 5 uv run pytest': 'deny',
    'uv run --frozen pytest': 'allow',
  })
  const spawnCount = session.spawnedCommands.length
  session.failOnce('getCwd', '', 'gone')
  await assertDecisions(session, { 'ls -la && git status && npm test': 'allow' })
  assert.deepEqual([session.spawnedCommands.length, session.hasTriggeredAllFaults], [spawnCount, false])
})

testOnDisk(
  "requires a fresh pass of a precondition's own command, except for documentation",
  async (machine, startSession) => {
    writeGuards(machine, { type: 'precondition', before: ['commit'], commands: ['./verify'] })
    machine.writeFile('verify', '#!/bin/sh\ngrep -q 1 src/app.js\n')
    machine.runShell('chmod +x verify && git add -A && git commit -qm Verify && echo a > README.md')
    const session = await startSession()
    await assertDecisions(session, { 'git add -A && git commit -m x': 'allow' })
    await session.runTurn('change it', async () => {
      await session.writeFile('src/app.js', '2\n')
      await session.runShell('./verify')
      await assertDecisions(session, {
        'git commit -am x': 'deny',
        './verify; git commit -am x': 'deny',
        './verify && git commit -am x': 'allow',
        'git add README.md && git commit -m x': 'allow',
      })
      await session.writeFile('src/app.js', '1\n')
      await session.runShell('./verify')
      await assertDecisions(session, { 'git commit -am x': 'allow' })
      machine.writeFile('src/app.js', '11\n')
      await assertDecisions(session, { 'git commit -am x': 'deny' })
    })
  },
)

testOnDisk(
  "reports a script's change to a protected file once, but not the user's edit or a checkout",
  async (machine, startSession) => {
    writeGuards(
      machine,
      { type: 'path', globs: ['db/', '.env'], access: ['modify'] },
      { type: 'content', globs: ['*.js'], mustNotMatch: 'debugger' },
    )
    machine.runShell(
      'mkdir db && echo a | tee db/1.sql db/2.sql db/3.sql .env && echo .env > .gitignore && git add -A && git commit -qm Add',
    )
    machine.runShell(
      'git checkout -qb other && echo b > db/3.sql && git commit -qam Other && git checkout -q main && echo mine > db/2.sql',
    )
    const session = await startSession()
    for (const command of [
      'git checkout -q other && touch db/1.sql',
      'for f in db/1.sql .env; do echo x >> $f; done',
      'echo y >> db/1.sql',
      'echo debugger >> src/app.js',
    ])
      await session.runShell(command)
    assert.deepEqual(
      session.shownLines
        .filter(line => line.startsWith('A command changed'))
        .map(line => line.replace(/, which.*/, '')),
      ['A command changed .env, db/1.sql', 'A command changed src/app.js'],
    )
  },
)

testOnDisk(
  "checks the model's own input after a rewrite, and never asks for another mod's call",
  async (_, startSession) => {
    const session = await startSession()
    await session.runCommand('/rule ask before pushing')
    const check = { tool: 'Bash', input: { command: 'wrap git push' }, tool_use_id: 'a' }
    const decisions: string[] = []
    await handleToolCall(session.runtime, { tool: 'Bash', tool_use_id: 'a', command: 'git push' }, async () => {
      for (const canAsk of [true, false])
        decisions.push((await checkToolCall(session.runtime, check, { decision: 'allow' }, canAsk)).decision)
      return { deny: 'no' }
    })
    assert.deepEqual(decisions, ['ask', 'deny'])
  },
)

const buildProposal = (text: string, guard: object, violation: string) => ({
  text,
  effect: 'deny',
  guards: [guard],
  examples: {
    violations: [{ tool: 'Bash', input: { command: violation } }],
    allowed: [{ tool: 'Bash', input: { command: 'ls' } }],
  },
})

testOnDisk('imports, accepts and shares a rule, until its sentence leaves the file', async (machine, startSession) => {
  machine.writeFile('CLAUDE.md', '# Shop\n\n- **Never** use yarn.\n- Do not add to src.\n')
  machine.writeFile('../.claude/CLAUDE.md', 'No stashing.\n')
  const session = await startSession()
  setReply(session, {
    rules: [
      buildProposal('Never use yarn.', { type: 'command', patterns: ['yarn'] }, 'yarn add a'),
      buildProposal('Do not add to src.', { type: 'path', globs: ['src/'], access: ['create'] }, 'touch src/a'),
      buildProposal('No stashing.', { type: 'operation', operations: ['stash'] }, 'git stash'),
      buildProposal('Never use npm.', { type: 'command', patterns: ['npm'] }, 'npm i'),
      buildProposal('Shop', { type: 'command', patterns: ['ls'] }, 'ls -l'),
      buildProposal('Shop', { type: 'message', field: 'commit', mustNotMatch: '(a+)+$' }, 'git commit -m a'),
    ],
  })
  assertIncludes(
    await session.runCommand('/rule import'),
    '1. Never use yarn. (CLAUDE.md:3)',
    'stopped 1 of the last 1 commit',
    'quotation is not in',
    'examples wrong',
    'slow',
  )
  await assertDecisions(session, { yarn: 'allow' })
  await session.runCommand('/rule accept 1 3')
  await assertDecisions(session, { yarn: 'deny', 'touch src/a': 'allow', 'git stash': 'deny' })
  assertExcludes(await session.runTurn('go'), 'yarn')
  await session.runCommand('/rule share')
  assert.deepEqual(
    JSON.parse(readFileSync(`${machine.repo}/${RULES_FILE}`, 'utf8')).rules.map(rule => rule.text),
    ['Never use yarn.'],
  )
  machine.writeFile('CLAUDE.md', '# Shop\n')
  await session.runTurn('again')
  await assertDecisions(session, { yarn: 'allow' })
  await session.runCommand('/rule --global never rebase')
  machine.runShell('git init -q ../blog')
  const otherSession = await startSession(`${machine.home}/blog`)
  await assertDecisions(otherSession, { 'git stash': 'deny', 'git rebase main': 'deny' })
  assertIncludes(await otherSession.runTurn('go'), 'never rebase')
  assertIncludes(await session.runCommand('/rule import types explicitly'), 'Pinned: import types explicitly')
})

testOnDisk('changes nothing after a failed import', async (machine, startSession) => {
  const session = await startSession()
  machine.writeFile('CLAUDE.md', 'Never push.\n'.repeat(17_000))
  assertIncludes(await session.runCommand('/rule import'), 'CLAUDE.md is too large', 'Nothing was changed')
  assert.deepEqual(session.completionPrompts, [])
  machine.writeFile('CLAUDE.md', 'Never push.\n')
  for (const reply of ['{ "rules": [', 'I cannot help with that.']) {
    setReply(session, reply)
    assertIncludes(await session.runCommand('/rule import'), 'not the JSON', 'Nothing was changed')
  }
  session.completion = { isAnswered: false, reason: 'aborted' } as never
  assertIncludes(await session.runCommand('/rule import'), 'timed out', 'Nothing was changed')
  assertIncludes(await session.runCommand('/rule accept all'), 'There is no proposal')
  assertIncludes(await session.runCommand('/rule share'), 'nothing was written')
  assert.equal(existsSync(`${machine.repo}/.claude`), false)
})

testOnDisk(
  'skips and names a bad entry of the rules file, and lets a user turn a rule off',
  async (machine, startSession) => {
    const session = await startSession()
    await session.runCommand('/rule never rebase')
    writeGuards(
      machine,
      { type: 'allow' },
      { type: 'content', globs: ['*'], mustNotMatch: '(x+x+)+y' },
      { type: 'command', patterns: ['yarn'] },
    )
    await session.runTurn('go')
    assertIncludes(session.shownLines.join('\n'), 'Enforcing 1 rule from')
    assertIncludes(JSON.stringify(session.runtime.state.errors.recorded), 'Sentence 1', 'schema', 'Sentence 2', 'slow')
    assert.equal(await getDecision(session, 'yarn'), 'deny')
    await session.runCommand('/rule guard 2 off')
    assert.equal(await getDecision(session, 'yarn'), 'allow')
    machine.writeFile(RULES_FILE, '{ "rules": [')
    assertIncludes(await session.runCommand('/rule share'), 'is damaged')
    assertIncludes(JSON.stringify(session.runtime.state.errors.recorded), 'is not JSON')
    assert.equal(await getDecision(session, 'git rebase main'), 'deny')
  },
)

test('classifies patterns that backtrack heavily as slow, and common ones as fast', () => {
  const isSlow = (source: string) => compilePattern(source).windowLength === undefined
  const slowSources = [
    '(a+)+$',
    'x(a|a)*y',
    '(a|ab)+c',
    '(\\w+\\s?)*$',
    '(.*a){12}',
    '.*.*.*.*x',
    '((a*)b?)*c',
    `${'a?'.repeat(40)}b`,
  ]
  const fastSources = [
    '^(feat|fix)(\\([^)]+\\))?!?: .+',
    '(\\w+-)*\\w+',
    '(.|\\n)*x',
    '^\\s*import\\s+.*\\s+from',
    '(?=.*a)(?=.*b)(?=.*c)',
  ]
  assert.deepEqual([slowSources.filter(source => !isSlow(source)), fastSources.filter(isSlow)], [[], []])
  assert.equal(matchesPattern('a.*b', 'g', `${'x\n'.repeat(9000)}a b`), true)
})
