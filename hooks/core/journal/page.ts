import { joinLines, truncateText } from '../../lib/text.ts'

// Converts journal lines to their display form: the time, the request and the outcome.

export type TurnSummary = { clock: string; request: string; outcome: string }

const QUOTED_STRING = /^(['"])((?:\\.|(?!\1)[^\\])*)\1/

function unquoteText(text: string): string {
  const escapes: Record<string, string> = { n: ' ', t: ' ', r: '', x7c: '|' }
  return QUOTED_STRING.exec(text)?.[2]?.replace(/\\(x7c|.)/g, (_, code: string) => escapes[code] ?? code) ?? text
}

/** Matches `09:30 | USER ...` or `09:30:15 * ...`, and captures the time and the remaining text. */
const CLOCK_PREFIX = /(\d\d?:\d\d)(?::\d\d)? *[|*]? *(.*)/

/** Parses a journal `line`. A line in another format, such as one that the user added, becomes the `request`. */
export function parseTurnSummary(line: string): TurnSummary {
  const [, clock = '', rest = line] = CLOCK_PREFIX.exec(line) ?? []
  const [firstField = '', ...otherFields] = rest.split(/ \| (?=DID |SAID )/)
  const getField = (name: string) =>
    [firstField, ...otherFields].find(part => part.startsWith(`${name} `))?.slice(name.length + 1)
  const reply = unquoteText(getField('SAID') ?? '')
  const activity = getField('DID')?.replace(
    /(?<=committed )(['"]).*?\1(?= \[)/g,
    subject => `"${unquoteText(subject)}"`,
  )
  return {
    clock,
    request: firstField === 'unprompted' ? '(no prompt)' : unquoteText(getField('USER') ?? firstField),
    outcome: activity ?? (reply && `replied: ${reply}`),
  }
}

export function formatTurn(line: string, width: number): string {
  const { clock, request, outcome } = parseTurnSummary(line)
  const isReply = outcome.startsWith('replied: ')
  return joinLines(
    `${clock.padStart(5)}  ${truncateText(request, 2 * width)}`,
    outcome && `       ↳ ${truncateText(outcome, isReply ? width - 2 : 300)}`,
  )
}

/** Removes the field labels from `journal`, so that a search does not match them. */
export const stripJournalLabels = (journal: string): string =>
  journal.replaceAll(' | USER ', ' ').replaceAll(' | DID ', ' → ').replaceAll(' | SAID ', ' ↳ ')

/** Formats a search hit, which can be a partial line, for display. */
export const formatSearchExcerpt = (text: string): string =>
  text.replace('(while: ?) ', '').replace(' ↳ ', ' → replied ')
