import assert from 'node:assert/strict'
import { test } from 'node:test'
import * as fc from 'fast-check'
import { addDecision, parseDecisions } from '../../../hooks/core/cursor/decisions.ts'
import { getDocument, parseListEntries } from '../../../hooks/core/cursor/desk.ts'
import * as items from '../../../hooks/core/cursor/items.ts'
import { stripListMarker } from '../../../hooks/core/cursor/lists.ts'
import { normalizeSteps, setNextStep } from '../../../hooks/core/cursor/now-file.ts'
import * as threads from '../../../hooks/core/cursor/threads.ts'
import { applyUndoPatch, createUndoPatch } from '../../../hooks/core/cursor/undo.ts'
import { formatJournalEntry, repairDayFile } from '../../../hooks/core/journal/line.ts'
import { parseChanges, serializeChanges } from '../../../hooks/core/schemas/changes.ts'
import { LISTS } from '../../../hooks/core/schemas/markdown.ts'
import { parseMarkdown, serializeMarkdown } from '../../../hooks/lib/markdown.ts'
import { collapseLines } from '../../../hooks/lib/text.ts'
import { getLastDays } from '../../../hooks/lib/time.ts'
import { createMixedText, testProperty } from '../support/property.ts'

const HEADINGS = [
  '## Active thread',
  '## Queue',
  '### queue (later)',
  '## Quick fixes',
  '# NOW',
  '## Inbox',
  '## Next',
  '## Later',
  '## Loose ends',
]
const BODY_LINES = [
  '',
  '',
  '',
  'Next physical action:',
  '**A thread**',
  '- [ ] open',
  '- [x] done',
  '* plain',
  '1. first',
  '  - [ ] nested',
  '\t- tabbed',
  'Some prose.',
  'Rule: one',
  '(none yet)',
  '```\n- [ ] fenced\n## Queue\n```',
  '<!--\n- hidden\n-->',
  '---',
]
const documentArbitrary = fc
  .tuple(
    fc.constantFrom('', '\uFEFF'),
    fc.array(fc.constantFrom(...HEADINGS, ...BODY_LINES), { maxLength: 30, size: 'max' }),
    fc.constantFrom('\n', '\r\n'),
    fc.boolean(),
  )
  .map(
    ([byteOrderMark, lines, lineEnding, hasFinalNewline]) =>
      byteOrderMark + (lines.join('\n') + (hasFinalNewline ? '\n' : '')).replaceAll('\n', lineEnding),
  )
const userTextArbitrary = createMixedText(
  [
    ...'*_\\()[]#`|\'" -',
    '**',
    '$&',
    '$1',
    '[x] ',
    '<!--',
    '-->',
    '```',
    '## Queue',
    'Next physical action:',
    'Rule:',
    '(none yet)',
    '(no active thread)',
    '(while: x)',
    ' | DID ',
    '日本',
    '\n',
  ],
  8,
)
  .map(collapseLines)
  .filter(Boolean)

/** Builds a repository desk in which every file is `document`. The private desk is empty. */
const buildDesk = document => ({
  isInRepo: true,
  files: Object.fromEntries([
    ...['NOW', 'IDEAS', 'ROADMAP'].map(name => [`repo/${name}.md`, document]),
    ...['BACKLOG', 'IDEAS', 'ROADMAP'].map(name => [`own/${name}.md`, parseMarkdown('')]),
  ]),
})
const readCursor = document => threads.parseCursor(buildDesk(document))
const startThread = (document, name) => getDocument(threads.startThread(buildDesk(document), name), 'repo/NOW.md')
const addItem = (document, list, ...rest) =>
  getDocument(items.addItem(buildDesk(document), list, ...rest), `repo/${LISTS[list].file}`)
const getOpenEntries = (document, list) => parseListEntries(document, list).filter(({ isOpen }) => isOpen)

const splitLines = (text: string) => parseMarkdown(text).lines.map(line => line.text)

const normalizeStepText = (text: string) => serializeMarkdown(normalizeSteps(parseMarkdown(text)))

/** Asserts that `after` preserves the BOM, line endings and lines of `before`, in order, except lines that match `removablePattern`. */
function assertLinesPreserved(before: string, after: string, removablePattern: RegExp) {
  const remainingLines = splitLines(after)
  for (const line of splitLines(before).filter(text => !removablePattern.test(text))) {
    const index = remainingLines.indexOf(line)
    assert.ok(index >= 0, `Missing line: ${JSON.stringify(line)}`)
    remainingLines.splice(0, index + 1)
  }
  assert.equal(after.startsWith('\uFEFF'), before.startsWith('\uFEFF'))
  if (before.includes('\r\n')) assert.doesNotMatch(after, /(?<!\r)\n/)
}

testProperty(
  'serializeMarkdown inverts parseMarkdown for any text',
  [fc.oneof(documentArbitrary, fc.string({ unit: 'binary' }))],
  text => {
    assert.equal(serializeMarkdown(parseMarkdown(text)), text)
  },
)

testProperty('normalizeSteps loses no text', [documentArbitrary], before => {
  const getLineTexts = (text: string) =>
    splitLines(text)
      .map(line => stripListMarker(line).trim())
      .filter(Boolean)
  assert.deepEqual(getLineTexts(normalizeStepText(before)), getLineTexts(before))
})

