import { createGlobMatcher, type PathMatcher } from '../../lib/globs.ts'

/** Matches tool-generated paths, such as `.git/index`. A glob applies to them only if it names them. */
const GENERATED_PATH = /(?:^|\/)(\.git|__pycache__|\.pytest_cache|\.DS_Store)(?:\/|$)/
/** Matches a glob that does not start at the project's root, such as `~/.ssh` or `../shared`. */
export const EXTERNAL_GLOB = /^(?:[/~]|\.\.|[a-z]:)/i

/** Compiled matchers by glob. Compilation takes far longer than the time budget of a check. */
const matcherCache = new Map<string, PathMatcher>()

/** A glob that names a directory matches all of its contents. Parentheses and `[id]` directories are literal. */
export function matchesGlob(glob: string, path: string, isCaseSensitive = false): boolean {
  const isMatch = matcherCache.getOrInsertComputed(`${isCaseSensitive}${glob}`, () => {
    const escaped = glob.normalize().replace(/(?<=^|\/)\(([^/]*)\)/g, '\\($1\\)')
    return createGlobMatcher(
      [glob.includes('*') && !glob.endsWith('/') ? escaped : `${escaped.replace(/\/$/, '')}/`],
      isCaseSensitive,
    )
  })
  return isMatch(path.normalize()) && glob.includes(GENERATED_PATH.exec(path)?.[1] ?? '')
}

/** Returns the part of `glob` before its first wildcard. */
export const getLiteralPrefix = (glob: string): string => glob.replace(/^\.?\/|[*?[{].*/gs, '')

/** Returns true if `glob` starts at a directory, and does not match at every depth. */
export const isAnchoredGlob = (glob: string): boolean =>
  /\/./.test(glob) && !EXTERNAL_GLOB.test(glob) && !glob.startsWith('**/')
