import {
  createCommitShip,
  findAbandonedTips,
  findBranchTransitions,
  findRewrites,
  identifyCommits,
  isMergeEntry,
  isNewCommit,
  isReflogEntryBefore,
} from '../core/git/reflog.ts'
import { findRequiredCommands } from '../core/rules/preconditions.ts'
import type { Ship, Snapshot } from '../core/schemas/log.ts'
import type { FinishedCommand, StartedCommand } from '../core/ships/background.ts'
import { applyHistoryChange, filterNewShips } from '../core/ships/commits.ts'
import { type AttemptOptions, analyzeRun, predictTestRun, type RunAnalysis } from '../core/ships/detect.ts'
import { isPlainBranchPush } from '../core/ships/quiet-git.ts'
import { buildRunPayload, extractFailureDetail, type RunPayload } from '../core/ships/run-record.ts'
import { containsPath, getRelativePath, resolvePath } from '../lib/paths.ts'
import { maskSecrets } from '../lib/secrets.ts'
import { collapseLines, removeDuplicates, truncateText } from '../lib/text.ts'
import { dirname } from '../packages/index.ts'
import { selectEnforcedRules } from '../state/rules.ts'
import { listCursorKeys, mergeCursorIntoParent, saveLastCommits } from '../storage/desk/branch-cursors.ts'
import { isDeskPath } from '../storage/desk/desk.ts'
import { ignoreNotFound } from '../storage/fs/files.ts'
import { maskLine, maskText } from '../storage/fs/masking.ts'
import { queryGit } from '../storage/git/git.ts'
import { computeBranchKey } from '../storage/git/refs.ts'
import { catchAndReport } from './errors.ts'
import { addRecord, type RecordTiming } from './records.ts'
import type { Runtime } from './runtime.ts'
import { startSnapshot } from './snapshots.ts'
import { syncHead } from './sync.ts'
import { noteScriptRun, recordSnapshots, resolveVerdict } from './test-runs.ts'
import { type CallLocation, locateDirectory, resolveRunDirectory, resolveShellPath } from './worktrees.ts'

// Converts the effects of a tool call into log records.

const MAX_DROPPED_COUNT = 200
const MAX_OUTPUT_TAIL_LENGTH = 4000
/** Matches the destination branch of a refspec: `main` in `HEAD:refs/heads/main`. */
const REFSPEC_BRANCH_PATTERN = /(?:^|:)(?:refs\/heads\/)?(?<branch>\w[\w./-]*)$/

/**
 * Returns the masked path of the absolute `file` from the root of its worktree, and that worktree if it is not the session's.
 * Returns undefined for a file that is outside the project, under `.git/` or part of the desk.
 */
export async function resolveWorktreePath(
  runtime: Runtime,
  file: string,
): Promise<{ path: string; worktree?: CallLocation['other'] } | undefined> {
  const { project, host } = runtime
  const { root, other } = (await locateDirectory(runtime, dirname(file))) ?? {}
  const path =
    root &&
    (getRelativePath(root, file) ?? getRelativePath(root, (await ignoreNotFound(host.resolve(file)))?.realPath ?? file))
  if (!path || path.startsWith('.git/') || isDeskPath(project, path)) return undefined
  return { path: truncateText(collapseLines(maskSecrets(path, project.masks)), 500), worktree: other }
}

/** Returns false if the absolute `file` is not part of the project's work. */
export async function recordEdit(runtime: Runtime, file: string, timing: RecordTiming): Promise<boolean> {
  const { path, worktree } = (await resolveWorktreePath(runtime, file)) ?? {}
  if (path)
    addRecord(
      runtime,
      { kind: 'edit', path, isDark: runtime.state.files.settings.isDark(path) },
      { ...timing, worktree },
    )
  return path !== undefined
}

async function recordRun(runtime: Runtime, run: RunPayload, timing: RecordTiming): Promise<void> {
  const maskValue = (text: string) => maskLine(runtime.project, text)
  const maskOptional = (text: string | undefined) => (text === undefined ? undefined : maskValue(text))
  const [ships, failures, command] = await Promise.all([
    Promise.all(
      run.ships.map(async ship => ({
        ...ship,
        label: await maskOptional(ship.label),
        subject: await maskOptional(ship.subject),
      })),
    ),
    Promise.all(run.failures.map(async failure => ({ ...failure, label: await maskValue(failure.label) }))),
    maskOptional(run.command),
  ])
  addRecord(runtime, { ...run, ships, failures, command }, timing)
}

