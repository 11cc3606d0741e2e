import assert from 'node:assert/strict'
import { pressBandButton } from '../../../hooks/commands/buttons.ts'
import { assertExcludes, assertIncludes, extractFence } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'

const HOUR_MS = 3_600_000

/** Runs a turn and a handoff whose note is `text`. Returns the resulting steps. */
async function runHandoff(session, text: string) {
  session.reply = { isAnswered: true, text }
  await session.runTurn('work')
  await session.runCommand('/handoff')
  return (await session.runJsonCommand('/now')).steps
}

testInMemory(
  "replaces the previous note's steps with the new note's, first in the list, as one undoable change",
  async createSession => {
    const session = await createSession().start()
    for (const line of [
      'start Retries',
      'then write the test',
      'then test',
      'then tell support',
      'then update the docs',
    ])
      await session.runCommand(`/now ${line}`)
    const doneSection = '## Done this session\n- Write the test.\n- test harness added\n- tell support (not yet sent)\n'
    const firstSteps = await runHandoff(
      session,
      `${doneSection}## Next steps\n1. Add jitter\n2. Update the docs.\n3. Cap the tries`,
    )
    assert.deepEqual(firstSteps, ['Add jitter', 'update the docs', 'Cap the tries', 'test', 'tell support'])
    assertIncludes(session.forks[0].prompt, '- write the test')
    assert.deepEqual([session.runtime.band.next, session.suggestions], ['Add jitter', ['Add jitter']])
    const pickup = await session.runTurn('go on')
    assertIncludes(pickup, 'Next action, from a handoff note: Add jitter', 'action "done"')
    assertExcludes(pickup, 'newer than')
    assert.deepEqual(await runHandoff(session, '## Next steps\n1. /deploy it'), [
      '/deploy it',
      'update the docs',
      'test',
      'tell support',
    ])
    assert.equal(session.suggestions.at(-1), 'Next: /deploy it')
    await session.runCommand('/now undo')
    assert.deepEqual((await session.runJsonCommand('/now')).steps, firstSteps)
  },
)

testInMemory(
  "applies a saved note's steps at the clear, unless a later turn has run",
  async (createSession, machine) => {
    for (const { hasLaterTurn, expectedNext } of [
      { hasLaterTurn: true, expectedNext: 'mine' },
      { hasLaterTurn: false, expectedNext: 'Add jitter to the backoff.' },
    ]) {
      const session = await createSession().start()
      await session.runCommand('/now next mine')
      await session.runTurn('work')
      await session.runCommand('/ndz save')
      assert.equal(session.runtime.band.next, 'mine')
      if (hasLaterTurn) await session.runTurn('more')
      await machine.runUntilIdle(session.end('clear'))
      assert.equal(session.runtime.band.next, expectedNext)
      assert.equal((await session.runTurn('go on')).includes("note's next steps are newer"), hasLaterTurn)
    }
  },
)

testInMemory(
  "sends no reminder of a note's step without a thread, and expires the step",
  async (createSession, machine) => {
    const session = await createSession().start({ options: { remindEvery: 1 } })
    await runHandoff(session, '## Next steps\n1. Add jitter')
    await session.runTurn('one')
    assertExcludes(await session.runTurn('two'), 'reminder')
    machine.now += 8 * 24 * HOUR_MS
    const laterSession = await createSession().start()
    assert.equal(laterSession.runtime.band?.next, undefined)
    assertExcludes(await laterSession.runTurn('hello'), 'Add jitter')
  },
)

testInMemory('parses a note with bold or plain-text headings', async createSession => {
  const session = await createSession().start()
  for (const heading of [
    '**Next steps**',
    '**Next Steps:**',
    '## **Next steps**',
    '__Next steps__',
    'Next steps:',
    '4. **Next steps**',
  ]) {
    const text = `Here it is.\n\n**Dead ends**\n- A fixed delay\n\n${heading}\n1. Step for ${heading.length}\n\n**Worth keeping**\n- Uses pnpm`
    assert.deepEqual(await runHandoff(session, text), [`Step for ${heading.length}`])
  }
})

testInMemory('neither clears nor saves when a note is cancelled', async (createSession, machine) => {
  const session = await createSession().start()
  await session.runTurn('work')
  const { id } = session
  const releaseStall = session.stallOnce('fork')
  await session.runCommand('/handoff')
  assert.equal(session.runtime.band.notice.button, 'cancel')
  assertIncludes(await session.startCommand('/ndz cancel'), 'Cancelled. Nothing was cleared.')
  releaseStall()
  await machine.runUntilIdle()
  assert.deepEqual([session.id, session.forks[0].signal.aborted, machine.readAllFiles('/notes/')], [id, true, ''])
  assertIncludes(await session.runCommand('/ndz cancel'), 'No note is being written')
})

