import { type Capacity, formatLimitError, type Limit, parseLimitSetting, resolveLimit } from '../core/meter/limit.ts'
import * as paths from '../core/schemas/paths.ts'
import { isCompactionDue } from '../state/meter.ts'
import { readLimitIfChanged, saveLimit } from '../storage/project/global.ts'
import { reportError } from './errors.ts'
import type { Runtime } from './runtime.ts'

export function syncLimit(runtime: Runtime): Promise<void> {
  return readLimitIfChanged(runtime.project, runtime.dataDirectory, saved => {
    const errorMessages: string[] = []
    const parseLimit = (source: string, text: string | undefined) => {
      const limitSetting = text?.trim() ? parseLimitSetting(text) : undefined
      if (text?.trim() && !limitSetting) errorMessages.push(`${source} is ignored: ${formatLimitError(text)}`)
      return limitSetting
    }
    const limitSettings = {
      fromEnvironment: parseLimit('NDZ_LIMIT', runtime.environment.limit),
      saved: parseLimit(paths.getLimitFile(runtime.dataDirectory), saved),
      errorMessages,
    }
    runtime.dispatch({ type: 'limits/read', limitSettings })
    for (const errorMessage of errorMessages) reportError(runtime, errorMessage)
  })
}

/**
 * Queries the host's compaction threshold. That takes milliseconds, so call it only if the value may have changed or is
 * needed.
 */
async function measureCapacity(runtime: Runtime): Promise<Capacity> {
  const { window, breakdown } = await runtime.host.getContextBreakdown()
  const threshold = breakdown?.isAutoCompactEnabled ? breakdown.autoCompactThreshold : undefined
  const capacity = { window, compactsAt: threshold ?? window, isAutoCompactEnabled: threshold !== undefined }
  runtime.dispatch({ type: 'capacity/measured', capacity })
  return capacity
}

export async function measureLimit(runtime: Runtime): Promise<Limit> {
  const [capacity] = await Promise.all([measureCapacity(runtime), syncLimit(runtime)])
  const { fromEnvironment, saved } = runtime.state.meter.limitSettings
  return resolveLimit(capacity, fromEnvironment, saved)
}

export async function readMeter(runtime: Runtime): Promise<void> {
  const { id } = runtime.state.session
  const { tokens, window, cache, planUsage } = await runtime.host.getContextUsage()
  // The host briefly reports the previous conversation's usage after a clear.
  if (runtime.state.session.clearKind || runtime.state.session.id !== id) return
  runtime.dispatch({ type: 'context/read', tokens, window, cache, planUsage })
  const { meter, session } = runtime.state
  // A headless session needs the capacity only to predict a compaction for which it receives no event.
  const needsCapacity = session.isInteractive || !session.receivesCompactionEvents
  if (needsCapacity && (meter.isCapacityStale || isCompactionDue(meter))) await measureCapacity(runtime)
}

/** Stores `text` as the limit for all projects, or removes the limit if `text` is undefined. */
export const setLimit = ({ host, dataDirectory }: Runtime, text: string | undefined): Promise<void> =>
  saveLimit(host, dataDirectory, text)
