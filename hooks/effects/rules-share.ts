import { MAX_RULE_COUNT, validateRule } from '../core/rules/validate.ts'
import { parseRuleEntries, type Rule, SHARED_RULES_FILE, serializeRules } from '../core/schemas/rules.ts'
import { UserError } from '../lib/errors.ts'
import { isObject } from '../lib/json.ts'
import { formatCount, getByteLength, joinLines } from '../lib/text.ts'
import { isAbsolute } from '../packages/index.ts'
import { selectRules } from '../state/rules.ts'
import { maskText } from '../storage/fs/masking.ts'
import { updateSharedFiles } from '../storage/fs/transactions.ts'
import { getSharedRulesFile } from '../storage/rules/rule-files.ts'
import { syncRuleFiles } from './rules-files.ts'
import type { Runtime } from './runtime.ts'

async function isShareable({ project }: Runtime, rule: Rule): Promise<boolean> {
  const { text, guards, source } = rule
  // `CLAUDE.local.md` is the user's private file, although it is in the working tree.
  const isPrivate = source && (isAbsolute(source.file) || source.file.endsWith('.local.md'))
  if (guards.length === 0 || isPrivate || typeof validateRule(rule) === 'string') return false
  const content = [text, ...guards.flatMap(guard => Object.values(guard).flat())].join('\n')
  return (await maskText(project, content)) === content
}

/** Adds the project's rules to the repository's rules file, whose other entries stay. */
export async function shareRules(runtime: Runtime): Promise<string> {
  const ownRules = selectRules(runtime.state).filter(({ scope }) => scope === 'project')
  const verdicts = await Promise.all(ownRules.map(rule => isShareable(runtime, rule)))
  const rules = ownRules
    .filter((_, index) => verdicts[index])
    .map(({ text, effect, guards, source }) => ({ text, effect, guards, source }))
  const omittedCount = ownRules.length - rules.length
  const omission =
    omittedCount > 0 &&
    `Left out ${formatCount(omittedCount, 'rule')} with no guard, from a private file, or with text that looks secret.`
  if (rules.length === 0)
    throw new UserError(joinLines('This project has no rule to share, so nothing was written.', omission))
  const file = getSharedRulesFile(runtime.project)
  await updateSharedFiles(runtime.project, [file], ([text]) => {
    const entries = text === undefined ? [] : parseRuleEntries(text)
    if (!entries) throw new UserError(`${SHARED_RULES_FILE} is damaged. Repair or delete it; nothing was written.`)
    const merged = [
      ...entries.filter(entry => !rules.some(rule => isObject(entry) && entry.text === rule.text)),
      ...rules,
    ]
    const json = serializeRules({ rules: merged })
    if (merged.length > MAX_RULE_COUNT || getByteLength(json) > file.limit)
      throw new UserError(
        `${SHARED_RULES_FILE} would exceed ${MAX_RULE_COUNT} rules or 256 KiB, so nothing was written.`,
      )
    return [json]
  })
  await syncRuleFiles(runtime)
  return joinLines(
    `Wrote ${formatCount(rules.length, 'rule')} to ${SHARED_RULES_FILE}. Commit it to share them.`,
    omission,
  )
}
