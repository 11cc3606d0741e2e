import type { ModelForkResult } from 'claude-code'
import type { HandoffJob, SavedNote } from '../core/handoff/job.ts'
import {
  buildBodyFromLog,
  buildNotePrompt,
  composeNote,
  extractNoteBody,
  hasNextSteps,
  parseSavedNote,
} from '../core/handoff/note.ts'
import { removeReviewAnswer } from '../core/instructions/review.ts'
import * as paths from '../core/schemas/paths.ts'
import { shouldReplaceNote } from '../core/work/work.ts'
import { formatError, UserError } from '../lib/errors.ts'
import { truncateAtWordBoundary } from '../lib/secrets.ts'
import { sanitizeText } from '../lib/text.ts'
import { millisecondsInMinute } from '../packages/index.ts'
import { isClearPending, isJobActive } from '../state/handoff.ts'
import { getConversationCursor } from '../state/project-files.ts'
import type { State } from '../state/root.ts'
import { maskText } from '../storage/fs/masking.ts'
import { raceTimeout } from '../storage/fs/timers.ts'
import { archiveRepoNote, computeNextNoteTitle, storeNote } from '../storage/history/notes.ts'
import { copyNoteToRepo } from '../storage/history/repo-notes.ts'
import { updateBookmark } from './bookmark.ts'
import { enterConversation, recordInheritance } from './conversation.ts'
import { catchAndReport, reportError } from './errors.ts'
import { adoptNoteSteps, getCursorFingerprint } from './note-steps.ts'
import { syncPreferences } from './preferences.ts'
import { readBranchWork } from './project-status.ts'
import { addRecord, saveLog } from './records.ts'
import { getPreferences, type Runtime } from './runtime.ts'
import { waitForQueuedRecords } from './scheduler.ts'
import { readOpenScratchNotes } from './scratch.ts'
import { readClock } from './sync.ts'
import { applyReview, maskStandingInstructions, prepareReview } from './user-messages.ts'

const abortControllers = new WeakMap<Runtime, AbortController>()

export const abortNoteRequest = (runtime: Runtime): void => abortControllers.get(runtime)?.abort()

const MAX_REPLY_LENGTH = 60_000
const REPLY_TIMEOUT_MINUTES = 5

function formatForkError(reply: Exclude<ModelForkResult, { isAnswered: true }>): string {
  if (reply.reason === 'nothing-to-fork')
    return 'there is no conversation to read yet (after a start, a resume or a clear, send one prompt first)'
  if (reply.reason === 'api-error')
    return `the model request failed (${[reply.status, reply.error].filter(Boolean).join(' ')})`
  return reply.reason === 'aborted' ? 'the model request was interrupted' : 'the model gave an empty reply'
}

/** Returns the model-written part of the note, masked. Throws a `UserError` with the cause if there is none. */
async function requestNoteBody(runtime: Runtime, job: HandoffJob, abortController: AbortController): Promise<string> {
  const { host } = runtime
  const review = await prepareReview(runtime)
  const prompt = buildNotePrompt(job.focus, getConversationCursor(runtime.state.files).steps, review?.question)
  const reply = await raceTimeout(
    host,
    REPLY_TIMEOUT_MINUTES * millisecondsInMinute,
    host.fork(prompt, abortController.signal),
  )
  if (!reply) throw new UserError(`the model did not answer within ${REPLY_TIMEOUT_MINUTES} minutes`)
  if (!reply.isAnswered) throw new UserError(formatForkError(reply))
  const body = await maskText(
    runtime.project,
    extractNoteBody(removeReviewAnswer(truncateAtWordBoundary(reply.text, MAX_REPLY_LENGTH))),
  )
  if (body === undefined) throw new UserError('secrets could not be masked')
  if (!hasNextSteps(body)) throw new UserError("the model's reply had no next steps")
  if (review && isJobActive(runtime.state.handoff.phase, job)) await applyReview(runtime, review, reply.text)
  return sanitizeText(body)
}

/**
 * `initialState` is the state when the note was requested. It is the only state available after that conversation ends.
 */
type NoteDraft = { job: HandoffJob; initialState: State; at: number; body: string; isFromLog: boolean }

