import { posix } from 'node:path'
import jsTokens, { type JSXToken, type Token } from 'js-tokens'

export type SourceToken = Token | JSXToken

export type ModuleImport = {
  /** The importing file, relative to the checkout. */
  readonly importer: string
  readonly specifier: string
  /** The imported file, relative to the checkout. Undefined for a bare `specifier`. */
  readonly target: string | undefined
}

const TRIVIA_TYPES: ReadonlySet<SourceToken['type']> = new Set([
  'WhiteSpace',
  'LineTerminatorSequence',
  'SingleLineComment',
  'MultiLineComment',
  'HashbangComment',
])

/** Returns the tokens of `source`, without whitespace and comments. The extension of `path` selects JSX. */
export function tokenizeSource(path: string, source: string): SourceToken[] {
  const tokens: Iterable<SourceToken> = jsTokens(source, { jsx: /\.[jt]sx$/.test(path) })
  return Iterator.from(tokens)
    .filter(({ type, value }) => !TRIVIA_TYPES.has(type) && !(type === 'JSXText' && value.trim() === ''))
    .toArray()
}

/** Returns the imports, re-exports and `import()` expressions in the `tokens` of `importer`, type-only ones included. */
export function findImports(importer: string, tokens: readonly SourceToken[]): ModuleImport[] {
  return tokens.flatMap(({ type, value }, index) => {
    if (type !== 'StringLiteral') return []
    const previous = tokens[index - 1]?.value
    const isImportCall = previous === '(' && tokens[index - 2]?.value === 'import'
    if (previous !== 'from' && previous !== 'import' && !isImportCall) return []
    const specifier = value.slice(1, -1)
    const target = specifier.startsWith('.') ? posix.join(posix.dirname(importer), specifier) : undefined
    return [{ importer, specifier, target }]
  })
}
