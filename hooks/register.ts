import type { EngineInterface, Register } from 'claude-code'
import { handleBoardKey, runBoardAction } from './commands/board.ts'
import { pressBandButton } from './commands/buttons.ts'
import { getCompletions } from './commands/completion.ts'
import { getToolSpecs, runTool } from './commands/model-tools.ts'
import { registerCommands } from './commands/registration.ts'
import { isOwnCommand, runCommand } from './commands/routing.ts'
import { handleCompaction, removeReviewFromSummary } from './effects/compaction.ts'
import { consumeSessionTitle } from './effects/note-offer.ts'
import { addCommandContext } from './effects/prompt-context.ts'
import { buildTranscriptMessage, handleMessage, handlePrompt, handleToolResultMessage } from './effects/prompts.ts'
import { checkToolCall } from './effects/rules.ts'
import type { Runtime } from './effects/runtime.ts'
import {
  endConversation,
  handleCompactCommand,
  handleRewind,
  handleSettingsCommand,
  refreshBand,
  startInteractiveMode,
  startSession,
} from './effects/session.ts'
import { briefSubagent } from './effects/subagents.ts'
import { recordTopic } from './effects/summary.ts'
import { endAgent, handleToolCall } from './effects/tool-calls.ts'
import { endTurn } from './effects/turns.ts'
import type { Host } from './host.ts'
import { isClearPending } from './state/handoff.ts'
import { drawBand } from './ui/band-view.tsx'
import { drawBoard } from './ui/board-view.tsx'
import { drawOutput } from './ui/output-view.tsx'

