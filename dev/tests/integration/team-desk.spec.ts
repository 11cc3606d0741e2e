import assert from 'node:assert/strict'
import { adoptNoteSteps, getCursorFingerprint } from '../../../hooks/effects/note-steps.ts'
import { testOnDisk } from '../support/disk-session.ts'
import { assertExcludes, assertIncludes } from '../support/e2e.ts'

const NOW_FILE = '# NOW\n<!-- nowband -->\n\n## Active thread\n\n**Billing**\n\n- [ ] send invoices\n'
const COMMIT_AS_USER = 'git add -A && git commit -qm Desk'
const COMMIT_AS_TEAMMATE = `echo >> NOW.md && ${COMMIT_AS_USER} --author "Sam <sam@example.test>"`

const readThread = async session => (await session.runJsonCommand('/now')).thread

testOnDisk("keeps the cursor and a note's steps private if a teammate committed NOW.md", async (machine, start) => {
  machine.writeFile('NOW.md', NOW_FILE)
  machine.runShell(COMMIT_AS_TEAMMATE)
  const session = await start()
  assertIncludes(await session.runCommand('/now'), "NOW.md is the team's")
  await session.runCommand('/now start Coupons')
  await session.runCommand('/idea gift cards')
  const cursor = getCursorFingerprint(session.runtime.state.files)
  await adoptNoteSteps(session.runtime, { nextSteps: ['add jitter'], done: [], cursor } as never)
  assertExcludes(await session.runTurn('hello'), 'Billing', 'send invoices')
  const { thread, steps, isDeskAbsent } = await session.runJsonCommand('/now')
  assert.deepEqual([thread, steps, isDeskAbsent], ['Coupons', ['add jitter'], false])
  assert.equal(machine.runShell('git status --porcelain'), '')
  assert.equal(session.spawnedCommands.filter(command => command.includes('%ae')).length, 1)
})

for (const [name, script] of [
  ['untracked', 'true'],
  ['staged before the first commit', 'git checkout -q --orphan new && git add -A'],
  ['last committed by the user', `${COMMIT_AS_TEAMMATE} && echo >> NOW.md && ${COMMIT_AS_USER}`],
])
  testOnDisk(`uses a NOW.md that is ${name}, until a teammate commits it`, async (machine, startSession) => {
    machine.writeFile('NOW.md', NOW_FILE)
    machine.runShell(script)
    const session = await startSession()
    assertExcludes(await session.runCommand('/now'), "team's", 'could not')
    assert.equal(await readThread(session), 'Billing')
    session.spawnedCommands.length = 0
    await session.runCommand('/now done')
    assertExcludes(session.spawnedCommands.join('\n'), 'ls-files', '%ae')
    machine.runShell(COMMIT_AS_TEAMMATE)
    const { thread, isDeskAbsent } = await session.runJsonCommand('/now')
    assert.deepEqual([thread, isDeskAbsent], [null, false])
  })

testOnDisk("adopts the team's NOW.md on /now init, and queues the private thread", async (machine, startSession) => {
  machine.writeFile('NOW.md', NOW_FILE)
  machine.runShell(COMMIT_AS_TEAMMATE)
  const session = await startSession()
  await session.runCommand('/now start Coupons')
  await session.runCommand('/now init')
  machine.runShell(COMMIT_AS_TEAMMATE)
  const { thread, queue, flags } = await session.runJsonCommand('/now')
  assert.deepEqual([thread, queue, flags], ['Billing', ['Coupons'], []])
})

testOnDisk('keeps the repo desk of a 0.2.0 user, whoever committed it', async (machine, startSession) => {
  const { recordsDirectory } = (await startSession()).runtime.project
  machine.writeFile(`${recordsDirectory}/desk/in-repo`, '')
  machine.writeFile('NOW.md', NOW_FILE)
  machine.runShell(COMMIT_AS_TEAMMATE)
  const session = await startSession()
  assert.equal(await readThread(session), 'Billing')
  assertExcludes(session.spawnedCommands.join('\n'), '%ae')
})
