import * as paths from '../../core/schemas/paths.ts'
import { type Preferences, parsePreferences, serializePreferences } from '../../core/schemas/preferences.ts'
import type { Store } from '../fs/files.ts'
import { readIfExists } from '../fs/files.ts'
import { MIB, readSharedFile, type SharedFile, updateSharedFiles } from '../fs/transactions.ts'
import type { Project } from './project.ts'

const getPreferencesSharedFile = (store: Store): SharedFile => ({ path: paths.getPreferencesFile(store), limit: MIB })

export function readPreferencesIfChanged(project: Project, onRead: (preferences: Preferences) => void): Promise<void> {
  const file = getPreferencesSharedFile(project)
  return project.fileCache.readIfChanged('preferences', [file.path], async () =>
    onRead(parsePreferences(file.path, await readSharedFile(project, file))),
  )
}

export async function editPreferences(
  store: Store,
  edit: (preferences: Preferences) => Partial<Preferences>,
): Promise<void> {
  const file = getPreferencesSharedFile(store)
  await updateSharedFiles(store, [file], ([text]) => {
    const preferences = parsePreferences(file.path, text)
    return [serializePreferences({ ...preferences, ...edit(preferences) })]
  })
}

/** Keeps `/now off` and `/journal off` in force for a new project at a path where another project had them. */
export async function inheritSwitches(project: Project): Promise<void> {
  for (const recordsDirectory of project.predecessors) {
    const path = paths.getPreferencesFile({ recordsDirectory })
    const { isOff, isJournalOff } = parsePreferences(path, await readIfExists(project.host, path))
    if (isOff || isJournalOff)
      await editPreferences(project, () => ({ ...(isOff && { isOff }), ...(isJournalOff && { isJournalOff }) }))
  }
}
