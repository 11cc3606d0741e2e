import { saveLogInBackground } from '../effects/records.ts'
import { canStoreText, type Runtime } from '../effects/runtime.ts'
import { addScratchNotes, dropScratchNotes, readOpenScratchNotes } from '../effects/scratch.ts'
import { formatNumberedList } from '../lib/columns.ts'
import { UserError } from '../lib/errors.ts'
import { joinLines, truncateText } from '../lib/text.ts'

/** Adds `text` as a scratch note, or lists the open notes if `text` is empty. */
export async function addNote(runtime: Runtime, text: string): Promise<string> {
  if (text === '') {
    const notes = await readOpenScratchNotes(runtime)
    return notes.length > 0
      ? `Scratch notes. They end with this thread, or with /now note drop <n>.\n${formatNumberedList(notes)}`
      : 'No scratch notes are open. Take one with /now note <text>.'
  }
  await addScratchNotes(runtime, [text])
  saveLogInBackground(runtime)
  return canStoreText(runtime) ? 'Noted.' : 'Noted for this conversation only: the journal is off.'
}

/**
 * Drops the notes that `selector` identifies: a list of numbers, or a substring of exactly one note. Throws a
 * `UserError`, and drops nothing, if any is not found.
 */
export async function dropNotes(runtime: Runtime, selector: string): Promise<string> {
  const notes = await readOpenScratchNotes(runtime)
  const matches = notes.filter(text => text.toLowerCase().includes(selector.toLowerCase()))
  const selected = /^[\d ,]+$/.test(selector)
    ? (selector.match(/\d+/g) ?? []).map(number => notes[Number(number) - 1])
    : [matches.length === 1 ? matches[0] : undefined]
  const texts = selected.filter(text => text !== undefined)
  if (texts.length < Math.max(1, selected.length))
    throw new UserError(
      `"${truncateText(selector, 40)}" names no one scratch note, so nothing was dropped. /now note lists them.`,
    )
  await dropScratchNotes(runtime, texts)
  return joinLines(...texts.map(text => `Dropped: ${text}`))
}
