import { type Capacity, type Limit, type LimitSettings, type PlanUsage, resolveLimit } from '../core/meter/limit.ts'
import { estimateCache, type PromptCache } from '../core/meter/prompt-cache.ts'
import type { Event } from './events.ts'

export type MeterState = {
  /** The context size reported by the host. Undefined after a clear or a compaction, until the next response. */
  tokens?: number
  /** The value of `tokens` at the first response since the last clear or compaction. */
  firstTokens?: number
  capacity?: Capacity
  /** If true, `capacity` must be measured again before use. */
  isCapacityStale?: boolean
  /** If true, `capacity` is invalidated again at the next turn, because a dialog can outlive its command. */
  isCapacityStaleNextTurn?: boolean
  cache?: PromptCache
  planUsage?: readonly PlanUsage[]
  /** The timestamp (ms) of a resumed conversation's last response. Undefined after the next response. */
  lastResponseAt?: number
  limitSettings: LimitSettings
}

export const INITIAL_METER_STATE: MeterState = { limitSettings: { errorMessages: [] } }

export function getCurrentLimit({ capacity, limitSettings }: MeterState): Limit | undefined {
  return capacity && resolveLimit(capacity, limitSettings.fromEnvironment, limitSettings.saved)
}

export function isOverLimit(meter: MeterState, tokens: number | undefined): boolean {
  return tokens !== undefined && tokens >= (getCurrentLimit(meter)?.tokens ?? Infinity)
}

/** Returns true if the host will compact before its next request. */
export function isCompactionDue({ tokens = 0, capacity }: MeterState): boolean {
  return capacity?.isAutoCompactEnabled === true && tokens >= capacity.compactsAt
}

export function reduceMeter(meter: MeterState, event: Event): MeterState {
  switch (event.type) {
    case 'context/read': {
      const { tokens, window, planUsage } = event
      const latestCache = event.cache ?? estimateCache(meter.lastResponseAt)
      const cache = latestCache && { ...latestCache, recacheTokens: latestCache.recacheTokens ?? tokens }
      if (tokens === undefined) return { ...meter, tokens, cache, planUsage, firstTokens: undefined }
      // The host determines its compaction threshold at a conversation's first response.
      const isCapacityStale = meter.isCapacityStale || meter.tokens === undefined || meter.capacity?.window !== window
      return { ...meter, tokens, cache, planUsage, firstTokens: meter.firstTokens ?? tokens, isCapacityStale }
    }
    case 'capacity/measured':
      return { ...meter, capacity: event.capacity, isCapacityStale: false }
    case 'conversation/restored':
      return { ...meter, lastResponseAt: event.answeredAt }
    case 'model/responded':
      return meter.lastResponseAt ? { ...meter, lastResponseAt: undefined } : meter
    case 'capacity/invalidated':
      return { ...meter, isCapacityStale: true, isCapacityStaleNextTurn: true }
    case 'turn/started':
      return meter.isCapacityStaleNextTurn ? { ...meter, isCapacityStale: true, isCapacityStaleNextTurn: false } : meter
    case 'limits/read':
      return { ...meter, limitSettings: event.limitSettings }
    case 'conversation/compacted':
    case 'conversation/cleared':
    case 'conversation/exited':
      return { ...meter, tokens: undefined, firstTokens: undefined, cache: undefined, lastResponseAt: undefined }
    default:
      return meter
  }
}
