// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { parseDay } from '../../../hooks/core/journal/dates.ts'
import { describe, expect, test } from '../../harness.ts'

const SATURDAY_MS = new Date(2027, 0, 2, 3, 50).getTime()

describe('core/journal/dates', () => {
  for (const { texts, expected } of [
    {
      texts: [
        '',
        'Today',
        'sat',
        '2027-1-2',
        '2027/01/02',
        '20270102',
        '2 Jan',
        'January 2nd',
        'Sat 2 Jan',
        '2 jan 2027',
      ],
      expected: '2027-01-02',
    },
    { texts: ['yesterday', 'Fri', '1/1', '1 day ago'], expected: '2027-01-01' },
    { texts: ['Mon', 'monday', '28 Dec', '28/12', '12/28', '28.12.2026', 'Dec 28, 2026'], expected: '2026-12-28' },
    { texts: ['last sat'], expected: '2026-12-26' },
    { texts: ['29 Feb'], expected: '2024-02-29' },
  ]) {
    test(`parses ${JSON.stringify(texts)} as ${expected}`, () => {
      for (const text of texts) expect(parseDay(text, SATURDAY_MS)).toBe(expected)
    })
  }

  test('rejects an ambiguous or invalid date', () => {
    for (const text of ['1/2/2026', '3.4', 't', '5 ma']) expect(() => parseDay(text, SATURDAY_MS)).toThrow('ambiguous')
    for (const text of ['2027-02-30', '32 Jan', 'soon', '../x', '7', 'constructor'])
      expect(() => parseDay(text, SATURDAY_MS)).toThrow('is not a day')
  })
})
