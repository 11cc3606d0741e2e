import type { Guard } from '../schemas/rules.ts'
import { parseClause, parseClauseInContext } from './clause.ts'
import { formatArgv } from './commands.ts'
import { applyExceptionClause, EXCEPTION, pruneExceptions, RECOMMENDATION } from './exceptions.ts'
import { type Clause, type NormalizedRule, normalizeRule, restoreOriginalText } from './normalize.ts'
import { CHANGE_ACCESS, parseCommandPhrase, parseSubjectGuards } from './subjects.ts'
import { parseTestsFirstRule } from './tests-first.ts'

// A false positive is worse than a false negative. If unparsed text could narrow a rule, the rule gets no guard and is
// only sent to the model.

/** A rule that exceeds this length or `MAX_CONJUNCTION_COUNT` is treated as general guidance and gets no guard. */
const MAX_RULE_LENGTH = 500
const MAX_CONJUNCTION_COUNT = 12
/** Matches a condition before the directive, such as "if tests fail". */
const CONDITION =
  /^(?:if|when|whenever|where|while|unless|until|after|during|once|on|in|inside|for|at|only|before|without|provided|as (?:long|soon) as)\b/
/**
 * Matches a condition after the directive, such as "on fridays". It is stricter than `CONDITION`, because a trailing
 * clause is more often a reason or an alternative.
 */
const TRAILING_CONDITION =
  /^(?:if|when|whenever|while|until|during|only (?:when|if|during)|at least|as long as|(?:on|in|for|from|after|before)(?: \S+){1,3}$)/
/** Matches a phrase that resembles a condition but always holds, such as "if in doubt". */
const VACUOUS_CONDITION =
  /^(?:(?:if|when|whenever|after) (?:chang|edit|touch|modif|mak)\w*(?: code| changes?)?$|if (?:obvious|i see|in doubt|unsure)|for (?:\w+ time|love|\S+ sake|record|safety|english)|once and|in general|in short)/
