import { parseRuleIndices } from '../core/instructions/numbers.ts'
import { formatStandingInstructions } from '../core/instructions/text.ts'
import { formatGuards, formatRuleTitle } from '../core/rules/format.ts'
import { parseGuardOverride, parseGuards } from '../core/rules/parse.ts'
import { addRule, GUARD_OFF, type ListedRule, omitKeys, removeRules } from '../core/rules/pinned-rules.ts'
import type { RuleStore } from '../core/schemas/rules.ts'
import { formatBlockedCalls, readBlockedCalls } from '../effects/rules.ts'
import { findRuleDirectory, updateRules } from '../effects/rules-files.ts'
import { getPreferences, type Runtime } from '../effects/runtime.ts'
import { savePromptHistory } from '../effects/user-messages.ts'
import { formatListNumber } from '../lib/columns.ts'
import { UserError } from '../lib/errors.ts'
import { collapseLines, joinLines } from '../lib/text.ts'
import { selectRules } from '../state/rules.ts'

/**
 * Matches one short word (`lsit`), or a verb with numbers (`remove 1, 2`). A rule in a script without spaces, such as
 * Japanese, does not match.
 */
const MISTYPED_COMMAND_PATTERN = /^(?:[a-z?-]{1,12}|(?:clear|remove|delete|del|rm|unpin|reset) (?:all|[\d ,-]+))$/i
const USAGE = 'Usage: /rule <a sentence>, /rule to list them, /rule drop <n…>, /rule drop all or /rule pin <n>.'

/**
 * Returns what `/rule` lists, in the order of its numbers: the project's pinned rules, the standing instructions (as
 * strings), and then the imported, global and shared rules.
 */
function listEntries({ state }: Runtime): (ListedRule | string)[] {
  const standing = state.promptHistory.standing.map(({ text }) => text)
  const rules: (ListedRule | string)[] = selectRules(state)
  return rules.toSpliced(state.files.preferences.rules.length, 0, ...standing)
}

/** Describes the calls that `rule` blocks or, if there are none, how to enforce it. */
function formatEnforcement(runtime: Runtime, rule: ListedRule, number: number): string {
  if (!runtime.state.options.enforce) return 'Only told to the model, because option enforce is off.'
  if (rule.isSourceGone) return 'Not enforced: the sentence has left its file.'
  return (
    formatGuards(rule) ||
    (rule.isPinned
      ? `Only told to the model. To enforce it: /rule import, or /rule guard ${number} <glob or command>`
      : `Off for you. To enforce it: /rule guard ${number} auto`)
  )
}

async function listRules(runtime: Runtime): Promise<string> {
  const entries = listEntries(runtime)
  const pinnedCount = getPreferences(runtime).rules.length
  const blockedCalls = entries.some(entry => typeof entry !== 'string') ? await readBlockedCalls(runtime) : []
  const texts = await Promise.all(
    entries.map(async (rule, index) => {
      if (typeof rule === 'string') return ''
      const remarks = [
        formatEnforcement(runtime, rule, index + 1),
        await formatBlockedCalls(runtime, rule.text, blockedCalls),
      ]
      return joinLines(
        formatListNumber(index) + formatRuleTitle(rule),
        ...remarks.map(remark => remark && `    ↳ ${remark}`),
      )
    }),
  )
  const otherTexts = texts.slice(pinnedCount).filter(Boolean)
  return (
    joinLines(
      pinnedCount && 'Pinned for this project. /rule drop <n> drops one.',
      ...texts.slice(0, pinnedCount),
      ...formatStandingInstructions(runtime.state.promptHistory, pinnedCount),
      otherTexts.length && 'Imported, global and shared. /rule guard <n> off turns one off.',
      ...otherTexts,
    ) || 'No pinned rules and no standing instructions. Pin a rule with /rule <text>.'
  )
}

function formatPinnedRule(runtime: Runtime, text: string, scope: ListedRule['scope'] = 'project'): string {
  const entries = listEntries(runtime)
  const index = entries.findIndex(entry => typeof entry !== 'string' && entry.text === text && entry.scope === scope)
  const rule = entries[index]
  if (typeof rule !== 'object') return ''
  return joinLines(
    `Pinned${scope === 'global' ? ' for all projects' : ''}: ${text}`,
    formatEnforcement(runtime, rule, index + 1),
    runtime.state.options.enforce && rule.guards.length && `If that is wrong: /rule guard ${index + 1} off`,
  )
}

/** Returns what `numbers` selects. `all` selects only the standing instructions. */
function resolveRuleNumbers(runtime: Runtime, numbers: string): { rules: ListedRule[]; standing: string[] } {
  const entries = listEntries(runtime)
  const pinnedCount = getPreferences(runtime).rules.length
  const totalCount = /^all$/i.test(numbers) ? pinnedCount + runtime.state.promptHistory.standing.length : entries.length
  const selected = parseRuleIndices(numbers, pinnedCount, totalCount).flatMap(index => entries[index] ?? [])
  return {
    rules: selected.filter(entry => typeof entry !== 'string'),
    standing: selected.filter(entry => typeof entry === 'string'),
  }
}

