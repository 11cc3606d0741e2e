import { resolvePath } from '../../lib/paths.ts'
import { removeDuplicates } from '../../lib/text.ts'
import type { Failure, Ship, Verdict } from '../schemas/log.ts'
import type { ShipCommand } from '../schemas/options.ts'
import { parseScript, type Script } from '../shell/parser.ts'
import { translatePowerShell } from '../shell/powershell.ts'
import { type OutputProbe, resolveSteps, type Step } from '../shell/steps.ts'
import { findWrittenFiles, partitionWrites } from '../shell/writes.ts'
import { type Attempt, detectAttempts } from './attempts.ts'
import { CommandOutput, getEchoText } from './evidence.ts'
import {
  identifyRunner,
  type OutputPatterns,
  parseFailedFiles,
  parseFailedTestNames,
  TASK_FAILED,
  TASK_IDLE,
  TEST_RUNNER_MISSING,
} from './output-patterns.ts'
import { findLoggedCommits, isLoggedMerge, isRunOnStashedCode, isSilentPush } from './quiet-git.ts'
import { parseSelection } from './test-scope.ts'
import { type AttemptKind, GIT_COMMITTED } from './tools.ts'

export type CommandRun = {
  command: string
  /** True if the exit status was 0. Undefined if the command was interrupted and has no exit status. */
  ok: boolean | undefined
  output: string
  shell?: 'bash' | 'powershell'
  shipCommands?: readonly ShipCommand[]
  /** Returns the commands that preconditions name and that `step` runs. Such a step is at least a check. */
  findRequiredCommands?(step: Step): string[]
  /** Limits the analysis to the attempts in some directories, which are relative to the shell's. */
  includesDirectory?(directory: string): boolean
}

export type RunAnalysis = {
  /** Where each attempt ran, relative to the shell's directory. */
  directories: string[]
  ships: Ship[]
  failures: Failure[]
  /** The results of tests and checks, in execution order. Their paths are relative to the shell's directory, or to `scope.directory`. */
  verdicts: Verdict[]
  written: string[]
  /** Files written after the last ship or verdict, which therefore does not cover them. Disjoint from `written`. */
  writtenAfterOutcome: string[]
  /** Every push attempt, regardless of its outcome. */
  pushSteps: Step[]
  /** True if the output confirms none of `pushes`. */
  isPushUnconfirmed: boolean
}

type Outcome = 'shipped' | 'failed' | undefined
type StepAttempt = Attempt & { step: Step }

const MAX_COMMAND_LENGTH = 200
const MAX_EVALUATED_ATTEMPT_COUNT = 40

/** Returns true if one of `filters` could have dropped the lines that report failures. `cutters` are `head`, `tail` or both. */
function mayHideFailures(filters: string[][], output: string, cutters: string[]): boolean {
  return filters.some(([name = '', ...args]) => {
    if (cutters.includes(name))
      return output.trimEnd().split('\n').length >= Number(/\d+/.exec(args.join(' '))?.[0] ?? 10)
    return /^(?:e?grep|rg)$/.test(name ?? '') && !args.includes('-v') && !/fail|not ok|#|ℹ/i.test(args.join(' '))
  })
}

