// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { rebuildHistoryFromLog } from '../../../hooks/core/instructions/stored.ts'
import { describe, expect, test } from '../../harness.ts'

const getTexts = sentences => sentences.map(({ text }) => text)
const buildTurnRecord = (at, prompt) => ({ kind: 'turn', at, entry: { prompt, did: 'talked', reply: 'Yes.' } })
const buildStandingRecord = (at, ...instructions) => ({ kind: 'standing', at, instructions, isUpToDate: true })
const handoffRecord = { kind: 'handoff' }

describe('core/instructions/stored', () => {
  test('reads 0.1.0 carry records as messages, not as standing instructions', () => {
    const buildCarryRecord = (at, text, kind = 'carry') => ({ kind, at, text })
    const history = rebuildHistoryFromLog([
      buildCarryRecord(1, 'go ahead and push'),
      buildCarryRecord(2, 'no tabs'),
      buildCarryRecord(3, 'no tabs', 'uncarry'),
    ])
    expect([getTexts(history.said), history.standing]).toEqual([['go ahead and push'], []])
  })

  test('omits rewound messages and instructions', () => {
    const rewoundRecord = buildStandingRecord(5, { at: 3, text: 'use mongo' })
    const history = rebuildHistoryFromLog([
      handoffRecord,
      buildTurnRecord(2, 'A'),
      buildTurnRecord(4, 'use mongo'),
      rewoundRecord,
      { kind: 'rewind', from: 3 },
      buildTurnRecord(7, 'C'),
    ])
    expect([getTexts(history.said), history.standing]).toEqual([['A', 'C'], []])
  })

  test('restores the messages since the last note, and marks reviewed ones as reviewed', () => {
    const records = [
      buildTurnRecord(1, 'A'),
      buildStandingRecord(2),
      handoffRecord,
      buildTurnRecord(3, 'keep it'),
      buildStandingRecord(4),
    ]
    const history = rebuildHistoryFromLog(records)
    expect([getTexts(history.said), history.reviewedTo]).toEqual([['keep it'], 3])
    expect(
      rebuildHistoryFromLog([...records, buildStandingRecord(5, { at: 3, text: 'keep it' }), handoffRecord]).said,
    ).toEqual([])
  })
})
