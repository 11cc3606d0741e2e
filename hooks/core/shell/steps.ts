import { resolvePath } from '../../lib/paths.ts'
import type { Chain, Command, Pipeline, Script, SimpleCommand } from './parser.ts'

export type ExitStatus = 'passed' | 'failed' | 'unknown'

/** One program invocation in a command line, with the status inferred for it from the line's exit status. */
export type Step = Pick<SimpleCommand, 'input' | 'assignments'> & {
  words: string[]
  /** The argv as typed, followed by the argv that each wrapper runs. */
  wrappers: string[][]
  targets: string[]
  status: ExitStatus
  /** True if the step is unconditional, or its condition is known to have held. */
  didRun: boolean
  /** The programs that its output was piped through. */
  filters: string[][]
  /** The working directory after any preceding `cd`, relative to the shell's initial directory. */
  directory: string
}

type ShellState = { exitsOnError: boolean; hasPipefail: boolean; mayHaveExited: boolean; directory: string }
type StepOutcome = Pick<Step, 'status' | 'didRun' | 'filters'>
/**
 * Infers from the output whether a program started, or which exit status an `echo` printed for the preceding command.
 */
export type OutputProbe = { didStart(words: string[]): boolean; getEchoedStatus(words: string[]): ExitStatus }

function getLastSimpleCommand(command: Command | undefined): SimpleCommand | undefined {
  if (!command || command.type === 'simple') return command
  return getLastSimpleCommand(command.script.at(-1)?.pipelines.at(-1)?.commands.at(-1))
}

/** Returns true for a nonzero `exit`, or a block that ends with one. */
function isAbort(pipeline: Pipeline): boolean {
  const [name, exitCode] = getLastSimpleCommand(pipeline.commands.at(-1))?.words ?? []
  return name === 'exit' && /^[1-9]/.test(exitCode ?? '')
}

function applyBuiltin(shell: ShellState, [name, ...args]: string[]): ShellState {
  if (name === 'cd' || name === 'pushd')
    return { ...shell, directory: resolvePath(shell.directory, args.at(-1) ?? '~') }
  if (name === 'exit' || name === 'return')
    return { ...shell, mayHaveExited: shell.mayHaveExited || !/^[1-9]/.test(args[0] ?? '') }
  if (name !== 'set') return shell
  const errorFlag = args.findLast((arg, index) => /^[-+][a-z]*e/.test(arg) || args[index + 1] === 'errexit')
  const pipeFlag = args[args.indexOf('pipefail') - 1]
  return {
    ...shell,
    exitsOnError: errorFlag ? errorFlag.startsWith('-') : shell.exitsOnError,
    hasPipefail: pipeFlag ? pipeFlag.startsWith('-') : shell.hasPipefail,
  }
}

class StepCollector {
  readonly steps: Step[] = []
  private shell: ShellState = { exitsOnError: false, hasPipefail: false, mayHaveExited: false, directory: '.' }
  private readonly probe: OutputProbe

  constructor(probe: OutputProbe) {
    this.probe = probe
  }

  /** `ignoresErrexit` is true where the shell ignores `set -e`: to the left of `&&` and `||`. */
  visitScript(script: Script, outcome: StepOutcome, ignoresErrexit: boolean): void {
    script.forEach((chain, index) => {
      const { exitsOnError, mayHaveExited } = this.shell
      const lastPipeline = chain.pipelines.at(-1)
      const exitsOnFailure =
        (exitsOnError && !ignoresErrexit && chain.pipelines.length === 1 && !lastPipeline?.isNegated) ||
        (lastPipeline?.operator === '||' && isAbort(lastPipeline))
      const isLast = index === script.length - 1
      const hasStatus = outcome.status === 'passed' ? isLast || exitsOnFailure : isLast && !exitsOnError
      const nextCommand = script[index + 1]?.pipelines[0]?.commands[0]
      const echoedStatus = nextCommand?.type === 'simple' ? this.probe.getEchoedStatus(nextCommand.words) : 'unknown'
      const status = chain.isBackground ? 'unknown' : hasStatus && !mayHaveExited ? outcome.status : echoedStatus
      const didRun = outcome.didRun && !mayHaveExited && (!exitsOnError || outcome.status === 'passed')
      this.visitChain(chain, { ...outcome, status, didRun }, ignoresErrexit)
    })
  }

  private visitChain({ pipelines }: Chain, outcome: StepOutcome, ignoresErrexit: boolean): void {
    // Iterate right to left: the status of `a && b`, or evidence that `b` started, determines the status of `a`.
    const outcomes: StepOutcome[] = []
    let prefixStatus = outcome.status
    for (const pipeline of pipelines.toReversed()) {
      const { operator } = pipeline
      const requiredStatus = operator === '&&' ? 'passed' : 'failed'
      const ownsStatus = !operator || prefixStatus === requiredStatus
      const didStart =
        ownsStatus || pipeline.commands.some(command => command.type === 'simple' && this.probe.didStart(command.words))
      outcomes.unshift({
        ...outcome,
        status: didStart ? prefixStatus : 'unknown',
        didRun: operator ? didStart : outcome.didRun,
      })
      if (didStart) prefixStatus = requiredStatus
      else if (!(operator === '||' && prefixStatus === 'passed' && isAbort(pipeline))) prefixStatus = 'unknown'
    }
    pipelines.forEach((pipeline, index) => {
      this.visitPipeline(pipeline, outcomes[index] ?? outcome, ignoresErrexit || index < pipelines.length - 1)
    })
  }

  private visitPipeline({ commands, isNegated }: Pipeline, outcome: StepOutcome, ignoresErrexit: boolean): void {
    const { hasPipefail } = this.shell
    commands.forEach((command, index) => {
      const downstreamCommands = commands.slice(index + 1, index + 5)
      const ownsStatus =
        hasPipefail && commands.length > 1 ? outcome.status === 'passed' : downstreamCommands.length === 0
      const filters = [
        ...downstreamCommands.map(filter => getLastSimpleCommand(filter)?.words ?? []),
        ...outcome.filters,
      ]
      const status = ownsStatus && !isNegated ? outcome.status : 'unknown'
      this.visitCommand(command, { ...outcome, status, filters }, ignoresErrexit || isNegated)
    })
  }

  private visitCommand(command: Command, outcome: StepOutcome, ignoresErrexit: boolean): void {
    const outerShell = this.shell
    const words = command.type === 'simple' ? command.words : []
    this.steps.push({
      ...outcome,
      ...(command.type === 'simple' && { input: command.input, assignments: command.assignments }),
      words,
      wrappers: command.wrappers ?? [],
      targets: command.targets,
      directory: outerShell.directory,
    })
    if (command.type === 'simple') {
      // `out=$(npm test)` has the status of the command inside.
      const status = words.length === 0 && command.substitutions.length === 1 ? outcome.status : 'unknown'
      for (const script of command.substitutions) this.visitScript(script, { ...outcome, status }, true)
      this.shell = applyBuiltin(outerShell, words)
      return
    }
    this.visitScript(
      command.script,
      command.type === 'conditional' ? { ...outcome, status: 'unknown', didRun: false } : outcome,
      ignoresErrexit,
    )
    if (command.type === 'subshell') this.shell = outerShell
  }
}

/** Flattens `script` into steps, and infers the status of each from the overall `status` and from `probe`. */
export function resolveSteps(script: Script, status: ExitStatus, probe: OutputProbe): Step[] {
  const collector = new StepCollector(probe)
  collector.visitScript(script, { status, didRun: true, filters: [] }, false)
  return collector.steps
}
