import { removeDuplicates } from '../../lib/text.ts'
import { millisecondsInDay, millisecondsInHour } from '../../packages/index.ts'
import type { TurnActivity } from '../journal/line.ts'
import { extractProseSentences } from '../recall/prose.ts'
import type { JournalEntry, LogRecord, LogRecordOf, NoteRef, WorkSummary } from '../schemas/log.ts'
import { applyCommit, applyTopic, applyTurn, isConfirmation } from './summary.ts'

/** The state of a branch's work after a turn. It has no prompt or reply text if the journal is off. */
export type BranchCheckpoint = {
  at: number
  revision?: string
  /** The last prompt that made a request, and the confirmation that followed it. */
  request?: string
  confirmation?: string
  /** The end of the reply. */
  ending?: string
  wasInterrupted?: boolean
  uncommitted?: { count: number; paths: readonly string[] }
  /** True if the turn was interactive. A headless turn then does not replace the checkpoint. */
  wasInteractive?: boolean
  /** The latest handoff note, until later work supersedes it. */
  note?: Pick<NoteRef, 'at' | 'session'>
  session?: string
  summary?: WorkSummary
  tasks?: readonly string[]
  /** The turn that has begun and not ended, with the files that it has edited. It may be running, or cut off. */
  openTurn?: { at: number; prompt?: string; files: readonly string[]; subject?: string }
}

/**
 * `activePeriod` is set once this session has a turn in the current period. `before` is the checkpoint at its start.
 */
type BranchState = {
  latest: BranchCheckpoint
  activePeriod?: { before?: BranchCheckpoint }
  /** The checkpoints of earlier turns, oldest first, to which a rewind can return. */
  history?: readonly BranchCheckpoint[]
}

/** Keyed by branch key. */
export type Checkpoints = { readonly [branch: string]: BranchState }

/** After a longer pause, the user is treated as resuming the work. */
const IDLE_TIMEOUT_MS = millisecondsInHour
const BREAK_MS = 8 * millisecondsInHour
const MAX_HISTORY_COUNT = 30
/** A shorter reply, without its links, logs and code, says nothing of how the work stands. */
const MIN_REPLY_LENGTH = 25
/** An older request is no longer useful. */
export const REQUEST_TTL_MS = 7 * millisecondsInDay

/**
 * Carries the earlier request over a prompt that only confirms it, and the earlier reply's ending over a reply that says
 * nothing of the work: a sign-off, a receipt for a ship, a list of links or a log.
 */
export function inheritRequest(
  entry: JournalEntry,
  checkpoint: BranchCheckpoint | undefined,
  at: number,
  turn: Pick<TurnActivity, 'edited' | 'ships' | 'toolCount'> & { answer: string },
): JournalEntry {
  if (!checkpoint || at - checkpoint.at >= REQUEST_TTL_MS) return entry
  const { prompt = '', ending } = entry
  const isSignOff =
    isConfirmation(prompt) && turn.toolCount === 0 && /thank|thx|bye|today|tonight|tomorrow/i.test(prompt)
  const isReceipt = turn.ships.some(({ kind }) => kind !== 'test')
  const proseLength = extractProseSentences(turn.answer.replace(/^.*https?:\/\/.*$/gm, '')).join('').length
  const saysNothing = turn.edited.length === 0 && (isSignOff || isReceipt || proseLength < MIN_REPLY_LENGTH)
  return {
    ...entry,
    request: isConfirmation(prompt) ? checkpoint.request : undefined,
    ending: (saysNothing && checkpoint.ending) || ending,
  }
}

/** Returns the summary of `checkpoint` with its open turn applied. `prompt` is that turn's, if it was not logged. */
export function getCurrentSummary(
  checkpoint: BranchCheckpoint | undefined,
  at: number,
  prompt = checkpoint?.openTurn?.prompt,
): WorkSummary | undefined {
  const { summary, openTurn, at: previousAt = at } = checkpoint ?? {}
  if (!openTurn && prompt === undefined) return summary
  const current = applyTurn(summary, prompt ?? '', openTurn?.files ?? [], (openTurn?.at ?? at) - previousAt > BREAK_MS)
  return openTurn?.subject ? applyCommit(current, openTurn.subject) : current
}

/** Returns how `record` changes `checkpoint` between the ends of two turns, or undefined if it does not. */
function getProgress(
  checkpoint: BranchCheckpoint | undefined,
  record: LogRecord,
): Partial<BranchCheckpoint> | undefined {
  const { at, session } = record
  const { openTurn, summary } = checkpoint ?? {}
  switch (record.kind) {
    case 'uncommitted':
      return { uncommitted: { count: record.count, paths: record.paths } }
    case 'handoff':
      return { note: record.note }
    case 'started':
      return {
        session,
        summary: openTurn?.prompt ? getCurrentSummary(checkpoint, at) : summary,
        openTurn: { at, prompt: record.prompt, files: openTurn?.prompt ? [] : (openTurn?.files ?? []) },
      }
    case 'edit':
      return {
        openTurn: {
          at,
          ...openTurn,
          files: removeDuplicates([...(openTurn?.files ?? []), record.path]),
          subject: undefined,
        },
      }
    case 'topic':
      return record.text ? { summary: applyTopic(summary, record.source, record.text) } : undefined
    case 'run': {
      const subject = record.ships.findLast(ship => ship.subject)?.subject
      return subject
        ? openTurn
          ? { openTurn: { ...openTurn, subject } }
          : { summary: applyCommit(summary, subject) }
        : undefined
    }
    case 'finish':
      return { summary: undefined, tasks: undefined }
    default:
      return undefined
  }
}