const OBJECTLESS_DIRECTIVE = /^not (?:commit|push|publish)\w*$/
/** Matches an aside outside quoted code, such as ` (or similar)`. */
const PARENTHETICAL = / \([^()]*\)(?=[^`]*(?:`[^`]*`[^`]*)*$)(?!\/)/g
const PACKAGE_MANAGER_GROUPS = [
  ['npm', 'pnpm', 'yarn', 'bun'],
  ['uv', 'pip'],
  ['poetry', 'pip'],
]

/**
 * Returns the guards of one sentence, and its clauses that forbid nothing. Prefers the longest sequence of clauses that
 * parses.
 */
function parseSentence(
  clauses: Clause[],
  precedingClauses: Clause[],
  normalizedRule: NormalizedRule,
): { guards: Guard[]; otherClauses: Clause[] } {
  const guards: Guard[] = []
  const otherClauses: Clause[] = []
  let isConditional = false
  let isAfterCondition = false
  for (let start = 0, end = clauses.length; start < clauses.length; end--) {
    const texts = clauses.slice(start, end).map(({ text }) => text)
    const text = texts.join(', ')
    const isSingleClause = texts.length === 1
    const parsedGuards =
      parseTestsFirstRule(texts, normalizedRule) ??
      parseClause(text, normalizedRule) ??
      (isSingleClause ? parseClauseInContext(text, [...precedingClauses, ...otherClauses], normalizedRule) : undefined)
    if (!parsedGuards && !isSingleClause) continue
    // In "Secrets live in .env - never commit", the object is in the clause before.
    const lacksObject =
      OBJECTLESS_DIRECTIVE.test(text) &&
      /\.[a-z]|\//.test(restoreOriginalText(otherClauses.at(-1)?.text ?? '', normalizedRule))
    if (!lacksObject) guards.push(...(parsedGuards ?? []))
    if (!parsedGuards) otherClauses.push(...clauses.slice(start, end))
    const isTrailingCondition = text.startsWith('unless') || (end === clauses.length && TRAILING_CONDITION.test(text))
    const mayBeCondition = !parsedGuards && !VACUOUS_CONDITION.test(text)
    isConditional ||= parsedGuards ? isAfterCondition : mayBeCondition && guards.length > 0 && isTrailingCondition
    isAfterCondition =
      mayBeCondition && (CONDITION.test(text) || (isAfterCondition && /^(?:and|or|even|like|e\.g)/.test(text)))
    start = end
    end = clauses.length + 1
  }
  return { guards: isConditional ? [] : guards, otherClauses }
}

/**
 * Returns guards against the alternatives to a recommended package manager: "We use pnpm" forbids npm, yarn and bun.
 */
function buildAlternativeGuards([clause = '', ...laterClauses]: string[], normalizedRule: NormalizedRule): Guard[] {
  const [, recommended = '', onlyPhrase = recommended] =
    RECOMMENDATION.exec(clause.replace(/ for (?!everything|packages?|install|dep).*/, ' ?')) ?? []
  const name = restoreOriginalText(onlyPhrase, normalizedRule)
  const alternatives =
    PACKAGE_MANAGER_GROUPS.find(family => (family.length > 2 ? family.includes(name) : family[0] === name)) ?? []
  return laterClauses.some(other => CONDITION.test(other) || EXCEPTION.test(other))
    ? []
    : alternatives
        .filter(alternative => alternative !== name)
        .map(alternative => ({ type: 'command', patterns: [alternative] }))
}

/** Returns the guards of a pinned rule. If there are none, the rule is only sent to the model. */
export function parseGuards(rule: string): Guard[] {
  if (
    rule.length > MAX_RULE_LENGTH ||
    rule.split(/,(?! or | and )| n?or | and | - /i).length > MAX_CONJUNCTION_COUNT + 1
  )
    return []
  const normalizedRule = normalizeRule(rule)
  const guards: Guard[] = []
  const otherClauses: Clause[] = []
  for (const clauses of normalizedRule.sentences) {
    const sentence = parseSentence(clauses, otherClauses, normalizedRule)
    guards.push(...sentence.guards)
    otherClauses.push(...sentence.otherClauses)
  }
  const otherTexts = otherClauses.map(({ text }) => text)
  // An aside is about the text around it, as in "Local settings (never commit)", so that text must be a rule too.
  const mainText = rule.replace(PARENTHETICAL, '')
  if (mainText !== rule && guards.some(({ type }) => type !== 'path') && parseGuards(mainText).length === 0) return []
  if (guards.length === 0) return buildAlternativeGuards(otherTexts, normalizedRule)
  const uniqueGuards = [...new Map(guards.map(guard => [JSON.stringify(guard), guard])).values()]
  return otherTexts
    .reduce((narrowedGuards, clause) => applyExceptionClause(narrowedGuards, clause, normalizedRule), uniqueGuards)
    .map(guard => pruneExceptions(guard, rule))
}

/**
 * Parses the argument of `/rule guard`: an action, globs or a command. The prefix "ask" sets `needsConfirmation`.
 * Returns an empty array if `text` is invalid.
 */
export function parseGuardOverride(text: string): Guard[] {
  const [, askPrefix, subject = ''] = /^(ask (?:before )?)?(.*)$/i.exec(text) ?? []
  // These keywords are intended as on/off settings, not as file names.
  if (/^(?:none|no|on|of|yes|disable|enable|reset|clear|default|remove)$/i.test(subject)) return []
  const unquoted = subject.replace(/^([`"'])(.*)\1$/, '$2')
  const normalizedRule = { sentences: [], quoted: [unquoted], original: unquoted }
  const globs = unquoted.split(/,\s*(?![^{]*\})/)
  const isPath = globs.every(glob => !/\s|^-/.test(glob)) && !parseCommandPhrase('⟦0⟧', normalizedRule, false)
  const actionGuards =
    parseSubjectGuards(unquoted.toLowerCase(), normalizedRule)?.filter(({ type }) => type === 'operation') ?? []
  const words = isPath ? undefined : parseCommandPhrase('⟦0⟧', normalizedRule, true)
  const guards: Guard[] =
    actionGuards.length > 0
      ? actionGuards
      : isPath
        ? [{ type: 'path', globs, access: CHANGE_ACCESS }]
        : words
          ? [{ type: 'command', patterns: [formatArgv(words)] }]
          : []
  return guards.map(guard => ({ ...guard, ...(askPrefix && { needsConfirmation: true }) }))
}
