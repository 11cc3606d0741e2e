import assert from 'node:assert/strict'
import { runDeferredTasks } from '../../../hooks/effects/deferred.ts'
import { addCommandContext } from '../../../hooks/effects/prompt-context.ts'
import { recordPlan, recordTopic } from '../../../hooks/effects/summary.ts'
import { testOnDisk } from '../support/disk-session.ts'
import { assertExcludes, assertIncludes } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'
import { waitUntil } from '../support/wait.ts'

const DAY_MS = 86_400_000
const REQUEST = 'Add exponential backoff to the checkout client'
const REPLY = 'The backoff works. The jitter and its tests are still left to do.'

const runEditTurn = (session, prompt, ...names) =>
  session.runTurn(
    prompt,
    async () => {
      for (const name of names) await session.callTool('Write', { file_path: `/shop/${name}` })
    },
    REPLY,
  )
const readSummary = async session => (await session.runJsonCommand('/now')).summary

async function startNextDay(session, createSession, machine) {
  await machine.runUntilIdle(session.end('other'))
  machine.now += DAY_MS
  return createSession().start()
}

for (const aside of [
  'what time zone are the CI logs in?',
  'can you commit?',
  'approved',
  'no, the other one',
  '/review',
  'ログのタイムゾーンは何ですか？',
])
  testInMemory(`names the feature on the day after "${aside}"`, async (createSession, machine) => {
    const session = await createSession().start()
    await runEditTurn(session, REQUEST, 'client.ts')
    await session.runTurn(aside)
    const nextSession = await startNextDay(session, createSession, machine)
    assert.equal(nextSession.runtime.band.summary, REQUEST)
    assert.deepEqual(await readSummary(nextSession), { text: REQUEST, source: 'request' })
    assertIncludes(await nextSession.runCommand('/now all'), REQUEST)
    assertIncludes(await nextSession.runTurn('hello'), REQUEST)
  })

testInMemory(
  'keeps the summary over a follow-up edit, and replaces it for work on other files',
  async createSession => {
    const session = await createSession().start()
    await runEditTurn(session, REQUEST, 'client.ts')
    await runEditTurn(session, 'rename that constant to something shorter', 'client.ts')
    assert.equal(session.runtime.band.summary, REQUEST)
    await runEditTurn(session, 'Build the coupon admin page', 'a.ts', 'b.ts', 'c.ts')
    assert.equal(session.runtime.band.summary, 'Build the coupon admin page')
  },
)

testInMemory('names the request of a discussion that the edited paths match', async createSession => {
  const session = await createSession().start()
  await session.runTurn('Send a telemetry header with every request')
  await session.runTurn('Use approach two for direct calls only')
  await runEditTurn(session, 'yes', 'telemetry/header.ts')
  assert.equal(session.runtime.band.summary, 'Send a telemetry header with every request')
})

testInMemory(
  "uses a plan's title and a recap, whose next step lasts until the next turn",
  async (createSession, machine) => {
    const session = await createSession().start()
    recordPlan(session.runtime, '# Plan: Resilient checkout\n\n1. Add backoff')
    await machine.runUntilIdle()
    await runEditTurn(session, REQUEST, 'client.ts')
    assert.deepEqual(await readSummary(session), { text: 'Resilient checkout', source: 'plan' })
    recordTopic(session.runtime, 'recap', 'You are adding retries. Next: add jitter. (disable recaps in /config)')
    await machine.runUntilIdle()
    const nextSession = await startNextDay(session, createSession, machine)
    const { summary, next } = nextSession.runtime.band
    assert.deepEqual([summary, next], ['You are adding retries.', 'add jitter.'])
    await nextSession.runTurn('what time is it?')
    assert.deepEqual([nextSession.runtime.band.summary, nextSession.runtime.band.next], [summary, undefined])
  },
)

testInMemory('stores no recap with the journal off, and erases one on /now forget', async (createSession, machine) => {
  const session = await createSession().start()
  await runEditTurn(session, REQUEST, 'client.ts')
  recordTopic(session.runtime, 'recap', 'You are adding a walrus.')
  await machine.runUntilIdle()
  assertIncludes(machine.readAllFiles('/home'), 'walrus')
  await session.runCommand('/now forget yes')
  await session.runCommand('/journal off')
  recordTopic(session.runtime, 'recap', 'You are adding a narwhal.')
  const nextSession = await startNextDay(session, createSession, machine)
  assert.equal(await readSummary(nextSession), null)
  assertExcludes(machine.readAllFiles('/home'), 'walrus', 'narwhal', 'backoff')
})

testInMemory('shows the earlier reply after a receipt for a push', async (createSession, machine) => {
  const session = await createSession().start()
  await runEditTurn(session, REQUEST, 'client.ts')
  await session.runTurn('push', () => session.callTool('Bash', { command: 'git push' }), 'Pushed.')
  const status = await (await startNextDay(session, createSession, machine)).runCommand('/now')
  assertIncludes(status, REPLY)
  assertExcludes(status, 'Pushed.')
})

testInMemory("shows the plan's usage from 80%", async createSession => {
  const session = await createSession().start()
  const { getContextUsage } = session.host
  const planUsage = [
    { kind: 'five_hour', percentUsed: 85.5 },
    { kind: 'seven_day', percentUsed: 79 },
  ]
  session.runtime.host = { ...session.host, getContextUsage: async () => ({ ...(await getContextUsage()), planUsage }) }
  await session.runTurn('hello')
  assert.deepEqual(session.runtime.band.marks, ['5h usage 85%'])
})

testOnDisk(
  'lists unfinished branches in /now all until they are squash-merged or deleted',
  async (machine, startSession) => {
    const session = await startSession()
    for (const name of ['coupons', 'refunds'])
      await session.runTurn(`Build the ${name} feature now`, async () => {
        await session.runShell(`git checkout -qb ${name} main`)
        await session.writeFile(`${name}.js`, '')
        await session.runShell(`git add -A && git commit -m "Start ${name}"`)
      })
    await session.runTurn('back to main', () => session.runShell('git checkout -q main'))
    // The list is saved in the background, after the turn.
    const waitForBranches = (...expected) =>
      waitUntil(async () => {
        await runDeferredTasks(session.runtime)
        const { branches } = (await session.runJsonCommand('/now all')).places[0]
        return (
          branches
            .map(({ summary }) => summary)
            .sort()
            .join() === expected.join()
        )
      })
    await waitForBranches('Start coupons', 'Start refunds')
    assertIncludes(await session.runCommand('/now all'), 'Start coupons', 'Start refunds')
    const { context } = await addCommandContext(session.runtime, { command: { name: 'nowband:wrap', args: '' } })
    assertIncludes(context.join(), 'Start coupons (on another branch)', 'Start refunds (on another branch)')
    await session.runTurn('merge it', () => session.runShell('git merge -q --squash coupons && git commit -qm Coupons'))
    await waitForBranches('Start refunds')
    machine.runShell('git branch -qD refunds')
    await waitForBranches()
  },
)

testOnDisk('counts unpushed commits, and reports null with no remote', async (machine, startSession) => {
  const session = await startSession()
  const readUnpushedCount = async () => (await session.runJsonCommand('/now')).unpushedCount
  assert.equal(await readUnpushedCount(), null)
  machine.runShell(
    'git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -qu origin main',
  )
  assert.equal(await readUnpushedCount(), 0)
  machine.runShell('git checkout -qb side && git commit -q --allow-empty -m one && git commit -q --allow-empty -m two')
  assert.equal(await readUnpushedCount(), 2)
  machine.runShell('git push -q origin side')
  assert.equal(await readUnpushedCount(), 0)
})
