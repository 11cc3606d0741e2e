import {
  array,
  type Infer,
  isNumber,
  isOptionalString,
  isString,
  isStringArray,
  isStringRecord,
  isTimestamp,
  object,
  optional,
} from './schema.ts'

// The small JSON files in a project's records directory.

/** The version of the records directory's format. */
export const FORMAT_VERSION = 2

/** `project.json`. Format 1 has only `v` and `root`. */
export const isStoredManifest = object({
  v: isNumber,
  root: isString,
  /** The repository's git directory. Absent outside git. */
  git: isOptionalString,
  /** The id of the main worktree. */
  tree: isOptionalString,
  /** Fingerprints: hashes of properties that survive a move of the project directory. */
  marks: optional(isStringArray),
  /** The hash of the remote URL. A fresh clone at the same path is the same project. */
  remote: isOptionalString,
  /** The text of the id file in the git directory. Without it, `marks` identify the project. */
  id: isOptionalString,
})
export type ProjectManifest = Infer<typeof isStoredManifest> & { marks: readonly string[] }

/** `places/<worktree id>.json`: what `/now all` needs to list a worktree without git or the log. */
export const isBookmark = object({
  path: isString,
  at: isTimestamp,
  branch: isOptionalString,
  request: isOptionalString,
  summary: isOptionalString,
  uncommitted: optional(isNumber),
  notedAt: optional(isTimestamp),
  /** The path of the repository's NOW.md, if that holds the thread. Otherwise `branchKey` selects the private one. */
  repoCursor: isOptionalString,
  branchKey: isString,
})
export type Bookmark = Infer<typeof isBookmark>

/** `summary` is the branch's thread, its summary or its last commit's subject. */
const isUnfinishedBranch = object({ branch: isString, at: isTimestamp, summary: isString })
export type UnfinishedBranch = Infer<typeof isUnfinishedBranch>
/** `index/unfinished.json`. `reflogDirectory` has a file for each branch that still exists. */
export const isUnfinishedFile = object({ branches: array(isUnfinishedBranch), reflogDirectory: isOptionalString })

/** A finding, a dead end or a blocker. `endedWith` names the finished thread, so that undo can reopen the note. */
const isScratchNote = object({ at: isTimestamp, text: isString, thread: isOptionalString, endedWith: isOptionalString })
export type ScratchNote = Infer<typeof isScratchNote>
/** `scratch/open.json`. */
export const isScratchFile = object({ notes: array(isScratchNote) })

/**
 * A reverse patch for one file. Each of `parts` is either a removed line or a range of the current lines, so retained text
 * is not copied. `parts` is absent if the file did not exist. `hash` is the hash of the current text.
 */
const isUndoPatch = object({
  path: isString,
  hash: isOptionalString,
  parts: optional(
    array((part): part is string | [start: number, count: number] => isString(part) || array(isNumber)(part)),
  ),
})
export type UndoPatch = Infer<typeof isUndoPatch>

/** `undo/<worktree id>.json`: the last desk change, earlier ones (newest first), and each file's hash as last written. */
export const isUndoFile = object({
  changes: array(isUndoPatch),
  earlier: optional(array(array(isUndoPatch))),
  written: isStringRecord,
})

/** Serializes one of these files with its version key. */
export const serializeVersioned = (value: object, v = 1): string => JSON.stringify({ v, ...value })
