/** Returns the upper median, or NaN if `values` is empty. */
export const getMedian = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN

/** Returns the duration of `task` in milliseconds. */
export async function measureDuration(task: () => unknown): Promise<number> {
  const start = performance.now()
  await task()
  return performance.now() - start
}

/** Returns the median duration in milliseconds of `runCount` sequential runs of `task`. */
export async function measureMedianDuration(runCount: number, task: (runIndex: number) => unknown): Promise<number> {
  const durations: number[] = []
  for (let runIndex = 0; runIndex < runCount; runIndex++) durations.push(await measureDuration(() => task(runIndex)))
  return getMedian(durations)
}

/** Formats `value` with three decimals below 1, one below 100, and otherwise none. */
export const formatNumber = (value: number): string =>
  value.toFixed(Math.abs(value) < 1 ? 3 : Math.abs(value) < 100 ? 1 : 0)

export const formatPercentage = (count: number, total: number): string =>
  `${total ? ((100 * count) / total).toFixed(1) : 0}% (${count} of ${total})`

/** Formats the ratio of `value` to `target`, an upper bound, and appends `MISSED` if it is exceeded. */
export function formatTargetRatio(value: number, target: number): string {
  return `${(value / target).toFixed(2)} of ${target}${value <= target ? '' : ', MISSED'}`
}

export function printTable(title: string, header: string[], rows: (string | number)[][]): void {
  const lines = [header, header.map(() => '---'), ...rows].map(cells => `| ${cells.join(' | ')} |`)
  console.log(`\n## ${title}\n\n${lines.join('\n')}`)
}