testInMemory('times out a note request that gets no response', async createSession => {
  const session = await createSession().start()
  await session.runTurn('work')
  session.stallOnce('fork')
  await session.machine.runUntilIdle(session.startCommand('/handoff'), HOUR_MS)
  assertIncludes(session.runtime.band.notice.text, 'Nothing was cleared', 'did not answer within 5 minutes')
})

testInMemory('offers a clear button when the surface has no prompt box', async (createSession, machine) => {
  const session = await Object.assign(createSession(), { hasComposer: false }).start()
  await session.runTurn('work')
  session.tokens = 170_000
  await session.runTurn('more')
  assert.equal(session.runtime.band.notice.button, 'clearNow')
  await machine.runUntilIdle(pressBandButton(session.runtime, 'clearNow'))
  assertIncludes(await session.runTurn('go on'), 'was handed off', 'Add jitter')
})

testInMemory('restores an open board when the mod reloads', async createSession => {
  await (await createSession().start()).runCommand('/now next one')
  const { runtime } = await Object.assign(createSession(), { hasPane: true }).start()
  assert.deepEqual(
    runtime.state.board.rows.map(row => row.text),
    ['one'],
  )
})

/** Starts a session, runs one turn, and advances the clock by two hours. */
async function startIdleSession(
  createSession,
  { tokens = 150_000, ttl = '1h', whenIdle = 'off', isInteractive = true } = {},
) {
  const session = await createSession().start({ isInteractive, options: { whenIdle } })
  const expiresAt = session.machine.now + (ttl === '1h' ? HOUR_MS : HOUR_MS / 12)
  Object.assign(session, { tokens, cache: { isWarm: true, ttl, expiresAt, recacheTokens: tokens } })
  await session.runTurn('never use sudo')
  await session.machine.runUntilIdle(undefined, 2 * HOUR_MS)
  return session
}

testInMemory(
  'warns of a cold cache in a large conversation, and starts fresh without a model request',
  async (createSession, machine) => {
    assert.equal((await startIdleSession(createSession, { tokens: 99_000 })).runtime.band.notice, undefined)
    const session = await startIdleSession(createSession)
    assert.deepEqual(session.runtime.band.notice, {
      text: 'The cache is cold: your next prompt re-reads 150k tokens.',
      tone: 'warning',
      button: 'fresh',
    })
    assertIncludes(await session.runCommand('/ndz'), 'cold: the next prompt re-reads 150k')
    await machine.runUntilIdle(pressBandButton(session.runtime, 'fresh'))
    assertIncludes(session.runtime.band.notice.text, 'Fresh start, with no note')
    assert.equal(extractFence(await session.runTurn('go on'), 'said'), '[answered] never use sudo')
    assert.deepEqual(session.forks, [])
  },
)

testInMemory(
  'warns of a cold cache when a conversation is resumed after more than an hour',
  async (createSession, machine) => {
    const { id, transcriptState } = await startIdleSession(createSession)
    machine.now += HOUR_MS
    const resumedSession = await Object.assign(createSession(), { id, transcriptState, tokens: 150_000 }).start()
    assertIncludes(resumedSession.runtime.band.notice.text, 'The cache is cold')
  },
)

testInMemory(
  'writes one idle note, without clearing, only for a large interactive conversation with a one-hour cache',
  async createSession => {
    for (const overrides of [{ tokens: 99_000 }, { ttl: '5m' }, { isInteractive: false }, { whenIdle: 'off' }])
      assert.deepEqual((await startIdleSession(createSession, { whenIdle: 'note', ...overrides })).forks, [])
    const session = await startIdleSession(createSession, { whenIdle: 'note' })
    assert.equal(session.forks.length, 1)
    assertIncludes(session.conversation, 'never use sudo')
    assertIncludes(session.runtime.band.notice.text, 'The cache is cold', 'A note is ready')
    await session.runCommand('/ndz fresh')
    assertIncludes(await session.runTurn('go on'), 'Next action, from a handoff note: Add jitter')
    assert.equal(session.forks.length, 1)
  },
)

