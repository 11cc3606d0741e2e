import assert from 'node:assert/strict'
import { refreshBand } from '../../../hooks/effects/session.ts'
import { assertExcludes, assertIncludes, countOccurrences, extractFence } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'

const PICKUP_MARKER = 'nowband pickup'

async function startHandedOffSession(createSession) {
  const session = await createSession().start()
  await session.runCommand('/rule Reply in bullets')
  await session.runTurn('never use sudo')
  await session.runCommand('/ndz handoff')
  return session
}

testInMemory('sends a pickup with the next request after the host rejects it', async createSession => {
  const session = await startHandedOffSession(createSession)
  session.failOnce('append', PICKUP_MARKER, 'refused')
  const firstConversation = await session.runTurn('go on', async () => {
    assertIncludes(
      await session.runCommand('/now brief').then(() => session.shownLines.join()),
      'Nothing that was sent',
    )
    await session.callTool('Read', { file_path: '/shop/a.ts' })
  })
  assertExcludes(firstConversation, PICKUP_MARKER)
  const secondConversation = await session.runTurn('and on')
  assert.equal(countOccurrences(secondConversation, PICKUP_MARKER), 1)
  assertIncludes(secondConversation, 'Add jitter', 'Reply in bullets')
})

testInMemory(
  'never sends or stores a prompt that another plugin drops, and keeps the reminder pending',
  async (createSession, machine) => {
    const session = await createSession().start()
    await session.runTurn('first')
    await session.runCommand('/rule Reply in bullets')
    await machine.runUntilIdle(session.submit('dropped MARKER', 'Not today'))
    const conversation = await session.runTurn('second')
    assert.equal(countOccurrences(conversation, 'Reply in bullets'), 1)
    assertExcludes(conversation, PICKUP_MARKER, 'compacted')
    await session.runCommand('/ndz handoff')
    assertExcludes((await session.runTurn('go on')) + machine.readAllFiles('/'), 'MARKER')
  },
)

testInMemory('delivers one pickup when two callers wait concurrently for a resume', async (createSession, machine) => {
  const earlierSession = await createSession().start()
  await earlierSession.runTurn('never use sudo')
  const session = await createSession().start()
  await session.runTurn('another conversation')
  await machine.runUntilIdle(session.end('resume'))
  const releaseStall = session.stallOnce('readTranscriptState')
  // The resumed conversation was compacted, so none of its messages remain.
  Object.assign(session, { id: earlierSession.id, transcriptState: earlierSession.transcriptState })
  refreshBand(session.runtime)
  const submission = session.submit('go on')
  await machine.runUntilIdle()
  releaseStall()
  await machine.runUntilIdle(submission)
  assert.equal(countOccurrences(session.conversation, PICKUP_MARKER), 1)
  assert.equal(extractFence(session.conversation, 'said'), '[answered] never use sudo')
})

testInMemory(
  'reports a note that fails after a clear, and sends the pickup without it',
  async (createSession, machine) => {
    const session = await createSession().start()
    await session.runTurn('never use sudo', () => session.callTool('Write', { file_path: '/shop/a.ts' }))
    const releaseStall = session.stallOnce('fork')
    session.reply = { isAnswered: false, reason: 'aborted' }
    await session.runCommand('/ndz handoff')
    await machine.runUntilIdle(session.end('clear'))
    assertExcludes(session.runtime.band.notice.text, 'Handed off')
    releaseStall()
    await machine.runUntilIdle()
    assertIncludes(session.runtime.band.notice.text, 'There is no note', 'interrupted')
    const conversation = await session.runTurn('go on')
    assertIncludes(conversation, PICKUP_MARKER, 'never use sudo', 'a.ts')
    assertExcludes(conversation, 'Handoff note')
  },
)

