import { sanitizeFileName } from '../../lib/paths.ts'
import type { Day } from '../../lib/time.ts'
import { basename, join } from '../../packages/index.ts'

// Every path that nowband reads or writes. docs/files.md describes what each holds.

type ProjectLocation = { recordsDirectory: string }
type WorktreeLocation = ProjectLocation & { tree: string }
type RepoLocation = { root: string }

// In the data directory, which contains every project's records.
export const getDataDirectory = (configDirectory: string): string => join(configDirectory, 'nowband')
export const getRecordsDirectory = (dataDirectory: string, name: string, hash: string): string =>
  `${dataDirectory}/${sanitizeFileName(name) || 'project'}-${hash}`
export const getProjectIdFile = (gitDirectory: string): string => `${gitDirectory}/nowband-id`
export const getLimitFile = (dataDirectory: string): string => `${dataDirectory}/limit`
export const getWelcomeMarker = (dataDirectory: string, isInteractive: boolean): string =>
  `${dataDirectory}/welcomed${isInteractive ? '' : '-headless'}`
export const getUserHooksDirectory = (dataDirectory: string): string => `${dataDirectory}/../hooks`

/** Defines the fixed `path` in a project's records directory. */
function definePath(path: string): (location: ProjectLocation) => string {
  return location => `${location.recordsDirectory}/${path}`
}

/** Defines a path in a project's records directory. The `*` in `template` stands for a key, after `formatKey`. */
function defineKeyedPath(
  template: string,
  formatKey: (key: string) => string = String,
): (location: ProjectLocation, key: string) => string {
  return (location, key) => definePath(template.split('*').join(formatKey(key)))(location)
}

/** Defines a path in a project's records directory. The `*` in `template` stands for the worktree's id. */
function defineWorktreePath(template: string): (location: WorktreeLocation) => string {
  return location => defineKeyedPath(template)(location, location.tree)
}

const getMonth = (day: Day): string => day.slice(0, 7)

export const getIgnoreFile = definePath('.gitignore')
export const getManifestFile = definePath('project.json')
export const getPreferencesFile = definePath('choices.json')
export const getLogDirectory = definePath('log')
export const getLogDayDirectory = defineKeyedPath('log/*')
export const getJournalDirectory = definePath('journal')
export const getJournalFile = defineKeyedPath('journal/*.md')
export const getNotesDirectory = definePath('notes')
export const getNoteFile = defineKeyedPath('notes/*')
export const getScratchDirectory = definePath('scratch')
export const getScratchMonthFile = defineKeyedPath('scratch/*.md', getMonth)
export const getOpenScratchFile = definePath('scratch/open.json')
export const getPrivateDeskDirectory = definePath('desk')
export const getBranchesDirectory = definePath('desk/branches')
export const getBranchDirectory = defineKeyedPath('desk/branches/*')
export const getCursorFile = defineKeyedPath('desk/branches/*/NOW.md')
/** Stores the hash of the reflog line that created the branch. */
export const getBranchCreationFile = defineKeyedPath('desk/branches/*/birth')
/** Stores the branch from which this NOW.md was copied, and that file's hash at the time. */
export const getCursorOriginFile = defineKeyedPath('desk/branches/*/origin')
export const getArchiveDirectory = definePath('desk/archive')
export const getArchiveFile = defineKeyedPath('desk/archive/*.md', getMonth)
/** Exists once any checkout has had the desk in the repository. */
export const getRepoDeskMarker = definePath('desk/in-repo')
export const getBookmarksDirectory = definePath('places')
export const getBookmarkFile = defineWorktreePath('places/*.json')
export const getUndoFile = defineWorktreePath('undo/*.json')
/** Exists if another session completed the change that the holder of a lock file started. */
export const getCompletionMarker = defineKeyedPath('tmp/*-completed', basename)
export const getLockDirectory = definePath('lock')
export const getTemporaryDirectory = definePath('tmp')

// Index files, which avoid a scan of the whole log.
/** Stores the days on which a session has log records. */
export const getSessionIndexFile = defineKeyedPath('index/session-*', sanitizeFileName)
/** Stores the day of a branch's last turn. */
export const getBranchIndexFile = defineKeyedPath('index/branch-*')
export const getUnfinishedFile = definePath('index/unfinished.json')
export const getNoteIndexFile = defineKeyedPath('index/note-*')
/** Stores the id of the last session that picked up a note. */
export const getSuccessorIndexFile = defineKeyedPath('index/heir-*')
/** Stores the branch whose cursor the worktree last used. */
export const getCursorIndexFile = defineWorktreePath('index/cursor-*')

// In the working tree, from its root.
export const PROJECT_SETTINGS_FILE = '.claude/nowband.json'
export const JOURNAL_SETTINGS = '.claude/journal.json'
export const SHARED_JOURNAL_DIRECTORY = 'journal'
export const REPO_NOTE_FILE = 'NOTES.md'
export const HANDOFF_FILE = 'HANDOFF.md'
export const CLAUDE_MD = 'CLAUDE.md'
export const KNOWLEDGE_DIRECTORY = '.ai'
export const CLAUDHD_SETTINGS = '.claude/claudhd.json'
export const CLAUDHD_HARVEST = '.now/last-harvest'
export const UNSEVERED_MEMORY_DIRECTORY = '.claude/memory'
export const getRepoPath = ({ root }: RepoLocation, name: string): string => `${root}/${name}`
