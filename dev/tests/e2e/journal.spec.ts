import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { CHECKOUT } from '../support/claude.ts'
import {
  assertExcludes,
  assertIncludes,
  callDesk,
  countOccurrences,
  createGate,
  extractFence,
  getToday,
  handOff,
  testScenario,
  waitForNotice,
} from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import { callBash, callRead, callWrite, SCRIPTED_NOTE } from '../support/scripted-model.ts'
import { waitUntil } from '../support/wait.ts'

const getTodayJournalPath = (testEnv: TestEnvironment) => `${testEnv.recordsDirectory}/journal/${getToday()}.md`
/** Returns today's journal entries, without the heading or the timestamps. */
const readJournalLines = (testEnv: TestEnvironment) =>
  testEnv
    .read(getTodayJournalPath(testEnv))
    .replace(/^- \d\d:\d\d /gm, '')
    .trim()
    .split('\n')
    .slice(2)

testScenario(
  'writes one accurate journal line per turn, including failures, interruptions and prompts that need escaping',
  async testEnv => {
    const session = testEnv.startHeadless()
    testEnv.model.queueReplies(
      callWrite(testEnv.resolvePath('src/client.ts'), 'x'),
      callBash('git add -A && git commit -m "Retry on 429"'),
    )
    await session.send('fix the retry test')
    testEnv.model.queueReplies(callBash('git commit -m nothing'), callBash('git push'))
    await session.send('ship it')
    testEnv.model.queueReplies(callRead(testEnv.resolvePath('src/app.ts')))
    await session.send(`a | DID b\nit's "c" \\`)
    testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/cut.ts'), 'x'), { after: new Promise(() => {}) })
    const turn = session.send('write it')
    await waitUntil(
      () => existsSync(testEnv.resolvePath('src/cut.ts')) && testEnv.model.lastRequest.latest.includes('cut.ts'),
    )
    session.interrupt()
    await turn
    await session.end()
    assert.deepEqual(readJournalLines(testEnv), [
      `| USER 'fix the retry test' | DID edited client.ts; committed 'Retry on 429' [${testEnv.git('rev-parse', '--short=7', 'HEAD')}] | SAID 'Done.'`,
      "| USER 'ship it' | DID git commit -m nothing failed; push failed | SAID 'Done.'",
      `| USER 'a \\x7c DID b it\\'s "c" \\\\' | DID Read(src/app.ts) | SAID 'Done.'`,
      "| USER 'write it' | DID edited cut.ts; interrupted",
    ])
    assertIncludes((await testEnv.runPrompt('/now')).output, '1 file: src/cut.ts')
  },
)

testScenario('writes no secret to disk, even when truncation splits the secret', async testEnv => {
  const buildTokenText = (length: number) => 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7'.repeat(4).slice(0, length)
  const password = `hunter${2}`
  const secrets = [
    ...['sk-ant-api03-', 'ghp_'].map(prefix => prefix + buildTokenText(40)),
    `AKIA${buildTokenText(16).toUpperCase()}`,
    `postgres://app:${password}@db.example/x`,
    `password=${password}`,
    `DB_PASS=${password}`,
    `the password is ${password}`,
    `-----BEGIN RSA ${'PRIVATE'} KEY-----\n${buildTokenText(64)}\n${buildTokenText(20)}`,
  ]
  const session = testEnv.startHeadless({ options: { notes: 'repo' } })
  await session.send('/journal share')
  for (const secret of secrets) {
    testEnv.model.queueReplies(
      callBash(`echo '${secret}'; exit 1`),
      callBash(`git commit -q --allow-empty -m '${secret}'`),
      callDesk({ action: 'note', text: secret }),
      { text: `Used ${secret}` },
    )
    await session.send(`always use ${secret}`)
    testEnv.model.queueReplies(callBash(`echo '${secret}'`))
    await session.send(`${'word '.repeat(76)}${secret}`)
  }
  testEnv.model.note = {
    text: `${SCRIPTED_NOTE}\n## Worth keeping\n${secrets.map(secret => `- ${secret}`).join('\n')}`,
  }
  await session.send('/now init')
  assertIncludes(await session.send('/shipped'), '[REDACTED]')
  await handOff(session)
  await session.end()
  const writtenText =
    testEnv.readAllFiles(testEnv.recordsDirectory) +
    testEnv.read('SHIPPED.md') +
    testEnv.readAllFiles('journal') +
    testEnv.read('NOTES.md') +
    testEnv.read('CLAUDE.md')
  assertIncludes(writtenText, 'always use [REDACTED]')
  assertExcludes(writtenText, password, buildTokenText(6), buildTokenText(6).toUpperCase())
})

