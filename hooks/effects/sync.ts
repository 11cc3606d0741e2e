import { UserError } from '../lib/errors.ts'
import { createQueue } from '../lib/queue.ts'
import { resolveBranchesIfChanged } from '../storage/desk/cursor.ts'
import { migrateRecords } from '../storage/desk/migration.ts'
import { locateRepoDeskDirectory } from '../storage/desk/repo-desk.ts'
import { formatMissingRootError, ignoreNotFound } from '../storage/fs/files.ts'
import { hasBecomeRepository, readHead, readHeadIfChanged } from '../storage/project/head.ts'
import { relinkRecords } from '../storage/project/identity.ts'
import { inheritSwitches } from '../storage/project/preferences.ts'
import { openProject } from '../storage/project/project.ts'
import { syncCursor } from './desk.ts'
import { catchAndReport, reportError } from './errors.ts'
import { syncPreferences, syncSettings } from './preferences.ts'
import { flushRecords, loadRecentRecords } from './records.ts'
import { syncRuleFiles, syncRuleSources } from './rules-files.ts'
import type { Runtime } from './runtime.ts'
import { enqueueRecord } from './scheduler.ts'

const enqueue = createQueue()

/** Clocks are adjusted by a few seconds all the time. Only a larger step back is reported. */
const CLOCK_TOLERANCE_MS = 60_000

export async function readClock(runtime: Runtime): Promise<number> {
  const now = await runtime.host.now()
  if (now < runtime.state.session.now - CLOCK_TOLERANCE_MS)
    reportError(
      runtime,
      'The clock went back, so active time and the order of the journal may be off until it catches up.',
    )
  runtime.dispatch({ type: 'clock/read', now })
  return now
}

export async function syncHead(runtime: Runtime): Promise<void> {
  runtime.dispatch({ type: 'head/read', head: await readHead(runtime.project) })
}

/** Reads the project that has just been opened. */
export async function loadProject(runtime: Runtime): Promise<void> {
  const { project } = runtime
  runtime.dispatch({ type: 'project/opened' })
  if (project.predecessors.length > 0) {
    await catchAndReport(runtime, "The earlier project's switches could not be kept", () => inheritSwitches(project))
    runtime.host.showLine('This is a new project, though another was here before. /now relink takes up its records.')
  }
  await Promise.all([
    readHeadIfChanged(project, () => syncHead(runtime)),
    locateRepoDeskDirectory(project),
    syncPreferences(runtime),
    syncSettings(runtime),
  ])
  await syncRuleFiles(runtime)
  await syncRuleSources(runtime)
  await catchAndReport(runtime, 'The records directory cannot be written', () =>
    migrateRecords(project, runtime.state.files.head, runtime.state.session.now),
  )
  await syncCursor(runtime)
  enqueueRecord(runtime, 'The log could not be read', () => loadRecentRecords(runtime))
}

async function switchProject(runtime: Runtime, sessionRoot: string): Promise<void> {
  await flushRecords(runtime)
  const { host, masks, report, recordsDirectory, desk } = runtime.project
  runtime.project = await openProject(runtime.dataDirectory, sessionRoot, { host, masks, report })
  // A new worktree starts from the cursor that the session was using.
  if (runtime.project.recordsDirectory === recordsDirectory) runtime.project.desk.branchKey = desk.branchKey
  await loadProject(runtime)
}

export function relinkProject(runtime: Runtime): Promise<string> {
  return enqueue(runtime, async () => {
    const { project, dataDirectory } = runtime
    if (!(await relinkRecords(project, dataDirectory, project.manifests.current)))
      throw new UserError('No other project has had this path.')
    await switchProject(runtime, project.sessionRoot)
    return `Took up the records in ${runtime.project.recordsDirectory}. /now relink again goes back.`
  })
}

/**
 * Synchronizes the state with the disk: a checkout, a manual edit, another session's rule, a worktree switch, a `git
 * init`.
 */
export function syncProject(runtime: Runtime): Promise<void> {
  return enqueue(runtime, async () => {
    const { host, project } = runtime
    const { head } = runtime.state.files
    let isNewRepository = false
    const handleHeadChange = async () => {
      if (!(await ignoreNotFound(host.stat(project.root))))
        return reportError(runtime, formatMissingRootError(project.root))
      isNewRepository = await hasBecomeRepository(project)
      await syncHead(runtime)
    }
    const [sessionRoot] = await Promise.all([
      host.getSessionRoot(),
      readHeadIfChanged(project, handleHeadChange),
      readClock(runtime),
      syncPreferences(runtime),
      syncCursor(runtime),
      syncRuleFiles(runtime),
    ])
    await syncRuleSources(runtime)
    if (sessionRoot !== project.sessionRoot || isNewRepository) await switchProject(runtime, sessionRoot)
    else if (runtime.state.files.head.key !== head.key) await syncCursor(runtime)
  })
}

/** Detects branches that were renamed or deleted externally. Too slow to run while a prompt waits. */
export function syncBranches(runtime: Runtime): Promise<void> {
  return enqueue(runtime, async () => {
    await catchAndReport(runtime, 'The branches could not be followed', () =>
      resolveBranchesIfChanged(runtime.project, runtime.state.files.head, true),
    )
    await syncCursor(runtime)
  })
}
