// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { startTestEnvironment } from '../environment.ts'
import { describe, expect, test } from '../harness.ts'

describe('effects/session', () => {
  test('shows one line and writes no file on an unsupported host version', async ($, on) => {
    const testEnv = await startTestEnvironment($, on, { version: '2.1.332' })
    await testEnv.runTurn(() => testEnv.editFile('src/a.ts'))
    expect(testEnv.shownLines).toEqual([
      'Needs Claude Code 2.1.333 or later, and this is 2.1.332. It stays off until you run: claude update',
    ])
    expect(testEnv.files.size).toBe(0)
  })
})
