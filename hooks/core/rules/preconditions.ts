import { getRelativePath } from '../../lib/paths.ts'
import type { Result, Verdict } from '../schemas/log.ts'
import type { Rule } from '../schemas/rules.ts'
import { SHARED_RULES_FILE } from '../schemas/rules.ts'
import type { Script } from '../shell/parser.ts'
import { resolveSteps, type Step } from '../shell/steps.ts'
import { findWrittenFiles } from '../shell/writes.ts'
import { NULL_PROBE } from '../ships/detect.ts'
import { isDocumentation } from '../work/documentation.ts'
import { includesFailure } from '../work/test-inclusion.ts'
import { getOpenFailures, wasAlreadyFailing } from '../work/test-results.ts'
import { runsRequiredCommand } from './commands.ts'
import { detectOperations } from './operations.ts'
import { resolveStagedFiles } from './resolve-changes.ts'
import type { ResolvedStep } from './resolve-steps.ts'
import { listGitPaths, type Workspace } from './workspace.ts'

/** Matches a precondition's command that stands for any test run. */
export const ANY_TEST = 'test'

/** Returns, for each step of `script`, whether it must have passed for the step at `index` to start. */
export function findGatingSteps(script: Script, index: number): boolean[] {
  const steps = resolveSteps(script, 'passed', { ...NULL_PROBE, didStart: words => words[0] !== 'exit' })
  const guardedWords = steps[index]?.words
  // `npm test; git commit` commits regardless of the test result. An `if` or a `$?` is assumed to check it.
  return resolveSteps(script, 'passed', { ...NULL_PROBE, didStart: words => words === guardedWords }).map(
    ({ status }, stepIndex) =>
      status === 'passed' ||
      !steps[stepIndex]?.didRun ||
      steps
        .slice(stepIndex, index)
        .some(({ words, assignments = [] }) => [...words, ...assignments].join().includes('$?')),
  )
}

/** Returns the files that `step` would commit or, for any other step, those that are uncommitted or unpushed. */
async function listAffectedFiles(
  workspace: Workspace,
  step: ResolvedStep,
  earlierSteps: readonly ResolvedStep[],
  root: string,
): Promise<string[]> {
  const isCommit = detectOperations(step, []).includes('commit')
  const staged = isCommit
    ? await Promise.all([...earlierSteps, step].map(each => resolveStagedFiles(workspace, each, [])))
    : []
  const stagedPaths = staged.flat().map(path => getRelativePath(root, path) ?? path)
  const lists = await Promise.all([
    // `resolveStagedFiles` omits deletions.
    listGitPaths(workspace, root, 'diff', '--name-only', ...(stagedPaths[0] ? ['--diff-filter=D'] : []), 'HEAD', '--'),
    stagedPaths[0] ? stagedPaths : listGitPaths(workspace, root, 'ls-files', '-o', '--exclude-standard'),
    isCommit
      ? []
      : listGitPaths(workspace, root, 'log', '-n200', '--format=', '--name-only', 'HEAD', '--not', '--remotes', '--'),
  ])
  return lists.flat().filter(path => path !== SHARED_RULES_FILE)
}

/** Returns those of `commands` that `step` needs and that have not passed. `isGating` is from `findGatingSteps`. */
export async function findUnmetCommands(
  workspace: Workspace,
  commands: readonly string[],
  step: ResolvedStep,
  earlierSteps: readonly ResolvedStep[],
  isGating: readonly boolean[],
): Promise<readonly string[]> {
  const worktree = step.worktree ?? (await workspace.findWorktree(workspace.root))
  if (!worktree) return []
  const lastEditIndex = earlierSteps.findLastIndex(earlier =>
    findWrittenFiles([{ ...earlier, didRun: true, status: 'passed' }]).some(
      path => !isDocumentation(path) && getRelativePath(worktree.root, path) !== undefined,
    ),
  )
  const chain = earlierSteps.filter((_, index) => index > lastEditIndex && isGating[index])
  const chainedTests = chain.filter(earlier => detectOperations(earlier, workspace.shipCommands).includes('test'))
  const isChained = (command: string) =>
    command === ANY_TEST ? chainedTests.length > 0 : chain.some(earlier => runsRequiredCommand(earlier, command))
  const unchained = commands.filter(command => !isChained(command))
  if (unchained.length === 0 && !commands.includes(ANY_TEST)) return []
  const files = await listAffectedFiles(workspace, step, earlierSteps, worktree.root)
  const isEdited = lastEditIndex >= 0
  if (!isEdited && files.length > 0 && files.every(isDocumentation)) return []
  return workspace.findUnmetCommands({
    commands: unchained,
    worktree,
    chainedTests: commands.includes(ANY_TEST) ? chainedTests : [],
    isEdited,
    areChangesKnown: (await workspace.queryGit(worktree.root, ['rev-parse', '--git-dir'])) !== undefined,
  })
}

/** Returns true if the latest of `freshResults` for `command` is a pass. */
export function hasPassed(freshResults: readonly Result[], command: string): boolean {
  if (command === ANY_TEST)
    return freshResults.some(result => result.kind === 'test' && (result.hasPassed || wasAlreadyFailing(result)))
  // A run from before the rule existed has no `requiredCommands`.
  const isRun = (result: Result) => result.requiredCommands?.includes(command) || result.command === command
  return freshResults.findLast(isRun)?.hasPassed === true
}

/** Returns true if a test failure is open that neither predates the work nor is included in one of `reruns`. */
export function hasBlockingFailure(results: readonly Result[], reruns: readonly Verdict[], now: number): boolean {
  return getOpenFailures(results, now).some(
    failure =>
      failure.kind === 'test' && !wasAlreadyFailing(failure) && !reruns.some(run => includesFailure(run, failure)),
  )
}

/** Returns the commands that the preconditions of `rules` name and that `step` runs. */
export const findRequiredCommands = (rules: readonly Rule[], step: Step): string[] =>
  rules
    .flatMap(({ guards }) => guards)
    .flatMap(guard => (guard.type === 'precondition' ? guard.commands : []))
    .filter(command => command !== ANY_TEST && runsRequiredCommand(step, command))
