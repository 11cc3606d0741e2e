// Drives the plugin through `register(on, options)` and Claude Code's `$` API only, so it names nothing internal.
import { dirname, resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { HOME_DIRECTORY, type SimulatedMachine, SimulatedRepository } from './simulated-machine.ts'

type Payload = Record<string, unknown>
type Next = (event: Payload) => Promise<Payload>
type Handler = (engine: object, event: Payload, next: Next) => Promise<Payload>
type Hook = { eventName: string; matcher: unknown; handler: Handler }
type ByteRange = { offset?: number; length?: number; as?: string }
type Message = { uuid: string; text: string }

/** What Claude Code stores for one conversation. `state` holds the `$.state` values by key. */
export type Transcript = { sessionId: string; messageIds: string[]; state: Payload }
export type SessionOptions = { root: string; options?: Payload; isInteractive?: boolean; transcript?: Transcript }

const PLUGIN_ROOT = '/plugin'
const USAGE = { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 }

/** Bundles the entry point, because Node's type stripping cannot load the `.tsx` files that it imports. */
async function importPlugin(): Promise<{ register(on: (...args: never[]) => void, options: Payload): void }> {
  const { outputFiles } = await build({
    entryPoints: [resolve(dirname(fileURLToPath(import.meta.url)), '../../../hooks/register.ts')],
    bundle: true,
    write: false,
    format: 'esm',
    logLevel: 'error',
    footer: { js: '//# sourceURL=nowband-bundle.js' },
    plugins: [
      {
        name: 'external packages',
        setup: ({ onResolve }) =>
          onResolve({ filter: /node_modules/ }, ({ resolveDir, path }) => ({
            path: pathToFileURL(resolve(resolveDir, path)).href,
            external: true,
          })),
      },
    ],
  })
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0]?.contents ?? []).toString('base64')}`)
}

const plugin = await importPlugin()

/** Returns true if `value` satisfies a hook's `matcher`. An array on either side matches if any element does. */
function matchesEvent(matcher: unknown, value: unknown): boolean {
  if (Array.isArray(matcher)) return matcher.some(element => matchesEvent(element, value))
  if (Array.isArray(value)) return value.some(element => matchesEvent(matcher, element))
  if (matcher instanceof RegExp) return matcher.test(String(value))
  if (typeof matcher !== 'object' || matcher === null) return matcher === value
  return Object.entries(matcher).every(([key, nested]) => matchesEvent(nested, (value as Payload | undefined)?.[key]))
}

function createFileSystemApi(machine: SimulatedMachine): object {
  const getFile = (method: string, path: string) => {
    const file = machine.files.get(path)
    if (!file) throw new Error(`$.fs.${method}(${path}) failed: ENOENT`)
    return file
  }
  const listNames = (directory: string) => [
    ...new Set(machine.listPaths(`${directory}/`).flatMap(path => path.slice(directory.length + 1).split('/', 1))),
  ]
  const statPath = (path: string) => {
    if (!machine.files.has(path) && listNames(path).length > 0)
      return { kind: 'dir', size: 0, mtimeMs: 0, isLink: false, realPath: path }
    const { text, version, mtimeMs } = getFile('stat', path)
    return { kind: 'file', size: Buffer.byteLength(text), mtimeMs, version, isLink: false, realPath: path }
  }
  const hasVersion = (path: string, version: number | undefined) =>
    version === undefined || version === (machine.files.get(path)?.version ?? 0)
  return {
    stat: async (path: string) => statPath(path),
    list: async (directory: string) =>
      listNames(directory).map(name => ({ name, ...statPath(`${directory}/${name}`) })),
    read: async (path: string, { offset = 0, length = Infinity, as }: ByteRange = {}) => {
      const bytes = Buffer.from(getFile('read', path).text).subarray(offset, offset + length)
      return as === 'bytes' ? { base64: bytes.toString('base64') } : bytes.toString()
    },
    write: async (path: string, text: string, { ifVersion }: { ifVersion?: number } = {}) => {
      if (machine.blockedPathSuffix && path.endsWith(machine.blockedPathSuffix)) await new Promise(() => {})
      const isSet = hasVersion(path, ifVersion)
      if (isSet) machine.writeFile(path, text)
      return { isSet }
    },
    remove: async (path: string, { ifVersion }: { ifVersion?: number } = {}) => {
      if (ifVersion === undefined) getFile('remove', path)
      const isDeleted = hasVersion(path, ifVersion)
      if (isDeleted) machine.files.delete(path)
      return { isDeleted }
    },
    rename: async (source: string, target: string) => {
      machine.files.set(target, getFile('rename', source))
      machine.files.delete(source)
    },
  }
}

/** One Claude Code process with the plugin loaded. Every input and output is appended to `trace`. */
export class SimulatedSession {
  transcript: Transcript
  /** The model's reply to the next `$.model.fork`. Undefined makes the request fail. */
  forkReply: string | undefined
  contextTokens = 20_000
  private readonly machine: SimulatedMachine
  private readonly trace: string[]
  private readonly settings: SessionOptions
  private readonly hooks: Hook[] = []
  private readonly engine: object
  private toolCallCount = 0
  private messageCount = 0

  constructor(machine: SimulatedMachine, trace: string[], settings: SessionOptions) {
    this.machine = machine
    this.trace = trace
    this.settings = settings
    this.transcript = structuredClone(settings.transcript) ?? this.createTranscript()
    this.engine = this.createEngine()
    const subscribe = (eventName: string, ...args: unknown[]) =>
      this.hooks.push({ eventName, handler: args.pop() as Handler, matcher: args[0] ?? {} })
    plugin.register(subscribe, settings.options ?? {})
  }

  get transcriptPath(): string {
    const slug = this.settings.root.replaceAll('/', '-')
    return `${HOME_DIRECTORY}/.claude/projects/${slug}/${this.transcript.sessionId}.jsonl`
  }

  async start(): Promise<this> {
    const { root, isInteractive = true } = this.settings
    this.appendTrace(`session start: ${this.transcript.sessionId} in ${root}`)
    await this.emitStep('session.start', { isInteractive, surface: null })
    return this
  }

  async exit(): Promise<void> {
    await this.emitStep('session.end', { reason: 'prompt_input_exit' })
  }

  /** Runs `line`, such as `/now start Retries`, and returns its output. */
  async runCommand(line: string): Promise<string> {
    const [command, ...args] = line.slice(1).split(' ')
    this.appendTrace(`command: ${line}`)
    const { text = '', exitCode } = await this.emitStep('command.run', { command, args: args.join(' ') })
    this.appendTrace(`output (exit code ${exitCode})`, line.endsWith('--json') ? JSON.parse(String(text)) : text)
    return String(text)
  }

  async runCommands(...lines: string[]): Promise<void> {
    for (const line of lines) await this.runCommand(line)
  }

  /** Submits `text`, runs `runTools` as the model's tool calls, and ends the turn with `answer`. */
  async runTurn(text: string, runTools?: () => Promise<unknown>, answer = 'Done.'): Promise<void> {
    const [, name, args = ''] = /^\/(\S+) ?(.*)$/.exec(text) ?? []
    const origin = { kind: 'composer' }
    this.appendTrace(`prompt: ${text}`)
    const { context } = await this.emitStep('prompt.submit', { text, origin, command: name && { name, args } })
    for (const entry of (context ?? []) as string[]) this.appendTrace('to model (prompt context)', entry)
    const timestamp = new Date(this.machine.nowMs).toISOString()
    const line = JSON.stringify({ type: 'user', timestamp, cwd: this.settings.root, message: { content: text } })
    this.machine.appendFile(this.transcriptPath, `${line}\n`)
    const content = name ? `<command-name>/${name}</command-name><command-args>${args}</command-args>` : text
    const message = { type: 'user', content: [{ type: 'text', text: content }] }
    await this.emitStep('session.append', { door: name ? 'command' : 'prompt', origin, message, ...this.addMessage() })
    await this.emitStep('turn.start', {})
    await runTools?.()
    await this.emitStep('turn.complete', { reason: 'answer', answer, isAborted: false })
  }

  /** Checks and runs a tool call. `execute` performs its side effects and returns the host's outcome. */
  async callTool(tool: string, input: Payload, execute: () => Payload = () => ({ result: {} })): Promise<Payload> {
    const ids = { tool, tool_use_id: `tool-use-${++this.toolCallCount}` }
    this.appendTrace(`tool call: ${tool} ${JSON.stringify(input)}`)
    const outcome = await this.emitStep('tool.call', { ...ids, ...input }, async () => {
      const { decision, reason } = await this.emit('tool.check', { ...ids, input }, async () => ({ decision: 'allow' }))
      if (decision === 'allow') return execute()
      this.appendTrace(`to model (guard: ${decision})`, reason)
      return { deny: reason }
    })
    if (tool === 'desk' || tool === 'recall')
      this.appendTrace(`to model (tool ${outcome.deny ? 'denial' : 'result'})`, outcome.deny ?? outcome.result)
    return outcome
  }

  /** Runs a Bash call. A function as `output` is called when the command executes. */
  runShell(command: string, output: string | (() => string) = '', exitCode = 0): Promise<Payload> {
    return this.callTool('Bash', { command }, () => {
      const stdout = typeof output === 'string' ? output : output()
      return exitCode === 0 ? { result: { stdout } } : { isError: true, text: `Exit code ${exitCode}\n${stdout}` }
    })
  }

  editFile(relativePath: string): Promise<Payload> {
    const path = `${this.settings.root}/${relativePath}`
    return this.callTool('Edit', { file_path: path }, () => {
      this.machine.appendFile(path, 'edit\n')
      return { result: {} }
    })
  }

  async listTools(): Promise<void> {
    const { value } = await this.emitStep('tool.list', {}, async () => ({ value: [] }))
    this.appendTrace('to model (tool list)', value)
  }

  /** Runs an automatic compaction, in which the model writes `summary`. */
  async compact(summary: string): Promise<void> {
    await this.emitStep('session.compact', { trigger: 'auto' }, async ({ instructions }) => {
      this.appendTrace('to model (compaction instructions)', instructions)
      return { usage: USAGE, messages: [{ text: summary }] }
    })
    this.transcript.messageIds = []
  }

  /** Restores `checkpoint`, an earlier copy of `transcript`. */
  async rewind(checkpoint: Transcript): Promise<void> {
    this.appendTrace('rewind')
    this.transcript = structuredClone(checkpoint)
    await this.emitStep('session.load', { id: checkpoint.sessionId, messages: [] })
  }

  /** Appends the current `$.state` values to the trace. */
  traceState(): void {
    this.appendTrace('$.state', this.transcript.state)
  }

  private async replaceTranscript(): Promise<void> {
    this.appendTrace('clear')
    await this.emit('session.end', { reason: 'clear' })
    this.transcript = this.createTranscript()
    this.contextTokens = 20_000
  }

  private createTranscript(): Transcript {
    return { sessionId: this.machine.createSessionId(), messageIds: [], state: {} }
  }

  private addMessage(): Pick<Message, 'uuid'> {
    const uuid = `message-${this.machine.nowMs / 1000}-${++this.messageCount}`
    this.transcript.messageIds.push(uuid)
    return { uuid }
  }

  private appendTrace(heading: string, body?: unknown): void {
    const text = typeof body === 'string' || body === undefined ? body : formatJson(body, 2)
    this.trace.push(text ? `--- ${heading}\n${text}` : `--- ${heading}`)
  }

  private emit(eventName: string, event: Payload, runDefault: Next = async input => input): Promise<Payload> {
    const hooks = this.hooks.filter(hook => hook.eventName === eventName && matchesEvent(hook.matcher, event))
    const runHook = async (index: number, input: Payload): Promise<Payload> =>
      hooks[index]?.handler(
        this.engine,
        input,
        Object.assign((next: Payload) => runHook(index + 1, next), { origin: { plugin: 'engine' } }),
      ) ?? runDefault(input)
    return runHook(0, event)
  }

  private emitStep(eventName: string, event: Payload, runDefault?: Next): Promise<Payload> {
    return this.machine.runStep(() => this.emit(eventName, event, runDefault))
  }

  private createEngine(): object {
    const { machine } = this
    const { root } = this.settings
    const ignoreCall = async () => undefined
    const sendToModel = (heading: string, text: string | undefined) => {
      if (text) this.appendTrace(`to model (${heading})`, text)
    }
    machine.writeFile(`${PLUGIN_ROOT}/.claude-plugin/plugin.json`, '{"version":"0.0.0"}')
    return {
      plugin: { root: PLUGIN_ROOT },
      fs: { ...createFileSystemApi(machine), ancestors: async () => [] },
      env: { get: async (name: string) => (name === 'HOME' ? HOME_DIRECTORY : undefined), set: ignoreCall },
      settings: { read: async () => ({}) },
      clock: { now: async () => machine.nowMs, after: machine.setTimer.bind(machine) },
      agent: { list: async () => [] },
      tool: { list: async () => (await this.emit('tool.list', {}, async () => ({ value: [] }))).value },
      command: {
        register: ignoreCall,
        run: async ({ command }: { command: string }) =>
          command === 'clear' ? this.replaceTranscript() : this.appendTrace(`host command: ${command}`),
      },
      process: {
        spawn: async function* ({ argv, cwd }: { argv: string[]; cwd: string }) {
          const text = new SimulatedRepository(machine, cwd).runGit(argv.slice(1))
          if (text) yield { stream: 'stdout', text }
          return { code: text === undefined ? 1 : 0, signal: null }
        },
      },
      vcs: {
        detect: async ({ path }: { path: string }) => {
          const { branch, revision } = new SimulatedRepository(machine, path)
          const remote = `https://example.com${path}.git`
          return branch ? { root: path, mainRoot: path, branch, revision, remote } : null
        },
      },
      state: {
        get: async ({ key }: { key: string }) => ({ value: structuredClone(this.transcript.state[key]) }),
        set: async ({ key }: { key: string }, value: unknown, { lasts }: { lasts?: string } = {}) => {
          if (lasts === 'transcript') this.transcript.state[key] = JSON.parse(JSON.stringify(value))
        },
      },
      session: {
        version: async () => ({ version: '2.1.358' }),
        id: async () => this.transcript.sessionId,
        root: async () => root,
        cwd: async () => root,
        info: async () => ({ transcriptPath: this.transcriptPath }),
        usage: async () => ({ context: { tokens: this.contextTokens, window: 200_000 } }),
        waitUntil: () => undefined,
        redact: async (text: string) => text,
        messages: async ({ after }: { after: string }) => (this.transcript.messageIds.includes(after) ? [] : {}),
        append: async ({ message }: { message: { content: Message[] } }) => {
          sendToModel('message', message.content[0]?.text)
          return this.addMessage()
        },
      },
      model: {
        fork: async ({ prompt }: { prompt: string }) => {
          sendToModel('fork', prompt)
          const text = this.forkReply
          return text
            ? { isAnswered: true, text, usage: USAGE }
            : { isAnswered: false, reason: 'api-error', status: 529 }
        },
        complete: async ({ prompt }: { prompt: string }) => {
          sendToModel('completion', prompt)
          return { isAnswered: true, text: 'Summarized the turn.', usage: USAGE }
        },
      },
      prompt: {
        submit: async ({ text }: Message) => sendToModel('submitted prompt', text),
        read: async () => ({ text: '' }),
        fill: async ({ text }: Message) => {
          this.appendTrace(`composer: ${text}`)
          return { isFilled: true }
        },
        suggest: async ({ text }: Message) => this.appendTrace(`suggestion: ${text}`),
      },
      ui: {
        log: (line: string) => this.appendTrace(`notification: ${line}`),
        invalidate: () => undefined,
        panes: async () => [],
      },
    }
  }
}

/** Serializes `value` with sorted object keys, since key order is not part of any format. */
export function formatJson(value: unknown, indent = 0): string {
  const sortKeys = (_: string, nested: unknown) =>
    typeof nested === 'object' && nested !== null && !Array.isArray(nested)
      ? Object.fromEntries(Object.entries(nested).sort(([first], [second]) => (first < second ? -1 : 1)))
      : nested
  return JSON.stringify(value, sortKeys, indent)
}
