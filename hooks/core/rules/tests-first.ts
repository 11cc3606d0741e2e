import type { Guard } from '../schemas/rules.ts'
import { detectAttempts } from '../ships/attempts.ts'
import { type NormalizedRule, restoreOriginalText } from './normalize.ts'
import { parseCommandPhrase, parseSubjectGuards } from './subjects.ts'
import { buildAlternation } from './vocabulary.ts'

// "Tests before a commit" can be phrased in any word order, so it is detected by keywords.

const buildWordPattern = (list: string): RegExp => new RegExp(`\\b${buildAlternation(list)}\\b`)

const TEST_TERM = buildWordPattern(
  'tests?, testing, tested, untested, specs, suite, pytest, jest, vitest, rspec, phpunit, tox',
)
const RUN_TERM =
  buildWordPattern(`(?:re-?|un)?run(?:ning|s)?, ran, pass\\w*, green, succe\\w+, launch\\w*, execut\\w+, ok, fail\\w*, red, broken, testing, (?:un)?tested,
  ^(?:first )?tests?(?: \\w+)?(?=.? (?:before|first|then))`)
const ORDERING_TERM = buildWordPattern(
  'before, until, till, til, unless, without, once, after, first, then, only, untested, requir\\w+, needs?, prerequisite, no.*no',
)
/** Matches "if tests fail" or "when you haven't". */
const FAILURE_CONDITION =
  /\b(?:if|when|while|with|on) (?:\w+ ){0,3}(?:fail|red|broken|not pass|not green)|\b(?:if|when|that) (?:\w+ )?(?:haven't|not|have not)\b/
const NEGATION = buildWordPattern('not, no, unacceptable, forbidden, banned')
/** Terms that make the sentence a permission or a rule about another topic. */
const DISQUALIFYING_TERM =
  buildWordPattern(`no need, not (?:need|run|test|bother|wait|require)\\w*(?= .*before), optional, fine, even, feel free, skip\\w*, writ\\w+, add\\w*, updat\\w+,
  remov\\w+, delet\\w+, messages?, mention\\w*, say, claim, e2e, integration, slow, (?:after|once|whenever) (?:commit|push)\\w*, ask, files?, data, output`)
/** Matches an action and its optional target, such as "push to main". */
const ACTION_PHRASE =
  /\b((?:commit|push|merg|deploy|publish)\w*|(?:open\w* )?(?:pr|pull request)s?)\b(?: ((?:to|into) \S+))?/g

/**
 * Returns guards for the actions (commit, push and so on) that `clauses` allow only after a passing test, or undefined
 * if they state no such rule.
 */
export function parseTestsFirstRule(clauses: readonly string[], normalizedRule: NormalizedRule): Guard[] | undefined {
  const isTestRun = (placeholder: string) =>
    detectAttempts([...(parseCommandPhrase(placeholder, normalizedRule, true) ?? [])], []).some(
      ({ kind, needsOutput }) => kind === 'test' && !needsOutput,
    )
  const texts = clauses.map(clause =>
    clause.replace(/⟦\d+⟧/g, placeholder =>
      isTestRun(placeholder)
        ? 'tests'
        : (/^git (\w+)$/.exec(restoreOriginalText(placeholder, normalizedRule))?.[1] ?? placeholder),
    ),
  )
  const text = texts.join(', ')
  const hasAction = (clause: string) => clause.search(ACTION_PHRASE) >= 0
  const isSingleStatement =
    texts.filter(hasAction).length === 1 &&
    [texts[0], texts.at(-1)].every((outerClause = '') => hasAction(outerClause) || TEST_TERM.test(outerClause))
  const hasOrdering = ORDERING_TERM.test(text) || (NEGATION.test(text) && FAILURE_CONDITION.test(text))
  // "Commit before you run the tests" states the opposite order.
  const isReversed = /^(?:commit|push)[^,]*\b(?:before|then)\b/.test(text) && !NEGATION.test(text)
  const isAboutRunning = RUN_TERM.test(text) || /^before .*, tests?$|^no tests/.test(text)
  const requiresTests = isSingleStatement && TEST_TERM.test(text) && isAboutRunning && hasOrdering
  if (!requiresTests || isReversed || DISQUALIFYING_TERM.test(text)) return undefined
  const guards = [...text.matchAll(ACTION_PHRASE)].flatMap(
    ([phrase, action = '']) =>
      parseSubjectGuards(phrase, normalizedRule) ?? parseSubjectGuards(action, normalizedRule) ?? [],
  )
  const preconditions = guards.flatMap((guard): Guard | [] => {
    if (guard.type !== 'operation') return []
    const { operations, ...targets } = guard
    return { ...targets, type: 'precondition', before: operations, commands: ['test'] }
  })
  return preconditions.length > 0 ? preconditions : undefined
}
