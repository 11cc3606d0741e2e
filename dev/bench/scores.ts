import { readFileSync } from 'node:fs'
import { createDarkPathMatcher } from '../../hooks/core/drift/dark-paths.ts'
import { detectShips } from '../../hooks/core/ships/detect.ts'
import { CHECKOUT } from '../tests/support/claude.ts'

export type ShipRow = { id: string; command: string; ok: boolean; stdout: string; stderr: string; ships: string[] }
type PathRow = { path: string; dark: boolean }

/** Returns the parsed lines of `<directory>/<name>.jsonl`. */
export function readCorpus<Row>(name: string, directory = `${CHECKOUT}/dev/tests/corpora`): Row[] {
  const text = readFileSync(`${directory}/${name}.jsonl`, 'utf8')
  return text
    .trim()
    .split('\n')
    .map(line => JSON.parse(line))
}

/**
 * Evaluates the corpus `name`. `wrong` holds the misclassified rows, and `invented` those with a false positive.
 */
export function scoreShips(name: string, directory?: string) {
  const rows = readCorpus<ShipRow>(name, directory).map(row => {
    const ships = detectShips({ command: row.command, ok: row.ok, output: row.stdout + row.stderr })
    return { ...row, found: [...new Set<string>(ships.map(ship => ship.kind))].sort() }
  })
  const misclassified = rows.filter(row => row.found.join() !== row.ships.toSorted().join())
  return {
    total: rows.length,
    misclassified,
    falsePositives: misclassified.filter(row => row.found.some(kind => !row.ships.includes(kind))),
  }
}

export function scorePaths(name: string) {
  const isDark = createDarkPathMatcher()
  const rows = readCorpus<PathRow>(name)
  return { total: rows.length, misclassified: rows.filter(row => isDark(row.path) !== row.dark) }
}
