import { truncateList } from '../../lib/columns.ts'
import { wrapInFence } from '../../lib/fence.ts'
import { type Document, findSection, getSpanTexts, parseMarkdown, type Span } from '../../lib/markdown.ts'
import { collapseLines, joinLines, truncateText } from '../../lib/text.ts'
import { parseEntries } from '../cursor/lists.ts'
import type { Cursor } from '../cursor/now-file.ts'
import type { Work } from '../schemas/log.ts'
import { NOTE_HEADINGS } from '../schemas/markdown.ts'
import { formatShip } from '../ships/commits.ts'
import { formatResult } from '../work/test-results.ts'
import { getEditedPaths } from '../work/work.ts'
import { formatFailures } from '../work/work-text.ts'
import type { SavedNote } from './job.ts'

/** Matches `project: thread (3)`. */
const NOTE_TITLE = /^(.+?): (.+) \((\d+)\)$/
const MAX_TITLE_LENGTH = 79
export const MAX_STEP_COUNT = 12
const MAX_STEP_LENGTH = 300
/** Matches an item with no content, such as `None`, `N/A` or `No open questions`. */
const EMPTY_ITEM =
  /^\W*(?:none|nothing|n\/a|no (?:open )?(?:questions?|instructions?))(?: (?:yet|so far|open|new|for now|at (?:this time|the moment|present)))?\W*$/i
