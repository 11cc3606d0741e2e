import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ProposedCall } from '../../hooks/core/rules/calls.ts'
import { findViolation } from '../../hooks/core/rules/evaluate.ts'
import { isExampleStopped, parseImportReply } from '../../hooks/core/rules/import-reply.ts'
import { buildTypedRule } from '../../hooks/core/rules/pinned-rules.ts'
import { validateRule } from '../../hooks/core/rules/validate.ts'
import { createExampleWorkspace, type Workspace } from '../../hooks/core/rules/workspace.ts'
import type { ExampleCall, Rule } from '../../hooks/core/schemas/rules.ts'
import { formatNumber, formatPercentage, formatTargetRatio, getMedian, printTable } from './measure.ts'
import { readCorpus } from './scores.ts'

type LabelledCall = { bash?: string; powershell?: string; edit?: string; branch?: string; tested?: boolean }
type RuleRow = { rule: string; breaks: LabelledCall[]; innocent: LabelledCall[] }
type RealRuleRow = Rule & { file: string; line: number; violations: ExampleCall[]; allowed: ExampleCall[] }

/** `files` exist, by absolute path. With `isTested`, every command has a fresh pass. */
export type WorkspaceOptions = {
  branch?: string
  root?: string
  directory?: string
  isTested?: boolean
  files?: string[]
}

export function createTestWorkspace({
  branch,
  root = '/shop',
  directory = root,
  isTested,
  files = [],
}: WorkspaceOptions = {}): Workspace {
  return {
    ...createExampleWorkspace(branch, root),
    getDirectory: async () => directory,
    resolve: async path => (files.includes(path) ? { kind: 'file', realPath: path } : undefined),
    findUnmetCommands: async ({ commands, isEdited }) => (isTested && !isEdited ? [] : commands),
  }
}

export const buildEdit = (path: string): ProposedCall => ({ changes: [{ path, access: 'modify' }] })

const TYPICAL_RULES = [
  'never push to main',
  'no force pushes',
  'no new dependencies',
  'hands off db/migrations',
  "don't edit *.lock",
  'use pnpm, not npm',
  'never run `prisma migrate reset`',
  'never amend or rebase',
  'ask before deploying or publishing',
  'no git stash or hard resets',
].map(text => buildTypedRule(text))

/** Evaluates the corpus `name`, whose rules are typed sentences. */
export async function scoreRules(name: string) {
  const pendingCalls = readCorpus<RuleRow>(name).flatMap(({ rule, breaks, innocent }) => {
    const rules = [buildTypedRule(rule)]
    return [...breaks, ...innocent].map(async labelledCall => {
      const { bash, powershell, edit, branch, tested } = labelledCall
      const call: ProposedCall = edit
        ? buildEdit(`/shop/${edit}`)
        : { command: bash ?? powershell ?? '', shell: bash ? 'bash' : 'powershell' }
      const isBlocked =
        (await findViolation(rules, call, createTestWorkspace({ branch, isTested: tested }))) !== undefined
      return { rule, call: bash ?? powershell ?? edit, isBlocked, isViolation: breaks.includes(labelledCall) }
    })
  })
  const calls = await Promise.all(pendingCalls)
  const [violatingCalls, others] = [calls.filter(call => call.isViolation), calls.filter(call => !call.isViolation)]
  return {
    violatingCalls,
    others,
    falseNegatives: violatingCalls.filter(call => !call.isBlocked),
    falsePositives: others.filter(call => call.isBlocked),
  }
}

export async function printRuleAccuracy(): Promise<void> {
  const rows = ['', '-second', '-unseen'].map(async suffix => {
    const { violatingCalls, others, falseNegatives, falsePositives } = await scoreRules(`rules${suffix}`)
    return [
      suffix.slice(1) || 'first',
      formatPercentage(violatingCalls.length - falseNegatives.length, violatingCalls.length),
      formatPercentage(falsePositives.length, others.length),
    ]
  })
  printTable('Rules', ['Set', 'Violations stopped', 'Other calls hindered'], await Promise.all(rows))
}

/** Returns the shares of the violations and of the allowed calls in `rows` that the rules from `getRules` stop. */
async function scoreRealRules(
  rows: readonly RealRuleRow[],
  getRules: (row: RealRuleRow) => readonly Rule[],
): Promise<string[]> {
  const formatShare = async (field: 'violations' | 'allowed') => {
    const verdicts = await Promise.all(
      rows.flatMap(row => row[field].map(call => isExampleStopped(getRules(row), call))),
    )
    return formatPercentage(verdicts.filter(Boolean).length, verdicts.length)
  }
  return [await formatShare('violations'), await formatShare('allowed')]
}