async function saveNote(runtime: Runtime, { job, initialState, at, body, isFromLog }: NoteDraft): Promise<SavedNote> {
  const { project } = runtime
  const state = isJobActive(runtime.state.handoff.phase, job) ? runtime.state : initialState
  const { files, promptHistory, options } = state
  const work = await readBranchWork(runtime, state)
  const [title, standing] = await Promise.all([
    computeNextNoteTitle(project, files.head, getConversationCursor(files).thread),
    maskStandingInstructions(runtime, promptHistory),
  ])
  const text = composeNote(
    title,
    body,
    standing.map(instruction => instruction.text),
    work,
  )
  const shouldCopyToRepo = !isFromLog && options.notes !== 'private'
  if (shouldCopyToRepo) await archiveRepoNote(project, files.head, at)
  const metadata = { at, isFromLog, title, session: initialState.session.id, tree: project.tree }
  const note = await storeNote(project, files.head, metadata, text, shouldReplaceNote(work, metadata))
  await readClock(runtime)
  const { phase } = runtime.state.handoff
  const isActive = isJobActive(phase, job)
  const isSameConversation = isActive && phase.name !== 'trailing'
  addRecord(runtime, { kind: 'handoff', note }, isSameConversation ? {} : { session: metadata.session })
  if (isActive && !isSameConversation) {
    await enterConversation(runtime)
    await recordInheritance(runtime, { ...runtime.state.progress.work, note, sinceNote: undefined })
  }
  const savedNote = {
    ...parseSavedNote(paths.getNoteFile(project, note.file), text),
    cursor: phase.name === 'overtaken' ? undefined : getCursorFingerprint(initialState.files),
  }
  // In other phases the cursor moves only if a clear follows. Here it moves first, so that a commit of the desk
  // includes it.
  const isClearNext = phase.name === 'trailing' || (phase.name === 'writing' && isClearPending(phase))
  if (!isFromLog && isActive && isClearNext) await adoptNoteSteps(runtime, savedNote)
  await saveLog(runtime)
  await updateBookmark(runtime)
  const copyWarning =
    shouldCopyToRepo &&
    (await catchAndReport(runtime, 'The note is saved, but not in the repo', () =>
      copyNoteToRepo(project, text, options.notes === 'commit'),
    ))
  if (copyWarning) reportError(runtime, copyWarning)
  return savedNote
}

/**
 * Writes a handoff note with one model request. Throws a `UserError` with the cause unless the model's note is saved.
 */
export async function writeNote(runtime: Runtime, job: HandoffJob): Promise<SavedNote> {
  const initialState = runtime.state
  const abortController = new AbortController()
  abortControllers.set(runtime, abortController)
  const at = await runtime.host.now()
  const [bodyResult] = await Promise.allSettled([requestNoteBody(runtime, job, abortController)])
  const wasCancelled = abortController.signal.aborted
  // The request is still running after a timeout.
  abortController.abort()
  if (wasCancelled) throw new UserError('It was cancelled.')
  await Promise.all([waitForQueuedRecords(runtime), syncPreferences(runtime)])
  const isCleared = () => runtime.state.handoff.phase.name === 'trailing'
  const createError = (cause: string, suffix = '') =>
    new UserError(
      isCleared()
        ? `There is no note: ${cause}. The new conversation gets your words and the state of the work.`
        : `Nothing was cleared: ${cause}.${suffix}`,
    )
  if (getPreferences(runtime).forgotAt >= at) throw createError('/now forget ran meanwhile, so the note was not saved')
  const saveBody = (body: string, isFromLog: boolean) =>
    saveNote(runtime, { job, initialState, at, body, isFromLog }).catch(error => {
      throw createError(`the note could not be saved: ${formatError(error)}`)
    })
  if (bodyResult.status === 'fulfilled') return saveBody(bodyResult.value, false)
  const cause = formatError(bodyResult.reason)
  const hasHistory = initialState.session.hasAnswer && isJobActive(runtime.state.handoff.phase, job) && !isCleared()
  const body = hasHistory
    ? await maskText(
        runtime.project,
        buildBodyFromLog(
          getConversationCursor(runtime.state.files),
          await readBranchWork(runtime),
          await readOpenScratchNotes(runtime, false),
          `${cause}.`,
        ),
      )
    : undefined
  throw createError(cause, body && ` A note from the log alone is in ${(await saveBody(body, true)).path}`)
}
