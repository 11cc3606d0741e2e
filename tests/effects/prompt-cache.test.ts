// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { HOUR_MS, MINUTE_MS, startTestEnvironment } from '../environment.ts'
import { describe, expect, test } from '../harness.ts'

describe('effects/prompt-cache', () => {
  test(
    'writes one note per idle period, just before the cache expires',
    { options: { whenIdle: 'note' } },
    async ($, on) => {
      const forkTimes = []
      let testEnv = {}
      const warmCache = () => {
        testEnv.cache = { isWarm: true, ttl: '1h', expiresAt: testEnv.clock.now() + HOUR_MS, recacheTokens: 120_000 }
      }
      on('model.fork', () => {
        forkTimes.push(testEnv.clock.now())
        // A fork reads the cache, which renews it.
        warmCache()
        return { value: { isAnswered: true, text: '## Next steps\n1. Add jitter', usage: {} } }
      })
      testEnv = await startTestEnvironment($, on)
      testEnv.tokens = 120_000
      const startTime = testEnv.clock.now()
      await testEnv.runTurn(warmCache)
      await testEnv.clock.advance(54 * MINUTE_MS)
      expect([forkTimes.length, await testEnv.readBandText()]).toEqual([0, '120k / 160k 75%'])
      for (let minutes = 0; minutes < 30; minutes++) await testEnv.clock.advance(5 * MINUTE_MS)
      expect(forkTimes).toEqual([startTime + 55 * MINUTE_MS])
      expect(await testEnv.readBandText()).toContain('The cache is cold')
      await testEnv.runTurn(warmCache)
      await testEnv.clock.advance(56 * MINUTE_MS)
      expect(forkTimes.length).toBe(2)
    },
  )
})
