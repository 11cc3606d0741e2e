import { createErrorEvent } from '../state/errors.ts'
import type { Runtime } from './runtime.ts'

/**
 * Shows the error to the user once and retains it for `/now doctor`. Set `isReported` if the user has already seen it.
 */
export function reportError(runtime: Runtime, description: string, error?: unknown, { isReported = false } = {}): void {
  runtime.dispatch(createErrorEvent(description, error, runtime.dataDirectory, isReported))
}

/**
 * Runs `task`, whose errors must not propagate to a prompt or a tool call. On an error, reports it under `description`
 * and returns undefined.
 */
export async function catchAndReport<T>(
  runtime: Runtime,
  description: string,
  task: () => Promise<T> | T,
): Promise<T | undefined> {
  try {
    return await task()
  } catch (error) {
    reportError(runtime, description, error)
    return undefined
  }
}
