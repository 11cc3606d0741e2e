import { test } from 'node:test'
import { IS_STRESS } from './e2e.ts'
import { MemoryMachine } from './memory-host.ts'
import { MemorySession } from './memory-session.ts'

/**
 * Registers a test that runs once with host calls completing in order, then in seeded random orders.
 * `createSession` returns a session that has not started.
 */
export function testInMemory(
  name: string,
  body: (createSession: () => MemorySession, machine: MemoryMachine) => Promise<void>,
) {
  test(name, { timeout: 120_000 }, async () => {
    for (const seed of IS_STRESS ? [0, 1, 2027, 7919] : [0, 2027]) {
      const machine = new MemoryMachine()
      await body(() => new MemorySession(machine, seed), machine)
    }
  })
}
