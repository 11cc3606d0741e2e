import assert from 'node:assert/strict'
import { assertExcludes, assertIncludes, countOccurrences } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'

testInMemory(
  "shows another session's thread on the band, but not in this session's brief or note",
  async (createSession, machine) => {
    const [session, otherSession] = [await createSession().start(), await createSession().start()]
    await session.runCommand('/now start Retries')
    await session.runCommand('/now next add backoff')
    await otherSession.runCommand('/now start Coupons')
    await otherSession.runCommand('/now next validate on blur')
    const conversation = (await session.runTurn('go')) + (await session.runTurn('on'))
    assertIncludes(conversation, 'Active thread: Retries', 'add backoff')
    assertExcludes(conversation, 'Coupons', 'validate')
    assertIncludes(session.runtime.band.notice.text, 'Another session', 'Retries')
    await session.runCommand('/ndz save')
    assertIncludes(machine.readAllFiles('/notes/'), '# shop: Retries (1)')

    await session.runCommand('/now start Coupons')
    assertIncludes(await session.runTurn('switch'), 'Thread: Coupons')
  },
)

testInMemory('recalls ticked steps and dropped items after they leave the desk', async createSession => {
  const session = await createSession().start()
  await session.runCommand('/now start Retries')
  for (let index = 0; index < 18; index++)
    for (const line of [`/now next ticked${index}x`, '/now done']) await session.runCommand(line)
  for (const line of ['/quick a margin', '/now move quick 1 drop', '/now finish']) await session.runCommand(line)
  for (const term of ['ticked0x', 'ticked17x', 'margin', 'Retries'])
    assert.equal(countOccurrences(await session.runCommand(`/recall ${term}`), term), 2, term)
})

testInMemory('reports, searches and imports files in third-party layouts', async (createSession, machine) => {
  machine.write('/shop/ROADMAP.md', '# Roadmap\n\n## Q1\n\n- Ship the refunds\n  behind a flag\n')
  machine.write(
    '/shop/DECISIONS.md',
    '# Decisions\n\n## ADR-001: Storage\n\nWe use SQLite.\n\n## Naming\n\nTables are plural.\n',
  )
  machine.write(
    '/shop/.claude/memory/context.md',
    '# Context\n\n**Current Task**: Move the\ndatabase\n**Next Steps**:\n- (a placeholder in brackets)\n- [/] copy the tables\n\n**Notes**: none\n',
  )
  machine.write('/shop/.claude/memory/decisions.md', '# Log\n\n## [2025-12-17] Keep cents\n\nFloats drift.\n')
  machine.write('/shop/.claude/memory/scratchpad.md', 'Some prose of my own.\n')
  const session = await createSession().start()
  assertIncludes(
    await session.runCommand('/now init'),
    'Keep cents',
    'nothing new to take in .claude/memory/scratchpad.md',
  )
  const { thread, steps } = await session.runJsonCommand('/now')
  assert.deepEqual({ thread, steps }, { thread: 'Move the database', steps: ['copy the tables'] })
  assertIncludes(await session.runCommand('/roadmap'), 'has text, but no "Next" heading')
  for (const { query, expected } of [
    { query: 'refunds', expected: 'roadmap: Ship the refunds behind a flag' },
    { query: 'sqlite', expected: 'decision: ADR-001: Storage We use SQLite.' },
    { query: 'plural', expected: 'decision: Tables are plural.' },
    { query: 'floats', expected: '2025-12-17 decision: Keep cents Floats drift.' },
  ])
    assertIncludes(await session.runCommand(`/recall ${query}`), expected)
})

