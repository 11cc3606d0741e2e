import { isAbsolute, join, normalize } from '../packages/index.ts'

/** Returns a form of `path` for comparison: forward slashes, no trailing slash, and lower case for a Windows path. */
export function canonicalizePath(path: string): string {
  const normalizedPath = normalize(path).replace(/\/$/, '')
  return /^(?:[A-Z]:|\/\/)/i.test(normalizedPath) ? normalizedPath.toLowerCase() : normalizedPath
}

/** Returns `path` relative to `root`, with forward slashes. Returns undefined if `path` is not below `root`. */
export function getRelativePath(root: string, path: string): string | undefined {
  const prefix = `${canonicalizePath(root)}/`
  // Slices by path segments, because case conversion changes the length of characters such as İ.
  return canonicalizePath(path).startsWith(prefix)
    ? normalize(path)
        .split('/')
        .slice(prefix.split('/').length - 1)
        .join('/')
    : undefined
}

export function containsPath(root: string, path: string): boolean {
  return canonicalizePath(path) === canonicalizePath(root) || getRelativePath(root, path) !== undefined
}

export function resolvePath(directory: string, path: string): string {
  return isAbsolute(path) || /^~(?:[/\\]|$)/.test(path) ? normalize(path) : join(directory, path)
}

/**
 * Expands `path` as the host does: `~` becomes `home` and, if `root` is a Windows path, Git Bash's `/c/x` becomes
 * `c:/x`.
 */
export function expandPath(path: string, home: string, root: string): string {
  const expandedPath = normalize(path).replace(/^~(?=\/|$)/, () => normalize(home))
  return /^[A-Z]:/i.test(root) ? expandedPath.replace(/^(?:\/cygdrive)?\/([A-Z])(?=\/)/i, '$1:') : expandedPath
}

/** Returns a name that is valid on every file system. Different names can collide, so callers should append a hash. */
export function sanitizeFileName(name: string): string {
  return [...name.replace(/[^\p{L}\p{N}._-]+/gu, '-').replace(/^[.-]+/, '')].slice(0, 40).join('')
}