/** Returns the outcome of an attempt, or undefined if its exit status and `evidence` are inconclusive. */
function determineOutcome(
  { step, patterns, needsOutput, isTask, kind }: StepAttempt,
  evidence: CommandOutput,
  isLastTask: boolean,
  isOtherTargetError: boolean,
): Outcome {
  const isTest = kind === 'test'
  if (step.status === 'passed') {
    if (evidence.matchesAny(patterns, 'done')) return 'shipped'
    // A test script can mask its runner's exit status.
    const isIdle = evidence.matchesAny(patterns, 'idle') || (isTask && evidence.matches(TASK_IDLE))
    const isContradicted = isIdle || (isTest && evidence.matchesAny(patterns, 'failed'))
    return needsOutput || isContradicted ? undefined : 'shipped'
  }
  const successPatterns = patterns.filter(({ done }) => evidence.matches(done))
  const isRunnerMissing = isTest && evidence.matches(TEST_RUNNER_MISSING) && !evidence.matchesAny(patterns, 'failed')
  if (isRunnerMissing && successPatterns.length === 0) return undefined
  // A script could run any tool, so a failure is attributed only to a tool whose `done` pattern also matched.
  const reportsFailure = evidence.matchesAny(
    isTask && !isTest && kind !== 'check' ? successPatterns : patterns,
    'failed',
  )
  const isOtherTaskError =
    isOtherTargetError || (successPatterns.length > 0 && !isLastTask) || didPassBeforeNextTask(patterns, evidence.text)
  const isTaskFailure = isTask && evidence.matches(TASK_FAILED) && !isOtherTaskError
  if (kind === 'commit' && evidence.matchesAny(patterns, 'idle') && !evidence.matches(/^FAILED/m))
    return successPatterns[0] && 'shipped'
  if ((step.status === 'failed' && !isOtherTargetError) || reportsFailure || isTaskFailure) {
    const isConclusive =
      !needsOutput || (isTest && reportsFailure && parseFailedTestNames(patterns, evidence.text).length > 0)
    return isConclusive ? 'failed' : undefined
  }
  const isProven = ({ omitsFailureCount, summaryStart }: OutputPatterns) =>
    !(omitsFailureCount && mayHideFailures(step.filters, evidence.text, ['head'])) &&
    !(summaryStart && !evidence.matches(summaryStart) && mayHideFailures(step.filters, evidence.text, ['tail']))
  return successPatterns.some(isProven) ? 'shipped' : undefined
}

/** Matches the target in `make: *** [Makefile:12: types] Error 1`. */
const FAILED_MAKE_TARGET = /(?<=^g?make: \*\*\* \[(?:\S+:\d+: )?)[^\]\s]+(?=\])/gm

/** Returns true if `make` blames only targets that the command line names and that are not `attempt`'s. */
function blamesOtherTarget({ tasks = [] }: Attempt, steps: readonly Step[], output: string): boolean {
  const targets = (tasks.length > 0 && output.match(FAILED_MAKE_TARGET)) || []
  return (
    targets.length > 0 &&
    targets.every(target => !tasks.includes(target) && steps.some(({ words }) => words.includes(target)))
  )
}

/**
 * Returns true if `patterns` match a success before npm's last script banner. In `npm test && npm run build`, an
 * error after the second banner does not belong to the first script.
 */
function didPassBeforeNextTask(patterns: Attempt['patterns'], output: string): boolean {
  const lastBanner = [...output.matchAll(/^> \S+@\S+ (\S+)/gm)].at(-1)
  if (!lastBanner || lastBanner[1]?.startsWith('post')) return false
  return patterns.some(toolPatterns => toolPatterns.done.test(output.slice(0, lastBanner.index)))
}

function buildCommitShips(steps: Step[], output: string): Ship[] {
  const commitMatches = [...output.matchAll(new RegExp(GIT_COMMITTED, 'gm'))]
  // Count every commit step known to have passed, and every commit that git printed.
  const commitCount = Math.max(1, commitMatches.length, steps.filter(step => step.status === 'passed').length)
  return Array.from({ length: commitCount }, (_, index) => {
    const [, sha, subject] = commitMatches[index] ?? []
    const isAmend = (steps[index] ?? steps[0])?.words.includes('--amend')
    return { kind: 'commit', ...(sha && { sha: sha.slice(0, 7), subject }), ...(isAmend && { isAmend }) }
  })
}

export const NULL_PROBE: OutputProbe = { didStart: () => false, getEchoedStatus: () => 'unknown' }

export type CommandLine = Pick<CommandRun, 'command' | 'shell'>

export const parseCommandLine = ({ command, shell }: CommandLine): Script =>
  parseScript(shell === 'powershell' ? translatePowerShell(command) : command)

export type AttemptOptions = Pick<CommandRun, 'shipCommands' | 'findRequiredCommands'>

const isCertainCheck = ({ kind, needsOutput }: Attempt): boolean =>
  !needsOutput && (kind === 'test' || kind === 'check')

function detectStepAttempts(step: Step, { shipCommands = [], findRequiredCommands }: AttemptOptions): Attempt[] {
  const attempts = detectAttempts(step.words, shipCommands)
  const label = attempts.some(isCertainCheck) ? undefined : findRequiredCommands?.(step)[0]
  if (!label) return attempts
  const selection = parseSelection(label, [])
  return [...attempts, { kind: 'check', label, patterns: [], needsOutput: false, isTask: true, selection }]
}

