import { formatError } from '../../lib/errors.ts'
import { isObject } from '../../lib/json.ts'
import { collapseLines, truncateText } from '../../lib/text.ts'
import { type Guard, isRule, parseRuleEntries, type Rule, SHARED_RULES_FILE } from '../schemas/rules.ts'
import { compilePattern } from './patterns.ts'

// Checks rules that a file or a model supplied.

export const MAX_RULE_COUNT = 200
const MAX_PATTERN_LENGTH = 500
/** Matches a glob that can backtrack for long: a repeated group, or five wildcards in one name or as directories. */
const SLOW_GLOB = /[*+]\(|\)[*+]|(?:[^/*]\*[^/*]*?){4}\*|(?:\*\*.*){5}/

function findGuardError(guard: Guard): string | undefined {
  const strings = Object.values(guard)
    .flat()
    .filter(value => typeof value === 'string')
  if (strings.some(text => text.length > MAX_PATTERN_LENGTH))
    return `a pattern is over ${MAX_PATTERN_LENGTH} characters`
  const { globs = [], except = [] } = 'globs' in guard ? guard : {}
  if (Object.values(guard).some(value => Array.isArray(value) && value.some(text => !String(text).trim())))
    return 'a pattern is empty'
  if ([...globs, ...except].some(glob => glob.startsWith('!'))) return 'a glob starts with !, where "except" is needed'
  if ([...globs, ...except].some(glob => SLOW_GLOB.test(glob))) return 'a pattern is slow'
  if (guard.type !== 'content' && guard.type !== 'message') return undefined
  const sources = [guard.mustNotMatch, guard.type === 'message' ? guard.mustMatch : undefined].flatMap(
    source => source || [],
  )
  try {
    if (sources.some(source => !compilePattern(source, guard.flags).windowLength)) return 'a pattern is slow'
  } catch (error) {
    return `a pattern is invalid (${truncateText(formatError(error), 100)})`
  }
  return sources.length > 0 ? undefined : 'a pattern is empty'
}

/** Returns `entry` as a rule with no other keys, or the reason why it cannot be enforced. */
export function validateRule(entry: unknown): Rule | string {
  if (!isRule(entry) || !entry.text.trim()) return 'it does not follow the schema'
  const { text, effect, guards, source } = entry
  return guards.map(findGuardError).find(Boolean) ?? { text, effect, guards, source }
}

/** Returns the usable rules of the shared rules file, and a message for each thing that is skipped. */
export function parseSharedRules(json: string): { rules: Rule[]; errorMessages: string[] } {
  const entries = parseRuleEntries(json)
  if (!entries)
    return {
      rules: [],
      errorMessages: [`${SHARED_RULES_FILE} is not JSON of the form { "rules": [] }, so its rules are not enforced.`],
    }
  const results = entries.slice(0, MAX_RULE_COUNT).map(validateRule)
  const errorMessages = results.flatMap((result, index) => {
    const entry = entries[index]
    const name =
      isObject(entry) && typeof entry.text === 'string' ? ` ("${truncateText(collapseLines(entry.text), 60)}")` : ''
    return typeof result === 'string' ? `Rule ${index + 1}${name} of ${SHARED_RULES_FILE} is skipped: ${result}.` : []
  })
  if (entries.length > MAX_RULE_COUNT)
    errorMessages.push(`Only the first ${MAX_RULE_COUNT} rules of ${SHARED_RULES_FILE} are enforced.`)
  return { rules: results.filter(result => typeof result !== 'string'), errorMessages }
}
