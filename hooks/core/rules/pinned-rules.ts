import { UserError } from '../../lib/errors.ts'
import { getOwnValue } from '../../lib/json.ts'
import { join } from '../../packages/index.ts'
import type { Guard, Rule, RuleStore } from '../schemas/rules.ts'
import { isFileGuard } from './evaluate.ts'
import { isAnchoredGlob } from './globs.ts'
import { parseGuardOverride, parseGuards } from './parse.ts'

export const GUARD_OFF = 'off'

/** A rule with the guards that are in force. `scope` is where it is stored. */
export type ListedRule = Rule & { scope: 'project' | 'global' | 'shared'; isPinned?: boolean; isSourceGone?: boolean }

/** Returns `guards` with their anchored globs starting at `directory`, which is relative to the root. */
export function rebaseGuards(guards: readonly Guard[], directory: string | undefined): readonly Guard[] {
  if (!directory) return guards
  const rebaseGlob = (glob: string) => (isAnchoredGlob(glob) || glob.startsWith('../') ? join(directory, glob) : glob)
  return guards.map(guard =>
    isFileGuard(guard)
      ? { ...guard, globs: guard.globs.map(rebaseGlob), except: guard.except?.map(rebaseGlob) }
      : guard,
  )
}

/** Returns the rule that `guards`, which were parsed from the user's words, make of `text`. */
export function buildTypedRule(text: string, guards: readonly Guard[] = parseGuards(text)): Rule {
  const isAsking = guards.length > 0 && guards.every(guard => guard.needsConfirmation)
  return {
    text,
    effect: isAsking ? 'ask' : 'deny',
    guards: guards.map(guard => ({ ...guard, isTyped: true, ...(isAsking && { needsConfirmation: undefined }) })),
  }
}

/** Returns `rule` after the user's `/rule guard` in `store`, if there is one. */
export function applyOverride(rule: Rule, store: RuleStore): Rule {
  const override = getOwnValue(store.guards, rule.text)
  if (override === undefined) return rule
  const guards = override === GUARD_OFF ? [] : parseGuardOverride(override)
  return { ...rule, ...buildTypedRule(rule.text, rebaseGuards(guards, getOwnValue(store.ruleDirectories, rule.text))) }
}

/** Returns the pinned rules of `store` in order, and then its imported ones. */
export function listStoredRules(store: RuleStore, scope: ListedRule['scope']): ListedRule[] {
  const { importedRules = [], ruleDirectories } = store
  const pinned = store.rules.map(text => ({
    ...(importedRules.find(rule => !rule.source && rule.text === text) ??
      buildTypedRule(text, rebaseGuards(parseGuards(text), getOwnValue(ruleDirectories, text)))),
    isPinned: true,
  }))
  return [...pinned, ...importedRules.filter(rule => rule.source)].map(rule => ({
    ...applyOverride(rule, store),
    scope,
  }))
}

const RULES_BUDGET_CHARS = 2000

/**
 * Appends `rule` unless it is already pinned. Throws `UserError` if the total length would exceed `RULES_BUDGET_CHARS`.
 */
export function addRule<Store extends RuleStore>(store: Store, rule: string): Store {
  if (store.rules.includes(rule)) return store
  const rules = [...store.rules, rule]
  if (rules.join('').length > RULES_BUDGET_CHARS) {
    throw new UserError(
      'Pinned rules are limited to 2,000 characters in all. Drop one with /rule drop <n>, or put this in CLAUDE.md.',
    )
  }
  return { ...store, rules }
}

export const omitKeys = (record: Record<string, string>, keys: readonly string[]): Record<string, string> =>
  Object.fromEntries(Object.entries(record).filter(([key]) => !keys.includes(key)))

export const removeRules = (store: RuleStore, texts: readonly string[]): RuleStore => ({
  rules: store.rules.filter(text => !texts.includes(text)),
  guards: omitKeys(store.guards, texts),
  ruleDirectories: store.ruleDirectories && omitKeys(store.ruleDirectories, texts),
  importedRules: store.importedRules?.filter(({ text }) => !texts.includes(text)),
})
