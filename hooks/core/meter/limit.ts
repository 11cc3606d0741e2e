import { truncateText } from '../../lib/text.ts'

/** A configured limit: a token count, or a fraction of the context window. */
export type LimitSetting = { tokens: number } | { share: number }
export type Capacity = {
  window: number
  /** The token count at which the host compacts. Equals `window` if it never compacts. */
  compactsAt: number
  isAutoCompactEnabled?: boolean
}
export type LimitSettings = { fromEnvironment?: LimitSetting; saved?: LimitSetting; errorMessages: readonly string[] }
export type Limit = { tokens: number; from: 'default' | 'NDZ_LIMIT' | '/ndz limit'; isCapped: boolean }

const MAX_DEFAULT_TOKEN_COUNT = 500_000
const DEFAULT_FRACTION = 0.8
/** Reserves enough context to write the handoff note before the host compacts. */
const MAX_FRACTION = 0.95
const MIN_TOKEN_COUNT = 1000

const UNIT_MULTIPLIERS: Record<string, number> = { '': 1, k: 1e3, m: 1e6 }

/** Matches `130000`, `250,000`, `130k`, `0.5m` and `65%`, and captures the digits and the unit. */
const LIMIT_PATTERN = /^(\d{1,3}(?:,\d{3})+|\d*\.?\d+) ?([km%]?)$/

/** Returns undefined if `text` is malformed, under `MIN_TOKEN_COUNT`, or a percentage outside 1 to 100. */
export function parseLimitSetting(text: string): LimitSetting | undefined {
  const [, digits, unit = ''] = LIMIT_PATTERN.exec(text.trim().toLowerCase()) ?? []
  // A decimal point requires a unit, and a thousands separator excludes one.
  if (digits === undefined || digits.includes(unit ? ',' : '.')) return undefined
  const amount = Number(digits.replaceAll(',', ''))
  if (unit === '%') return amount >= 1 && amount <= 100 ? { share: amount / 100 } : undefined
  const tokens = Math.round(amount * (UNIT_MULTIPLIERS[unit] ?? 1))
  return tokens >= MIN_TOKEN_COUNT && Number.isFinite(tokens) ? { tokens } : undefined
}

export function formatLimitError(text: string): string {
  return `"${truncateText(text.trim(), 40)}" is not a limit. Use 130000, 130k, 0.5m, 250,000 or 65%, and at least ${MIN_TOKEN_COUNT} tokens.`
}

/** Uses `fromEnvironment`, else `saved`, else the default, capped at `MAX_FRACTION` of `compactsAt`. */
export function resolveLimit(
  { window, compactsAt }: Capacity,
  fromEnvironment?: LimitSetting,
  saved?: LimitSetting,
): Limit {
  const limitSetting = fromEnvironment ?? saved
  if (!limitSetting)
    return {
      tokens: Math.round(Math.min(MAX_DEFAULT_TOKEN_COUNT, DEFAULT_FRACTION * compactsAt)),
      from: 'default',
      isCapped: false,
    }
  const requestedTokens = 'tokens' in limitSetting ? limitSetting.tokens : limitSetting.share * window
  const maxTokens = MAX_FRACTION * compactsAt
  return {
    tokens: Math.round(Math.min(requestedTokens, maxTokens)),
    from: fromEnvironment ? 'NDZ_LIMIT' : '/ndz limit',
    isCapped: requestedTokens > maxTokens,
  }
}

export function formatTokenCount(tokens: number): string {
  return tokens < 1000 ? String(tokens) : `${Math.floor(tokens / 1000)}k`
}

/** Rounds down, so that the result is under 100 while `tokens` is under `limit`. */
export function computePercent(tokens: number, limit: number): number {
  return Math.floor((100 * tokens) / limit)
}

export function formatMeter(tokens: number, limit: number): string {
  return `${formatTokenCount(tokens)} / ${formatTokenCount(limit)} ${computePercent(tokens, limit)}%`
}

/** One rate-limit window of the user's subscription. `resetsAt` is an ISO 8601 time. */
export type PlanUsage = { kind: string; percentUsed: number; resetsAt?: string }
