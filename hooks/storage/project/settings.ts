import { createDarkPathMatcher } from '../../core/drift/dark-paths.ts'
import {
  DEFAULT_DRIFT_SETTINGS,
  isDriftSetting,
  parseDriftSettings,
  type Settings,
} from '../../core/schemas/options.ts'
import * as paths from '../../core/schemas/paths.ts'
import { formatError, UserError } from '../../lib/errors.ts'
import { parseJsonObject } from '../../lib/json.ts'
import { stripJsonComments } from '../../packages/index.ts'
import { KIB, readSharedFile } from '../fs/transactions.ts'
import type { Project } from './project.ts'

/** Reads the project file `name`, such as a settings file. Returns undefined if it does not exist. */
export function readProjectFile(project: Project, name: string, maxBytes = 64 * KIB): Promise<string | undefined> {
  return readSharedFile(project, { path: paths.getRepoPath(project, name), limit: maxBytes, root: project.root })
}

/**
 * Accepts comments and trailing commas. Returns an empty object for a missing or blank file. Throws a `UserError` if
 * the content is not a JSON object.
 */
export async function readProjectJson(project: Project, name: string): Promise<Record<string, unknown>> {
  const text = await readProjectFile(project, name)
  const json = parseJsonObject(stripJsonComments(text ?? '', { trailingCommas: true }).trim() || '{}')
  if (!json) throw new UserError(`${name} is not a JSON object, so it is ignored.`)
  return json
}

type ParsedSettings = ReturnType<typeof parseDriftSettings>

function mergeSettings(options: Readonly<Record<string, unknown>>, projectSettings: ParsedSettings): Settings {
  const userSettings = parseDriftSettings(Object.entries(options).filter(([key]) => isDriftSetting(key)))
  const values = { ...DEFAULT_DRIFT_SETTINGS, ...userSettings.values, ...projectSettings.values }
  return {
    ...values,
    isDark: createDarkPathMatcher(values.darkPatterns, values.workPatterns),
    fromProject: Object.keys(projectSettings.values),
    errorMessages: [...userSettings.errorMessages, ...projectSettings.errorMessages],
  }
}

/**
 * Calls `onRead` with `options` overridden by the project's settings file. After a read error, uses only `options` and
 * retries on the next call.
 */
export function readSettingsIfChanged(
  project: Project,
  options: Readonly<Record<string, unknown>>,
  onRead: (settings: Settings) => void,
): Promise<void> {
  const readSettings = async () => {
    const { values, errorMessages } = parseDriftSettings(
      Object.entries(await readProjectJson(project, paths.PROJECT_SETTINGS_FILE)),
    )
    onRead(
      mergeSettings(options, {
        values,
        errorMessages: errorMessages.map(errorMessage => `${paths.PROJECT_SETTINGS_FILE}: ${errorMessage}`),
      }),
    )
  }
  return project.fileCache
    .readIfChanged('settings', [paths.getRepoPath(project, paths.PROJECT_SETTINGS_FILE)], readSettings)
    .catch(error => onRead(mergeSettings(options, { values: {}, errorMessages: [formatError(error)] })))
}