/** Returns the checkpoint from before the current active period, or the latest one if no period is active. */
export function getResumeCheckpoint(
  checkpoints: Checkpoints,
  branch: string,
  now: number,
): BranchCheckpoint | undefined {
  const { latest, activePeriod } = checkpoints[branch] ?? {}
  return activePeriod && latest && now - Math.max(latest.at, latest.openTurn?.at ?? 0) < IDLE_TIMEOUT_MS
    ? activePeriod.before
    : latest
}

/** Returns true if `record` makes `note` obsolete: its thread was finished, or another session edited or shipped. */
export function supersedesNote(record: LogRecord, note: { at: number; session?: string }): boolean {
  const isWork = record.kind === 'edit' || (record.kind === 'run' && record.ships.some(({ kind }) => kind !== 'test'))
  return record.at > note.at && (record.kind === 'finish' || (isWork && record.session !== note.session))
}

function buildTurnCheckpoint(
  checkpoint: BranchCheckpoint | undefined,
  { at, revision, entry, isHeadless, isWithdrawn, session, summary, tasks }: LogRecordOf<'turn'>,
): BranchCheckpoint {
  if (isWithdrawn) return { at, ...checkpoint, openTurn: undefined }
  const next = {
    at,
    session,
    revision,
    wasInteractive: !isHeadless,
    note: checkpoint?.note,
    uncommitted: checkpoint?.revision === revision ? checkpoint?.uncommitted : undefined,
  }
  if (!entry) return next
  const { prompt } = entry
  const requestFields = entry.request ? { request: entry.request, confirmation: prompt } : { request: prompt }
  return {
    ...next,
    ...requestFields,
    tasks,
    // 0.2.0 stored no summary.
    summary: summary ?? getCurrentSummary(checkpoint, at, prompt),
    ending: entry.ending ?? entry.reply,
    wasInterrupted: entry.did.endsWith('interrupted'),
  }
}

export function applyCheckpointRecord(
  checkpoints: Checkpoints,
  record: LogRecord,
  isCurrentSession: boolean,
): Checkpoints {
  const { at, branch = '' } = record
  const branchState = checkpoints[branch]
  const { latest, history = [] } = branchState ?? {}
  const isNoteSuperseded = latest?.note && supersedesNote(record, latest.note)
  // Keeps where the branch was left, before this session's first turn changes it.
  const startsPeriod = record.kind === 'started' && isCurrentSession
  const currentPeriod = startsPeriod
    ? { before: getResumeCheckpoint(checkpoints, branch, at) }
    : branchState?.activePeriod
  const change = getProgress(latest, record)
  if (change || isNoteSuperseded)
    return {
      ...checkpoints,
      [branch]: {
        ...branchState,
        activePeriod: currentPeriod,
        latest: { at, ...latest, ...(isNoteSuperseded && { note: undefined }), ...change },
      },
    }
  if (record.kind === 'rewind' && latest) {
    const retained = [...history, latest].filter(checkpoint => checkpoint.at < record.from)
    const { revision, uncommitted, note } = latest
    return {
      ...checkpoints,
      [branch]: {
        ...branchState,
        history: retained.slice(0, -1),
        latest: { ...retained.at(-1), at, revision, uncommitted, note, openTurn: undefined },
      },
    }
  }
  if (record.kind === 'branched') {
    const sourceState = checkpoints[record.from]
    return sourceState && !checkpoints[record.to] ? { ...checkpoints, [record.to]: sourceState } : checkpoints
  }
  if (record.kind !== 'turn') return checkpoints
  const isOutOfOrder = at < (branchState?.latest.at ?? 0)
  if (latest && (isOutOfOrder || (record.isHeadless && latest.wasInteractive)))
    return isOutOfOrder
      ? checkpoints
      : {
          ...checkpoints,
          [branch]: {
            ...branchState,
            latest: { ...latest, openTurn: latest.openTurn?.prompt ? latest.openTurn : undefined },
          },
        }
  const before = getResumeCheckpoint(checkpoints, branch, at)
  const activePeriod = isCurrentSession || before !== latest ? { before } : undefined
  return {
    ...checkpoints,
    [branch]: {
      latest: buildTurnCheckpoint(latest, record),
      activePeriod,
      history: latest && [...history, latest].slice(-MAX_HISTORY_COUNT),
    },
  }
}

export const RECENT_WORKTREE_DAYS = 30