/** Scores a model's replies to the import request, which are `<instruction file>.json` in `replyDirectory`, in two halves. */
async function scoreImport(
  directory: string,
  replyDirectory: string,
  rows: readonly RealRuleRow[],
): Promise<string[][]> {
  const names = readdirSync(join(directory, 'instruction-files')).sort()
  const halves = ['even', 'odd'].map(async (half, parity) => {
    const rulesByFile = new Map<string, Rule[]>()
    let discardedCount = 0
    for (const name of names.filter((_, index) => index % 2 === parity)) {
      const text = readFileSync(join(directory, 'instruction-files', name), 'utf8')
      const reply = readFileSync(join(replyDirectory, name.replace(/txt$/, 'json')), 'utf8')
      const { rules, discardReasons } = await parseImportReply(reply, [{ file: 'CLAUDE.md', text }])
      rulesByFile.set(name, rules)
      discardedCount += discardReasons.length
    }
    const label = `Imported, ${half} files: ${[...rulesByFile.values()].flat().length} proposed, ${discardedCount} discarded`
    return [
      label,
      ...(await scoreRealRules(
        rows.filter(({ file }) => rulesByFile.has(file)),
        // A label says nothing about the file's other rules, so only the rules from its own lines are evaluated.
        ({ file, line, text }) =>
          (rulesByFile.get(file) ?? []).filter(
            ({ source }) => source && source.line >= line - 1 && source.line <= line + text.split('\n').length,
          ),
      )),
    ]
  })
  return Promise.all(halves)
}

type RecordedCall = { command?: string; shell?: 'powershell'; path?: string }

/** Checks `calls` on a branch other than main. Returns each one's broken rule and duration. */
async function checkCalls(rules: readonly Rule[], calls: readonly ProposedCall[]) {
  const results = []
  for (const call of calls) {
    const start = performance.now()
    const violation = await findViolation(rules, call, createTestWorkspace())
    results.push({ rule: violation?.rule, durationMs: performance.now() - start })
  }
  return results
}

/** Also scores the import if `IMPORT_REPLIES` names a directory of replies. */
export async function printRealRuleViolations(directory: string): Promise<void> {
  const rows = readCorpus<RealRuleRow>('rules-real', directory)
  const guardedRows = rows.filter(({ guards }) => guards.length > 0)
  const replyDirectory = process.env.IMPORT_REPLIES ?? ''
  printTable(
    `${rows.length} rules from real instruction files`,
    ['Guards', 'Violations stopped', 'Other calls hindered'],
    [
      [
        'Intended, where the schema has any',
        ...(await scoreRealRules(guardedRows, row => [validateRule(row)].filter(rule => typeof rule !== 'string'))),
      ],
      ['Typed as a sentence', ...(await scoreRealRules(rows, ({ text }) => [buildTypedRule(text)]))],
      ...(existsSync(replyDirectory) ? await scoreImport(directory, replyDirectory, rows) : []),
    ],
  )
  const events = readCorpus<{ events: RecordedCall[] }>('traces', directory).flatMap(trace => trace.events)
  const calls = [...events, ...readCorpus<RecordedCall>('ships-real', directory)].flatMap(
    ({ command, shell, path }): ProposedCall | [] =>
      command ? { command, shell } : path ? buildEdit(`/shop/${path}`) : [],
  )
  const results = await checkCalls(TYPICAL_RULES, calls)
  const durations = (await checkCalls(guardedRows.slice(0, 50), calls))
    .map(({ durationMs }) => durationMs)
    .sort((a, b) => a - b)
  printTable(
    `Ten rules over ${calls.length} real calls`,
    ['Rule', 'Stops'],
    [
      ...TYPICAL_RULES.map(rule => [rule.text, results.filter(result => result.rule === rule).length]),
      [
        'A check of 50 real rules, median ms',
        `${formatNumber(getMedian(durations))} (${formatTargetRatio(getMedian(durations), 0.5)})`,
      ],
      ['The 99th percentile', formatNumber(durations[Math.floor(0.99 * durations.length)] ?? 0)],
    ],
  )
}
