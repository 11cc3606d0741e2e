import { createHash } from 'node:crypto'
import { setImmediate as drainMicrotasks } from 'node:timers/promises'

export type SimulatedFile = { text: string; mtimeMs: number }
type Timer = { dueAtMs: number; callback(): void }

export const HOME_DIRECTORY = '/home/user'
export const RECORDS_DIRECTORY = `${HOME_DIRECTORY}/.claude/nowband`
/** Starts every id from `crypto.randomUUID`, so that snapshots can recognize the ids that the plugin generated. */
export const GENERATED_ID_PREFIX = 'f00d'

const START_TIME_MS = Date.UTC(2027, 0, 4, 9)
const STEP_INTERVAL_MS = 20_000
const TIMER_HORIZON_MS = 60_000
const NULL_SHA = '0'.repeat(40)

/**
 * Replaces the process's sources of nondeterminism: the time zone, random ids and hashing on another thread.
 * Ids ascend from `firstId`, so that files sort in creation order.
 */
export function installDeterministicGlobals(firstId = 1): void {
  let nextId = firstId
  // A non-zero offset distinguishes local time from UTC in the output.
  process.env.TZ = 'Asia/Kolkata'
  crypto.randomUUID = () =>
    `${GENERATED_ID_PREFIX}${(nextId++).toString(16).padStart(4, '0')}-0000-4000-8000-000000000000`
  crypto.subtle.digest = async (_, bytes) =>
    new Uint8Array(
      createHash('sha256')
        .update(bytes as Uint8Array)
        .digest(),
    ).buffer
}

/** An in-memory file system and a virtual clock. Reading the clock does not advance it. */
export class SimulatedMachine {
  readonly files = new Map<string, SimulatedFile & { version: number }>()
  nowMs = START_TIME_MS
  /** A `$.fs.write` to a path with this suffix never completes, as if the process had been killed. */
  blockedPathSuffix: string | undefined
  private timers: Timer[] = []
  private writeCount = 0
  private sessionCount = 0

  readFile(path: string): string | undefined {
    return this.files.get(path)?.text
  }

  writeFile(path: string, text: string, mtimeMs = this.nowMs): void {
    this.files.set(path, { text, mtimeMs, version: ++this.writeCount })
  }

  appendFile(path: string, text: string): void {
    this.writeFile(path, (this.readFile(path) ?? '') + text)
  }

  /** Returns the sorted paths that start with `prefix`. */
  listPaths(prefix: string): string[] {
    return [...this.files.keys()].filter(path => path.startsWith(prefix)).sort()
  }

  createSessionId(): string {
    return `${new Date(this.nowMs).toISOString().slice(0, 13)}-${++this.sessionCount}`.toLowerCase()
  }

  setTimer(delayMs: number, callback: () => void): { cancel(): void } {
    const timer = { dueAtMs: this.nowMs + delayMs, callback }
    this.timers = [...this.timers, timer].sort((first, second) => first.dueAtMs - second.dueAtMs)
    return {
      cancel: () => {
        this.timers = this.timers.filter(other => other !== timer)
      },
    }
  }

  /**
   * Advances the clock to the next multiple of `STEP_INTERVAL_MS`, then runs `action` and every timer that is due
   * within `TIMER_HORIZON_MS`. Throws if `action` is still pending afterwards.
   */
  async runStep<Result>(action: () => Promise<Result>): Promise<Result> {
    this.nowMs += STEP_INTERVAL_MS - (this.nowMs % STEP_INTERVAL_MS)
    const deadlineMs = this.nowMs + TIMER_HORIZON_MS
    const result = action()
    let isSettled = false
    void Promise.allSettled([result]).then(() => {
      isSettled = true
    })
    for (await drainMicrotasks(); (this.timers[0]?.dueAtMs ?? Infinity) < deadlineMs; await drainMicrotasks()) {
      const timer = this.timers.shift() as Timer
      this.nowMs = Math.max(this.nowMs, timer.dueAtMs)
      timer.callback()
    }
    if (!isSettled) throw new Error(`The step did not settle within ${TIMER_HORIZON_MS} ms of virtual time.`)
    return result
  }
}

/** Writes the files that git would write under `root`/.git. */
export class SimulatedRepository {
  private readonly machine: SimulatedMachine
  private readonly gitDirectory: string

  constructor(machine: SimulatedMachine, root: string) {
    this.machine = machine
    this.gitDirectory = `${root}/.git`
  }

  get branch(): string | undefined {
    return this.machine.readFile(`${this.gitDirectory}/HEAD`)?.match(/refs\/heads\/(.+)/)?.[1]
  }

