import { collapseLines } from '../../lib/text.ts'
import type { LogPayload, ShipKind } from '../schemas/log.ts'
import type { CommandRun, RunAnalysis } from './detect.ts'

export type RunPayload = Extract<LogPayload, { kind: 'run' }>

/** The order in which ships occur within one command line. */
const SHIP_ORDER: ShipKind[] = ['test', 'commit', 'push', 'pr', 'publish', 'deploy']

/** Returns the log payload for `run`, with its text not yet masked, or undefined if there is nothing to record. */
export function buildRunPayload(
  run: CommandRun,
  analysis: RunAnalysis,
  isAfterFailure: boolean,
): RunPayload | undefined {
  const { verdicts } = analysis
  const ships = analysis.ships.toSorted(
    (first, second) => SHIP_ORDER.indexOf(first.kind) - SHIP_ORDER.indexOf(second.kind),
  )
  const command = run.command.trim().split('\n', 1)[0] ?? ''
  const failedCheck = verdicts.find(({ hasPassed }) => !hasPassed)
  const hasFailed = run.ok === false || failedCheck !== undefined
  const failures =
    analysis.failures.length > 0 || !hasFailed ? analysis.failures : [{ label: failedCheck?.label ?? command }]
  const includesCommand = failures.length > 0 || (isAfterFailure && run.ok === true)
  if (ships.length + verdicts.length === 0 && !includesCommand) return undefined
  return { kind: 'run', ships, failures, verdicts, command: includesCommand ? command : undefined }
}

const ERROR_KEYWORD = /error|fail|assert|panic|exception|fatal|reject|denied|not found|[✕✗×]/i

/** Returns the first three error lines of `output`, or else its last two lines, joined by ` / `. */
export function extractFailureDetail(output: string): string {
  const lines = output.split('\n').map(collapseLines).filter(Boolean)
  const errorLines = lines.filter(
    line => ERROR_KEYWORD.test(line) && !/^(?:at |npm (?:error|ERR!) A complete log)/.test(line),
  )
  return (errorLines.length > 0 ? errorLines.slice(0, 3) : lines.slice(-2)).join(' / ')
}
