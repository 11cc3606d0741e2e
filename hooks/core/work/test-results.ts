import { formatNames, removeDuplicates, truncateText } from '../../lib/text.ts'
import { sortByTime } from '../../lib/time.ts'
import { millisecondsInDay } from '../../packages/index.ts'
import type { LogRecord, LogRecordOf, Result, Verdict } from '../schemas/log.ts'
import type { TestStatus } from '../schemas/output.ts'
import { MAX_FAILED_TEST_COUNT } from '../ships/output-patterns.ts'
import { filterByBranch, moveToBranch } from './branch-items.ts'
import { isDocumentation } from './documentation.ts'
import { getCommandKey, includesFailure, isFullRun } from './test-inclusion.ts'

// The results of tests and checks, oldest first. A failure stays in the list, and later results decide whether it is open.

const FAILURE_TTL_MS = 7 * millisecondsInDay
/** For each outcome: passed, failed and open, failed and closed. */
const MAX_RESULT_COUNT = 40

type Results = readonly Result[]

/** Returns true if `run` saw the tree with the changes under `failure` moved to the stash. */
const isOnStashedCode = ({ snapshot }: Result, failure: Result): boolean =>
  snapshot?.isClean === true && snapshot.stash !== undefined && snapshot.stash !== failure.snapshot?.stash

/** Closes `failure`, or removes the names that passed, if the later `run` shows this. */
function applyLaterRun(failure: Result, run: Result): Result {
  if (failure.isClosed || filterByBranch([failure], run.branch).length === 0) return failure
  // A run that fails and names its failures replaces the failures that it includes.
  const isConclusive = run.hasPassed || run.names.length > 0 || getCommandKey(run) === getCommandKey(failure)
  if (isConclusive && includesFailure(run, failure)) return { ...failure, isClosed: true }
  const names = failure.names.filter(name => !run.passedNames?.includes(name))
  // A list at the limit may be incomplete.
  if (names.length === failure.names.length || failure.names.length >= MAX_FAILED_TEST_COUNT) return failure
  return names.length > 0 ? { ...failure, names } : { ...failure, isClosed: true }
}

/**
 * Returns the open failures in `results`, which are of one branch. A stale run closes nothing if it ran on stashed code, or
 * if the tree has returned to the content that failed.
 */
export function getOpenFailures(results: Results, now: number): Result[] {
  return results.flatMap((failure, index) => {
    if (failure.hasPassed || failure.isFileMissing || now - failure.at >= FAILURE_TTL_MS) return []
    const isFresh = !failure.isEditedSince
    const current = results
      .slice(index + 1)
      .filter(run => !run.isEditedSince || !(isFresh || isOnStashedCode(run, failure)))
      .reduce(applyLaterRun, isFresh && failure.snapshot ? { ...failure, isClosed: false } : failure)
    return current.isClosed ? [] : current
  })
}

/** Stores in each failure what later runs have proven, so that those runs can be evicted, and applies the size limits. */
function compactResults(results: Results): Result[] {
  const resolved = results.map((result, index) =>
    result.hasPassed
      ? result
      : results
          .slice(index + 1)
          .filter(run => !isOnStashedCode(run, result))
          .reduce(applyLaterRun, result),
  )
  const getKey = (result: Result) => result.branch + getCommandKey(result)
  const getOutcome = ({ hasPassed, isClosed }: Result) => (hasPassed ? 'passed' : isClosed ? 'closed' : 'open')
  const retained = [...Map.groupBy(resolved, getOutcome)].flatMap(([outcome, group]) => {
    const latestByCommand = new Map(group.map(result => [getKey(result), result]))
    return group
      .filter(result => outcome === 'open' || latestByCommand.get(getKey(result)) === result)
      .slice(-MAX_RESULT_COUNT)
  })
  return resolved.filter(result => retained.includes(result))
}

/** Returns true if every test that failed in `failure` had failed before the work's first edit. */
export const wasAlreadyFailing = ({ names, baselineNames }: Result): boolean =>
  baselineNames !== undefined && names.every(name => baselineNames.includes(name))

/** Returns the names in the failed `verdict` that predate the work, or undefined if no part of the failure does. */
function findBaselineNames(verdict: Verdict, openFailures: Results): readonly string[] | undefined {
  const earlier = openFailures.filter(failure =>
    verdict.names.length > 0
      ? failure.names.some(name => verdict.names.includes(name))
      : includesFailure(verdict, failure) || includesFailure(failure, verdict),
  )
  if (earlier.length === 0) return verdict.isBeforeEdits ? verdict.names : undefined
  const isBaseline = verdict.names.length > 0 || earlier.every(wasAlreadyFailing)
  return isBaseline ? earlier.flatMap(({ baselineNames = [] }) => baselineNames) : undefined
}

