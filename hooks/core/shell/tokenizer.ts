import { parseShellWords } from '../../packages/index.ts'

export type Token =
  | { type: 'word'; text: string; isBare: boolean; substitutions: Token[][]; heredocBody?: string }
  | { type: 'operator'; text: string }
  | { type: 'redirect'; text: string }

/** Placeholder for the output of a substitution. */
const UNKNOWN_VALUE = '$_'
/** Scanning aborts after this many fragments. A quoted string or a heredoc of any size is one fragment. */
const MAX_FRAGMENT_COUNT = 3000
const MAX_SUBSTITUTION_DEPTH = 12
/** Sufficient for a `bash -c` script. A longer quoted string is treated as data and becomes `UNKNOWN_VALUE`. */
const MAX_WORD_LENGTH = 4000
const UNQUOTE_BUDGET_CHARS = 20_000

const BLANKS = /(?:[ \t\r\f\v]|\\\r?\n){1,500}/y
const REDIRECT = /\d?(?:<<<|<<-?|>>|>[&|]|<[&>]|[<>](?!\())|&>>?/y
const OPERATOR = /&&|\|[|&]?|;;&?|;&|[;&()\n]/y
const BARE_TEXT = /[^ \t\r\f\v\n;&|()<>'"`$\\]{1,4000}/y
const QUOTED_TEXT = /[^"`$\\]+/y

type Heredoc = { token: Extract<Token, { type: 'word' }>; isIndented: boolean }

/** Finds word boundaries, handling newlines, heredocs and substitutions. Unquoting is delegated to shell-quote. */
class Scanner {
  /** False if the source exceeds a limit or is not valid shell syntax. */
  isComplete = true
  private offset = 0
  private fragmentCount = 0
  private unquotedLength = 0
  private heredocs: Heredoc[] = []
  private readonly source: string

  constructor(source: string) {
    this.source = source
  }

  /** Scans to the end of the source or, inside a substitution, past its closing parenthesis. */
  scanTokens(depth: number): Token[] {
    const tokens: Token[] = []
    let openCount = 0
    while (this.canContinue()) {
      if (this.consumePattern(BLANKS)) continue
      if (this.source[this.offset] === '#') {
        this.offset = this.findLineEnd(this.offset)
        continue
      }
      const token = this.scanToken(depth)
      if (token.type === 'operator' && token.text === '(') openCount++
      if (token.type === 'operator' && token.text === ')' && openCount-- === 0 && depth > 0) return tokens
      const previous = tokens.at(-1)
      if (
        token.type === 'word' &&
        previous?.type === 'redirect' &&
        /<<-?$/.test(previous.text) &&
        previous.text !== '<<<'
      )
        this.heredocs.push({ token, isIndented: previous.text.endsWith('-') })
      if (this.isComplete) tokens.push(token)
    }
    if (depth > 0) this.abortScan()
    return tokens
  }

  private scanToken(depth: number): Token {
    const redirect = this.consumePattern(REDIRECT)
    if (redirect) return { type: 'redirect', text: redirect }
    const operator = this.consumePattern(OPERATOR)
    if (operator === '\n') for (const heredoc of this.heredocs.splice(0)) this.scanHeredocBody(heredoc)
    return operator ? { type: 'operator', text: operator } : this.scanWord(depth)
  }

  private scanWord(depth: number): Token {
    const substitutions: Token[][] = []
    let raw = ''
    let isQuoted = false
    while (this.canContinue()) {
      const fragment =
        this.consumePattern(isQuoted ? QUOTED_TEXT : BARE_TEXT) ??
        this.scanSpecialFragment(isQuoted, depth, substitutions)
      if (fragment === undefined) break
      if (fragment === '"') isQuoted = !isQuoted
      raw += fragment
    }
    if (isQuoted) this.abortScan()
    const isBare = !/["'\\]/.test(raw)
    return { type: 'word', text: isBare ? raw : this.unquoteWord(raw), isBare, substitutions }
  }

  /** Scans a fragment that starts with a quote, an escape or `$`. Returns undefined at the end of the word. */
  private scanSpecialFragment(isQuoted: boolean, depth: number, substitutions: Token[][]): string | undefined {
    const start = this.offset
    const pair = this.source.slice(start, start + 2)
    if (this.source.startsWith('$((', start)) return this.skipNested('(', ')')
    if (pair === '${') return this.skipNested('{', '}')
    if (pair === '$(' || pair === '<(' || pair === '>(') {
      this.offset += 2
      if (depth < MAX_SUBSTITUTION_DEPTH) substitutions.push(this.scanTokens(depth + 1))
      else this.abortScan()
      return UNKNOWN_VALUE
    }
    if (pair[0] === '`') {
      this.skipPast('`', 1, true)
      return UNKNOWN_VALUE
    }
    if (pair === "$'" && !isQuoted) this.skipPast("'", 2, true)
    else if (pair[0] === "'") this.skipPast("'", 1, false)
    else if (pair[0] === '\\') this.offset += 2
    else if (pair[0] === '"' || pair[0] === '$') this.offset += 1
    else return undefined
    return pair === '\\\n' ? '' : this.source.slice(start, this.offset)
  }

  private unquoteWord(raw: string): string {
    if (!this.isComplete || raw.length > MAX_WORD_LENGTH || this.unquotedLength > UNQUOTE_BUDGET_CHARS)
      return UNKNOWN_VALUE
    this.unquotedLength += raw.length
    // shell-quote throws on a `${` that it reads as unclosed.
    const words = parseShellWords(raw.replaceAll('${', '$_{'), name => `$${name}`)
    return words.map(word => (typeof word === 'string' ? word : (word.pattern ?? ''))).join('')
  }

  private skipPast(closer: string, openerLength: number, hasEscapes: boolean): void {
    let end = this.source.indexOf(closer, this.offset + openerLength)
    while (hasEscapes && end > 0 && this.isEscaped(end) && this.canContinue())
      end = this.source.indexOf(closer, end + 1)
    if (end < 0) this.abortScan()
    else this.offset = end + 1
  }

  private isEscaped(index: number): boolean {
    let start = index
    while (this.source[start - 1] === '\\' && this.canContinue()) start--
    return (index - start) % 2 === 1
  }

  private skipNested(opener: string, closer: string): string {
    let openCount = 0
    while (this.canContinue()) {
      const character = this.source[++this.offset]
      if (character === '\\') this.offset++
      if (character === opener) openCount++
      if (character === closer && --openCount === 0) {
        this.offset++
        return UNKNOWN_VALUE
      }
    }
    this.abortScan()
    return UNKNOWN_VALUE
  }

  private scanHeredocBody({ token, isIndented }: Heredoc): void {
    const delimiter = token.text
    const bodyStart = this.offset
    while (this.canContinue()) {
      const delimiterIndex = this.source.indexOf(delimiter, this.offset)
      if (delimiterIndex < 0) break
      const end = this.findLineEnd(delimiterIndex)
      const start =
        delimiterIndex > this.offset ? this.source.lastIndexOf('\n', delimiterIndex - 1) + 1 : delimiterIndex
      const line = this.source.slice(start, end)
      this.offset = end + 1
      token.heredocBody = this.source.slice(bodyStart, start)
      if ((isIndented ? line.replace(/^\t+/, '') : line).replace(/\r$/, '') === delimiter) return
    }
    this.offset = this.source.length
  }

  private findLineEnd(start: number): number {
    const end = this.source.indexOf('\n', start)
    return end < 0 ? this.source.length : end
  }

  private consumePattern(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.offset
    const match = pattern.exec(this.source)?.[0]
    if (match) this.offset += match.length
    return match
  }

  /** Returns true if input remains and the scan is not aborted. Each call counts toward `MAX_FRAGMENT_COUNT`. */
  private canContinue(): boolean {
    if (++this.fragmentCount > MAX_FRAGMENT_COUNT) this.abortScan()
    return this.isComplete && this.offset < this.source.length
  }

  private abortScan(): void {
    this.isComplete = false
  }
}

/** `isComplete` is false if `source` is invalid or exceeds a limit, in which case `tokens` covers only a prefix. */
export function tokenizeScript(source: string): { tokens: Token[]; isComplete: boolean } {
  const scanner = new Scanner(source)
  return { tokens: scanner.scanTokens(0), isComplete: scanner.isComplete }
}
