import assert from 'node:assert/strict'
import { assertIncludes } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'

testInMemory('shows usage and changes nothing for a mistyped command or a help request', async createSession => {
  const session = await createSession().start()
  const mistypedCommands = [
    '/now strat X',
    '/now start',
    '/now done it',
    '/drift gaol X',
    '/ndz handof',
    '/rule dorp 1',
  ]
  for (const line of [
    ...mistypedCommands,
    '/rule list',
    '/rule remove 1',
    '/rule drop one',
    '/idea list',
    '/quick help',
  ])
    assertIncludes(await session.runCommand(line), 'Usage:')
  assertIncludes(await session.runCommand('/ndz limit 130kk'), 'Use 130000')
  await session.runCommand('/rule drop tables last')
  const { thread, rules, quick } = await session.runJsonCommand('/now')
  assert.deepEqual({ thread, rules, quick }, { thread: null, rules: ['drop tables last'], quick: [] })
})

testInMemory('resolves the limit from NDZ_LIMIT, then /ndz limit, then the default', async createSession => {
  const startWithLimit = (limit?: string) => Object.assign(createSession(), { environment: { limit } }).start()
  const readMeterStatus = async (limit?: string) => (await startWithLimit(limit)).runJsonCommand('/ndz')
  assert.deepEqual(await readMeterStatus(), {
    tokens: null,
    limit: 160_000,
    limitFrom: 'default',
    window: 200_000,
    handoff: 'idle',
    faults: [],
  })
  assert.equal((await readMeterStatus('130k')).limit, 130_000)
  const invalidLimitStatus = await readMeterStatus('lots')
  assert.equal(invalidLimitStatus.limit, 160_000)
  assertIncludes(invalidLimitStatus.faults[0], 'NDZ_LIMIT', '"lots"')
  await (await startWithLimit()).runCommand('/ndz limit 25%')
  assert.equal((await readMeterStatus()).limit, 50_000)
  assert.equal((await readMeterStatus('130k')).limitFrom, 'NDZ_LIMIT')
  await (await startWithLimit()).runCommand('/ndz limit clear')
  assert.equal((await readMeterStatus()).limitFrom, 'default')
})
