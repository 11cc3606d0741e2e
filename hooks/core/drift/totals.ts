import { removeDuplicates } from '../../lib/text.ts'
import type { Day } from '../../lib/time.ts'
import { subDays } from '../../packages/index.ts'
import { filterByKind, type LogRecord, SHIP_KINDS, type ShipKind } from '../schemas/log.ts'
import type { DayTotals } from '../schemas/output.ts'
import { deduplicateCommits, formatShip } from '../ships/commits.ts'
import { getActiveGapMs } from './active-time.ts'
import { type ActivityPeriod, advancePeriod, INITIAL_PERIOD } from './activity-period.ts'

export const countShips = ({ shipped }: DayTotals): number => shipped.length

function findChurnedPaths(records: readonly LogRecord[], churnEdits: number): string[] {
  const editsByPath = Map.groupBy(filterByKind(records, 'edit'), edit => edit.path)
  const periodByTree = new Map<string, ActivityPeriod>()
  // Replaying a period is slow, so skip the files with fewer than `churnEdits` edits.
  const mayChurn = (record: LogRecord) =>
    record.kind === 'edit' && (editsByPath.get(record.path)?.length ?? 0) >= churnEdits
  const [firstIndex, lastIndex] = [records.findIndex(mayChurn), records.findLastIndex(mayChurn)]
  const churnedPaths = records.slice(firstIndex, lastIndex + 1).flatMap(record => {
    if (record.kind === 'tool' || (record.kind === 'edit' && !mayChurn(record))) return []
    const period = advancePeriod(periodByTree.get(record.tree) ?? INITIAL_PERIOD, record)
    periodByTree.set(record.tree, period)
    return record.kind === 'edit' &&
      period.attemptsSinceShip.some(([path, attemptCount]) => path === record.path && attemptCount === churnEdits)
      ? record.path
      : []
  })
  return removeDuplicates(churnedPaths)
}

/**
 * Returns the totals for each of `days`. `records` must be the counted records in time order. All sessions share one
 * timeline, so concurrent activity counts once.
 */
export function computeDayTotals(days: readonly Day[], records: readonly LogRecord[], churnEdits: number): DayTotals[] {
  const timedRecords = deduplicateCommits(records).map((record, index) => ({
    record,
    gapMs: getActiveGapMs(records[index - 1]?.at, record.at),
  }))
  return days.map(day => {
    const midnight = new Date(`${day}T00:00`)
    const [start, end] = [midnight.getTime(), subDays(midnight, -1).getTime()]
    const dayEntries = timedRecords.filter(({ record }) => record.at >= start && record.at < end)
    const darkEntries = dayEntries.filter(({ record }) => record.kind === 'edit' && record.isDark)
    const sumGaps = (entries: typeof dayEntries) => entries.reduce((sum, { gapMs }) => sum + gapMs, 0)
    const dayRecords = dayEntries.map(({ record }) => record)
    const runs = filterByKind(dayRecords, 'run')
    const ships = runs.flatMap(run => run.ships)
    const countShipsByKind = (kind: ShipKind) => [kind, ships.filter(ship => ship.kind === kind).length]
    return {
      day,
      activeMs: sumGaps(dayEntries),
      darkMs: sumGaps(darkEntries),
      edits: filterByKind(dayRecords, 'edit').length,
      darkEdits: darkEntries.length,
      failed: runs.filter(run => run.failures.some(({ kind }) => kind)).length,
      churn: findChurnedPaths(dayRecords, churnEdits),
      alarms: filterByKind(dayRecords, 'alarm').map(({ text }) => text),
      ships: Object.fromEntries(SHIP_KINDS.map(countShipsByKind)),
      shipped: ships.flatMap(ship => (ship.kind === 'test' ? [] : formatShip(ship))),
    }
  })
}
