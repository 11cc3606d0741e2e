import { formatCount, formatNames, removeDuplicates, splitLines, truncateText } from '../../lib/text.ts'
import type { Day } from '../../lib/time.ts'
import { basename } from '../../packages/index.ts'
import type { Failure, JournalEntry, LogRecord, LogRecordOf, Ship } from '../schemas/log.ts'
import { SHIP_DESCRIPTIONS } from '../ships/commits.ts'

export const MAX_PROMPT_LENGTH = 400
export const MAX_REPLY_LENGTH = 400
export const MAX_TOOL_TURN_REPLY_LENGTH = 220
export const MAX_TOOL_COUNT = 12

export type ToolUse = { name: string; label: string; hasFailed: boolean }

/** What a turn did, with all text masked. */
export type TurnActivity = {
  edited: readonly string[]
  ships: readonly Ship[]
  failures: readonly Failure[]
  blockedCalls: readonly LogRecordOf<'stopped'>[]
  tools: string[]
  toolCount: number
  wasInterrupted: boolean
}

/** Quotes `text` as a Python string. A `|` between spaces is escaped as `\x7c`, so it cannot parse as a separator. */
function quoteJournalText(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'"
  const body = text.replaceAll('\\', '\\\\').replaceAll(quote, `\\${quote}`).replaceAll('\t', '\\t')
  return quote + body.replace(/(?<= )\|(?= )/g, '\\x7c') + quote
}

const truncateLabel = (text: string): string => truncateText(text, 60, '...')

function formatShipAction({ kind, subject, sha }: Ship): string {
  return sha ? `committed ${quoteJournalText(truncateLabel(subject ?? ''))} [${sha}]` : SHIP_DESCRIPTIONS[kind]
}

function formatFailureAction({ kind, label }: Failure): string {
  return `${kind === 'test' ? 'tests' : (kind ?? truncateLabel(label))} failed`
}

export function formatActivity({
  edited,
  ships,
  failures,
  blockedCalls,
  tools,
  toolCount,
  wasInterrupted,
}: TurnActivity): string {
  const names = removeDuplicates(edited).map(path => basename(path))
  const actions = removeDuplicates([
    ...(names.length > 0 ? [`edited ${formatNames(names, names.length > 3 ? 2 : 3)}`] : []),
    ...blockedCalls.map(
      ({ rule, call, wasAsked }) =>
        `rule ${quoteJournalText(truncateLabel(rule))} ${wasAsked ? 'asked about' : 'stopped'} ${call}`,
    ),
    ...failures.map(formatFailureAction),
    ...ships.map(formatShipAction),
  ])
  const overflowSuffix = toolCount > tools.length ? ` +${toolCount - tools.length} more` : ''
  const summaries =
    actions.length > 0 || tools.length === 0 ? actions.slice(0, MAX_TOOL_COUNT) : [tools.join(', ') + overflowSuffix]
  return [...summaries, ...(wasInterrupted ? ['interrupted'] : [])].join('; ').replaceAll(' | ', ' ¦ ')
}

/** Returns a short description of a turn's outcome, such as `answered; edited 2 files`. */
export function formatOutcome(
  { edited, ships, failures, blockedCalls }: Pick<TurnActivity, 'edited' | 'ships' | 'failures' | 'blockedCalls'>,
  endReason: string,
): string {
  const unresolvedFailures = failures.filter(({ kind }) => kind && !ships.some(ship => ship.kind === kind))
  const actions = removeDuplicates([
    ...(edited.length > 0 ? [`edited ${formatCount(edited.length, 'file')}`] : []),
    ...ships.flatMap(({ kind }) => (kind === 'test' ? [] : SHIP_DESCRIPTIONS[kind])),
    ...unresolvedFailures.map(formatFailureAction),
    ...(blockedCalls.some(({ wasAsked }) => !wasAsked) ? ['a pinned rule stopped a call'] : []),
  ])
  const status = endReason === 'answer' ? 'answered' : endReason === 'aborted' ? 'interrupted' : 'not answered'
  return actions.length > 0 ? `${status}; ${actions.join(', ')}` : status
}

export function formatJournalEntry({ clock, prompt, did, reply }: JournalEntry): string {
  const replyField = reply && `SAID ${quoteJournalText(reply)}`
  // A turn that the user did not start uses the `*` form, which has no USER field.
  if (prompt === undefined)
    return `- ${clock} * ${['unprompted', did && `DID ${did}`, replyField].filter(Boolean).join(' | ')}`
  return [`- ${clock}`, `USER ${quoteJournalText(prompt)}`, did && `DID ${did}`, replyField].filter(Boolean).join(' | ')
}

export function getJournalLine(record: LogRecord): string | undefined {
  if (record.kind === 'summary') return `- ${record.clock} * ${record.text}`
  return record.kind === 'turn' && record.entry ? formatJournalEntry(record.entry) : undefined
}

const formatDayHeader = (day: Day): string => `# Journal ${day}\n\n`

export function parseJournalLines(fileText: string): string[] {
  return splitLines(fileText).filter(line => /^\uFEFF?[-*+] +\d\d?:\d\d\b/.test(line))
}

/** Returns the multiset difference of `expected` and `actual`, because two turns can produce identical lines. */
export function findMissingLines(expected: readonly string[], actual: readonly string[]): string[] {
  const counts = new Map<string, number>()
  for (const line of actual) counts.set(line, (counts.get(line) ?? 0) + 1)
  return expected.filter(line => {
    const count = counts.get(line) ?? 0
    counts.set(line, count - 1)
    return count <= 0
  })
}

export function appendLines(fileText: string | undefined, day: Day, newLines: readonly string[]): string {
  const existingText = fileText || formatDayHeader(day)
  const lineEnding = existingText.includes('\r\n') ? '\r\n' : '\n'
  return (
    existingText + (/[\r\n]$/.test(existingText) ? '' : lineEnding) + newLines.map(line => line + lineEnding).join('')
  )
}

/**
 * Returns `fileText` with the missing `loggedLines` appended. Preserves the user's additions, and removes a partial
 * line left by a crash.
 */
export function repairDayFile(
  fileText: string | undefined,
  day: Day,
  loggedLines: readonly string[],
): string | undefined {
  const text = fileText?.replace(/\0+$/, '') ?? ''
  const lastLineStart = text.lastIndexOf('\n') + 1
  const lastLine = text.slice(lastLineStart).replace(/\uFFFD+$/, '')
  const isPartialLine = lastLine !== '' && loggedLines.some(line => line.startsWith(lastLine))
  const intactText = formatDayHeader(day).startsWith(text) ? '' : isPartialLine ? text.slice(0, lastLineStart) : text
  const missingLines = findMissingLines(loggedLines, parseJournalLines(intactText))
  return missingLines.length === 0 && !isPartialLine ? fileText : appendLines(intactText, day, missingLines)
}
