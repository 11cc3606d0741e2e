import { resolvePath } from '../../lib/paths.ts'
import { createWordSet } from '../../lib/text.ts'
import type { Step } from './steps.ts'
import { findOperands } from './wrappers.ts'

const SCRIPT_FLAGS = createWordSet('-e -f --expression --file -pe -ne')
/**
 * Matches captured output (`build.log`), which is not an edit, and paths that the shell expands (`*.ts`), which
 * identify no single file.
 */
const IGNORED_OUTPUT_PATH = /[$*?]|.~|^\/dev\/|(?:^|\/)(?:nul|NUL)$|\.(?:log|out|err|tmp)$/

function getInPlaceEditOperands(args: string[]): string[] {
  if (!args.some(arg => /^-[Eanprsuz0]*i|^--in-place/.test(arg))) return []
  const operands = findOperands(args, SCRIPT_FLAGS).map(operand => operand.text)
  const hasScriptFlag = args.some(arg => SCRIPT_FLAGS.has(arg))
  return operands.filter(Boolean).slice(hasScriptFlag ? 0 : 1)
}

/** Returns the files that `tee`, `sponge` or an in-place `sed` or `perl` writes. */
export function getOutputOperands([name, ...args]: string[]): string[] {
  if (name === 'tee' || name === 'sponge') return args.filter(arg => !arg.startsWith('-'))
  return name === 'sed' || name === 'gsed' || name === 'perl' ? getInPlaceEditOperands(args) : []
}

/** Returns the files that `steps` name, wrote and did not later remove, relative to the shell's working directory. */
export function findWrittenFiles(steps: Step[]): string[] {
  const writtenFiles = new Set<string>()
  for (const { didRun, status, targets, words, directory } of steps) {
    if (!didRun || status === 'failed') continue
    for (const file of words[0] === 'rm' ? words.slice(1) : []) writtenFiles.delete(resolvePath(directory, file))
    for (const file of [...targets, ...getOutputOperands(words)])
      if (file) writtenFiles.add(resolvePath(directory, file))
  }
  return [...writtenFiles].filter(file => !IGNORED_OUTPUT_PATH.test(file))
}

/**
 * Partitions the written files into those written after `boundaryStep` (`writtenLast`) and the rest. Commands that its
 * output is piped into count as part of `boundaryStep`.
 */
export function partitionWrites(
  steps: Step[],
  boundaryStep: Step | undefined,
): { written: string[]; writtenAfterOutcome: string[] } {
  const laterSteps = boundaryStep
    ? steps.slice(steps.indexOf(boundaryStep) + 1).filter(({ words }) => !boundaryStep.filters.includes(words))
    : []
  const writtenAfterOutcome = findWrittenFiles(laterSteps)
  return { written: findWrittenFiles(steps).filter(file => !writtenAfterOutcome.includes(file)), writtenAfterOutcome }
}
