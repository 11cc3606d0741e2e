import { formatCount, truncateText } from '../../lib/text.ts'
import { formatAge } from '../../lib/time.ts'
import { getNextAction } from '../cursor/flags.ts'
import type { Cursor } from '../cursor/now-file.ts'
import {
  isThreadQueued,
  MAX_STEP_COUNT,
  matchesTruncated,
  parseNoteTitle,
  parseSectionItems,
  removeSections,
} from '../handoff/note.ts'
import type { Work } from '../schemas/log.ts'
import { NOTE_HEADINGS } from '../schemas/markdown.ts'
import { formatBullets, MAX_LINE_LENGTH, type Section } from './budget.ts'
import type { ProjectStatus } from './project-status.ts'

// Formats a handoff note for the model. The note's content may have become outdated since it was written.

export type Note = { text: string; at: number }

/**
 * Sections that the brief presents separately: steps and questions are filtered, standing instructions come from the
 * user's prompts, and files, commits and tests come from the current state.
 */
const EXCLUDED_BODY_HEADINGS = [
  NOTE_HEADINGS.nextSteps,
  NOTE_HEADINGS.questions,
  NOTE_HEADINGS.instructions,
  NOTE_HEADINGS.files,
  NOTE_HEADINGS.commits,
  NOTE_HEADINGS.lastTest,
  NOTE_HEADINGS.failures,
]

/** Returns the items under `heading` that were not ticked after the note was written, or [] if its thread is queued. */
function getOpenItems({ text, at }: Note, heading: string, cursor: Cursor): string[] {
  if (isThreadQueued(parseNoteTitle(text) ?? '', cursor)) return []
  // A step such as "run the tests" can be due again after it was ticked.
  const completedSteps = (cursor.touchedAt ?? 0) > at ? cursor.ticked?.filter(step => !cursor.steps.includes(step)) : []
  return parseSectionItems(text, heading).filter(item => !completedSteps?.some(step => matchesTruncated(item, step)))
}

export function buildNoteSections(note: Note, { cursor, now }: ProjectStatus): Section[] {
  const steps = getOpenItems(note, NOTE_HEADINGS.nextSteps, cursor)
  const [title = '', ...bodyLines] = removeSections(note.text, EXCLUDED_BODY_HEADINGS)
    .split('\n')
    .filter(line => line.trim() !== '')
  return [
    {
      priority: 1,
      lines: [`Handoff note "${truncateText(title.replace(/^#+ /, ''), 100)}", written ${formatAge(note.at, now)}.`],
    },
    {
      priority: 1,
      heading: `## ${NOTE_HEADINGS.nextSteps}`,
      lines: formatBullets(steps.slice(0, MAX_STEP_COUNT)),
      omitted: Math.max(0, steps.length - MAX_STEP_COUNT),
    },
    {
      priority: 2,
      heading: `## ${NOTE_HEADINGS.questions}`,
      lines: formatBullets(getOpenItems(note, NOTE_HEADINGS.questions, cursor)),
    },
    { priority: 6, lines: bodyLines.map(line => truncateText(line, MAX_LINE_LENGTH)) },
  ]
}

/** Returns one sentence for each way in which `note` may be outdated. */
export function buildNoteCaveats(
  note: Note,
  { cursor, now }: ProjectStatus,
  { work: { sinceNote }, branch }: { work: Work; branch?: string },
): string[] {
  if (isThreadQueued(parseNoteTitle(note.text) ?? '', cursor))
    return ['The note is about a thread that the user has put aside.']
  const { turns: turnCount = 0, branch: noteBranch = branch, wasRewound } = sinceNote ?? {}
  const next = getNextAction(cursor, now)
  const [firstNoteStep] = getOpenItems(note, NOTE_HEADINGS.nextSteps, cursor)
  const recencyCaveat =
    (cursor.touchedAt ?? 0) > note.at
      ? "The next action is newer than the note's next steps."
      : "The note's next steps are newer than the next action."
  return [
    noteBranch !== branch && 'The note was written on another branch.',
    wasRewound && 'The user has since rewound turns that the note describes, so its steps may be withdrawn.',
    turnCount > 0 &&
      `${formatCount(turnCount, 'turn')} ran after the note, so its steps and questions may be done, answered or withdrawn.`,
    next && firstNoteStep && !matchesTruncated(firstNoteStep, next) && recencyCaveat,
  ].filter((caveat): caveat is string => Boolean(caveat))
}