/** Returns each step that `line` may run, with the status that it must have for the rest to run and pass. */
export const parseSteps = (line: CommandLine): Step[] =>
  resolveSteps(parseCommandLine(line), 'passed', { ...NULL_PROBE, didStart: words => words[0] !== 'exit' })

/**
 * Returns the steps of `run`, with `didRun` and `status` inferred from the exit status and `fullOutput`, along with
 * their attempts, the echoed text, and the output without that text.
 */
function resolveRunSteps(
  run: CommandRun,
  fullOutput: CommandOutput,
): { steps: Step[]; stepAttempts: StepAttempt[]; echoes: string[]; toolOutput: CommandOutput } {
  const script = parseCommandLine(run)
  const status = run.ok === undefined ? 'unknown' : run.ok ? 'passed' : 'failed'
  const initialSteps = resolveSteps(script, status, NULL_PROBE)
  const attemptsByArgv = new Map(initialSteps.map(step => [step.words, detectStepAttempts(step, run)]))
  const allAttempts = [...attemptsByArgv.values()].flat()
  const echoes = initialSteps.flatMap(step => getEchoText(step.words) ?? [])
  const toolOutput = allAttempts.length > 0 ? fullOutput.removeEchoes(echoes) : fullOutput

  const didStart = (words: string[]): boolean => {
    const echo = getEchoText(words)
    if (echo !== undefined) return echoes.indexOf(echo) === echoes.lastIndexOf(echo) && fullOutput.hasLine(echo)
    const ownAttempts = (attemptsByArgv.get(words) ?? []).filter(({ kind }) => kind !== 'check')
    return ownAttempts.some(({ kind, patterns }) => {
      const isOnlyAttemptOfKind =
        allAttempts.filter(other => other.kind === kind && !(other.needsOutput && !ownAttempts.includes(other)))
          .length === 1
      const mayHaveFailed = kind === 'test' || kind === 'push' || kind === 'commit'
      return (
        isOnlyAttemptOfKind &&
        (toolOutput.matchesAny(patterns, 'done') || (mayHaveFailed && toolOutput.matchesAny(patterns, 'failed')))
      )
    })
  }
  const getEchoedStatus = (words: string[]) => fullOutput.parseEchoedStatus(getEchoText(words) ?? '')
  const areStatusesKnown = initialSteps.every(step => step.status !== 'unknown')
  const steps = areStatusesKnown ? initialSteps : resolveSteps(script, status, { didStart, getEchoedStatus })
  return {
    steps,
    echoes,
    toolOutput,
    stepAttempts: steps.flatMap(step => (attemptsByArgv.get(step.words) ?? []).map(attempt => ({ ...attempt, step }))),
  }
}

/**
 * Returns the output of one of several test runs in a call: the section between the surrounding echoes or, for the last
 * run, the end of that section.
 */
function sliceTestOutput(
  { step, patterns }: StepAttempt,
  testAttempts: StepAttempt[],
  steps: Step[],
  fullOutput: CommandOutput,
  echoes: string[],
): CommandOutput {
  const findEchoMarkers = (candidateSteps: Step[]) =>
    candidateSteps.flatMap(other => getEchoText(other.words) ?? []).filter(echo => fullOutput.hasLine(echo))
  const stepIndex = steps.indexOf(step)
  const section = fullOutput
    .sliceBetween(findEchoMarkers(steps.slice(0, stepIndex)).at(-1), findEchoMarkers(steps.slice(stepIndex))[0])
    .removeEchoes(echoes)
  const isFinalRun = step === testAttempts.at(-1)?.step && step.filters.every(([name]) => name === 'tail')
  const finalSection = isFinalRun ? section.sliceAfterFailures(patterns) : section
  return finalSection.matchesAny(patterns, 'done') ? finalSection : section
}

/**
 * Returns the original command line if it is one short line and `hasOnlyChecks`. Otherwise returns only the step's
 * command.
 */
