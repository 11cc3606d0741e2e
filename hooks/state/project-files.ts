import { type Cursor, EMPTY_CURSOR } from '../core/cursor/now-file.ts'
import type { DeskSnapshot } from '../core/cursor/threads.ts'
import type { GitStatus, Head } from '../core/git/status.ts'
import { DEFAULT_DRIFT_SETTINGS, type Settings } from '../core/schemas/options.ts'
import { DEFAULT_PREFERENCES, type Preferences } from '../core/schemas/preferences.ts'
import type { Event } from './events.ts'

/** The last values read from the project's files and from git. */
export type FilesState = {
  head: Head
  preferences: Preferences
  settings: Settings
  desk: DeskSnapshot
  gitStatus: GitStatus
  /** True if this conversation has set the thread, or has received it in a brief. */
  isThreadOwn?: boolean
  /** This conversation's cursor, if another session has started a different thread on the branch. */
  displacedCursor?: Cursor
}

/** Returns the cursor to use for this conversation's briefs and handoff note. */
export const getConversationCursor = ({ displacedCursor, desk }: FilesState): Cursor => displacedCursor ?? desk.cursor

export const INITIAL_FILES_STATE: FilesState = {
  head: { key: '' },
  preferences: DEFAULT_PREFERENCES,
  settings: { ...DEFAULT_DRIFT_SETTINGS, isDark: () => false, fromProject: [], errorMessages: [] },
  desk: { cursor: EMPTY_CURSOR },
  gitStatus: { commits: [] },
}

/**
 * Returns this conversation's cursor if another session's `/now start` replaced it, else undefined. That command
 * queues the previous thread, which a manual edit or a checkout does not.
 */
function findDisplacedCursor(files: FilesState, { cursor, branchKey }: DeskSnapshot): Cursor | undefined {
  const ownCursor = getConversationCursor(files)
  const isQueued =
    cursor.thread !== undefined && ownCursor.thread !== undefined && cursor.queue.includes(ownCursor.thread)
  return files.isThreadOwn && isQueued && branchKey === files.desk.branchKey ? ownCursor : undefined
}

export function reduceFiles(files: FilesState, event: Event): FilesState {
  switch (event.type) {
    case 'project/opened':
      return INITIAL_FILES_STATE
    case 'head/read':
      return { ...files, head: event.head }
    case 'preferences/read':
      return { ...files, preferences: event.preferences }
    case 'settings/read':
      return { ...files, settings: event.settings }
    case 'desk/read':
      return { ...files, desk: event.desk, displacedCursor: findDisplacedCursor(files, event.desk) }
    case 'cursor/moveStarted':
    case 'conversation/restored':
      return { ...files, isThreadOwn: false, displacedCursor: undefined }
    case 'conversation/cleared':
      return event.isHandoff ? files : { ...files, isThreadOwn: false, displacedCursor: undefined }
    case 'cursor/moved':
    case 'brief/sent':
      return { ...files, isThreadOwn: true }
    case 'cursor/timestamped':
      return event.desk === files.desk
        ? { ...files, desk: { ...files.desk, cursor: { ...files.desk.cursor, touchedAt: event.at } } }
        : files
    case 'git/statusRead':
      return { ...files, gitStatus: { ...files.gitStatus, ...event.gitStatus } }
    default:
      return files
  }
}
