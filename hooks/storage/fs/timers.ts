import type { Host } from '../../host.ts'

export function sleepMs(host: Host, durationMs: number): Promise<void> {
  return new Promise(resolve => host.after(durationMs, resolve))
}

/** Resolves to undefined if `operation` is still pending after `timeoutMs`. Does not cancel `operation`. */
export function raceTimeout<T>(host: Host, timeoutMs: number, operation: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = host.after(timeoutMs, () => resolve(undefined))
    operation.then(resolve, reject).finally(() => timer.cancel())
  })
}
