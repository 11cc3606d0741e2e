// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { parseRuleIndices } from '../../../hooks/core/instructions/numbers.ts'
import { describe, expect, test } from '../../harness.ts'

describe('core/instructions/numbers', () => {
  test('parses lists, ranges and "all", and rejects invalid numbers', () => {
    for (const text of ['2 3', '2,3', '3, 2', '2-3', '2 – 3', '#2 and #3', 'ALL'])
      expect(parseRuleIndices(text, 1, 3)).toEqual([1, 2])
    for (const text of ['0', '4', '3-2', '2 x', '1-99999999999'])
      expect(() => parseRuleIndices(text, 1, 3)).toThrow('nothing was changed')
  })
})
