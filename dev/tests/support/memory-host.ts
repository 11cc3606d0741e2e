import { createHash } from 'node:crypto'
import { setImmediate as waitForTick } from 'node:timers/promises'
import type { FsEntry, FsStat, ModelForkResult, SessionInfo, SessionPromptCache, VcsDetectResult } from 'claude-code'
import { getToolSpecs } from '../../../hooks/commands/model-tools.ts'
import type { TranscriptState } from '../../../hooks/core/schemas/transcript.ts'
import type { Environment, Host } from '../../../hooks/host.ts'
import { SCRIPTED_NOTE } from './scripted-model.ts'

// Node hashes on another thread, where `runUntilIdle` cannot detect pending work.
crypto.subtle.digest = async (_, bytes) =>
  new Uint8Array(
    createHash('sha256')
      .update(bytes as Uint8Array)
      .digest(),
  ).buffer

type MemoryFile = { text: string; version: number; mtimeMs: number }
type InjectedFault = { method: keyof Host; argumentSubstring: string; trigger(): Promise<void> }

/** The file system and virtual clock that sessions share. Timers fire only when no other work is pending. */
export class MemoryMachine {
  readonly files = new Map<string, MemoryFile>([
    ['/plugin/.claude-plugin/plugin.json', { text: '{"version":"0"}', version: -1, mtimeMs: 0 }],
  ])
  now = new Date(2027, 0, 4, 9).getTime()
  private timers: { dueAtMs: number; callback(): void }[] = []
  private writeCount = 0
  private callCount = 0

  read(path: string): string {
    return this.files.get(path)?.text ?? ''
  }

  /** Returns the only path that contains `substring`. Throws unless exactly one does. */
  findPath(substring: string): string {
    const [path, ...others] = [...this.files.keys()].filter(candidate => candidate.includes(substring))
    if (!path || others.length > 0)
      throw new Error(`Expected exactly one path that contains ${substring}: ${[...this.files.keys()]}`)
    return path
  }

  write(path: string, text: string): void {
    this.files.set(path, { text, version: ++this.writeCount, mtimeMs: this.now })
  }

  /** Returns the concatenated text of the files whose paths contain `substring`. */
  readAllFiles(substring: string): string {
    return [...this.files].flatMap(([path, { text }]) => (path.includes(substring) ? text : [])).join('')
  }

  countCall(): void {
    this.callCount++
  }

  setTimer(delayMs: number, callback: () => void): { cancel(): void } {
    const timer = { dueAtMs: this.now + delayMs, callback }
    this.timers = [...this.timers, timer].sort((first, second) => first.dueAtMs - second.dueAtMs)
    return {
      cancel: () => {
        this.timers = this.timers.filter(other => other !== timer)
      },
    }
  }

  /**
   * Runs pending work, and timers due within `horizonMs`, until `task` has settled and only stalled calls remain.
   */
  async runUntilIdle<T>(task: Promise<T> | T = undefined as T, horizonMs = 60_000): Promise<T> {
    let isDone = false
    void Promise.allSettled([task]).then(() => {
      isDone = true
    })
    for (let idleTickCount = 0; idleTickCount < 12 || !isDone; idleTickCount++) {
      const { callCount } = this
      await waitForTick()
      const isDue = (this.timers[0]?.dueAtMs ?? Infinity) < this.now + horizonMs
      const timer = idleTickCount >= 10 && isDue ? this.timers.shift() : undefined
      this.now = Math.max(this.now, timer?.dueAtMs ?? 0)
      timer?.callback()
      if (timer || callCount !== this.callCount) idleTickCount = 0
    }
    return task
  }
}

/**
 * An in-memory Claude Code. Its calls can be made to fail or stall, and with a non-zero `seed` they complete out
 * of order.
 */