testInMemory(
  'recalls a term exactly as typed, and searches a journal file larger than 4 MiB',
  async (createSession, machine) => {
    const session = await createSession().start()
    const terms = ['useAuth', 'is_on', 'myUI', 'C#', 'a.b', '--no-verify', 'v2']
    await session.runTurn(`fix ${terms.join(' and ')}`)
    for (const term of terms) assertIncludes(await session.runCommand(`/recall the ${term}`), "09:00 'fix")
    machine.write(
      `${session.runtime.project.recordsDirectory}/journal/2026-01-01.md`,
      `${`- 10:00 | USER '${'hay '.repeat(250)}'\n`.repeat(4400)}- 11:00 | USER 'needle'\n`,
    )
    assertIncludes(await session.runCommand('/recall needle'), "2026-01-01 journal: 11:00 'needle'")
  },
)

testInMemory('completes a two-file transaction that a crash interrupted', async (createSession, machine) => {
  const [crashedSession, nextSession] = [await createSession().start(), await createSession().start()]
  for (const line of ['/now start Coupons', '/now next validate', '/now start Retries'])
    await crashedSession.runCommand(line)
  crashedSession.stallOnce('writeIfVersion', 'BACKLOG.md')
  void crashedSession.startCommand('/now start Coupons')
  await machine.runUntilIdle()
  const { thread, steps, queue } = await nextSession.runJsonCommand('/now')
  assert.deepEqual({ thread, steps, queue }, { thread: 'Coupons', steps: ['validate'], queue: ['Retries'] })
})

testInMemory('keeps the rules of a non-git directory after it is renamed', async (createSession, machine) => {
  machine.write('/shop/notes.txt', 'x')
  await (await createSession().start()).runCommand('/rule Keep it')
  machine.files.set('/store/notes.txt', machine.files.get('/shop/notes.txt')).delete('/shop/notes.txt')
  const session = await Object.assign(createSession(), { root: '/store' }).start()
  assert.deepEqual((await session.runJsonCommand('/now')).rules, ['Keep it'])
})

testInMemory('stores twenty ideas with special characters verbatim', async (createSession, machine) => {
  const session = await createSession().start()
  for (const line of ['/now init', '/now start Fix (the) thing']) await session.runCommand(line)
  const originalText = machine.read('/shop/IDEAS.md')
  const text = 'costs $1.50, see $& and 27" `x` $HOME'
  for (let index = 0; index < 20; index++) await session.runCommand(`/idea ${text}`)
  assert.equal(countOccurrences(machine.read('/shop/IDEAS.md'), `(while: Fix (the) thing) ${text}\n`), 20)
  assert.equal(countOccurrences(machine.read('/shop/IDEAS.md'), '\n') - countOccurrences(originalText, '\n'), 20)
})

testInMemory(
  'reverts /now init with one undo, and keeps the imported thread on the private desk',
  async (createSession, machine) => {
    machine.write('/shop/.claude/memory/context.md', '## Current Task\nImport CSV\n')
    machine.write('/shop/.claude/memory/decisions.md', '## Use UUIDs\n\n**Date**: 2026-11-06\n')
    const session = await createSession().start()
    assertIncludes(await session.runCommand('/now init'), 'Import CSV', '2026-11-06: Use UUIDs')
    assertIncludes(machine.read('/shop/NOW.md'), 'Import CSV')
    await session.runCommand('/now undo')
    assert.equal(machine.files.has('/shop/NOW.md'), false)
    assert.equal((await session.runJsonCommand('/now')).thread, 'Import CSV')
  },
)

testInMemory('queues a thread only once, and never while it is active', async createSession => {
  const session = await createSession().start()
  for (const line of ['/now start One', '/now queue Two', '/now queue Two']) await session.runCommand(line)
  assertIncludes(await session.runCommand('/now queue One'), 'That is the active thread')
  assert.deepEqual((await session.runJsonCommand('/now')).queue, ['Two'])
})

testInMemory("does not match the journal's field labels in /recall", async createSession => {
  const session = await createSession().start()
  for (const prompt of ['fix the user profile', 'bump deps']) await session.runTurn(prompt)
  const recallOutput = await session.runCommand('/recall user')
  assertIncludes(recallOutput, 'fix the user profile', '→ replied')
  assertExcludes(recallOutput + (await session.runCommand('/recall said')), 'bump deps')
})