testInMemory(
  "does not apply a note's steps to another thread, removes them on skip, and erases them on /now forget",
  async (createSession, machine) => {
    const session = await createSession().start()
    await session.runTurn('work')
    for (const line of ['/ndz save', '/now start Other', '/now next mine']) await session.runCommand(line)
    await machine.runUntilIdle(session.end('clear'))
    assert.deepEqual([(await session.runJsonCommand('/now')).steps, session.suggestions], [['mine'], ['mine']])
    assert.deepEqual(await runHandoff(session, '## Next steps\n1. A MARKER step'), ['A MARKER step', 'mine'])
    await session.runCommand('/now resume skip')
    assertExcludes(await session.runTurn('something else'), 'MARKER')
    await session.runCommand('/now forget yes')
    assertExcludes(machine.readAllFiles('/home'), 'MARKER')
  },
)

testInMemory('writes no automatic note at the limit when the journal is off', async createSession => {
  const session = await createSession().start()
  await session.runCommand('/journal off')
  session.tokens = 170_000
  await session.runTurn('work')
  assert.deepEqual([session.forks, session.runtime.band.meter.tone], [[], 'error'])
})

const CSV_NOTE = '## Next steps\n1. Add a header\n2. Delete the old exporter\n## Open questions for the user\n- Commas?'

/** Simulates a compaction, and returns the conversation with the resulting pickup. */
async function triggerPickup(session) {
  session.messages.clear()
  return session.runTurn('go on')
}

testInMemory(
  "omits a note's ticked steps from a later pickup, and counts the turns since the note",
  async (createSession, machine) => {
    const session = await createSession().start()
    await runHandoff(session, CSV_NOTE)
    assertExcludes(await session.runTurn('commas'), 'ran after the note')
    machine.now += HOUR_MS
    await session.runCommand('/now done')
    const pickup = await triggerPickup(session)
    assertIncludes(pickup, '## Next steps\n- Delete the old exporter', '1 turn ran after the note')
    assertExcludes(pickup, 'Add a header')
    await machine.runUntilIdle(session.end('other'))
    assertIncludes(await (await createSession().start()).runTurn('morning'), '2 turns ran after the note')
  },
)

testInMemory(
  "omits the steps of an inactive thread's note, and does not offer that note",
  async (createSession, machine) => {
    const session = await createSession().start()
    await session.runCommand('/now start CSV export')
    await runHandoff(session, CSV_NOTE)
    await session.runCommand('/now start Login bug')
    const pickup = await session.runTurn('go on')
    assertIncludes(pickup, 'Active thread: Login bug', 'put aside')
    assertExcludes(pickup, 'old exporter', 'Commas?')
    await machine.runUntilIdle(session.end('other'))
    assert.equal((await createSession().start()).runtime.state.delivery.offer, undefined)
  },
)

testInMemory(
  'labels a note from another branch, and withdraws its offer after a checkout',
  async (createSession, machine) => {
    const checkOutBranch = (branch: string) => machine.write('/shop/.git/HEAD', `ref: refs/heads/${branch}\n`)
    checkOutBranch('csv')
    const session = await createSession().start()
    await runHandoff(session, CSV_NOTE)
    const otherSession = await createSession().start()
    assert.ok(otherSession.runtime.state.delivery.offer)
    checkOutBranch('hotfix')
    assertIncludes(await session.runTurn('go on'), 'The note was written on another branch.')
    assertExcludes(await otherSession.runTurn('fix the login'), 'Handoff note')
  },
)

testInMemory('hands off with no step and no automatic turn when the note has no next steps', async createSession => {
  const reply = '## Done this session\n- All of it\n## Next steps\n1. None. The task is complete.'
  const session = await createSession().start()
  assert.deepEqual(await runHandoff(session, reply), [])
  assertIncludes(await session.runTurn('hello'), 'All of it')
  const otherSession = await createSession().start({ options: { atLimit: 'continue' } })
  otherSession.reply = { isAnswered: true, text: reply }
  await otherSession.runTurn('start')
  otherSession.tokens = 190_000
  await otherSession.runTurn('work')
  assertIncludes(otherSession.runtime.band.notice.text, 'It has no next step.')
})

testInMemory("marks an unanswered prompt in a later session's pickup", async (createSession, machine) => {
  const session = await createSession().start()
  await session.runTurn('work')
  await session.runCommand('/ndz save')
  await session.runTurn('rename the tables', undefined, '')
  await machine.runUntilIdle(session.end('other'))
  assertIncludes(await (await createSession().start()).runTurn('morning'), '[not answered] rename the tables')
})

testInMemory('requests no note for /handoff cancel', async createSession => {
  const session = await createSession().start()
  await session.runTurn('work')
  assertIncludes(await session.runCommand('/handoff cancel'), 'No note is being written')
  assert.equal(session.forks.length, 0)
})
