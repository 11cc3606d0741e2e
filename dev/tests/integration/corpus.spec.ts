import assert from 'node:assert/strict'
import { test } from 'node:test'
import { scorePaths, scoreShips } from '../../bench/scores.ts'

for (const suffix of ['', '-second']) {
  test(`classifies every command in the ships${suffix} corpus correctly`, () => {
    assert.deepEqual(
      scoreShips(`ships${suffix}`).misclassified.map(sample => sample.command),
      [],
    )
  })
  test(`classifies every path in the paths${suffix} corpus correctly`, () => {
    assert.deepEqual(scorePaths(`paths${suffix}`).misclassified, [])
  })
}
