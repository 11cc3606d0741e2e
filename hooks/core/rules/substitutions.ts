import type { CommandLine } from '../ships/detect.ts'

// The shell parser keeps variables but not substitutions, so those with a knowable value become variables first.

/** `text` is a heredoc's body, `file` is read, `gitArgs` asks for the branch or is a `rev-parse`, and none of them means `pwd`. */
export type Substitution = { text?: string; file?: string; gitArgs?: string[] }

/** Matches `$(cat <<'EOF' … EOF )`. */
const HEREDOC_SUBSTITUTION = /\$\(\s*cat\s*<<-?\s*['"\\]?(\w+)['"]?[ \t]*\r?\n([\s\S]*?)\r?\n\s*\1\s*\)/g
/** Matches `$(git branch --show-current)`, `$(cat file)` or `$(pwd)`, in backticks too. */
const QUERY_SUBSTITUTION =
  /(?:\$\(|`(?=git (?:rev|sym|branch --s)|pwd))\s*(?:git ((?:rev-parse|branch --show-current|symbolic-ref)[\w @{}-]*?)|(?:cat |< ?)([\w./-]+)|pwd)(?: 2>\/dev\/null)?\s*[)`]/g
const VARIABLE = /\$(\w+)/g

/** Returns `line` with variables in place of its substitutions, and the substitutions by variable name. */
export function extractSubstitutions({ command, shell }: CommandLine): {
  line: CommandLine
  substitutions: Map<string, Substitution>
} {
  const substitutions = new Map<string, Substitution>()
  const addVariable = (substitution: Substitution) => {
    const name = `NOWBAND${substitutions.size}_`
    substitutions.set(name, substitution)
    return `$${name}`
  }
  const rewritten = command
    .replace(HEREDOC_SUBSTITUTION, (_, _delimiter, text: string) => addVariable({ text }))
    .replace(QUERY_SUBSTITUTION, (_, query?: string, file?: string) =>
      addVariable({ file, gitArgs: query?.split(' ') }),
    )
    .replace(/\$\{(\w+)\}(?!\w)/g, '$$$1')
  return { line: { command: rewritten, shell }, substitutions }
}

/** Replaces the variables in `word` that `values` has. The others stay as they are. */
export const expandVariables = (word: string, values: ReadonlyMap<string, string>): string =>
  word.replace(VARIABLE, (reference, name: string) => values.get(name) ?? reference)