function formatRerunCommand({ command }: CommandRun, { words, directory }: Step, hasOnlyChecks: boolean): string {
  const line = command.trim()
  if (hasOnlyChecks && line.length <= MAX_COMMAND_LENGTH && !line.includes('\n')) return line
  const quotedCommand = words.map(word => (/[^\w./:=@,-]/.test(word) ? `'${word}'` : word)).join(' ')
  return `${directory === '.' ? '' : `cd ${directory} && `}${quotedCommand}`
}

const getAttemptDirectory = ({ step, selection }: StepAttempt): string =>
  resolvePath(step.directory, selection?.directory ?? '.')

/** Matches the start of a command that changes no file in the worktree, such as `tail` or `git commit`. */
export const READ_ONLY_COMMAND =
  /^(?:|echo|printf|cat|head|tail|e?grep|rg|wc|ls|sort|cd|sleep|true|exit|date|pwd|gh pr (?:create|view)|git (?:add|commit|push|status|log|diff|show|tag))(?: |$)/

/** Returns true if a step after `step` may change the code. Another test or check does not, unless it fixes files. */
function isFollowedByWrite(step: Step, steps: readonly Step[], options: AttemptOptions): boolean {
  return steps.slice(steps.indexOf(step) + 1).some(later => {
    const line = later.words.join(' ')
    const isCheck =
      !/fix|--write/.test(line) && detectAttempts(later.words, options.shipCommands ?? []).some(isCertainCheck)
    return (
      !step.filters.includes(later.words) &&
      (findWrittenFiles([{ ...later, didRun: true }]).length > 0 || !(isCheck || READ_ONLY_COMMAND.test(line)))
    )
  })
}

/** Before `line` runs: returns where it may run a test or a check, and whether it may write after one. Otherwise undefined. */
export function predictTestRun(
  line: Omit<CommandRun, 'ok' | 'output'>,
): { directory: string; isFollowedByWrite: boolean } | undefined {
  const steps = parseSteps(line)
  const attempts = steps.flatMap(step =>
    detectStepAttempts(step, line).flatMap(attempt =>
      attempt.kind === 'test' || attempt.kind === 'check' ? { ...attempt, step } : [],
    ),
  )
  const last = attempts.at(-1)
  return (
    last && {
      directory: getAttemptDirectory(last),
      isFollowedByWrite: attempts.some(({ step }) => isFollowedByWrite(step, steps, line)),
    }
  )
}

