import { type Document, removeSpans } from '../../lib/markdown.ts'
import { NOTE_STEP_MARKER } from '../schemas/markdown.ts'
import { formatOpenItem, getEntryLines, getOpenTexts, type ListEntry, markEntry } from './lists.ts'
import { addSteps, normalizeSteps, parseStepEntries, updateTouchedTime } from './now-file.ts'

/** Matches a prefix such as `done: `, and trailing punctuation or check marks. */
const DONE_DECORATION = /^(?:done|completed|finished): |[\s.。✓✅]+$/g

const normalizeText = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[*_`"“”]/g, '')
    .replace(DONE_DECORATION, '')

/** Matches a remark such as `(only half)` or `but not tested`. */
const INCOMPLETE_REMARK = /\b(?:not|no|part\w*|only|half|start\w*|progress|but|yet|fail\w*)\b|n't/

/** Returns true if `item` equals `step`, optionally followed by a remark that does not negate its completion. */
function isReportedDone(item: string, step: string): boolean {
  const remark = item.startsWith(step) ? item.slice(step.length) : undefined
  if (remark === undefined || INCOMPLETE_REMARK.test(remark)) return false
  return /^(?:$|[:;.] | [(–—-])/.test(remark)
}

/**
 * Prepends a handoff note's `steps`, replacing an earlier note's. The user's steps follow, and are ticked only if they
 * are in `doneItems`. Returns `source` if the open steps are unchanged.
 */
export function applyNoteSteps(
  source: Document,
  steps: readonly string[],
  doneItems: readonly string[],
  now: number,
): Document {
  const normalized = normalizeSteps(source)
  const getOpenSteps = (document: Document) => parseStepEntries(document).filter(({ isOpen }) => isOpen)
  const noteStepsByKey = new Map(steps.map(step => [normalizeText(step), step]))
  const isNoteStep = ({ text }: ListEntry) => noteStepsByKey.has(normalizeText(text))
  const ticked = getOpenSteps(normalized)
    .filter(
      entry =>
        !isNoteStep(entry) && doneItems.some(item => isReportedDone(normalizeText(item), normalizeText(entry.text))),
    )
    .reduce((document, entry) => markEntry(document, entry, 'x'), normalized)
  const replacedEntries = getOpenSteps(ticked).filter(entry => entry.isFromNote || isNoteStep(entry))
  const texts = [...noteStepsByKey].flatMap(([key, step]) => {
    const existingEntry = replacedEntries.find(({ text }) => normalizeText(text) === key)
    return existingEntry ? getEntryLines(ticked, existingEntry) : formatOpenItem(step) + NOTE_STEP_MARKER
  })
  const remaining = removeSpans(ticked, replacedEntries)
  const updated = texts.length > 0 ? addSteps(remaining, texts, 'first') : remaining
  const serializeSteps = (document: Document) => getOpenTexts(parseStepEntries(document)).join('\n')
  return serializeSteps(updated) === serializeSteps(normalized) ? source : updateTouchedTime(updated, now)
}
