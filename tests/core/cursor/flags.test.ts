// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { isAfterCursorMove } from '../../../hooks/core/cursor/flags.ts'
import { HOUR_MS, startTestEnvironment } from '../../environment.ts'
import { describe, expect, test } from '../../harness.ts'

describe('core/cursor/flags', () => {
  test('treats a time as after a cursor move only beyond the precision of touchedAt', () => {
    const timestamps = [60_000, 90_000, 121_000]
    const getTimesAfter = touchedAt => timestamps.filter(timestamp => isAfterCursorMove({ touchedAt }, timestamp))
    expect([getTimesAfter(60_000), getTimesAfter(61_500), getTimesAfter(undefined)]).toEqual([
      [121_000],
      [90_000, 121_000],
      [],
    ])
  })

  test('flags an idea after a week, and resets its age when it is parked', async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    await testEnv.runCommand('/idea old')
    await testEnv.clock.advance(7 * 24 * HOUR_MS)
    expect((await testEnv.runJsonCommand('/now')).flags).toEqual(['1 idea untriaged for a week.'])
    await testEnv.runCommand('/now move ideas 1 park')
    expect((await testEnv.runJsonCommand('/now')).flags).toEqual([])
  })
})
