import { PASTE_TAG } from '../core/instructions/history.ts'
import type { Prompt } from '../core/instructions/sources.ts'
import { MAX_PROMPT_LENGTH } from '../core/journal/line.ts'
import { parseMarkdown } from '../lib/markdown.ts'
import { truncateAtWordBoundary } from '../lib/secrets.ts'
import { getLastDays } from '../lib/time.ts'
import { millisecondsInDay } from '../packages/index.ts'
import { selectCheckpoint } from '../state/checkpoints.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { eraseRecords } from '../storage/history/erase.ts'
import { hasSessionTranscript } from '../storage/history/transcripts.ts'
import { checkTranscriptSaved, syncPreferences } from './preferences.ts'
import { addRecord, flushBookmark, flushRecords, saveLog, saveLogInBackground } from './records.ts'
import { canStoreText, type Runtime } from './runtime.ts'
import { enqueueRecord } from './scheduler.ts'
import { readClock, syncHead } from './sync.ts'

// Records the sources of a branch's summary.

const MAX_TOPIC_LENGTH = 600
const MAX_RAW_PROMPT_LENGTH = 4000
const MAX_TASK_COUNT = 10

/** Records the host's recap or a plan's title. */
export function recordTopic(runtime: Runtime, source: 'recap' | 'plan', text: string): void {
  void enqueueRecord(runtime, 'The summary could not be recorded', async () => {
    const [at] = await Promise.all([readClock(runtime), syncPreferences(runtime), syncHead(runtime)])
    if (canStoreText(runtime))
      addRecord(
        runtime,
        { kind: 'topic', source, text: await maskLine(runtime.project, text, MAX_TOPIC_LENGTH) },
        { at },
      )
  })
  runtime.host.waitUntil(flushRecords(runtime))
}

/** Records the first heading of the approved `plan`, if it has one. */
export function recordPlan(runtime: Runtime, plan: string): void {
  const title = parseMarkdown(plan)
    .lines.find(line => line.heading)
    ?.heading?.title.replace(/^plan: /i, '')
  if (title) recordTopic(runtime, 'plan', title)
}

/** Returns the text of `prompts` as it is stored, or undefined if there is none. */
export async function maskPrompts({ project }: Runtime, prompts: readonly Prompt[]): Promise<string | undefined> {
  const texts = prompts.map(({ text }) =>
    truncateAtWordBoundary(text, MAX_RAW_PROMPT_LENGTH).replace(new RegExp(PASTE_TAG, 'g'), ''),
  )
  return texts.length > 0 ? maskLine(project, texts.join('\n'), MAX_PROMPT_LENGTH, '...') : undefined
}

/** Saves the running turn's prompt, so that it survives a crash. A script's prompt does not replace the user's. */
export function recordTurnStart(runtime: Runtime): void {
  const { turns, session } = runtime.state
  if (!session.isInteractive || turns.acceptedPrompts.length === 0) return
  void enqueueRecord(runtime, 'A prompt could not be recorded', async () => {
    await checkTranscriptSaved(runtime)
    if (canStoreText(runtime))
      addRecord(runtime, { kind: 'started', prompt: await maskPrompts(runtime, turns.acceptedPrompts) })
  })
  saveLogInBackground(runtime)
}

/** Returns the open tasks as of this conversation's previous turn. */
export function getKnownTasks({ state }: Runtime): readonly string[] | undefined {
  const checkpoint = selectCheckpoint(state)
  return checkpoint?.session === state.session.id ? checkpoint.tasks : undefined
}

/** Returns the masked subjects of the model's open tasks. */
export async function readOpenTasks(runtime: Runtime): Promise<readonly string[]> {
  const open = (await runtime.host.listTasks()).filter(({ status }) => status !== 'completed')
  return Promise.all(open.slice(0, MAX_TASK_COUNT).map(({ subject }) => maskLine(runtime.project, subject)))
}

/** Returns the command that reopens the conversation `id`, or undefined if its transcript is gone. */
export async function findResumeCommand({ project }: Runtime, id: string): Promise<string | undefined> {
  return (await hasSessionTranscript(project, id)) ? `claude --resume ${id}` : undefined
}

/** Removes from the log and the journal what this conversation said from the time `from` on. */
export async function eraseRewoundTurns(runtime: Runtime, from: number): Promise<void> {
  const { project, state } = runtime
  await flushRecords(runtime)
  addRecord(runtime, { kind: 'rewind', from })
  await saveLog(runtime)
  project.log.rewritePending(record => record)
  const days = getLastDays(state.session.now, Math.ceil((state.session.now - from) / millisecondsInDay) + 1)
  await eraseRecords(
    project,
    days,
    ({ kind, at, session }) =>
      session === state.session.id && at >= from && ['prompt', 'started', 'topic', 'turn'].includes(kind),
  )
  await flushBookmark(runtime)
}
