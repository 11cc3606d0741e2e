import type { SessionEndInput, ToolCallResult, TurnCompleteInput } from 'claude-code'
import { registerCommands } from '../../../hooks/commands/registration.ts'
import { runCommand } from '../../../hooks/commands/routing.ts'
import { handleMessage, handlePrompt } from '../../../hooks/effects/prompts.ts'
import type { Runtime } from '../../../hooks/effects/runtime.ts'
import { endConversation, startSession } from '../../../hooks/effects/session.ts'
import { handleToolCall } from '../../../hooks/effects/tool-calls.ts'
import { endTurn } from '../../../hooks/effects/turns.ts'
import { MemoryHost } from './memory-host.ts'

/** Runs nowband on a `MemoryHost`, and emits events in the same order as the real host. */
export class MemorySession extends MemoryHost {
  runtime!: Runtime

  async start({ isInteractive = true, options = {} } = {}): Promise<this> {
    const runtime = await this.machine.runUntilIdle(startSession(this.host, options, isInteractive, registerCommands))
    if (!runtime) throw new Error(this.shownLines.join('\n'))
    this.runtime = runtime
    this.onCommand = () => this.end('clear')
    return this
  }

  /** The text of every message that the model has received. */
  get conversation(): string {
    return [...this.messages.values()].join('\n')
  }

  async startCommand(line: string): Promise<string> {
    const [, name = '', args = ''] = /^\/(\S+) ?(.*)$/s.exec(line) ?? []
    return (await runCommand(this.runtime, name, args)).text ?? ''
  }

  /** Runs `line` and all the work that it starts to completion, and returns its output. */
  runCommand(line: string): Promise<string> {
    return this.machine.runUntilIdle(this.startCommand(line))
  }

  async runJsonCommand(command: string) {
    return JSON.parse(await this.runCommand(`${command} --json`))
  }

  /** Submits `text`. If `drop` is set, another plugin drops the prompt with that reason. */
  submit(text: string, drop?: string): Promise<unknown> {
    return handlePrompt(this.runtime, { text, origin: { kind: 'composer' }, wait: false }, async () =>
      drop ? { drop } : { text },
    )
  }

  /** Submits `text` and runs its turn. Returns the conversation as of the turn's first request. */
  async runTurn(text: string, runTools?: () => Promise<unknown>, answer = 'Done.'): Promise<string> {
    await this.machine.runUntilIdle(this.submit(text))
    const uuid = crypto.randomUUID()
    this.messages.set(uuid, text)
    const message = { type: 'user' as const, content: [{ type: 'text' as const, text }] }
    await this.machine.runUntilIdle(
      handleMessage(this.runtime, { door: 'prompt', origin: { kind: 'composer' }, uuid, message }),
    )
    const { conversation } = this
    this.runtime.dispatch({ type: 'turn/started' })
    this.tokens ??= 20_000
    await runTools?.()
    await this.machine.runUntilIdle(
      endTurn(this.runtime, { reason: 'answer', answer, isAborted: false } as TurnCompleteInput),
    )
    return conversation
  }

  async callTool(tool: string, input: Record<string, unknown>, outcome: object = { result: {} }): Promise<void> {
    const call = { tool, tool_use_id: crypto.randomUUID(), ...input }
    const path = input.file_path
    if (typeof path === 'string' && !this.machine.files.has(path)) this.machine.write(path, '')
    await this.machine.runUntilIdle(handleToolCall(this.runtime, call, async () => outcome as ToolCallResult))
  }

  /** Ends the conversation, and switches to a new, empty one. */
  async end(reason: SessionEndInput['reason']): Promise<void> {
    await endConversation(this.runtime, { reason } as SessionEndInput)
    Object.assign(this, {
      id: crypto.randomUUID(),
      messages: new Map(),
      transcriptState: {},
      tokens: undefined,
      cache: undefined,
    })
  }
}
