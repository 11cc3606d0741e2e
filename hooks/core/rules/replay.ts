import type { Rule } from '../schemas/rules.ts'
import { findViolation, isFileGuard } from './evaluate.ts'
import type { FileChange } from './file-changes.ts'
import { createExampleWorkspace } from './workspace.ts'

// Evaluates a proposed rule on recent commits.

export type PastCommit = { message: string; changes: FileChange[] }

/** The arguments of the `git log` whose output `parseCommitLog` reads. `hasPatches` is needed for a `content` guard. */
export const buildLogArguments = (hasPatches: boolean): string[] => [
  ...'-c core.quotePath=false log -n50 --no-merges --no-renames --no-show-signature --no-color --no-prefix --no-ext-diff --no-textconv --raw --format=%x00%B%x00'.split(
    ' ',
  ),
  ...(hasPatches ? ['-U0'] : []),
]

const ACCESS_BY_STATUS: Record<string, FileChange['access'][]> = { A: ['create', 'stage'], D: ['delete'] }

export function parseCommitLog(output: string): PastCommit[] {
  return Array.from(output.matchAll(/\0([^\0]*)\0([^\0]*)/g), ({ 1: message = '', 2: diff = '' }) => {
    const files = [...diff.matchAll(/^:\d+ .* (\w)\t(.+)/gm)].flatMap(({ 1: status = '', 2: path = '' }) =>
      (ACCESS_BY_STATUS[status] ?? ['modify', 'stage']).map((access): FileChange => ({ path, access })),
    )
    const additions = diff
      .split('\n+++ ')
      .slice(1)
      .map((patch): FileChange => {
        const path = /^[^\t\n]*/.exec(patch)?.[0] ?? ''
        const access = files.find(file => file.path === path)?.access ?? 'delete'
        return { path, access, text: patch.match(/(?<=\n\+).*/g)?.join('\n'), replacedText: '' }
      })
    return { message, changes: [...files, ...additions] }
  })
}

/** Returns how many of `commits` break `rule`, or undefined if a commit cannot show that. */
export async function countStoppedCommits(rule: Rule, commits: readonly PastCommit[]): Promise<number | undefined> {
  const guards = rule.guards.filter(
    guard =>
      isFileGuard(guard) ||
      (guard.type === 'message' && guard.field === 'commit') ||
      (guard.type === 'operation' && guard.operations.includes('commit') && !guard.branches),
  )
  if (guards.length === 0) return undefined
  const verdicts = commits.map(async ({ message, changes }) => {
    const workspace = { ...createExampleWorkspace(), readText: async () => message }
    const rules = [{ ...rule, guards }]
    return (
      (await findViolation(rules, { changes }, workspace)) ??
      findViolation(rules, { command: 'git commit -F message' }, workspace)
    )
  })
  return (await Promise.all(verdicts)).filter(Boolean).length
}