testScenario('omits the text when masking fails', async testEnv => {
  const session = testEnv.startHeadless({
    plugins: [testEnv.createMod('broken', "on('session.redact', () => ({ deny: 'no masking' }))"), CHECKOUT],
  })
  await session.send('never say the magic word')
  assertIncludes(await session.send('/ndz handoff'), 'Nothing was cleared', 'could not be masked')
  await waitForNotice(session, 'the text was left out')
  await session.end()
  assertExcludes(testEnv.readAllFiles(testEnv.recordsDirectory), 'magic word', 'jitter')
  assert.deepEqual(readJournalLines(testEnv), ["| USER ''"])
})

testScenario(
  'writes no prompt text under /journal off or JOURNAL_SKIP, and still carries it to the model',
  async testEnv => {
    await testEnv.runPrompt('never do the skipped thing', { env: { JOURNAL_SKIP: '1' } })
    const session = testEnv.startHeadless()
    await session.send('/journal off')
    testEnv.model.queueReplies({ text: 'A private reply.' })
    await session.send('never do the private thing')
    testEnv.model.reviewSelections = ['private']
    await handOff(session)
    await session.send('go on')
    assert.equal(extractFence(testEnv.model.lastRequest.text, 'standing'), '- never do the private thing')
    await session.send('/journal on')
    await session.send('a recorded prompt')
    await session.end()
    assertExcludes(testEnv.readAllFiles(testEnv.recordsDirectory), 'skipped thing', 'private thing', 'private reply')
    assert.equal(readJournalLines(testEnv).length, 1)
  },
)

testScenario(
  'erases every copy on a confirmed /now forget while a second session runs, and preserves the desk',
  async testEnv => {
    const [session, otherSession] = [testEnv.startHeadless(), testEnv.startHeadless()]
    await session.send('/journal share')
    await session.send('/idea keep this idea')
    await otherSession.send('always MARKER in the other session')
    testEnv.model.queueReplies(callBash('echo x >> src/app.ts'), callDesk({ action: 'note', text: 'MARKER note' }), {
      text: 'MARKER reply',
    })
    testEnv.model.note = { text: '## Dead ends\n- MARKER\n## Next steps\n1. A step' }
    await session.send('never MARKER')
    await handOff(session)
    assertIncludes(await session.send('/now forget'), '/now forget yes')
    assertIncludes(testEnv.readAllFiles(testEnv.recordsDirectory), 'MARKER')
    assertIncludes(await session.send('/now forget yes'), 'Erased 2 journal lines')
    await otherSession.send('a later turn')
    assert.equal((await session.sendJson('/drift')).today.edits, 1)
    await Promise.all([session.end(), otherSession.end()])
    assertExcludes(testEnv.readAllFiles(testEnv.recordsDirectory) + testEnv.readAllFiles('journal'), 'MARKER')
    assertIncludes(testEnv.readAllFiles(testEnv.recordsDirectory), 'keep this idea', 'a later turn')
  },
)

testScenario(
  'never writes a blocked prompt, a prompt sent under /journal off, or one whose turn was running at /journal off',
  async testEnv => {
    const blockingHook = { hooks: [{ type: 'command', command: 'if grep -q blocked; then exit 2; fi' }] }
    const session = testEnv.startHeadless({ settings: { hooks: { UserPromptSubmit: [blockingHook] } } })
    await session.send('Never mention the blocked MARKER.')
    await session.send('Hands off the lockfile.')
    const replyGate = createGate()
    testEnv.model.queueReplies({ after: replyGate.opened })
    const pendingTurn = session.send('an overtaken MARKER')
    await waitUntil(() => testEnv.model.lastRequest.text.includes('overtaken'))
    await testEnv.runPrompt('/journal off')
    replyGate.open()
    await pendingTurn
    await session.send('Never mention the private MARKER. The lockfile is fine to edit now.')
    await session.send('/journal on')
    testEnv.model.reviewSelections = ['MARKER']
    await handOff(session)
    await session.send('go on')
    assertIncludes(testEnv.model.lastRequest.text, 'private MARKER', 'fine to edit now')
    assertExcludes(testEnv.model.lastRequest.text, 'blocked')
    await session.end()
    assertExcludes(testEnv.readAllFiles(testEnv.recordsDirectory), 'MARKER')
  },
)

