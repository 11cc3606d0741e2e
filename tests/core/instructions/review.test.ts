// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { INITIAL_HISTORY_STATE } from '../../../hooks/core/instructions/history.ts'
import { buildReview, parseSelectedSentences, removeReviewAnswer } from '../../../hooks/core/instructions/review.ts'
import { reducePromptHistory } from '../../../hooks/state/prompt-history.ts'
import { describe, expect, test } from '../../harness.ts'

const reduceEvents = (...events) => events.flat().reduce(reducePromptHistory, INITIAL_HISTORY_STATE)
const buildInput = (at, text, messageId) => ({ type: 'input/received', message: { at, text, row: messageId } })
const getTexts = sentences => sentences?.map(({ text }) => text)

describe('core/instructions/review', () => {
  const review = buildReview(
    reduceEvents(buildInput(1, 'Fix it. no new deps. See [2] there.'), buildInput(2, '- Use tabs')),
  )

  test('numbers each sentence of a review, with one prompt per line', () => {
    expect(review.question.split('\n').slice(-2)).toEqual([
      '[1] Fix it. [2] no new deps. [3] See (2) there.',
      '[4] Use tabs',
    ])
  })

  for (const { reply, expected } of [
    { reply: '## Standing instructions\n- [2] anything\n- [4]', expected: ['no new deps.', 'Use tabs'] },
    { reply: '10. **Standing Instructions:**\r\n\r\n* `[4]` Use\r\n', expected: ['Use tabs'] },
    {
      reply: '## Standing instructions\n- [2], [4]\n## Worth keeping\n- [1] x',
      expected: ['no new deps.', 'Use tabs'],
    },
    { reply: '## Standing instructions\nNone.', expected: [] },
    { reply: '## Standing instructions\n- Use tabs', expected: undefined },
    { reply: '## Standing instructions\n- [99]', expected: undefined },
    { reply: '- [2] under no heading', expected: undefined },
  ]) {
    test(`parses the review reply ${JSON.stringify(reply)} as ${JSON.stringify(expected)}`, () => {
      expect(getTexts(parseSelectedSentences(reply, review))).toEqual(expected)
    })
  }

  test('removes the review answer from a summary', () => {
    expect(removeReviewAnswer('Work.\n\n## Standing instructions\n- [2] no\n\nGo on.')).toBe('Work.\n\nGo on.')
  })
})
