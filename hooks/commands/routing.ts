import type { CommandRunResult } from 'claude-code'
import type { Runtime } from '../effects/runtime.ts'
import { formatError, UserError } from '../lib/errors.ts'
import { createQueue } from '../lib/queue.ts'
import { collapseLines, removeDuplicates, sanitizeText, truncateText } from '../lib/text.ts'
import { type CommandResult, executeCommand, USER_ERROR_EXIT_CODE } from './execute.ts'
import { validateText } from './input.ts'
import { acceptsText, COMMANDS, type Command, formatUsage, getCommandWords } from './table.ts'

const enqueue = createQueue()

/**
 * Matches arguments that get the usage text instead of being captured: `help`, `ls`, `rm 2`, or a typo such as `dorp
 * 2`.
 */
const HELP_REQUEST_PATTERN =
  /^(?:help|--help|-h|\?|list|ls|show|--json|(?:remove|delete|del|rm|[drop]{4}(?<!drop)) \d+)$/i

export const COMMAND_NAMES = removeDuplicates(COMMANDS.map(command => getCommandWords(command)[0] ?? ''))

export const getCommandGroup = (name: string): Command[] =>
  COMMANDS.filter(command => getCommandWords(command)[0] === name)

export function isOwnCommand({ state }: Runtime, name: string): boolean {
  return COMMAND_NAMES.includes(name) && !state.session.unavailableCommands.includes(name)
}

/**
 * Returns the longest command that matches `name` and `args`, and its argument text. Throws a `UserError` with the
 * usage if none matches or a required argument is missing.
 */
function resolveCommand(name: string, args: string): { command: Command; text: string } {
  const [, firstWord = '', rest = ''] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? []
  // Every command is also a subcommand of /now.
  if (name === 'now' && firstWord !== 'now' && COMMAND_NAMES.includes(firstWord)) return resolveCommand(firstWord, rest)
  const group = getCommandGroup(name)
  const line = `${name} ${args.trim()}`
  if (name !== 'recall' && HELP_REQUEST_PATTERN.test(args.trim()) && !group.some(({ usage }) => usage.startsWith(line)))
    throw new UserError(formatUsage(group))
  for (const command of group.toSorted((left, right) => getCommandWords(right).length - getCommandWords(left).length)) {
    const nameMatch = new RegExp(`^${getCommandWords(command).join('\\s+')}(?:\\s+|$)`, 'i').exec(line)
    if (!nameMatch) continue
    const text = validateText(line.slice(nameMatch[0].length))
    const hasUnexpectedText = text !== '' && !acceptsText(command.usage)
    if (command.argumentPattern?.test(text) === false || hasUnexpectedText) continue
    if (text === '' && command.usage.includes('<')) throw new UserError(formatUsage([command]))
    return { command, text }
  }
  const similarCommands = group.filter(command => getCommandWords(command)[1]?.[0] === firstWord[0]?.toLowerCase())
  const displayedLine = truncateText(collapseLines(line.slice(0, 200)), 50)
  throw new UserError(
    `"/${displayedLine}" is not a command. Nothing was changed; /now help lists them.\n${formatUsage(similarCommands.length > 0 ? similarCommands : group)}`,
  )
}

function routeCommand(runtime: Runtime, name: string, args: string): Promise<CommandResult> | CommandResult {
  try {
    const { command, text } = resolveCommand(name, args)
    // The host runs commands concurrently if they are typed in quick succession.
    return enqueue(runtime, () => executeCommand(runtime, command, () => command.run(runtime, text)))
  } catch (error) {
    return { text: formatError(error), exitCode: USER_ERROR_EXIT_CODE }
  }
}

/** Runs a slash command. Its output is displayed to the user and never sent to the model. */
export async function runCommand(
  runtime: Runtime,
  name: string,
  args: string,
  columns?: number,
): Promise<CommandRunResult> {
  if (columns) runtime.dispatch({ type: 'screen/measured', columns })
  const wasBusy = runtime.state.turns.running !== undefined || runtime.state.session.isCompacting
  const { text, exitCode } = await routeCommand(runtime, name, args)
  if (!wasBusy && !runtime.state.turns.running)
    return text ? { text: sanitizeText(text), isTextDisplayOnly: true, exitCode } : {}
  // Mid-turn, the host would send a command's text to the model.
  for (const line of sanitizeText(text).split('\n')) if (line) runtime.host.showLine(line)
  return {}
}
