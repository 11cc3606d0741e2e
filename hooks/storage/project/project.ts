import type { LogRecord } from '../../core/schemas/log.ts'
import type { ProjectManifest, UndoPatch } from '../../core/schemas/project.ts'
import { canonicalizePath } from '../../lib/paths.ts'
import type { Day } from '../../lib/time.ts'
import { computeShortHash, FileCache, type Store } from '../fs/files.ts'
import type { Repo } from '../git/git.ts'
import { ReflogReader } from '../git/reflog-reader.ts'
import { Log } from '../log/log.ts'
import { identifyProject } from './identity.ts'
import { detectWorktree } from './worktree.ts'

/** One worktree of a project: its paths, and the storage state cached between reads and writes. */
export type Project = Repo & {
  name: string
  openedAt: number
  /** The directory that Claude Code reported, which may be below `root`. */
  sessionRoot: string
  mainRoot: string
  /** The key that identifies this worktree in the records. */
  tree: string
  /** The up-to-date manifest, and the one that was on disk when the project was opened. */
  manifests: { current: ProjectManifest; stored?: ProjectManifest }
  /** If the project is new, the records directories of the projects that had its path. */
  predecessors: readonly string[]
  fileCache: FileCache
  log: Log
  reflogs: ReflogReader
  desk: DeskLocation
  journal: JournalCache
  /**
   * This session's unmasked undo patches, by the key of the masked patch on disk. Masking can replace non-secret text,
   * so these make an undo exact.
   */
  unmaskedUndos: Map<string, UndoPatch>
  /** The bookmark JSON that this session last wrote. */
  savedBookmark?: string
}

type DeskLocation = {
  /** The directory of the repo desk, whether or not it exists. */
  repoDirectory: string
  isInRepo: boolean
  /** The branch whose private NOW.md is in use. */
  branchKey: string
  /** The key of the branch that was checked out when `branchKey` was resolved. */
  resolvedBranchKey?: string
}

type JournalCache = {
  /** The log records that have a journal line, for each followed day. */
  recordsByDay: Map<Day, LogRecord[]>
  /** Days whose journal file lacks the line of a record in `recordsByDay`. */
  staleDays: Set<Day>
  /** Lines not yet written to the repository's journal. */
  pendingSharedLines: Map<Day, string[]>

  /** The user's directory name in the repository's journal. */
  user?: string
}

/** Opens the project that contains `sessionRoot`. Writes at most its id, and reads only manifests. */
export async function openProject(
  home: string,
  sessionRoot: string,
  store: Omit<Store, 'recordsDirectory'>,
): Promise<Project> {
  const { host } = store
  const [worktree, now] = await Promise.all([detectWorktree(host, home, sessionRoot), host.now()])
  const { root, mainRoot, git } = worktree
  const { recordsDirectory, current, stored, predecessors = [] } = await identifyProject(host, home, worktree)
  const repo = { ...store, recordsDirectory, root, git }
  const fileCache = new FileCache(host)
  return {
    ...repo,
    name: worktree.name,
    openedAt: now - 1,
    sessionRoot,
    mainRoot,
    tree: root === mainRoot ? current.tree : await computeShortHash(canonicalizePath(root)),
    manifests: { current, stored },
    predecessors,
    fileCache,
    log: new Log(repo),
    reflogs: new ReflogReader(repo, fileCache),
    unmaskedUndos: new Map(),
    desk: { repoDirectory: root, isInRepo: false, branchKey: '' },
    journal: { recordsByDay: new Map(), staleDays: new Set(), pendingSharedLines: new Map() },
  }
}
