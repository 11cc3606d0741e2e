import assert from 'node:assert/strict'
import { testOnDisk } from '../support/disk-session.ts'
import { assertExcludes, assertIncludes } from '../support/e2e.ts'

/** Like `testOnDisk`. `mark` stores text in the project at a path, and `readStatus` returns a new session's `/now`. */
function testIdentity(title, body) {
  testOnDisk(title, async (machine, startSession) => {
    const runCommands = async (path, ...lines) => {
      const session = await startSession(machine.runShell(`cd ${path} && pwd`).trim())
      const outputs = []
      for (const line of lines) outputs.push(await session.runCommand(line))
      await session.end('other')
      return outputs.join('\n')
    }
    await body({
      machine,
      startSession,
      runCommands,
      mark: path => runCommands(path, '/now start WALRUS'),
      readStatus: path => runCommands(path, '/now'),
    })
  })
}

for (const isOriginalOpened of [false, true])
  testIdentity(
    `gives a second copy of a starter nothing of a deleted first copy (starter opened: ${isOriginalOpened})`,
    async ({ machine, mark, readStatus }) => {
      if (isOriginalOpened) await readStatus('.')
      machine.runShell('cp -a . ../acme')
      await mark('../acme')
      assertIncludes(await readStatus('../acme'), 'WALRUS')
      machine.runShell('rm -rf ../acme && cp -a . ../beta')
      assertExcludes((await readStatus('../beta')) + (await readStatus('.')), 'WALRUS')
    },
  )

testIdentity('keeps the records after garbage collection and a move', async ({ machine, mark, readStatus }) => {
  machine.runShell('cp -a . ../acme && rm -f ../acme/.git/description')
  await mark('../acme')
  machine.runShell('git -C ../acme reflog expire --expire=now --all && git -C ../acme gc -q')
  assertIncludes(await readStatus('../acme'), 'WALRUS')
  machine.runShell('mv ../acme ../moved && cp -a . ../acme')
  assertIncludes(await readStatus('../moved'), 'WALRUS')
  assertExcludes(await readStatus('../acme'), 'WALRUS')
})

testIdentity(
  "treats a clone in a deleted directory's place as a new project, and keeps the journal off",
  async ({ machine, runCommands }) => {
    machine.runShell('mkdir ../plain && echo x > ../plain/file')
    await runCommands('../plain', '/now start WALRUS', '/journal off')
    machine.runShell('rm -rf ../plain && git clone -q . ../plain')
    assertExcludes(await runCommands('../plain', '/now'), 'WALRUS')
    assert.equal(machine.runShell(`grep -rlE '"isJournalOff": ?true' ${machine.home} | wc -l`).trim(), '2')
  },
)

testIdentity(
  'keeps the records of a plain directory that becomes a repository',
  async ({ machine, mark, readStatus }) => {
    machine.runShell('mkdir ../plain && echo x > ../plain/file')
    await mark('../plain')
    machine.runShell('git init -q -b main ../plain')
    assertIncludes(await readStatus('../plain'), 'WALRUS')
  },
)

testIdentity(
  'separates the directories below a repository at home, which ignores the records',
  async ({ machine, mark, readStatus }) => {
    machine.runShell('git init -q && mkdir acme beta', machine.home)
    await mark(`${machine.home}/acme`)
    assertExcludes(await readStatus(`${machine.home}/beta`), 'WALRUS')
    assertIncludes(await readStatus(`${machine.home}/acme`), 'WALRUS')
    assertExcludes(machine.runShell('git status --porcelain -uall', machine.home), 'acme-')
  },
)

testIdentity('gives sessions that start together one project', async ({ machine, startSession }) => {
  const sessions = await Promise.all([startSession(), startSession(), startSession()])
  const ids = sessions.map(({ runtime }) => runtime.project.manifests.current.id)
  assert.deepEqual(ids, Array(3).fill(machine.runShell('cat .git/nowband-id').trim()))
})

testIdentity(
  'exchanges the records of a re-initialized repository on /now relink',
  async ({ machine, mark, runCommands, readStatus }) => {
    assertIncludes(await runCommands('.', '/now relink'), 'No other project')
    await mark('.')
    machine.runShell('rm -rf .git && git init -q -b main')
    assertExcludes(await runCommands('.', '/now', '/now start NARWHAL'), 'WALRUS')
    assertIncludes(await runCommands('.', '/now relink', '/now'), 'WALRUS')
    assertIncludes(await readStatus('.'), 'WALRUS')
    await runCommands('.', '/now relink')
    assertIncludes(await readStatus('.'), 'NARWHAL')
  },
)
