import type { LogRecordOf } from '../schemas/log.ts'

/** Returns the `items` of `branchKey`, or all if it is undefined. An item with no `branch` belongs to every branch. */
export function filterByBranch<T extends { branch?: string }>(
  items: readonly T[] | undefined,
  branchKey: string | undefined,
): T[] {
  return (items ?? []).filter(({ branch }) => branch === undefined || branchKey === undefined || branch === branchKey)
}

/** Reassigns the `items` of branch `from` to branch `to`, on which the work continues. */
export function moveToBranch<T extends { branch?: string }>(
  items: readonly T[],
  { from, to }: LogRecordOf<'branched'>,
): T[] {
  return items.map(item => (item.branch === from ? { ...item, branch: to } : item))
}
