import { execFile, execFileSync } from 'node:child_process'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { CHECKOUT, createIsolatedVariables, FAKE_API_KEY, getClaudeBinary, type LaunchOptions } from './claude.ts'
import { HeadlessSession } from './headless.ts'
import { ScriptedModel } from './scripted-model.ts'
import { Terminal } from './terminal.ts'
import { waitUntil } from './wait.ts'

export type SessionOptions = {
  cwd?: string
  args?: string[]
  env?: Record<string, string>
  /** nowband's options. */
  options?: Record<string, unknown>
  settings?: Record<string, unknown>
  /** Plugin directories. Defaults to this checkout. */
  plugins?: string[]
  host?: 'pinned' | 'oldest'
  columns?: number
  rows?: number
  /** A terminal is ready once this file exists. By default, it is written when every mod has started. */
  readyFile?: string
}
export type ProcessResult = { code: number; output: string }

/** A throwaway home, a git repository and a scripted model, with the real Claude Code to run in them. */
export class TestEnvironment {
  readonly base = realpathSync(mkdtempSync(join(tmpdir(), 'nowband-')))
  readonly home = join(this.base, 'home')
  readonly repo = join(this.base, 'shop')
  readonly model = new ScriptedModel()
  private sessions: { kill(): Promise<void> }[] = []

  private host: SessionOptions['host']

  static async create({
    git = true,
    commit = true,
    host = 'pinned' as SessionOptions['host'],
  } = {}): Promise<TestEnvironment> {
    const testEnv = new TestEnvironment()
    testEnv.host = host
    await testEnv.model.listen()
    testEnv.write(
      join(testEnv.home, '.gitconfig'),
      '[user]\nname = Dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n',
    )
    testEnv.write('src/app.ts', 'export const retries = 0\n')
    if (git) testEnv.git('init', '-q')
    if (git && commit) testEnv.commit('First commit')
    return testEnv
  }

  get variables(): Record<string, string> {
    return createIsolatedVariables(this.home, this.model.url)
  }

  resolvePath(path: string): string {
    return resolve(this.repo, path)
  }

  write(path: string, content: string | Uint8Array): void {
    mkdirSync(dirname(this.resolvePath(path)), { recursive: true })
    writeFileSync(this.resolvePath(path), content)
  }

  read(path: string): string {
    return readFileSync(this.resolvePath(path), 'utf8')
  }

  /** Returns the sorted absolute paths of all files under `directory`, or [] if it does not exist. */
  listFiles(directory: string): string[] {
    if (!existsSync(this.resolvePath(directory))) return []
    return readdirSync(this.resolvePath(directory), { recursive: true, withFileTypes: true })
      .filter(entry => entry.isFile())
      .map(entry => join(entry.parentPath, entry.name))
      .sort()
  }

  /**
   * Returns the concatenated text of all files under `directory`. Skips a file that a running session removes
   * meanwhile.
   */
  readAllFiles(directory: string): string {
    return this.listFiles(directory)
      .map(filePath => {
        try {
          return this.read(filePath)
        } catch (error) {
          if (existsSync(filePath)) throw error
          return ''
        }
      })
      .join('')
  }

  /** The records directory of the first project in this environment. */
  get recordsDirectory(): string {
    const dataDirectory = join(this.home, '.claude', 'nowband')
    const project = readdirSync(dataDirectory, { withFileTypes: true }).find(entry => entry.isDirectory())
    return join(dataDirectory, project?.name ?? 'none')
  }

  git(...args: string[]): string {
    const env = this.variables
    return execFileSync('git', args, { cwd: this.repo, env, encoding: 'utf8', stdio: 'pipe' }).trim()
  }

  commit(subject: string): void {
    this.git('add', '-A')
    this.git('commit', '-q', '--allow-empty', '-m', subject)
  }

  /** Creates a helper mod whose `register(on)` has this `body`. Returns its directory. */
  createMod(name: string, body: string): string {
    const directory = join(this.base, 'mods', name)
    this.write(join(directory, '.claude-plugin/plugin.json'), JSON.stringify({ name, version: '1.0.0' }))
    this.write(join(directory, 'hooks/hooks.json'), '{"modules":["./register.js"]}')
    this.write(join(directory, 'hooks/register.js'), `export function register(on) {\n${body}\n}\n`)
    return directory
  }