testInMemory(
  'saves a note that completes after a resume, without clearing the current conversation',
  async (createSession, machine) => {
    const session = await createSession().start()
    await session.runTurn('first')
    const releaseStall = session.stallOnce('fork')
    await session.runCommand('/ndz handoff')
    await machine.runUntilIdle(session.end('resume'))
    await session.runTurn('elsewhere')
    releaseStall()
    await machine.runUntilIdle()
    assertIncludes(machine.readAllFiles('/notes/'), 'Add jitter')
    const conversation = await session.runTurn('still here')
    assertIncludes(conversation, 'elsewhere')
    assertExcludes(conversation, 'jitter')
  },
)

testInMemory(
  'does not send a brief to the next conversation when a clear interrupts building it',
  async (createSession, machine) => {
    const session = await startHandedOffSession(createSession)
    const releaseStall = session.stallOnce('read', '/notes/')
    const submission = session.submit('go on')
    await machine.runUntilIdle()
    await machine.runUntilIdle(session.end('clear'))
    releaseStall()
    await machine.runUntilIdle(submission)
    const conversation = await session.runTurn('something new')
    assertIncludes(conversation, 'Reply in bullets')
    assertExcludes(conversation, 'sudo', PICKUP_MARKER)
  },
)

for (const { file, expected } of [
  { file: 'choices.json', expected: 'Reply in bullets' },
  { file: 'NOW.md', expected: 'Retries' },
]) {
  testInMemory(`retries a failed read of ${file}`, async createSession => {
    const earlierSession = await createSession().start()
    await earlierSession.runCommand('/rule Reply in bullets')
    await earlierSession.runCommand('/now start Retries')
    const session = createSession()
    session.failOnce('read', file, 'EIO')
    await session.start()
    assertIncludes(session.runtime.band.notice.text, file)
    assertIncludes(await session.runTurn('go'), expected)
    assertIncludes(await session.runCommand('/journal'), '09:00  go')
  })
}

testInMemory('writes shared journal lines with the next turn after a failed write', async (createSession, machine) => {
  const session = await createSession().start()
  await session.runCommand('/journal share')
  for (const _ of [1, 2]) session.failOnce('writeIfVersion', '/shop/journal/2027', 'EIO')
  await session.runTurn('first')
  assert.equal(machine.readAllFiles('/shop/journal/2027'), '')
  await session.runTurn('second')
  assert.deepEqual(machine.readAllFiles('/shop/journal/2027').match(/USER '\w+'/g), ["USER 'first'", "USER 'second'"])
})

testInMemory('starts without git on a branch with a non-ASCII name', async (createSession, machine) => {
  machine.write('/shop/.git/HEAD', 'ref: refs/heads/größe\n')
  const session = await createSession().start()
  assert.equal(session.runtime.state.files.head.branch, 'größe')
  assertIncludes(await session.runCommand('/now start Retries'), 'Now: Retries')
  assertIncludes(session.runtime.band.notice.text, 'git could not be started')
})

testInMemory("erases this session's history when another session runs /now forget", async (createSession, machine) => {
  const session = await startHandedOffSession(createSession)
  await session.runTurn('go on')
  await session.runCommand('/now note sudo is a dead end')
  assertIncludes(await session.runCommand('/now brief'), 'sudo')
  await (await createSession().start()).runCommand('/now forget yes')
  for (const line of ['/now brief', '/rule', '/journal', '/now', '/ndz note', '/recall dead end'])
    assertExcludes(await session.runCommand(line), 'sudo', 'fixed delay')
  session.messages.clear()
  assertExcludes(
    (await session.runTurn('after a compaction')) + machine.readAllFiles('/') + JSON.stringify(session.transcriptState),
    'sudo',
  )
})

testInMemory(
  'reports an unreadable NOW.md and a read-only records directory once each',
  async (createSession, machine) => {
    await (await createSession().start()).runCommand('/now start Retries')
    const session = createSession()
    session.failOnce('read', 'NOW.md', 'EACCES')
    await session.start({ isInteractive: false })
    for (const _ of [1, 2, 3, 4, 5, 6]) session.failOnce('write', '/home/', 'EACCES')
    for (const prompt of ['one', 'two', 'three', 'four']) await session.runTurn(prompt)
    assert.deepEqual(
      session.shownLines.map(line => /could not (read|write) .*EACCES/.exec(line)?.[1]),
      ['read', 'write'],
    )
    assert.equal(countOccurrences(machine.readAllFiles('/journal/'), 'USER'), 4)
  },
)

