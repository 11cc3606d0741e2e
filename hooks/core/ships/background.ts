import type { Snapshot } from '../schemas/log.ts'
import type { CommandRun } from './detect.ts'

/** `startedAt` is a lower bound on the command's start time. */
export type StartedCommand = {
  command: string
  shell?: 'bash' | 'powershell'
  directory: string
  startedAt: number
  /** The content at the start of a test that runs in the background or is followed by a write. */
  snapshotBefore?: Promise<Snapshot | undefined>
}

export type BackgroundCommand = StartedCommand & {
  toolUseId: string
  taskId: string
  outputPath?: string
  agentId?: string
}

type TaskReport = { toolUseId: string; ok: boolean | undefined; outputPath?: string }

/**
 * Returns the background commands that `notification` reports. `ok` is undefined for one that was killed and has no
 * exit status.
 */
export function parseTaskReports(notification: string): TaskReport[] {
  return notification.split('<task-notification>').flatMap(report => {
    const toolUseId = /<tool-use-id>([^<]+)/.exec(report)?.[1]
    const status = /<status>(\w+)/.exec(report)?.[1]
    if (!toolUseId || !status) return []
    const hasFailed = status === 'failed' || /\(exit code [1-9]\d*[^()]*\)<\/summary>/.test(report)
    return [
      {
        toolUseId,
        ok: hasFailed ? false : status === 'completed' || undefined,
        outputPath: /<output-file>([^<]+)/.exec(report)?.[1],
      },
    ]
  })
}

export type FinishedCommand = CommandRun &
  StartedCommand & {
    isBackground?: boolean
    /** The shell's directory after the call, which shows where a `cd "$variable"` led. */
    finalDirectory?: string
    snapshotAfter?: Promise<Snapshot | undefined>
  }