testProperty(
  'addItem stores the text verbatim, and preserves the other lines',
  [documentArbitrary, userTextArbitrary, fc.constantFrom(...Object.keys(LISTS)), userTextArbitrary],
  (source, text, list, thread) => {
    const before = list === 'steps' ? normalizeStepText(source) : source
    const after = serializeMarkdown(addItem(parseMarkdown(source), list, text, { now: 0, thread }))
    const [textsBefore, textsAfter] = [before, after].map(source =>
      getOpenEntries(parseMarkdown(source), list).map(entry => entry.text),
    )
    assert.deepEqual(textsAfter, list === 'ideas' ? [text, ...textsBefore] : [...textsBefore, text])
    assertLinesPreserved(before, after, /^\(none yet\)$/)
  },
)

testProperty(
  'setNextStep stores the text verbatim, and preserves the rest of the cursor',
  [documentArbitrary, userTextArbitrary],
  (before, text) => {
    const after = serializeMarkdown(setNextStep(parseMarkdown(before), text))
    const cursor = readCursor(parseMarkdown(before))
    assert.deepEqual(readCursor(parseMarkdown(after)), { ...cursor, steps: [text, ...cursor.steps] })
    assertLinesPreserved(normalizeStepText(before), after, /^\(none yet\)$/)
  },
)

testProperty(
  'startThread stores the name verbatim, and queues the previous thread so that it can be restored',
  [documentArbitrary, userTextArbitrary],
  (before, name) => {
    const cursorBefore = readCursor(parseMarkdown(before))
    const startedDocument = parseMarkdown(serializeMarkdown(startThread(parseMarkdown(before), name)))
    const cursorAfter = readCursor(startedDocument)
    assert.deepEqual([cursorAfter.thread, cursorAfter.quick], [name, cursorBefore.quick])
    if (!cursorBefore.thread || cursorBefore.thread === name) return
    // The first queued thread with the same name is merged with it, including its steps. Other duplicates remain.
    const duplicateCount = getOpenEntries(parseMarkdown(before), 'queue').filter(
      ({ text }) => text === cursorBefore.thread,
    ).length
    const isOtherThread = (thread: string) => thread !== cursorBefore.thread
    assert.deepEqual(
      [cursorAfter.queue[0], ...cursorAfter.queue.filter(isOtherThread)],
      [cursorBefore.thread, ...cursorBefore.queue],
    )
    if (duplicateCount < 2) assert.deepEqual(cursorAfter.queue, [cursorBefore.thread, ...cursorBefore.queue])
    if (duplicateCount > 0) return
    assert.deepEqual(readCursor(parseMarkdown(serializeMarkdown(startThread(startedDocument, cursorBefore.thread)))), {
      ...cursorBefore,
      queue: [name, ...cursorBefore.queue],
    })
  },
)

testProperty('addDecision stores the title verbatim', [documentArbitrary, userTextArbitrary], (before, text) => {
  const after = serializeMarkdown(addDecision(parseMarkdown(before), { title: `2027-01-02: ${text}`, body: [] }))
  assert.equal(parseDecisions(parseMarkdown(after)).at(-1)?.title, `2027-01-02: ${text}`)
  assertLinesPreserved(before, after, /$^/)
})

testProperty(
  'an undo patch restores the earlier text from the later text',
  [documentArbitrary, documentArbitrary],
  (before, after) => {
    assert.equal(
      applyUndoPatch(JSON.parse(JSON.stringify(createUndoPatch({ path: 'NOW.md', before, after }))), after),
      before,
    )
  },
)

testProperty('parseChanges inverts serializeChanges', [documentArbitrary, documentArbitrary], (before, after) => {
  const changes = [after, before + after, undefined].map(text => ({ path: 'NOW.md', before, after: text }))
  assert.deepEqual(parseChanges(serializeChanges(changes)), changes)
})

testProperty(
  'a journal line splits on its separators into the original prompt and reply',
  [userTextArbitrary, userTextArbitrary],
  (prompt, reply) => {
    const unquoteField = (text: string) =>
      text.slice(6, -1).replace(/\\(x7c|.)/g, (_, code) => ({ x7c: '|', t: '\t' })[code] ?? code)
    const [, promptField, replyField, ...rest] = formatJournalEntry({ clock: '10:00', prompt, did: '', reply }).split(
      ' | ',
    )
    assert.deepEqual([unquoteField(promptField), unquoteField(replyField), rest], [prompt, reply, []])
  },
)

testProperty(
  'repairDayFile restores a journal that is truncated at any offset',
  [fc.array(userTextArbitrary, { minLength: 1 }), fc.nat()],
  (prompts, index) => {
    const lines = prompts.map(prompt => formatJournalEntry({ clock: '10:00', prompt, did: '', reply: 'Done.' }))
    const originalText = repairDayFile(undefined, '2027-01-02', lines)
    assert.equal(repairDayFile(originalText.slice(0, index % originalText.length), '2027-01-02', lines), originalText)
  },
)

test("addItem preserves an idea's parentheses when the thread has unmatched ones", () => {
  const document = addItem(parseMarkdown(''), 'ideas', '))', { now: 0, thread: '((' })
  assert.equal(getOpenEntries(document, 'ideas')[0].text, '))')
})

test('getLastDays returns calendar days across a daylight-saving change', () => {
  process.env.TZ = 'America/New_York'
  assert.deepEqual(getLastDays(Date.parse('2027-03-15T00:30:00-04:00'), 3), ['2027-03-13', '2027-03-14', '2027-03-15'])
  process.env.TZ = 'Asia/Shanghai'
  assert.deepEqual(getLastDays(Date.parse('2027-01-02T03:50:00+08:00'), 1), ['2027-01-02'])
})

test('setNextStep does not separate a nested item from its continuation line', () => {
  const before = '## Active thread\n- [x] done\n  - [ ] nested and\nwrapped\n'
  assert.equal(serializeMarkdown(setNextStep(parseMarkdown(before), 'next')), `${before}- [ ] next\n`)
})
