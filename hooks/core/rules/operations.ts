import type { ShipCommand } from '../schemas/options.ts'
import type { Operation } from '../schemas/rules.ts'
import type { Step } from '../shell/steps.ts'
import { detectAttempts } from '../ships/attempts.ts'
import { getCommandFlags, getCommandOperands } from './commands.ts'

// Which operations a step may perform, from its words alone. branches.ts resolves what they change.

/** Matches a command that adds a named package, such as `npm install zod`. */
const ADD_DEPENDENCY_COMMAND =
  /^(?:(?:npm|pnpm|bun) (?:i|install|add)|(?:yarn|deno|uv|poetry|pdm|rye|pixi|cargo|bundle|(?:dart|flutter) pub) add|(?:pip[\d.]*|uv pip|pipenv|conda|mamba|gem|expo) install|go get|composer require|dotnet (?:add(?: \S+)? package|package add)) (?![./]|\S+\.(?:txt|ya?ml|lock)(?: |$))\S/
/** Matches `npm pkg set dependencies.zod=^4`, and Swift's equivalent. */
const EDIT_MANIFEST_COMMAND =
  /^(?:(?:npm|pnpm|bun pm) pkg set (?:\S+ )*\w*[dD]ependencies[.[]|swift package add-dependency |go mod edit -require)/
const NO_NEW_DEPENDENCY_FLAG = /^(?:-g|--global|-r|--requirement|-e|--editable|-U|--upgrade|-u)$/
const SCRIPT_NAME_PATTERNS: Partial<Record<string, RegExp>> = {
  deploy: /(?:^| )deploy(?:[:_-](?:prod|production|staging|stage|dev|preview|web|app|api|site))?(?:\.\w+)?$/,
  publish: /(?:^| )(?:publish|release)(?:\.\w+)?$/,
}

/** Matches a merge through a forge's command or its API, such as `gh api -X PUT repos/a/b/pulls/4/merge`. */
const MERGE_PULL_REQUEST_COMMAND =
  /^(?:gh pr|glab mr) (?:merge|accept)\b(?!.*--disable-auto)|^(?:gh|glab|curl) (?=.*(?:-X|--method|--request)[ =]?PUT\b).*\/(?:pulls|merge_requests)\/[^/ ]+\/merge\b|^gh api graphql .*\bmergePullRequest\b/is

function detectGitOperations(words: string[]): Operation[] {
  const [verb = '', argument = 'push', ref] = getCommandOperands(words)
  const flags = getCommandFlags(words)
  const hasFlag = (pattern: RegExp) => flags.some(flag => pattern.test(flag))
  // Aborting or continuing a merge or rebase that is in progress starts no new operation.
  if (hasFlag(/^--(?:abort|quit|continue|skip|edit-todo|show-current-patch)$/)) return []
  const isRebase =
    verb === 'rebase' || (verb === 'pull' && hasFlag(/^(?:-r|--rebase)$/) && !words.includes('--rebase=false'))
  const isForced = hasFlag(/^(?:-f|--force|--force-with-lease|--mirror)$/) || words.some(word => /^\+\S/.test(word))
  const operations: (Operation | false)[] = [
    (verb === 'commit' || (/^(?:revert|cherry-pick)$/.test(verb) && !hasFlag(/^(?:-n|--no-commit)$/))) && 'commit',
    verb === 'commit' && hasFlag(/^--amend$/) && 'amend',
    verb === 'push' && 'push',
    verb === 'push' && isForced && 'forcePush',
    (verb === 'merge' || (verb === 'pull' && ref !== undefined && !isRebase)) && 'merge',
    isRebase && 'rebase',
    verb === 'reset' && hasFlag(/^--hard$/) && 'hardReset',
    verb === 'stash' && !/^(?:list|show|pop|apply|drop|clear|branch|create|store)$/.test(argument) && 'stash',
  ]
  return operations.filter(operation => operation !== false)
}

/** Returns `production` or `staging` if `step` mentions that environment, or else ''. */
export function parseEnvironment({ wrappers }: Step): string {
  const name = /(?<![a-z])(prod|production|staging|stage)(?![a-z])/i.exec(wrappers[0]?.join(' ') ?? '')?.[1] ?? ''
  return name && (/^prod/i.test(name) ? 'production' : 'staging')
}

export function detectOperations({ words }: Step, shipCommands: readonly ShipCommand[]): (Operation | 'test')[] {
  if (words[0] === 'git') return detectGitOperations(words)
  const line = words.join(' ').slice(0, 2000)
  const addsDependency =
    ADD_DEPENDENCY_COMMAND.test(`${words[0]} ${getCommandOperands(words).join(' ')}`) &&
    !getCommandFlags(words).some(flag => NO_NEW_DEPENDENCY_FLAG.test(flag))
  if (addsDependency || EDIT_MANIFEST_COMMAND.test(line)) return ['addDependency']
  if (MERGE_PULL_REQUEST_COMMAND.test(line)) return ['merge', 'mergePullRequest']
  return detectAttempts(words, shipCommands).flatMap(({ kind, label, needsOutput, isTask }) => {
    // A project script counts as an operation only if its name clearly indicates that operation.
    const isUnclear =
      isTask && needsOutput && !(kind === 'test' ? /test|check|ci\b/ : SCRIPT_NAME_PATTERNS[kind])?.test(label)
    return kind === 'check' || isUnclear ? [] : kind === 'pr' ? 'openPullRequest' : kind
  })
}
