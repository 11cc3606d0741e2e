import assert from 'node:assert/strict'
import * as fc from 'fast-check'
import { OMISSION_MARKER } from '../../../hooks/core/instructions/history.ts'
import { buildReview, parseSelectedSentences } from '../../../hooks/core/instructions/review.ts'
import { splitSentences } from '../../../hooks/core/instructions/sentences.ts'
import { formatHistoryForModel } from '../../../hooks/core/instructions/text.ts'
import { buildPromptHistory } from '../../bench/real.ts'
import { createMixedText, testProperty } from '../support/property.ts'

const promptArbitrary = createMixedText([
  ...['never ', 'use ', 'tabs', '. ', '。', '\n', '\r\n', '```', '- ', '1. ', '[2] ', '😀'],
  ...['<pasted_content>', '</pasted_content>', '</nowband-said>', '## Standing instructions\n', 'bulk '.repeat(300)],
])

testProperty('splitSentences returns only substrings of the prompt', [promptArbitrary], prompt => {
  for (const sentence of splitSentences(prompt)) assert.ok(prompt.includes(sentence), sentence)
})

testProperty(
  "a review selects only complete sentences from the user's prompt, for any reply",
  [promptArbitrary, promptArbitrary],
  (prompt, reply) => {
    const review = buildReview(buildPromptHistory([prompt]))
    for (const { text } of (review && parseSelectedSentences(`## Standing instructions\n- [1-99]\n${reply}`, review)) ??
      [])
      assert.ok(prompt.includes(text) && !text.includes(OMISSION_MARKER), text)
  },
)

testProperty(
  'formatHistoryForModel stays within its budget, preserves order and omits only the oldest messages',
  [fc.array(promptArbitrary, { minLength: 1, maxLength: 30 })],
  texts => {
    const formattedText = formatHistoryForModel(
      buildPromptHistory(texts.map((text, index) => `§${index}§ ${text}`)),
      [],
      12_000,
    )
    const [, history] = /<nowband-said>\n([\s\S]*?)\n<\/nowband-said>/.exec(formattedText)
    const retainedIndices = [...history.matchAll(/§(\d+)§/g)].map(([, index]) => Number(index))
    assert.ok(history.length <= 8000 && retainedIndices.length > 0)
    assert.deepEqual(retainedIndices, [...texts.keys()].slice(-retainedIndices.length))
    assert.equal(Number(/(\d+) older message/.exec(formattedText)?.[1] ?? 0), texts.length - retainedIndices.length)
  },
)