testInMemory(
  "picks up the session's own note, and preserves another session's note",
  async (createSession, machine) => {
    const sessions = { alpha: await createSession().start(), beta: await createSession().start() }
    for (const [name, session] of Object.entries(sessions)) {
      await session.runTurn('work')
      session.reply = { isAnswered: true, text: `## Next steps\n1. Finish ${name}` }
      await session.runCommand('/ndz save')
    }
    await machine.runUntilIdle(sessions.alpha.end('clear'))
    const conversation = await sessions.alpha.runTurn('go on')
    assertIncludes(conversation, 'Finish alpha')
    assertExcludes(conversation, 'Finish beta')
    assertIncludes(machine.readAllFiles('/notes/'), 'Finish alpha', 'Finish beta')
  },
)

testInMemory('archives a user-written NOTES.md when notes: repo replaces it', async (createSession, machine) => {
  machine.write('/shop/NOTES.md', '# shop: no thread (4)\n\n## Next steps\n1. Written by hand\n')
  const session = await createSession().start({ isInteractive: false, options: { notes: 'repo' } })
  await session.runTurn('work')
  await session.runCommand('/ndz save')
  assertIncludes(machine.read('/shop/NOTES.md'), 'shop: no thread (5)')
  assertIncludes(await session.runCommand('/recall hand'), 'Written by hand')
})

testInMemory('detects ships and background commands in PowerShell tool calls', async createSession => {
  const session = await createSession().start()
  await session.runTurn('ship it', async () => {
    await session.callTool('PowerShell', { command: 'Set-Location src; git push' }, { result: { stdout: '' } })
    const job = { command: 'dotnet test', tool_use_id: 'use1' }
    await session.callTool('PowerShell', job, { result: { backgroundTaskId: 'job1' } })
  })
  assert.deepEqual(
    session.runtime.state.turns.background.map(({ shell, command }) => [shell, command]),
    [['powershell', 'dotnet test']],
  )
  assert.equal((await session.runJsonCommand('/drift')).today.ships.push, 1)
})

for (const subjects of [
  ['One', 'Two'],
  ['One', 'Two', 'Three'],
]) {
  testInMemory(
    `counts each of ${subjects.length} git commit -q calls once when all precede the first reflog read`,
    async (createSession, machine) => {
      machine.write('/shop/.git/HEAD', 'ref: refs/heads/main\n')
      const session = await createSession().start()
      await session.runTurn('commit each part', async () => {
        const releaseStall = session.stallOnce('stat', 'logs/HEAD')
        for (const [index, subject] of subjects.entries()) {
          const [previousSha, sha] = [index, index + 1].map(digit => String(digit).repeat(40))
          const reflogLine = `${previousSha} ${sha} Dev <dev@example.test> ${Math.floor(machine.now / 1000)} +0000\tcommit: ${subject}\n`
          machine.write('/shop/.git/logs/HEAD', machine.read('/shop/.git/logs/HEAD') + reflogLine)
          await session.callTool('Bash', { command: `git commit -qm ${subject}` }, { result: { stdout: '' } })
        }
        releaseStall()
      })
      assert.equal((await session.runJsonCommand('/drift')).today.ships.commit, subjects.length)
      assert.deepEqual(session.runtime.state.progress.work.ships.map(ship => ship.subject).sort(), subjects.toSorted())
    },
  )
}

testInMemory('does not mask a note that only mentions a private key header', async (createSession, machine) => {
  const session = await createSession().start()
  const mention = `The parser rejects files that start with ${['-----BEGIN', 'RSA', 'PRIVATE', 'KEY-----'].join(' ')} today.`
  session.reply = { isAnswered: true, text: `## Dead ends\n- ${mention}\n\n## Next steps\n1. Accept both headers.\n` }
  await session.runTurn('go')
  await session.runCommand('/ndz save')
  assertIncludes(machine.readAllFiles('/notes/'), mention, '1. Accept both headers.')
})
