import { getHeadAndTail, stripAnsi } from '../../lib/text.ts'
import type { ExitStatus } from '../shell/steps.ts'
import type { OutputPatterns } from './output-patterns.ts'

/** Both ends are retained: tools print their verdict last, and the earlier steps of a chain print first. */
const OUTPUT_HEAD_CHARS = 6_000
const OUTPUT_TAIL_CHARS = 14_000

/** Matches the prefix that a monorepo runner adds to each line, such as `web:test: ` or `api  | `. */
const MONOREPO_LINE_PREFIX =
  /^(?:[@\w./-]{1,60}[: ](?:test|ci|check)[\w:-]{0,20}: |\[[a-z][\w:-]{0,40}\](?<!\[info\]|\[error\]|\[warn\]|\[doctest\]) (?!ERROR task|\$ )|[\w.-]{1,60} +\| (?=\D))/gm

/** Returns the head and tail of `output` without ANSI escapes, carriage returns or monorepo line prefixes. */
function normalizeOutput(output: string): string {
  return stripAnsi(getHeadAndTail(output, OUTPUT_HEAD_CHARS, OUTPUT_TAIL_CHARS))
    .replace(/\r\n?/g, '\n')
    .replace(MONOREPO_LINE_PREFIX, '')
}

/** Returns the text that an `echo` or `printf` prints, or undefined for any other program. */
export function getEchoText([name, ...args]: string[]): string | undefined {
  return name === 'echo' || name === 'printf' ? args.filter(arg => !/^-[ne]+$/.test(arg)).join(' ') : undefined
}

/** The output of a command, with lazy normalization and cached pattern matching. */
export class CommandOutput {
  private normalizedText: string | undefined
  private readonly matchCache = new Map<RegExp, boolean>()
  private readonly rawText: string

  constructor(rawText: string) {
    this.rawText = rawText
  }

  get text(): string {
    this.normalizedText ??= normalizeOutput(this.rawText)
    return this.normalizedText
  }

  matchesAny(patterns: OutputPatterns[], patternKey: 'done' | 'failed' | 'idle'): boolean {
    return patterns.some(toolPatterns => this.matches(toolPatterns[patternKey]))
  }

  matches(pattern: RegExp | undefined): boolean {
    return pattern !== undefined && this.matchCache.getOrInsertComputed(pattern, () => pattern.test(this.text))
  }

  hasLine(line: string): boolean {
    return line !== '' && `\n${this.text}\n`.includes(`\n${line}\n`)
  }

  /** Returns the status that `echo "exit: $?"` printed, or `unknown` unless exactly one line matches `echo`. */
  parseEchoedStatus(echo: string): ExitStatus {
    const [prefix = '', suffix] = echo.split('$?')
    if (suffix === undefined) return 'unknown'
    const candidateLines = this.text.split('\n').filter(line => line.startsWith(prefix) && line.endsWith(suffix))
    const codes = candidateLines
      .map(line => line.slice(prefix.length, line.length - suffix.length))
      .filter(code => /^\d+$/.test(code))
    return codes.length !== 1 ? 'unknown' : codes[0] === '0' ? 'passed' : 'failed'
  }

  /** Returns the output between `startLine` and `endLine`, exclusive. A missing line leaves that end unbounded. */
  sliceBetween(startLine: string | undefined, endLine: string | undefined): CommandOutput {
    const lines = this.text.split('\n')
    const endIndex = endLine === undefined ? -1 : lines.indexOf(endLine)
    return new CommandOutput(
      lines
        .slice(startLine === undefined ? 0 : lines.indexOf(startLine) + 1, endIndex < 0 ? undefined : endIndex)
        .join('\n'),
    )
  }

  /** Returns the output after the last line that reports a failure. */
  sliceAfterFailures(patterns: OutputPatterns[]): CommandOutput {
    const lines = this.text.split('\n')
    const failurePatterns = patterns.flatMap(({ failed }) => (this.matches(failed) && failed) || [])
    const lastFailureIndex = lines.findLastIndex(line => failurePatterns.some(failed => failed.test(line)))
    return lastFailureIndex < 0 ? this : new CommandOutput(lines.slice(lastFailureIndex + 1).join('\n'))
  }

  /** Blanks the lines that the command itself echoed, which are not tool output. */
  removeEchoes(echoes: string[]): CommandOutput {
    if (echoes.length === 0) return this
    const echoedLines = new Set(echoes.flatMap(echo => echo.split(/\n|\\n/)).filter(Boolean))
    return new CommandOutput(this.text.replace(/^.+$/gm, line => (echoedLines.has(line) ? '' : line)))
  }
}
