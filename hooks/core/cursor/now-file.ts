import { UserError } from '../../lib/errors.ts'
import {
  addParagraph,
  createInsertionSpan,
  createLineSpan,
  type Document,
  getSpanIndices,
  isBlankLine,
  parseParagraphs,
  removeSpans,
  type Span,
  spliceLines,
  unwrapText,
} from '../../lib/markdown.ts'
import type { DeepReadonly } from '../../lib/readonly.ts'
import { formatTimestamp, parseTimestamp } from '../../lib/time.ts'
import { EMPTY_THREAD_PLACEHOLDER, STEPS_LABEL } from '../schemas/markdown.ts'
import {
  addEntry,
  formatOpenItem,
  getEntryLines,
  getNestedLines,
  getOpenTexts,
  type ListEntry,
  markEntry,
  parseEntries,
} from './lists.ts'
import { ensureListSection, findListSpan } from './sections.ts'

export type Cursor = DeepReadonly<{
  thread?: string
  steps: string[]
  queue: string[]
  quick: string[]
  /** The steps that are done. */
  ticked?: string[]
  touchedAt?: number
  /** True if the next action came from a handoff note instead of the user. */
  isFromNote?: boolean
  /** The steps that the user wrote. Set only if `isFromNote`. */
  userSteps?: string[]
}>

export const EMPTY_CURSOR: Cursor = { steps: [], queue: [], quick: [] }

