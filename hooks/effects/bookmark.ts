import { selectSummary } from '../state/checkpoints.ts'
import { getActiveDeskFile } from '../storage/desk/desk.ts'
import { saveBookmark } from '../storage/history/bookmarks.ts'
import { readLoggedLines, writeJournalDay } from '../storage/history/journal.ts'
import { readDay, readLastBranchDay } from '../storage/log/log.ts'
import { catchAndReport } from './errors.ts'
import type { Runtime } from './runtime.ts'
import { waitForQueuedRecords } from './scheduler.ts'

/**
 * Loads the current branch's checkpoint if it is older than the two days that the state holds. The branch index gives
 * its day. Also rewrites that day's journal, which a crash may have truncated.
 */
export async function loadCheckpoint(runtime: Runtime): Promise<void> {
  await waitForQueuedRecords(runtime)
  const { project } = runtime
  const { head, preferences } = runtime.state.files
  const day =
    runtime.state.checkpoints[head.key] || preferences.isOff ? undefined : await readLastBranchDay(project, head.key)
  if (!day) return
  const records = (await readDay(project, day)).filter(record => record.branch === head.key)
  if (runtime.state.checkpoints[head.key]) return

  runtime.dispatch({ type: 'checkpoint/loaded', records })
  await writeJournalDay(project, day, await readLoggedLines(project, day))
}

/** Saves the bookmark that `/now all` shows for this worktree. Never rejects. */
export async function updateBookmark(runtime: Runtime): Promise<void> {
  await catchAndReport(runtime, 'The bookmark could not be saved', async () => {
    await loadCheckpoint(runtime)
    const { project } = runtime
    const { head, desk, preferences } = runtime.state.files
    const checkpoint = runtime.state.checkpoints[head.key]?.latest
    const at = Math.max(checkpoint?.at ?? 0, desk.cursor.touchedAt ?? 0)
    if (at === 0 || preferences.isOff) return
    await saveBookmark(project, {
      path: project.root,
      at,
      branch: head.branch,
      request: checkpoint?.request,
      summary: selectSummary(runtime.state)?.text,
      uncommitted: checkpoint?.uncommitted?.count,
      notedAt: checkpoint?.note?.at,
      repoCursor: project.desk.isInRepo ? getActiveDeskFile(project, 'NOW.md').path : undefined,
      branchKey: project.desk.branchKey,
    })
  })
}
