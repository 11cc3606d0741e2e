import type { Guard } from '../schemas/rules.ts'
import { formatArgv } from './commands.ts'
import { SENTENCE_FORMS } from './forms.ts'
import { type Clause, NO_CONSENT_MARKER, type NormalizedRule } from './normalize.ts'
import { parseCommandPhrase, parseSubjectGuards } from './subjects.ts'

/**
 * Matches the preamble of a directive, such as "i said " in "i said not push". A preamble that contains a negation or a
 * condition does not match, because the clause may then not be a directive.
 */
const LEAD_IN =
  /^(?:(?!.*\b(?:not|no|if|when)\b.+\b(?:not|no|ask)\b).*\b(?:said|(?<!that )says|told|mind|think|agreed?|means|want|need|like|prefer|sake|god|try|favou?r and|in advance for|as long as)(?: that| to)?|and|then|now|ok|okay|oh|well|do|i(?= ask)|it|it's|its|there|to|yes) (?=not |no |ask|stay |leave |keep )/
/** Matches a pronoun or an omitted object, such as "it" in "not edit it" or the end of "not edit". */
const PRONOUN =
  /\b(?:do(?:ing)? (?:it|that)|it|them|those|one(?: off)?$|that(?: (?:file|folder|directory|branch|command)|$)|(?:in )?there)(?!\S)|(?<=^(?:not|no)(?: (?:\S+ or )?(?:edit|touch|modify|change|run|use|create|open|add|write to|edits|changes|\S+ed)))$/
/** Matches a directive without a subject, such as "that's not allowed". */
const BARE_DIRECTIVE = /^(?:(?:it's|its|that's|it|that) )?(?:not(?: do| allowed)?|no|prohibited|forbidden|banned|ask)$/
/** Matches a word that a pronoun can refer to, such as quoted text, `src/app.ts` or "main". */
const REFERENCE_WORD = /^⟦|\w[./]|\.\w|^(?:prs?|dependenc\w+|librar\w+|packages|main|master)$/

/**
 * Returns guards against the `rejected` alternative of "use X, not Y". Returns undefined unless the preferred
 * alternative is a command: "use tabs, not spaces" is about code.
 */
function parseChoiceGuards(clause: string, rejected: string, normalizedRule: NormalizedRule): Guard[] | undefined {
  const remainder = clause.replace(new RegExp(`(?:not|of|over|to) ${RegExp.escape(rejected)}`), '')
  // In "use `it`, not `test`", neither alternative is a known program.
  const isAboutRunning =
    /\brun/.test(clause) ||
    clause.split(/,? /).some(word => parseCommandPhrase(word, normalizedRule, !word.startsWith('⟦')))
  const preferredCommands = remainder.split(/,? /).flatMap(word => {
    const words = word !== rejected && parseCommandPhrase(word, normalizedRule, isAboutRunning)
    return words ? [formatArgv(words)] : []
  })
  if (preferredCommands.length === 0 || /\b(?:if|when|unless|in|inside|on|while)\b/.test(remainder)) return undefined
  const guards = parseSubjectGuards(`run ${rejected.replace(/^(?:use|using|run|with) /, '')}`, normalizedRule)
  return guards?.map(guard => (guard.type === 'path' ? guard : { ...guard, except: preferredCommands }))
}

/** Returns the guards of the first sentence form that parses `text`, or undefined if none does. */
export function parseClause(text: string, normalizedRule: NormalizedRule): Guard[] | undefined {
  const hasConsentPhrase = text.includes(NO_CONSENT_MARKER)
  const clause = text
    .replaceAll(NO_CONSENT_MARKER, '')
    .replace(/\s+/g, ' ')
    .replace(/^[, ]+|[, ]+$| (?=,)/g, '')
    .replace(LEAD_IN, '')
  for (const { pattern, needsConfirmation, needsConsentPhrase, isAboutFiles, isChoice } of SENTENCE_FORMS) {
    const { subject, verb } = pattern.exec(clause)?.groups ?? {}
    if (!subject || (needsConsentPhrase && !hasConsentPhrase)) continue
    const guards = isChoice
      ? parseChoiceGuards(clause, subject, normalizedRule)
      : parseSubjectGuards(verb ? `${verb} ${subject}` : subject, normalizedRule, isAboutFiles)
    if (guards)
      return needsConfirmation || hasConsentPhrase
        ? guards.map(guard => ({ ...guard, needsConfirmation: true }))
        : guards
  }
  return undefined
}

/** Matches a clause about the current changes, such as "commit" or "edit files". */
const MENTIONS_CHANGES =
  /^(?:commit|build|test|open pr|(?:stage|edit|make|change|modify) (?:files|changes|code|edits)\b)/

/**
 * Returns candidate self-contained versions of a `clause` that refers to `precedingClauses`, as in "X is generated, so
 * don't edit it".
 */
function expandClause(clause: string, precedingClauses: readonly Clause[]): string[] {
  const previousClause = precedingClauses.at(-1)
  const topics = precedingClauses
    .slice(-3)
    .map(({ text, topic }) => topic ?? text.replace(/^(?:read|look at|want to) /, ''))
  // The whole topic is substituted: "Committing secrets is bad, don't" does not forbid every commit.
  if (BARE_DIRECTIVE.test(clause))
    return topics.slice(-2).map(topic => `${clause.endsWith('ask') ? 'ask before' : 'not'} ${topic}`)
  // The verb is omitted, as in "Push to your branch, never to main."
  if (/^not (?:to|on|into) /.test(clause))
    return [clause.replace('not', `not ${previousClause?.text.replace(/^only /, '').split(' ')[0]}`)]
  const directive = clause
    .replace(/^(?:which|that's|thats|they're) (not .+)/, '$1')
    .replace(/^leave (it|them)$/, '$& alone')
    .replace(/ (?=there$)(?<=(?:push|commit)\w* )/, ' to ')
  if (!PRONOUN.test(directive)) return []
  const words = precedingClauses.flatMap(({ text }) => text.split(' '))
  const references = words.filter(word => REFERENCE_WORD.test(word))
  const clausePrefixes = precedingClauses
    .slice(-2)
    .flatMap(({ text }) => [3, 2, 1].map(count => text.split(' ').slice(0, count).join(' ')))
  const verbIndex = words.findIndex(word => /^(?:edit|chang|touch|modif|run)/.test(word))
  const antecedents = [
    ...topics,
    ...clausePrefixes,
    ...(references.length === 1 ? references : []),
    ...(verbIndex < 0 ? [] : [words.slice(verbIndex, verbIndex + 2).join(' ')]),
  ]
  const refersToChanges =
    / (?:stash|amend|force[- ]?push|rebase) /.test(directive) ||
    precedingClauses.some(({ text }) => MENTIONS_CHANGES.test(text))
  return [
    ...antecedents
      .filter(antecedent => !/\b(?:not|no)\b/.test(antecedent))
      .map(antecedent => directive.replace(PRONOUN, () => ` ${antecedent}`)),
    // The pronoun refers to the current changes, as in "Commit, but don't push it."
    ...(refersToChanges ? [directive.replace(/ (?:it|them)$/, '')] : []),
  ]
}

/** Like `parseClause`, but first resolves pronouns and omissions against `precedingClauses`. */
export function parseClauseInContext(
  text: string,
  precedingClauses: readonly Clause[],
  normalizedRule: NormalizedRule,
): Guard[] | undefined {
  const consentSuffix = text.includes(NO_CONSENT_MARKER) ? ` ${NO_CONSENT_MARKER}` : ''
  for (const clause of precedingClauses.length > 0
    ? expandClause(text.replace(consentSuffix, '').replace(LEAD_IN, ''), precedingClauses)
    : []) {
    const guards = parseClause(clause + consentSuffix, normalizedRule)
    if (guards) return guards
  }
  return undefined
}
