import type { WorktreeStatus } from '../core/schemas/output.ts'
import { RECENT_WORKTREE_DAYS } from '../core/work/checkpoints.ts'
import { collapseLines, formatCount, joinLines, truncateText } from '../lib/text.ts'
import { formatAge } from '../lib/time.ts'

const MAX_ROW_COUNT = 22
const MAX_WORKTREE_COUNT = 8
const MAX_BRANCH_COUNT = 4

/** Formats the output of `/now all`: a heading line and an optional detail line for each of `worktrees`. */
export function formatAllProjects(
  worktrees: readonly WorktreeStatus[],
  now: number,
  homeDirectory: string,
  columns: number,
): string {
  const shownWorktrees = worktrees.slice(0, MAX_WORKTREE_COUNT)
  let spareRowCount = MAX_ROW_COUNT - 2 * shownWorktrees.length
  const entries = shownWorktrees.map(
    ({
      path,
      branch,
      thread,
      summary,
      request,
      branches,
      next,
      at,
      uncommitted,
      hasNote,
      isGone,
      fault: errorMessage,
    }) => {
      const directory =
        homeDirectory && path.startsWith(`${homeDirectory}/`) ? `~${path.slice(homeDirectory.length)}` : path
      const shownBranchCount = Math.min(branches.length, MAX_BRANCH_COUNT, spareRowCount)
      spareRowCount -= shownBranchCount
      const headingParts = [
        branch ? `${directory} on ${branch}` : directory,
        formatAge(at, now),
        isGone ? 'directory is gone' : uncommitted && `${uncommitted} uncommitted`,
        hasNote && 'a note waits',
        branches.length > shownBranchCount &&
          `+${formatCount(branches.length - shownBranchCount, 'unfinished branch')}`,
      ]
      const width = Math.max(40, columns - 10)
      const nextText =
        next &&
        `→ ${truncateText(next, Math.max(width / 2, width - 3 - (thread ?? summary ?? request ?? '').length) | 0)}`
      const remainingWidth = width - (nextText?.length ?? 0) - 1
      const threadText = truncateText(thread ?? summary ?? request ?? '', remainingWidth)
      const detail = errorMessage ?? [threadText, nextText].filter(Boolean).join(' ')
      return joinLines(
        collapseLines(headingParts.filter(Boolean).join(' · ')),
        detail && `  ${collapseLines(detail)}`,
        ...branches
          .slice(0, shownBranchCount)
          .map(
            other =>
              `  ↳ ${truncateText(collapseLines(`${other.branch} · ${formatAge(other.at, now)} · ${other.summary}`), width - 2)}`,
          ),
      )
    },
  )
  return joinLines(
    `${formatCount(worktrees.length, 'place')} in the last ${RECENT_WORKTREE_DAYS} days, newest first`,
    ...entries,
    worktrees.length > MAX_WORKTREE_COUNT && `… and ${worktrees.length - MAX_WORKTREE_COUNT} more, in /now all --json`,
  )
}
