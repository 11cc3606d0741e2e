import { picomatch } from '../packages/index.ts'

export type PathMatcher = (repoRelativePath: string) => boolean

/**
 * Creates a matcher that ignores case by default. As in .gitignore, a trailing slash matches a directory's contents, and a glob
 * with no other slash matches at any depth.
 */
export function createGlobMatcher(globs: readonly string[], isCaseSensitive = false): PathMatcher {
  if (globs.length === 0) return () => false
  const anchoredGlobs = globs.map(glob => {
    const expandedGlob = glob.endsWith('/') ? `${glob}**` : glob
    return /\/./.test(glob) ? expandedGlob.replace(/^\.?\//, '') : `**/${expandedGlob}`
  })
  // Compilation takes milliseconds, so it is deferred until the first call.
  let isMatch: PathMatcher | undefined
  return path => {
    isMatch ??= picomatch(anchoredGlobs, { dot: true, nocase: !isCaseSensitive })
    return isMatch(path)
  }
}
