import { createQueue } from '../lib/queue.ts'
import { catchAndReport } from './errors.ts'
import type { Runtime } from './runtime.ts'

// The two queues that several effect modules share. A job may wait only for a queue that is later in this order, which
// prevents deadlock: commands and board, delivery, sync, conversation, git, log flush, record.

const recordQueue = createQueue()
const gitQueue = createQueue()

/** Runs `task`, which adds log records, after earlier ones. A failure is reported under `description`. */
export function enqueueRecord<T>(
  runtime: Runtime,
  description: string,
  task: () => Promise<T> | T,
): Promise<T | undefined> {
  return recordQueue(runtime, () => catchAndReport(runtime, description, task))
}

export const waitForQueuedRecords = (runtime: Runtime): Promise<void> => recordQueue(runtime)

/** Runs `task`, which starts git, in the background after earlier ones. A failure is reported under `description`. */
export function enqueueGitTask(runtime: Runtime, description: string, task: () => Promise<void>): void {
  void gitQueue(runtime, () => catchAndReport(runtime, description, task))
}

export const waitForGitTasks = (runtime: Runtime): Promise<void> => gitQueue(runtime)
