// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { HOUR_MS, startTestEnvironment } from '../environment.ts'
import { describe, expect, test } from '../harness.ts'

describe('ui/band-view', () => {
  for (const surface of ['terminal', 'desktop', 'vscode', 'mobile']) {
    test(`renders on ${surface}, and is hidden while the host shows a survey`, async ($, on) => {
      const testEnv = await startTestEnvironment($, on)
      for (const line of ['/now start Retries', '/now next add backoff', '/quick a typo'])
        await testEnv.runCommand(line)
      await testEnv.clock.advance(72 * HOUR_MS)
      await testEnv.runTurn()
      expect(await testEnv.readBandText(surface)).toBe('Retries → add backoff · 1 fix · stale · 20k / 160k 12%')
      expect(await testEnv.readBandText(surface, { hasSurvey: true })).toBe('')
    })
  }

  for (const { tokens, expectedColor } of [
    { tokens: 127_999, expectedColor: undefined },
    { tokens: 128_000, expectedColor: 'warning' },
    { tokens: 160_000, expectedColor: 'error' },
  ]) {
    test(
      `renders the meter as ${expectedColor ?? 'dim'} at ${tokens} of 160,000 tokens`,
      { options: { atLimit: 'warn' } },
      async ($, on) => {
        const testEnv = await startTestEnvironment($, on)
        testEnv.tokens = tokens
        await testEnv.runTurn()
        const meter = await (await testEnv.mountBand()).find({ type: 'Text', text: /%$/ })
        expect([meter.props.color, meter.props.dimColor]).toEqual([expectedColor, expectedColor === undefined])
      },
    )
  }

  for (const { band, expectedNearLimit } of [
    { band: 'quiet', expectedNearLimit: 'Retries · 150k / 160k 93%' },
    { band: 'off', expectedNearLimit: '' },
  ]) {
    test(`renders nothing at low usage with band: ${band}`, { options: { band } }, async ($, on) => {
      const testEnv = await startTestEnvironment($, on)
      await testEnv.runCommand('/now start Retries')
      await testEnv.runTurn()
      expect(await testEnv.readBandText()).toBe('')
      testEnv.tokens = 150_000
      await testEnv.runTurn()
      expect(await testEnv.readBandText()).toBe(expectedNearLimit)
    })
  }

  test('keeps the next action and the percentage at 40 columns', async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    for (const line of ['/now start Retries', '/now next add backoff', '/quick a typo']) await testEnv.runCommand(line)
    await testEnv.runTurn()
    expect(await testEnv.readBandText('terminal', { bodyColumns: 40 })).toBe('→ add backoff · 12%')
  })
})
