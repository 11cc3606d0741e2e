// Translates PowerShell to POSIX shell syntax, so that one parser handles both. Untranslated syntax is parsed as a
// condition or an unknown program, in which case only the output is evidence.

const MAX_SOURCE_LENGTH = 100_000
/** Matches a here-string, a quoted string, a block comment, a backtick escape or a backslash, such as `'it''s'`. */
const LITERAL_OR_COMMENT =
  /@(['"])\r?\n[\s\S]*?\n\1@|'(?:[^']|'')*'|"(?:[^"`]|`[\s\S]|"")*"|<#[\s\S]*?#>|`\r?\n|`[\s\S]|\\/g
/** Matches `; if ($?) ` before a block. */
const IF_PASSED = /[;\n]\s*if ?\((?:\$\?|\$LASTEXITCODE -eq 0)\)\s*(?=\{)/gi
/** Matches `; if ($LASTEXITCODE -ne 0) ` before a block. */
const IF_FAILED = /[;\n]\s*if ?\((?:(?:-not |!)\$\?|\$LASTEXITCODE(?: -ne 0)?)\)\s*(?=\{)/gi

/** Cmdlets and PowerShell syntax, each with its shell equivalent. */
const CMDLET_TRANSLATIONS: [RegExp, string][] = [
  [/\b(?:Select-Object|select) -First (\d+)/gi, 'head -$1'],
  [/\b(?:Select-Object|select) -Last (\d+)/gi, 'tail -$1'],
  [/\b(?:Select-String|sls|findstr)\b/gi, 'grep'],
  [/\b(?:Write-(?:Host|Output))\b/gi, 'echo'],
  [/\b(?:Set|Push)-Location(?: -(?:Literal)?Path)?\b/gi, 'cd'],
  [
    /\b(?:Set-Content|Add-Content|Out-File|Tee-Object)(?: -(?:Literal|File)?Path)? ([^\s;|-][^\s;|]*)[^;|\n]*/gi,
    'tee $1',
  ],
  [/\bInvoke-Pester\b/gi, 'invoke-pester'],
  [/\*>&1/g, '2>&1'],
  [/\$null\b/gi, '/dev/null'],
  [/\$env:(\w+) ?= ?/gi, '$1='],
  [/(^|[;\n{|&]\s*)(?:\$\w+ ?= ?|& )/g, '$1'],
]

function unquoteString(fragment: string): string {
  if (fragment.startsWith('@')) return fragment.slice(2, -2).trim()
  const content = fragment.slice(1, -1)
  return fragment.startsWith("'")
    ? content.replaceAll("''", "'")
    : content.replace(/`([\s\S])|""/g, (_, escaped = '"') => (escaped === 'n' ? '\n' : escaped))
}

export function translatePowerShell(source: string): string {
  // An unterminated quote marks the script as incomplete, so that the parser attributes no exit status to it.
  if (source.length > MAX_SOURCE_LENGTH) return "'"
  const literals: string[] = []
  const maskedSource = source.replace(LITERAL_OR_COMMENT, fragment => {
    if (fragment === '\\') return '/'
    if (/^(?:<#|`\r?\n)/.test(fragment)) return ' '
    return `\ue000${literals.push(fragment.startsWith('`') ? fragment.slice(1) : unquoteString(fragment)) - 1}\ue001`
  })
  return CMDLET_TRANSLATIONS.reduce((script, [cmdlet, program]) => script.replace(cmdlet, program), maskedSource)
    .replace(IF_PASSED, ' && ')
    .replace(IF_FAILED, ' || ')
    .replace(/\{/g, '{ ')
    .replace(/\}/g, '; }')
    .replace(/\ue000(\d+)\ue001/g, (_, index: string) => `'${literals[Number(index)]?.replaceAll("'", "'\\''")}'`)
}
