import { addItem } from '../core/cursor/items.ts'
import { type Cursor, setNextStep, tickNextStep } from '../core/cursor/now-file.ts'
import { finishThread, parkThread, startThread, updateNowFile } from '../core/cursor/threads.ts'
import { changeDesk, moveCursor } from '../effects/desk.ts'
import { catchAndReport } from '../effects/errors.ts'
import { addRecord } from '../effects/records.ts'
import { getCursor, type Runtime } from '../effects/runtime.ts'
import { endScratchNotes } from '../effects/scratch.ts'
import { savePromptHistory } from '../effects/user-messages.ts'
import { UserError } from '../lib/errors.ts'
import { formatCount, joinLines, truncateText } from '../lib/text.ts'
import { formatCaptureReply } from './execute.ts'

const formatNextAction = ({ steps }: Cursor): string =>
  steps[0] ? `Next: ${steps[0]}` : 'No next action yet: /now next <step>'

export async function startNamedThread(runtime: Runtime, thread: string): Promise<string> {
  const { before, after } = await moveCursor(runtime, desk => startThread(desk, thread))
  return joinLines(
    `Now: ${after.thread}`,
    formatNextAction(after),
    !before.thread &&
      after.isFromNote &&
      'That step is from your last handoff. If this is other work: /now move steps 1 drop',
    before.thread !== after.thread && before.thread && `Queued: ${before.thread}`,
  )
}

export async function setNextAction(runtime: Runtime, step: string): Promise<string> {
  const { after } = await moveCursor(runtime, desk => updateNowFile(desk, document => setNextStep(document, step)))
  return joinLines(formatNextAction(after), after.steps[1] && `Then: ${after.steps[1]}`)
}

export async function addStep(runtime: Runtime, step: string): Promise<string> {
  const { after } = await moveCursor(runtime, desk => addItem(desk, 'steps', step, runtime.state.session))
  return after.steps.length === 1 ? formatNextAction(after) : `Step ${after.steps.length}: ${step}`
}

export async function completeStep(runtime: Runtime): Promise<string> {
  const { before, after } = await moveCursor(runtime, desk => updateNowFile(desk, tickNextStep))
  return joinLines(`Done: ${before.steps[0]}`, formatNextAction(after))
}

export async function addQueuedThread(runtime: Runtime, thread: string): Promise<string> {
  const cursor = getCursor(runtime)
  if (thread === cursor.thread)
    throw new UserError('That is the active thread. /drift goal clear moves it to the queue.')
  if (cursor.queue.includes(thread)) return `Queued already: ${thread}`
  await changeDesk(runtime, ['queue'], desk => addItem(desk, 'queue', thread, runtime.state.session))
  return formatCaptureReply(runtime, `Queued: ${thread}`)
}

export async function parkActiveThread(runtime: Runtime): Promise<string> {
  if (!getCursor(runtime).thread)
    throw new UserError(runtime.state.files.desk.errorMessage ?? 'There is no goal to clear.')
  const { before } = await moveCursor(runtime, parkThread)
  return `Parked in the queue: ${before.thread}`
}

/** Closes the thread without resetting the prompt history or the work summary, which the model is not allowed to do. */
export async function closeThread(runtime: Runtime): Promise<string> {
  let openSteps: string[] = []
  const { before, after } = await moveCursor(runtime, desk => {
    const finished = finishThread(desk)
    openSteps = finished.openSteps
    return finished.desk
  })
  await catchAndReport(runtime, 'Its scratch notes could not be ended', () =>
    endScratchNotes(runtime, before.thread ?? ''),
  )
  return joinLines(
    `Finished: ${before.thread}`,
    openSteps.length && `Left open, and kept for /recall: ${truncateText(openSteps.join('; '), 1000)}`,
    after.thread
      ? `Now: ${after.thread}\n${formatNextAction(after)}`
      : `${after.queue.length > 0 ? 'Only threads of deleted branches are queued' : 'The queue is empty'}: /now start <thread>`,
  )
}

export async function finishActiveThread(runtime: Runtime): Promise<string> {
  const { thread } = getCursor(runtime)
  const standingCount = runtime.state.promptHistory.standing.length
  const reply = await closeThread(runtime)
  runtime.dispatch({ type: 'thread/finished', thread })
  addRecord(runtime, { kind: 'finish' })
  await savePromptHistory(runtime)
  return joinLines(
    reply,
    standingCount && `${formatCount(standingCount, 'standing instruction')} ended with it. Pinned rules stay.`,
  )
}
