import { parseStoredHistory, rebuildHistoryFromLog } from '../core/instructions/stored.ts'
import type { LogRecord } from '../core/schemas/log.ts'
import { applyCheckpointRecord, type Checkpoints } from '../core/work/checkpoints.ts'
import { buildWork } from '../core/work/work.ts'
import { createQueue } from '../lib/queue.ts'
import { readSessionRecords } from '../storage/log/log.ts'
import { catchAndReport } from './errors.ts'
import { addRecord } from './records.ts'
import { getPreferences, type Runtime } from './runtime.ts'
import { syncProject } from './sync.ts'
import { savePromptHistory, setStoredTranscriptState } from './user-messages.ts'

const enqueue = createQueue()

/**
 * Restores conversation `id`. A resumed conversation has its own log records. A fork inherits those of the conversation
 * whose ID is stored in its transcript.
 */
async function restoreConversation(runtime: Runtime, id: string): Promise<void> {
  const { host, project } = runtime
  const [records = [], stored] = await Promise.all([
    catchAndReport(runtime, 'The log could not be read', () => readSessionRecords(project, id)),
    host.readTranscriptState(),
  ])

  const work = buildWork(records)
  const findLastKind = (...kinds: LogRecord['kind'][]) => records.findLast(record => kinds.includes(record.kind))?.kind
  runtime.dispatch({
    type: 'conversation/restored',
    id,
    work,
    promptHistory: parseStoredHistory(stored.words) ?? rebuildHistoryFromLog(records),
    forgotAt: getPreferences(runtime).forgotAt,
    pendingReason: findLastKind('inherit', 'turn') === 'inherit' && work.note ? 'handoff' : 'start',
    anchor: stored.anchor,
    hasNote: findLastKind('handoff', 'finish') === 'handoff',
    hasAnswer: stored.answered !== undefined,
    summary: records.reduce(
      (checkpoints, record) => applyCheckpointRecord(checkpoints, record, false),
      {} as Checkpoints,
    )[runtime.state.files.head.key]?.latest.summary,
    answeredAt: records.findLast(({ kind }) => kind === 'turn' || kind === 'handoff')?.at,
  })
  setStoredTranscriptState(runtime, { ...stored, words: runtime.state.promptHistory })
  if (records.length === 0 && stored.answered !== undefined && stored.answered !== id)
    addRecord(runtime, { kind: 'inherit', chain: buildWork(await readSessionRecords(project, stored.answered)) })
}

/** Logs the `work` and the prompt history that this conversation inherits from an earlier one. */
export function recordInheritance(runtime: Runtime, work = runtime.state.progress.work): Promise<void> {
  addRecord(runtime, { kind: 'inherit', chain: work })
  return savePromptHistory(runtime)
}

/**
 * Starts or restores the conversation if the session ID has changed. Every entry point calls this, because the host
 * emits an event when a conversation ends but not when the next one begins.
 */
export function enterConversation(runtime: Runtime): Promise<void> {
  return enqueue(runtime, async () => {
    const id = await runtime.host.getSessionId()
    const { session } = runtime.state
    if (id === session.id) return
    if (!session.clearKind) return restoreConversation(runtime, id)
    setStoredTranscriptState(runtime, {})
    runtime.dispatch({ type: 'conversation/started', id })
    if (session.clearKind === 'handoff') await recordInheritance(runtime)
  })
}

/** Synchronizes the state with the conversation and the project. Every entry point calls it first. Never rejects. */
export async function syncSession(runtime: Runtime): Promise<void> {
  await Promise.all([
    catchAndReport(runtime, 'The conversation could not be restored', () => enterConversation(runtime)),
    catchAndReport(runtime, 'The project could not be read', () => syncProject(runtime)),
  ])
}
