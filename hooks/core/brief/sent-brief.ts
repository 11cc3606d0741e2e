import type { NoteRef } from '../schemas/log.ts'

/** The cursor, the pinned rules and the dropped standing instructions (`withdrawn`), as a brief reports them. */
export type BriefSnapshot = { thread?: string; next?: string; rules: readonly string[]; withdrawn: readonly string[] }

/** Why a brief is due. `ahead` means before a compaction for which the host will emit no event. */
export type BriefReason = 'start' | 'handoff' | 'plan' | 'compaction' | 'ahead' | 'earlier session'

/** A message that nowband added to the conversation. If `text` is empty, it only marks a position in the transcript. */
export type SentBrief = {
  messageId: string
  text: string
  reason: BriefReason | 'reminder'
  snapshot: BriefSnapshot
  /** True once the model has responded; from then on, only a compaction or a rewind removes the message. */
  isAcknowledged?: boolean
}

export type LoadedNote = {
  path: string
  text: string
  at: number
  title: string
  /** Undefined for a `NOTES.md`. */
  ref?: NoteRef
  /** The key of the branch on which the note is offered. */
  branch?: string
}
