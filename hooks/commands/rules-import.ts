import { parseRuleIndices } from '../core/instructions/numbers.ts'
import { formatGuards, formatRuleTitle } from '../core/rules/format.ts'
import { omitKeys } from '../core/rules/pinned-rules.ts'
import { countStoppedCommits, type PastCommit } from '../core/rules/replay.ts'
import type { ProposedRule } from '../core/schemas/preferences.ts'
import { updateRules } from '../effects/rules-files.ts'
import { proposeRules, readRecentCommits } from '../effects/rules-import.ts'
import { getPreferences, type Runtime } from '../effects/runtime.ts'
import { formatListNumber } from '../lib/columns.ts'
import { UserError } from '../lib/errors.ts'
import { collapseLines, formatCount, joinLines, truncateText } from '../lib/text.ts'

/** A rule that stops more than this share of the recent commits is probably too broad. */
const BROAD_RULE_RATIO = 0.2

async function formatProposedRule(
  { rule, isGlobal }: ProposedRule,
  index: number,
  commits: readonly PastCommit[],
): Promise<string> {
  const count = await countStoppedCommits(rule, commits)
  const warning = count && count > Math.max(1, commits.length * BROAD_RULE_RATIO) ? ': probably too broad' : ''
  const remark = count === undefined ? ' (commits do not show what it checks)' : warning
  return joinLines(
    formatListNumber(index) + formatRuleTitle({ ...rule, scope: isGlobal ? 'global' : 'project' }),
    `    ↳ ${formatGuards(rule)}`,
    commits.length &&
      `    ↳ Would have stopped ${count ?? 0} of the last ${formatCount(commits.length, 'commit')}${remark}.`,
  )
}

export async function importRules(runtime: Runtime): Promise<string> {
  const { proposal, remarks } = await proposeRules(runtime)
  if (proposal.length === 0) return joinLines('No new rule was found that can be checked at a tool call.', ...remarks)
  const commits = await readRecentCommits(
    runtime,
    proposal.map(({ rule }) => rule),
  )
  return joinLines(
    `Proposed ${formatCount(proposal.length, 'rule')}. None is enforced yet.`,
    ...(await Promise.all(proposal.map((proposed, index) => formatProposedRule(proposed, index, commits)))),
    ...remarks,
    'Enforce them with /rule accept <n…> or /rule accept all.',
  )
}

export async function acceptRules(runtime: Runtime, numbers: string): Promise<string> {
  const { proposedRules = [] } = getPreferences(runtime)
  if (proposedRules.length === 0) throw new UserError('There is no proposal to accept. /rule import makes one.')
  const accepted = parseRuleIndices(numbers, 0, proposedRules.length).flatMap(index => proposedRules[index] ?? [])
  for (const [isGlobal, group] of Map.groupBy(accepted, proposed => proposed.isGlobal)) {
    const rules = group.map(({ rule }) => rule)
    const texts = rules.map(({ text }) => text)
    await updateRules(runtime, isGlobal, ({ importedRules = [], guards }) => ({
      importedRules: [...importedRules.filter(({ text }) => !texts.includes(text)), ...rules],
      guards: omitKeys(guards, texts),
    }))
  }
  return joinLines(
    ...accepted.map(({ rule }) => `Accepted: ${truncateText(collapseLines(rule.text), 200)}`),
    runtime.state.options.enforce ? '/rule lists what is enforced.' : 'Nothing is checked while option enforce is off.',
  )
}
