import type { Guard } from '../schemas/rules.ts'
import { type Argv, formatArgv } from './commands.ts'
import { NO_CONSENT_MARKER, type NormalizedRule } from './normalize.ts'
import { parseCommandPhrase, parseGlobs, parseSubjectGuards } from './subjects.ts'

// Narrows a rule's guards by the clauses that allow something.

export const EXCEPTION = /^except (.+?)(?: which .*)?$/
/** Matches "use pnpm instead" or "pnpm only". */
export const RECOMMENDATION =
  /^(?:only )?(?:use|run|prefer|stick (?:to|with)) (.+?)(?: instead| only| exclusively| for .+)?$|^(\S+) only$/
/** Matches "local commits fine" or "feel free to commit". */
const PERMISSION = /^(.+?) (?:fine|ok|okay|allowed|alright|fair game)(?: to \w+)?(?: though)?$|^feel free to (.+)$/
/** Matches "create new migration" or "new files ok". */
const NEW_FILES_ALLOWED =
  /^(?:only |instead )?(?:add|create|make|write|generate)(?: \w+)? (?:new|another)(?:$| (?:one|file|migration))|^(?:only )?new \w+ (?:only|fine|ok)/
/** Matches "run only affected tests". */
const TARGETED_RUNS_ALLOWED =
  /^(?:only |instead )?(?:run|target|test)(?: only)? (?:single|individual|specific|relevant|targeted|affected|related|one)\b[^⟦]*$/

const getOperation = (guard: Guard): string | undefined =>
  guard.type === 'operation' ? guard.operations[0] : guard.type === 'precondition' ? guard.before[0] : undefined

const addAllowedCommand = (guard: Guard, words: Argv): Guard =>
  guard.type === 'path' ? guard : { ...guard, except: [...(guard.except ?? []), formatArgv(words)] }

/** Matches an allowed activity that overlaps no guard, such as "reading" or "soft resets". */
const UNRELATED_ACTIVITY = /^(?:read|look|soft|mixed|stag|edit|fetch|pull|everything else|rest)/

/**
 * Returns `guard` narrowed to allow `phrase`. Returns undefined if `phrase` may overlap what `guard` forbids and the
 * two cannot be distinguished.
 */
function narrowGuard(
  guard: Guard,
  phrase: string,
  isException: boolean,
  normalizedRule: NormalizedRule,
): Guard | undefined {
  const globs = guard.type === 'path' && parseGlobs(phrase.replace(/^(?:edit|chang)\w* /, ''), normalizedRule)
  if (guard.type === 'path' && globs) return { ...guard, except: [...(guard.except ?? []), ...globs] }
  const words = guard.type !== 'path' && parseCommandPhrase(phrase, normalizedRule, false)
  if (words) return addAllowedCommand(guard, words)
  if (isException) return undefined
  const allowedGuards = parseSubjectGuards(
    phrase.replace(/^(?:local|normal|regular|plain) | locally$/g, ''),
    normalizedRule,
  )
  const hasSameAction = (other: Guard) =>
    getOperation(guard) !== undefined && getOperation(other) === getOperation(guard)
  const isNarrow =
    guard.type === 'operation' || guard.type === 'precondition'
      ? (guard.branches ?? guard.environments)
      : guard.type !== 'path' || !guard.access.includes('modify')
  const isDisjoint = UNRELATED_ACTIVITY.test(phrase) || (allowedGuards && !allowedGuards.some(hasSameAction))
  return isNarrow || isDisjoint ? guard : undefined
}

/** Returns `guards` as modified by a `clause` that forbids nothing. Guards that cannot be narrowed are dropped. */
export function applyExceptionClause(guards: Guard[], clause: string, normalizedRule: NormalizedRule): Guard[] {
  if (/(?:^|(?:if|when) .*)ask$/.test(clause) || clause === NO_CONSENT_MARKER)
    return guards.map(guard => ({ ...guard, needsConfirmation: true }))
  if (NEW_FILES_ALLOWED.test(clause))
    return guards.map(guard =>
      guard.type === 'path' ? { ...guard, access: guard.access.filter(access => access !== 'create') } : guard,
    )
  if (TARGETED_RUNS_ALLOWED.test(clause))
    return guards.map(guard => (guard.type === 'command' ? { ...guard, isBare: true } : guard))
  const [, exceptedPhrase] = EXCEPTION.exec(clause) ?? []
  const [, allowedPhrase, feelFreePhrase] = /\b(?:not|no)\b/.test(clause) ? [] : (PERMISSION.exec(clause) ?? [])
  const phrase = exceptedPhrase ?? allowedPhrase ?? feelFreePhrase
  if (phrase)
    return guards.flatMap(guard => narrowGuard(guard, phrase, exceptedPhrase !== undefined, normalizedRule) ?? [])
  const [, recommended = '', onlyPhrase = recommended] = RECOMMENDATION.exec(clause) ?? []
  const words = onlyPhrase && parseCommandPhrase(onlyPhrase, normalizedRule, clause.startsWith('run'))
  return words ? guards.map(guard => addAllowedCommand(guard, words)) : guards
}

/**
 * Removes exceptions that can never apply, and adds those that `rule` implies: a rule that names `python3`
 * distinguishes it from `python`.
 */
export function pruneExceptions(guard: Guard, rule: string): Guard {
  if (guard.type === 'path') return guard
  const program = guard.type === 'command' ? guard.patterns[0]?.split(' ')[0] : undefined
  const mayApply = (pattern: string) =>
    !program || /^(?:-|(?:python|uv)(?: |$))/.test(pattern) || pattern.split(' ')[0] === program
  const except = [
    ...(guard.except?.filter(mayApply) ?? []),
    ...(getOperation(guard) === 'merge' && /merge commit/i.test(rule) ? ['--ff-only', '--squash'] : []),
    ...(program && rule.includes(`${program}3`) ? [`${program}3`] : []),
  ]
  return { ...guard, except: except.length > 0 ? except : undefined }
}
