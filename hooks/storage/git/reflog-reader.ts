import { isReflogEntryBefore, parseReflog, type ReflogEntry } from '../../core/git/reflog.ts'
import { splitLines } from '../../lib/text.ts'
import { type FileCache, ignoreNotFound, listDirectories, readTail, statIfExists } from '../fs/files.ts'
import { type GitFiles, queryGit, type Repo } from './git.ts'

const REFLOG_TAIL_BYTES = 32_000

const getEntryKey = (entry: ReflogEntry): string => Object.values(entry).join()

/**
 * Reads git's reflogs incrementally, to distinguish a new commit from an amend or a pull and to confirm a push without
 * spawning git.
 */
export class ReflogReader {
  private seenKeys = new Set<string>()
  private pendingEntries: ReflogEntry[] = []
  private readonly consumedPushKeys = new Set<string>()
  /**
   * Commits not yet attributed to a tool call. Calls are processed after a delay, so an entry may belong to a later
   * call.
   */
  unattributedCommits: ReflogEntry[] = []
  private readonly repo: Repo
  private readonly fileCache: FileCache

  constructor(repo: Repo, fileCache: FileCache) {
    this.repo = repo
    this.fileCache = fileCache
  }

  /**
   * Skips the existing entries, except those after `sinceMs` (written while no session was open), which the next read
   * returns.
   */
  async startReading(sinceMs: number): Promise<void> {
    this.pendingEntries = (await this.readNewEntries()).filter(entry => entry.at > sinceMs)
  }

  /** Returns the HEAD reflog entries that no earlier call has returned. */
  async readNewEntries(): Promise<ReflogEntry[]> {
    const { git } = this.repo
    const recentEntries =
      git && (await this.fileCache.readIfChanged('reflog', [git.reflogFile], () => this.readRecentEntries(git)))
    const entries = [
      ...this.pendingEntries.splice(0),
      ...(recentEntries ?? []).filter(entry => !this.seenKeys.has(getEntryKey(entry))),
    ]
    if (recentEntries) this.seenKeys = new Set(recentEntries.map(getEntryKey))
    return entries
  }

  /**
   * Returns true if a push updated a remote-tracking ref of one of `branches` since `sinceMs`. Each push counts once.
   * Returns undefined if there is no such ref.
   */
  async consumePush(branches: readonly string[], sinceMs: number): Promise<boolean | undefined> {
    const { host, git } = this.repo
    const directory = `${git?.commonDirectory}/logs/refs/remotes`
    const files = (git ? await listDirectories(host, directory) : []).flatMap(remote =>
      branches.map(branch => `${directory}/${remote}/${branch}`),
    )
    const previousPushCount = this.consumedPushKeys.size
    let hasRef = false
    for (const file of files) {
      if ((await statIfExists(host, file))?.kind !== 'file') continue
      hasRef = true
      for (const entry of parseReflog((await readTail(host, file, 2000)) ?? ''))
        if (entry.action === 'update by push' && !isReflogEntryBefore(entry, sinceMs) && /[^0]/.test(entry.sha))
          this.consumedPushKeys.add(file + getEntryKey(entry))
    }
    return hasRef ? this.consumedPushKeys.size > previousPushCount : undefined
  }

  /** Returns the oldest entries of the reflog of `branch`: those in the first 1,000 bytes, or all of a reftable's. */
  async readFirstEntries(branch: string | undefined): Promise<ReflogEntry[]> {
    const { host, git } = this.repo
    if (git?.isReftable && branch) return this.queryEntries(`refs/heads/${branch}`)
    const path = `${git?.commonDirectory}/logs/refs/heads/${branch}`
    return parseReflog((git && branch && (await ignoreNotFound(host.read(path, { offset: 0, length: 1000 })))) || '')
  }

  /** Returns the last entries of HEAD's reflog, oldest first. */
  async readRecentEntries({ reflogFile, isReftable }: GitFiles): Promise<ReflogEntry[]> {
    if (!isReftable) return parseReflog((await readTail(this.repo.host, reflogFile, REFLOG_TAIL_BYTES)) ?? '')
    const entries = await this.queryEntries('HEAD', '-n100')
    return entries.slice(entries.length < 100 ? 0 : 1)
  }

  /** Reads the reflog of `ref` through git, oldest entry first. The first entry has an empty `from`. */
  private async queryEntries(ref: string, ...options: string[]): Promise<ReflogEntry[]> {
    const format = '--format=0 %H %gd +0000%x09%gs'
    const output = await queryGit(this.repo, [
      'log',
      '-g',
      '--no-show-signature',
      '--date=unix',
      format,
      ...options,
      ref,
      '--',
    ])
    // `%gd` prints the entry's time as `main@{1700000000}`.
    const lines = splitLines(output ?? '').map(line => line.replace(/@\{(\d+)\}/, ' $1'))
    const entries = parseReflog(lines.reverse().join('\n'))
    return entries.map((entry, index) => ({ ...entry, from: entries[index - 1]?.sha ?? '' }))
  }
}
