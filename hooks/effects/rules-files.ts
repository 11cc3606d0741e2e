import { isFileGuard } from '../core/rules/evaluate.ts'
import { getLiteralPrefix, isAnchoredGlob } from '../core/rules/globs.ts'
import { findQuotationLine } from '../core/rules/quotation.ts'
import { parseSharedRules } from '../core/rules/validate.ts'
import { type Guard, parseRuleStore, type Rule, type RuleStore, SHARED_RULES_FILE } from '../core/schemas/rules.ts'
import { containsPath, getRelativePath, resolvePath } from '../lib/paths.ts'
import { formatCount, removeDuplicates } from '../lib/text.ts'
import { statIfExists } from '../storage/fs/files.ts'
import type { SharedFile } from '../storage/fs/transactions.ts'
import {
  editGlobalRules,
  getGlobalRulesSharedFile,
  getSharedRulesFile,
  readRulesIfChanged,
  readSmallFile,
} from '../storage/rules/rule-files.ts'
import { catchAndReport, reportError } from './errors.ts'
import { updatePreferences } from './preferences.ts'
import { getPreferences, type Runtime } from './runtime.ts'

// Keeps the global rules, the repository's rules and the imported rules' sentences in step with their files.

const MAX_REPORTED_ENTRY_COUNT = 5

function applySharedRules(runtime: Runtime, text: string | undefined): void {
  const { rules: shared = [], errorMessages = [] } = text === undefined ? {} : parseSharedRules(text)
  const { options, rules } = runtime.state
  const isChanged = JSON.stringify(shared) !== JSON.stringify(rules.shared)
  if (isChanged) runtime.dispatch({ type: 'rule/filesRead', contents: { shared } })
  if (!options.enforce || getPreferences(runtime).isOff) return
  if (isChanged && shared.length > 0)
    runtime.host.showLine(
      `Enforcing ${formatCount(shared.length, 'rule')} from ${SHARED_RULES_FILE}. /rule lists them.`,
    )
  for (const message of errorMessages.slice(0, MAX_REPORTED_ENTRY_COUNT)) reportError(runtime, message)
  if (errorMessages.length > MAX_REPORTED_ENTRY_COUNT)
    reportError(
      runtime,
      `${SHARED_RULES_FILE} has ${errorMessages.length - MAX_REPORTED_ENTRY_COUNT} more skipped rules.`,
    )
}

/** Never rejects. */
export async function syncRuleFiles(runtime: Runtime): Promise<void> {
  const { project, dataDirectory } = runtime
  const syncFile = (file: SharedFile, onRead: (text: string | undefined) => void) =>
    catchAndReport(runtime, 'A rules file could not be read', () => readRulesIfChanged(project, file, onRead))
  const globalFile = getGlobalRulesSharedFile(dataDirectory)
  await Promise.all([
    syncFile(getSharedRulesFile(project), text => applySharedRules(runtime, text)),
    syncFile(globalFile, text =>
      runtime.dispatch({ type: 'rule/filesRead', contents: { global: parseRuleStore(globalFile.path, text) } }),
    ),
  ])
}

/** Finds the rules whose sentence has left its file. Does no I/O if no rule has a source. Never rejects. */
export async function syncRuleSources(runtime: Runtime): Promise<void> {
  const { project, host, state } = runtime
  const { global, shared } = state.rules
  const getPath = ({ source }: Rule) => resolvePath(project.root, source?.file ?? '')
  const rules = [
    ...(getPreferences(runtime).importedRules ?? []),
    ...(global.importedRules ?? []),
    ...shared.filter(rule => containsPath(project.root, getPath(rule))),
  ].filter(({ source }) => source)
  if (rules.length === 0) return
  const paths = removeDuplicates(rules.map(getPath))
  const readSources = async () => {
    const texts = await Promise.all(paths.map(path => readSmallFile(host, path)))
    const isPresent = (rule: Rule) => {
      const text = texts[paths.indexOf(getPath(rule))]
      // A shared rule can cite a file that only its author has.
      return text === undefined ? shared.includes(rule) : findQuotationLine(text, rule.text) > 0
    }
    runtime.dispatch({
      type: 'rule/filesRead',
      contents: { removedSentences: rules.filter(rule => !isPresent(rule)).map(({ text }) => text) },
    })
  }
  await catchAndReport(runtime, 'An instruction file could not be read', () =>
    project.fileCache.readIfChanged('rule sources', paths, readSources, rules.map(({ text }) => text).join()),
  )
}

/** Edits the user's global rules if `isGlobal`, or else the project's. */
export async function updateRules(
  runtime: Runtime,
  isGlobal: boolean,
  edit: (store: RuleStore) => Partial<RuleStore>,
): Promise<void> {
  await (isGlobal ? editGlobalRules(runtime.project, runtime.dataDirectory, edit) : updatePreferences(runtime, edit))
  await syncRuleFiles(runtime)
  await syncRuleSources(runtime)
}

/** Returns the shell's directory relative to the root, unless that is the root or `guards` name a path that only the root has. */
export async function findRuleDirectory(
  { host, project: { root } }: Runtime,
  guards: readonly Guard[],
): Promise<string | undefined> {
  const globs = guards.flatMap(guard => (isFileGuard(guard) ? guard.globs : []))
  const directory = globs.length > 0 ? getRelativePath(root, await host.getCwd()) : undefined
  if (!directory) return undefined
  for (const prefix of globs.filter(isAnchoredGlob).map(glob => getLiteralPrefix(glob).split('/')[0]))
    if (
      !(await statIfExists(host, `${root}/${directory}/${prefix}`)) &&
      (await statIfExists(host, `${root}/${prefix}`))
    )
      return undefined
  return directory
}
