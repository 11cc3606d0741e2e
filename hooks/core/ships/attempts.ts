import { createWordSet, indexByName } from '../../lib/text.ts'
import type { ShipKind } from '../schemas/log.ts'
import type { ShipCommand } from '../schemas/options.ts'
import { findOperands, unwrapCommand } from '../shell/wrappers.ts'
import { CHECK_PATTERNS, type OutputPatterns } from './output-patterns.ts'
import { parseSelection, type TestSelection } from './test-scope.ts'
import { ALL_TEST_PATTERNS, type AttemptKind, TOOLS, type Tool, VALUED_FLAGS } from './tools.ts'

/** An invocation that ships something or passes a check if it succeeds. */
export type Attempt = {
  kind: AttemptKind
  /** The program and its verb, such as `npm test`. */
  label: string
  patterns: OutputPatterns[]
  /** True if a zero exit status alone does not prove success. */
  needsOutput: boolean
  /** True if it runs a project script, whose behavior is unknown. */
  isTask: boolean
  /** The tasks or `make` targets that the attempt stands for. */
  tasks?: string[]
  /** Which tests or files the arguments select. */
  selection?: TestSelection
}

/** Matches a flag with which no tool ships, such as ` --help ` or ` --dry-run `. */
const DRY_RUN_FLAG =
  / (?:-h|--?help|--version(?! v?\d)|-V|--dry-?run(?:=(?!false|none)\S+)?|--dryrun|--list(?:-tests)?|--no-run|--collect-only|--listTests|--showConfig) /
const TASK_RUNNERS = createWordSet(
  'npm pnpm yarn bun deno make gmake ninja just task rake turbo nx lerna composer mise poe invoke mage melos hatch',
)
export const PACKAGE_MANAGERS = createWordSet('npm pnpm yarn bun')
const TASK_PREFIX_WORDS = createWordSet('run run-script task run-many affected workspace workspaces foreach recursive')
/** Built-in subcommands of the task runners, which run no task. */
const BUILTIN_VERBS =
  createWordSet(`install i ci add remove rm uninstall update up upgrade view info show ls list why outdated audit
  init create link pack config help search version whoami require pkg publish`)
const TASK_DRY_RUN_FLAG = / (?:-n|--just-print|--dry(?:=\S+)?|--show|--summary|--tasks|-T|--graph) /
const SHIPPING_SCRIPT = /(?:^|[-_.])(?:tests?|specs?|check|ci|deploy|release|publish|ship)(?:[-_.]|$)/

/** Matches a task name such as `test`, `test:unit` or `e2e-tests`. */
const TEST_TASK =
  /^(?:(?:t|tst|tests?|spec|e2e|vitest|jest|pytest)|test[:_-](?:unit|e2e|int|integration|ci|all|run|once|fast|quick|smoke|api|web|server|client|backend|frontend|cov|coverage)|(?:unit|e2e|integration)[:_-]?tests?)$/
/** Matches a task name such as `lint` or `build:web`, but not `build:watch`. */
/** Matches a task that runs the default suite, such as `test` or `test:ci`, and not a part of it, such as `test:e2e`. */
const DEFAULT_SUITE_TASK = /^(?:t|tst|spec|ci|tests?(?:[:_-](?:ci|all|run|once|cov|coverage))?)$/
const CHECK_TASK = /^(?:build|compile|lint|vet|tsc|types?|check|type-?check)(?:[:_-](?!watch)[\w:-]+)?$/
const TASK_NAME_PATTERNS: Partial<Record<ShipKind, RegExp>> = {
  test: TEST_TASK,
  deploy: /^deploy(?:[:_-](?:prod|production|staging|stage|dev|preview))?$/,
}

const TOOLS_BY_NAME = indexByName(TOOLS)
const VALUED_FLAGS_BY_NAME = indexByName(
  Object.entries(VALUED_FLAGS).map(([names, flags]) => ({ names, flags: createWordSet(flags) })),
)
const getPatternsForKind = (kind: ShipKind): OutputPatterns[] =>
  kind === 'test' ? ALL_TEST_PATTERNS : TOOLS.filter(tool => tool.kind === kind).flatMap(tool => tool.patterns)
/** The ships that a task can produce. Its tool is unknown, so only output that names the action is reliable. */
const TASK_SHIP_KINDS: ShipKind[] = ['test', 'commit', 'push', 'deploy', 'publish']

function matchesTool(tool: Tool, verbs: string, flags: string): boolean {
  return (tool.verb?.test(verbs) ?? true) && (tool.requiredArgs?.test(flags) ?? true)
}

/**
 * Returns the attempts that `tasks` may make. Each needs confirming output unless a task name clearly indicates its
 * kind and `mayBeAbsent` is false.
 */
function buildTaskAttempts(label: string, tasks: string[], args: readonly string[] = []): Attempt[] {
  const mayBeAbsent = args.includes('--if-present')
  const selection = parseSelection(DEFAULT_SUITE_TASK.test(tasks.join()) ? 'test' : tasks.join(), args)
  const mayRelease = tasks.some(task => /deploy|release|publish|ship|push|commit/.test(task))
  const attempts = TASK_SHIP_KINDS.filter(kind => kind === 'test' || mayRelease).map((kind): Attempt => {
    const needsOutput = mayBeAbsent || !tasks.some(task => TASK_NAME_PATTERNS[kind]?.test(task))
    const namedTasks = tasks.filter(task => TASK_NAME_PATTERNS[kind]?.test(task))
    return {
      kind,
      label,
      patterns: getPatternsForKind(kind),
      needsOutput,
      isTask: true,
      selection,
      tasks: needsOutput ? tasks : namedTasks,
    }
  })
  const isCheck = tasks.length > 0 && tasks.every(task => CHECK_TASK.test(task))
  return isCheck
    ? [
        ...attempts,
        { kind: 'check', label, patterns: [CHECK_PATTERNS], needsOutput: mayBeAbsent, isTask: true, selection, tasks },
      ]
    : attempts
}

