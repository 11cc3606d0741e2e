import { formatError, parseFileSystemError } from '../lib/errors.ts'
import { collapseLines, truncateText } from '../lib/text.ts'
import type { Event } from './events.ts'

/**
 * Internal errors. `seen` has all of this session's; `pending` has those that the band has yet to show, one per
 * prompt.
 */
export type ErrorState = { recorded: readonly { key: string; text: string }[]; pending: readonly string[] }

export type ErrorEffect = { type: 'report'; text: string; isReported: boolean }

export const INITIAL_ERROR_STATE: ErrorState = { recorded: [], pending: [] }
export const MAX_ERROR_LENGTH = 400
const MAX_SEEN_COUNT = 50

/**
 * Returns the deduplication key. Errors with one root cause (a full disk, a read-only records directory, a missing
 * git) share a key, so that the user is notified once.
 */
function getErrorKey(summary: string, error: unknown, recordsRoot: string): string {
  const { operation = '', path, code } = parseFileSystemError(error)
  if (code && ['write', 'rename', 'remove'].includes(operation))
    return code === 'ENOSPC' || code === 'EDQUOT'
      ? code
      : `${code} ${path?.includes(recordsRoot) ? 'records' : 'project'}`
  return error instanceof Error ? formatError(error) : summary
}

/**
 * Creates an `error/occurred` event. `error` is the thrown value, or a detail such as a path. `recordsRoot` is the
 * directory that contains every project's records. `isReported` is true if a command's reply already shows the error.
 */
export function createErrorEvent(summary: string, error: unknown, recordsRoot: string, isReported = false): Event {
  const text = collapseLines(error === undefined ? summary : `${summary}: ${formatError(error)}`)
  return {
    type: 'error/occurred',
    key: getErrorKey(summary, error, recordsRoot),
    text: truncateText(text, MAX_ERROR_LENGTH),
    isReported,
  }
}

export function reduceErrors(errors: ErrorState, event: Event): [ErrorState, ErrorEffect?] {
  const { recorded: seen, pending } = errors
  if (event.type === 'prompt/submitted') return [{ recorded: seen, pending: pending.slice(1) }]
  if (event.type !== 'error/occurred' || seen.length >= MAX_SEEN_COUNT || seen.some(({ key }) => key === event.key))
    return [errors]
  const { key, text, isReported } = event
  return [
    { recorded: [...seen, { key, text }], pending: isReported ? pending : [...pending, text] },
    { type: 'report', text, isReported },
  ]
}
