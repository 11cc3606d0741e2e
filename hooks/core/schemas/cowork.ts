import { type Infer, isOptionalString, isStringArray, object, optional } from './schema.ts'

/** The Cowork hook's `task.json`. `limit` is stored per task, because a task's first turn can restart its session. */
export const isTaskState = object({ limit: isOptionalString, handedOff: optional(isStringArray) })
export type TaskState = Infer<typeof isTaskState>
