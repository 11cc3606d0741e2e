import { createWordSet } from '../../lib/text.ts'
import { type Token, tokenizeScript } from './tokenizer.ts'
import { unwrapCommand } from './wrappers.ts'

/** A program and its arguments with wrappers removed. `targets` are the files that its output is redirected to. */
export type SimpleCommand = {
  type: 'simple'
  words: string[]
  wrappers?: string[][]
  targets: string[]
  substitutions: Script[]
  /** The text of its heredoc or here-string. */
  input?: string
  /** The `name=value` words of a command that has no others. */
  assignments?: string[]
}
/** `( … )`, `{ …; }`, `bash -c …`, or the body of an `if`, a loop or a `case`, which may not run at all. */
type CommandGroup = {
  type: 'subshell' | 'braces' | 'conditional'
  script: Script
  targets: string[]
  wrappers?: string[][]
}
export type Command = SimpleCommand | CommandGroup
export type Pipeline = { operator: '&&' | '||' | undefined; isNegated: boolean; commands: Command[] }
/** Pipelines joined by `&&` and `||`. */
export type Chain = { pipelines: Pipeline[]; isBackground: boolean }
export type Script = Chain[]

const MAX_GROUP_DEPTH = 16
const MAX_SHELL_DEPTH = 3
const BLOCK_TERMINATORS = new Map([
  ['if', 'fi'],
  ['case', 'esac'],
  ...['for', 'while', 'until', 'select'].map((word): [string, string] => [word, 'done']),
])
const BLOCK_KEYWORDS = createWordSet('then elif else do')

class Parser {
  private index = 0
  private readonly tokens: Token[]
  private readonly shellDepth: number

  constructor(tokens: Token[], shellDepth: number) {
    this.tokens = tokens
    this.shellDepth = shellDepth
  }

  parseList(terminator: string | undefined, depth: number): Script {
    const script: Script = []
    if (depth > MAX_GROUP_DEPTH) this.index = this.tokens.length
    while (this.index < this.tokens.length && !(terminator && this.consumeToken(terminator))) {
      const nextText = this.peekSyntax()
      const isSeparator = this.tokens[this.index]?.type === 'operator' && nextText !== '('
      if (isSeparator || BLOCK_KEYWORDS.has(nextText)) this.index++
      else script.push(this.parseChain(depth))
    }
    return script
  }

  private parseChain(depth: number): Chain {
    const pipelines = [this.parsePipeline(undefined, depth)]
    for (let operator = this.peekSyntax(); operator === '&&' || operator === '||'; operator = this.peekSyntax()) {
      this.index++
      pipelines.push(this.parsePipeline(operator, depth))
    }
    return { pipelines, isBackground: this.consumeToken('&') }
  }

  private parsePipeline(operator: Pipeline['operator'], depth: number): Pipeline {
    this.skipNewlines()
    const isNegated = this.consumeToken('!')
    this.consumeToken('time')
    const commands = [this.parseCommand(depth)]
    while (this.consumeToken('|') || this.consumeToken('|&')) {
      this.skipNewlines()
      commands.push(this.parseCommand(depth))
    }
    return { operator, isNegated, commands }
  }

  private parseCommand(depth: number): Command {
    const terminator = BLOCK_TERMINATORS.get(this.peekSyntax())
    if (terminator) return this.parseGroup('conditional', terminator, depth)
    if (this.peekSyntax() === '(') return this.parseGroup('subshell', ')', depth)
    if (this.peekSyntax() === '{') return this.parseGroup('braces', '}', depth)
    const command = this.parseSimpleCommand(depth)
    return this.peekSyntax() === '(' ? this.parseDefinition(depth) : command
  }

  private parseGroup(type: CommandGroup['type'], terminator: string, depth: number): CommandGroup {
    this.index++
    return { type, script: this.parseList(terminator, depth + 1), targets: this.parseArguments(depth, false).targets }
  }

  /** Skips a function or array definition (`name() { … }`, `list=( … )`), which runs nothing. */
  private parseDefinition(depth: number): Command {
    const isFunction = this.tokens[this.index + 1]?.text === ')'
    this.parseGroup('subshell', ')', depth)
    if (isFunction) this.skipNewlines()
    if (isFunction && depth < MAX_GROUP_DEPTH) this.parseCommand(depth + 1)
    return { type: 'simple', words: [], targets: [], substitutions: [] }
  }

  private parseSimpleCommand(depth: number): Command {
    if (this.consumeToken('function')) {
      this.index++
      if (this.peekSyntax() === '{') this.parseGroup('braces', '}', depth)
    }
    const command = this.parseArguments(depth, true)
    const { words, wrappers, script } = unwrapCommand(command.words)
    if (script === undefined || this.shellDepth >= MAX_SHELL_DEPTH)
      return { ...command, words, wrappers, assignments: words.length === 0 ? command.words : undefined }
    return { type: 'subshell', script: parseScript(script, this.shellDepth + 1), targets: command.targets, wrappers }
  }

  /** Parses the redirections, and the shell words if `takesWords`, up to the next operator. */
  private parseArguments(depth: number, takesWords: boolean): SimpleCommand {
    const command: SimpleCommand = { type: 'simple', words: [], targets: [], substitutions: [] }
    for (let token = this.tokens[this.index]; token && token.type !== 'operator'; token = this.tokens[++this.index]) {
      if (token.type === 'redirect') continue
      const previous = this.tokens[this.index - 1]
      const redirect = previous?.type === 'redirect' ? previous.text : undefined
      if (!redirect && !takesWords) break
      if (!redirect) command.words.push(token.text)
      else if (/>[>|]?$/.test(redirect)) command.targets.push(token.text)
      else if (redirect.includes('<<')) command.input = token.heredocBody ?? token.text
      for (const innerTokens of token.substitutions) {
        command.substitutions.push(new Parser(innerTokens, this.shellDepth).parseList(undefined, depth + 1))
      }
    }
    return command
  }

  /** Returns the next token's text, or an empty string if it is quoted or there is no token. */
  private peekSyntax(): string {
    const token = this.tokens[this.index]
    return !token || (token.type === 'word' && !token.isBare) ? '' : token.text
  }

  private consumeToken(text: string): boolean {
    const isNext = this.peekSyntax() === text
    if (isNext) this.index++
    return isNext
  }

  private skipNewlines(): void {
    while (this.peekSyntax() === '\n') this.index++
  }
}

/**
 * Parses `source` as a shell script. If it is only partly tokenized, the result is wrapped in a conditional group, so
 * that no step inherits the exit status. `shellDepth` counts the enclosing shells.
 */
export function parseScript(source: string, shellDepth = 0): Script {
  const { tokens, isComplete } = tokenizeScript(source)
  const script = new Parser(tokens, shellDepth).parseList(undefined, 0)
  if (isComplete) return script
  const commands: Command[] = [{ type: 'conditional', script, targets: [] }]
  return [{ pipelines: [{ operator: undefined, isNegated: false, commands }], isBackground: false }]
}
