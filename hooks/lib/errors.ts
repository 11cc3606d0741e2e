/** An operation that nowband declines. `message` is shown to the user and states the cause. */
export class UserError extends Error {}

/** A file that is not UTF-8. */
export class EncodingError extends UserError {}

/** A transaction that failed on an I/O error and was rolled back. `cause` is that error. */
export class TransactionError extends UserError {}

const ERRNO_DESCRIPTIONS: Record<string, string> = {
  EACCES: 'it is read-only or not yours',
  EPERM: 'it is read-only or not yours',
  EROFS: 'the disk is read-only',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
  ENOENT: 'it does not exist',
  ENOTDIR: 'a path component is not a directory',
  EEXIST: 'a path component is not a directory',
}

/** The host has no error properties, only this message format: `$.fs.write(/a/b) failed: ENOSPC`. */
const FILE_SYSTEM_ERROR = /(?:\$\.fs\.(?<operation>\w+)\((?<path>.*)\) failed: )?\b(?<code>E[A-Z]+)$/s

/** Returns the fields of a host file system error in `error` or its `cause`, or an empty object for any other error. */
export function parseFileSystemError(error: unknown): { operation?: string; path?: string; code?: string } {
  return error instanceof Error
    ? (FILE_SYSTEM_ERROR.exec(error.message)?.groups ?? parseFileSystemError(error.cause))
    : {}
}

/** Returns the message of `error` for the user, without the host's prefix and call syntax. */
export function formatError(error: unknown): string {
  return (error instanceof Error ? error.message : String(error))
    .replace(/^nowband: /, '')
    .replace(/^\$\.fs\.(\w+)\((.*)\) failed/, 'could not $1 $2')
    .replace(/\bE[A-Z]+$/, code => (ERRNO_DESCRIPTIONS[code] ? `${ERRNO_DESCRIPTIONS[code]} (${code})` : code))
}
