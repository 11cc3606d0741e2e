import { getDeskFileId, getDocument, updateDocument } from '../core/cursor/desk.ts'
import { addShippedCommits, classifyCommits, parseShippedFile } from '../core/cursor/shipped.ts'
import type { Commit } from '../core/git/status.ts'
import { UserError } from '../lib/errors.ts'
import { formatCount, joinLines, truncateText } from '../lib/text.ts'
import { formatDay, getLastDays } from '../lib/time.ts'
import { readDeskFile } from '../storage/desk/desk.ts'
import { maskText } from '../storage/fs/masking.ts'
import { isShallowClone, listCommits } from '../storage/git/git.ts'
import type { Project } from '../storage/project/project.ts'
import { changeDesk } from './desk.ts'
import type { Runtime } from './runtime.ts'
import { syncHead } from './sync.ts'

const MAX_HISTORY_COMMIT_COUNT = 1000
const MAX_NEW_COMMIT_COUNT = 10_000
/** The first run lists only this many days and commits, not the whole history. */
const FIRST_RUN_DAY_COUNT = 7
const MAX_FIRST_RUN_COMMIT_COUNT = 50

/** Infers the new commits from the listed entries, for when the marker commit is unknown, as in a shallow clone. */
function findUnlistedCommits(
  history: Commit[],
  { listed, newestDay }: ReturnType<typeof parseShippedFile>,
  now: number,
): Commit[] {
  const listedShas = new Set(listed.map(entry => entry.sha))
  const firstListedIndex = history.findIndex(commit => listedShas.has(commit.sha.slice(0, 7)))
  if (firstListedIndex >= 0) return history.slice(0, firstListedIndex)
  const firstDay = newestDay ?? getLastDays(now, FIRST_RUN_DAY_COUNT)[0] ?? ''
  return history
    .slice(0, newestDay ? undefined : MAX_FIRST_RUN_COMMIT_COUNT)
    .filter(commit => formatDay(commit.committedAt) >= firstDay)
}

/** Returns the history of `head`, the commits since `marker`, and the commits of `marker` that no branch contains. */
function listCommitRanges(project: Project, head: string, marker: string | undefined) {
  return Promise.all([
    listCommits(project, [head], MAX_HISTORY_COMMIT_COUNT),
    marker ? listCommits(project, [head, `^${marker}`], MAX_NEW_COMMIT_COUNT) : undefined,
    marker ? listCommits(project, [marker, '--not', head, '--branches'], MAX_HISTORY_COMMIT_COUNT) : undefined,
  ])
}

async function maskSubjects(project: Project, commits: Commit[]): Promise<Commit[]> {
  const subjects = await Promise.all(commits.map(({ subject }) => maskText(project, subject)))
  if (subjects.includes(undefined)) throw new UserError('Nothing was added, because secrets could not be masked.')
  return commits.map((commit, index) => ({ ...commit, subject: subjects[index] ?? '' }))
}

export async function updateShippedFile(runtime: Runtime): Promise<string> {
  const { now } = runtime.state.session
  const { project } = runtime
  const [document] = await Promise.all([
    readDeskFile(project, getDeskFileId(project.desk, 'SHIPPED.md')),
    syncHead(runtime),
  ])
  const head = runtime.state.files.head.revision
  if (!head)
    throw new UserError(
      project.git ? 'There are no commits yet.' : 'This directory is not a git repository, so it has no commits.',
    )
  const { marker } = parseShippedFile(document)
  if (marker === head) return 'No new commits.'
  const [history = [], sinceMarker, abandoned = []] = await listCommitRanges(project, head, marker)
  const candidates = await maskSubjects(
    project,
    sinceMarker ?? findUnlistedCommits(history, parseShippedFile(document), now),
  )
  // The marker is not advanced, so that a deeper clone can list the commits that this one lacks.
  const isHistoryTruncated = marker && !sinceMarker && (await isShallowClone(project))
  let addedCommits: Commit[] = []
  await changeDesk(runtime, ['SHIPPED.md'], desk => {
    const fileId = getDeskFileId(desk, 'SHIPPED.md')
    const current = getDocument(desk, fileId)
    const list = parseShippedFile(current)
    const { newCommits, rewritten } = classifyCommits(list.listed, candidates, history, abandoned)
    addedCommits = newCommits
    return updateDocument(desk, fileId, () =>
      addShippedCommits(current, isHistoryTruncated ? marker : head, newCommits, rewritten),
    )
  })
  if (addedCommits.length === 0) return 'No new commits.'
  return joinLines(
    `Added ${formatCount(addedCommits.length, 'commit')} to SHIPPED.md${addedCommits.length === MAX_NEW_COMMIT_COUNT ? ', which is the most for one run; older ones are left out' : ''}:`,
    ...addedCommits.slice(0, 10).map(({ sha, subject }) => `${sha.slice(0, 7)} ${truncateText(subject, 100)}`),
    addedCommits.length > 10 && `… and ${addedCommits.length - 10} more`,
  )
}
