// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { createDarkPathMatcher } from '../../../hooks/core/drift/dark-paths.ts'
import { describe, expect, test } from '../../harness.ts'

describe('core/drift/dark-paths', () => {
  test('classifies paths inside a worktree directory relative to that worktree', () => {
    expect(
      ['.claude/worktrees/a/src/x.ts', '.claude\\worktrees\\a\\package.json'].map(createDarkPathMatcher()),
    ).toEqual([false, true])
  })

  test('replaces the defaults with darkPatterns, preserves commas in braces, and exempts workPatterns and negations', () => {
    const isDark = createDarkPathMatcher('*.{md,txt},\n/infra\\**, vendor/, !KEEP.md', 'docs/**')
    const paths = ['a/B.TXT', 'infra/a.tf', 'a/infra/a.tf', 'a/vendor/b.go', 'package.json', 'KEEP.md', 'docs/a.md']
    expect(paths.map(isDark)).toEqual([true, true, false, true, false, false, false])
  })
})
