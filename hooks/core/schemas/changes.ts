import { serializeVersioned } from './project.ts'
import { array, isNumber, isOptionalString, isString, object, parseJson } from './schema.ts'

/** A file's text before and after an edit. Undefined means that the file does not exist. */
export type Change = { path: string; before?: string; after?: string }

/** A lock file's pending changes, and a format 1 undo file. In each, `insert` replaces `before` from `start` to `end`. */
const isChangeFile = object({
  changes: array(
    object({ path: isString, before: isOptionalString, start: isNumber, end: isNumber, insert: isOptionalString }),
  ),
})

/** Returns true if `text` is the result of an interrupted write of `after`, possibly ending inside a character. */
export function isPartialWrite({ before, after = '' }: Change, text: string): boolean {
  return text !== before && text !== after && after.startsWith(text.replace(/\uFFFD+$/, ''))
}

export function serializeChanges(changes: readonly Change[]): string {
  const splices = changes.map(({ path, before, after }) => {
    const end = before?.length ?? 0
    // Store only the suffix of an append: two copies of a day's journal could exceed the host's write limit.
    const start = after?.startsWith(before ?? '') ? end : 0
    return { path, before, start, end, insert: after?.slice(start) }
  })
  return serializeVersioned({ changes: splices })
}

export function parseChanges(json: string | undefined): Change[] {
  return (parseJson(isChangeFile, json)?.changes ?? []).map(({ path, before, start, end, insert }) => {
    const original = before ?? ''
    return {
      path,
      before,
      after: insert === undefined ? undefined : original.slice(0, start) + insert + original.slice(end),
    }
  })
}
