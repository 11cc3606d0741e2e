import {
  addParagraph,
  createInsertionSpan,
  createLineSpan,
  type Document,
  isBlankLine,
  spliceLines,
} from '../../lib/markdown.ts'
import { type Day, formatDay } from '../../lib/time.ts'
import type { Commit } from '../git/status.ts'

export type ShippedEntry = { index: number; sha: string; subject: string }

const LAST_SHA_MARKER = /^\s*<!--\s*last-sha:\s*([0-9a-f]*)\s*-->/i
const COMMIT_ITEM = /^(.*) \(`([0-9a-f]{7,40})`\)$/

const abbreviateSha = (sha: string): string => sha.slice(0, 7)
const formatCommitLine = ({ subject, sha }: Commit): string => `- ${subject} (\`${abbreviateSha(sha)}\`)`
const findMarkerIndex = ({ lines }: Document): number => lines.findIndex(line => LAST_SHA_MARKER.test(line.text))

export function parseShippedFile(document: Document): { marker?: string; newestDay?: Day; listed: ShippedEntry[] } {
  const entries = document.lines.flatMap((line, index) => {
    const [, subject = '', sha] = COMMIT_ITEM.exec(line.item?.text ?? '') ?? []
    return sha ? [{ index, subject, sha: abbreviateSha(sha) }] : []
  })
  const days = document.lines.flatMap(line => /^\d{4}-\d\d-\d\d/.exec(line.heading?.title ?? '')?.[0] ?? [])
  const marker = LAST_SHA_MARKER.exec(document.lines[findMarkerIndex(document)]?.text ?? '')?.[1] || undefined
  return { marker, newestDay: days.sort().at(-1), listed: entries }
}

/**
 * Partitions the unlisted `candidates` into new commits (`fresh`) and rewrites of `entries`. A rebase preserves the
 * subject, and an amend the author date. `history` is the commits of HEAD, and `abandoned` the listed commits that are
 * on no branch.
 */
export function classifyCommits(entries: ShippedEntry[], candidates: Commit[], history: Commit[], abandoned: Commit[]) {
  const listedShas = new Set(entries.map(entry => entry.sha))
  const reachableShas = new Set(history.map(commit => abbreviateSha(commit.sha)))
  const authorDates = new Map(abandoned.map(commit => [abbreviateSha(commit.sha), commit.authoredAt]))
  // An entry that is older than the loaded `history` may still be reachable.
  const oldestReachableIndex = entries.findLastIndex(entry => reachableShas.has(entry.sha))
  const unreachableEntries = new Set(
    (oldestReachableIndex < 0 ? entries : entries.slice(0, oldestReachableIndex)).filter(
      entry => !reachableShas.has(entry.sha),
    ),
  )
  const rewritten = new Map<Commit, ShippedEntry>()
  const unlistedCommits = candidates.filter(commit => !listedShas.has(abbreviateSha(commit.sha)))
  const matchRewrites = (isSame: (entry: ShippedEntry, commit: Commit) => boolean) => {
    for (const entry of [...unreachableEntries].toReversed()) {
      const commit = unlistedCommits.findLast(other => !rewritten.has(other) && isSame(entry, other))
      if (commit && unreachableEntries.delete(entry)) rewritten.set(commit, entry)
    }
  }
  matchRewrites((entry, commit) => entry.subject === commit.subject)
  matchRewrites((entry, commit) => authorDates.get(entry.sha) === commit.authoredAt)
  return { newCommits: unlistedCommits.filter(commit => !rewritten.has(commit)), rewritten }
}

/**
 * Lists `newCommits` below the marker, newest first, updates the `rewritten` entries, and sets the marker to `head`.
 */
export function addShippedCommits(
  source: Document,
  head: string,
  newCommits: Commit[],
  rewritten: Map<Commit, ShippedEntry>,
): Document {
  let document = source
  for (const [commit, { index }] of rewritten)
    document = spliceLines(document, createLineSpan(index), [formatCommitLine(commit)])
  const marker = `<!-- last-sha: ${head} -->`
  const hasTitle = document.lines[0]?.heading?.level === 1
  document =
    findMarkerIndex(document) < 0
      ? addParagraph(document, { start: 0, end: hasTitle ? 1 : 0 }, [marker])
      : spliceLines(document, createLineSpan(findMarkerIndex(document)), [marker])
  const days = newCommits.map(commit => formatDay(commit.committedAt))
  const texts = newCommits.flatMap((commit, index) => [
    ...(days[index] === days[index - 1] ? [] : ['', `### ${days[index]}`]),
    formatCommitLine(commit),
  ])
  const insertionIndex = findMarkerIndex(document) + 1
  // Reuse the file's newest day heading if the new commits continue that day.
  const isSameDay =
    isBlankLine(document.lines[insertionIndex]) &&
    days.length > 0 &&
    document.lines[insertionIndex + 1]?.heading?.title === days.at(-1)
  return spliceLines(
    document,
    isSameDay ? { start: insertionIndex, end: insertionIndex + 2 } : createInsertionSpan(insertionIndex),
    texts,
  )
}
