// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import {
  buildNextTitle,
  extractNoteBody,
  hasNextSteps,
  isHandoffNote,
  parseSectionItems,
} from '../../../hooks/core/handoff/note.ts'
import { NOTE_HEADINGS } from '../../../hooks/core/schemas/markdown.ts'
import { describe, expect, test } from '../../harness.ts'

describe('core/handoff/note', () => {
  test("strips the preamble, the code fence and the model's file list from a reply", () => {
    expect(
      extractNoteBody('Here it is:\n```markdown\n# Note\n### Next Steps\n1. Go\n## Files touched\n- made-up.ts\n```\n'),
    ).toBe('### Next Steps\n1. Go')
  })

  test('does not parse "None" as a question', () => {
    expect(parseSectionItems('## Open questions for the user\n- None.\n', NOTE_HEADINGS.questions)).toEqual([])
    expect(parseSectionItems('## Open questions\nWhich region?\n', NOTE_HEADINGS.questions)).toEqual(['Which region?'])
  })

  test('accepts "(none)" as a next steps section, and omits ticked steps', () => {
    expect(['- (none)', '- None.', '- [Next step]', ''].map(line => hasNextSteps(`## Next steps\n${line}\n`))).toEqual([
      true,
      true,
      false,
      false,
    ])
    expect(
      ['- (none)', '- [x] a', '- [x] a\n- [ ] b'].map(list =>
        parseSectionItems(`## Next steps\n${list}\n`, NOTE_HEADINGS.nextSteps),
      ),
    ).toEqual([[], [], ['b']])
  })

  test('increments the title number per thread, even when the name is truncated', () => {
    const longThreadName = 'x'.repeat(200)
    expect(buildNextTitle('shop', 'A (b)', ['shop: A (b) (9)'])).toBe('shop: A (b) (10)')
    expect(buildNextTitle('shop', 'A', ['shop: A (b) (9)'])).toBe('shop: A (1)')
    expect(buildNextTitle('shop', longThreadName, [buildNextTitle('shop', longThreadName, [])])).toMatch(
      /^.{60,75} \(2\)$/,
    )
  })

  test('recognizes a NOTES.md only with both the title and next steps', () => {
    expect(
      ['\uFEFF# shop: A (1)\r\n## Next steps\r\n', '# Notes\n## Next steps\n', '# shop: A (1)\n'].map(isHandoffNote),
    ).toEqual([true, false, false])
  })
})