export const register: Register = (on, options) => {
  /** Undefined until the session starts, and permanently if the host is too old. */
  let runtime: Runtime | undefined
  /** Awaited by input handlers, because a terminal accepts input before the session has started. */
  let startupPromise: Promise<Runtime | undefined> | undefined
  /** The tool names that nowband handles. Excludes any name that another plugin's tool already has. */
  let ownToolNames: string[] = []

  // The session and its conversations.
  on('session.start', async ($, e, next) => {
    startupPromise = startSession(createHost($), options, e.isInteractive || e.surface !== null, registerCommands)
    runtime = await startupPromise
    // Signals to the Cowork package's hooks that the mod replaces them.
    if (runtime) await $.env.set('NOWBAND_MOD', '1')
    // The screen may have been rendered before `runtime` existed.
    if (runtime?.band) $.ui.invalidate('ui.render')
    return next(e)
  })
  on('session.attach', (_, e, next) => {
    if (runtime && !runtime.state.session.isInteractive) startInteractiveMode(runtime)
    return next(e)
  })
  on('session.load', async (_, e, next) => {
    const result = await next(e)
    if (runtime && e.id !== undefined && e.messages && result.skip === undefined) await handleRewind(runtime)
    return result
  })
  on('session.end', async (_, e, next) => {
    if (runtime) await endConversation(runtime, e)
    return next(e)
  })

  // Turns.
  on('prompt.edit', { text: '' }, (_, e, next) => {
    if (runtime) refreshBand(runtime)
    return next(e)
  })
  on('prompt.submit', async (_, e, next) => {
    const activeRuntime = runtime ?? (await startupPromise)
    return activeRuntime
      ? handlePrompt(activeRuntime, e, async () => next(await addCommandContext(activeRuntime, e)))
      : next(e)
  })
  on('session.append', { door: ['prompt', 'delivery', 'command'] }, async (_, e, next) => {
    const result = await next(e)
    if (runtime && e.agentId === undefined) await handleMessage(runtime, e)
    return result
  })
  on('session.append', { door: 'tool-result', message: { content: { type: 'text' } } }, (_, e, next) => {
    if (runtime) handleToolResultMessage(runtime, e)
    return next(e)
  })
  on('session.append', { door: 'notice', message: { name: 'away_summary' } }, (_, e, next) => {
    if (runtime) recordTopic(runtime, 'recap', buildTranscriptMessage(e).texts.join(' '))
    return next(e)
  })
  on('command.run', { command: 'recap' }, async (_, e, next) => {
    const result = await next(e)
    // Without an answer in the conversation, the text is the host's remark that there is nothing to recap.
    if (runtime?.state.session.hasAnswer && result.text && !result.exitCode) recordTopic(runtime, 'recap', result.text)
    return result
  })
  on('turn.start', async (_, e, next) => {
    if (e.agentId === undefined) runtime?.dispatch({ type: 'turn/started' })
    else if (runtime) await briefSubagent(runtime, e.agentId)
    return next(e)
  })
  on('tool.call', (_, e, next) => (runtime ? handleToolCall(runtime, e, () => next(e)) : next(e)))
  on(
    'tool.check',
    { tool: ['Bash', 'PowerShell', 'Monitor', 'Edit', 'Write', 'MultiEdit', 'NotebookEdit'] },
    async (_, e, next) => {
      const hostResult = await next(e)
      return runtime ? checkToolCall(runtime, e, hostResult, next.origin.plugin === 'engine') : hostResult
    },
  )
  on('turn.complete', async (_, e, next) => {
    if (runtime && e.agentId === undefined) await endTurn(runtime, e)
    if (runtime && e.agentId !== undefined) endAgent(runtime, e.agentId)
    return next(e)
  })

  // Commands, and the model's tools.
  on(
    'command.run',
    {
      command: [
        'now',
        'idea',
        'quick',
        'roadmap',
        'decide',
        'shipped',
        'rule',
        'handoff',
        'ndz',
        'journal',
        'recall',
        'drift',
      ],
    },
    async (_, e, next) => {
      const activeRuntime = runtime ?? (await startupPromise)
      return activeRuntime && isOwnCommand(activeRuntime, e.command)
        ? runCommand(activeRuntime, e.command, e.args, e.presentation?.columns)
        : next(e)
    },
  )
  // Until `/now` is registered, autocomplete picks `commands/now.md`, rather than a command that starts a model turn.
  on('command.run', { command: 'nowband:now' }, async (_, e, next) => {
    const activeRuntime = runtime ?? (await startupPromise)
    return activeRuntime ? runCommand(activeRuntime, 'now', e.args, e.presentation?.columns) : next(e)
  })
  on('command.run', { command: 'compact' }, (_, e, next) =>
    runtime ? handleCompactCommand(runtime, () => next(e)) : next(e),
  )
  on('command.run', { command: ['autocompact', 'config', 'model'] }, (_, e, next) =>
    runtime ? handleSettingsCommand(runtime, () => next(e)) : next(e),
  )
  on('prompt.autocomplete', { text: /^\/(?:now|roadmap|rule|drift|ndz|journal) [\w -]{1,30}$/ }, async (_, e, next) => {
    const { suggestions } = await next(e)
    return { suggestions: [...suggestions, ...(runtime ? getCompletions(runtime, e) : [])] }
  })
  // Registering the tools instead would start an MCP server, which is slow.
  on('tool.list', async (_, e, next) => {
    const [toolList, activeRuntime] = await Promise.all([next(e), runtime ?? startupPromise])
    if (!toolList.value || !activeRuntime) return toolList
    const ownTools = getToolSpecs().filter(({ name }) => !toolList.value.some(other => other.name === name))
    ownToolNames = ownTools.map(({ name }) => name)
    return { value: [...toolList.value, ...ownTools] }
  })
  on('tool.call', { tool: /^(?:desk|recall)$/ }, (_, e, next) =>
    runtime && ownToolNames.includes(e.tool) ? runTool(runtime, e) : next(e),
  )

  // The band, command output and the board.
  on('ui.render', { component: 'AbovePrompt' }, ($, e, next) => {
    const activeRuntime = runtime
    if (!activeRuntime?.band || e.props.hasSurvey) return next(e)
    return drawBand($.ui.resolve(e), activeRuntime.band, e.props.bodyColumns, button =>
      pressBandButton(activeRuntime, button),
    )
  })
  on('ui.render', { component: 'CommandOutput' }, ($, e, next) =>
    runtime && isOwnCommand(runtime, e.props.command)
      ? drawOutput($.ui.resolve(e), e.props.text, e.viewport?.columns)
      : next(e),
  )
  on('ui.render', { component: 'Pane', requestId: 'nowband-board' }, ($, e, next) => {
    const activeRuntime = runtime
    if (!activeRuntime?.state.board) return next(e)
    return drawBoard(
      $.ui.resolve(e),
      activeRuntime.state.board,
      {
        columns: e.props.bodyColumns,
        rows: e.props.scroll.bodyRows,
        isFocused: e.props.isFocused,
        isFull: e.props.placement === 'full',
      },
      action => runBoardAction(activeRuntime, action),
    )
  })
  on('ui.key', { requestId: 'nowband-board' }, (_, e, next) => (runtime && handleBoardKey(runtime, e) ? {} : next(e)))
  on('ui.scroll', { requestId: 'nowband-board' }, async (_, e, next) => {
    if (!runtime?.state.board) return next(e)
    await runBoardAction(runtime, { type: 'step', by: e.by })
    return {}
  })
  on('ui.key', { component: 'Prompt', key: 'escape' }, (_, e, next) => {
    if (runtime && !runtime.state.turns.running && isClearPending(runtime.state.handoff.phase))
      runtime.dispatch({ type: 'handoff/cancelled' })
    return next(e)
  })
  on('ui.close', { id: 'nowband-board' }, (_, e, next) => {
    runtime?.dispatch({ type: 'board/closed' })
    return next(e)
  })

  // Company accounts do not receive these events. There, a session gets no title and a pickup may be one request late.
  on('session.compact', (_, e, next) =>
    runtime && e.agentId === undefined ? handleCompaction(runtime, e, next) : next(e),
  )
  on('session.append', { door: 'compaction', message: { type: 'user' } }, (_, e, next) =>
    next(removeReviewFromSummary(e)),
  )
  on('classic.UserPromptSubmit', async (_, e, next) => {
    runtime?.dispatch({ type: 'compaction/eventsDetected' })
    const result = await next(e)
    const sessionTitle = runtime && consumeSessionTitle(runtime, e.session_title)
    return sessionTitle ? { ...result, sessionTitle } : result
  })
}