/**
 * Records the HEAD reflog entries that `ships` does not account for: a commit from another terminal, an amend, a
 * rebase, a new branch. Returns `ships`, with commits that printed no output identified from the reflog.
 */
export async function recordReflogChanges(
  runtime: Runtime,
  { at, isInTurn }: RecordTiming,
  ships: Ship[] = [],
  since = at,
): Promise<Ship[]> {
  const { reflogs } = runtime.project
  const entries = await reflogs.readNewEntries()
  const unclaimedEntries = reflogs.unattributedCommits.filter(entry => !isReflogEntryBefore(entry, since))
  if (entries.length + unclaimedEntries.length === 0) return ships
  await syncHead(runtime)
  for (const { names, checkedOutAt } of findBranchTransitions(entries)) {
    if (checkedOutAt !== undefined && isReflogEntryBefore((await reflogs.readFirstEntries(names[1]))[0], checkedOutAt))
      continue
    const [from = '', to = ''] = await Promise.all(names.map(computeBranchKey))
    addRecord(runtime, { kind: 'branched', from, to }, { at })
  }
  await catchAndReport(runtime, 'The steps of a merged branch were not brought back', async () => {
    const { project } = runtime
    await saveLastCommits(project, entries, runtime.state.files.head)
    if (entries.some(isMergeEntry))
      for (const key of await listCursorKeys(project)) await mergeCursorIntoParent(project, key)
  })
  const { identifiedShips, others } = identifyCommits(ships, [...unclaimedEntries, ...entries.filter(isNewCommit)])
  reflogs.unattributedCommits = others
  const newShips = filterNewShips(others.map(createCommitShip), runtime.state.drift.tracker.period.commits)
  if (newShips.length > 0) await recordRun(runtime, { kind: 'run', ships: newShips, failures: [] }, { at, isInTurn })
  const commits = await Promise.all(
    findRewrites(entries).map(async commit => ({
      ...commit,
      subject: await maskLine(runtime.project, commit.subject),
    })),
  )
  const tips = findAbandonedTips(entries)
  const revisions = [
    'rev-list',
    '--ignore-missing',
    `-n${MAX_DROPPED_COUNT}`,
    ...tips,
    '--not',
    'HEAD',
    '--branches',
    '--',
  ]
  const dropped =
    tips.length > 0 ? ((await queryGit(runtime.project, revisions))?.match(/^\w{7}/gm) ?? undefined) : undefined
  if (commits.length > 0 || dropped) addRecord(runtime, { kind: 'rewritten', commits, dropped }, { at })
  return applyHistoryChange(
    ships.map(ship => identifiedShips.get(ship) ?? ship),
    { commits, dropped },
  )
}

/**
 * Adds or removes the push in `ships` according to the remote-tracking ref, because `git push --quiet` prints nothing
 * whether or not it sent commits.
 */
async function verifyPush(
  runtime: Runtime,
  run: FinishedCommand,
  ships: Ship[],
  { pushSteps: pushes, isPushUnconfirmed }: RunAnalysis,
): Promise<Ship[]> {
  if (pushes.length === 0) return ships
  const { root, reflogs } = runtime.project
  const { branch } = runtime.state.files.head
  const refspecBranches = pushes
    .flatMap(({ words }) => words)
    .flatMap(word => REFSPEC_BRANCH_PATTERN.exec(word)?.groups?.branch ?? [])
  const branches = removeDuplicates([branch ?? '', ...refspecBranches]).filter(name => name && !name.includes('..'))
  const hasRefMoved = await reflogs.consumePush(branches.slice(0, 10), run.startedAt)
  const others = ships.filter(({ kind }) => kind !== 'push')
  if (hasRefMoved) return others.length < ships.length ? ships : [...ships, { kind: 'push', label: 'git push' }]
  const isCurrentBranchPush = pushes.every(
    step => isPlainBranchPush(step, branch) && containsPath(root, resolvePath(run.directory, step.directory)),
  )
  return hasRefMoved === false && isPushUnconfirmed && isCurrentBranchPush ? others : ships
}

async function recordWrites(
  runtime: Runtime,
  { directory }: FinishedCommand,
  files: readonly string[],
  timing: RecordTiming,
): Promise<void> {
  for (const file of files) await recordEdit(runtime, resolveShellPath(runtime, directory, file), timing)
}