/** Format 1 stored a test run only as a ship or a failure. */
export function getVerdicts({ verdicts, ships, failures }: LogRecordOf<'run'>): readonly Verdict[] {
  return (
    verdicts ??
    [...ships, ...failures].flatMap(({ kind, label = 'tests' }, index): Verdict[] =>
      kind === 'test' ? [{ kind, label, hasPassed: index < ships.length, names: [] }] : [],
    )
  )
}

/** Adds the results that a record repeats from an earlier day or conversation, except those already known. */
function mergeResults(results: Results, repeated: Results = []): Results {
  const added = repeated.filter(({ at, label }) => !results.some(known => known.at === at && known.label === label))
  return added.length > 0 ? sortByTime([...results, ...added]) : results
}

/** Records may arrive out of time order, from other sessions. `editedAt` is the time of the branch's latest code edit. */
export function applyResultRecord(results: Results, record: LogRecord, editedAt = 0): Results {
  const { at, branch } = record
  switch (record.kind) {
    case 'edit':
      return isDocumentation(record.path)
        ? results
        : results.map(result =>
            result.at <= at && filterByBranch([result], branch)[0] ? { ...result, isEditedSince: true } : result,
          )
    case 'run': {
      const verdicts = getVerdicts(record)
      if (verdicts.length === 0) return results
      const openFailures = getOpenFailures(filterByBranch(results, branch), at)
      const added = verdicts.map(
        (verdict): Result => ({
          ...verdict,
          at,
          branch,
          isEditedSince: verdict.isEditedSince || editedAt > at || undefined,
          ...(!verdict.hasPassed && { detail: record.detail, baselineNames: findBaselineNames(verdict, openFailures) }),
        }),
      )
      return sortByTime([...compactResults(results), ...added])
    }
    case 'snapshot':
      return results.map(result => {
        if (result.at !== record.runAt || result.branch !== branch || result.snapshot) return result
        const snapshot = result.isFollowedByWrite ? record.before : record.after
        const baselineNames = result.isBeforeEdits && record.hasScriptChanges ? undefined : result.baselineNames
        return {
          ...result,
          snapshot,
          baselineNames,
          isEditedSince:
            result.isEditedSince ||
            (result.isFollowedByWrite && record.before?.digest !== record.after?.digest) ||
            undefined,
        }
      })
    case 'branched':
      // Uncommitted changes move to the new branch, and committed code stays on the old one too.
      return sortByTime([
        ...moveToBranch(results, record),
        ...results.filter(result => result.branch === record.from && result.snapshot?.isClean),
      ])
    case 'turn':
      return mergeResults(results, record.results)
    case 'inherit':
      return mergeResults(results, record.chain.results)
    default:
      return results
  }
}

/** Summarizes the tests in `results`, which are of one branch. Returns undefined if there is nothing to report. */
export function getTestStatus(results: Results, now: number): TestStatus | undefined {
  const tests = results.filter(({ kind }) => kind === 'test')
  const failures = getOpenFailures(tests, now)
  const passes = tests.filter(({ hasPassed }) => hasPassed)
  const freshPasses = passes.filter(({ isEditedSince }) => !isEditedSince)
  if (failures.length > 0) {
    const failing = failures.flatMap(({ names, label }) => (names.length > 0 ? names : label))
    return {
      status: 'failed',
      isStale: failures.every(({ isEditedSince }) => isEditedSince),
      failing: removeDuplicates(failing),
    }
  }
  const isStale = freshPasses.length === 0
  const latestPasses = isStale ? passes.slice(-1) : freshPasses
  return passes[0] && { status: latestPasses.some(isFullRun) ? 'passed' : 'partial', isStale, failing: [] }
}

export function formatResult(result: Result): string {
  const { command, label, hasPassed, names, isEditedSince } = result
  const failed = names.length > 0 ? `failed (${truncateText(formatNames(names, 5), 300)})` : 'failed'
  const baseline = wasAlreadyFailing(result) ? ', as it did before this work' : ''
  return `\`${command ?? label}\` ${hasPassed ? 'passed' : failed}${baseline}${isEditedSince ? '; code was edited since' : ''}`
}

/** Returns what is worth reporting of `results`, which are of one branch: each command's latest pass, then the open failures. */
export function getCurrentResults(results: Results, now: number): Result[] {
  const failures = getOpenFailures(results, now)
  const latestByCommand = new Map(results.map(result => [getCommandKey(result), result]))
  const passes = [...latestByCommand.values()].filter(({ hasPassed, at }) => hasPassed && now - at < FAILURE_TTL_MS)
  return [...sortByTime(passes), ...failures]
}
