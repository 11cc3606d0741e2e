import { formatDuration } from '../../lib/time.ts'
import { millisecondsInHour, millisecondsInMinute } from '../../packages/index.ts'
import { formatTokenCount } from './limit.ts'

/** The prompt cache as the host last reported it. If `ttl` is absent, it may expire before `expiresAt`. */
export type PromptCache = { expiresAt?: number; ttl?: '5m' | '1h'; recacheTokens?: number }

/** Estimates a resumed conversation's cache, which the host does not report, from the maximum TTL of one hour. */
export function estimateCache(answeredAt: number | undefined): PromptCache | undefined {
  return answeredAt === undefined ? undefined : { expiresAt: answeredAt + millisecondsInHour }
}

/** A smaller conversation is cheap to read again. */
const MIN_TOKEN_COUNT = 100_000
/** The time reserved for the note's request to start before the cache expires. */
const NOTE_LEAD_MS = 5 * millisecondsInMinute

const getSignificantTokenCount = ({ expiresAt, recacheTokens = 0 }: PromptCache): number =>
  expiresAt !== undefined && recacheTokens >= MIN_TOKEN_COUNT ? recacheTokens : 0

/** Returns the number of tokens that the next prompt re-reads, or 0 if the cache is warm or under `MIN_TOKEN_COUNT`. */
export function getUncachedTokens(cache: PromptCache | undefined, now: number): number {
  return cache && now >= (cache.expiresAt ?? Infinity) ? getSignificantTokenCount(cache) : 0
}

/** Returns true if a large conversation's one-hour cache expires within `NOTE_LEAD_MS`. */
export function isCacheExpiring(cache: PromptCache | undefined, now: number): boolean {
  return cache?.ttl === '1h' && !getUncachedTokens(cache, now) && getUncachedTokens(cache, now + NOTE_LEAD_MS) > 0
}

/** Returns the next time at which a large conversation's note is due (if `writesNote`) or its cache expires, if any. */
export function getNextCacheCheckTime(
  cache: PromptCache | undefined,
  now: number,
  writesNote: boolean,
): number | undefined {
  const expiresAt = cache && getSignificantTokenCount(cache) > 0 ? (cache.expiresAt ?? 0) : 0
  return [writesNote ? expiresAt - NOTE_LEAD_MS : 0, expiresAt].find(timestamp => timestamp > now)
}

export function formatCacheStatus({ expiresAt, ttl, recacheTokens }: PromptCache = {}, now: number): string {
  if (now >= (expiresAt ?? Infinity))
    return `cold${recacheTokens ? `: the next prompt re-reads ${formatTokenCount(recacheTokens)} tokens` : ''}`
  if (!ttl) return 'unknown until the next answer'
  return expiresAt ? `warm for ${formatDuration(expiresAt - now)} more` : 'nothing is cached'
}
