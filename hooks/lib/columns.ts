import { truncateText } from './text.ts'

const MAX_ITEM_COUNT = 60
const MAX_ITEM_LENGTH = 400

/** Returns the first `maxCount` items, each truncated to `maxLength`, then a line that counts the omitted items. */
export function truncateList(
  items: readonly string[],
  maxCount: number,
  maxLength: number,
  formatPrefix = (_index: number) => '',
): string[] {
  const lines = items.slice(0, maxCount).map((item, index) => formatPrefix(index) + truncateText(item, maxLength))
  return items.length > maxCount ? [...lines, `… and ${items.length - maxCount} more`] : lines
}

export const formatListNumber = (index: number): string => `${String(index + 1).padStart(2)}. `

export function formatNumberedList(items: readonly string[]): string {
  return truncateList(items, MAX_ITEM_COUNT, MAX_ITEM_LENGTH, formatListNumber).join('\n')
}

/** Formats labels and values in two columns. An array value takes one line per element. Empty rows are omitted. */
export function formatTable(rows: [label: string, value: string | readonly string[] | undefined][]): string {
  const nonEmptyRows = rows
    .map(([label, value]) => ({ label, values: [value ?? []].flat().filter(Boolean) }))
    .filter(row => row.values.length > 0)
  const labelWidth = Math.max(...nonEmptyRows.map(({ label }) => label.length)) + 2
  return nonEmptyRows
    .flatMap(({ label, values }) => values.map((value, index) => (index === 0 ? label : '').padEnd(labelWidth) + value))
    .join('\n')
}
