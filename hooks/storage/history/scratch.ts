import { THREADLESS_NOTE_TTL_DAYS } from '../../core/cursor/scratch.ts'
import * as paths from '../../core/schemas/paths.ts'
import { isScratchFile, type ScratchNote, serializeVersioned } from '../../core/schemas/project.ts'
import { parseJson } from '../../core/schemas/schema.ts'
import { UserError } from '../../lib/errors.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { formatDay, formatTimestamp, parseTimestamp } from '../../lib/time.ts'
import { subDays } from '../../packages/index.ts'
import { readTail, type Store } from '../fs/files.ts'
import { KIB, MIB, readSharedFile, updateSharedFiles } from '../fs/transactions.ts'

// The monthly files contain every scratch note, for /recall. open.json contains the latest notes and their threads.

const MAX_OPEN_NOTE_COUNT = 200

const getOpenNotesFile = (store: Store) => ({ path: paths.getOpenScratchFile(store), limit: 3 * MIB })

/** Reads the latest notes from the monthly files, without threads. This is the fallback if open.json does not exist. */
async function readRecentNotes(store: Store, now: number): Promise<ScratchNote[]> {
  const files = removeDuplicates(
    [subDays(now, THREADLESS_NOTE_TTL_DAYS), now].map(at => paths.getScratchMonthFile(store, formatDay(at))),
  )
  const tails = await Promise.all(files.map(file => readTail(store.host, file, 16 * KIB)))
  return Array.from(tails.join('\n').matchAll(/^- (\S{10} \d\d:\d\d) (.+)$/gm), ([, timestamp = '', note = '']) => ({
    at: parseTimestamp(timestamp) ?? 0,
    text: note,
  }))
}

function parseScratchNotes(store: Store, json: string): readonly ScratchNote[] {
  const file = parseJson(isScratchFile, json)
  if (!file) throw new UserError(`${paths.getOpenScratchFile(store)} is damaged. Delete it; /recall keeps the notes.`)
  return file.notes
}

/** Returns the open scratch notes, oldest first. Throws a `UserError` if open.json is corrupt. */
export async function readScratchNotes(store: Store, now: number): Promise<readonly ScratchNote[]> {
  const json = await readSharedFile(store, getOpenNotesFile(store))
  return json === undefined ? readRecentNotes(store, now) : parseScratchNotes(store, json)
}

/** Applies `edit` to the open notes, then appends `newNotes` to them and to the monthly file. */
export async function changeScratchNotes(
  store: Store,
  now: number,
  edit: (notes: readonly ScratchNote[]) => readonly ScratchNote[],
  newNotes: readonly ScratchNote[] = [],
): Promise<void> {
  const currentNotes = await readScratchNotes(store, now)
  if (currentNotes.length + newNotes.length === 0) return
  const monthFile = { path: paths.getScratchMonthFile(store, formatDay(now)), limit: 3 * MIB }
  await updateSharedFiles(store, [monthFile, getOpenNotesFile(store)], ([monthText, json]) => {
    const notes = [...edit(json === undefined ? currentNotes : parseScratchNotes(store, json)), ...newNotes].slice(
      -MAX_OPEN_NOTE_COUNT,
    )
    const lines = newNotes.map(note => `- ${formatTimestamp(note.at)} ${note.text}\n`).join('')
    return [lines ? (monthText ?? '') + lines : monthText, serializeVersioned({ notes })]
  })
}
