import { UserError } from '../../lib/errors.ts'
import { isObject } from '../../lib/json.ts'
import { type ExampleCall, isExamples, parseRuleEntries, type Rule } from '../schemas/rules.ts'
import { parseToolCall } from './calls.ts'
import { findViolation } from './evaluate.ts'
import type { RuleSource } from './import-request.ts'
import { findQuotationLine } from './quotation.ts'
import { MAX_RULE_COUNT, validateRule } from './validate.ts'
import { createExampleWorkspace } from './workspace.ts'

export async function isExampleStopped(rules: readonly Rule[], { tool, input, branch }: ExampleCall): Promise<boolean> {
  const call = parseToolCall(tool, input)
  return call !== undefined && (await findViolation(rules, call, createExampleWorkspace(branch))) !== undefined
}

/** Returns `entry` as a rule with the source that it really quotes, or the reason to discard it. */
async function verifyEntry(entry: unknown, sources: readonly RuleSource[]): Promise<Rule | string> {
  const { examples, source: claimedSource, ...fields } = isObject(entry) ? entry : {}
  const rule = validateRule(fields)
  if (typeof rule === 'string') return rule
  const quoted = sources.filter(({ text }) => findQuotationLine(text, rule.text))
  const source = quoted.find(({ file }) => isObject(claimedSource) && file === claimedSource.file) ?? quoted[0]
  if (!source) return 'its quotation is not in the file'
  if (!isExamples(examples) || examples.violations.length === 0) return 'it has no examples'
  for (const call of [...examples.violations, ...examples.allowed])
    if ((await isExampleStopped([rule], call)) !== examples.violations.includes(call))
      return 'its guards get its own examples wrong'
  const line = findQuotationLine(source.text, rule.text)
  return source.file
    ? { ...rule, source: { file: source.file, line } }
    : { ...rule, text: source.text.split('\n')[line - 1] ?? rule.text }
}

/** Returns the rules in `reply` that pass every check, and a reason for each other one. Throws a `UserError` if it has no rule list. */
export async function parseImportReply(
  reply: string,
  sources: readonly RuleSource[],
): Promise<{ rules: Rule[]; discardReasons: string[] }> {
  const entries = parseRuleEntries(reply.slice(reply.indexOf('{'), reply.lastIndexOf('}') + 1))
  if (!entries)
    throw new UserError("The model's reply was not the JSON list of rules that was asked for. Nothing was changed.")
  const results = await Promise.all(entries.slice(0, MAX_RULE_COUNT).map(entry => verifyEntry(entry, sources)))
  const rules = results.filter(result => typeof result !== 'string')
  // One sentence can be returned several times, with a guard each.
  const groups = [...Map.groupBy(rules, rule => rule.text).values()]
  const merged = groups.flatMap(group =>
    group.slice(0, 1).map(
      (first): Rule => ({
        ...first,
        effect: group.some(({ effect }) => effect === 'ask') ? 'ask' : 'deny',
        guards: group.flatMap(({ guards }) => guards),
      }),
    ),
  )
  return { rules: merged, discardReasons: results.filter(result => typeof result === 'string') }
}
