import { formatShippedSubjects, formatUncommitted, type ProjectStatus } from '../core/brief/project-status.ts'
import { getCurrentSteps, getNextAction } from '../core/cursor/flags.ts'
import type { Result, WorkSummary } from '../core/schemas/log.ts'
import { wasAlreadyFailing } from '../core/work/test-results.ts'
import { formatTable, truncateList } from '../lib/columns.ts'
import { formatCount, formatNames, joinLines, truncateText } from '../lib/text.ts'
import { formatAge } from '../lib/time.ts'

const MAX_DISPLAYED_ITEM_COUNT = 3
const MAX_QUOTE_LENGTH = 180

const truncateItems = (items: readonly string[]): string[] => truncateList(items, MAX_DISPLAYED_ITEM_COUNT, 300)

function formatFailure(failure: Result): string {
  const { names, label, isEditedSince } = failure
  const remark = wasAlreadyFailing(failure)
    ? ', already failing before this work'
    : isEditedSince
      ? ', before the last edit'
      : ''
  return `${names.length > 0 ? `${truncateText(formatNames(names, 3), 200)} (${label})` : label}${remark}`
}

/**
 * Formats the output of `/now`. `context.location` names the project and branch. `context.summary` may be
 * newer than `status.checkpoint`.
 */
export function formatProjectStatus(
  status: ProjectStatus,
  context: {
    location: string
    summary?: WorkSummary
    tasks?: readonly string[]
    resumeCommand?: string
    unpushedCount?: number
    remark?: string
  },
): string {
  const { cursor, checkpoint, note, now } = status
  const { summary } = context
  const unfinished = checkpoint?.openTurn?.prompt
  const next = getNextAction(cursor, now) ?? summary?.nextStep
  const table = formatTable([
    ['Doing', summary?.text],
    ['Next', next ?? (cursor.thread && 'none yet: /now next <step>')],
    ['Then', truncateItems(getCurrentSteps(cursor, now).slice(1))],
    ["Claude's tasks", truncateItems(context.tasks ?? [])],
    ['Failing', status.failing.map(formatFailure)],
    ['Uncommitted', formatUncommitted(status)],
    ['Not pushed', context.unpushedCount ? formatCount(context.unpushedCount, 'commit') : undefined],
    [
      'Left off',
      checkpoint &&
        formatAge(checkpoint.openTurn?.at ?? checkpoint.at, now) +
          (unfinished ? ', with the turn unfinished' : checkpoint.wasInterrupted ? ', with the turn interrupted' : ''),
    ],
    [
      'You had asked',
      unfinished
        ? truncateText(unfinished, MAX_QUOTE_LENGTH)
        : [
            truncateText(checkpoint?.request ?? '', MAX_QUOTE_LENGTH),
            checkpoint?.confirmation ? `and then: ${checkpoint.confirmation}` : '',
          ],
    ],
    ['Reply ended', unfinished ? undefined : checkpoint?.ending],
    ['To reopen it', context.resumeCommand],
    ['Commits since', formatShippedSubjects(status.shippedSince)],
    ['Handoff note', note && `${note.title}, ${formatAge(note.at, now)}`],
    ['Notes', truncateItems(status.scratch.toReversed())],
    ['Queued', truncateItems(cursor.queue)],
    ['Quick fixes', truncateItems(cursor.quick)],
    ['Roadmap', status.roadmapNext],
    ['Rules', truncateItems(status.rules)],
    ['Warnings', status.flags],
  ])
  return joinLines(
    cursor.thread ? `${cursor.thread} · ${context.location}` : context.location,
    table || 'Nothing yet. Your place is kept from your first prompt, and /now start <thread> names it.',
    context.remark,
  )
}
