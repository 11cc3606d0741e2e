import { containsPath } from '../../lib/paths.ts'
import { isAbsolute } from '../../packages/index.ts'
import { type Guard, type GuardOf, isOperation, type Operation, type Rule } from '../schemas/rules.ts'
import { resolveSteps, type Step } from '../shell/steps.ts'
import { type CommandLine, NULL_PROBE, parseCommandLine } from '../ships/detect.ts'
import { resolveChangedBranches } from './branches.ts'
import type { ProposedCall } from './calls.ts'
import { getCommandOperands, isDryRunStep, isExcepted, matchesCommand } from './commands.ts'
import { detectOperandChanges, detectOutputChanges, type FileChange } from './file-changes.ts'
import { type FileGuard, findForbiddenChange, type LocatedChange, locateChanges } from './file-guards.ts'
import { isForbiddenMessage, readMessage, setsMessage } from './messages.ts'
import { detectOperations, parseEnvironment } from './operations.ts'
import { matchesWildcard } from './patterns.ts'
import { findGatingSteps, findUnmetCommands } from './preconditions.ts'
import { resolveFileChanges, resolveStagedFiles } from './resolve-changes.ts'
import { type ResolvedStep, resolveCommandSteps, resolveTypedPath } from './resolve-steps.ts'
import { extractSubstitutions } from './substitutions.ts'
import type { Workspace } from './workspace.ts'

// The one evaluator. It selects guards by a call's words, which needs no I/O, and then resolves what those depend on.

/** A global rule also applies in other repositories. */
type ScopedRule = Rule & { scope?: string }

type Finding = {
  /** The protected file, if the call reaches one. */
  path?: string
  unmetCommands?: readonly string[]
  /** True if a branch guard may apply, but the branch is unknown. */
  isUnresolved?: boolean
}
export type RuleViolation<R extends Rule = Rule> = Finding & { rule: R; guard: Guard; needsConfirmation: boolean }

/** Returns what breaks `guard`, or undefined if nothing does. */
type GuardCheck = (guard: Guard, isGlobal: boolean) => Promise<Finding | undefined>
/** What a step's words show. */
type StepSummary = { step: Step; operations: readonly string[]; changes: FileChange[]; isStaging: boolean }

/** A package installed in a temporary directory, such as `/tmp/x`, is not a dependency of the project. */
const TEMPORARY_DIRECTORY = /^(?:\/private)?\/(?:tmp|var\/folders)(?:\/|$)/

export const isFileGuard = (guard: Guard): guard is FileGuard => guard.type === 'path' || guard.type === 'content'

const getTriggers = (guard: GuardOf<'operation' | 'precondition'>): readonly string[] =>
  guard.type === 'operation' ? guard.operations : guard.before

function mayBreak(guard: FileGuard, { access, text }: FileChange): boolean {
  if (guard.type === 'content') return text !== undefined
  return guard.access.some(guarded => guarded === access || (access === 'write' && /create|modify/.test(guarded)))
}

function concernsStep(guard: Guard, { step, operations, changes, isStaging }: StepSummary): boolean {
  if (isFileGuard(guard))
    return (
      changes.some(change => mayBreak(guard, change)) || (isStaging && mayBreak(guard, { path: '', access: 'stage' }))
    )
  const isMatch =
    guard.type === 'message'
      ? setsMessage(step.words, guard.field)
      : guard.type === 'command'
        ? guard.patterns.some(pattern => matchesCommand(step, pattern, guard))
        : getTriggers(guard).some(name => (isOperation(name) ? operations.includes(name) : matchesCommand(step, name)))
  return isMatch && !isExcepted(step, guard)
}

function summarizeStep(step: Step, { shipCommands }: Workspace): StepSummary | undefined {
  if (isDryRunStep(step)) return undefined
  return {
    step,
    operations: detectOperations(step, shipCommands),
    changes: [...detectOutputChanges(step, ''), ...detectOperandChanges(step.words)],
    isStaging: step.words[0] === 'git' && /^(?:add|stage|commit)$/.test(getCommandOperands(step.words)[0] ?? ''),
  }
}

/** Checks the branch or environment that `operation` changes against those that `guard` names. */
async function checkTarget(
  workspace: Workspace,
  { branches, environments }: GuardOf<'operation' | 'precondition'>,
  step: ResolvedStep,
  operation: Operation,
): Promise<Finding | undefined> {
  if (environments) return environments.includes(parseEnvironment(step)) ? {} : undefined
  if (
    operation === 'addDependency' &&
    !containsPath(workspace.root, step.directory) &&
    TEMPORARY_DIRECTORY.test(step.directory) &&
    !step.worktree?.isProject
  )
    return undefined
  if (!branches?.length && operation !== 'merge') return {}
  const targets = await resolveChangedBranches(workspace, step, operation)
  const isGuarded = (target = '') =>
    !branches?.length ||
    target === '*' ||
    (target !== '' && branches.some(name => matchesWildcard(name.toLowerCase(), target.toLowerCase())))
  return targets.some(isGuarded) ? {} : targets.includes(undefined) ? { isUnresolved: true } : undefined
}

