import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { transformSync } from 'esbuild'
import { CHECKOUT } from '../tests/support/claude.ts'
import { findImports, tokenizeSource } from '../tests/support/source-scanner.ts'
import { printTable } from './measure.ts'

const BASELINE_COMMIT = 'f76cb96'
const ENTRY_PATH = 'hooks/register.ts'
const SOURCE_ROW = 'All of hooks/'
const PACKAGES_ROW = 'All of node_modules/'
const TOTAL_ROW = 'Total'

type FileReader = (path: string) => string

function readWorkingTreeFile(path: string): string {
  return readFileSync(join(CHECKOUT, path), 'utf8')
}

/** Reads `path` at `BASELINE_COMMIT`. Packages are not committed, so they are read as currently installed. */
function readBaselineFile(path: string): string {
  if (path.startsWith('node_modules/')) return readWorkingTreeFile(path)
  return execFileSync('git', ['show', `${BASELINE_COMMIT}:${path}`], { cwd: CHECKOUT, encoding: 'utf8' })
}

/** Returns the rows that count `path`: each directory above it, then the totals. */
function getRowLabels(path: string): string[] {
  if (path.startsWith('node_modules/')) return [PACKAGES_ROW, TOTAL_ROW]
  const directories = path.split('/').slice(1, -1)
  const labels = directories.map((_, index) => `hooks/${directories.slice(0, index + 1).join('/')}/`)
  return [...(labels.length > 0 ? labels : ['hooks/*.ts']), SOURCE_ROW, TOTAL_ROW]
}

/** Returns the files that `source` imports once its types are erased. The host does not follow type-only imports. */
function findRuntimeDependencies(path: string, source: string): string[] {
  const code = /\.tsx?$/.test(path)
    ? transformSync(source, { loader: path.endsWith('.tsx') ? 'tsx' : 'ts' }).code
    : source
  return findImports(path, tokenizeSource(path, code)).flatMap(({ target }) => target ?? [])
}

/** Returns the token count by row label, for the files reachable from `ENTRY_PATH`. */
function countTokensByRow(readFile: FileReader): Map<string, number> {
  const tokenCounts = new Map<string, number>()
  // Iterating a Set also visits the paths added during the loop.
  const reachablePaths = new Set([ENTRY_PATH])
  for (const path of reachablePaths) {
    const source = readFile(path)
    const tokenCount = tokenizeSource(path, source).length
    for (const label of getRowLabels(path)) tokenCounts.set(label, (tokenCounts.get(label) ?? 0) + tokenCount)
    for (const target of findRuntimeDependencies(path, source)) reachablePaths.add(target)
  }
  return tokenCounts
}

/** Prints the lexical tokens that the host scans at start-up, in the working tree and at `BASELINE_COMMIT`. */
export function printTokenCounts(): void {
  const baselineCounts = countTokensByRow(readBaselineFile)
  const currentCounts = countTokensByRow(readWorkingTreeFile)
  const allLabels = new Set([...baselineCounts.keys(), ...currentCounts.keys()])
  const directoryLabels = [...allLabels].filter(label => label.startsWith('hooks/')).sort()
  const rows = [...directoryLabels, SOURCE_ROW, PACKAGES_ROW, TOTAL_ROW].map(label => {
    const baseline = baselineCounts.get(label)
    const current = currentCounts.get(label)
    const ratio = baseline && current ? (current / baseline).toFixed(3) : ''
    return [label, baseline?.toLocaleString('en') ?? '', current?.toLocaleString('en') ?? '', ratio]
  })
  printTable('Tokens scanned at start-up', ['Path', BASELINE_COMMIT, 'Working tree', 'Ratio'], rows)
}
