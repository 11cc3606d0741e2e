import type { GuardOf } from '../schemas/rules.ts'

// Runs regular expressions from rule files in bounded time. A match cannot be interrupted, so the cost is estimated first.

/** The length of text that one match may scan, by backtracking degree. A pattern of a higher degree is slow. */
const WINDOW_LENGTHS = [200_000, 4000, 500]
const MAX_SCANNED_LENGTH = 200_000
/** The characters on which two atoms are compared, in addition to those in the pattern. */
const ALPHABET = String.fromCharCode(9, 10, 13, 233, ...Array.from({ length: 95 }, (_, index) => 32 + index))
/** Matches a group's start, or an atom and its quantifier, such as `(?:`, `[a-z]+` or `){2,}`. */
const PATTERN_TOKEN =
  /(?<opener>\((?:\?(?:<?[=!]|<\w+>|[a-z-]*:))?)|(?<atom>\[(?:\\.|[^\]\\])*\]|\\(?:[pPu]\{[^}]*\}|u\w{4}|x\w\w|.)|.)(?<quantifier>[*+?]|\{\d+,?\d*\})?\??/gs

type Characters = ReadonlySet<string>
/** A quantifier that can still give characters back. An optional one has a small `weight`. */
type OpenQuantifier = { characters: Characters; weight: number }
type Atom = { characters: Characters; isVariable: boolean }
type Group = { isLookaround: boolean; openBefore: OpenQuantifier[]; alternatives: Atom[][] }

const overlaps = (first: Characters, second: Characters): boolean => !first.isDisjointFrom(second)

/** Returns true if repetitions of a group can split one text in several ways, as those of `(a+)+` and `(a|ab)+` can. */
function isAmbiguous(alternatives: Atom[][]): boolean {
  const hasDelimiter = (atoms: Atom[]) =>
    [atoms[0], atoms.at(-1)].some(
      edge =>
        edge && !edge.isVariable && !atoms.some(atom => atom.isVariable && overlaps(atom.characters, edge.characters)),
    )
  const heads = alternatives.flatMap(atoms => atoms.slice(0, 1))
  return (
    !alternatives.every(hasDelimiter) ||
    heads.some(head => heads.some(other => other !== head && overlaps(head.characters, other.characters)))
  )
}

/** Returns the largest number of quantifiers in `source` that compete for the same text, or Infinity if the cost is exponential. */
function estimateDegree(source: string, flags: string): number {
  const groups: Group[] = [{ isLookaround: false, openBefore: [], alternatives: [[]] }]
  let open: OpenQuantifier[] = []
  let degree = 0
  for (const token of source.matchAll(PATTERN_TOKEN)) {
    const { opener, atom = '', quantifier = '' } = token.groups ?? {}
    if (opener) groups.push({ isLookaround: /[=!]/.test(opener), openBefore: open, alternatives: [[]] })
    if (atom === '|') {
      open = groups.at(-1)?.openBefore ?? []
      groups.at(-1)?.alternatives.push([])
    }
    if (opener || /^(?:[|^$]|\\[bB])$/.test(atom)) continue
    const group = atom === ')' ? groups.pop() : undefined
    if (group?.isLookaround) {
      open = group.openBefore
      continue
    }
    const isRepeated = /[*+]|,\}|(?:\d\d|[4-9])\}/.test(quantifier)
    const isOptional = /^(?:[*?]|\{0)/.test(quantifier)
    if (group && isRepeated && isAmbiguous(group.alternatives)) return Infinity
    const innerAtoms = group?.alternatives.flat()
    const characters = new Set(
      innerAtoms?.flatMap(inner => [...inner.characters]) ??
        (ALPHABET + source).match(new RegExp(/^\\[1-9k]/.test(atom) ? '.' : atom, `g${flags}`)),
    )
    const isVariable = /[*+?,]/.test(quantifier)
    const competing = open.filter(other => overlaps(other.characters, characters))
    // An unambiguous repeated group replaces the quantifiers inside it.
    const rivals = group && isRepeated ? competing.filter(other => group.openBefore.includes(other)) : competing
    const hasEqualChoices = group && group.alternatives.length > 1 && isAmbiguous(group.alternatives)
    const own = isVariable || hasEqualChoices ? [{ characters, weight: isRepeated ? 1 : 0.1 }] : []
    // A wide quantifier competes with a narrow one on little real text, as in `\s+.*\s+`.
    const getWeight = (other: OpenQuantifier) => other.weight * (other.characters.size > 10 * characters.size ? 0.5 : 1)
    degree = Math.max(
      degree,
      [...rivals, ...own].reduce((sum, other) => sum + getWeight(other), 0),
    )
    open = [...(isOptional ? open : rivals), ...own]
    groups
      .at(-1)
      ?.alternatives.at(-1)
      ?.push({ characters, isVariable: isVariable || innerAtoms?.some(inner => inner.isVariable) === true })
  }
  return Math.floor(degree)
}

type CompiledPattern = { expression: RegExp; windowLength?: number }
const compiledPatterns = new Map<string, CompiledPattern>()

/** `windowLength` is undefined for a slow pattern. Throws a `SyntaxError` for an invalid one. */
export function compilePattern(source: string, flags = ''): CompiledPattern {
  const statelessFlags = flags.replace(/[gy]/g, '')
  return compiledPatterns.getOrInsertComputed(`${flags}/${source}`, () => ({
    expression: new RegExp(source, statelessFlags),
    windowLength: WINDOW_LENGTHS[estimateDegree(source, statelessFlags)],
  }))
}

/** Tests the first `MAX_SCANNED_LENGTH` characters of `text`, in windows that end at a line break where there is one. */
export function matchesPattern(source: string, flags: string | undefined, text: string): boolean {
  const { expression, windowLength = 1 } = compilePattern(source, flags)
  const limit = Math.min(text.length, MAX_SCANNED_LENGTH, windowLength * 50)
  let start = 0
  do {
    const window = text.slice(start, start + windowLength)
    const length = (start + windowLength < text.length && window.lastIndexOf('\n') + 1) || windowLength
    if (expression.test(window.slice(0, length))) return true
    start += length
  } while (start < limit)
  return false
}

/** Returns true if `text` equals `pattern`, in which `*` stands for any characters. Never backtracks. */
export function matchesWildcard(pattern: string, text: string): boolean {
  if (!pattern.includes('*')) return pattern === text
  const parts = pattern.split('*')
  const suffix = parts.pop() ?? ''
  let offset = 0
  const hasParts = parts.every((part, index) => {
    const start = text.indexOf(part, offset)
    offset = start + part.length
    return index === 0 ? start === 0 : start >= 0
  })
  return hasParts && text.slice(offset).endsWith(suffix)
}

/** Returns true if the lines of `text` that `replacedText` lacks match `mustNotMatch`. Consecutive lines are tested together. */
export function addsForbiddenText(
  { mustNotMatch, flags }: GuardOf<'content'>,
  text: string,
  replacedText: string,
): boolean {
  const oldLines = Map.groupBy(replacedText.split('\n'), line => line.trim())
  return text
    .slice(0, MAX_SCANNED_LENGTH)
    .split('\n')
    .map(line => (oldLines.get(line.trim())?.pop() === undefined ? line : '\0'))
    .join('\n')
    .split(/\n?\0\n?/)
    .some(block => block && matchesPattern(mustNotMatch, flags, block))
}
