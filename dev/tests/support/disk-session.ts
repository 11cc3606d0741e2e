// nowband on the real file system and real git, without Claude Code. It is much faster than an end-to-end test.
import { execFile, execFileSync, spawnSync } from 'node:child_process'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { test } from 'node:test'
import type { FsStat, VcsDetectResult } from 'claude-code'
import { handleToolCall } from '../../../hooks/effects/tool-calls.ts'
import type { Host } from '../../../hooks/host.ts'
import { MemoryMachine } from './memory-host.ts'
import { MemorySession } from './memory-session.ts'

/** A temporary home directory and a repository with one commit, on the real clock plus `clockOffsetMs`. */
export class DiskMachine extends MemoryMachine {
  readonly home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'nowband-')))
  readonly repo = join(this.home, 'shop')
  readonly variables = { PATH: process.env.PATH, HOME: this.home, GIT_CONFIG_NOSYSTEM: '1' }
  clockOffsetMs = 0
  private readonly pendingTimers = new Set<NodeJS.Timeout>()

  constructor() {
    super()
    this.writeFile('../.gitconfig', '[user]\nname = Dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n')
    this.writeFile('src/app.js', '0\n')
    this.runShell('git init -q && git add -A && git commit -qm First')
  }

  /** `path` is relative to the repository. */
  writeFile(path: string, text: string | Uint8Array): void {
    fs.mkdirSync(dirname(resolve(this.repo, path)), { recursive: true })
    fs.writeFileSync(resolve(this.repo, path), text)
  }

  /** Runs `command` as the user would in another terminal. Throws if it fails. */
  runShell(command: string, cwd = this.repo): string {
    return execFileSync('bash', ['-c', command], { cwd, env: this.variables, encoding: 'utf8', stdio: 'pipe' }).trim()
  }

  override setTimer(delayMs: number, run: () => void): { cancel(): void } {
    const timer = setTimeout(run, delayMs)
    this.pendingTimers.add(timer)
    return { cancel: () => clearTimeout(timer) }
  }

  override async runUntilIdle<T>(work: Promise<T> | T = undefined as T): Promise<T> {
    return work
  }

  close(): void {
    for (const timer of this.pendingTimers) clearTimeout(timer)
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 })
  }
}

/** Runs `operation`, and rejects with an error in the host's format. */
async function callFileSystem<T>(name: string, path: string, operation: () => T): Promise<T> {
  try {
    return operation()
  } catch (error) {
    throw new Error(`$.fs.${name}(${path}) failed: ${(error as NodeJS.ErrnoException).code}`)
  }
}

function readStat(path: string): FsStat {
  const stat = fs.statSync(path)
  const kind = stat.isDirectory() ? 'dir' : 'file'
  const { size, mtimeMs, ctimeMs, ino } = stat
  return {
    kind,
    size,
    mtimeMs,
    version: ctimeMs + ino + size,
    isLink: fs.lstatSync(path).isSymbolicLink(),
    realPath: fs.realpathSync(path),
  }
}

function createFileHost(machine: DiskMachine): Partial<Host> {
  const readBytes = (path: string, { offset = 0, length = Infinity } = {}) =>
    fs.readFileSync(path).subarray(offset, offset + length)
  const stat = (path: string) => callFileSystem('stat', path, () => readStat(path))
  return {
    stat,
    resolve: stat,
    read: (path, range) => callFileSystem('read', path, () => readBytes(path, range).toString()),
    readBase64: (path, range) => callFileSystem('read', path, () => readBytes(path, range).toString('base64')),
    write: (path, text) => callFileSystem('write', path, () => machine.writeFile(path, text)),
    writeIfVersion: (path, text, version) =>
      callFileSystem('write', path, () => {
        if ((fs.existsSync(path) ? readStat(path).version : 0) !== version) return false
        if (text === undefined) fs.rmSync(path)
        else machine.writeFile(path, text)
        return true
      }),
    rename: (from, to) =>
      callFileSystem('rename', from, () => {
        fs.mkdirSync(dirname(to), { recursive: true })
        fs.renameSync(from, to)
      }),
    remove: path =>
      callFileSystem('remove', path, () => (fs.lstatSync(path).isDirectory() ? fs.rmdirSync(path) : fs.rmSync(path))),
    list: path =>
      callFileSystem('list', path, () =>
        fs
          .readdirSync(path)
          .flatMap(name => (fs.existsSync(join(path, name)) ? { name, ...readStat(join(path, name)) } : [])),
      ),
  }
}

