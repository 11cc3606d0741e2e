import type { Desk } from '../core/cursor/desk.ts'
import { applyNoteSteps } from '../core/cursor/note-steps.ts'
import { updateNowFile } from '../core/cursor/threads.ts'
import type { SavedNote } from '../core/handoff/job.ts'
import type { FilesState } from '../state/project-files.ts'
import { editDesk } from '../storage/desk/desk.ts'
import { runCursorChange } from './desk.ts'
import { catchAndReport } from './errors.ts'
import { getCursor, isJournalOff, type Runtime } from './runtime.ts'

/** Returns a string that changes whenever the branch, the thread or its steps change. */
export const getCursorFingerprint = ({ desk }: FilesState): string =>
  JSON.stringify([desk.branchKey, desk.cursor.thread, desk.cursor.steps])

async function setNoteSteps(runtime: Runtime, steps: readonly string[], done: readonly string[]): Promise<void> {
  const { files, session } = runtime.state
  if (files.displacedCursor || files.desk.errorMessage) return
  const applySteps = (desk: Desk) => updateNowFile(desk, document => applyNoteSteps(document, steps, done, session.now))
  await catchAndReport(runtime, "The note's next steps could not be added to yours", () =>
    runCursorChange(runtime, () => editDesk(runtime.project, ['steps'], applySteps, session.now)),
  )
}

/** Sets the cursor's steps to the note's next steps, unless the cursor has changed since the note was requested. */
export async function adoptNoteSteps(runtime: Runtime, { nextSteps, done, cursor }: SavedNote): Promise<void> {
  if (cursor === getCursorFingerprint(runtime.state.files) && !isJournalOff(runtime))
    await setNoteSteps(runtime, nextSteps, done)
}

export async function dropNoteSteps(runtime: Runtime): Promise<void> {
  if (getCursor(runtime).isFromNote) await setNoteSteps(runtime, [], [])
}