async function buildFailureDetail(
  { project }: Runtime,
  { output }: FinishedCommand,
  { failures }: RunPayload,
): Promise<string | undefined> {
  const tail =
    output.length > MAX_OUTPUT_TAIL_LENGTH ? output.slice(-MAX_OUTPUT_TAIL_LENGTH).replace(/^\S*/, '') : output
  return failures.length > 0
    ? truncateText(extractFailureDetail((await maskText(project, tail)) ?? ''), 300)
    : undefined
}

/** Records what `run` shipped and tested in the worktree `location`. Returns false if there was nothing to record. */
async function recordOutcomes(
  runtime: Runtime,
  run: FinishedCommand,
  analysis: RunAnalysis,
  location: CallLocation,
  callTiming: RecordTiming,
): Promise<boolean> {
  const timing = { ...callTiming, worktree: location.other }
  let ships = analysis.ships.filter(ship => !ship.isAmend)
  if (!location.other) {
    const mayMoveHead = /\b(?:git|gh)\b/.test(run.command) || ships.some(ship => ship.kind === 'commit')
    const isInTurn = timing.isInTurn && /\bcommit\b/.test(run.command)
    if (mayMoveHead) ships = await recordReflogChanges(runtime, { ...timing, isInTurn }, ships, run.startedAt)
    ships = await verifyPush(runtime, run, ships, analysis)
  }
  const verdicts = await Promise.all(analysis.verdicts.map(verdict => resolveVerdict(runtime, run, verdict, location)))
  const { retry } = runtime.state.progress.work
  const payload = buildRunPayload(run, { ...analysis, ships, verdicts }, retry !== undefined && !retry.worked)
  if (payload) await recordRun(runtime, { ...payload, detail: await buildFailureDetail(runtime, run, payload) }, timing)
  if (verdicts.length > 0) recordSnapshots(runtime, run, timing)
  return payload !== undefined
}

function getAttemptOptions({ state }: Runtime): AttemptOptions {
  const rules = selectEnforcedRules(state)
  return {
    shipCommands: state.files.settings.shipCommands,
    findRequiredCommands: step => findRequiredCommands(rules, step),
  }
}

/** Each part of `run` is recorded for the worktree that it ran in. A part in another repository is not recorded. */
export async function recordCommand(runtime: Runtime, finished: FinishedCommand, timing: RecordTiming): Promise<void> {
  const run = { ...finished, ...getAttemptOptions(runtime) }
  const analysis = analyzeRun(run)
  const directories = analysis.directories.length > 0 ? analysis.directories : ['.']
  const locations = await Promise.all(
    directories.map(directory => locateDirectory(runtime, resolveRunDirectory(runtime, run, directory))),
  )
  const getRoot = (directory: string) => locations[directories.indexOf(directory)]?.root
  const locationsByRoot = new Map(locations.flatMap(location => (location ? [[location.root, location] as const] : [])))
  await recordWrites(runtime, run, analysis.written, timing)
  let isRecorded = false
  for (const [root, location] of locationsByRoot) {
    const isWhole = directories.every(directory => getRoot(directory) === root)
    const part = isWhole
      ? analysis
      : analyzeRun({ ...run, includesDirectory: directory => getRoot(directory) === root })
    if (await recordOutcomes(runtime, run, part, location, timing)) isRecorded = true
  }
  if (!isRecorded) addRecord(runtime, { kind: 'tool' }, timing)
  if (analysis.verdicts.length === 0) noteScriptRun(runtime)
  await recordWrites(runtime, run, analysis.writtenAfterOutcome, { ...timing, at: timing.at + 1 })
}

/** Returns the test run that `command` is expected to make, with an absolute `directory`. Otherwise undefined. */
export function predictRun(
  runtime: Runtime,
  command: StartedCommand & Pick<FinishedCommand, 'finalDirectory'>,
): ReturnType<typeof predictTestRun> {
  const run = command.shell && predictTestRun({ ...command, ...getAttemptOptions(runtime) })
  return run && { ...run, directory: resolveRunDirectory(runtime, command, run.directory) }
}

/** Starts the snapshot that follows `command`, if it may have run a test or a check. */
export function startSnapshotAfter(
  runtime: Runtime,
  command: Parameters<typeof predictRun>[1],
): Promise<Snapshot | undefined> | undefined {
  const run = predictRun(runtime, command)
  return run && startSnapshot(runtime, run.directory)
}
