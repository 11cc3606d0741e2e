// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { INITIAL_HISTORY_STATE } from '../../hooks/core/instructions/history.ts'
import { buildReview } from '../../hooks/core/instructions/review.ts'
import { formatHistoryForModel } from '../../hooks/core/instructions/text.ts'
import { reducePromptHistory } from '../../hooks/state/prompt-history.ts'
import { describe, expect, test } from '../harness.ts'

const reduceEvents = (...events) => events.flat().reduce(reducePromptHistory, INITIAL_HISTORY_STATE)
const buildInput = (at, text, messageId) => ({ type: 'input/received', message: { at, text, row: messageId } })
const buildReviewed = (upTo, ...selectedTexts) => ({
  type: 'instructions/reviewed',
  upTo,
  selected: selectedTexts.map(text => ({ at: 1, text })),
})
const buildDropped = text => ({ type: 'instructions/dropped', texts: [text] })
const messageRemoved = { type: 'transcript/messagesRemoved', messageIds: ['r'] }
const threadFinished = { type: 'thread/finished' }
const getTexts = sentences => sentences?.map(({ text }) => text)

describe('state/prompt-history', () => {
  for (const { title, events, expectedMessages, expectedStanding } of [
    {
      title: 'removes a prompt that Esc withdrew',
      events: [buildInput(1, 'A'), buildInput(2, 'B', 'r'), messageRemoved],
      expectedMessages: ['A'],
      expectedStanding: [],
    },
    {
      title: 'keeps an answered prompt when its message is removed',
      events: [buildInput(1, 'A', 'r'), { type: 'model/responded' }, messageRemoved],
      expectedMessages: ['A'],
      expectedStanding: [],
    },
    {
      title: 'replaces the standing instructions with each review',
      events: [buildInput(1, 'A. B.'), buildReviewed(1, 'A.'), buildReviewed(1, 'B.')],
      expectedMessages: ['A. B.'],
      expectedStanding: ['B.'],
    },
    {
      title: 'ignores an older review that completes after a newer one',
      events: [buildInput(1, 'A'), buildInput(2, 'B'), buildReviewed(2), buildReviewed(1, 'A')],
      expectedMessages: ['A', 'B'],
      expectedStanding: [],
    },
    {
      title: 'does not restore an instruction that was dropped during a review',
      events: [buildInput(1, 'A'), buildReviewed(1, 'A'), buildDropped('A'), buildReviewed(1, 'A')],
      expectedMessages: ['A'],
      expectedStanding: [],
    },
    {
      title: 'ignores a review that completes after the thread is finished',
      events: [buildInput(1, 'A'), threadFinished, buildReviewed(1, 'A')],
      expectedMessages: [],
      expectedStanding: [],
    },
    {
      title: 'restores the history when a finish is undone',
      events: [
        buildInput(1, 'A'),
        buildReviewed(1, 'A'),
        threadFinished,
        buildInput(2, 'B'),
        { type: 'work/reopened', by: 'undo' },
      ],
      expectedMessages: ['A', 'B'],
      expectedStanding: ['A'],
    },
    {
      title: 'does not restore erased history when a finish is undone',
      events: [
        buildInput(1, 'A'),
        threadFinished,
        { type: 'history/erased', at: 5 },
        { type: 'work/reopened', by: 'undo' },
      ],
      expectedMessages: [],
      expectedStanding: [],
    },
    {
      title: 'does not restore a dropped instruction on a rewind',
      events: [
        buildInput(1, 'A'),
        buildReviewed(1, 'A'),
        buildDropped('A'),
        { type: 'conversation/rewound', promptHistory: reduceEvents(buildInput(1, 'A'), buildReviewed(1, 'A')) },
      ],
      expectedMessages: ['A'],
      expectedStanding: [],
    },
  ]) {
    test(title, () => {
      const history = reduceEvents(events)
      expect([getTexts(history.said), getTexts(history.standing)]).toEqual([expectedMessages, expectedStanding])
    })
  }

  test('keeps the surrounding prompts and the typed text beside a 1 MB paste', () => {
    const paste = `Why?\n<pasted_content>\n${'a line of a log\n'.repeat(65_536)}</pasted_content>\nChange nothing.`
    const otherPrompts = Array.from(
      { length: 40 },
      (_, index) => `Keep module ${index} exactly as it is, with its tests.`,
    )
    const prompts = [...otherPrompts.slice(0, 20), paste, paste, 'x'.repeat(2 ** 20), ...otherPrompts.slice(20)]
    const history = reduceEvents(prompts.map((text, at) => buildInput(at, text)))
    for (const text of [formatHistoryForModel(history, [], 12_000), buildReview(history).question])
      for (const part of [...otherPrompts, 'Why?', 'Change nothing.']) expect(text).toContain(part)
  })
})
