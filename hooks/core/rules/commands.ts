import { createWordSet } from '../../lib/text.ts'
import type { Step } from '../shell/steps.ts'
import { tokenizeScript } from '../shell/tokenizer.ts'
import { findOperands, getProgramName, unwrapCommand } from '../shell/wrappers.ts'
import { getValuedFlags, isDryRun, PACKAGE_MANAGERS } from '../ships/attempts.ts'
import { matchesWildcard } from './patterns.ts'

// Matches the steps of a command line against the commands that rules name.

/** A program and its arguments. A pattern of only flags matches any program that receives them. */
export type Argv = readonly string[]

export const formatArgv = (words: Argv): string =>
  words.map(word => (/[\s'"]/.test(word) ? JSON.stringify(word) : word)).join(' ')

const parsedPatterns = new Map<string, Argv>()
const parsePattern = (pattern: string): Argv =>
  parsedPatterns.getOrInsertComputed(pattern, () => tokenizeScript(pattern).tokens.map(({ text }) => text))

/** Subcommands that a rule against a whole program does not forbid, because they only query it. */
const READ_ONLY_VERBS = createWordSet(
  'view info show ls list why outdated search help version whoami freeze ps images root bin prefix get',
)
/** Programs whose arguments are plain text, even if they resemble flags. */
const TEXT_ARGUMENT_PROGRAMS = createWordSet('echo printf grep egrep rg ag man which type')
/** Programs to which `SHORT_FLAGS` applies. In others, the same letters have different meanings. */
const SHORT_FLAG_PROGRAMS = createWordSet('git rm mv cp docker docker-compose')
const SHORT_FLAGS: Record<string, string> = { '--force': '-f', '--recursive': '-r', '-R': '-r', '--volumes': '-v' }

export function getCommandOperands([name = '', ...args]: Argv): string[] {
  return findOperands(args, getValuedFlags(name)).map(({ text }) => text)
}

/**
 * Returns a command's flags, with clusters split (`-rf` into `-r` and `-f`). Flag values, such as a commit message, are
 * excluded.
 */
export function getCommandFlags([name = '', ...args]: Argv): string[] {
  const valuedFlags = getValuedFlags(name)
  return args
    .filter((arg, index) => /^-\S/.test(arg) && !/\s/.test(arg) && !valuedFlags.has(args[index - 1] ?? ''))
    .flatMap(flag =>
      /^-[a-zA-Z]{2,4}$/.test(flag) ? [...flag.slice(1)].map(letter => `-${letter}`) : flag.replace(/=.*/, ''),
    )
}

type NormalizedCommand = { name: string; operands: string[]; flags: string[] }
const normalizedCommands = new WeakMap<Argv, NormalizedCommand>()
const normalizeCommand = (words: Argv): NormalizedCommand =>
  normalizedCommands.getOrInsertComputed(words, buildNormalizedCommand)

function buildNormalizedCommand(words: Argv): NormalizedCommand {
  const name = getProgramName(words[0] ?? '')
    .replace(/^pip[\d.]+$/, 'pip')
    .toLowerCase()
  const argv = [name, ...words.slice(1)]
  const operands = getCommandOperands(argv).map(word => (word === 'i' ? 'install' : word))
  const flags = getCommandFlags(argv).map(
    flag => (SHORT_FLAG_PROGRAMS.has(name) && SHORT_FLAGS[flag]) || (flag.length > 2 ? flag.toLowerCase() : flag),
  )
  if (name === 'docker-compose') return { name: 'docker', operands: ['compose', ...operands], flags }
  const skipsHooks = name === 'git' && operands[0] === 'commit' && flags.includes('-n')
  return {
    name,
    operands: PACKAGE_MANAGERS.has(name) && operands[0] === 'run' && operands[1] ? operands.slice(1) : operands,
    flags: skipsHooks ? [...flags, '--no-verify'] : flags,
  }
}

export function isDryRunStep({ words }: Step): boolean {
  const [name = ''] = words
  const [verb = ''] = getCommandOperands(words)
  const hasShortDryRunFlag =
    /^(?:g?make|rsync|just)$/.test(name) || (name === 'git' && /^(?:push|clean|rm|mv|add)$/.test(verb))
  return (
    isDryRun(words) ||
    (hasShortDryRunFlag && getCommandFlags(words).includes('-n')) ||
    words.some(word => /^-whatif$/i.test(word))
  )
}

/** Returns the step's argv as typed and after each wrapper is removed. `yarn prisma` also yields `prisma`. */
function getCommandVariants({ words, wrappers }: Step): Argv[] {
  const [name = '', firstArgument = ''] = words
  const runsPackageBinary = PACKAGE_MANAGERS.has(name) && name !== 'npm' && !PACKAGE_MANAGERS.has(firstArgument)
  return [...wrappers, ...(runsPackageBinary ? [words.slice(firstArgument === 'run' ? 2 : 1)] : [])].filter(
    variant => variant.length > 0,
  )
}

/** Matches a command as the user typed it in a sentence: its operands come first, and its flags anywhere. */
function matchesTypedCommand(expected: Argv, actual: Argv): boolean {
  const isAnyProgram = expected[0]?.startsWith('-') === true
  const rule = normalizeCommand(isAnyProgram ? [actual[0] ?? '', ...expected] : expected)
  const call = normalizeCommand(actual)
  // Docker's `-f` names a file.
  if (isAnyProgram && call.name === 'docker') return actual.includes(expected[0] ?? '')
  if (isAnyProgram ? TEXT_ARGUMENT_PROGRAMS.has(call.name) : rule.name !== call.name) return false
  if (expected.length === 1 && !isAnyProgram) {
    const [verb = ''] = call.operands
    const hasSubcommands = /^(?:npm|pnpm|yarn|bun|pip|conda|poetry|docker|brew)$/.test(call.name)
    // A rule that names only `docker-compose` does not match `docker compose`.
    if (rule.operands.length > 0) return getProgramName(actual[0] ?? '') === expected[0]
    return !(
      hasSubcommands &&
      (READ_ONLY_VERBS.has(verb === 'config' ? (call.operands[1] ?? '') : verb) || actual[1] === '-v')
    )
  }
  return (
    rule.operands.every(
      (word, index) => word === '*' || word.replace(/(?<=.)\/$/, '') === call.operands[index]?.replace(/(?<=.)\/$/, ''),
    ) && rule.flags.every(flag => call.flags.includes(flag))
  )
}

const getBareName = (word = ''): string => word.replace(/^.*[/\\]|\.(?:exe|cmd|bat)$/gi, '').toLowerCase()

/** Returns the arguments without a commit message, with `--flag=value` as two words and without a leading `./`. */
const splitArguments = (argv: Argv): string[] =>
  argv
    .slice(1)
    .filter((_, index) => argv[0] !== 'git' || !/^(?:-[a-z]*m|--message)$/.test(argv[index] ?? ''))
    .flatMap(word => (/^-[^\s=]+=/.test(word) ? word.split(/=(.*)/s, 2) : word.replace(/^\.\/(?=.)|(?<=.)\/$/g, '')))

/** Matches a program and words that follow it in order. A flag may be anywhere, and in a cluster. */
function matchesWordSequence(pattern: Argv, actual: Argv): boolean {
  const program = pattern[0]?.startsWith('-') ? '*' : getBareName(pattern[0])
  const call = normalizeCommand(actual)
  const isProgram =
    matchesWildcard(program, getBareName(actual[0])) ||
    program === getProgramName(actual[0] ?? '').replace('python', '')
  if (!isProgram || (program === '*' && TEXT_ARGUMENT_PROGRAMS.has(call.name))) return false
  const expected = splitArguments(pattern[0]?.startsWith('-') ? ['*', ...pattern] : pattern)
  const args = splitArguments(actual)
  const operands = expected.filter(word => !word.startsWith('-'))
  // `git stash push` is no `git push`.
  if (
    program === 'git' &&
    /^[a-z]/.test(expected[0] ?? '') &&
    !matchesWildcard(expected[0] ?? '', call.operands[0] ?? '')
  )
    return false
  // `npm run test` and `npm test` are the same command, as are `npm i` and `npm install`.
  const isPackageManager = PACKAGE_MANAGERS.has(program)
  if (isPackageManager && operands[0] === 'run' && operands[1] === call.operands[0]) operands.shift()
  const matchesOperand = (word: string, arg: string) =>
    !arg.startsWith('-') && (matchesWildcard(word, arg) || (isPackageManager && word === 'install' && arg === 'i'))
  const hasFlag = (flag: string) =>
    args.some(arg => matchesWildcard(flag, arg)) ||
    (!flag.includes('*') &&
      normalizeCommand([call.name, flag]).flags.every(part => call.flags.includes(part)) &&
      flag.length > 1)
  let position = 0
  const isFoundNext = (word: string) => {
    position = args.findIndex((arg, index) => index >= position && matchesOperand(word, arg)) + 1
    return position > 0
  }
  return expected.every(word => !word.startsWith('-') || hasFlag(word)) && operands.every(isFoundNext)
}

type MatchOptions = { isTyped?: boolean; isBare?: boolean }

/** Returns `argv` without a runner such as `npx` or `uv run`. `sudo` is significant. */
const stripRunner = (argv: Argv): Argv =>
  /^(?:npx|bunx|pnpx|python[\d.]*|bundle|php|pnpm|uv|poetry)$/.test(argv[0] ?? '')
    ? unwrapCommand([...argv]).words
    : argv

/** Returns true if `step` runs `pattern` at any level of its wrappers. */
export function matchesCommand(step: Step, pattern: string, { isTyped, isBare }: MatchOptions = {}): boolean {
  const expected = isTyped ? stripRunner(parsePattern(pattern)) : parsePattern(pattern)
  return getCommandVariants(step).some(
    actual =>
      (isTyped ? matchesTypedCommand : matchesWordSequence)(expected, actual) &&
      (!isBare || normalizeCommand(actual).operands.length === normalizeCommand(expected).operands.length),
  )
}

/** A command that a sentence recommends must be the outermost one, under the same name: `python3` is not `python`. */
export function isExcepted(step: Step, { except, isTyped }: MatchOptions & { except?: readonly string[] }): boolean {
  const outermost = step.wrappers[0] ?? []
  return (except ?? []).some(pattern =>
    isTyped && !pattern.startsWith('-')
      ? getBareName(outermost[0]) === getBareName(parsePattern(pattern)[0]) &&
        matchesTypedCommand(parsePattern(pattern), outermost)
      : matchesCommand(step, pattern, { isTyped }),
  )
}

/** Returns true if `step` runs the `command` that a precondition names, with or without its runner. */
export const runsRequiredCommand = (step: Step, command: string): boolean =>
  !isDryRunStep(step) &&
  (matchesCommand(step, command) || matchesCommand(step, formatArgv(stripRunner(parsePattern(command)))))
