import { UserError } from '../../lib/errors.ts'
import { removeDuplicates, truncateText } from '../../lib/text.ts'

/**
 * Parses `2 3`, `2,3`, `2-6` or `all` into sorted 0-based indices of the `/rule` list. `all` excludes the pinned rules.
 * Throws a `UserError` if `text` is malformed, is out of range or selects nothing.
 */
export function parseRuleIndices(text: string, pinnedCount: number, totalCount: number): number[] {
  const createIndexRange = (first: number, last: number) =>
    Array.from({ length: last - first + 1 }, (_, offset) => first - 1 + offset)
  if (/^all$/i.test(text)) {
    if (totalCount === pinnedCount)
      throw new UserError('There are no standing instructions. Name a pinned rule by its number.')
    return createIndexRange(pinnedCount + 1, totalCount)
  }
  const parts = text
    .replace(/\s*[–-]\s*/g, '-')
    .split(/(?:[\s,#]|and)+/)
    .filter(Boolean)
  const indices = (parts.length > 0 ? parts : [text]).flatMap(part => {
    const [, first = '', last = first] = /^(\d+)(?:-(\d+))?\.?$/.exec(part) ?? []
    if (Number(first) >= 1 && Number(first) <= Number(last) && Number(last) <= totalCount)
      return createIndexRange(Number(first), Number(last))
    throw new UserError(
      `There is no rule ${truncateText(part, 20)}, so nothing was changed. Usage: numbers from /rule, such as 2, 2 3 or 2-6, or all.`,
    )
  })
  return removeDuplicates(indices).sort((first, second) => first - second)
}