/** Matches an item such as `None. The task is complete.`, which stays in the note but is not a step. */
const NO_STEP =
  /^\W*(?:none|nothing|no (?:further |more |next )*(?:steps?|work|action))(?: (?:left|remain(?:s|ing)|needed|required|to do))*[*_]*(?:$|[.:;]| [-–—(])/i
const KNOWN_HEADINGS = [...Object.values(NOTE_HEADINGS), 'Open questions'].map(heading => heading.toLowerCase())

export function buildNotePrompt(focus: string, steps: readonly string[], review: string | undefined): string {
  return joinLines(
    'Write a handoff note for a fresh conversation that will continue this work and will see nothing else. Use no tools.',
    'Answer in Markdown only, in under 700 words, with short list items under these headings. Keep the headings in English, whatever the language of the text. Leave out one that has nothing.',
    `## ${NOTE_HEADINGS.done}`,
    `## ${NOTE_HEADINGS.decisions}`,
    `## ${NOTE_HEADINGS.deadEnds} (what was tried, and why it failed)`,
    `## ${NOTE_HEADINGS.nextSteps} (required; numbered; the first one concrete enough to start at once)`,
    `## ${NOTE_HEADINGS.questions}`,
    review && `## ${NOTE_HEADINGS.instructions} (required; see below)`,
    `## ${NOTE_HEADINGS.worthKeeping} (lasting facts about this project)`,
    'Say what was verified and what was not. Include no secrets. Do not list the files touched: code adds them.',
    steps.length &&
      `These steps are open on the user's list. Copy each that is now done, word for word, as an item of its own under "${NOTE_HEADINGS.done}". Copy word for word any that you keep as a next step.`,
    wrapInFence('data', truncateList(steps, MAX_STEP_COUNT, MAX_STEP_LENGTH, () => '- ').join('\n')),
    focus && `The user wants the note to focus on: ${focus}`,
    review && `\n${review}`,
  )
}

/** Matches `**Next steps**`, `## **Next steps**` or `Next steps:` on a line of its own. */
const NONSTANDARD_HEADING = new RegExp(
  `^(?:(?:#+ *|\\d+\\. +)?(?:\\*\\*|__)(?:#+ )?|(?=.*: *$))(${KNOWN_HEADINGS.join('|')})(?: \\([^)\\n]*\\))?[*_: ]*$`,
  'gim',
)

const normalizeHeadings = (note: string): string => note.replace(NONSTANDARD_HEADING, '## $1')

const parseNote = (note: string): Document => parseMarkdown(normalizeHeadings(note))

function findNoteSection(document: Document, heading: string): Span | undefined {
  return findSection(document, heading.replace(' for the user', '').toLowerCase(), KNOWN_HEADINGS, {
    allowsPrefix: true,
  })
}

/** Returns the items under `heading`. For a prose section, returns its lines, unless `itemsOnly`. */
export function parseSectionItems(note: string, heading: string, itemsOnly = false): string[] {
  const document = parseNote(note)
  const span = findNoteSection(document, heading)
  if (!span) return []
  const entries = parseEntries(document, span)
  const items = entries
    .filter(({ isOpen }) => isOpen || heading !== NOTE_HEADINGS.nextSteps)
    .map(entry => collapseLines([entry.text, ...getSpanTexts(document, { ...entry, start: entry.textEnd })].join('\n')))
  return (entries.length > 0 || itemsOnly ? items : getSpanTexts(document, span).map(collapseLines)).filter(
    text => text && !EMPTY_ITEM.test(text),
  )
}

/** Returns true if the next steps section has an item. "None" counts, because the work may be finished. */
export function hasNextSteps(note: string): boolean {
  const document = parseNote(note)
  const span = findNoteSection(document, NOTE_HEADINGS.nextSteps)
  const hasEmptyItem =
    span && document.lines.slice(span.start, span.end).some(({ item }) => EMPTY_ITEM.test(item?.text ?? ''))
  return hasEmptyItem || parseEntries(document, span).length > 0
}

export function removeSections(note: string, headings: string[]): string {
  const document = parseNote(note)
  const spans = headings.flatMap(heading => findNoteSection(document, heading) ?? [])
  const remainingLines = document.lines.filter(
    (_, index) => !spans.some(({ start, end }) => index >= start - 1 && index < end),
  )
  return remainingLines
    .map(line => line.text)
    .join('\n')
    .trim()
}

/** Matches a reply that is wrapped in a `markdown` or `md` code fence, or a plain one, and captures the content. */
const ENCLOSING_FENCE = /^[^#]*?```(?:markdown|md)?\n([\s\S]*)\n```\s*$/

/**
 * Returns `reply` from its first known heading, without an enclosing code fence or the sections that nowband generates.
 */
export function extractNoteBody(reply: string): string {
  const normalized = normalizeHeadings(reply)
  const unfenced = ENCLOSING_FENCE.exec(normalized)?.[1] ?? normalized
  const firstHeadingIndex = parseMarkdown(unfenced).lines.findIndex(line =>
    KNOWN_HEADINGS.some(heading => line.heading?.title.toLowerCase().startsWith(heading)),
  )
  return removeSections(
    unfenced
      .split(/\r\n|\n|\r/)
      .slice(Math.max(0, firstHeadingIndex))
      .join('\n'),
    [NOTE_HEADINGS.files, NOTE_HEADINGS.instructions],
  )
}

export function parseNoteTitle(note: string): string | undefined {
  return parseMarkdown(note).lines.find(line => line.text.trim() !== '')?.heading?.title
}

export function parseTitleThread(title: string): string | undefined {
  return NOTE_TITLE.exec(title)?.[2]
}

/** Returns true if `truncated` is `text`, either whole or truncated with an ellipsis. */
export const matchesTruncated = (text: string, truncated: string): boolean =>
  truncated.endsWith('…') ? text.startsWith(truncated.slice(0, -1)) : text === truncated

/** Returns true if the thread in the note's `title` is now in `queue`. */
export const isThreadQueued = (title: string, { queue }: Cursor): boolean =>
  queue.some(thread => matchesTruncated(thread, parseTitleThread(title) ?? ''))

/** Returns true if `text` has a handoff note's title and next steps. nowband does not own any other NOTES.md. */
export function isHandoffNote(text: string): boolean {
  return (
    NOTE_TITLE.test(parseNoteTitle(text) ?? '') &&
    findNoteSection(parseNote(text), NOTE_HEADINGS.nextSteps) !== undefined
  )
}

/** Returns a title whose number follows this thread's highest in `previous`, or is 1 for a new thread. */
export function buildNextTitle(project: string, thread: string, previous: readonly (string | undefined)[]): string {
  const prefix = truncateText(`${truncateText(project, 30)}: ${thread}`, MAX_TITLE_LENGTH - ' (999)'.length)
  const counts = previous.map(title =>
    title?.startsWith(prefix) ? Number(/^ \((\d+)\)$/.exec(title.slice(prefix.length))?.[1] ?? 0) : 0,
  )
  return `${prefix} (${Math.max(0, ...counts) + 1})`
}

function formatSection(heading: string, items: readonly string[]): string[] {
  return items.length === 0 ? [] : [`## ${heading}\n${items.map(item => `- ${collapseLines(item)}`).join('\n')}`]
}

/** Builds a fallback note body from the log. `reason` explains why the model wrote none. */
export function buildBodyFromLog(cursor: Cursor, work: Work, scratch: readonly string[], reason: string): string {
  return [
    `Written from the log alone, with no model: ${reason}`,
    ...formatSection(NOTE_HEADINGS.nextSteps, cursor.steps),
    ...formatSection(NOTE_HEADINGS.failures, formatFailures(work)),
    ...formatSection('Scratch notes', scratch),
  ].join('\n\n')
}

export function composeNote(title: string, body: string, standing: string[], work: Work): string {
  const lastTest = work.results?.findLast(({ kind }) => kind === 'test')
  const parts = [
    `# ${title}`,
    body,
    ...formatSection(NOTE_HEADINGS.instructions, standing),
    ...formatSection(NOTE_HEADINGS.files, getEditedPaths(work)),
    ...formatSection(NOTE_HEADINGS.commits, work.ships.filter(ship => ship.kind === 'commit').map(formatShip)),
    ...formatSection(NOTE_HEADINGS.lastTest, lastTest ? [formatResult(lastTest)] : []),
  ]
  return `${parts.join('\n\n')}\n`
}

export function parseSavedNote(path: string, text: string): SavedNote {
  const parseSteps = (heading: string) =>
    parseSectionItems(text, heading).map(step => truncateText(step, MAX_STEP_LENGTH))
  return {
    path,
    nextSteps: parseSteps(NOTE_HEADINGS.nextSteps)
      .filter(step => !NO_STEP.test(step))
      .slice(0, MAX_STEP_COUNT),
    done: parseSteps(NOTE_HEADINGS.done),
    hasQuestions: parseSectionItems(text, NOTE_HEADINGS.questions).length > 0,
  }
}
