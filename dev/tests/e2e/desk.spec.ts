import assert from 'node:assert/strict'
import { existsSync, rmSync, symlinkSync } from 'node:fs'
import {
  assertExcludes,
  assertIncludes,
  createGate,
  getToday,
  IS_STRESS,
  TURN_COMPLETE_PATTERN,
  testScenario,
} from '../support/e2e.ts'
import { callBash } from '../support/scripted-model.ts'
import { KEYS } from '../support/terminal.ts'
import { waitUntil } from '../support/wait.ts'

const CLAUDHD_NOW = `# NOW (read me first)
<!-- claudhd: opt-in marker (do not remove) -->

One thing at a time.

Last touched: 2020-01-01

## Active thread (only one)

Rule: finish this before you start another.

**Coupon codes**

Next physical action:

- [x] read the spec
- [ ] validate on blur

Keep each step small enough to start at once.

## Queue (in order, not now)

Things that wait their turn.

(nothing queued yet)

## Idea flow (do not open a new chat)

Capture it and go on.

## Loose ends

- Someone wrote Next physical action: and ## Queue in a review
`

testScenario(
  'edits a ClauDHD NOW.md with a BOM and CRLF without converting it, and restores it on /now undo',
  async testEnv => {
    const originalText = `\uFEFF${CLAUDHD_NOW.replaceAll('\n', '\r\n')}`
    testEnv.write('NOW.md', originalText)
    const session = testEnv.startHeadless()
    const { thread, next, queue, flags, desk } = await session.sendJson('/now')
    assert.deepEqual(
      { thread, next, queue, desk },
      { thread: 'Coupon codes', next: 'validate on blur', queue: [], desk: testEnv.repo },
    )
    assertIncludes(flags[0], 'stale')
    assert.equal((await testEnv.runPrompt('/now check')).code, 1)

    await session.send('/now next show the discount')
    const expected = originalText.replace('- [ ] validate', '- [ ] show the discount\r\n- [ ] validate')
    assert.equal(testEnv.read('NOW.md').replace(/touched: .*/, 'touched: 2020-01-01'), expected)
    assert.equal((await testEnv.runPrompt('/now check')).code, 0)
    await session.send('/now undo')
    assert.equal(testEnv.read('NOW.md'), originalText)

    await session.send('/quick a typo')
    assertIncludes(testEnv.read('NOW.md'), '## Quick fixes\r\n\r\n- [ ] a typo\r\n\r\n## Idea flow')
    testEnv.write('NOW.md', testEnv.read('NOW.md').replace('Coupon codes', 'By hand'))
    assertIncludes(await session.send('/now undo'), 'has changed since')
    await session.send('hello')
    assertIncludes(testEnv.model.lastRequest.text, 'Active thread: By hand')
  },
)

testScenario('reports the name and cause of an invalid desk file, and does not write to it', async testEnv => {
  const session = testEnv.startHeadless()
  await session.send('/now init')
  testEnv.write(`${testEnv.base}/outside.md`, '# Outside\n')
  for (const { content, expected } of [
    { content: Buffer.from('# IDEAS\n\n## Inbox\n- [ ] caf\xe9\n', 'latin1'), expected: 'is not UTF-8' },
    { content: Buffer.from('\uFEFF# IDEAS\n', 'utf16le'), expected: 'is not UTF-8' },
    {
      content: '## Inbox\n<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> side\n',
      expected: 'merge-conflict markers at line 2',
    },
    { content: 'x'.repeat(2 ** 20 + 1), expected: 'limit is 1 MiB' },
  ]) {
    testEnv.write('IDEAS.md', content)
    const originalContent = testEnv.read('IDEAS.md')
    assertIncludes(await session.send('/idea one more'), 'IDEAS.md', expected)
    assert.equal(testEnv.read('IDEAS.md'), originalContent)
  }
  rmSync(testEnv.resolvePath('IDEAS.md'))
  symlinkSync(`${testEnv.base}/outside.md`, testEnv.resolvePath('IDEAS.md'))
  assertIncludes(await session.send('/idea one more'), 'IDEAS.md', 'outside the project')
  assert.equal(testEnv.read('IDEAS.md'), '# Outside\n')

  rmSync(testEnv.resolvePath('IDEAS.md'))
  testEnv.write('docs/ideas.md', '## Inbox\n')
  symlinkSync('docs/ideas.md', testEnv.resolvePath('IDEAS.md'))
  await session.send('/idea through a link')
  assertIncludes(testEnv.read('docs/ideas.md'), 'through a link')

  testEnv.write('NOW.md', Buffer.from(`\uFEFF${CLAUDHD_NOW}`, 'utf16le'))
  assertIncludes(await session.send('/now'), 'NOW.md is not UTF-8')
  assert.equal(await session.send('the prompt still goes'), 'Done.')
})