function detectRunnerAttempts(name: string, args: string[], operands: ReturnType<typeof findOperands>): Attempt[] {
  const taskOperands = operands.filter(({ text }) => !TASK_PREFIX_WORDS.has(text) && !text.includes('='))
  const task = taskOperands[0]
  const isPackageManager = PACKAGE_MANAGERS.has(name)
  const runnerFlags = ` ${args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).join(' ')} `
  const isBuiltinVerb =
    task === operands[0] && BUILTIN_VERBS.has(task?.text ?? '') && (isPackageManager || name === 'composer')
  if (isBuiltinVerb || (!isPackageManager && TASK_DRY_RUN_FLAG.test(runnerFlags))) return []
  if (!task) return isPackageManager ? [] : buildTaskAttempts(name, [])
  // `pnpm vitest run` runs the program of that name.
  if (name !== 'npm' && isPackageManager && TOOLS_BY_NAME.has(task.text)) {
    return detectAttempts(unwrapCommand(args.slice(task.index)).words, [])
  }
  const acceptsMultipleTasks = !isPackageManager && name !== 'just'
  const separatorIndex = args.includes('--') ? args.indexOf('--') : Infinity
  const usedOperands = acceptsMultipleTasks
    ? taskOperands.filter(({ index }) => index < separatorIndex || index === task.index)
    : [task]
  const tasks = usedOperands.map(({ text }) => (name === 'nx' ? text.replace(/^[^:]+:/, '') : text))
  const label = [name, ...operands.filter(({ index }) => index <= task.index).map(({ text }) => text)].join(' ')
  // `yarn workspace web test` is `yarn --workspace web test`.
  const otherArgs = args
    .map(arg => (arg === 'workspace' ? '--workspace' : arg))
    .filter((arg, index) => !TASK_PREFIX_WORDS.has(arg) && !usedOperands.some(operand => operand.index === index))
  return buildTaskAttempts(label, tasks, otherArgs)
}

function detectCustomAttempt(words: string[], { prefix, kind }: ShipCommand): Attempt[] {
  const expectedWords = unwrapCommand(prefix.split(/\s+/)).words
  if (expectedWords.length === 0 || !expectedWords.every((word, index) => words[index] === word)) return []
  return [
    {
      kind,
      label: prefix,
      patterns: getPatternsForKind(kind),
      needsOutput: false,
      isTask: true,
      selection: parseSelection('test', words.slice(expectedWords.length)),
    },
  ]
}

/** Returns the flags of program `name` that take a value. */
export const getValuedFlags = (name: string): Set<string> => VALUED_FLAGS_BY_NAME.get(name)?.[0]?.flags ?? new Set()

/**
 * Joins `args` for flag matching, with a space at each end. Omits arguments that contain whitespace and commit
 * messages, which are never flags.
 */
function joinFlagArguments(args: readonly string[]): string {
  return ` ${args.filter((arg, index) => !/\s/.test(arg) && !/^-a?m$/.test(args[index - 1] ?? '')).join(' ')} `
}

export function isDryRun([name, ...args]: readonly string[]): boolean {
  return DRY_RUN_FLAG.test(name === 'ctest' ? joinFlagArguments(args).replace(' -V ', ' ') : joinFlagArguments(args))
}

/** Returns the attempts that the argv `words` makes. The user's `shipCommands` take precedence over `TOOLS`. */
export function detectAttempts(words: string[], shipCommands: readonly ShipCommand[]): Attempt[] {
  const [name = '', ...args] = words
  const customAttempts = shipCommands.flatMap(command => detectCustomAttempt(words, command))
  const tools = TOOLS_BY_NAME.get(name) ?? []
  const isScript = SHIPPING_SCRIPT.test(name) && name !== 'test'
  if (customAttempts.length + tools.length === 0 && !TASK_RUNNERS.has(name) && !isScript) return []

  if (isDryRun(words)) return []
  if (customAttempts.length > 0) return customAttempts

  const operands = findOperands(args, getValuedFlags(name))
  const flags = joinFlagArguments(args)
  const verbs = operands.map(operand => operand.text.slice(0, 80)).join(' ')
  const matchingTools = tools.filter(tool => matchesTool(tool, verbs, flags))
  if (matchingTools.length === 0 && TASK_RUNNERS.has(name)) return detectRunnerAttempts(name, args, operands)
  if (tools.length === 0) return buildTaskAttempts(name, [name], args)
  return matchingTools
    .filter(tool => !tool.excludedArgs?.test(flags))
    .map(({ kind, verb, requiredArgs, patterns, needsOutput = false }) => {
      const subcommand = verb?.exec(verbs)?.[0].trim() ?? ''
      const selection = parseSelection(
        'test',
        args.filter(arg => !subcommand.split(' ').includes(arg) && !requiredArgs?.test(` ${arg} `)),
      )
      return { kind, label: `${name} ${subcommand}`.trim(), patterns, needsOutput, isTask: false, selection }
    })
}
