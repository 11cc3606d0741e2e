import { reloadBoard } from '../effects/board.ts'
import { syncSession } from '../effects/conversation.ts'
import { DESK_ABSENT_MESSAGE } from '../effects/desk.ts'
import { reportError } from '../effects/errors.ts'
import { syncSettings } from '../effects/preferences.ts'
import { getPreferences, type Runtime } from '../effects/runtime.ts'
import { waitForQueuedRecords } from '../effects/scheduler.ts'
import { syncBranches } from '../effects/sync.ts'
import { formatError, UserError } from '../lib/errors.ts'
import { joinLines } from '../lib/text.ts'

export type CommandResult = { text: string; exitCode: number }
export type CommandReply = string | CommandResult

export const USER_ERROR_EXIT_CODE = 2

/**
 * Synchronizes the state with the files on disk, then calls `runHandler`. A thrown error becomes a reply with
 * `USER_ERROR_EXIT_CODE`; unless it is a `UserError`, it is also reported as an internal error.
 */
export async function executeCommand(
  runtime: Runtime,
  { worksWhenOff }: { worksWhenOff?: boolean },
  runHandler: () => Promise<CommandReply> | CommandReply,
): Promise<CommandResult> {
  try {
    await Promise.all([syncSession(runtime), syncSettings(runtime)])
    if (getPreferences(runtime).isOff && !worksWhenOff)
      throw new UserError('nowband is off in this project. /now on resumes it.')
    await Promise.all([syncBranches(runtime), waitForQueuedRecords(runtime)])
    // A handoff failure stays on the band until the user's next action.
    runtime.dispatch({ type: 'handoff/failureDismissed' })
    const reply = await runHandler()
    return typeof reply === 'string' ? { text: reply, exitCode: 0 } : reply
  } catch (error) {
    if (!(error instanceof UserError)) reportError(runtime, 'A command failed', error, { isReported: true })
    return {
      text: error instanceof UserError ? error.message : `That did not work: ${formatError(error)}.`,
      exitCode: USER_ERROR_EXIT_CODE,
    }
  } finally {
    await reloadBoard(runtime)
  }
}

/** Returns `reply`, plus a notice that the item was stored privately if the desk is absent from this branch. */
export function formatCaptureReply({ state }: Runtime, reply: string): string {
  return joinLines(
    reply,
    state.files.desk.isAbsent && `${DESK_ABSENT_MESSAGE} This is kept privately, and is found from every branch.`,
  )
}
