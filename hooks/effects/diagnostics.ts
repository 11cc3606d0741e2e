import { filterByKind } from '../core/schemas/log.ts'
import { DEFAULT_DRIFT_SETTINGS, DEFAULT_OPTIONS } from '../core/schemas/options.ts'
import * as paths from '../core/schemas/paths.ts'
import { formatTable } from '../lib/columns.ts'
import { formatError } from '../lib/errors.ts'
import { parseJsonObject } from '../lib/json.ts'
import { collapseLines, truncateText } from '../lib/text.ts'
import { formatTimestamp, getLastDays } from '../lib/time.ts'
import { resolveDeskDirectory } from '../storage/desk/desk.ts'
import { ignoreNotFound } from '../storage/fs/files.ts'
import { runGit } from '../storage/git/git.ts'
import { findLeftovers, formatStorageSizes } from '../storage/history/health.ts'
import { readDays } from '../storage/log/log.ts'
import { catchAndReport } from './errors.ts'
import { measureLimit } from './meter.ts'
import { flushRecords } from './records.ts'
import { canStoreText, getPreferences, type Runtime } from './runtime.ts'

export async function readVersion({ host }: Runtime): Promise<string> {
  return String(parseJsonObject(await host.read(`${host.pluginRoot}/.claude-plugin/plugin.json`))?.version)
}

function formatSettings(runtime: Runtime): string[] {
  const formatValue = (value: unknown) =>
    truncateText(collapseLines(typeof value === 'string' ? value : JSON.stringify(value)), 80)
  const effectiveSettings: Record<string, unknown> = { ...runtime.state.options, ...runtime.state.files.settings }
  return Object.entries({ ...DEFAULT_OPTIONS, ...DEFAULT_DRIFT_SETTINGS }).map(([key, defaultValue]) => {
    const value = formatValue(effectiveSettings[key])
    const optionSource = value === formatValue(defaultValue) ? 'default' : 'your options'
    const source = runtime.state.files.settings.fromProject.includes(key) ? paths.PROJECT_SETTINGS_FILE : optionSource
    return `${key}: ${value.replace(/^(?:\[\])?$/, 'none')} (${source})`
  })
}

function formatSwitches(runtime: Runtime): string {
  const preferences = getPreferences(runtime)
  const journal = canStoreText(runtime) ? (preferences.isJournalShared ? 'shared' : 'private') : 'off'
  return `nowband ${preferences.isOff ? 'off' : 'on'}, drift ${preferences.isDriftOff ? 'off' : 'on'}, journal ${journal}`
}

async function listRecentErrors(runtime: Runtime): Promise<string[]> {
  const { project } = runtime
  const { now } = runtime.state.session
  const weekRecords = await catchAndReport(runtime, 'The log could not be read', () =>
    readDays(project, getLastDays(now, 7)),
  )
  const loggedErrors = filterByKind(weekRecords ?? [], 'problem')
  const currentErrors = runtime.state.errors.recorded.map(({ text }) => text)
  const earlierErrors = new Map(
    loggedErrors
      .filter(({ text }) => !currentErrors.includes(text))
      .map(({ at, text }) => [text, `${formatTimestamp(at)} ${text}`]),
  )
  const lines = [...earlierErrors.values(), ...currentErrors.map(text => `this session: ${text}`)].slice(-12)
  return lines.length > 0 ? lines : ['none in the last 7 days']
}

async function listUnavailableFeatures({ state, host }: Runtime): Promise<string[]> {
  const tools = await host.listTools()
  return [
    ...state.session.unavailableCommands.map(
      name => `/${name} is taken by another command: ${name === 'now' ? 'rename that one' : `use /now ${name}`}`,
    ),
    ...['desk', 'recall'].flatMap(name =>
      tools.some(tool => tool.name === name) ? [] : `the host refused the tool ${name}`,
    ),
  ]
}

/** Returns the `/now doctor` report. A check that rejects shows its error, and the other checks still run. */
export async function runDiagnostics(runtime: Runtime): Promise<string> {
  const { host, project } = runtime
  await flushRecords(runtime)
  const checks: [string, () => Promise<string | string[]> | string | string[]][] = [
    ['Claude Code', () => host.getVersion()],
    ['Git', async () => (await runGit(project, ['--version'])).trim().replace('git version ', '')],
    [
      'Project',
      async () =>
        project.root + ((await ignoreNotFound(host.stat(project.root))) ? '' : ' (this directory no longer exists)'),
    ],
    [
      'Desk',
      () => [
        `${resolveDeskDirectory(project)} (${project.desk.isInRepo ? 'in the repo' : 'private'})`,
        runtime.state.files.desk.errorMessage ?? '',
      ],
    ],
    ['Records', () => project.recordsDirectory],
    ['Sizes', () => formatStorageSizes(project, runtime.state.session.now)],
    ['Switches', () => formatSwitches(runtime)],
    ['Limit', () => measureLimit(runtime).then(({ tokens, from }) => `${tokens} (${from})`)],
    ['Settings', () => formatSettings(runtime)],
    ['Withheld', () => listUnavailableFeatures(runtime)],
    ['Leftovers', () => findLeftovers(host, runtime.dataDirectory)],
    ['Failures', () => listRecentErrors(runtime)],
  ]
  const rows = checks.map(
    async ([label, runCheck]): Promise<[string, string | string[]]> => [
      label,
      await Promise.resolve(runCheck()).catch(formatError),
    ],
  )
  return `Version ${await readVersion(runtime)}\n${formatTable(await Promise.all(rows))}`
}
