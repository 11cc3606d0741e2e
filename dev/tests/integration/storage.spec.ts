import assert from 'node:assert/strict'
import { serializeChanges } from '../../../hooks/core/schemas/changes.ts'
import { assertExcludes, assertIncludes, countOccurrences } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'

/** Asserts that turns complete, that `cause` is shown once, and that `/now doctor` reports it. */
async function assertToleratesError(session, cause: string) {
  await session.start({ isInteractive: false })
  for (const turnNumber of [1, 2, 3]) await session.runTurn(`turn ${turnNumber}`)
  assert.equal(session.shownLines.filter(line => line.includes(cause)).length, 1, session.shownLines.join('\n'))
  assertIncludes(await session.runCommand('/now doctor'), cause)
}

for (const { line, cause } of [
  { line: '{"v":1,"kind":"edit","at":', cause: 'corrupt' },
  { line: '{"v":99,"kind":"hologram"}', cause: 'newer nowband' },
]) {
  testInMemory(`skips and preserves a log line that is reported as "${cause}"`, async (createSession, machine) => {
    const earlierSession = await createSession().start()
    await earlierSession.runTurn('earlier', () => earlierSession.callTool('Write', { file_path: '/shop/src/a.ts' }))
    const logPath = machine.findPath('/log/')
    machine.write(logPath, `${line}\n${machine.read(logPath)}`)
    const session = createSession()
    await assertToleratesError(session, cause)
    assert.equal((await session.runJsonCommand('/drift')).today.edits, 1)
    assertIncludes(machine.read(logPath), line)
  })
}

testInMemory(
  'does not overwrite damaged preferences, and records no prompts while they are damaged',
  async (createSession, machine) => {
    await (await createSession().start()).runCommand('/journal off')
    machine.write(machine.findPath('choices.json'), '{"v":1,"isJournalOff":tr')
    const session = createSession()
    await assertToleratesError(session, 'is damaged')
    assertIncludes(await session.runCommand('/rule Keep it'), 'is damaged')
    assertExcludes(machine.readAllFiles('/'), 'turn 1')
  },
)

testInMemory(
  'rebuilds a missing or truncated journal file from the log, and preserves a manually added line',
  async (createSession, machine) => {
    for (const prompt of ['one', 'two']) await (await createSession().start()).runTurn(prompt)
    const journalPath = machine.findPath('/journal/')
    const originalText = machine.read(journalPath)
    for (const damageFile of [
      () => machine.files.delete(journalPath),
      () => machine.write(journalPath, originalText.slice(0, -9)),
    ]) {
      damageFile()
      await (await createSession().start()).runCommand('/journal')
      assert.equal(machine.read(journalPath), originalText)
    }
    machine.write(journalPath, `${originalText}A thought of my own`)
    await (await createSession().start()).runTurn('three')
    assertIncludes(machine.read(journalPath), `${originalText}A thought of my own\n`, "USER 'three'")
  },
)

testInMemory('does not rewrite erased lines when an idle session ends', async (createSession, machine) => {
  await (await createSession().start()).runTurn('MARKER')
  const idleSession = await createSession().start()
  await (await createSession().start()).runCommand('/now forget yes')
  await machine.runUntilIdle(idleSession.end('other'))
  assertExcludes(machine.readAllFiles('/'), 'MARKER')
})

testInMemory(
  'recovers a file that a crashed writer truncated, but not one that the user shortened',
  async (createSession, machine) => {
    const session = await createSession().start()
    await session.runCommand('/now init')
    await session.runCommand('/now start Précis')
    const path = '/shop/NOW.md'
    const originalText = machine.read(path)
    const simulateCrashedWrite = (remainingText: string, elapsedMs: number) => {
      machine.write(
        `${session.runtime.project.recordsDirectory}/lock/dead`,
        serializeChanges([{ path, before: originalText, after: `${originalText}- [ ] more\n` }]),
      )
      machine.now += elapsedMs
      machine.write(path, remainingText)
    }
    for (const remainingText of ['', `${originalText.slice(0, originalText.indexOf('é'))}\uFFFD`]) {
      simulateCrashedWrite(remainingText, 0)
      assertIncludes(await session.runCommand('/now'), 'Précis')
      assert.equal(machine.read(path), originalText)
    }
    const shortenedText = originalText.slice(0, originalText.indexOf('## Queue'))
    simulateCrashedWrite(shortenedText, 60_000)
    await session.runCommand('/now')
    assert.equal(machine.read(path), shortenedText)

    await session.runCommand('/idea one')
    machine.write('/shop/IDEAS.md', '')
    assertIncludes(await session.runCommand('/idea'), 'No open ideas')
  },
)

