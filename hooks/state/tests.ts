import type { LogRecord, Result } from '../core/schemas/log.ts'
import type { TestStatus } from '../core/schemas/output.ts'
import { filterByBranch } from '../core/work/branch-items.ts'
import { isDocumentation } from '../core/work/documentation.ts'
import { applyResultRecord, getOpenFailures, getTestStatus, wasAlreadyFailing } from '../core/work/test-results.ts'
import type { Event } from './events.ts'
import type { FilesState } from './project-files.ts'
import type { SessionState } from './session.ts'

/** The one store of test and check results. `/drift off` and `/drift reset` do not affect it. */
export type TestsState = {
  /** Of every branch, oldest first. */
  results: readonly Result[]
  /** The time of the latest code edit, by branch key. */
  editTimes: { readonly [branchKey: string]: number }
}

export const INITIAL_TESTS_STATE: TestsState = { results: [], editTimes: {} }

function applyRecord({ results, editTimes }: TestsState, record: LogRecord): TestsState {
  const { at, branch = '' } = record
  const editedAt = editTimes[branch] ?? 0
  const next = { results: applyResultRecord(results, record, editedAt), editTimes }
  const setEditTime = (key: string, time = 0) => ({ ...next, editTimes: { ...editTimes, [key]: time } })
  if (record.kind === 'edit' && !isDocumentation(record.path)) return setEditTime(branch, Math.max(editedAt, at))
  if (record.kind === 'branched') return setEditTime(record.to, editTimes[record.from])
  // The time of an edit on an earlier day is unknown.
  return record.kind === 'turn' && record.isUntested && !editedAt ? setEditTime(branch, 1) : next
}

export function reduceTests(tests: TestsState, event: Event): TestsState {
  switch (event.type) {
    case 'record/added':
      return applyRecord(tests, event.record)
    case 'log/read':
    case 'checkpoint/loaded':
      return event.records.reduce(applyRecord, tests)
    case 'tests/compared':
      // A result that an edit has replaced meanwhile is not in `updates`.
      return { ...tests, results: tests.results.map(result => event.updates.get(result) ?? result) }
    case 'history/erased':
      return { ...tests, results: tests.results.map(result => ({ ...result, command: undefined, detail: undefined })) }
    case 'project/opened':
      return INITIAL_TESTS_STATE
    default:
      return tests
  }
}

type TestInputs = { tests: TestsState; files: FilesState; session: SessionState }

/** Returns the results of the branch that is checked out. */
export const selectResults = ({ tests, files }: Omit<TestInputs, 'session'>): Result[] =>
  filterByBranch(tests.results, files.head.key)

export const selectTestStatus = (state: TestInputs): TestStatus | undefined =>
  getTestStatus(selectResults(state), state.session.now)

/** Returns true if a failure of this work is open, or if the code has changed and no test has run on it as it is. */
export function selectIsUntested(state: TestInputs): boolean {
  const results = selectResults(state).filter(({ kind }) => kind === 'test')
  const hasChanges = results.length > 0 || Boolean(state.tests.editTimes[state.files.head.key])
  const hasFreshRun = results.some(result => !result.isEditedSince && (result.hasPassed || wasAlreadyFailing(result)))
  return (hasChanges && !hasFreshRun) || !getOpenFailures(results, state.session.now).every(wasAlreadyFailing)
}
