import { millisecondsInDay } from '../../packages/index.ts'
import type { ScratchNote } from '../schemas/project.ts'

export const THREADLESS_NOTE_TTL_DAYS = 7

/**
 * Returns true if `note` is open for `thread`. A note with no thread expires after `THREADLESS_NOTE_TTL_DAYS`, or when
 * a thread is finished.
 */
export function isOpenNote(note: ScratchNote, thread: string | undefined, now: number): boolean {
  const isCurrent =
    note.thread === undefined ? now - note.at < THREADLESS_NOTE_TTL_DAYS * millisecondsInDay : note.thread === thread
  return isCurrent && note.endedWith === undefined
}
