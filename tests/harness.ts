// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.
import { test as hostTest } from 'claude-code/testing'

export { describe, expect } from 'claude-code/testing'

const TEST_TIMEOUT_MS = 120_000

/** The host's `test(title, [settings], body)` with a longer timeout: a busy machine can exceed the default 5 seconds. */
export function test(title, ...args) {
  const body = args.pop()
  hostTest(title, { timeoutMs: TEST_TIMEOUT_MS, ...args[0] }, body)
}
