// `choices.json`: the user's preferences for one project.

import { UserError } from '../../lib/errors.ts'
import { parseJsonObject } from '../../lib/json.ts'
import { isRule, RULE_STORE_FIELDS } from './rules.ts'
import { array, type Infer, isBoolean, isNumber, isStringArray, object, optional } from './schema.ts'

const VERSION = 1

const isProposedRule = object({ rule: isRule, isGlobal: isBoolean })
export type ProposedRule = Infer<typeof isProposedRule>

const isPreferences = object({
  ...RULE_STORE_FIELDS,
  /** The latest `/rule import`'s proposal, in the order of its numbers. */
  proposedRules: optional(array(isProposedRule)),
  /** The hashes of the instruction files whose import has been offered or run. */
  offeredImports: optional(isStringArray),
  isOff: isBoolean,
  isDriftOff: isBoolean,
  isJournalOff: isBoolean,
  isJournalShared: isBoolean,
  driftResetAt: isNumber,
  forgotAt: isNumber,
  harvestedTo: isNumber,
  /** The paths of other plugins' files that `/now init` has imported. */
  adopted: isStringArray,
})
export type Preferences = Infer<typeof isPreferences>

export const DEFAULT_PREFERENCES: Preferences = {
  rules: [],
  guards: {},
  isOff: false,
  isDriftOff: false,
  isJournalOff: false,
  isJournalShared: false,
  driftResetAt: 0,
  forgotAt: 0,
  harvestedTo: 0,
  adopted: [],
}

/** Returns the defaults if `json` is undefined. Throws a `UserError` that names `path` if it is invalid or newer. */
export function parsePreferences(path: string, json: string | undefined): Preferences {
  if (json === undefined) return DEFAULT_PREFERENCES
  const stored: Record<string, unknown> = { ...DEFAULT_PREFERENCES, ...parseJsonObject(json) }
  if (stored.v === VERSION && isPreferences(stored)) return stored
  throw new UserError(
    Number(stored.v) > VERSION
      ? `${path} was written by a newer nowband. Update nowband to read it.`
      : `${path} is damaged. Repair or delete it; until then no prompt is recorded.`,
  )
}

export const serializePreferences = (preferences: Preferences): string =>
  `${JSON.stringify({ v: VERSION, ...preferences }, null, 2)}\n`
