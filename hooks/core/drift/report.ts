import { formatTable, truncateList } from '../../lib/columns.ts'
import { formatCount, formatNames } from '../../lib/text.ts'
import { formatAge, formatDayName, formatDuration } from '../../lib/time.ts'
import { millisecondsInHour } from '../../packages/index.ts'
import type { DayTotals } from '../schemas/output.ts'
import type { GoalMatch } from './goal.ts'
import { countShips } from './totals.ts'

export type DriftReport = {
  now: number
  /** Oldest first, ending with today. */
  days: readonly DayTotals[]
  sinceShipMs: number
  goal?: GoalMatch & { text: string; since: number }
  isOff: boolean
  errorMessages: readonly string[]
}

/** One row of the week chart. `work` and `dark` are the solid and shaded parts of the active-time bar. */
export type WeekRow = { label: string; work: string; dark: string; totalsText: string }

export function buildWeekRows(days: readonly DayTotals[], width: number): WeekRow[] {
  const maxActiveMs = Math.max(millisecondsInHour, ...days.map(day => day.activeMs))
  const sumDays = (getValue: (day: DayTotals) => number) => days.reduce((total, day) => total + getValue(day), 0)
  const formatFigures = (activeMs: number, shipCount: number) =>
    `${formatDuration(activeMs).padStart(8)}  ${shipCount > 0 ? `${shipCount} shipped` : ''}`.trimEnd()
  const rows = days.map(day => {
    const barWidth = Math.ceil((width * day.activeMs) / maxActiveMs)
    const darkWidth = Math.round((width * day.darkMs) / maxActiveMs)
    return {
      label: formatDayName(day.day).padEnd(11),
      work: '█'.repeat(barWidth - darkWidth),
      dark: '░'.repeat(darkWidth).padEnd(width - barWidth + darkWidth),
      totalsText: formatFigures(day.activeMs, countShips(day)),
    }
  })
  return [
    ...rows,
    {
      label: 'Total'.padEnd(11),
      work: '',
      dark: ' '.repeat(width),
      totalsText: formatFigures(
        sumDays(day => day.activeMs),
        sumDays(countShips),
      ),
    },
  ]
}

export const WEEK_LEGEND = 'Last 7 days (█ work, ░ config and docs)'

export function formatWeek(days: readonly DayTotals[], columns: number): string {
  return [
    WEEK_LEGEND,
    ...buildWeekRows(days, Math.max(4, Math.min(20, columns - 36))).map(
      ({ label, work, dark, totalsText }) => label + work + dark + totalsText,
    ),
  ].join('\n')
}

function formatGoal({ text, since, paths, commits }: NonNullable<DriftReport['goal']>, now: number): string[] {
  const matches = [paths > 0 && formatCount(paths, 'edited file'), commits > 0 && formatCount(commits, 'commit')]
    .filter(Boolean)
    .join(' and ')
  return [
    `${text} (set ${formatAge(since, now)})`,
    matches ? `matched by ${matches}` : 'no edited path or commit message mentions it yet',
  ]
}

export function formatToday({ now, days, sinceShipMs, goal, isOff }: DriftReport): string {
  const today = days.at(-1)
  if (!today) return ''
  const shipped = [...Map.groupBy(today.shipped, name => name)].map(([name, { length }]) =>
    length > 1 ? `${name}, ${length} times` : name,
  )
  const rows = formatTable([
    [
      'Active',
      `${formatDuration(today.activeMs)}${today.darkMs > 0 ? `, ${formatDuration(today.darkMs)} of it on config and docs` : ''}`,
    ],
    [
      'Since last ship',
      sinceShipMs > 0 ? `${formatDuration(sinceShipMs)} active; a passing test counts as a ship` : undefined,
    ],
    ['Shipped', shipped.length > 0 ? truncateList(shipped.toReversed(), 10, 100) : 'nothing yet'],
    ['Passing test runs', today.ships.test > 0 ? String(today.ships.test) : undefined],
    ['Failed tries', today.failed > 0 ? String(today.failed) : undefined],
    ['Edits', `${today.edits}${today.darkEdits > 0 ? `, ${today.darkEdits} of them to config and docs` : ''}`],
    ['Many tries', formatNames(today.churn, 5)],
    ['Alarms', truncateList(today.alarms.toReversed(), 5, 160)],
    ['Goal', goal && formatGoal(goal, now)],
  ])
  return `Today, ${formatDayName(today.day)}${isOff ? '. Counting is off: /drift on' : ''}\n${rows}`
}