  /** Returns the plugin directories for a session whose clock is `hours` ahead. */
  getPluginsWithClockOffset(hours: number): string[] {
    const clockHook = `on('clock.now', async (_, e, next) => ({ value: (await next(e)).value + ${hours * 3_600_000} }))`
    return [this.createMod(`later${hours}`, clockHook), CHECKOUT]
  }

  startHeadless(options: SessionOptions = {}): HeadlessSession {
    const session = new HeadlessSession(this.buildLaunch(options))
    this.sessions.push(session)
    return session
  }

  /** Returns immediately. `startTerminal` also waits until the session is ready. */
  openTerminal(options: SessionOptions = {}): Terminal {
    const launch = this.buildLaunch(options)
    this.skipOnboarding(launch.cwd)
    const session = new Terminal(launch, options.columns ?? 100, options.rows ?? 40)
    this.sessions.push(session)
    return session
  }

  async startTerminal(options: SessionOptions = {}): Promise<Terminal> {
    // The screen does not show when every mod has started, so the outermost mod writes a file.
    const readyFile = options.readyFile ?? join(this.base, `ready-${this.sessions.length}`)
    const readinessMod = this.createMod(
      `signal${this.sessions.length}`,
      `on('session.start', async ($, e, next) => { const result = await next(e); await $.fs.write(${JSON.stringify(readyFile)}, ''); return result })`,
    )
    const session = this.openTerminal({ ...options, plugins: [readinessMod, ...(options.plugins ?? [CHECKOUT])] })
    await session.waitForScreen('❯')
    await waitUntil(
      () => existsSync(readyFile),
      () => session.screen,
    )
    return session
  }

  /** Runs `claude -p <prompt>`. */
  runPrompt(prompt: string, options: SessionOptions = {}): Promise<ProcessResult> {
    const launch = this.buildLaunch(options)
    return this.runProcess({ ...launch, args: ['-p', prompt, ...launch.args] })
  }

  /** Runs `claude <args>`, such as `plugin test`. */
  runCli(args: string[], options: SessionOptions = {}): Promise<ProcessResult> {
    return this.runProcess({ ...this.buildLaunch(options), args })
  }

  async close(): Promise<void> {
    await Promise.all(this.sessions.map(session => session.kill()))
    this.model.close()
    rmSync(this.base, { recursive: true, force: true, maxRetries: 5 })
  }

  private runProcess({ binary, args, cwd, env }: LaunchOptions): Promise<ProcessResult> {
    return new Promise(resolveResult => {
      const child = execFile(
        binary,
        args,
        { cwd, env, maxBuffer: 2 ** 26, timeout: 300_000 },
        (error, stdout, stderr) =>
          resolveResult({ code: error ? Number(error.code ?? 1) : 0, output: stdout + stderr }),
      )
      child.stdin?.end()
    })
  }

  private buildLaunch(options: SessionOptions): LaunchOptions {
    const settings = { ...options.settings, pluginConfigs: { nowband: { options: options.options ?? {} } } }
    return {
      binary: getClaudeBinary(options.host ?? this.host),
      cwd: this.resolvePath(options.cwd ?? '.'),
      // By default the host derives its compaction threshold from the first request's size. This fixes it at 367k.
      env: {
        ...this.variables,
        CLAUDE_CODE_AUTO_COMPACT_WINDOW: '400000',
        ...options.env,
      },
      args: [
        ...(options.plugins ?? [CHECKOUT]).flatMap(directory => ['--plugin-dir', directory]),
        ...['--allowedTools', 'Bash', 'Edit', 'Write', 'Read', 'Agent', '--permission-mode', 'default'],
        ...['--settings', JSON.stringify(settings), ...(options.args ?? [])],
      ],
    }
  }

  private skipOnboarding(cwd: string): void {
    const filePath = join(this.home, '.claude.json')
    const existingConfig = existsSync(filePath) ? JSON.parse(this.read(filePath)) : {}
    const onboardingConfig = {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [FAKE_API_KEY.slice(-20)], rejected: [] },
      projects: {
        ...existingConfig.projects,
        [cwd]: { hasTrustDialogAccepted: true },
        [this.repo]: { hasTrustDialogAccepted: true },
      },
    }
    this.write(filePath, JSON.stringify({ ...existingConfig, ...onboardingConfig }))
  }
}