function detectRepository(machine: DiskMachine, path: string): VcsDetectResult {
  let root = path
  while (!fs.existsSync(join(root, '.git')) && root !== dirname(root)) root = dirname(root)
  if (!fs.existsSync(join(root, '.git'))) return null
  const script =
    'git rev-parse --path-format=absolute --git-common-dir; git branch --show-current | grep . || echo; git rev-parse -q --verify HEAD || echo; git config remote.origin.url || echo'
  const [commonDirectory = '', branch, revision, remote] = machine
    .runShell(script, root)
    .split('\n')
    .map(line => line || undefined)
  return {
    root: fs.realpathSync(root),
    mainRoot: dirname(commonDirectory),
    branch,
    revision,
    remote,
  } as VcsDetectResult
}

export class DiskSession extends MemorySession {
  readonly disk: DiskMachine
  /** The directory of each subagent, by id. */
  readonly agentDirectories = new Map<string, string>()

  constructor(machine: DiskMachine, root = machine.repo) {
    super(machine)
    this.disk = machine
    this.root = root
    this.environment = { home: machine.home }
    const { spawnedCommands } = this
    const overrides: Partial<Host> = {
      ...createFileHost(machine),
      pluginRoot: resolve(import.meta.dirname, '../../..'),
      now: async () => Date.now() + machine.clockOffsetMs,
      getSessionInfo: async () => ({ transcriptPath: machine.home }) as never,
      listAgents: async () => [...this.agentDirectories].map(([id, cwd]) => ({ id, cwd }) as never),
      detectRepository: async path => detectRepository(machine, path),
      findInstructionFiles: async names =>
        [...new Set([machine.repo, root])].flatMap(dir =>
          names.flatMap(name => {
            const path = join(dir, name)
            if (!fs.existsSync(path)) return []
            const content = fs.readFileSync(path, 'utf8')
            return { dir, name, content, parts: [{ path, content }] }
          }),
        ),
      spawn: async function* ({ argv: [program = '', ...args], cwd, env, input }) {
        spawnedCommands.push([program, ...args].join(' '))
        const { promise, resolve } = Promise.withResolvers<[string, string]>()
        const options = { cwd, env: { ...machine.variables, ...env }, maxBuffer: 2 ** 26 }
        const child = execFile(program, args, options, (_, stdout, stderr) => resolve([stdout, stderr]))
        // The program may exit without reading its input.
        child.stdin?.on('error', () => child.stdin?.destroy()).end(input)
        const [stdout, stderr] = await promise
        yield { stream: 'stdout', text: stdout }
        yield { stream: 'stderr', text: stderr }
        return { code: child.exitCode, signal: null }
      } as (request: Parameters<Host['spawn']>[0]) => never,
    }
    Object.assign(this, { host: { ...this.host, ...overrides } })
  }

  /** Runs `command` for real, as a Bash tool call. */
  async runShell(command: string, agentId?: string): Promise<void> {
    const cwd = this.agentDirectories.get(agentId ?? '') ?? this.root
    await handleToolCall(
      this.runtime,
      { tool: 'Bash', tool_use_id: crypto.randomUUID(), command, agentId },
      async () => {
        const { status, stdout } = spawnSync('bash', ['-c', `exec 2>&1\n${command}`], {
          cwd,
          env: this.disk.variables,
          encoding: 'utf8',
        })
        return (
          status === 0 ? { result: { stdout } } : { isError: true, text: `Exit code ${status}\n${stdout}` }
        ) as never
      },
    )
  }

  /** Writes `text` for real, as a Write tool call. */
  async writeFile(path: string, text: string, agentId?: string): Promise<void> {
    const file_path = resolve(this.agentDirectories.get(agentId ?? '') ?? this.root, path)
    await handleToolCall(
      this.runtime,
      { tool: 'Write', tool_use_id: crypto.randomUUID(), file_path, content: text, agentId },
      async () => {
        this.disk.writeFile(file_path, text)
        return { result: {} } as never
      },
    )
  }
}

/** Runs `body` on a new `DiskMachine`. `startSession` opens a session in `root`, by default the repository. */
export async function runOnDisk(
  body: (machine: DiskMachine, startSession: (root?: string) => Promise<DiskSession>) => Promise<void>,
): Promise<void> {
  const machine = new DiskMachine()
  const sessions: DiskSession[] = []
  try {
    await body(machine, async root => {
      const session = await new DiskSession(machine, root).start()
      sessions.push(session)
      return session
    })
  } finally {
    await Promise.all(sessions.map(session => session.end('other')))
    machine.close()
  }
}

export function testOnDisk(title: string, body: Parameters<typeof runOnDisk>[0]): void {
  test(title, { timeout: 60_000 }, () => runOnDisk(body))
}