function createHost($: EngineInterface): Host {
  return {
    pluginRoot: $.plugin.root,
    getVersion: async () => (await $.session.version()).version,
    getEnvironment: async () => {
      const [home, userProfile, configDir, limit, journalSkip] = await Promise.all([
        $.env.get('HOME'),
        $.env.get('USERPROFILE'),
        $.env.get('CLAUDE_CONFIG_DIR'),
        $.env.get('NDZ_LIMIT'),
        $.env.get('JOURNAL_SKIP'),
      ])
      return { home, userProfile, configDir, limit, journalSkip }
    },
    readSettings: source => $.settings.read({ source }),
    registerCommand: command => $.command.register(command),
    listTools: () => $.tool.list(),

    now: () => $.clock.now(),
    after: (delayMs, callback) => $.clock.after(delayMs, callback),
    waitUntil: task => $.session.waitUntil(task),

    read: (path, range) => $.fs.read(path, { ...range, as: 'text' }),
    readBase64: async (path, range) => (await $.fs.read(path, { ...range, as: 'bytes' })).base64,
    write: (path, text) => $.fs.write(path, text),
    writeIfVersion: async (path, text, ifVersion) =>
      text === undefined
        ? (await $.fs.remove(path, { ifVersion })).isDeleted
        : (await $.fs.write(path, text, { ifVersion })).isSet,
    rename: (from, to) => $.fs.rename(from, to),
    remove: path => $.fs.remove(path),
    list: path => $.fs.list(path),
    stat: path => $.fs.stat(path),
    resolve: path => $.fs.stat(path, { resolve: true }),
    spawn: request => $.process.spawn(request),
    findInstructionFiles: names => $.fs.ancestors({ names }),
    detectRepository: path => $.vcs.detect({ path }),

    getSessionId: () => $.session.id(),
    getSessionRoot: () => $.session.root(),
    getCwd: () => $.session.cwd(),
    getSessionInfo: () => $.session.info(),
    listTasks: async () => {
      const call = await $.tool.call({ tool: 'TaskList' })
      return call.isError ? [] : (call.result?.tasks ?? [])
    },
    listAgents: () => $.agent.list(),
    getContextUsage: async () => {
      const { context, promptCache, rateLimits } = await $.session.usage()
      return { ...context, cache: promptCache, planUsage: rateLimits }
    },
    getContextBreakdown: async () => (await $.session.usage({ breakdown: 'summary' })).context,
    readTranscriptState: async () => {
      const [answered, anchor, storedHistory] = await Promise.all([
        $.state.get({ plugin: 'nowband', key: 'answered' }),
        $.state.get({ plugin: 'nowband', key: 'anchor' }),
        $.state.get({ plugin: 'nowband', key: 'words' }),
      ])
      return { answered: answered.value, anchor: anchor.value, words: storedHistory.value }
    },
    writeTranscriptState: ({ answered, anchor, words: storedHistory }) => {
      if (answered) return $.state.set({ plugin: 'nowband', key: 'answered' }, answered, { lasts: 'transcript' })
      if (anchor) return $.state.set({ plugin: 'nowband', key: 'anchor' }, anchor, { lasts: 'transcript' })
      return $.state.set({ plugin: 'nowband', key: 'words' }, storedHistory, { lasts: 'transcript' })
    },
    // No message has this name, so the result is an empty array regardless of the conversation's length.
    hasMessage: async after => Array.isArray(await $.session.messages({ after, name: 'nowband.none' })),
    redact: text => $.session.redact(text),

    append: (text, agentId) =>
      $.session.append({ agentId, message: { type: 'user', content: [{ type: 'text', text }] } }),
    appendMarker: () => $.session.append({ message: { type: 'system', name: 'nowband.mark', content: [] } }),
    fork: (prompt, signal) => $.model.fork({ prompt }, { signal }),
    completeWithSmallModel: prompt => $.model.complete({ model: 'haiku', prompt, maxTokens: 100, timeoutMs: 20_000 }),
    completeWithSessionModel: async prompt =>
      $.model.complete({ model: await $.session.model(), prompt, maxTokens: 20_000, timeoutMs: 300_000 }),
    submit: text => $.prompt.submit({ text }),
    runCommand: command => $.command.run({ command }),

    showLine: line => $.ui.log(line),
    redraw: () => $.ui.invalidate('ui.render'),
    openPane: pane => $.ui.open(pane),
    hasPane: async () => (await $.ui.panes()).length > 0,
    focus: (requestId, key) => $.ui.focus({ requestId, key }),
    closePane: id => $.ui.close({ id }),
    readDraft: async () => (await $.prompt.read()).text,
    setDraft: text => $.prompt.fill({ text }),
    suggest: text => $.prompt.suggest({ text }),
  }
}
