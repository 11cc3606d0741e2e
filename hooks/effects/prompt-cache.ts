import { getNextCacheCheckTime, isCacheExpiring } from '../core/meter/prompt-cache.ts'
import { syncSession } from './conversation.ts'
import { catchAndReport } from './errors.ts'
import { readMeter } from './meter.ts'
import { getPreferences, type Runtime } from './runtime.ts'

const timers = new WeakMap<Runtime, { cancel(): void }>()

async function checkCache(runtime: Runtime): Promise<void> {
  await syncSession(runtime)
  await readMeter(runtime)
  const { meter, session, options, turns } = runtime.state
  // A running turn refreshes the cache, and schedules another check when it ends.
  if (turns.running || getPreferences(runtime).isOff) return
  if (options.whenIdle === 'note' && isCacheExpiring(meter.cache, session.now))
    runtime.dispatch({ type: 'cache/expiryApproached' })
  scheduleCacheCheck(runtime)
}

/**
 * Replaces the cache timer, which is set only for a large conversation. It fires for the idle note, and then for the
 * expired-cache notice.
 */
export function scheduleCacheCheck(runtime: Runtime): void {
  const { meter, session, options } = runtime.state
  const checkTime = getNextCacheCheckTime(meter.cache, session.now, options.whenIdle === 'note')
  timers.get(runtime)?.cancel()
  if (checkTime !== undefined)
    timers.set(
      runtime,
      runtime.host.after(
        checkTime - session.now,
        () => void catchAndReport(runtime, 'The cache could not be read', () => checkCache(runtime)),
      ),
    )
}
