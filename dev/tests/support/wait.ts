import { setTimeout as sleep } from 'node:timers/promises'

const WAIT_TIMEOUT_MS = 30_000

/**
 * Polls `getValue`, and returns its first truthy result. After `WAIT_TIMEOUT_MS`, throws an error that includes
 * `describeState()`.
 */
export async function waitUntil<T>(
  getValue: () => T | Promise<T>,
  describeState: () => string = () => '',
): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + WAIT_TIMEOUT_MS; Date.now() < deadline; await sleep(15)) {
    const value = await getValue()
    if (value) return value
  }
  throw new Error(`Timed out after ${WAIT_TIMEOUT_MS} ms waiting for ${getValue}\n${describeState()}`)
}