async function dropStandingInstructions(runtime: Runtime, texts: string[]): Promise<void> {
  if (texts.length === 0) return
  runtime.dispatch({ type: 'instructions/dropped', texts })
  await savePromptHistory(runtime)
}

/** Returns the change to `store` that makes the paths of the rule `text` start at `directory`, or at the root if undefined. */
const setRuleDirectory = ({ ruleDirectories }: RuleStore, text: string, directory: string | undefined) => ({
  ruleDirectories: directory
    ? { ...ruleDirectories, [text]: directory }
    : ruleDirectories && omitKeys(ruleDirectories, [text]),
})

async function pinSentence(runtime: Runtime, text: string, isGlobal: boolean): Promise<string> {
  if (MISTYPED_COMMAND_PATTERN.test(text))
    throw new UserError(`"${text}" is not a rule, so nothing was pinned. ${USAGE}`)
  const directory = isGlobal ? undefined : await findRuleDirectory(runtime, parseGuards(text))
  await updateRules(runtime, isGlobal, store => ({
    ...addRule(store, text),
    ...setRuleDirectory(store, text, directory),
  }))
  return formatPinnedRule(runtime, text, isGlobal ? 'global' : 'project')
}

/** Pins `text`, or lists the rules and standing instructions if `text` is empty. */
export const pinRule = (runtime: Runtime, text: string): Promise<string> =>
  text === '' ? listRules(runtime) : pinSentence(runtime, text, false)

export const pinGlobalRule = (runtime: Runtime, text: string): Promise<string> => pinSentence(runtime, text, true)

export async function pinInstruction(runtime: Runtime, numbers: string): Promise<string> {
  const { rules, standing } = resolveRuleNumbers(runtime, numbers)
  if (rules[0]) throw new UserError(`That is pinned already, so nothing was changed: ${rules[0].text}`)
  await updateRules(runtime, false, store => standing.map(collapseLines).reduce(addRule, store))
  await dropStandingInstructions(runtime, standing)
  return joinLines(...standing.map(text => formatPinnedRule(runtime, collapseLines(text))))
}

export async function setGuard(runtime: Runtime, text: string): Promise<string> {
  const [, number = '', guardText = ''] = /^(\d+)\.? (.+)$/.exec(text) ?? []
  const rule = listEntries(runtime)[Number(number) - 1]
  const keyword = guardText.toLowerCase()
  const usage = 'Usage: /rule guard <the number of a pinned rule> <glob, command, off or auto>'
  if (typeof rule !== 'object')
    throw new UserError(`Nothing was changed${number && `: there is no pinned rule ${number}`}. ${usage}`)
  const isKeyword = keyword === GUARD_OFF || keyword === 'auto'
  const guards = isKeyword || guardText.length > 300 ? [] : parseGuardOverride(guardText)
  if (!isKeyword && guards.length === 0)
    throw new UserError(`Nothing was changed: that is no glob, command or action of at most 300 characters. ${usage}`)
  const override = keyword === 'auto' ? {} : { [rule.text]: keyword === GUARD_OFF ? keyword : guardText }
  const isGlobal = rule.scope === 'global'
  const directory = isGlobal ? undefined : await findRuleDirectory(runtime, guards)
  await updateRules(runtime, isGlobal, store => ({
    guards: { ...omitKeys(store.guards, [rule.text]), ...override },
    ...(!isKeyword && setRuleDirectory(store, rule.text, directory)),
  }))
  const updated =
    selectRules(runtime.state).find(other => other.text === rule.text && other.scope === rule.scope) ?? rule
  return `${formatRuleTitle(rule)}\n${formatEnforcement(runtime, updated, Number(number))}`
}

/** A rule of the repository's file is only turned off, for this user. */
export async function dropRules(runtime: Runtime, numbers: string): Promise<string> {
  const { rules, standing } = resolveRuleNumbers(runtime, numbers)
  for (const [scope, group] of Map.groupBy(rules, rule => rule.scope)) {
    const texts = group.map(({ text }) => text)
    await updateRules(runtime, scope === 'global', store =>
      scope === 'shared'
        ? { guards: { ...store.guards, ...Object.fromEntries(texts.map(text => [text, GUARD_OFF])) } }
        : removeRules(store, texts),
    )
  }
  await dropStandingInstructions(runtime, standing)
  return joinLines(
    ...rules.map(rule => `${rule.scope === 'shared' ? 'Off for you' : 'Dropped'}: ${formatRuleTitle(rule)}`),
    ...standing.map(text => `Dropped: ${text}`),
  )
}
