import assert from 'node:assert/strict'
import { globSync, readFileSync, writeFileSync } from 'node:fs'
import { waitForQueuedRecords } from '../../../hooks/effects/scheduler.ts'
import { testOnDisk } from '../support/disk-session.ts'
import { assertIncludes } from '../support/e2e.ts'

const COMMIT = 'echo 1 >> src/app.js && git commit -qam Work'
const MERGE_AND_DELETE = 'git merge -q feat && git branch -d feat'
const LABELLED_THREAD = 'Coupons (from deleted branch feat)'

async function runCommands(session, ...lines) {
  for (const line of lines) await session.runCommand(line)
}

async function readCursor(session) {
  const { thread, steps, queue } = await session.runJsonCommand('/now')
  return { thread, steps, queue }
}

/** Starts a thread on main, runs `commands` and `script` on the new branch `feat`, and checks out main. */
async function prepareBranch(machine, startSession, commands, script = COMMIT) {
  const session = await startSession()
  await runCommands(session, '/now start Coupons', '/now next parse', '/now then apply', '/now queue Refunds')
  machine.runShell('git checkout -qb feat')
  await runCommands(session, ...commands)
  machine.runShell(`${script} && git checkout -q main`)
  return session
}

const ADVANCE_MAIN =
  'git checkout -q main && touch other && git add other && git commit -qm Other && git checkout -q feat'

for (const [name, branchScript, mergeScript] of [
  ['a fast-forward', COMMIT, MERGE_AND_DELETE],
  ['a squash merge', COMMIT, 'git merge --squash feat && git commit -qm Squash && git branch -D feat'],
  ['a rebase and merge', `${COMMIT} && ${ADVANCE_MAIN} && git rebase -q main`, MERGE_AND_DELETE],
])
  testOnDisk(`ticks the step on main after ${name}, as an undoable change`, async (machine, startSession) => {
    const session = await prepareBranch(machine, startSession, ['/now done'], branchScript)
    machine.runShell(mergeScript)
    assert.deepEqual(await readCursor(session), { thread: 'Coupons', steps: ['apply'], queue: ['Refunds'] })
    await session.runCommand('/now undo')
    assert.deepEqual((await readCursor(session)).steps, ['parse', 'apply'])
  })

for (const [name, script] of [
  ['an unmerged commit', COMMIT],
  ['no commit', 'true'],
  ['an empty commit', 'git commit -q --allow-empty -m Empty'],
  ['a commit that was reset', `${COMMIT} && git reset -q --hard main`],
  ["only main's commits", `${ADVANCE_MAIN} && git merge -q main`],
  ['a commit merged only into staging', `${COMMIT} && git checkout -qb staging main && git merge -q feat`],
])
  testOnDisk(`queues the thread of a deleted branch with ${name}`, async (machine, startSession) => {
    const session = await prepareBranch(machine, startSession, ['/now done', '/now then announce'], script)
    await session.runShell('git branch -D feat')
    await waitForQueuedRecords(session.runtime)
    assert.deepEqual(await readCursor(session), {
      thread: 'Coupons',
      steps: ['parse', 'apply'],
      queue: ['Refunds', LABELLED_THREAD],
    })
  })

for (const name of ['Coupons', LABELLED_THREAD])
  testOnDisk(`starts a deleted branch's thread only on /now start ${name}`, async (machine, startSession) => {
    const session = await prepareBranch(machine, startSession, ['/now done', '/now then announce'])
    machine.runShell('git branch -D feat')
    await session.runCommand('/now finish')
    assertIncludes(await session.runCommand('/now finish'), 'Only threads of deleted branches are queued')
    assert.deepEqual(await readCursor(session), { thread: null, steps: [], queue: [LABELLED_THREAD] })
    await session.runCommand(`/now start ${name}`)
    assert.deepEqual(await readCursor(session), { thread: 'Coupons', steps: ['apply', 'announce'], queue: [] })
  })

testOnDisk('lists the steps added on both branches, and does not repeat an undone merge', async (machine, start) => {
  const session = await prepareBranch(machine, start, ['/now done', '/now then from feat'])
  await runCommands(session, '/now then from main', '/now move steps apply drop')
  await session.runShell('git merge feat')
  assert.deepEqual((await readCursor(session)).steps, ['from main', 'from feat'])
  await session.runCommand('/now undo')
  machine.runShell('git branch -d feat')
  assert.deepEqual(await readCursor(session), { thread: 'Coupons', steps: ['parse', 'from main'], queue: ['Refunds'] })
})

testOnDisk('closes a finished thread on main only after the merge', async (machine, startSession) => {
  const session = await prepareBranch(machine, startSession, ['/now done', '/now finish'])
  assert.equal((await readCursor(session)).thread, 'Coupons')
  await session.runShell('git pull -q . feat')
  assert.deepEqual(await readCursor(session), { thread: 'Refunds', steps: [], queue: [] })
})

testOnDisk("keeps main's thread if the merged branch only parked it", async (machine, startSession) => {
  const session = await prepareBranch(machine, startSession, ['/now start Hotfix'])
  machine.runShell(MERGE_AND_DELETE)
  const { thread, queue } = await readCursor(session)
  assert.deepEqual([thread, queue], ['Coupons', ['Refunds', 'Hotfix (from deleted branch feat)']])
})

testOnDisk('merges the thread of a removed worktree', async (machine, startSession) => {
  const session = await startSession()
  await runCommands(session, '/now start Coupons', '/now next parse', '/now then apply')
  machine.runShell('git worktree add -q ../feat')
  session.root = `${machine.home}/feat`
  await session.runCommand('/now done')
  await session.runShell(COMMIT)
  await session.runCommand('/now')
  session.root = machine.repo
  await session.runCommand('/now')
  machine.runShell(`git worktree remove ../feat && ${MERGE_AND_DELETE}`)
  assert.deepEqual((await readCursor(session)).steps, ['apply'])
})

testOnDisk('merges a thread whose origin file has the two fields of 0.2.0', async (machine, startSession) => {
  const session = await prepareBranch(machine, startSession, ['/now done'])
  const [path] = globSync(`${session.runtime.project.recordsDirectory}/desk/branches/feat-*/origin`)
  writeFileSync(path, readFileSync(path, 'utf8').split(' ', 2).join(' '))
  machine.runShell(MERGE_AND_DELETE)
  assert.deepEqual((await readCursor(session)).steps, ['apply'])
})
