import { removeStaleTemporaryFiles } from '../storage/fs/files.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { reloadBoard } from './board.ts'
import { catchAndReport } from './errors.ts'
import { readGitMarks, refreshUnfinishedBranches } from './git-marks.ts'
import { addRecord, flushBookmark, flushRecords, saveLog } from './records.ts'
import type { Runtime } from './runtime.ts'
import { enqueueGitTask, waitForGitTasks } from './scheduler.ts'
import { compareResults } from './snapshots.ts'
import { syncProject } from './sync.ts'

// Tasks whose results can be rebuilt from the log, and which can therefore be deferred.

/** Turns that end within this interval share one run of the deferred tasks. */
const DEFERRAL_DELAY_MS = 200
const MAX_PATH_COUNT = 10

const pendingTasks = new WeakMap<Runtime, { timer: { cancel(): void }; needsStatus?: boolean }>()

async function recordUncommittedPaths(runtime: Runtime): Promise<void> {
  const branch = runtime.state.files.head.key
  const paths = await readGitMarks(runtime)
  const maskedPaths = await Promise.all(paths.slice(0, MAX_PATH_COUNT).map(path => maskLine(runtime.project, path)))
  const previous = runtime.state.checkpoints[branch]?.latest.uncommitted
  if (previous?.count === paths.length && previous.paths.join() === maskedPaths.join()) return
  addRecord(runtime, { kind: 'uncommitted', branch, count: paths.length, paths: maskedPaths })
  await saveLog(runtime)
  await flushBookmark(runtime)
}

/** Runs the deferred tasks now and waits for git. Process exit waits for this function, but no command does. */
export async function runDeferredTasks(runtime: Runtime): Promise<void> {
  const { timer, needsStatus } = pendingTasks.get(runtime) ?? {}
  timer?.cancel()
  pendingTasks.delete(runtime)
  await flushRecords(runtime)
  if (needsStatus) {
    if (runtime.project.git)
      enqueueGitTask(runtime, 'The uncommitted files could not be listed', () => recordUncommittedPaths(runtime))
    refreshUnfinishedBranches(runtime)
    enqueueGitTask(runtime, 'The tests could not be compared', () => compareResults(runtime))
    await catchAndReport(runtime, 'Old temporary files could not be removed', () =>
      removeStaleTemporaryFiles(runtime.project, runtime.state.session.now),
    )
  }
  await waitForGitTasks(runtime)
}

export function scheduleDeferredTasks(runtime: Runtime, mayHaveWritten: boolean): void {
  const scheduled = pendingTasks.get(runtime)
  const timer =
    scheduled?.timer ??
    runtime.host.after(DEFERRAL_DELAY_MS, () => {
      void runDeferredTasks(runtime)
      // The turn may have edited the desk or changed branch.
      void catchAndReport(runtime, 'The desk could not be read', () =>
        syncProject(runtime).then(() => reloadBoard(runtime)),
      )
    })
  pendingTasks.set(runtime, { timer, needsStatus: mayHaveWritten || scheduled?.needsStatus })
}
