// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { startTestEnvironment } from '../environment.ts'
import { describe, expect, test } from '../harness.ts'

describe('effects/compaction', () => {
  test('requests the review in a precomputed summary, and resolves its numbers against the original list', async ($, on) => {
    const compactionInstructions = []
    let usage = { input_tokens: 1, output_tokens: 1, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 }
    on('session.compact', (_, event) => {
      compactionInstructions.push(event.instructions)
      return { messages: [{ role: 'user', text: '## Standing instructions\n- [2]', toolUses: [] }], usage }
    })
    const testEnv = await startTestEnvironment($, on)
    await testEnv.runTurn(undefined, 'Fix it. Never use sudo.')
    await $.session.compact({ trigger: 'precompute', messages: [{ role: 'user', text: 'All of it', toolUses: [] }] })
    expect(compactionInstructions[0]).toContain('[1] Fix it. [2] Never use sudo.')
    await testEnv.runTurn(undefined, 'Push it.')
    usage = undefined
    await $.session.compact({ trigger: 'auto', messages: [{ role: 'user', text: 'All of it', toolUses: [] }] })
    expect((await testEnv.runCommand('/rule')).split('\n').slice(1)).toEqual([' 1. Never use sudo.'])
  })
})
