import { applyOverride, type ListedRule, listStoredRules } from '../core/rules/pinned-rules.ts'
import { EMPTY_RULE_STORE, type Rule, type RuleStore } from '../core/schemas/rules.ts'
import { removeDuplicates } from '../lib/text.ts'
import type { Event } from './events.ts'
import type { FilesState } from './project-files.ts'

export type RulesState = {
  /** The rules that have denied a tool call in this turn, each with the ID of that call. */
  deniedCalls: readonly { rule: string; call: string }[]
  global: RuleStore
  /** From the repository's rules file. */
  shared: readonly Rule[]
  /** The texts of the rules whose sentence has left its file. */
  removedSentences: readonly string[]
  /** The protected files whose change has been reported in this conversation. */
  reportedPaths: readonly string[]
  /** The instruction file that the band offers to import, until the next prompt. */
  offeredFile?: string
}

export const INITIAL_RULES_STATE: RulesState = {
  deniedCalls: [],
  global: EMPTY_RULE_STORE,
  shared: [],
  removedSentences: [],
  reportedPaths: [],
}

export function reduceRules(rules: RulesState, event: Event): RulesState {
  switch (event.type) {
    case 'rule/callDenied':
      return { ...rules, deniedCalls: [...rules.deniedCalls, { rule: event.rule, call: event.call }] }
    case 'rule/filesRead':
      return { ...rules, ...event.contents }
    case 'rule/changesReported':
      return { ...rules, reportedPaths: [...rules.reportedPaths, ...event.paths] }
    case 'rule/importOffered':
      return { ...rules, offeredFile: event.file }
    case 'turn/started':
      return { ...rules, deniedCalls: [], offeredFile: undefined }
    case 'conversation/cleared':
    case 'conversation/exited':
      return { ...rules, reportedPaths: [] }
    case 'project/opened':
      return INITIAL_RULES_STATE
    default:
      return rules
  }
}

type RuleInputs = { rules: RulesState; files: FilesState }

/** Parsing sentences takes milliseconds, so it is deferred until a call is checked, and cached. */
const storedRulesCache = new WeakMap<RuleStore, ListedRule[]>()

/** Returns every rule that applies here, the project's pinned ones first. One that is not enforced has no guards. */
export function selectRules({ rules, files: { preferences } }: RuleInputs): ListedRule[] {
  const stored = [
    ...storedRulesCache.getOrInsertComputed(preferences, store => listStoredRules(store, 'project')),
    ...storedRulesCache.getOrInsertComputed(rules.global, store => listStoredRules(store, 'global')),
  ]
  // The user who shared a rule has it twice.
  const isStored = ({ text, guards }: Rule) =>
    stored.some(own => own.text === text && JSON.stringify(own.guards) === JSON.stringify(guards))
  const shared = rules.shared
    .filter(rule => !isStored(rule))
    .map((rule): ListedRule => ({ ...applyOverride(rule, preferences), scope: 'shared' }))
  return [...stored, ...shared].map(rule =>
    rule.source && rules.removedSentences.includes(rule.text) ? { ...rule, guards: [], isSourceGone: true } : rule,
  )
}

export const selectEnforcedRules = (state: RuleInputs & { options: { enforce: boolean } }): ListedRule[] =>
  state.options.enforce && !state.files.preferences.isOff
    ? selectRules(state).filter(({ guards }) => guards.length > 0)
    : []

/** Returns the sentences that the model is told. It has an imported rule's file already. */
export const selectPinnedTexts = ({ rules, files }: RuleInputs): string[] =>
  removeDuplicates([...files.preferences.rules, ...rules.global.rules])