for (const { method, pathPart } of [
  { method: 'resolve', pathPart: 'IDEAS.md' },
  { method: 'read', pathPart: 'IDEAS.md' },
  { method: 'writeIfVersion', pathPart: 'IDEAS.md' },
  { method: 'write', pathPart: '/tmp/' },
] as const) {
  testInMemory(
    `loses no idea and reports no error when a session stalls in ${method} beyond its lock lease`,
    async (createSession, machine) => {
      const [stalledSession, otherSession] = [await createSession().start(), await createSession().start()]
      await otherSession.runCommand('/idea first')
      const releaseStall = stalledSession.stallOnce(method, pathPart)
      const pendingOutput = stalledSession.startCommand('/idea from the sleeper')
      await machine.runUntilIdle()
      assertIncludes(await otherSession.runCommand('/idea from the other'), 'Idea captured')
      releaseStall()
      assertIncludes(await machine.runUntilIdle(pendingOutput), 'Idea captured')
      for (const idea of ['first', 'from the sleeper', 'from the other'])
        assert.equal(countOccurrences(machine.readAllFiles('IDEAS.md'), idea), 1, idea)
      assert.equal(stalledSession.runtime.state.errors.recorded.length, 0)
    },
  )
}

testInMemory('gives similarly named directories separate records directories', async createSession => {
  const recordsDirectories = new Set()
  for (const root of ['/a-b', '/a/b', '/가나', '/다라'])
    recordsDirectories.add((await Object.assign(createSession(), { root }).start()).runtime.project.recordsDirectory)
  assert.equal(recordsDirectories.size, 4)
})

testInMemory('names journal files by the local date', async (createSession, machine) => {
  for (const { timeZone, expectedDay } of [
    { timeZone: 'Etc/GMT+12', expectedDay: '2027-01-01' },
    { timeZone: 'Pacific/Kiritimati', expectedDay: '2027-01-03' },
  ]) {
    process.env.TZ = timeZone
    machine.now = Date.parse('2027-01-02T11:00Z')
    await (await Object.assign(createSession(), { root: `/${expectedDay}` }).start()).runTurn(timeZone)
    assertIncludes(machine.readAllFiles(`/journal/${expectedDay}.md`), timeZone)
  }
})

testInMemory('reports a backward clock jump once, and records every turn', async (createSession, machine) => {
  const session = await createSession().start({ isInteractive: false })
  await session.runTurn('before the jump')
  machine.now -= 26 * 36e5
  for (const turnNumber of [1, 2, 3]) await session.runTurn(`turn ${turnNumber}`)
  assert.equal(countOccurrences(session.shownLines.join(), 'clock went back'), 1)
  const { activeMs } = (await session.runJsonCommand('/drift')).today
  assert.ok(activeMs >= 0 && activeMs < 60_000)
  assert.equal(countOccurrences(machine.readAllFiles('/journal/'), 'USER'), 4)
})

testInMemory('rolls back a desk write that fails partway', async (createSession, machine) => {
  const session = await createSession().start()
  for (const line of ['/now init', '/idea the first']) await session.runCommand(line)
  const before = machine.read('/shop/IDEAS.md')
  const failStalledCall = session.stallOnce('writeIfVersion', '/shop/IDEAS.md')
  const pendingOutput = session.startCommand('/idea the second')
  await machine.runUntilIdle()
  machine.write('/shop/IDEAS.md', before.slice(0, 5))
  failStalledCall('ENOSPC')
  assertIncludes(await machine.runUntilIdle(pendingOutput), 'Nothing was saved', 'disk is full')
  assert.equal(machine.read('/shop/IDEAS.md'), before)
})

testInMemory("preserves an editor's save between nowband's read and write", async (createSession, machine) => {
  const session = await createSession().start()
  await session.runCommand('/now init')
  const releaseStall = session.stallOnce('writeIfVersion', '/shop/NOW.md')
  const pendingOutput = session.startCommand('/now next from nowband')
  await machine.runUntilIdle()
  machine.write('/shop/NOW.md', `${machine.read('/shop/NOW.md')}- [ ] from the editor\n`)
  releaseStall()
  await machine.runUntilIdle(pendingOutput)
  const { next, quick } = await session.runJsonCommand('/now')
  assert.deepEqual({ next, quick }, { next: 'from nowband', quick: ['from the editor'] })
})

testInMemory('reports a host older than 2.1.333 in one line, and writes no file', async (createSession, machine) => {
  const session = Object.assign(createSession(), { version: '2.1.99' })
  await assert.rejects(session.start(), /^Error: Needs Claude Code 2\.1\.333 or later.*$/)
  assert.equal(machine.readAllFiles('/home/'), '')
})

testInMemory('retries a write while the host holds its own lock on the file', async (createSession, machine) => {
  const session = await createSession().start()
  for (const code of ['ELOCKED', 'ELOCKED', 'EBUSY']) session.failOnce('writeIfVersion', 'IDEAS.md', code)
  assertIncludes(await session.runCommand('/idea retried'), 'Idea captured')
  assert.equal(countOccurrences(machine.readAllFiles('IDEAS.md'), 'retried'), 1)
})
