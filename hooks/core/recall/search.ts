import { extractKeywords, foldCase } from '../../lib/terms.ts'
import { collapseLines, removeDuplicates, truncateText } from '../../lib/text.ts'
import type { Day } from '../../lib/time.ts'
import { stemmer } from '../../packages/index.ts'

export type SearchSource = {
  name: string
  /** The default day for lines that have no date prefix. */
  day?: Day
  /** True if the text was recorded explicitly. It then outranks a journal line that matches the same terms. */
  isDeliberate: boolean
}
export type SearchHit = { source: string; day?: Day; text: string }

const MAX_TERM_COUNT = 8
export const MAX_HIT_COUNT = 10
const MAX_HIT_LENGTH = 320
/** Matches query words that do not describe the subject, as in `did we ever try`. */
const QUESTION_WORD = /^(?:tr(?:y|ied)|ever|earlier|last|time)$/
const DATE_PREFIX = /^[-*+#\s]*(?:\[.\] )?(\d{4}-\d\d-\d\d)(?: \d\d:\d\d)?:? */

/** Returns the prefixes of every inflection of `word`: `retry` and `retrie` together match `retry` and `retries`. */
function getWordPrefixes(word: string): string[] {
  const stem = stemmer(word)
  if (stem.length < 3) return [word]
  if (stem.endsWith('i')) return [word, `${stem.slice(0, -1)}y`, `${stem}e`]
  return word.startsWith(stem) ? [stem] : [word, stem]
}

/** Returns true if `line` contains `prefix`. A short Latin prefix must start a word: `ui` does not match `build`. */
function containsPrefix(line: string, prefix: string): boolean {
  const mustStartWord = prefix.length < 5 && /^[a-z]/.test(prefix)
  for (let offset = line.indexOf(prefix); offset >= 0; offset = line.indexOf(prefix, offset + 1)) {
    const previousCharCode = line.charCodeAt(offset - 1)
    if (!mustStartWord || !(previousCharCode >= 97 && previousCharCode <= 122)) return true
  }
  return false
}

/** Matches a word that resembles an identifier, such as `getUser`, `max_count` or `a.ts`. */
const IDENTIFIER_PATTERN = /\p{Ll}\p{Lu}|[^\p{L}'’"(),.?!:;]|\w\.\w/u

/** A streaming search in bounded memory: it retains the newest `MAX_HIT_COUNT` lines for each set of matched terms. */
export class Search {
  private readonly terms: string[][]
  private readonly termMatchCounts: number[]
  private readonly hitsByKey = new Map<number, SearchHit[]>()
  private lineCount = 0
  matchCount = 0

  constructor(query: string) {
    const words = extractKeywords(query)
    const subjectWords = words.filter(word => !QUESTION_WORD.test(word))
    const keywords = subjectWords.length > 0 ? subjectWords : words.length > 0 ? words : [foldCase(query)]
    // Also search for each identifier verbatim, because its parts need not start at word boundaries.
    const literalWords = query.split(/\s+/).map(word => foldCase(word).replace(/^["'(]+|["'),.?!:;]+$/g, ''))
    const identifiers = literalWords.filter(
      (word, index) => word && !keywords.includes(word) && IDENTIFIER_PATTERN.test(query.split(/\s+/)[index] ?? ''),
    )
    this.terms = [...removeDuplicates(identifiers).map(word => [word]), ...keywords.map(getWordPrefixes)].slice(
      0,
      MAX_TERM_COUNT,
    )
    this.termMatchCounts = this.terms.map(() => 0)
  }

  mayMatch(text: string): boolean {
    const foldedText = foldCase(text)
    return this.terms.some(prefixes => prefixes.some(prefix => foldedText.includes(prefix)))
  }

  add(source: SearchSource, text: string): void {
    const foldedText = foldCase(text)
    const presentTerms = this.terms.map(prefixes => prefixes.filter(prefix => foldedText.includes(prefix)))
    const lines = foldedText.split('\n')
    this.lineCount += lines.length
    if (presentTerms.every(prefixes => prefixes.length === 0)) return
    let originalLines: string[] | undefined
    for (let index = lines.length - 1; index >= 0; index--) {
      const mask = this.matchTerms(lines[index] ?? '', presentTerms)
      if (mask === 0) continue
      this.matchCount++
      const key = mask * 2 + Number(source.isDeliberate)
      const hits = this.hitsByKey.get(key) ?? []
      if (hits.length === MAX_HIT_COUNT && source.day && source.day <= (hits.at(-1)?.day ?? '')) continue
      originalLines ??= text.split('\n')
      this.hitsByKey.set(key, insertHit(hits, source, this.buildExcerpt(originalLines[index] ?? '')))
    }
  }

  /** Returns up to `MAX_HIT_COUNT` hits, best first. Rare terms have the highest weight. */
  getHits(): SearchHit[] {
    const weights = this.termMatchCounts.map(count => Math.log(2 + this.lineCount / (count + 1)))
    const computeScore = (key: number) =>
      weights.reduce((sum, weight, termIndex) => sum + ((key >> (termIndex + 1)) & 1) * weight, 0) * (key & 1 ? 1.2 : 1)
    const countTerms = (key: number) => weights.filter((_, termIndex) => (key >> (termIndex + 1)) & 1).length
    const bestScore = Math.max(...[...this.hitsByKey.keys()].map(computeScore))
    // A weak match has few of the query's words, or scores far below the best one.
    const isStrong = (key: number) => 3 * countTerms(key) >= weights.length && 2 * computeScore(key) >= bestScore
    return [...this.hitsByKey]
      .filter(([key]) => isStrong(key))
      .sort(([first], [second]) => computeScore(second) - computeScore(first))
      .flatMap(([, candidates]) => candidates)
      .slice(0, MAX_HIT_COUNT)
  }

  /** Returns a bit mask of the terms that occur in `line`, and increments their match counts. */
  private matchTerms(line: string, presentTerms: string[][]): number {
    let mask = 0
    for (let termIndex = 0; termIndex < presentTerms.length; termIndex++) {
      if (!presentTerms[termIndex]?.some(prefix => containsPrefix(line, prefix))) continue
      mask |= 1 << termIndex
      this.termMatchCounts[termIndex] = (this.termMatchCounts[termIndex] ?? 0) + 1
    }
    return mask
  }

  /** Shortens a long `line` to its start, which has the date, and the text around the first match. */
  private buildExcerpt(line: string): string {
    if (line.length <= MAX_HIT_LENGTH) return line
    const foldedLine = foldCase(line)
    const matchOffset = Math.min(
      ...this.terms
        .flat()
        .map(prefix => foldedLine.indexOf(prefix))
        .filter(offset => offset >= 0),
    )
    return matchOffset < MAX_HIT_LENGTH / 2
      ? line
      : `${truncateText(line, 60)} ${line.slice(line.lastIndexOf(' ', matchOffset - 60) + 1)}`
  }
}

function insertHit(hits: SearchHit[], { name, day }: SearchSource, line: string): SearchHit[] {
  const [datePrefix = '', lineDay = day] = DATE_PREFIX.exec(line) ?? []
  if (hits.length === MAX_HIT_COUNT && (lineDay ?? '') <= (hits.at(-1)?.day ?? '')) return hits
  // Copy the substring, so that it does not retain the whole file in memory.
  const text = structuredClone(
    truncateText(
      collapseLines(line.slice(datePrefix.length, 4 * MAX_HIT_LENGTH)).replace(/^[-*+] /, ''),
      MAX_HIT_LENGTH,
    ),
  )
  if (hits.some(other => other.text === text && other.day === lineDay)) return hits
  const candidates = [...hits, { source: name, day: lineDay, text }]
  return candidates.sort((first, second) => (second.day ?? '').localeCompare(first.day ?? '')).slice(0, MAX_HIT_COUNT)
}
