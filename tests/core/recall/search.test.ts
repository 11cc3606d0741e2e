// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { Search } from '../../../hooks/core/recall/search.ts'
import { describe, expect, test } from '../../harness.ts'

function searchFiles(query, ...files) {
  const search = new Search(query)
  for (const [day, text, isDeliberate = false] of files) search.add({ name: 'x', day, isDeliberate }, text)
  return search.getHits()
}

describe('core/recall/search', () => {
  test('returns an old line with a rare term, and drops many recent lines with only a common term', () => {
    const commonTermLines = Array.from({ length: 500 }, (_, index) => `- fixed the cache ${index}`).join('\n')
    const hits = searchFiles(
      'did we already try a Redis cache?',
      ['2027-01-01', commonTermLines],
      ['2026-04-12', '- Dead end: redis was slower', true],
    )
    expect(hits).toEqual([{ source: 'x', day: '2026-04-12', text: 'Dead end: redis was slower' }])
  })

  test('matches terms across case, inflection and script', () => {
    for (const { query, line } of [
      { query: 'retries', line: 'Retry on 429' },
      { query: 'caching', line: 'the CACHE' },
      { query: 'STRASSE', line: 'Straße' },
      { query: 'café', line: 'cafe\u0301' },
      { query: '登录', line: '修复登录页面' },
      { query: 'ΟΔΟΣ', line: 'οδος' },
      { query: 'c++', line: 'uses C++' },
    ]) {
      expect(searchFiles(query, ['2027-01-01', line])).toHaveLength(1)
    }
    expect(searchFiles('ui', ['2027-01-01', 'build it'])).toEqual([])
  })

  test('truncates a long line around its match', () => {
    const [hit] = searchFiles('needle', ['2027-01-01', `${'hay '.repeat(2000)}needle ${'hay '.repeat(2000)}`])
    expect(hit.text).toContain('needle')
    expect(hit.text.length).toBeLessThanOrEqual(320)
  })
})
