import { isOpenNote } from '../core/cursor/scratch.ts'
import { UserError } from '../lib/errors.ts'
import { removeDuplicates } from '../lib/text.ts'
import { getConversationCursor } from '../state/project-files.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { changeScratchNotes, readScratchNotes } from '../storage/history/scratch.ts'
import { addRecord } from './records.ts'
import { canStoreText, type Runtime } from './runtime.ts'

const MAX_NOTE_LENGTH = 10_000

/** Returns `thread` masked, as it appears in records, or undefined if that is empty. */
export async function maskThreadName(
  runtime: Runtime,
  thread = getConversationCursor(runtime.state.files).thread,
): Promise<string | undefined> {
  return (await maskLine(runtime.project, thread ?? '')) || undefined
}

/**
 * Adds scratch notes to the active thread. With the journal off they stay in memory, in the conversation's work. Throws
 * a `UserError` if masking fails.
 */
export async function addScratchNotes(runtime: Runtime, texts: readonly string[]): Promise<void> {
  const at = runtime.state.session.now
  const thread = await maskThreadName(runtime)
  const maskedTexts = await Promise.all(texts.map(text => maskLine(runtime.project, text, MAX_NOTE_LENGTH)))
  if (maskedTexts.includes('')) throw new UserError('The note was not saved, because secrets could not be masked.')
  const newNotes = maskedTexts.map(text => ({ at, text, thread }))
  if (canStoreText(runtime)) await changeScratchNotes(runtime.project, at, notes => notes, newNotes)
  for (const text of maskedTexts) addRecord(runtime, { kind: 'scratch', text, thread })
}

/** Returns the active thread's open scratch notes, oldest first. */
export async function readOpenScratchNotes(runtime: Runtime, includeUnsaved = true): Promise<string[]> {
  const { now } = runtime.state.session
  const [saved, thread] = await Promise.all([readScratchNotes(runtime.project, now), maskThreadName(runtime)])
  const unsaved = runtime.state.progress.work.scratch.filter(({ isUnsaved }) => isUnsaved && includeUnsaved)
  return removeDuplicates([...saved, ...unsaved].flatMap(note => (isOpenNote(note, thread, now) ? note.text : [])))
}

export async function dropScratchNotes(runtime: Runtime, texts: readonly string[]): Promise<void> {
  const { now } = runtime.state.session
  const thread = await maskThreadName(runtime)
  await changeScratchNotes(runtime.project, now, notes =>
    notes.filter(note => !(texts.includes(note.text) && isOpenNote(note, thread, now))),
  )
  runtime.dispatch({ type: 'scratch/dropped', texts })
}

export async function endScratchNotes(runtime: Runtime, finishedThread: string): Promise<void> {
  const { now } = runtime.state.session
  const endedWith = await maskThreadName(runtime, finishedThread)
  await changeScratchNotes(runtime.project, now, notes =>
    notes.map(note => (isOpenNote(note, endedWith, now) ? { ...note, endedWith } : note)),
  )
}

/** Reopens the active thread's scratch notes, after finishing that thread has been undone. */
export async function reopenScratchNotes(runtime: Runtime): Promise<void> {
  const thread = await maskThreadName(runtime)
  await changeScratchNotes(runtime.project, runtime.state.session.now, notes =>
    notes.map(note => (note.endedWith === thread ? { ...note, endedWith: undefined } : note)),
  )
}