/** Matches `Next physical action: call the bank`, and captures the label and the step. */
const NEXT_ACTION_LINE = /^([\s#*_]*next (?:physical )?action(?::[*_]*|[*_]*:|[*_]*\s*$))\s*(.*)$/is
/** Matches `Last touched: 2027-01-02 09:30`, and captures the label and the value. */
const LAST_TOUCHED_LINE = /^([\s*_]*last touched[*_]*:[*_]*\s*)(.*)$/is
const ADVICE_OR_DIVIDER = /^[*_]*Rule:|^[-=_*]{3,}$/
/** Matches `**Name**` or `__Name__`, alone or followed by a remark, as in `**Name** - remark`. */
const BOLD_NAME = /^(?:> *)?(?:\*\*((?:\\.|[^\\*]|\*(?!\*))+)\*\*|__([^_]+)__)(?:$|\s*[-–—:(,.].*)/s
/** Matches a prefix such as `Current task: ` or `**Focus:** `. */
const NAME_LABEL = /^[*_]*(?:(?:active|current) )?(?:thread|task|focus|goal|working on)[*_]*:[*_]* +/i
const PLACEHOLDER_NAME = /^\((?:name your current focus here|no active thread)\)$/i

const escapeName = (name: string): string =>
  name.replace(/\*|\\(?=[\\*(]|$)/g, '\\$&').replace(PLACEHOLDER_NAME, '\\$&')
const unescapeName = (name: string): string => name.replace(/\\([\\*(])/g, '$1')

/** Returns `name` in bold, inside a block quote if it would otherwise parse as a label. */
function formatThreadName(name: string): string {
  const boldName = `**${escapeName(name)}**`
  return [NEXT_ACTION_LINE, LAST_TOUCHED_LINE, ADVICE_OR_DIVIDER].some(pattern => pattern.test(boldName))
    ? `> ${boldName}`
    : boldName
}

/** The line that names the thread. `remark` is the text after the name. */
type ThreadLine = Span & { name?: string; remark: string }

function findLabelIndex({ lines }: Document, span: Span): number | undefined {
  return getSpanIndices(span).find(
    index => !lines[index]?.isHidden && !lines[index]?.item && NEXT_ACTION_LINE.test(lines[index]?.text ?? ''),
  )
}

/** Returns the name at line `index`. A plain name continues only on a lowercase line: a capital starts a remark. */
function parseNameLine(document: Document, index: number): Span & { text: string } {
  const line = document.lines[index]
  const firstLine = (line?.item?.text ?? line?.heading?.title ?? line?.text ?? '').trim()
  const isWrapped = firstLine.startsWith('**')
    ? !firstLine.includes('**', 2)
    : /^\s*\p{Ll}/u.test(document.lines[index + 1]?.text ?? '')
  const { text, end } = isWrapped ? unwrapText(document, index, firstLine) : { text: firstLine, end: index + 1 }
  return { start: index, end, text: text.replace(NAME_LABEL, '') }
}

/** Matches a complete sentence, or a metadata line such as `Status: active`. */
const ADVICE_LINE = /[.:!?][*_]*$|^(?:mode|position|from|counts|status|branch): /i

/**
 * Returns the first prose line of the active section, unless it is a sentence and a bold name follows, because
 * ClauDHD's files start with advice. Returns undefined if there is no such line.
 */
function findThreadLine(document: Document): ThreadLine | undefined {
  const span = findListSpan(document, 'steps')
  if (!span) return undefined
  const labelIndex = findLabelIndex(document, span)
  const firstCheckboxIndex = getSpanIndices(span).find(index => document.lines[index]?.item?.checkbox !== undefined)
  const stepsStart = Math.min(labelIndex ?? span.end, firstCheckboxIndex ?? span.end)
  const candidates = parseParagraphs(document, span)
    .filter(
      ({ start }) =>
        start < stepsStart || (!document.lines[start]?.item && /^\S/.test(document.lines[start]?.text ?? '')),
    )
    .flatMap(({ start, end }) => getSpanIndices({ start, end: Math.min(end, start + 5) }))
    .filter(index => index !== labelIndex)
    .slice(0, 50)
    .filter(
      index =>
        ![ADVICE_OR_DIVIDER, LAST_TOUCHED_LINE].some(pattern => pattern.test(document.lines[index]?.text.trim() ?? '')),
    )
    .map(index => parseNameLine(document, index))
  const isBold = ({ text }: { text: string }) => BOLD_NAME.test(text) && !/^\*\*[^*]*:\*\* /.test(text)
  const firstCandidate = candidates.find(({ start }) => start < stepsStart)
  const isAdvice = (text: string) => ADVICE_LINE.test(text) || text.length > 70
  const line =
    firstCandidate && !isAdvice(firstCandidate.text) ? firstCandidate : (candidates.find(isBold) ?? firstCandidate)
  if (!line) return undefined
  const [, asteriskName, underscoreName] = (isBold(line) && BOLD_NAME.exec(line.text)) || []
  const boldName = asteriskName ?? underscoreName
  const name = (boldName ?? line.text.replaceAll('**', '')).trim()
  const remark =
    boldName === undefined
      ? ''
      : line.text.slice(line.text.indexOf(boldName, 2) + boldName.length + 2).replace(/^[\s:–—-]+/, '')
  return { ...line, name: PLACEHOLDER_NAME.test(name) ? undefined : unescapeName(name), remark }
}

/** Returns the entries of the active section, except a thread name that is written as a list item. */
export function parseStepEntries(document: Document): ListEntry[] {
  const threadIndex = findThreadLine(document)?.start
  const span = findListSpan(document, 'steps')
  const labelIndex = (span && findLabelIndex(document, span)) ?? threadIndex ?? Infinity
  return parseEntries(document, span).filter(entry => entry.hasBox || entry.start > labelIndex)
}

function findInlineStep(document: Document): (Span & { label: string; text: string }) | undefined {
  const span = findListSpan(document, 'steps')
  const start = span && findLabelIndex(document, span)
  const [, label = '', text = ''] = NEXT_ACTION_LINE.exec(document.lines[start ?? -1]?.text ?? '') ?? []
  return start === undefined || text.trim() === '' ? undefined : { start, label, ...unwrapText(document, start, text) }
}

/** Moves the name in `## Active thread: Name`, or in a bullet with nested steps, to a separate line. */
function normalizeThreadName(document: Document): Document {
  const headingIndex = (findListSpan(document, 'steps')?.start ?? 0) - 1
  const [, title, inlineName] = /^(#+ [^:]+): +(.+)/.exec(document.lines[headingIndex]?.text ?? '') ?? []
  const { start, name } = findThreadLine(document) ?? {}
  if (title && inlineName && start === undefined)
    return spliceLines(document, createLineSpan(headingIndex), [title, '', inlineName])
  const bullet =
    document.lines[start ?? -1]?.item &&
    parseEntries(document, findListSpan(document, 'steps')).find(entry => entry.start === start)
  const isPlainList =
    bullet && getSpanIndices(bullet).every(index => document.lines[index]?.item || isBlankLine(document.lines[index]))
  const steps = isPlainList ? getNestedLines(document, bullet) : []
  return bullet && name && steps.some(line => /^[-*+] \[/.test(line))
    ? spliceLines(document, bullet, [bullet.text, '', ...steps])
    : document
}

/** Converts `Next physical action: call the bank` to a label and a list item, so that the step can be ticked. */
export function normalizeSteps(source: Document): Document {
  const document = normalizeThreadName(source)
  const step = findInlineStep(document)
  return step ? spliceLines(document, step, [step.label, '', formatOpenItem(step.text)]) : document
}

const findTouchedIndex = ({ lines }: Document): number =>
  lines.findIndex(line => !line.isHidden && LAST_TOUCHED_LINE.test(line.text))

export function parseThread(document: Document): Omit<Cursor, 'queue' | 'quick'> {
  const normalized = normalizeSteps(document)
  const steps = parseStepEntries(normalized)
  const ticked = steps.flatMap(({ isOpen, text }) => (isOpen ? [] : text))
  return {
    thread: findThreadLine(normalized)?.name,
    steps: getOpenTexts(steps),
    ...(ticked.length > 0 && { ticked }),
    ...(steps.find(({ isOpen }) => isOpen)?.isFromNote && {
      isFromNote: true,
      userSteps: getOpenTexts(steps.filter(step => !step.isFromNote)),
    }),
    touchedAt: parseTimestamp(document.lines[findTouchedIndex(document)]?.text ?? ''),
  }
}

/** Sets the `Last touched:` line to `now`. Returns `document` unchanged if it has no such line. */
export function updateTouchedTime(document: Document, now: number): Document {
  const index = findTouchedIndex(document)
  const label = LAST_TOUCHED_LINE.exec(document.lines[index]?.text ?? '')?.[1]
  return label === undefined
    ? document
    : spliceLines(document, createLineSpan(index), [`${label}${/\s$/.test(label) ? '' : ' '}${formatTimestamp(now)}`])
}

/** Inserts `texts` before the open steps (`first`) or after all steps (`last`). */
export function addSteps(source: Document, texts: readonly string[], position: 'first' | 'last'): Document {
  const [document, span] = ensureListSection(normalizeSteps(source), 'steps')
  const labelIndex = findLabelIndex(document, span)
  const firstStep = parseStepEntries(document)[0]
  if (firstStep) return addEntry(document, { start: firstStep.start, end: span.end }, texts, position)
  if (labelIndex === undefined) return addParagraph(document, span, [STEPS_LABEL, '', ...texts])
  // Advice can follow the label's list. Insert the steps before it.
  const proseIndex = getSpanIndices({ start: labelIndex + 1, end: span.end }).find(
    index => !isBlankLine(document.lines[index]) && !document.lines[index]?.item,
  )
  return addEntry(document, { start: labelIndex + 1, end: proseIndex ?? span.end }, texts, position)
}

function setNameLine(source: Document, line: string): Document {
  const [document, span] = ensureListSection(source, 'steps')
  const current = findThreadLine(document)
  if (current) return spliceLines(document, current, [line])
  return spliceLines(
    document,
    createInsertionSpan(span.start),
    isBlankLine(document.lines[span.start]) ? ['', line] : ['', line, ''],
  )
}

/** Sets the thread's name. If `wasQueued`, a `name` of the form `**Name** - remark` is written verbatim. */
export function setThreadName(document: Document, name: string, wasQueued: boolean): Document {
  return setNameLine(document, wasQueued && /^\*\*[^*]+\*\*\s*[-–—:]\s/.test(name) ? name : formatThreadName(name))
}

/** Empties the active section. Returns the new document, the thread's `name`, and its remark and steps in `under`. */
export function extractThread(source: Document): { document: Document; name?: string; childLines: string[] } {
  const normalized = normalizeSteps(source)
  const { name, remark = '' } = findThreadLine(normalized) ?? {}
  const steps = parseStepEntries(normalized)
  const nestedLines = [...(remark ? [`> ${remark}`] : []), ...steps.flatMap(step => getEntryLines(normalized, step))]
  return {
    document: setNameLine(removeSpans(normalized, steps), EMPTY_THREAD_PLACEHOLDER),
    name,
    childLines: nestedLines,
  }
}

export function setNextStep(document: Document, text: string): Document {
  const normalized = normalizeSteps(document)
  const [firstStep, ...laterSteps] = parseStepEntries(normalized).filter(entry => entry.isOpen)
  if (firstStep?.text === text) return document
  const existingStep = laterSteps.find(entry => entry.text === text)
  return existingStep
    ? addSteps(removeSpans(normalized, [existingStep]), getEntryLines(normalized, existingStep), 'first')
    : addSteps(normalized, [formatOpenItem(text)], 'first')
}

/** Ticks the first open step. Throws a `UserError` if there is none. */
export function tickNextStep(source: Document): Document {
  const document = normalizeSteps(source)
  const step = parseStepEntries(document).find(entry => entry.isOpen)
  if (!step) throw new UserError('There is no next action to tick off. Set one with /now next <step>.')
  return markEntry(document, step, 'x')
}