function createCommandCheck(
  workspace: Workspace,
  call: CommandLine,
  allGuards: readonly Guard[],
): { guards: Set<Guard>; check: GuardCheck } {
  const { line, substitutions } = extractSubstitutions(call)
  const script = parseCommandLine(line)
  const typedSteps = resolveSteps(script, 'passed', NULL_PROBE)
  const summaries = typedSteps.map(step => summarizeStep(step, workspace))
  const guards = allGuards.filter(guard => summaries.some(summary => summary && concernsStep(guard, summary)))
  let resolution: Promise<ResolvedStep[]> | undefined
  const locatedChanges = new Map<string, Promise<LocatedChange[]>>()

  const checkStep = async (guard: Guard, isGlobal: boolean, index: number): Promise<Finding | undefined> => {
    if (guard.type === 'command') return {}
    resolution ??= resolveCommandSteps(
      workspace,
      typedSteps,
      substitutions,
      guards.some(each => 'branches' in each || each.type === 'operation'),
    )
    const earlierSteps = (await resolution).slice(0, index + 1)
    const step = earlierSteps.pop()
    if (!step) return undefined
    if (isFileGuard(guard)) {
      const isStaging = summaries[index]?.isStaging && mayBreak(guard, { path: '', access: 'stage' })
      const changes = await locatedChanges.getOrInsertComputed(`${index} ${isStaging}`, async () => {
        const staged = isStaging ? await resolveStagedFiles(workspace, step, earlierSteps) : []
        const written = await resolveFileChanges(workspace, step, earlierSteps)
        return locateChanges(workspace, [...written, ...staged.map((path): FileChange => ({ path, access: 'stage' }))])
      })
      const change = await findForbiddenChange(workspace, guard, changes)
      return change && { path: change.relativePath ?? change.path }
    }
    // Another repository's branches, messages and test results are not this project's.
    const isForeign = !step.gitDirectory.includes('$') && !step.worktree?.isProject
    if (isForeign && (guard.type === 'precondition' || (guard.type === 'message' && !isGlobal))) return undefined
    if (guard.type === 'message') {
      const message = await readMessage(workspace, step, earlierSteps, guard.field)
      return message !== undefined && isForbiddenMessage(guard, message) ? {} : undefined
    }
    const operations = getTriggers(guard)
      .filter(isOperation)
      .filter(name => summaries[index]?.operations.includes(name))
    const judgedStep = isForeign && !isGlobal ? { ...step, branch: '' } : step
    const findings = await Promise.all(
      operations.map(operation => checkTarget(workspace, guard, judgedStep, operation)),
    )
    const finding = operations.length > 0 ? findings.find(Boolean) : {}
    if (!finding || guard.type === 'operation') return finding
    const unmetCommands = await findUnmetCommands(
      workspace,
      guard.commands,
      step,
      earlierSteps,
      findGatingSteps(script, index),
    )
    return unmetCommands.length > 0 ? { ...finding, unmetCommands } : undefined
  }

  const check: GuardCheck = async (guard, isGlobal) => {
    let unresolved: Finding | undefined
    for (const [index, summary] of summaries.entries()) {
      const finding = summary && concernsStep(guard, summary) ? await checkStep(guard, isGlobal, index) : undefined
      if (finding && !finding.isUnresolved) return finding
      unresolved ??= finding
    }
    return unresolved
  }
  return { guards: new Set(guards), check }
}

function createEditCheck(
  workspace: Workspace,
  changes: readonly FileChange[],
  allGuards: readonly Guard[],
): { guards: Set<Guard>; check: GuardCheck } {
  const locateEdits = async () => {
    const directory = changes.every(({ path }) => isAbsolute(path)) ? workspace.root : await workspace.getDirectory()
    return locateChanges(
      workspace,
      changes.map(change => ({ ...change, path: resolveTypedPath(workspace, directory, change.path) })),
    )
  }
  let located: Promise<LocatedChange[]> | undefined
  return {
    guards: new Set(allGuards.filter(guard => isFileGuard(guard) && changes.some(change => mayBreak(guard, change)))),
    check: async guard => {
      located ??= locateEdits()
      const change = isFileGuard(guard) ? await findForbiddenChange(workspace, guard, await located) : undefined
      return change && { path: change.relativePath ?? change.path }
    },
  }
}

/** Returns the first violation by `call` that denies it, or else the first that needs confirmation. */
export async function findViolation<R extends ScopedRule>(
  rules: readonly R[],
  call: ProposedCall,
  workspace: Workspace,
): Promise<RuleViolation<R> | undefined> {
  const allGuards = rules.flatMap(rule => rule.guards)
  const { guards, check } =
    'changes' in call
      ? createEditCheck(workspace, call.changes, allGuards)
      : createCommandCheck(workspace, call, allGuards)
  let firstToAsk: RuleViolation<R> | undefined
  for (const rule of rules)
    for (const guard of rule.guards) {
      const finding = guards.has(guard) && (await check(guard, rule.scope === 'global'))
      if (!finding) continue
      const needsConfirmation = rule.effect === 'ask' || Boolean(guard.needsConfirmation || finding.isUnresolved)
      if (!needsConfirmation) return { ...finding, rule, guard, needsConfirmation }
      firstToAsk ??= { ...finding, rule, guard, needsConfirmation }
    }
  return firstToAsk
}
