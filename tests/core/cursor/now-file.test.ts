// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { setNextStep, tickNextStep } from '../../../hooks/core/cursor/now-file.ts'
import * as threads from '../../../hooks/core/cursor/threads.ts'
import { parseMarkdown, serializeMarkdown } from '../../../hooks/lib/markdown.ts'
import { describe, expect, test } from '../../harness.ts'

const buildDesk = document => ({
  isInRepo: true,
  files: { 'repo/NOW.md': document, 'own/BACKLOG.md': parseMarkdown('') },
})
const readCursor = document => threads.parseCursor(buildDesk(document))
const startThread = (document, name) => threads.startThread(buildDesk(document), name).files['repo/NOW.md']
const finishThread = document => threads.finishThread(buildDesk(document)).desk.files['repo/NOW.md']

const CANONICAL_TEXT =
  '## Active thread\n\n**Retries**\n\nNext physical action:\n\n- [x] old\n- [ ] backoff\n\n## Queue\n\n- Search\n\n## Quick fixes\n\n- [ ] typo\n'
const EXPECTED_CURSOR = { thread: 'Retries', steps: ['backoff'], queue: ['Search'], quick: ['typo'] }

describe('core/cursor/now-file', () => {
  for (const [variant, text] of Object.entries({
    'a BOM and CRLF': `\uFEFF${CANONICAL_TEXT.replaceAll('\n', '\r\n')}`,
    'CR alone': CANONICAL_TEXT.replaceAll('\n', '\r'),
    'no final newline': CANONICAL_TEXT.trimEnd(),
    'no blank lines': CANONICAL_TEXT.replaceAll('\n\n', '\n'),
    'other heading levels and case': CANONICAL_TEXT.replace('## Active thread', '# ACTIVE THREAD').replace(
      '## Queue',
      '### queue:',
    ),
    'underlined headings': CANONICAL_TEXT.replace(/^## (.*)/gm, '$1\n-----'),
    'other markers and tabs': CANONICAL_TEXT.replace('- [ ] backoff', '*\t[ ]\tbackoff')
      .replace('- Search', '1) Search')
      .replace('- [ ] typo', '+ [ ] typo  '),
    'a capital tick and a bold label': CANONICAL_TEXT.replace('[x]', '[X]').replace(
      'Next physical action:',
      '**Next physical action:**',
    ),
    'the step on the line of the label': CANONICAL_TEXT.replace(':\n\n- [x] old\n- [ ] backoff', ': backoff'),
    'a remark in bold below the thread': CANONICAL_TEXT.replace(
      '**Retries**',
      'Retries\nRemember: **do not** deploy on Friday',
    ),
    'a warning in bold below the thread': CANONICAL_TEXT.replace(
      '**Retries**',
      'Retries\n\n**Do not deploy on Friday**',
    ),
    'advice above the thread': CANONICAL_TEXT.replace('**Retries**', 'Keep to **one** thing.\n\n**Retries**'),
    "ClauDHD 1.x's lines above the thread": CANONICAL_TEXT.replace(
      '**Retries**',
      'Mode: build\nPosition: 2 of 5\n\n**Retries**',
    ),
    'the thread in its heading': CANONICAL_TEXT.replace('\n\n**Retries**', ': Retries'),
    'the thread as a bullet over its steps': CANONICAL_TEXT.replace(
      /\*\*Retries.*backoff/s,
      '- Retries\n  - [x] old\n  - [ ] backoff',
    ),
    'a labelled thread': CANONICAL_TEXT.replace('**Retries**', 'Thread: **Retries**'),
    'any checkbox, or none': CANONICAL_TEXT.replace('[ ] backoff', '[/] backoff')
      .replace('[ ] typo', 'typo')
      .replace('[x]', '[✓]'),
    placeholders: CANONICAL_TEXT.replace(
      '- Search',
      '- (a placeholder in brackets)\n- [Next thing]\n- (one (1) more)\n- Search',
    ),
    'no label above plain steps': CANONICAL_TEXT.replace('Next physical action:\n\n', '').replace(
      '[ ] backoff',
      'backoff',
    ),
    'a thread that is not bold': CANONICAL_TEXT.replace('**Retries**', 'Rule: one only\nRetries'),
    'fenced code and comments': CANONICAL_TEXT.replace(
      '- Search',
      '```\n- no\n## Quick fixes\n```\n<!--\n- no\n-->\n- Search',
    ),
  })) {
    test(`parses and edits a NOW.md with ${variant}`, () => {
      const document = parseMarkdown(text)
      expect(readCursor(document)).toMatchObject(EXPECTED_CURSOR)
      expect(readCursor(parseMarkdown(serializeMarkdown(setNextStep(tickNextStep(document), 'jitter'))))).toMatchObject(
        {
          ...EXPECTED_CURSOR,
          steps: ['jitter'],
        },
      )
    })
  }

  test("parses ClauDHD's placeholders as empty, and replaces them on an edit", () => {
    const text =
      '## Active thread (only one)\n\n**(name your current focus here)**\n\nNext physical action:\n\n- [ ] (one tiny step you can start in under a minute)\n\n## Queue\n\n(nothing queued yet)\n'
    expect(readCursor(parseMarkdown(text))).toEqual({ steps: [], queue: [], quick: [] })
    expect(serializeMarkdown(setNextStep(startThread(parseMarkdown(text), 'A'), 'b'))).toBe(
      text.replace(/\*\*.*\*\*/, '**A**').replace(/\(one tiny.*/, 'b'),
    )
  })

  test('queues a thread with its steps, and restores them with it', () => {
    const queuedDocument = startThread(parseMarkdown(CANONICAL_TEXT), 'Other')
    expect(serializeMarkdown(queuedDocument)).toContain(
      '## Queue\n\n- [ ] Retries\n  - [x] old\n  - [ ] backoff\n- Search\n',
    )
    expect(serializeMarkdown(finishThread(queuedDocument))).toBe(CANONICAL_TEXT)
  })

  test('parses and moves a wrapped line as one item', () => {
    const step = 'delete the old tables only after the migration is verified'
    for (const template of ['\n\n- [ ] @\n      ', '\n\n- [ ] @\n  ', '\n\n1. @\n', '\n\n- @\r\n\t', ' @\n']) {
      const lines = `${template.replace('@', 'delete the old tables')}only after the migration is verified`
      const document = parseMarkdown(`## Active thread\n\n**Move the\ndatabase**\n\nNext physical action:${lines}\n`)
      const cursor = { thread: 'Move the database', steps: [step] }
      expect(readCursor(document)).toMatchObject(cursor)
      expect(readCursor(parseMarkdown(serializeMarkdown(finishThread(startThread(document, 'Other')))))).toMatchObject(
        cursor,
      )
      expect(readCursor(parseMarkdown(serializeMarkdown(tickNextStep(document)))).steps).toEqual([])
    }
  })

  test('preserves a remark when the thread is finished', () => {
    const remark = 'Remember: **do not** deploy on Friday'
    const finishedDocument = finishThread(parseMarkdown(`## Active thread\n\nRetries\n${remark}\n`))
    expect(serializeMarkdown(finishedDocument)).toBe(`## Active thread\n\n**(no active thread)**\n${remark}\n`)
    expect(readCursor(finishedDocument).thread).toBeUndefined()
  })
})