export class MemoryHost {
  readonly host: Host
  /** The conversation: each message's text, by id. */
  messages = new Map<string, string>()
  transcriptState: TranscriptState = {}
  id: string = crypto.randomUUID()
  root = '/shop'
  version = '2.1.361'
  environment: Environment = {}
  tokens: number | undefined
  reply: ModelForkResult | undefined
  readonly shownLines: string[] = []
  cache: SessionPromptCache | undefined
  hasComposer = true
  hasPane = false
  tasks: { subject: string; status: string }[] = []
  /** The `fork` calls, which request a handoff note. */
  readonly forks: { prompt: string; signal: AbortSignal }[] = []
  readonly suggestions: string[] = []
  readonly spawnedCommands: string[] = []
  onCommand: (command: string) => Promise<unknown> = async () => undefined
  private pendingFaults: InjectedFault[] = []
  readonly machine: MemoryMachine
  private seed: number

  constructor(machine: MemoryMachine, seed = 0) {
    this.machine = machine
    this.seed = seed
    const directHost = this.createDirectHost()
    const isAsync = (name: string) => !['after', 'waitUntil', 'showLine', 'redraw', 'spawn'].includes(name)
    this.host = new Proxy(directHost, {
      get: (target, name: keyof Host) => {
        const member = target[name]
        if (typeof member !== 'function' || !isAsync(name)) return member
        return (...args: unknown[]) =>
          this.invokeMethod(name, String(args[0]), () => Reflect.apply(member, target, args))
      },
    })
  }

  /**
   * Makes the next call of `method` whose first argument contains `argumentSubstring` fail with `code`, in the
   * host's error format.
   */
  failOnce(method: keyof Host, argumentSubstring: string, code: string): void {
    this.pendingFaults.push({ method, argumentSubstring, trigger: () => Promise.reject(new Error(code)) })
  }

  /**
   * Stalls the next matching call of `method` until the returned function is called. If that is given a `code`, the
   * call then fails.
   */
  stallOnce(method: keyof Host, argumentSubstring = ''): (code?: string) => void {
    const { promise: released, resolve: release } = Promise.withResolvers<string | undefined>()
    this.pendingFaults.push({
      method,
      argumentSubstring,
      trigger: () => released.then(code => (code ? Promise.reject(new Error(code)) : undefined)),
    })
    return code => release(code)
  }

  readonly completionPrompts: string[] = []
  /** The result of `completeWithSessionModel`. */
  completion?: Awaited<ReturnType<Host['completeWithSessionModel']>>

  get hasTriggeredAllFaults(): boolean {
    return this.pendingFaults.length === 0
  }

  private async invokeMethod(method: keyof Host, argumentSubstring: string, task: () => unknown): Promise<unknown> {
    const fault = this.pendingFaults.find(
      candidate => candidate.method === method && argumentSubstring.includes(candidate.argumentSubstring),
    )
    this.pendingFaults = this.pendingFaults.filter(other => other !== fault)
    this.seed = (this.seed * 48_271) % 2_147_483_647
    for (let ticks = this.seed % 4; ticks > 0; ticks--) await waitForTick()
    this.machine.countCall()
    try {
      await fault?.trigger()
      return await task()
    } catch (error) {
      const { message } = error as Error
      throw /^E[A-Z]+$/.test(message)
        ? new Error(`$.fs.${method.replace('IfVersion', '')}(${argumentSubstring}) failed: ${message}`)
        : error
    }
  }

  private addMessage(text: string): { uuid: string } {
    const uuid = crypto.randomUUID()
    this.messages.set(uuid, text)
    return { uuid }
  }

