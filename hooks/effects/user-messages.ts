import { type Sentence, STANDING_BUDGET_CHARS } from '../core/instructions/history.ts'
import { buildReview, parseSelectedSentences, type Review } from '../core/instructions/review.ts'
import type { UserInput } from '../core/instructions/sources.ts'
import { serializeHistory } from '../core/instructions/stored.ts'
import { formatReviewResult } from '../core/instructions/text.ts'
import type { PromptHistory, TranscriptState } from '../core/schemas/transcript.ts'
import { truncateText } from '../lib/text.ts'
import { getAcknowledgedMessageIds } from '../state/delivery.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { catchAndReport } from './errors.ts'
import { addRecord, saveLogInBackground } from './records.ts'
import { canStoreText, getPreferences, type Runtime } from './runtime.ts'
import { waitForQueuedRecords } from './scheduler.ts'

const pinOffers = new WeakMap<Runtime, { reviewedSession?: string; texts: string[] }>()
const storedStates = new WeakMap<Runtime, TranscriptState>()

/** Records what the transcript holds, so that only a later change is written. */
export const setStoredTranscriptState = (runtime: Runtime, stored: TranscriptState): void =>
  void storedStates.set(runtime, stored)

export function recordUserInput(runtime: Runtime, input: UserInput, messageId?: string): void {
  const { options, session } = runtime.state
  if (!options.carry || getPreferences(runtime).isOff) return
  runtime.dispatch({
    type: 'input/received',
    message: { ...input, at: session.now, row: messageId, isUnsaved: !canStoreText(runtime) || undefined },
  })
}

/** Writes to the transcript the state that a resume, a fork or a rewind needs. */
export async function saveTranscriptState(runtime: Runtime): Promise<void> {
  const { host, state } = runtime
  const stored = storedStates.get(runtime) ?? {}
  const { promptHistory, session } = state
  const [anchor] = getAcknowledgedMessageIds(state.delivery)
  await Promise.all([
    promptHistory !== stored.words && host.writeTranscriptState({ words: serializeHistory(promptHistory) }),
    anchor && anchor !== stored.anchor && host.writeTranscriptState({ anchor }),
    session.hasAnswer && session.id !== stored.answered && host.writeTranscriptState({ answered: session.id }),
  ])
  Object.assign(stored, { words: promptHistory, anchor, answered: session.hasAnswer ? session.id : undefined })
}

export async function maskStandingInstructions(runtime: Runtime, promptHistory: PromptHistory): Promise<Sentence[]> {
  const masked = (canStoreText(runtime) ? promptHistory.standing : [])
    .filter(({ isUnsaved }) => !isUnsaved)
    .map(async ({ at, text }) => ({ at, text: await maskLine(runtime.project, text, STANDING_BUDGET_CHARS) }))
  return (await Promise.all(masked)).filter(({ text }) => text)
}

/** Writes the prompt history to the transcript, and a masked copy of the standing instructions to the log. */
export async function savePromptHistory(runtime: Runtime): Promise<void> {
  const { promptHistory } = runtime.state
  const [instructions] = await Promise.all([
    maskStandingInstructions(runtime, promptHistory),
    saveTranscriptState(runtime),
  ])
  addRecord(runtime, {
    kind: 'standing',
    instructions,
    isUpToDate: promptHistory.said.every(({ at }) => at <= promptHistory.reviewedTo),
  })
  saveLogInBackground(runtime)
}

export async function prepareReview(runtime: Runtime): Promise<Review | undefined> {
  // A turn's record may still withdraw its prompt.
  await waitForQueuedRecords(runtime)
  return getPreferences(runtime).isOff ? undefined : buildReview(runtime.state.promptHistory)
}

/** Offers `/rule pin`, once, for an instruction that an earlier conversation's review had selected too. */
function offerPin(runtime: Runtime, previousHistory: PromptHistory): void {
  const { session, promptHistory } = runtime.state
  const offers = pinOffers.getOrInsert(runtime, { texts: [] })
  const index = promptHistory.standing.findIndex(
    ({ text }) => !offers.texts.includes(text) && previousHistory.standing.some(earlier => earlier.text === text),
  )
  const text = promptHistory.standing[index]?.text
  if (text && offers.reviewedSession !== session.id) {
    offers.texts.push(text)
    runtime.host.showLine(
      `"${truncateText(text, 60)}" stands in a second conversation. /rule pin ${getPreferences(runtime).rules.length + index + 1} keeps it for good.`,
    )
  }
  offers.reviewedSession = session.id
}

export async function applyReview(runtime: Runtime, review: Review, reply: string): Promise<void> {
  const selected = parseSelectedSentences(reply, review)
  if (!selected) return
  const previousHistory = runtime.state.promptHistory
  runtime.dispatch({ type: 'instructions/reviewed', selected, upTo: review.upTo })
  for (const line of formatReviewResult(
    previousHistory,
    runtime.state.promptHistory,
    getPreferences(runtime).rules.length,
  ))
    runtime.host.showLine(line)
  offerPin(runtime, previousHistory)
  await catchAndReport(runtime, 'The standing instructions could not be saved', () => savePromptHistory(runtime))
}
