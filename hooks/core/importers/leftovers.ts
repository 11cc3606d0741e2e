import { isObject } from '../../lib/json.ts'
import { truncateText } from '../../lib/text.ts'

/** Matches a plugin id such as `claudhd@marketplace`. */
const REPLACED_PLUGIN_ID = /^(?:claudhd|drift|no-dumb-zone|unsevered-?memory|claude-code-journal|journal)@/i
/** Matches a command that runs a script such as `memory-load.sh` or `journal.py`. */
const REPLACED_PLUGIN_SCRIPT =
  /memory-(?:load|remind|precompact|save|manifest)\.sh|claudhd|no-dumb-zone|unsevered|journal[\w-]*\.py/i

function collectCommands(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(collectCommands)
  if (!isObject(value)) return []
  return typeof value.command === 'string' ? [value.command] : Object.values(value).flatMap(collectCommands)
}

/** Returns a removal instruction for each entry of `settings` that would run one of the five replaced plugins. */
export function findLeftoverSettings(settings: Readonly<Record<string, unknown>>, fileLabel: string): string[] {
  const plugins = Object.entries(isObject(settings.enabledPlugins) ? settings.enabledPlugins : {})
  const findScripts = (key: string) =>
    collectCommands(settings[key])
      .filter(command => REPLACED_PLUGIN_SCRIPT.test(command))
      .map(command => truncateText(command, 100))
  return [
    ...plugins
      .filter(([name, isEnabled]) => isEnabled && REPLACED_PLUGIN_ID.test(name))
      .map(([name]) => `plugin ${name} is on in ${fileLabel}: claude plugin uninstall ${name}`),
    ...findScripts('hooks').map(command => `hook ${command} is in ${fileLabel}: remove its entry`),
    ...findScripts('statusLine').map(command => `status line ${command} is in ${fileLabel}: remove it`),
  ]
}
