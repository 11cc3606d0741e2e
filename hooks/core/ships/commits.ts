import {
  filterByKind,
  type LogRecord,
  type LogRecordOf,
  type Rewrite,
  type Ship,
  type ShipKind,
} from '../schemas/log.ts'

/**
 * Removes the commits in `knownShas`. Duplicates arise because every session in a worktree logs the commits that it
 * observes.
 */
export function filterNewShips(ships: readonly Ship[], knownShas: readonly string[]): Ship[] {
  return ships.filter(({ sha }) => !sha || !knownShas.includes(sha))
}

export const getShipShas = (ships: readonly Ship[]): string[] => ships.flatMap(({ sha }) => sha ?? [])

/** Returns `ship` with the SHA and subject that it has after the amends and rebases in `rewrites`. */
export function applyRewrites<T extends Ship>(ship: T, rewrites: readonly Rewrite[]): T {
  let current = ship
  for (const { from, sha, subject } of ship.sha === undefined ? [] : rewrites)
    if (from === undefined ? current.subject === subject : current.sha === from) current = { ...ship, sha, subject }
  return current
}

/** Returns `ships` after a change of git's history: with rewrites applied, and without the dropped commits. */
export function applyHistoryChange<T extends Ship>(
  ships: readonly T[],
  { commits, dropped }: Pick<LogRecordOf<'rewritten'>, 'commits' | 'dropped'>,
): T[] {
  return ships.map(ship => applyRewrites(ship, commits)).filter(({ sha = '' }) => !dropped?.includes(sha))
}

/**
 * Returns `records`, which must be in chronological order, with each commit only in the first record that contains it,
 * and with every change of history applied.
 */
export function deduplicateCommits(records: readonly LogRecord[]): LogRecord[] {
  const knownShas: string[] = []
  const historyChanges = filterByKind(records, 'rewritten')
  return records.map(record => {
    if (record.kind !== 'run' || !record.ships.some(({ sha }) => sha)) return record
    const ships = filterNewShips(record.ships, knownShas)
    knownShas.push(...getShipShas(ships))
    return { ...record, ships: historyChanges.reduce(applyHistoryChange, ships) }
  })
}

export const SHIP_DESCRIPTIONS: Record<ShipKind, string> = {
  commit: 'committed',
  push: 'pushed',
  pr: 'pull request',
  deploy: 'deployed',
  publish: 'published',
  test: 'tests passed',
}

export function formatShip({ kind, sha, subject, label }: Ship): string {
  if (sha) return `${sha} ${subject ?? ''}`.trim()
  return label ? `${SHIP_DESCRIPTIONS[kind]} (${label})` : SHIP_DESCRIPTIONS[kind]
}