testScenario('stores a cursor per branch, including branches with similar names', async testEnv => {
  const session = testEnv.startHeadless()
  const checkOutAndGetThread = async (...checkoutArgs: string[]) => {
    testEnv.git('checkout', '-q', ...checkoutArgs)
    return (await session.sendJson('/now')).thread
  }
  await session.send('/now start main')
  const branches = ['feat/login', 'feat-login', '로그인', '결제창']
  let inheritedThread = 'main'
  for (const branch of branches) {
    assert.equal(await checkOutAndGetThread('-b', branch), inheritedThread)
    await session.send(`/now start ${branch}`)
    inheritedThread = branch
  }
  for (const branch of ['main', ...branches]) assert.equal(await checkOutAndGetThread(branch), branch)
})

testScenario(
  'lists commits since the last session on the branch in /now, and omits the status from a headless request',
  async testEnv => {
    const firstSession = testEnv.startHeadless()
    testEnv.model.queueReplies(callBash('for n in 1 2 3 4 5 6; do echo x > src/$n.ts; done'))
    await firstSession.send('work')
    assertIncludes((await firstSession.sendJson('/now')).flags[0], '6 files')
    await firstSession.end()
    testEnv.commit('Shipped meanwhile')
    const secondSession = testEnv.startHeadless()
    // Unlike `/now`, this waits for git.
    await secondSession.send('/now check')
    assertIncludes(await secondSession.send('/now'), 'Left off', 'on main', 'Shipped meanwhile')
    await secondSession.send('hello')
    assertExcludes(testEnv.model.lastRequest.text, 'left off', 'uncommitted')
  },
)

testScenario(
  'preserves the queue, quick fixes, roadmap and decisions through /now init, which is idempotent',
  async testEnv => {
    const session = testEnv.startHeadless()
    for (const command of [
      '/now start A',
      '/now next a1',
      '/now queue C',
      '/now start B',
      '/roadmap soon',
      '/roadmap later someday',
      '/decide Use SQLite',
    ])
      await session.send(command)
    for (const fixNumber of [1, 2, 3]) assertExcludes(await session.send(`/quick fix ${fixNumber}`), 'more than')
    assertIncludes(await session.send('/quick fix 4'), 'more than 3')
    assertIncludes(await session.send('/now init'), 'Wrote NOW.md, IDEAS.md, ROADMAP.md, SHIPPED.md, DECISIONS.md')
    assertIncludes(await session.send('/now finish'), 'Finished: B', 'Now: A', 'Next: a1')
    await session.send('/now move quick 2 done')
    const totalLength = testEnv.readAllFiles('.').length
    assertIncludes(await session.send('/now init'), 'already in the repo')
    assert.equal(testEnv.readAllFiles('.').length, totalLength)
    const { queue, quick } = await session.sendJson('/now')
    assert.deepEqual({ queue, quick }, { queue: ['C'], quick: ['fix 1', 'fix 3', 'fix 4'] })
    assert.equal(await session.send('/roadmap'), 'Next\n 1. soon\nLater\n 1. someday')
    assert.equal(testEnv.read('DECISIONS.md'), `# DECISIONS\n\n## ${getToday()}: Use SQLite\n`)
    assert.equal(testEnv.git('rev-list', '--count', 'HEAD'), '1')
  },
)

