import { parseImportReply } from '../core/rules/import-reply.ts'
import { buildImportRequest, type RuleSource } from '../core/rules/import-request.ts'
import { type ListedRule, rebaseGuards } from '../core/rules/pinned-rules.ts'
import { buildLogArguments, type PastCommit, parseCommitLog } from '../core/rules/replay.ts'
import type { Preferences, ProposedRule } from '../core/schemas/preferences.ts'
import { INSTRUCTION_FILE_NAMES, type Rule } from '../core/schemas/rules.ts'
import { formatError, UserError } from '../lib/errors.ts'
import { getRelativePath, resolvePath } from '../lib/paths.ts'
import { collapseLines, formatCount, getByteLength, removeDuplicates } from '../lib/text.ts'
import { basename } from '../packages/index.ts'
import { selectRules } from '../state/rules.ts'
import { computeShortHash } from '../storage/fs/files.ts'
import { KIB } from '../storage/fs/transactions.ts'
import { queryGit } from '../storage/git/git.ts'
import { readSmallFile } from '../storage/rules/rule-files.ts'
import { catchAndReport } from './errors.ts'
import { updatePreferences } from './preferences.ts'
import { getPreferences, type Runtime } from './runtime.ts'

// `/rule import`: one model request over the instruction files, and the band's offer of it.

const MAX_REQUEST_BYTES = 128 * KIB
/** The user's own instruction file and its imports are `isGlobal`. `directory` is where the file's paths start, if below the root. */
type InstructionFile = RuleSource & { file: string; isGlobal: boolean; directory?: string }

/** Returns the files that apply in the session's directory, the project's own first. */
async function readInstructionFiles({ host, project, dataDirectory }: Runtime): Promise<InstructionFile[]> {
  const userFile = resolvePath(dataDirectory, '../CLAUDE.md')
  const [ancestors, userText] = await Promise.all([
    host.findInstructionFiles(INSTRUCTION_FILE_NAMES),
    readSmallFile(host, userFile),
  ])
  const files = ancestors.toReversed().flatMap(({ dir, parts }) =>
    parts.map(async ({ path, content }) => ({
      file: getRelativePath(project.root, path) ?? path,
      // The host's text lacks comments and front matter, so its line numbers differ.
      text: (await readSmallFile(host, path)) ?? content,
      isGlobal: parts[0]?.path === userFile,
      directory: getRelativePath(project.root, dir),
    })),
  )
  const allFiles = [...(await Promise.all(files)), { file: userFile, text: userText ?? '', isGlobal: true }]
  // CLAUDE.md is often a link to AGENTS.md.
  return allFiles.filter(({ text }, index) => text.trim() && allFiles.findIndex(other => other.text === text) === index)
}

const hashFiles = (files: readonly InstructionFile[]): Promise<string> =>
  computeShortHash(files.map(({ text }) => text).join('\0'))

/** Offers the import in the band, once for each version of the instruction files. Never rejects. */
export async function offerImport(runtime: Runtime): Promise<void> {
  const { options, session } = runtime.state
  if (!session.isInteractive || !options.enforce || options.band === 'off' || getPreferences(runtime).isOff) return
  await catchAndReport(runtime, 'The instruction files could not be read', async () => {
    const files = await readInstructionFiles(runtime)
    const hash = files[0] && (await hashFiles(files))
    if (!hash || getPreferences(runtime).offeredImports?.includes(hash)) return
    runtime.dispatch({ type: 'rule/importOffered', file: basename(files[0]?.file ?? '') })
    await updatePreferences(runtime, preferences => addOfferedImport(preferences, hash))
  })
}

/** Branches and worktrees can have different files, so several versions are remembered. */
const addOfferedImport = ({ offeredImports = [] }: Preferences, hash: string) => ({
  offeredImports: removeDuplicates([...offeredImports, hash]).slice(-20),
})

async function requestReply({ host }: Runtime, sources: readonly RuleSource[]): Promise<string> {
  const result = await host.completeWithSessionModel(buildImportRequest(sources)).catch(error => {
    throw new UserError(`The model could not be asked: ${formatError(error)}. Nothing was changed.`)
  })
  if (result.isAnswered) return result.text
  const cause =
    result.reason === 'api-error'
      ? `The request failed (${result.error})`
      : result.reason === 'aborted'
        ? 'The request timed out or was interrupted'
        : 'The model gave no answer'
  throw new UserError(`${cause}. Nothing was changed.`)
}

export async function readRecentCommits(runtime: Runtime, rules: readonly Rule[]): Promise<PastCommit[]> {
  const hasPatches = rules.some(({ guards }) => guards.some(({ type }) => type === 'content'))
  const output =
    runtime.project.git &&
    (await catchAndReport(runtime, 'The recent commits could not be read', () =>
      queryGit(runtime.project, buildLogArguments(hasPatches)),
    ))
  return parseCommitLog(output ?? '')
}

/** Asks the model, and stores the rules that pass validation as the proposal. `remarks` say what was left out. */
export async function proposeRules(runtime: Runtime): Promise<{ proposal: ProposedRule[]; remarks: string[] }> {
  const allFiles = await readInstructionFiles(runtime)
  const files: InstructionFile[] = []
  const remarks: string[] = []
  for (const file of allFiles)
    if (getByteLength([...files, file].map(({ text }) => text).join('')) <= MAX_REQUEST_BYTES) files.push(file)
    else
      remarks.push(`${file.file} is too large, and was left out: the limit is ${MAX_REQUEST_BYTES / KIB} KiB in all.`)
  const existing = selectRules(runtime.state)
  const getStore = ({ scope }: ListedRule) =>
    scope === 'global' ? runtime.state.rules.global : getPreferences(runtime)
  const unguarded = existing.filter(
    rule => rule.isPinned && rule.guards.length === 0 && !Object.hasOwn(getStore(rule).guards, rule.text),
  )
  const sources = [
    ...files,
    ...(unguarded.length > 0 ? [{ text: unguarded.map(({ text }) => collapseLines(text)).join('\n') }] : []),
  ]
  if (sources.length === 0)
    throw new UserError(
      `${remarks.join('\n') || 'There is no CLAUDE.md or AGENTS.md here, and no pinned rule without a guard.'} Nothing was changed.`,
    )
  const { rules, discardReasons } = await parseImportReply(await requestReply(runtime, sources), sources)
  const proposal = rules.flatMap((rule): ProposedRule | [] => {
    if (existing.some(({ text, guards }) => text === rule.text && guards.length > 0)) return []
    const file = files.find(({ file }) => file === rule.source?.file)
    const pinned = file ? undefined : unguarded.find(({ text }) => collapseLines(text) === rule.text)
    return {
      rule: { ...rule, text: pinned?.text ?? rule.text, guards: rebaseGuards(rule.guards, file?.directory) },
      isGlobal: file?.isGlobal ?? pinned?.scope === 'global',
    }
  })
  if (proposal.length < rules.length)
    remarks.push(`Already enforced: ${formatCount(rules.length - proposal.length, 'rule')}.`)
  for (const [reason, group] of Map.groupBy(discardReasons, String))
    remarks.push(`Discarded ${formatCount(group.length, 'rule')}: ${reason}.`)
  const hash = await hashFiles(allFiles)
  await updatePreferences(runtime, preferences => ({ proposedRules: proposal, ...addOfferedImport(preferences, hash) }))
  runtime.dispatch({ type: 'rule/importOffered', file: undefined })
  return { proposal, remarks }
}
