import type { Cursor } from '../core/cursor/now-file.ts'
import type { Preferences } from '../core/schemas/preferences.ts'
import type { Environment, Host } from '../host.ts'
import { collapseLines } from '../lib/text.ts'
import type { Band } from '../state/band.ts'
import type { Event } from '../state/events.ts'
import { formatHandoffStatus } from '../state/handoff-text.ts'
import type { State } from '../state/root.ts'
import type { Project } from '../storage/project/project.ts'

/** The context of every effect: the host, the open project, the state and `dispatch`. */
export type Runtime = {
  readonly host: Host
  readonly environment: Environment
  /** The directory that holds every project's records. */
  readonly dataDirectory: string
  /** Replaced when the session moves to another working tree. */
  project: Project
  readonly state: State
  /** Derived from the state after each event. */
  readonly band: Band | undefined
  dispatch(event: Event): void
  /** Resolves when the currently running effects have completed. */
  waitForEffects(): Promise<unknown>
}

export const getCursor = ({ state }: Runtime): Cursor => state.files.desk.cursor
export const getHandoffText = ({ state }: Runtime): string =>
  formatHandoffStatus(state.handoff, state.progress.work.note !== undefined)
export const getPreferences = ({ state }: Runtime): Preferences => state.files.preferences

export function isJournalOff(runtime: Runtime): boolean {
  return /^(?:1|true|yes)$/i.test(runtime.environment.journalSkip ?? '') || getPreferences(runtime).isJournalOff
}

/** Whether the text of prompts and replies may be written to disk. */
export const canStoreText = (runtime: Runtime): boolean =>
  !isJournalOff(runtime) && runtime.state.session.isTranscriptSaved !== false

/** Shows `text` in the transcript if there is no band: in a headless session, or with the `band` option off. */
export function notifyUser({ host, state }: Runtime, text: string): void {
  if (text && (!state.session.isInteractive || state.options.band === 'off')) host.showLine(collapseLines(text))
}
