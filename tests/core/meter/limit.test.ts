// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { parseLimitSetting, resolveLimit } from '../../../hooks/core/meter/limit.ts'
import { describe, expect, test } from '../../harness.ts'

describe('core/meter/limit', () => {
  test('parses each accepted limit format', () => {
    expect(['130000', '130K', '0.5m', '250,000', ' 65% '].map(parseLimitSetting)).toEqual([
      { tokens: 130_000 },
      { tokens: 130_000 },
      { tokens: 500_000 },
      { tokens: 250_000 },
      { share: 0.65 },
    ])
  })

  test('rejects other text instead of parsing a prefix of it', () => {
    for (const text of [
      'lots',
      '130kb',
      '130',
      '250.000',
      '1,5m',
      '25,00',
      '-5k',
      '0',
      '0%',
      '120%',
      '1e6',
      '130k tokens',
    ])
      expect(parseLimitSetting(text)).toBeUndefined()
  })

  test("keeps the limit below the host's compaction threshold", () => {
    expect(resolveLimit({ window: 200_000, compactsAt: 167_000 }).tokens).toBe(133_600)
    expect(resolveLimit({ window: 1e6, compactsAt: 1e6 }).tokens).toBe(500_000)
    expect(resolveLimit({ window: 200_000, compactsAt: 167_000 }, undefined, { tokens: 500_000 })).toEqual({
      tokens: 158_650,
      from: '/ndz limit',
      isCapped: true,
    })
  })
})