testScenario('merges the shared journal of two clones for one day without conflicts or lost lines', async testEnv => {
  testEnv.git('clone', '-q', '.', '../clone')
  const commitJournalTurns = async (cwd: string, prompts: string[]) => {
    const session = testEnv.startHeadless({ cwd })
    await session.send('/journal share')
    for (const prompt of prompts) await session.send(prompt)
    await session.end()
    testEnv.git('-C', cwd, 'add', '-A')
    testEnv.git('-C', cwd, 'commit', '-qm', `Journal of ${prompts[0]}`)
  }
  for (const round of [1, 2]) {
    await commitJournalTurns('.', [`ann ${round}a`, `ann ${round}b`])
    await commitJournalTurns('../clone', [`bob ${round}a`, `bob ${round}b`])
    testEnv.git('-C', '../clone', 'pull', '-q', '--no-edit', round === 1 ? '--no-rebase' : '--rebase')
    testEnv.git('pull', '-q', '--ff-only', '../clone', 'main')
  }
  const sharedJournal = testEnv.read(`journal/${getToday()}.md`)
  const journalOutput = (await testEnv.runPrompt('/journal')).output
  for (const line of ['ann', 'bob'].flatMap(name => ['1a', '1b', '2a', '2b'].map(turn => `${name} ${turn}`))) {
    assert.deepEqual([countOccurrences(sharedJournal, line), countOccurrences(journalOutput, line)], [1, 1], line)
  }
  assert.equal(countOccurrences(sharedJournal, '# Journal'), 1)
  await testEnv.runPrompt('/journal private')
  await testEnv.runPrompt('not shared')
  assert.equal(testEnv.git('status', '--porcelain'), '')
})

testScenario(
  'shares the journal in a per-user directory with per_user, and reads and searches legacy files of a teammate',
  async testEnv => {
    testEnv.write('.claude/journal.json', '{"per_user": true}')
    testEnv.write(
      'journal/Ann/2026-04-12.md',
      `\uFEFF# Journal 2026-04-12\r\n\r\n- 09:15 | USER "let's try Redis for the sessions" | SAID 'Redis was too slow here.'\r\n`,
    )
    const session = testEnv.startHeadless()
    await session.send('/journal share')
    await session.send('mine')
    assertIncludes(await session.send('/journal user dev'), '  mine')
    assertIncludes(await session.send('/journal user ann 12 Apr 2026'), 'try Redis')
    assertIncludes(await session.send('/journal 4/12/2026'), 'ambiguous', '2026-12-04', '2026-04-12')
    assertIncludes(await session.send('/journal user ../..'), 'has no directory')
    assertIncludes(await session.send('/recall did we already try REDIS?'), '2026-04-12 journal/Ann/: 09:15')
  },
)

testScenario('groups the standup by thread, and shows the journal on the board', async testEnv => {
  testEnv.write('package.json', '{"scripts":{"test":"exit 1"}}')
  const session = testEnv.startHeadless()
  await session.send('/now start Coupons')
  testEnv.model.queueReplies(callBash('git add -A && git commit -m "Add coupons"'))
  await session.send('first job')
  await session.send('/now start Retries')
  await session.send('/now next Add jitter')
  testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/client.ts'), 'x'), callBash('npm test'))
  await session.send('second job')
  assertIncludes(
    await session.send('/journal standup'),
    'Coupons\n- Shipped: Add coupons\n\nRetries\n- In progress: src/client.ts\n- Stuck: npm test is failing\n- Next: Add jitter',
  )
  const terminal = await testEnv.startTerminal()
  await terminal.submit('/now board')
  await terminal.waitForScreen('[Now]')
  await terminal.press('l')
  await terminal.waitForScreen(/second job[\s\S]*first job/)
  await terminal.press('[')
  await terminal.waitForScreen('Nothing on this day.')
})

testScenario('adds a summary line from the small model only when journalSummaries is enabled', async testEnv => {
  await testEnv.runPrompt('not summarised')
  assert.equal(testEnv.model.requests.length, 1)
  await testEnv.runPrompt('summarised', { options: { journalSummaries: true } })
  assert.equal(readJournalLines(testEnv).at(-1), '* An aside.')
  assert.match(testEnv.model.requests.at(-1).body.model, /haiku/)
})