  private createFileMethods(): Pick<
    Host,
    'read' | 'readBase64' | 'write' | 'writeIfVersion' | 'rename' | 'remove' | 'list' | 'stat' | 'resolve'
  > {
    const { machine } = this
    const { files } = machine
    const getFile = (path: string): MemoryFile => {
      const file = files.get(path)
      if (!file) throw new Error('ENOENT')
      return file
    }
    const listNames = (directory: string) =>
      [...files.keys()].flatMap(path =>
        path.startsWith(`${directory}/`) ? path.slice(directory.length + 1).split('/', 1) : [],
      )
    const stat = async (path: string): Promise<FsStat> => {
      if (path === this.root || listNames(path).length > 0)
        return { kind: 'dir', size: 0, mtimeMs: 0, isLink: false, realPath: path } as FsStat
      const { text, version, mtimeMs } = getFile(path)
      return { kind: 'file', size: Buffer.byteLength(text), mtimeMs, version, isLink: false, realPath: path }
    }
    const readBytes = (path: string, { offset = 0, length = Infinity } = {}) =>
      Buffer.from(getFile(path).text).subarray(offset, offset + length)
    return {
      stat,
      resolve: stat,
      read: async (path, range) => readBytes(path, range).toString(),
      readBase64: async (path, range) => readBytes(path, range).toString('base64'),
      write: async (path, text) => machine.write(path, text),
      writeIfVersion: async (path, text, version) => {
        if ((files.get(path)?.version ?? 0) !== version) return false
        if (text === undefined) files.delete(path)
        else machine.write(path, text)
        return true
      },
      rename: async (from, to) => void files.set(to, getFile(from)).delete(from),
      remove: async path => void (getFile(path) && files.delete(path)),
      list: directory =>
        Promise.all(
          [...new Set(listNames(directory))].map(
            async (name): Promise<FsEntry> => ({ name, ...(await stat(`${directory}/${name}`)) }),
          ),
        ),
    }
  }

  private createDirectHost(): Host {
    const { machine } = this
    const ignoreCall = async () => undefined
    const getContextUsage = async () => ({ tokens: this.tokens, window: 200_000, cache: this.cache })
    const usage = { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 }
    return {
      ...this.createFileMethods(),
      pluginRoot: '/plugin',
      getVersion: async () => this.version,
      getEnvironment: async () => ({ home: '/home', ...this.environment }),
      readSettings: async () => ({}),
      registerCommand: ignoreCall,
      listTools: async () => getToolSpecs(),
      now: async () => ++machine.now,
      after: (delayMs, callback) => machine.setTimer(delayMs, callback),
      waitUntil: () => undefined,
      spawn: ({ argv }) => {
        this.spawnedCommands.push(argv.join(' '))
        throw new Error('failed to start: there is no such program')
      },
      detectRepository: async root => {
        // The host detects a branch only if its name is ASCII.
        const branch = /refs\/heads\/([ -~]+)\n/.exec(machine.read(`${root}/.git/HEAD`))?.[1]
        return branch ? ({ root, mainRoot: root, branch } as VcsDetectResult) : null
      },
      getSessionId: async () => this.id,
      getSessionRoot: async () => this.root,
      getCwd: async () => this.root,
      getSessionInfo: async () => ({ transcriptPath: '/plugin' }) as SessionInfo,
      listTasks: async () => this.tasks,
      listAgents: async () => [],
      getContextUsage,
      getContextBreakdown: getContextUsage,
      readTranscriptState: async () => ({ ...this.transcriptState }),
      writeTranscriptState: async value => Object.assign(this.transcriptState, structuredClone(value)),
      hasMessage: async messageId => this.messages.has(messageId),
      redact: async text => text,
      append: async text => this.addMessage(text),
      appendMarker: async () => this.addMessage(''),
      fork: async (prompt, signal) => {
        this.forks.push({ prompt, signal })
        return this.reply ?? { isAnswered: true, text: SCRIPTED_NOTE, usage }
      },
      completeWithSmallModel: async () => ({ isAnswered: true, text: 'A summary.', usage }),
      completeWithSessionModel: async prompt => {
        this.completionPrompts.push(prompt)
        return this.completion ?? { isAnswered: true, text: '{ "rules": [] }', usage }
      },
      findInstructionFiles: async () => [],
      submit: async text => this.addMessage(text),
      runCommand: command => this.onCommand(command),
      showLine: line => void this.shownLines.push(line),
      redraw: () => undefined,
      openPane: async () => ({ isPlaced: true }),
      closePane: ignoreCall,
      readDraft: async () => '',
      setDraft: async () => ({ isFilled: this.hasComposer, refusal: this.hasComposer ? undefined : 'no_composer' }),
      suggest: async text => this.suggestions.push(text),
      hasPane: async () => this.hasPane,
      focus: ignoreCall,
    }
  }
}
