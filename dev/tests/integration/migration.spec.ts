import assert from 'node:assert/strict'
import { startSession } from '../../../hooks/effects/session.ts'
import { assertExcludes, assertIncludes } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'

const formatNowFile = (thread: string, queue: string, quick: string) =>
  `# NOW\n<!-- nowband -->\n\n## Active thread\n\n**${thread}**\n\n## Queue\n\n${queue}\n\n## Quick fixes\n\n${quick}\n`

/** Writes a format 1 desk with three branches, whose lists overlap because each began as a copy of another. */
async function writeFormat1(createSession, machine) {
  const { recordsDirectory, tree } = (await createSession().start()).runtime.project
  machine.write(`${recordsDirectory}/project.json`, '{"v":1,"root":"/shop"}')
  const branches = {
    [`no-branch-${tree}`]: formatNowFile(
      'Retries',
      '- [ ] Coupons\n  - [ ] read the spec',
      '- [ ] a typo\n- [ ] a margin',
    ),
    'a-0000000000': formatNowFile(
      'Search',
      '- [ ] Coupons\n  - [ ] ask legal\n- [ ] Refunds',
      '- [x] a typo\n- [ ] a margin',
    ),
    'b-0000000000': formatNowFile('Search', '- [ ] Refunds\n\nA remark of mine.', '- [ ] a typo\n- [ ] a colour'),
  }
  for (const [key, text] of Object.entries(branches))
    machine.write(`${recordsDirectory}/desk/branches/${key}/NOW.md`, text)
}

async function assertMigrated(session, machine) {
  const { thread, queue, quick } = await session.runJsonCommand('/now')
  assert.deepEqual(
    { thread, queue, quick },
    { thread: 'Retries', queue: ['Coupons', 'Refunds'], quick: ['a margin', 'a colour'] },
  )
  assertIncludes(machine.readAllFiles('BACKLOG.md'), '- [ ] Coupons\n  - [ ] read the spec\n  - [ ] ask legal\n')
  assertIncludes(machine.readAllFiles('/branches/'), 'Search', 'A remark of mine.')
  assertExcludes(machine.readAllFiles('/branches/'), 'Coupons', 'a typo')
  assertIncludes(machine.readAllFiles('project.json'), '"v":2')
}

testInMemory(
  "migrates every branch's items exactly once when two sessions open format 1 concurrently",
  async (createSession, machine) => {
    await writeFormat1(createSession, machine)
    const sessions = [createSession(), createSession()]
    const runtimes = await machine.runUntilIdle(
      Promise.all(sessions.map(({ host }) => startSession(host, {}, false, async () => []))),
    )
    for (const [index, session] of sessions.entries())
      await assertMigrated(Object.assign(session, { runtime: runtimes[index] }), machine)
  },
)

for (const { method, pathPart } of [
  { method: 'writeIfVersion', pathPart: 'BACKLOG.md' },
  { method: 'writeIfVersion', pathPart: 'no-branch' },
  { method: 'writeIfVersion', pathPart: 'a-0000' },
  { method: 'resolve', pathPart: 'b-0000' },
  { method: 'write', pathPart: '/tmp/' },
] as const) {
  testInMemory(
    `completes a migration in the next session after a crash in ${method} on ${pathPart}`,
    async (createSession, machine) => {
      await writeFormat1(createSession, machine)
      const crashedSession = createSession()
      crashedSession.stallOnce(method, pathPart)
      void startSession(crashedSession.host, {}, false, async () => [])
      await machine.runUntilIdle()
      assert.ok(crashedSession.hasTriggeredAllFaults)
      await assertMigrated(await createSession().start(), machine)
    },
  )
}
