import { isFileGuard } from '../core/rules/evaluate.ts'
import { detectOutputChanges } from '../core/rules/file-changes.ts'
import { findForbiddenChange, type LocatedChange } from '../core/rules/file-guards.ts'
import type { ListedRule } from '../core/rules/pinned-rules.ts'
import type { Step } from '../core/shell/steps.ts'
import type { StartedCommand } from '../core/ships/background.ts'
import { parseSteps, READ_ONLY_COMMAND } from '../core/ships/detect.ts'
import { wrapInFence } from '../lib/fence.ts'
import { collapseLines, formatNames, removeDuplicates, truncateText } from '../lib/text.ts'
import { selectEnforcedRules } from '../state/rules.ts'
import { runConcurrently } from '../storage/fs/files.ts'
import { queryGit, type Repo } from '../storage/git/git.ts'
import { EMPTY_TREE } from '../storage/git/snapshot.ts'
import {
  type FileVersions,
  listProtectedPaths,
  readCommittedVersion,
  readFileVersions,
} from '../storage/rules/protected-files.ts'
import { catchAndReport } from './errors.ts'
import { createWorkspace } from './rules-workspace.ts'
import type { Runtime } from './runtime.ts'
import { locateDirectory } from './worktrees.ts'

// Compares the protected files before and after a shell call, which finds what its words do not show.

type Baseline = { repo: Repo; revision: string; versions: FileVersions; rules: readonly ListedRule[] }

const ERROR_DESCRIPTION = 'The protected files could not be compared'
const MAX_COMPARED_COUNT = 100
/** Matches a command with which git replaces files by another revision's. */
const CHECKOUT_COMMAND =
  /^(?:git (?:.* )?(?:checkout|switch|pull|merge|rebase|reset|stash|cherry-pick|revert|worktree)|gh pr checkout)(?: |$)/

const getFileGuards = (rules: readonly ListedRule[]) =>
  rules
    .flatMap(({ guards }) => guards.filter(isFileGuard))
    .filter(guard => guard.type === 'content' || guard.access.some(access => access !== 'stage'))

function mayWrite(call: StartedCommand): boolean {
  const steps = parseSteps(call)
  const isCheckout = ({ words }: Step) => CHECKOUT_COMMAND.test(words.join(' '))
  // A stash moves uncommitted files, which would look like the other steps' changes.
  if (steps.some(step => isCheckout(step) && step.words.includes('stash'))) return false
  return steps.some(
    step => detectOutputChanges(step).length > 0 || !(isCheckout(step) || READ_ONLY_COMMAND.test(step.words.join(' '))),
  )
}

const readRevision = async (repo: Repo): Promise<string> =>
  (await queryGit(repo, ['rev-parse', '-q', '--verify', 'HEAD']))?.trim() ?? EMPTY_TREE

/** Returns undefined, with no I/O, unless a path or content guard exists and `call` may write. Never rejects. */
export async function readBaseline(runtime: Runtime, call: StartedCommand): Promise<Baseline | undefined> {
  if (!call.shell || !runtime.project.git) return undefined
  return catchAndReport(runtime, ERROR_DESCRIPTION, async () => {
    const rules = selectEnforcedRules(runtime.state)
    const guards = getFileGuards(rules)
    if (guards.length === 0 || !mayWrite(call)) return undefined
    const repo = {
      ...runtime.project,
      root: ((await locateDirectory(runtime, call.directory)) ?? runtime.project).root,
    }
    const revision = await readRevision(repo)
    const paths = await listProtectedPaths(repo, revision, guards)
    return paths && { repo, revision, rules, versions: await readFileVersions(repo, paths) }
  })
}

async function findChanges(
  runtime: Runtime,
  { repo, revision: oldRevision, versions, rules }: Baseline,
): Promise<LocatedChange[]> {
  const head = await readRevision(repo)
  // What a checkout or a pull brought is not the call's change. What the call committed is.
  const reflog =
    head === oldRevision ? '' : await queryGit(repo, ['log', '-g', '-n20', '--no-show-signature', '--format=%H %gs'])
  const revision = /^\w+ (?!commit)/m.test(reflog?.split(oldRevision)[0] ?? '') ? head : oldRevision
  const listedPaths = (await listProtectedPaths(repo, revision, getFileGuards(rules))) ?? []
  const current = await readFileVersions(
    repo,
    removeDuplicates([...listedPaths, ...(revision === oldRevision ? versions.keys() : [])]),
  )
  const candidates = [...current].filter(
    ([path, version]) =>
      !runtime.state.rules.reportedPaths.includes(path) &&
      (!versions.has(path) || versions.get(path)?.fingerprint !== version?.fingerprint),
  )
  const changes: LocatedChange[] = []
  await runConcurrently(candidates.slice(0, MAX_COMPARED_COUNT), async ([path, after]) => {
    const before = versions.has(path) ? versions.get(path) : await readCommittedVersion(repo, revision, path)
    if (before === after || (before?.text !== undefined && before.text === after?.text)) return
    const access = before ? (after ? 'modify' : 'delete') : 'create'
    const text = before && before.text === undefined ? undefined : after?.text
    changes.push({ path: `${repo.root}/${path}`, relativePath: path, access, text, replacedText: before?.text ?? '' })
  })
  return changes.sort((first, second) => first.path.localeCompare(second.path))
}

/** Tells the user which protected files have changed since `baseline`. Returns the text for the model, if any. Never rejects. */
export function reportProtectedChanges(runtime: Runtime, baseline: Baseline): Promise<string | undefined> {
  return catchAndReport(runtime, ERROR_DESCRIPTION, async () => {
    const workspace = createWorkspace(runtime, undefined)
    const changes = await findChanges(runtime, baseline)
    const lines: string[] = []
    for (const rule of baseline.rules) {
      const paths = new Set<string>()
      for (const guard of getFileGuards([rule]))
        for (const change of changes)
          if (await findForbiddenChange(workspace, guard, [change])) paths.add(change.relativePath ?? change.path)
      if (paths.size === 0) continue
      runtime.dispatch({ type: 'rule/changesReported', paths: [...paths] })
      lines.push(
        collapseLines(
          `A command changed ${formatNames([...paths], 5)}, which this rule covers: "${truncateText(rule.text, 200)}"`,
        ),
      )
    }
    for (const line of lines) runtime.host.showLine(`${line}. Nothing was reverted.`)
    return lines.length > 0
      ? `nowband compared the working tree after this call. Nothing was reverted, and the user has been told. A generator may be the intended way to change these files.\n${wrapInFence('data', lines.join('\n'))}`
      : undefined
  })
}
