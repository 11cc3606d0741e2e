import type { SavedNote } from '../core/handoff/job.ts'
import { collapseLines } from '../lib/text.ts'
import type { HandoffState } from './handoff.ts'

const MAX_DISPLAYED_STEP_COUNT = 5

/**
 * Returns the status line for the handoff phase, or '' if idle. `hasNote` is true if the pickup will include a note.
 */
export function formatHandoffStatus({ phase, promptBox }: HandoffState, hasNote: boolean): string {
  switch (phase.name) {
    case 'idle':
      return ''
    case 'waiting':
      return 'The note will be written when this turn ends.'
    case 'writing':
    case 'overtaken':
      return 'Writing the handoff note…'
    case 'trailing':
      return 'Cleared. The note is still being written, and will follow.'
    case 'clearing':
      return phase.note ? 'Note saved. Clearing…' : 'Clearing…'
    case 'offered':
      return [
        phase.note && 'Note saved.',
        phase.reason,
        promptBox.hasClear ? 'Send /clear to hand off.' : '/clear hands off.',
      ]
        .filter(Boolean)
        .join(' ')
    case 'saved':
      return 'Note saved. /ndz note shows it, and /clear hands off.'
    case 'done':
      return hasNote
        ? 'Handed off. Your next prompt carries the note.'
        : 'Fresh start, with no note. Your next prompt carries your words and the state of the work.'
    case 'cancelled':
      return phase.wasCleared
        ? 'The note was cancelled. The model still gets your words and the state of the work.'
        : 'Cancelled. Nothing was cleared.'
    case 'failed':
      return phase.cause
  }
}

export function formatNextSteps({ nextSteps }: SavedNote): string[] {
  return nextSteps.slice(0, MAX_DISPLAYED_STEP_COUNT).map((step, index) => collapseLines(`Next ${index + 1}. ${step}`))
}

export function formatHandoffSummary(
  note: SavedNote | undefined,
  standingLines: string[],
  previousSessionId: string,
): string[] {
  const lines = note ? [...formatNextSteps(note), ...standingLines, `Note: ${note.path}`] : standingLines
  return [...lines, `The old conversation: /resume ${previousSessionId}`]
}
