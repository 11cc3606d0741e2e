import { UserError } from '../../lib/errors.ts'
import { removeDuplicates, truncateText } from '../../lib/text.ts'
import { type Day, formatDay, MONTHS, WEEKDAYS } from '../../lib/time.ts'
import { isExists, subDays } from '../../packages/index.ts'

/** Returns the indices of the `names` that start with `prefix`. */
function findIndicesByPrefix(names: string[], prefix: string): number[] {
  return names.flatMap((name, index) => (name.toLowerCase().startsWith(prefix) ? [index] : []))
}

/** Returns the date, or an empty array if it is invalid. Without `year`, uses the latest occurrence up to `now`. */
function resolveDate(now: number, year: number | undefined, month: number, day: number): Day[] {
  const thisYear = new Date(now).getFullYear()
  const years =
    year === undefined ? [0, 1, 2, 3, 4].map(yearOffset => thisYear - yearOffset) : [year < 100 ? 2000 + year : year]
  const days = years
    .filter(candidate => isExists(candidate, month - 1, day))
    .map(candidate => formatDay(new Date(candidate, month - 1, day)))
  return days.filter(candidate => year !== undefined || candidate <= formatDay(now)).slice(0, 1)
}

function parseCandidateDays(text: string, now: number): Day[] {
  const dayOffset = { '': 0, today: 0, yesterday: 1 }[text] ?? /^(\d{1,4}) days? ago$/.exec(text)?.[1]
  if (typeof dayOffset === 'number' || typeof dayOffset === 'string')
    return [formatDay(subDays(now, Number(dayOffset)))]

  const [, lastModifier, weekday] = /^(last )?([a-z]+)$/.exec(text) ?? []
  if (weekday) {
    const getDayOffset = (index: number) => (new Date(now).getDay() - index + 7) % 7 || (lastModifier ? 7 : 0)
    return findIndicesByPrefix(WEEKDAYS, weekday).map(index => formatDay(subDays(now, getDayOffset(index))))
  }

  const parts = text.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1 $2 $3').match(/\d+|[a-z]+/g) ?? []
  const words = parts.filter(part => /\D/.test(part) && !/^(?:st|nd|rd|th|of)$/.test(part))
  const numbers = parts.filter(part => /\d/.test(part)).map(Number)
  const [first = 0, second, third] = numbers
  const month = words.at(-1)
  if (month) {
    const isWeekdayFirst = words.length === 2 && findIndicesByPrefix(WEEKDAYS, words[0] ?? '').length > 0
    if ((words.length > 1 && !isWeekdayFirst) || numbers.length > 2) return []
    const [day = 0, year] = first > 31 ? [second, first] : [first, second]
    return findIndicesByPrefix(MONTHS, month).flatMap(index => resolveDate(now, year, index + 1, day))
  }
  if (second === undefined || numbers.length > 3) return []
  if (first > 31) return third === undefined ? [] : resolveDate(now, first, second, third)
  return [...resolveDate(now, third, second, first), ...resolveDate(now, third, first, second)]
}

/** Parses a date such as `yesterday`, `Mon` or `2 Jan`. Throws a `UserError` if `text` is invalid or ambiguous. */
export function parseDay(text: string, now: number): Day {
  const [day, ...alternatives] = removeDuplicates(
    parseCandidateDays(text.normalize('NFKC').trim().toLowerCase().replace(/\.$/, ''), now),
  )
  if (day === undefined)
    throw new UserError(
      `"${truncateText(text, 40)}" is not a day. Try today, yesterday, last, Mon, 2 Jan or 2027-01-02; or /journal standup. Usage: /journal help`,
    )
  if (alternatives.length > 0)
    throw new UserError(
      `"${text}" is ambiguous: it could be ${[day, ...alternatives].join(' or ')}. Type the one you mean.`,
    )
  return day
}
