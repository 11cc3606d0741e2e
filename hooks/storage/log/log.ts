import type { FsEntry } from 'claude-code'
import { type LogRecord, type NoteRef, parseLogFile, serializeLogRecord } from '../../core/schemas/log.ts'
import * as paths from '../../core/schemas/paths.ts'
import { createQueue } from '../../lib/queue.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { type Day, formatDay, sortByTime } from '../../lib/time.ts'
import { createRandomName, listFiles, readIfExists, replaceFile, type Store } from '../fs/files.ts'

const enqueue = createQueue()

/** The length at which a new file starts. The host cannot append, so each turn rewrites the current file. */
const FILE_ROTATION_LENGTH = 48_000
/** The number of records retained in memory while writes fail. The buffer is trimmed to this at twice the size. */
const MAX_PENDING_RECORD_COUNT = 5000

export const listLogFiles = (store: Store, day: Day) =>
  listFiles(store.host, paths.getLogDayDirectory(store, day), /\.jsonl$/)

async function readLogFile(store: Store, path: string, requiredText?: string): Promise<LogRecord[]> {
  const text = (await readIfExists(store.host, path)) ?? ''
  const { records, skipped } = parseLogFile(requiredText === undefined || text.includes(requiredText) ? text : '')
  if (skipped) {
    const description = skipped === 'newer' ? 'from a newer nowband (update this one)' : 'that are corrupt'
    store.report(`The log has lines ${description}. They are passed over, and the rest is read`, path)
  }
  return records
}

/**
 * An LRU cache of parsed files, sized for about a busy week. Size validates an entry, because every change to a log
 * file changes it.
 */
const parsedFileCache = new Map<string, { size: number; records: LogRecord[] }>()
const MAX_CACHED_FILE_COUNT = 100

async function readCachedLogFile(store: Store, path: string, size: number): Promise<LogRecord[]> {
  const cachedFile = parsedFileCache.get(path)
  const records = cachedFile?.size === size ? cachedFile.records : await readLogFile(store, path)
  parsedFileCache.delete(path)
  parsedFileCache.set(path, { size, records })
  for (const oldestPath of parsedFileCache.keys())
    if (parsedFileCache.size > MAX_CACHED_FILE_COUNT) parsedFileCache.delete(oldestPath)
  return records
}

/** Returns all sessions' records of `day`, in time order. Files that do not contain `requiredText` are not parsed. */
export async function readDay(store: Store, day: Day, requiredText?: string): Promise<LogRecord[]> {
  const files = await listLogFiles(store, day)
  // Sorts file 10 after file 9, so that records with equal timestamps retain their order.
  files.sort((first, second) => first.name.length - second.name.length)
  const readRecords = ({ name, size }: FsEntry) => {
    const path = `${paths.getLogDayDirectory(store, day)}/${name}`
    return requiredText === undefined ? readCachedLogFile(store, path, size) : readLogFile(store, path, requiredText)
  }
  return sortByTime((await Promise.all(files.map(readRecords))).flat())
}

export async function readDays(store: Store, days: readonly Day[], requiredText?: string): Promise<LogRecord[]> {
  return (await Promise.all(days.map(day => readDay(store, day, requiredText)))).flat()
}

/** Writes this session's records and reads those of other sessions. Each file has one writer and covers one day. */
export class Log {
  private readonly writerId = createRandomName()

  private readonly readPositions = new Map<Day, Map<string, { size: number; recordCount: number }>>()
  private readonly indexedKeys = new Set<string>()
  private pendingRecords: LogRecord[] = []
  private currentFile: { day: Day; path: string; text: string } | undefined
  private fileCount = 0
  private readonly store: Store

  constructor(store: Store) {
    this.store = store
  }

  add(record: LogRecord): void {
    if (this.pendingRecords.push(record) > 2 * MAX_PENDING_RECORD_COUNT)
      this.pendingRecords = this.pendingRecords.slice(-MAX_PENDING_RECORD_COUNT)
  }

