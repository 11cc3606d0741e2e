import type { AtLimit } from '../schemas/options.ts'

/** The action after the note is saved: clear, offer `/clear`, clear and continue, or none. */
export type HandoffAction = 'clear' | 'offer' | 'continue' | 'stay'

/** A request to write a note. `reason` explains why `action` is only `offer`. */
export type HandoffJob = { action: HandoffAction; focus: string; reason?: string }

export type SavedNote = {
  path: string
  nextSteps: readonly string[]
  done: readonly string[]
  hasQuestions: boolean
  /** The cursor's state when the note was started. Absent once a later turn has superseded the note. */
  cursor?: string
}

/** The context usage and the status at the end of a turn. */
export type LimitCheck = {
  isOver: boolean
  wasInitiallyOver: boolean
  /** True if the context has doubled since the first response. */
  hasDoubled?: boolean
  wasInterrupted: boolean
  atLimit: AtLimit
}
