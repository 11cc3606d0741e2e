import { lightFormat, millisecondsInDay, millisecondsInHour, millisecondsInMinute, subDays } from '../packages/index.ts'
import { formatCount } from './text.ts'

/** A local calendar day, as YYYY-MM-DD. */
export type Day = string

export const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday']
export const MONTHS = 'January February March April May June July August September October November December'.split(' ')

/** Matches `2027-01-02 09:30` or `2027/1/2`. */
const TIMESTAMP_PATTERN = /(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)(?:[ T]+(?<hour>\d\d?):(?<minute>\d\d))?/

export const formatDay = (timestamp: number | Date): Day => lightFormat(timestamp, 'yyyy-MM-dd')
export const formatTimeOfDay = (timestamp: number): string => lightFormat(timestamp, 'HH:mm')
export const formatTimestamp = (timestamp: number): string => lightFormat(timestamp, 'yyyy-MM-dd HH:mm')

/**
 * Parses the first date in `text` as local time, in epoch milliseconds. The time defaults to noon. Returns undefined
 * if there is no date.
 */
export function parseTimestamp(text: string): number | undefined {
  const { year, month, day, hour = 12, minute = 0 } = TIMESTAMP_PATTERN.exec(text)?.groups ?? {}
  return year ? new Date(+year, Number(month) - 1, Number(day), +hour, +minute).getTime() : undefined
}

/** Returns the last `dayCount` days in ascending order, ending with the day of `now`. */
export function getLastDays(now: number, dayCount: number): Day[] {
  return Array.from({ length: dayCount }, (_, index) => formatDay(subDays(now, dayCount - 1 - index)))
}

/** Formats `day` as in `Sat 2 Jan`. */
export function formatDayName(day: Day): string {
  const date = new Date(`${day}T12:00`)
  return `${WEEKDAYS[date.getDay()]?.slice(0, 3)} ${date.getDate()} ${MONTHS[date.getMonth()]?.slice(0, 3)}`
}

export function formatDuration(durationMs: number): string {
  const minutes = Math.floor(durationMs / millisecondsInMinute)
  if (minutes < 1) return durationMs > 0 ? '<1m' : '0m'
  return minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h ${String(minutes % 60).padStart(2, '0')}m`
}

export function formatAge(timestamp: number, now: number): string {
  const ageMs = now - timestamp
  if (ageMs < millisecondsInMinute) return 'just now'
  if (ageMs < millisecondsInHour) return `${Math.floor(ageMs / millisecondsInMinute)} min ago`
  if (ageMs < 2 * millisecondsInDay) return `${formatCount(Math.floor(ageMs / millisecondsInHour), 'hour')} ago`
  return `${Math.floor(ageMs / millisecondsInDay)} days ago`
}

export function sortByTime<T extends { at: number }>(records: readonly T[]): T[] {
  return records.toSorted((first, second) => first.at - second.at)
}
