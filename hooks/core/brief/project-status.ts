import { formatCount, formatNames, truncateText } from '../../lib/text.ts'
import type { Cursor } from '../cursor/now-file.ts'
import type { Result } from '../schemas/log.ts'
import type { BranchCheckpoint } from '../work/checkpoints.ts'

/** The project's current status, for `/now` and for briefs. */
export type ProjectStatus = {
  now: number
  cursor: Cursor
  rules: readonly string[]
  /** The branch's last checkpoint before the current period of work. */
  checkpoint?: BranchCheckpoint
  /** The subjects of the commits since `checkpoint`, newest first. */
  shippedSince: string[]
  /** Test runs on this branch that failed and have not passed since. */
  failing: readonly Result[]
  uncommitted?: BranchCheckpoint['uncommitted']
  note?: { title: string; at: number }
  /** Newest last. */
  scratch: string[]
  flags: string[]
  roadmapNext?: string
  /** Files and directories that the model should read when relevant. */
  referencePaths: string[]
}

/** Returns the count of uncommitted files and up to three names, or '' if there are none. */
export function formatUncommitted({ uncommitted }: ProjectStatus): string {
  const { count = 0, paths = [] } = uncommitted ?? {}
  const displayed = paths.slice(0, 3)
  const overflowSuffix = count > displayed.length ? ` +${count - displayed.length}` : ''
  return count > 0
    ? `${formatCount(count, 'file')}: ${truncateText(formatNames(displayed, 3), 160)}${overflowSuffix}`
    : ''
}

export function formatShippedSubjects(subjects: string[]): string {
  const displayed = subjects.slice(0, 4).map(subject => truncateText(subject, 60))
  return (
    displayed.join('; ') + (subjects.length > displayed.length ? ` +${subjects.length - displayed.length} more` : '')
  )
}