  get revision(): string {
    return this.machine.readFile(`${this.gitDirectory}/refs/heads/${this.branch}`)?.trim() ?? NULL_SHA
  }

  initialize(): this {
    this.machine.writeFile(`${this.gitDirectory}/description`, 'Unnamed repository\n')
    this.machine.writeFile(`${this.gitDirectory}/HEAD`, 'ref: refs/heads/main\n')
    this.createCommit(`Create ${this.gitDirectory}`, 'commit (initial)')
    return this
  }

  /** Returns the abbreviated SHA. `action` is the reflog's, such as `commit (amend)`. */
  createCommit(subject: string, action = 'commit'): string {
    const sha = createHash('sha1').update(subject).digest('hex')
    this.appendReflog(['HEAD', `refs/heads/${this.branch}`], this.revision, sha, `${action}: ${subject}`)
    this.machine.writeFile(`${this.gitDirectory}/refs/heads/${this.branch}`, `${sha}\n`)
    return sha.slice(0, 7)
  }

  /** Creates `branch` at HEAD if it does not exist. */
  switchBranch(branch: string): void {
    const { branch: previousBranch, revision: previousRevision } = this
    const refPath = `${this.gitDirectory}/refs/heads/${branch}`
    if (!this.machine.files.has(refPath)) {
      this.machine.writeFile(refPath, `${previousRevision}\n`)
      this.appendReflog([`refs/heads/${branch}`], NULL_SHA, previousRevision, 'branch: Created from HEAD')
    }
    this.machine.writeFile(`${this.gitDirectory}/HEAD`, `ref: refs/heads/${branch}\n`)
    this.appendReflog(['HEAD'], previousRevision, this.revision, `checkout: moving from ${previousBranch} to ${branch}`)
  }

  /** Returns the stdout of `git <args>`, or undefined for exit code 1. */
  runGit(args: readonly string[]): string | undefined {
    if (args[0] === '--version') return 'git version 2.50.0\n'
    if (args[0] === 'status') return args.at(-1) === '--' ? ' M src/client.ts\0?? src/jitter.ts\0' : ''
    if (args[0] === 'cat-file') return `${this.revision}\nrefs/stash missing\n`
    if (args[0] === 'ls-files') return ''
    if (args[0] === 'diff-index') return this.formatSourceDiff()
    if (args[0] === 'config') return args.includes('user.email') ? 'dana@example.com\n' : undefined
    if (args[0] === 'merge-base') return this.isAncestor(args[2] ?? '', args[3] ?? '') ? '' : undefined
    if (args[0] !== 'log') return undefined
    const reflog = this.machine.readFile(`${this.gitDirectory}/logs/HEAD`) ?? ''
    return [...reflog.matchAll(/^\w+ (?<sha>\w+) .* (?<seconds>\d+) \+0000\tcommit: (?<subject>.*)$/gm)]
      .map(({ groups }) => `${groups?.sha} ${groups?.seconds} ${groups?.seconds} ${groups?.subject}\n`)
      .reverse()
      .join('')
  }

  /** Follows the commits in HEAD's reflog back from `revision`, which is a ref or a prefix of a SHA. */
  private isAncestor(commit: string, revision: string): boolean {
    const sha = this.machine.readFile(`${this.gitDirectory}/${revision}`)?.trim() ?? revision
    const reflog = this.machine.readFile(`${this.gitDirectory}/logs/HEAD`) ?? ''
    const parent = new RegExp(`^(\\w+) ${sha}.*\\tcommit`, 'm').exec(reflog)?.[1]
    return sha.startsWith(commit) || (parent !== undefined && this.isAncestor(commit, parent))
  }

  /** Reports each file under `src/` as modified, in the format of `git diff-index -z`. */
  private formatSourceDiff(): string {
    const root = this.gitDirectory.replace(/\.git$/, '')
    const formatEntry = (path: string) =>
      `:100644 100644 ${NULL_SHA} ${createHash('sha1')
        .update(this.machine.readFile(path) ?? '')
        .digest('hex')} M\0${path.slice(root.length)}\0`
    return this.machine.listPaths(`${root}src/`).map(formatEntry).join('')
  }

  private appendReflog(refs: string[], oldSha: string, newSha: string, message: string): void {
    const seconds = Math.floor(this.machine.nowMs / 1000)
    for (const ref of refs)
      this.machine.appendFile(
        `${this.gitDirectory}/logs/${ref}`,
        `${oldSha} ${newSha} Dana <dana@example.com> ${seconds} +0000\t${message}\n`,
      )
  }
}
