import { formatNames, joinLines, removeDuplicates, truncateText } from '../../lib/text.ts'
import { getBranchFromKey } from '../git/status.ts'
import { filterByKind, type LogRecord, type Ship } from '../schemas/log.ts'
import type { ScratchNote } from '../schemas/project.ts'
import { deduplicateCommits, SHIP_DESCRIPTIONS } from '../ships/commits.ts'

/** A branch's current thread and next action. */
export type BranchThread = { key: string; thread?: string; next?: string }

/** Branch names by key. A deleted branch has no entry. */
type BranchNames = ReadonlyMap<string, string>

const MAX_SUBJECT_COUNT = 12

/** Returns the thread's name, or a title from its branch if there is no thread. */
function getThreadTitle({ key, thread }: BranchThread, names: BranchNames): string {
  return thread ?? (key.startsWith('no-branch-') ? 'No thread' : `On ${names.get(key) ?? getBranchFromKey(key)}`)
}

/** Groups `records` by the thread that was active at the end of each record's turn. */
function groupByThread(
  records: readonly LogRecord[],
  currentTitle: string,
  names: BranchNames,
): Map<string, LogRecord[]> {
  const titleBySession = new Map<string, string>()
  const threads = new Map<string, LogRecord[]>()
  for (const record of records.toReversed()) {
    if (record.kind === 'turn')
      titleBySession.set(record.session, getThreadTitle({ key: record.branch, thread: record.thread }, names))
    else if (record.kind !== 'edit' && record.kind !== 'run') continue
    const thread = titleBySession.get(record.session) ?? currentTitle
    threads.getOrInsert(thread, []).push(record)
  }
  return new Map([...threads].toReversed().map(([thread, newestFirst]) => [thread, newestFirst.toReversed()]))
}

function formatSubjects(ships: readonly Ship[]): string {
  const subjects = removeDuplicates(ships.flatMap(({ subject }) => (subject ? truncateText(subject, 80) : [])))
  const overflowSuffix = subjects.length > MAX_SUBJECT_COUNT ? ` +${subjects.length - MAX_SUBJECT_COUNT} more` : ''
  return subjects.slice(0, MAX_SUBJECT_COUNT).join('; ') + overflowSuffix
}

/**
 * Lists the delivered commits with their deliveries (such as a push), then the undelivered ones. Omits passing tests.
 */
function formatShips(ships: readonly Ship[]): string {
  const isDelivery = ({ kind, subject }: Ship) => !subject && kind !== 'test'
  const end = ships.findLastIndex(isDelivery) + 1
  const deliveredSubjects = formatSubjects(ships.slice(0, end))
  const deliveries = removeDuplicates(ships.filter(isDelivery).map(({ kind }) => SHIP_DESCRIPTIONS[kind])).join(', ')
  return [deliveredSubjects ? `${deliveredSubjects} (${deliveries})` : deliveries, formatSubjects(ships.slice(end))]
    .filter(Boolean)
    .join('; ')
}

function formatThreadReport(threadRecords: LogRecord[], allRecords: readonly LogRecord[], blockers: string[]): string {
  const lastShipTimes = new Map(
    filterByKind(allRecords, 'run').flatMap(({ at, tree, ships }) =>
      ships.map(({ kind }) => [kind + tree, at] as const),
    ),
  )
  const isFollowedBy = ({ at, tree }: LogRecord, kind = '') => (lastShipTimes.get(kind + tree) ?? 0) >= at
  const runs = filterByKind(threadRecords, 'run')
  const shipped = formatShips(runs.flatMap(run => run.ships))
  const lastEdits = [...new Map(filterByKind(threadRecords, 'edit').map(edit => [edit.path, edit])).values()]
  const uncommittedPaths = lastEdits.filter(edit => !isFollowedBy(edit, 'commit')).map(edit => edit.path)
  const { thread, entry, summary } = filterByKind(threadRecords, 'turn').at(-1) ?? {}
  const request = thread === undefined && (summary?.text ?? entry?.request ?? entry?.prompt)
  // Ignore failed commits: the usual cause is that there was nothing to commit.
  const lastFailures = new Map(
    runs.flatMap(run =>
      run.failures
        .filter(({ kind }) => kind && kind !== 'commit')
        .map(failure => [failure.label, { run, failure }] as const),
    ),
  )
  const failureTexts = [...lastFailures.values()]
    .filter(({ run, failure }) => !isFollowedBy(run, failure.kind))
    .map(({ run, failure }) => {
      const names = run.verdicts?.findLast(({ label }) => label === failure.label)?.names ?? []
      return `${failure.label} is failing${names.length > 0 ? ` (${truncateText(formatNames(names, 3), 120)})` : ''}`
    })
  return joinLines(
    shipped && `- Shipped: ${shipped}`,
    uncommittedPaths.length &&
      `- In progress: ${request ? `${truncateText(request, 80)} (${formatNames(uncommittedPaths, 6)})` : formatNames(uncommittedPaths, 6)}`,
    failureTexts.length + blockers.length && `- Stuck: ${[...failureTexts, ...blockers].join('; ')}`,
  )
}

/**
 * Returns the report, or an empty string if there is nothing to report. `records` must be in time order, and the
 * current branch must be last in `threads`.
 */
export function formatStandup(
  records: readonly LogRecord[],
  threads: readonly BranchThread[],
  notes: readonly ScratchNote[],
  names: BranchNames,
): string {
  const currentTitle = getThreadTitle(threads.at(-1) ?? { key: 'no-branch-' }, names)
  const recordsByThread = groupByThread(deduplicateCommits(records), currentTitle, names)
  recordsByThread.getOrInsert(currentTitle, [])
  const reports = [...recordsByThread].map(([title, threadRecords]) => {
    const nextAction = threads.findLast(thread => getThreadTitle(thread, names) === title)?.next
    const isRepeat = title !== currentTitle && nextAction === threads.at(-1)?.next
    const blockers = notes.flatMap(
      ({ thread = currentTitle, text }) => (thread === title && /^blocker: (.*)/i.exec(text)?.[1]) || [],
    )
    const body = joinLines(
      formatThreadReport(threadRecords, records, blockers),
      !isRepeat && nextAction && `- Next: ${nextAction}`,
    )
    return body && `${title}\n${body}`
  })
  return reports.filter(Boolean).join('\n\n')
}