testScenario('lists each commit once in /shipped across an amend, a rebase and a shallow clone', async testEnv => {
  const session = testEnv.startHeadless()
  const readShippedSubjects = (directory = '.') =>
    [...testEnv.read(`${directory}/SHIPPED.md`).matchAll(/^- (.*) \(`/gm)].map(([, subject]) => subject)
  await session.send('/now init')
  testEnv.write('.git/info/exclude', '*.md\n')
  testEnv.git('checkout', '-q', '-b', 'side')
  for (const subject of ['wip', 'wip', 'Add retries']) {
    testEnv.write('src/app.ts', `${testEnv.read('src/app.ts')}${subject}\n`)
    testEnv.commit(subject)
    await session.send('/shipped')
  }
  testEnv.git('commit', '-q', '--amend', '-m', 'Add retries with backoff')
  assert.equal(await session.send('/shipped'), 'No new commits.')
  assert.deepEqual(readShippedSubjects(), ['Add retries with backoff', 'wip', 'wip', 'First commit'])

  testEnv.git('checkout', '-q', 'main')
  testEnv.commit('On main')
  testEnv.git('rebase', '-q', 'main', 'side')
  await session.send('/shipped')
  assert.deepEqual(readShippedSubjects(), ['On main', 'Add retries with backoff', 'wip', 'wip', 'First commit'])

  testEnv.git('add', '-f', 'NOW.md', 'SHIPPED.md')
  testEnv.commit('Add the desk')
  testEnv.commit('After the marker')
  testEnv.git('clone', '-q', '--depth', '1', `file://${testEnv.repo}`, '../shallow')
  const shallowSession = testEnv.startHeadless({ cwd: '../shallow' })
  await shallowSession.send('/shipped')
  assert.deepEqual(readShippedSubjects('../shallow').slice(0, 2), ['After the marker', 'On main'])
  testEnv.git('-C', '../shallow', 'fetch', '-q', '--unshallow')
  assertIncludes(await shallowSession.send('/shipped'), 'Added 1 commit', 'Add the desk')
  assert.equal(readShippedSubjects('../shallow').length, 7)
})

testScenario(
  'imports UnseveredMemory and no-dumb-zone files in /now init, and lists their leftovers in /now doctor',
  async testEnv => {
    testEnv.write(
      '.claude/memory/context.md',
      '# Project Context\n\n## Current Task\nMigrate to Postgres\n\n## Next Steps\n1. Dump the schema\n2. [Next step]\n',
    )
    testEnv.write(
      '.claude/memory/scratchpad.md',
      '# Scratchpad\n\n## Session: 2026-12-01 10:00\n\n### Findings\n- The ORM hides a join\n\n### Blockers\n[None]\n',
    )
    testEnv.write(
      '.claude/memory/decisions.md',
      '# Decision Log\n\n## Template\n```\n## YYYY-MM-DD: Title\n```\n\n## Decisions\n\n## 2026-11-05: Drop MySQL\n**Rationale**: licences\n',
    )
    testEnv.write('NOTES.md', '# shop: Search page (3)\n\n## Next steps\n1. Debounce the box\n')
    testEnv.write(`${testEnv.home}/.claude/hooks/memory-load.sh`, '')
    testEnv.write(
      `${testEnv.home}/.claude/settings.json`,
      JSON.stringify({
        enabledPlugins: { 'drift@somewhere': true },
        hooks: { SessionEnd: [{ hooks: [{ type: 'command', command: 'true memory-save.sh' }] }] },
      }),
    )
    const originalContent = testEnv.readAllFiles('.claude')
    const session = testEnv.startHeadless()
    assertIncludes(
      await session.send('/now init'),
      'Took task "Migrate to Postgres"',
      'Took decision "2026-11-05: Drop MySQL"',
      'Took 1 scratch note',
      'Took NOTES.md',
    )
    const { thread, steps, queue } = await session.sendJson('/now')
    assert.deepEqual(
      { thread, steps, queue },
      { thread: 'Migrate to Postgres', steps: ['Dump the schema'], queue: ['Search page'] },
    )
    assertIncludes(await session.send('/recall licences'), '2026-11-05 decision: Drop MySQL')
    assertIncludes(await session.send('/now'), 'finding: The ORM hides a join')
    await session.send('/now finish')
    assertExcludes(await session.send('/now init'), 'Took')
    assert.equal(testEnv.readAllFiles('.claude'), originalContent)
    assertIncludes(
      await session.send('/now doctor'),
      'plugin drift@somewhere',
      'hook true memory-save.sh',
      'hooks/memory-load.sh',
    )
    await session.send('/now resume')
    await session.send('go')
    assertIncludes(testEnv.model.lastRequest.text, 'Debounce the box')
  },
)

testScenario(
  'disables only the conflicting command on a name collision, and stops briefs and recording on /now off',
  async testEnv => {
    testEnv.write('.claude/commands/idea.md', 'My own idea command')
    const session = testEnv.startHeadless()
    await session.send('/idea theirs')
    assertIncludes(testEnv.model.lastRequest.text, 'My own idea command')
    assertIncludes(await session.send('/now idea mine'), 'Idea captured: mine')
    assertIncludes(await session.send('/now doctor'), '/idea is taken')
    await session.send('/now start Hidden')
    await session.send('/now off')
    await session.send('never record this')
    assertExcludes(testEnv.model.lastRequest.latest, 'Hidden')
    assertIncludes(await session.send('/drift'), '/now on')
    await session.send('/now on')
    await session.end()
    assertExcludes(testEnv.readAllFiles(testEnv.recordsDirectory), 'never record this')
  },
)

testScenario('updates the band at the first key press after an external checkout', async testEnv => {
  await testEnv.runPrompt('/now start On main')
  testEnv.git('checkout', '-q', '-b', 'side')
  await testEnv.runPrompt('/now start On the side')
  const terminal = await testEnv.startTerminal()
  await terminal.waitForScreen('On the side')
  testEnv.git('checkout', '-q', 'main')
  await terminal.press('/')
  await terminal.waitForScreen('On main')
})

testScenario('renders command output literally, not as Markdown', async testEnv => {
  const terminal = await testEnv.startTerminal()
  const text = 'rename __init__ to *x* in `a.py` [see](b) <b>'
  await terminal.submit(`/idea ${text}`)
  await terminal.waitForScreen(`Idea captured: ${text}`)
})

testScenario('captures an idea during a turn without sending it to the model', async testEnv => {
  const terminal = await testEnv.startTerminal()
  const replyGate = createGate()
  testEnv.model.queueReplies({ ...callBash('true'), after: replyGate.opened })
  await terminal.submit('work')
  await waitUntil(() => testEnv.model.turns.length === 1)
  await terminal.submit('/idea a mid-turn thought')
  await terminal.waitForScreen('Idea captured: a mid-turn thought')
  assert.equal(testEnv.model.turns.length, 1)
  replyGate.open()
  await terminal.waitForScreen(TURN_COMPLETE_PATTERN)
  await terminal.submit('more')
  await waitUntil(() => testEnv.model.lastRequest.text.includes('more'))
  assertExcludes(testEnv.model.lastRequest.text, 'mid-turn thought')
})

for (const columns of IS_STRESS ? [80, 160] : [80]) {
  testScenario(`triages twenty ideas on the board by keyboard at ${columns} columns`, async testEnv => {
    await testEnv.runPrompt('/now init')
    testEnv.write(
      'IDEAS.md',
      `## Inbox\n\n${Array.from({ length: 20 }, (_, index) => `- [ ] 2027-01-01 10:00 (while: ?) idea ${index + 1}\n`).join('')}`,
    )
    const terminal = await testEnv.startTerminal({ columns })
    await terminal.submit('/now board')
    await terminal.waitForScreen('[Now]')
    await terminal.press('i')
    await terminal.waitForScreen('20 ideas to triage')
    for (const [index, key] of [...'qrfpd'.repeat(4)].entries()) {
      await terminal.press(key)
      if (key === 'd') await terminal.waitForScreen('Press d again').then(() => terminal.press(key))
      await terminal.waitForScreen(new RegExp(`: idea ${index + 1}\\b`))
    }
    await terminal.waitForScreen('0 ideas to triage, 4 parked')
    await terminal.press('n')
    await terminal.waitForScreen('No thread')
    await terminal.press(KEYS.down, '-')
    await terminal.waitForScreen('Moved up: idea 6')
    await terminal.press('s')
    await terminal.waitForScreen('Now: idea 6')
    await terminal.press('w')
    await terminal.waitForScreen('Total')
    await terminal.press('c')
    await terminal.waitForAbsence('Total')
    const { thread, queue, quick } = await testEnv.startHeadless().sendJson('/now')
    assert.deepEqual(
      { thread, queue, quick },
      { thread: 'idea 6', queue: ['idea 1', 'idea 11', 'idea 16'], quick: ['idea 3', 'idea 8', 'idea 13', 'idea 18'] },
    )
    assert.equal(testEnv.read('IDEAS.md').match(/\[.\]/g).join(''), '[~][~][~][ ][x]'.repeat(4))
    assert.ok(existsSync(testEnv.resolvePath('ROADMAP.md')))
    assert.equal(testEnv.model.requests.length, 0)
  })
}
