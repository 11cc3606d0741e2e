import type { Preferences } from '../core/schemas/preferences.ts'
import { formatError } from '../lib/errors.ts'
import { hasTranscript } from '../storage/history/transcripts.ts'
import { stripUserText } from '../storage/log/strip-text.ts'
import { editPreferences, readPreferencesIfChanged } from '../storage/project/preferences.ts'
import { readSettingsIfChanged } from '../storage/project/settings.ts'
import { catchAndReport, reportError } from './errors.ts'
import { getPreferences, type Runtime } from './runtime.ts'
import { enqueueRecord } from './scheduler.ts'

/** Applies the changes in `preferences`, whichever session made them. */
function applyPreferences(runtime: Runtime, preferences: Preferences): void {
  const { log, journal, reflogs, openedAt } = runtime.project
  const previous = getPreferences(runtime)
  runtime.dispatch({ type: 'preferences/read', preferences })
  if (preferences.isJournalOff && !previous.isJournalOff) log.rewritePending(stripUserText)
  if (preferences.isOff && !previous.isOff) log.rewritePending(() => undefined)
  if (previous.isOff && !preferences.isOff)
    enqueueRecord(runtime, 'New commits could not be read', () => reflogs.startReading(Infinity))
  if (!preferences.isJournalShared) journal.pendingSharedLines.clear()
  if (preferences.forgotAt <= Math.max(previous.forgotAt, openedAt)) return
  log.rewritePending(stripUserText)
  journal.recordsByDay.clear()
  journal.pendingSharedLines.clear()
  runtime.dispatch({ type: 'history/erased', at: preferences.forgotAt })
}

export async function syncPreferences(runtime: Runtime): Promise<void> {
  await readPreferencesIfChanged(runtime.project, preferences => applyPreferences(runtime, preferences)).catch(
    error => {
      // The unreadable file may disable recording, so assume that it does.
      applyPreferences(runtime, { ...getPreferences(runtime), isJournalOff: true })
      reportError(runtime, formatError(error))
    },
  )
}

export async function updatePreferences(
  runtime: Runtime,
  edit: (preferences: Preferences) => Partial<Preferences>,
): Promise<void> {
  await editPreferences(runtime.project, edit)
  await syncPreferences(runtime)
}

export function syncSettings(runtime: Runtime): Promise<void> {
  return readSettingsIfChanged(runtime.project, runtime.state.options, settings => {
    runtime.dispatch({ type: 'settings/read', settings })
    for (const errorMessage of settings.errorMessages) reportError(runtime, errorMessage)
  })
}

/** The maximum time that the first turn's record waits for Claude Code to write its transcript. */
const TRANSCRIPT_TIMEOUT_MS = 750

/**
 * Checks that Claude Code saves a transcript. If it does not, nowband stores no user text either. Call it only after a
 * prompt has been sent.
 */
export async function checkTranscriptSaved(runtime: Runtime): Promise<void> {
  const { isTranscriptSaved } = runtime.state.session
  if (isTranscriptSaved) return
  const timeoutMs = isTranscriptSaved === undefined ? TRANSCRIPT_TIMEOUT_MS : 0
  const isSaved =
    (await catchAndReport(runtime, 'The transcript could not be found', () =>
      hasTranscript(runtime.host, timeoutMs),
    )) ?? false
  runtime.dispatch({ type: 'transcript/checked', isSaved })
  if (!isSaved) runtime.project.log.rewritePending(stripUserText)
}
