import * as paths from '../../core/schemas/paths.ts'
import type { Host } from '../../host.ts'
import { readIfExists, removeIfExists, statIfExists } from '../fs/files.ts'
import type { Project } from './project.ts'

// Files shared by all projects.

export function readLimitIfChanged(
  { host, fileCache }: Project,
  home: string,
  onRead: (text: string | undefined) => void,
): Promise<void> {
  const path = paths.getLimitFile(home)
  return fileCache.readIfChanged('limit', [path], async () => onRead(await readIfExists(host, path)))
}

/** Writes the token limit file, or deletes it if `text` is undefined. */
export async function saveLimit(host: Host, home: string, text: string | undefined): Promise<void> {
  const path = paths.getLimitFile(home)
  await (text === undefined ? removeIfExists(host, path) : host.write(path, `${text}\n`))
}

/**
 * Calls `showWelcome` on the first run. A headless run may have no viewer, so the first interactive run calls it too.
 */
export async function showWelcomeOnce(
  host: Host,
  home: string,
  isInteractive: boolean,
  showWelcome: () => void,
): Promise<void> {
  const markerPath = paths.getWelcomeMarker(home, isInteractive)
  const wasShown =
    (await statIfExists(host, paths.getWelcomeMarker(home, true))) ?? (await statIfExists(host, markerPath))

  if (wasShown) return
  showWelcome()
  await host.write(markerPath, '')
}
