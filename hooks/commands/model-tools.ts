import type { ToolInfo } from 'claude-code'
import { formatHarvestedLine } from '../core/cursor/ideas.ts'
import { addIdeaLines, parseMove } from '../core/cursor/items.ts'
import { LISTS } from '../core/schemas/markdown.ts'
import { changeDesk, maskModelText } from '../effects/desk.ts'
import { initializeRepoDesk } from '../effects/init.ts'
import { searchHistory } from '../effects/journal.ts'
import { DESK_TOOL, formatDeskForModel } from '../effects/prompt-context.ts'
import type { Runtime } from '../effects/runtime.ts'
import type { ToolCall } from '../effects/tool-calls.ts'
import { UserError } from '../lib/errors.ts'
import { wrapInFence } from '../lib/fence.ts'
import { sanitizeText } from '../lib/text.ts'
import { applyMove } from './desk.ts'
import { type CommandReply, executeCommand } from './execute.ts'
import { validateText } from './input.ts'
import * as scratch from './scratch.ts'
import { acceptsText, COMMANDS } from './table.ts'

export function getToolSpecs(): ToolInfo[] {
  const commands = COMMANDS.filter(command => command.action)
  const deskTool = {
    name: DESK_TOOL,
    description: [
      "Reads and changes the user's nowband desk. It needs no permission. Actions:",
      'read: The thread, its steps and every list',
      ...commands.map(
        ({ action, usage, summary }) =>
          `${action}${acceptsText(usage) ? ' (text)' : ''}: ${summary.replace(/; bare.*/, '')}`,
      ),
      'init: Moves the desk into the repo, once the user has said yes to /nowband:init',
      'tick (list, item): Marks an item done',
      'drop (list, item): Drops an item, or a scratch note',
      'move (list, item, to, and text to reword it): Moves an item to another list, or: park, up, down',
      'Start a note with "dead end:", "finding:" or "blocker:".',
    ].join('\n'),
    searchHint: 'cursor, thread, next step, ideas, quick fixes, roadmap, decisions, scratch notes',
    inputSchema: {
      type: 'object',
      properties: {
        action: {
          type: 'string',
          enum: ['read', ...commands.map(({ action }) => action), 'init', 'tick', 'drop', 'move'],
        },
        text: { type: 'string' },
        list: { type: 'string', enum: [...Object.keys(LISTS), 'notes'] },
        item: {
          type: 'string',
          description: 'Words that only this item holds. Its number works too, but numbers shift.',
        },
        to: { type: 'string' },
        from: { type: 'string', description: 'For a harvested idea: the YYYY-MM-DD that it was said.' },
      },
      required: ['action'],
    },
  }
  const recallTool = {
    name: 'recall',
    description:
      "Searches this project's journal, handoff notes, decisions, ideas and scratch notes. Use it to learn whether something was already tried or decided.",
    searchHint: 'history, already tried, dead ends, past decisions',
    isReadOnly: true as const,
    inputSchema: {
      type: 'object',
      properties: { query: { type: 'string', description: 'A few distinctive words.' } },
      required: ['query'],
    },
  }
  return [deskTool, recallTool].map(tool => ({ ...tool, mcp: false, isDeferred: true }))
}

const readArgument = (call: ToolCall, name: string): string => validateText(String(call[name] ?? ''))

async function runDeskTool(runtime: Runtime, call: ToolCall): Promise<CommandReply> {
  const action = readArgument(call, 'action')
  if (action === 'read') return formatDeskForModel(runtime, ['queue', 'quick', 'ideas', 'roadmap', 'later'])
  if (action === 'init') {
    if (runtime.state.turns.isInitProposed) return initializeRepoDesk(runtime)
    throw new UserError('Nothing was written. Ask the user and end your turn, or have them run /now init.')
  }
  if (call.list === 'notes' && /^(?:list|tick|drop)$/.test(action))
    return action === 'list' ? scratch.addNote(runtime, '') : scratch.dropNotes(runtime, readArgument(call, 'item'))
  const { displacedCursor } = runtime.state.files
  const isStepAction = ['next', 'then', 'done', 'finish'].includes(action) || [call.list, call.to].includes('steps')
  if (displacedCursor && isStepAction)
    throw new UserError(
      `Another session has started a different thread on this branch, so the steps are not this conversation's. Go on with "${displacedCursor.thread}".`,
    )
  const text = await maskModelText(runtime, readArgument(call, 'text'))
  const to = { tick: 'done', drop: 'drop', move: readArgument(call, 'to') }[action]
  if (typeof to === 'string')
    return applyMove(runtime, {
      ...parseMove(readArgument(call, 'list'), readArgument(call, 'item'), to),
      text: text || undefined,
    })
  const command = COMMANDS.find(candidate => candidate.action === action)
  if (!command) throw new UserError(`There is no action "${action}".`)
  const argument = action === 'list' ? readArgument(call, 'list') || text : text
  if (argument === '' && acceptsText(command.usage)) throw new UserError(`The action "${action}" needs a text.`)
  const from = /^\d{4}-\d\d-\d\d$/.exec(readArgument(call, 'from'))?.[0]
  if (action !== 'idea' || !from) return (command.runForModel ?? command.run)(runtime, argument)
  const line = formatHarvestedLine(text, from, runtime.state.session.now)
  await changeDesk(runtime, ['ideas'], desk => addIdeaLines(desk, [line]))
  return `Idea captured: ${text}`
}

function runRecallTool(runtime: Runtime, call: ToolCall): Promise<string> {
  const query = readArgument(call, 'query')
  if (query === '') throw new UserError('recall needs a query.')
  return searchHistory(runtime, query)
}

/** Runs a `desk` or `recall` call. Returns the fenced output as `result`, or the error message as `deny`. */
export async function runTool(runtime: Runtime, call: ToolCall): Promise<{ result: string } | { deny: string }> {
  const isDesk = call.tool === DESK_TOOL
  // Side questions and handoff note requests run as forks. The host denies them every tool, but only after this hook.
  if (isDesk && call.agentId !== undefined && !(await runtime.host.listAgents()).some(({ id }) => id === call.agentId))
    return { deny: 'A side question or other fork cannot use the desk.' }
  const { text, exitCode } = await executeCommand(runtime, {}, () =>
    (isDesk ? runDeskTool : runRecallTool)(runtime, call),
  )
  if (exitCode === 0) return { result: wrapInFence('data', text) }
  if (isDesk) runtime.dispatch({ type: 'desk/callFailed' })
  return { deny: sanitizeText(text) }
}
