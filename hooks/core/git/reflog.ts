import type { Rewrite, Ship } from '../schemas/log.ts'

/** One update of a ref, from commit `from` to commit `sha` (both abbreviated). `at` is in epoch milliseconds. */
export type ReflogEntry = { at: number; from: string; sha: string; action: string; subject: string }

/** Matches `<old sha> <new sha> Name <email> 1700000000 +0000<tab>commit: subject`. */
const REFLOG_LINE = /^(\w{1,7})\w* (\w{7})\w* [^\t\n]* (\d+) [+-]\d{4}\t([^:\n]*)(?:: (.*))?$/gm

export function parseReflog(reflog: string): ReflogEntry[] {
  return Array.from(reflog.matchAll(REFLOG_LINE), ([, from = '', sha = '', seconds, action = '', subject = '']) => ({
    at: Number(seconds) * 1000,
    from,
    sha,
    action,
    subject,
  }))
}

/** Returns false for an amend, pull, checkout, rebase or nowband's own commit, which each log a different `action`. */
export const isNewCommit = ({ action }: ReflogEntry): boolean =>
  /^(?:commit(?: \((?:initial|merge)\))?|revert)$/.test(action)

export function findRewrites(entries: readonly ReflogEntry[]): Rewrite[] {
  return entries.flatMap(({ action, from, sha, subject }): Rewrite[] => {
    if (/\((?:amend|reword|fixup|squash)\)$/.test(action))
      return [
        { from, sha, subject },
        { sha, subject },
      ]
    return /\((?:pick|edit|continue)\)$/.test(action) ? [{ sha, subject }] : []
  })
}

/**
 * Returns the old and new branch names of each rename, and of each checkout that changed no file. Only a checkout has
 * `checkedOutAt`.
 */
export function findBranchTransitions(
  entries: readonly ReflogEntry[],
): { names: [string, string]; checkedOutAt?: number }[] {
  return entries.flatMap(({ at, action, from, sha, subject }) => {
    const isRename = action === 'Branch'
    const pattern = isRename ? /^renamed refs\/heads\/(\S+) to refs\/heads\/(\S+)/ : /^moving from (\S+) to (\S+)/
    const [, oldName, newName] = ((isRename || from === sha) && pattern.exec(subject)) || []
    return oldName && newName && oldName !== newName
      ? { names: [oldName, newName], checkedOutAt: isRename ? undefined : at }
      : []
  })
}

const REFLOG_RESOLUTION_MS = 1000

/** Returns true if `entry` precedes `timestampMs` by more than `REFLOG_RESOLUTION_MS`. */
export const isReflogEntryBefore = (entry: ReflogEntry | undefined, timestampMs: number): boolean =>
  entry !== undefined && entry.at < timestampMs - REFLOG_RESOLUTION_MS

/**
 * Returns true if a branch's oldest reflog entries show history before `timestampMs`. A branch created by a clone, a
 * fetch or an initial commit always has such history.
 */
export function hasHistoryBefore([first, second]: readonly ReflogEntry[], timestampMs: number): boolean {
  return (
    first !== undefined &&
    (first.action !== 'branch' || (second !== undefined && isReflogEntryBefore(first, timestampMs)))
  )
}

/** Returns true if `entry` can have added another branch's commits to HEAD. */
export const isMergeEntry = ({ action }: ReflogEntry): boolean => /^(?:merge|pull|commit \(merge)/.test(action)

/** Matches the action of an entry that created a commit, unlike a fast-forward or a reset. */
const COMMIT_ACTION = /^(?:commit|revert|cherry-pick)|\((?:pick|reword|edit|fixup|squash|continue)\)$/

/** Maps each branch to the last commit created on it in HEAD's reflog `entries`, which end on `currentBranch`. */
export function findLastCommits(entries: readonly ReflogEntry[], currentBranch?: string): Map<string, string> {
  const commits = new Map<string, string>()
  let branch = currentBranch
  for (const { action, sha, subject } of entries.toReversed()) {
    if (action === 'checkout') branch = /^moving from (\S+)/.exec(subject)?.[1]
    else if (branch && (COMMIT_ACTION.test(action) || subject.startsWith('Merge made')))
      commits.getOrInsert(branch, sha)
  }
  return commits
}

export const createCommitShip = ({ sha, subject }: ReflogEntry): Ship => ({ kind: 'commit', sha, subject })

/**
 * Pairs a turn's commit ships that have no `sha` with the newest unmatched `commits`. `named` maps each to its
 * identified ship, and `others` holds the remaining commits, which were made elsewhere.
 */
export function identifyCommits(
  ships: readonly Ship[],
  commits: readonly ReflogEntry[],
): { identifiedShips: Map<Ship, Ship>; others: ReflogEntry[] } {
  const unmatchedCommits = commits.filter(({ sha }) => !ships.some(ship => ship.sha === sha))
  const unidentifiedShips = ships.filter(ship => ship.kind === 'commit' && !ship.sha)
  const others = unmatchedCommits.slice(0, Math.max(0, unmatchedCommits.length - unidentifiedShips.length))
  const identifiedShips = unmatchedCommits.slice(others.length).map(createCommitShip)
  return {
    identifiedShips: new Map(unidentifiedShips.map((ship, index) => [ship, identifiedShips[index] ?? ship])),
    others,
  }
}

/** Returns the previous tip of each branch that `entries` reset or rebased, as a revision. */
export function findAbandonedTips(entries: readonly ReflogEntry[]): string[] {
  return entries.flatMap(({ action, from, sha, subject }) => {
    if (action === 'reset') return from === sha ? [] : from
    return action.endsWith('(finish)') ? `${subject.replace('returning to ', '')}@{1}` : []
  })
}