  /** If records are pending, awaits `prepare` and writes them. Calls `onSaved` with each batch that was written. */
  save(prepare: () => Promise<void>, onSaved: (day: Day, records: LogRecord[]) => void): Promise<void> {
    return enqueue(this, async () => {
      if (this.pendingRecords.length > 0) await prepare()
      while (this.pendingRecords[0]) {
        const day = formatDay(this.pendingRecords[0].at)
        if (this.currentFile?.day !== day || this.currentFile.text.length > FILE_ROTATION_LENGTH) {
          this.currentFile = {
            day,
            path: `${paths.getLogDayDirectory(this.store, day)}/${this.writerId}-${++this.fileCount}.jsonl`,
            text: '',
          }
        }
        const file = this.currentFile
        const nextDayIndex = this.pendingRecords.findIndex(record => formatDay(record.at) !== day)
        const records = this.pendingRecords.slice(0, nextDayIndex < 0 ? MAX_PENDING_RECORD_COUNT : nextDayIndex)
        const text = file.text + records.map(serializeLogRecord).join('')
        this.pendingRecords.splice(0, records.length)
        await replaceFile(this.store, file.path, text).catch(error => {
          this.pendingRecords.unshift(...records)
          throw error
        })
        file.text = text
        onSaved(day, records)
        await this.updateIndexes(records, day)
      }
    })
  }

  /**
   * Applies `edit` to the pending records (undefined drops one) and closes the current file, which `/now forget` may
   * have rewritten.
   */
  rewritePending(edit: (record: LogRecord) => LogRecord | undefined): void {
    this.currentFile = undefined
    this.pendingRecords = this.pendingRecords.flatMap(record => edit(record) ?? [])
  }

  private async updateIndexes(records: readonly LogRecord[], day: Day): Promise<void> {
    const { store } = this
    for (const record of records) {
      if (record.session) await this.addDayToIndex(paths.getSessionIndexFile(store, record.session), day, 'all days')
      if (record.kind === 'turn')
        await this.addDayToIndex(paths.getBranchIndexFile(store, record.branch), day, 'last day')
      if (record.kind === 'inherit' && record.chain.note)
        await replaceFile(store, paths.getSuccessorIndexFile(store, record.chain.note.file), record.session)
    }
  }

  private async addDayToIndex(path: string, day: Day, retention: 'all days' | 'last day'): Promise<void> {
    const key = `${path} ${day}`
    if (this.indexedKeys.has(key)) return
    const indexedDays = retention === 'all days' ? await readIndexedDays(this.store, path) : []
    if (!indexedDays.includes(day)) await replaceFile(this.store, path, `${[...indexedDays, day].join('\n')}\n`)
    this.indexedKeys.add(key)
  }

  /** Returns the records that other sessions have saved on `days` since the previous call, by day. */
  readNewRecords(days: readonly Day[]): Promise<{ day: Day; records: LogRecord[] }[]> {
    for (const day of this.readPositions.keys()) if (!days.includes(day)) this.readPositions.delete(day)
    return Promise.all(days.map(async day => ({ day, records: sortByTime(await this.readNewDayRecords(day)) })))
  }

  private async readNewDayRecords(day: Day): Promise<LogRecord[]> {
    const positions = this.readPositions.getOrInsert(day, new Map())
    const files = await listLogFiles(this.store, day)
    const changedFiles = files.filter(
      ({ name, size }) => !name.startsWith(this.writerId) && positions.get(name)?.size !== size,
    )
    const newRecords = changedFiles.map(async ({ name, size }) => {
      const records = await readCachedLogFile(this.store, `${paths.getLogDayDirectory(this.store, day)}/${name}`, size)
      const recordCount = positions.get(name)?.recordCount ?? 0
      positions.set(name, { size, recordCount: Math.max(recordCount, records.length) })
      return records.slice(recordCount)
    })
    return (await Promise.all(newRecords)).flat()
  }
}

async function readIndexedDays({ host }: Store, indexPath: string): Promise<Day[]> {
  return (await readIfExists(host, indexPath))?.match(/\d{4}-\d\d-\d\d/g) ?? []
}

export async function readLastBranchDay(store: Store, branchKey: string): Promise<Day | undefined> {
  return (await readIndexedDays(store, paths.getBranchIndexFile(store, branchKey))).at(-1)
}

export async function readSessionRecords(store: Store, sessionId: string): Promise<LogRecord[]> {
  const records = await readDays(
    store,
    await readIndexedDays(store, paths.getSessionIndexFile(store, sessionId)),
    sessionId,
  )
  return records.filter(record => record.session === sessionId)
}

/** Returns the records of the session that wrote the note and of the last session that picked it up. */
export async function readNoteSessionRecords(store: Store, { session, file }: NoteRef): Promise<LogRecord[]> {
  const successorId = await readIfExists(store.host, paths.getSuccessorIndexFile(store, file))
  const records = await Promise.all(
    removeDuplicates([session, successorId ?? session]).map(sessionId => readSessionRecords(store, sessionId)),
  )
  return sortByTime(records.flat())
}
