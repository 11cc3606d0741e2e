import type { SettingsSource } from 'claude-code'
import { findLeftoverSettings } from '../../core/importers/leftovers.ts'
import * as paths from '../../core/schemas/paths.ts'
import type { Host } from '../../host.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { getLastDays } from '../../lib/time.ts'
import { listFiles, type Store, statIfExists } from '../fs/files.ts'
import { listLogFiles } from '../log/log.ts'

const SETTINGS_SOURCES: SettingsSource[] = ['user', 'project', 'local', 'flag']

/** Formats the journal and log sizes of the last 7 days only, because listing years of files would be slow. */
export async function formatStorageSizes(store: Store, now: number): Promise<string> {
  const days = getLastDays(now, 7)
  const formatTotalSize = (files: ({ size: number } | undefined)[]) =>
    `${Math.ceil(files.reduce((sum, file) => sum + (file?.size ?? 0), 0) / 1024)} KiB`
  const [journalFiles, logFiles] = await Promise.all([
    Promise.all(days.map(day => statIfExists(store.host, paths.getJournalFile(store, day)))),
    Promise.all(days.map(day => listLogFiles(store, day))),
  ])
  return `the last 7 days added ${formatTotalSize(journalFiles)} of journal and ${formatTotalSize(logFiles.flat())} of log`
}

/** Returns a message for each setting or script left by a tool that nowband replaces, or `['none']`. */
export async function findLeftovers(host: Host, home: string): Promise<string[]> {
  const settings = await Promise.all(
    SETTINGS_SOURCES.map(async source =>
      findLeftoverSettings(await host.readSettings(source), `your ${source} settings`),
    ),
  )
  const scripts = await listFiles(
    host,
    paths.getUserHooksDirectory(home),
    /^memory-(?:load|remind|precompact|save|manifest)\.sh$/,
  )
  const messages = [
    ...settings.flat(),
    ...scripts.map(({ name }) => `UnseveredMemory's script hooks/${name} is in your Claude directory: delete it`),
  ]
  return messages.length > 0 ? removeDuplicates(messages) : ['none']
}
