import { removeDuplicates } from '../../lib/text.ts'

// Error messages that the user pastes into prompts.

/** `count` is the number of prompts that quoted `line`, with an edit between each two. */
export type ReportedError = { line: string; count: number; isInLatestPrompt: boolean; isEditedSince?: boolean }

const MAX_LINE_COUNT = 3
const MAX_TRACKED_COUNT = 30
const MAX_SCANNED_LENGTH = 20_000
/** Matches a program's error message from its label on, such as `TypeError: x is undefined` or `error[E0308]: mismatched`. */
const ERROR_MESSAGE =
  /\b(?:\w{0,40}(?:Error|Exception)|ERROR|error|fatal|panic|FAILED)(?: ?\[\w+\]| [A-Z]+\d+)?(?:: |\] ).{12,}/g

export const extractErrorLines = (prompt: string): string[] =>
  removeDuplicates(prompt.slice(0, MAX_SCANNED_LENGTH).match(ERROR_MESSAGE) ?? []).slice(0, MAX_LINE_COUNT)

/** Line numbers, times and ids change from one occurrence of an error to the next. */
const normalizeLine = (line: string): string => line.replace(/\d+/g, '0').slice(0, 80)

/** Applies the error `lines` of one prompt. */
export function countReportedErrors(errors: readonly ReportedError[], lines: readonly string[] = []): ReportedError[] {
  const errorsByLine = new Map(errors.map(error => [normalizeLine(error.line), { ...error, isInLatestPrompt: false }]))
  for (const line of lines) {
    const { count = 0, isEditedSince = true } = errorsByLine.get(normalizeLine(line)) ?? {}
    errorsByLine.set(normalizeLine(line), {
      line,
      count: count + Number(isEditedSince),
      isInLatestPrompt: true,
      isEditedSince: false,
    })
  }
  return [...errorsByLine.values()].slice(-MAX_TRACKED_COUNT)
}
