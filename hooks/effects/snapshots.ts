import type { Result, Snapshot } from '../core/schemas/log.ts'
import { filterByBranch } from '../core/work/branch-items.ts'
import { isDocumentation } from '../core/work/documentation.ts'
import { createQueue } from '../lib/queue.ts'
import { removeDuplicates } from '../lib/text.ts'
import { millisecondsInMinute } from '../packages/index.ts'
import { raceTimeout } from '../storage/fs/timers.ts'
import { computeDifference, filterExistingPaths, takeSnapshot } from '../storage/git/snapshot.ts'
import { catchAndReport } from './errors.ts'
import type { Runtime } from './runtime.ts'
import { type CallLocation, locateDirectory } from './worktrees.ts'

// Binds test results to the content of the worktree, and compares them with it later.

const enqueue = createQueue()

/** After git has been this slow, edit events decide for `PAUSE_MS`. */
const SNAPSHOT_TIMEOUT_MS = 3000
const PAUSE_MS = 10 * millisecondsInMinute
/** A comparison starts processes for each revision, so results on older revisions count as stale. */
const MAX_REVISION_COUNT = 3
/** Matches captured output, and the files that Claude Code and nowband write during a session. */
const SESSION_FILE = /\.log$|^\.claude\/settings\.local\.json$|^journal\/\.gitattributes$/

const resumeTimes = new WeakMap<Runtime, number>()

const isCodePath = (path: string): boolean => !isDocumentation(path) && !SESSION_FILE.test(path)

/** Returns undefined outside git, and if `task` fails or is too slow. */
async function runWithinTimeout<T>(runtime: Runtime, task: () => Promise<T>): Promise<T | undefined> {
  const { project, state, host } = runtime
  if (!project.git || state.session.now < (resumeTimes.get(runtime) ?? 0)) return undefined
  const outcome = await raceTimeout(
    host,
    SNAPSHOT_TIMEOUT_MS,
    Promise.all([catchAndReport(runtime, 'The code could not be compared with what was tested', task)]),
  )
  if (!outcome) resumeTimes.set(runtime, state.session.now + PAUSE_MS)
  return outcome?.[0]
}

/** Takes a snapshot of the worktree that contains `directory`. Never rejects. */
export function startSnapshot(runtime: Runtime, directory: string): Promise<Snapshot | undefined> {
  return enqueue(runtime, () =>
    runWithinTimeout(runtime, async () => {
      const location = await locateDirectory(runtime, directory)
      return location && takeSnapshot({ ...runtime.project, root: location.root }, isCodePath)
    }),
  )
}

/** A call that may write waits for this, so that git reads the content that was tested. */
export const waitForSnapshots = (runtime: Runtime): Promise<void> => enqueue(runtime)

/** Updates whether each result of the branch in `location`, by default the session's, is fresh, and whether its test files exist. Never rejects. */
export function compareResults(runtime: Runtime, location?: CallLocation): Promise<void> {
  return enqueue(runtime, async () => {
    const { state } = runtime
    const project = { ...runtime.project, root: location?.root ?? runtime.project.root }
    const results = filterByBranch(state.tests.results, location?.other?.branch ?? state.files.head.key)
    const revisions = removeDuplicates(results.toReversed().flatMap(({ snapshot }) => snapshot?.revision ?? []))
    const readDigest = async (revision: string) =>
      [revision, (await computeDifference(project, revision, isCodePath))?.digest] as const
    const digests = await runWithinTimeout(
      runtime,
      async () => new Map(await Promise.all(revisions.slice(0, MAX_REVISION_COUNT).map(readDigest))),
    )
    const compareResult = async (result: Result): Promise<[Result, Result]> => {
      const { snapshot, files, isEditedSince } = result
      const isStale = snapshot && digests ? digests.get(snapshot.revision) !== snapshot.digest : isEditedSince
      const isFileMissing = files && (await filterExistingPaths(project, files)).length === 0
      return [result, { ...result, isEditedSince: isStale, isFileMissing }]
    }
    if (results.length > 0)
      await catchAndReport(runtime, 'The test files could not be found', async () =>
        runtime.dispatch({ type: 'tests/compared', updates: new Map(await Promise.all(results.map(compareResult))) }),
      )
  })
}