/** Returns the ships, failures, verdicts and written files of one shell call. */
export function analyzeRun(run: CommandRun): RunAnalysis {
  const fullOutput = new CommandOutput(run.output)
  const { steps, stepAttempts, echoes, toolOutput } = resolveRunSteps(run, fullOutput)
  const isIncluded = (attempt: StepAttempt) => run.includesDirectory?.(getAttemptDirectory(attempt)) ?? true
  const filterAttempts = (kind: AttemptKind) =>
    stepAttempts.filter(attempt => attempt.kind === kind && isIncluded(attempt))
  const testAttempts = stepAttempts.filter(({ kind, needsOutput }) => kind === 'test' && !needsOutput)
  const lastTask = stepAttempts.findLast(attempt => attempt.isTask)?.step
  const evaluatedAttempts = stepAttempts
    .slice(0, MAX_EVALUATED_ATTEMPT_COUNT)
    .filter(isIncluded)
    .map(attempt => {
      const evidence =
        testAttempts.length > 1 && testAttempts.includes(attempt)
          ? sliceTestOutput(attempt, testAttempts, steps, fullOutput, echoes)
          : toolOutput
      return {
        ...attempt,
        evidence,
        outcome: determineOutcome(
          attempt,
          evidence,
          attempt.step === lastTask,
          blamesOtherTarget(attempt, steps, evidence.text),
        ),
      }
    })
  // If a call runs the same test twice, the last verdict applies.
  const effectiveAttempts = evaluatedAttempts.filter(
    (earlier, index) =>
      !evaluatedAttempts
        .slice(index + 1)
        .some(
          later =>
            earlier.kind === 'test' &&
            later.kind === 'test' &&
            later.outcome &&
            `${later.step.directory} ${later.step.words}` === `${earlier.step.directory} ${earlier.step.words}`,
        ),
  )

  const commitSteps = effectiveAttempts
    .filter(({ kind, outcome }) => kind === 'commit' && outcome === 'shipped')
    .map(({ step }) => step)
  const loggedCommits =
    filterAttempts('commit').length > 0 ? findLoggedCommits(run.command, steps, toolOutput.text) : []
  const isAmend = filterAttempts('commit').some(({ step }) => step.words.includes('--amend')) || undefined
  const commits =
    commitSteps.length > 0
      ? buildCommitShips(commitSteps, toolOutput.text)
      : loggedCommits.map(ship => ({ ...ship, ...(isAmend && { isAmend }) }))
  const analysis: RunAnalysis = {
    directories: removeDuplicates(stepAttempts.map(getAttemptDirectory)),
    ships: [],
    failures: [],
    verdicts: [],
    ...partitionWrites(steps, effectiveAttempts.findLast(({ outcome }) => outcome)?.step),
    pushSteps: filterAttempts('push').map(({ step }) => step),
    isPushUnconfirmed: !filterAttempts('push').some(attempt => toolOutput.matchesAny(attempt.patterns, 'done')),
  }
  const hasOnlyChecks =
    analysis.written.length + analysis.writtenAfterOutcome.length === 0 &&
    stepAttempts.every(({ kind }) => kind === 'test' || kind === 'check')
  for (const attempt of effectiveAttempts) {
    const { step, kind, label, patterns, evidence, outcome: reportedOutcome } = attempt
    const isImplied =
      kind === 'push'
        ? commits.length > 0 && isSilentPush(step, toolOutput.text)
        : kind === 'pr' && isLoggedMerge(step, toolOutput.text)
    const outcome = reportedOutcome ?? (isImplied ? 'shipped' : undefined)
    if (!outcome) continue
    const isFailure = outcome === 'failed'
    const isVerdict = kind === 'test' || kind === 'check'
    // A run on stashed code describes the state before the current changes.
    const isBaseline = isVerdict && isRunOnStashedCode(step, steps)
    if (isBaseline && isFailure) continue
    if (isVerdict && !isBaseline) {
      const { selection = parseSelection('test', []), isTask } = attempt
      const requiredCommands = run.findRequiredCommands?.(step)
      analysis.verdicts.push({
        kind,
        label,
        command: formatRerunCommand(run, step, hasOnlyChecks),
        hasPassed: !isFailure,
        names: isFailure ? parseFailedTestNames(patterns, evidence.text) : [],
        files: isFailure ? parseFailedFiles(patterns, evidence.text) : undefined,
        scope: {
          ...selection,
          directory: getAttemptDirectory(attempt),
          runner: identifyRunner(patterns, evidence.text),
          isTask,
        },
        isFollowedByWrite: isFollowedByWrite(step, steps, run) || undefined,
        requiredCommands: requiredCommands?.[0] ? requiredCommands : undefined,
      })
    }
    if (kind === 'check') continue
    if (isFailure && !analysis.failures.some(failure => failure.label === label))
      analysis.failures.push({ kind, label })
    if (!isFailure && kind !== 'commit' && !analysis.ships.some(ship => ship.kind === kind))
      analysis.ships.push({ kind, label })
  }
  analysis.ships.push(...commits)
  // In `git add -A && git commit`, a hook can fail with any output. Git would have printed the commit if it had succeeded.
  const firstOtherStep = steps.find(
    ({ words }) => words[0] !== 'cd' && !(words[0] === 'git' && !words.includes('commit') && !words.includes('push')),
  )
  const unconfirmedCommit = effectiveAttempts.find(
    ({ kind, step, outcome }) => kind === 'commit' && !outcome && step === firstOtherStep,
  )
  const isSilent =
    firstOtherStep?.words.some(word => /^(?:-\w*q\w*|--quiet)$/.test(word)) ||
    firstOtherStep?.targets[0] ||
    firstOtherStep?.filters[0]
  if (run.ok === false && unconfirmedCommit && !isSilent && !toolOutput.matchesAny(unconfirmedCommit.patterns, 'idle'))
    analysis.failures.push({ kind: 'commit', label: unconfirmedCommit.label })
  return analysis
}

/** Returns only the ships that the exit status or the output of `run` proves. */
export function detectShips(run: CommandRun): Ship[] {
  return analyzeRun(run).ships
}
