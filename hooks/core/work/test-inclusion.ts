import { splitLines } from '../../lib/text.ts'
import type { TestScope, Verdict } from '../schemas/log.ts'

// Whether one test run includes the tests of another.

/** The scope of a result that was stored without one. */
const DEFAULT_SCOPE: TestScope = { suite: 'test', directory: '.', paths: [], filters: [] }
/** The conventional root of a whole suite, as in `pytest tests`. */
const SUITE_ROOT = /^(?:tests?|specs?|src)$/

const getScope = ({ scope }: Verdict): TestScope => scope ?? DEFAULT_SCOPE

/** `path` may name a test within `parent`, as `a.py::test_b` and `a_spec.rb:12` do. */
const isWithin = (parent: string, path: string): boolean =>
  parent === '.' || path === parent || path.startsWith(`${parent}/`) || path.startsWith(`${parent}:`)

const stripDirectory = (directory: string, path: string): string =>
  path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : path

const areAllWithin = (parents: readonly string[], paths: readonly string[] = []): boolean =>
  paths.length > 0 && paths.every(path => parents.some(parent => isWithin(parent, path)))

/** Returns false if the command selected tests by name, tag, package or path. */
export function isFullRun(verdict: Verdict): boolean {
  const { directory, paths, filters } = getScope(verdict)
  return (
    filters.length === 0 && paths.every(path => path === directory || SUITE_ROOT.test(stripDirectory(directory, path)))
  )
}

/** Equal for two runs of one command in one directory, whatever they print and wherever that is piped. */
export function getCommandKey(verdict: Verdict): string {
  const { suite, directory, paths, filters } = getScope(verdict)
  return JSON.stringify([verdict.kind, verdict.label, suite, directory, paths, filters])
}

/** Returns true if `run` is known to have run every test that failed in `failure`. */
export function includesFailure(run: Verdict, failure: Verdict): boolean {
  const [outer, inner] = [getScope(run), getScope(failure)]
  if (run.kind !== failure.kind || !outer.filters.every(filter => inner.filters.includes(filter))) return false
  if (run.kind === 'test' && areAllWithin(outer.paths, failure.files) && !isFullRun(run)) return true
  const isSameRunner = run.label === failure.label || (outer.runner !== undefined && outer.runner === inner.runner)
  // A runner searches subdirectories. A script of the project's may not.
  const isInDirectory =
    outer.directory === inner.directory || (!outer.isTask && isWithin(outer.directory, inner.directory))
  const isInPaths =
    outer.paths.length === 0 ||
    areAllWithin(outer.paths, inner.paths) ||
    areAllWithin(outer.paths, failure.files) ||
    (inner.paths.length === 0 && !failure.files && isFullRun(run))
  return isSameRunner && outer.suite === inner.suite && isInDirectory && isInPaths
}

const PASS_MARK = /[✔✓√]|\bok\b|\bPASS|\(pass\)/
/** `Suite › adds tax` and `TestCart::test_tax` are printed and selected by their last part. */
const getShortName = (name: string): string => name.replace(/.*(?: [›>] |::)/, '')

/** Returns the names in `failure` that the passing `run` selected by name, or that its `output` shows as passed. */
export function findPassedNames(run: Verdict, output: string, failure: Verdict): string[] {
  const { directory, paths, filters } = getScope(run)
  const { files } = failure
  // Another package or file can have a test of the same name.
  const isSameCode = files
    ? files.some(file => (paths.length > 0 ? paths : [directory]).some(path => isWithin(path.replace(/:.*/, ''), file)))
    : isWithin(directory, getScope(failure).directory)
  if (!isSameCode) return []
  const passedLines = splitLines(output).filter(line => PASS_MARK.test(line) && !/# (?:skip|todo)/i.test(line))
  const isShown = (name: string) => {
    const pattern = new RegExp(
      `(?:^\\W*|[:>›)-] ?|^test |\\d )${RegExp.escape(name)}(?: *$| [([\\d]| PASSED| \\.\\.\\. ok)`,
    )
    return passedLines.some(line => pattern.test(line))
  }
  const selectors = [...filters.map(filter => filter.replace(/^\S+ \^?|\$$/g, '')), ...paths].map(getShortName)
  const areFilesShown = filters.length === 0 && files?.every(file => isShown(stripDirectory(directory, file)))
  return failure.names.filter(
    name => areFilesShown || selectors.includes(getShortName(name)) || isShown(getShortName(name)),
  )
}
