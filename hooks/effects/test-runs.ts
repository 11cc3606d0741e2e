import type { Verdict } from '../core/schemas/log.ts'
import type { FinishedCommand } from '../core/ships/background.ts'
import { CommandOutput } from '../core/ships/evidence.ts'
import { filterByBranch } from '../core/work/branch-items.ts'
import { isDocumentation } from '../core/work/documentation.ts'
import { findPassedNames } from '../core/work/test-inclusion.ts'
import { getOpenFailures } from '../core/work/test-results.ts'
import { getBranchWork, getEditedPaths } from '../core/work/work.ts'
import { getRelativePath } from '../lib/paths.ts'
import { maskSecrets } from '../lib/secrets.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { filterExistingPaths } from '../storage/git/snapshot.ts'
import { addRecord, type RecordTiming, saveLogInBackground } from './records.ts'
import type { Runtime } from './runtime.ts'
import { enqueueGitTask } from './scheduler.ts'
import { type CallLocation, resolveRunDirectory, resolveShellPath } from './worktrees.ts'

// Completes the verdicts of a shell call with what the worktree and the conversation show.

const MAX_FILE_COUNT = 20

/** The sessions in which a shell call other than a test or a check may have changed files. */
const scriptedRuntimes = new WeakSet<Runtime>()

export const noteScriptRun = (runtime: Runtime): void => void scriptedRuntimes.add(runtime)

/** `verdict` has paths as they were typed or printed. Returns it masked, with paths relative to the root of `location`. */
export async function resolveVerdict(
  runtime: Runtime,
  run: FinishedCommand,
  verdict: Verdict,
  { root, other }: CallLocation,
): Promise<Verdict> {
  const { project, state } = runtime
  const { scope, hasPassed } = verdict
  const branch = other?.branch ?? state.files.head.key
  const directory = resolveRunDirectory(runtime, run, scope?.directory ?? '.')
  const maskValues = (texts: readonly string[]) => Promise.all(texts.map(text => maskLine(project, text)))
  const getRootPath = (path: string) =>
    maskSecrets(getRelativePath(root, resolveShellPath(runtime, directory, path)) ?? '.', project.masks)
  const printedFiles = verdict.files?.slice(0, MAX_FILE_COUNT + 1).map(getRootPath) ?? []
  const files = await filterExistingPaths({ ...project, root }, printedFiles)
  const work = getBranchWork(state.progress.work, branch)
  const hasWork = work.ships.length > 0 || !getEditedPaths(work).every(isDocumentation)
  const resolved: Verdict = {
    ...verdict,
    label: await maskLine(project, verdict.label),
    command: await maskLine(project, verdict.command ?? ''),
    requiredCommands: verdict.requiredCommands?.map(command => maskSecrets(command, project.masks)),
    names: await maskValues(verdict.names),
    // An incomplete list would let a pass of some files close the whole failure.
    files:
      files.length > 0 && files.length === printedFiles.length && files.length <= MAX_FILE_COUNT && !files.includes('.')
        ? files
        : undefined,
    scope: scope && {
      ...scope,
      suite: await maskLine(project, scope.suite),
      directory: getRootPath('.'),
      paths: scope.paths.slice(0, MAX_FILE_COUNT).map(getRootPath),
      filters: await maskValues(scope.filters),
    },
    isEditedSince: (run.isBackground && (state.tests.editTimes[branch] ?? 0) > run.startedAt) || undefined,
    isFollowedByWrite: verdict.isFollowedByWrite || run.isBackground,
    isBeforeEdits: (!hasPassed && !hasWork && !other) || undefined,
  }
  const failures =
    hasPassed && verdict.kind === 'test'
      ? getOpenFailures(filterByBranch(state.tests.results, branch), state.session.now)
      : []
  const passedNames = failures.flatMap(failure =>
    findPassedNames(resolved, new CommandOutput(run.output).text, failure),
  )
  return { ...resolved, passedNames: passedNames.length > 0 ? passedNames : undefined }
}

/** Records the snapshots of `run` when they are ready. The record queue does not wait for them. */
export function recordSnapshots(runtime: Runtime, run: FinishedCommand, timing: RecordTiming): void {
  const hasRunScripts = scriptedRuntimes.has(runtime)
  const { files } = runtime.state
  const worktree = timing.worktree ?? { tree: runtime.project.tree, branch: files.head.key }
  enqueueGitTask(runtime, 'A snapshot could not be recorded', async () => {
    const [before, after] = await Promise.all([run.snapshotBefore, run.snapshotAfter])
    if (!after) return
    const hasScriptChanges = (hasRunScripts && !after.isClean) || undefined
    addRecord(
      runtime,
      { kind: 'snapshot', runAt: timing.at, before, after, hasScriptChanges },
      { at: timing.at, worktree },
    )
    if (!runtime.state.turns.running) saveLogInBackground(runtime)
  })
}
