import { addDecision } from '../core/cursor/decisions.ts'
import { getDeskFileId, updateDocument } from '../core/cursor/desk.ts'
import { MAX_QUICK_FIX_COUNT } from '../core/cursor/flags.ts'
import { addItem, type Move, moveItem, parseMove } from '../core/cursor/items.ts'
import { parseListName } from '../core/cursor/sections.ts'
import { formatMoveResult, formatUndoResult } from '../core/cursor/text.ts'
import { DESK_FILES, isListName, type ListName } from '../core/schemas/markdown.ts'
import { recordInheritance } from '../effects/conversation.ts'
import { changeDesk, readDecisionTitles, readListItems, undoLastDeskChange } from '../effects/desk.ts'
import { startSweep } from '../effects/prompt-context.ts'
import { getCursor, type Runtime } from '../effects/runtime.ts'
import { reopenScratchNotes } from '../effects/scratch.ts'
import { formatNumberedList, truncateList } from '../lib/columns.ts'
import { joinLines } from '../lib/text.ts'
import { formatDay } from '../lib/time.ts'
import { getConversationCursor } from '../state/project-files.ts'
import { formatCaptureReply } from './execute.ts'

const MAX_DISPLAYED_DECISION_COUNT = 20

async function addListItem(runtime: Runtime, list: ListName, text: string): Promise<void> {
  const { now } = runtime.state.session
  await changeDesk(runtime, [list], desk =>
    addItem(desk, list, text, { now, thread: getConversationCursor(runtime.state.files).thread }),
  )
}

export async function showList(runtime: Runtime, name: string): Promise<string> {
  const { items, remark } = await readListItems(runtime, parseListName(name))
  return joinLines(formatNumberedList(items), remark) || `Nothing is open in ${name}.`
}

/** Captures `text` as an idea, or lists the open ideas if `text` is empty. */
export async function addIdea(runtime: Runtime, text: string): Promise<string> {
  if (text === '') {
    const { items, remark } = await readListItems(runtime, 'ideas')
    const listing = joinLines(
      items.length && `Open ideas, newest first. Triage them on /now board.\n${formatNumberedList(items)}`,
      remark,
    )
    return listing || 'No open ideas. Capture one with /idea <text>.'
  }
  await addListItem(runtime, 'ideas', text)
  return formatCaptureReply(runtime, `Idea captured: ${text}`)
}

/** Adds `text` as a quick fix, or asks the model to complete the open quick fixes if `text` is empty. */
export async function addQuickFix(runtime: Runtime, text: string): Promise<string> {
  if (text === '') return startSweep(runtime)
  await addListItem(runtime, 'quick', text)
  const openCount = getCursor(runtime).quick.length
  return joinLines(
    formatCaptureReply(runtime, `Quick fix added: ${text}`),
    openCount > MAX_QUICK_FIX_COUNT &&
      `That makes ${openCount}, more than ${MAX_QUICK_FIX_COUNT}. A bare /quick clears them in one pass.`,
  )
}

/** Adds `intent` to the roadmap, or lists the roadmap if `intent` is empty. */
export async function addRoadmapItem(runtime: Runtime, intent: string): Promise<string> {
  if (intent !== '') {
    await addListItem(runtime, 'roadmap', intent)
    return formatCaptureReply(runtime, `On the roadmap, under Next: ${intent}`)
  }
  const [nextList, laterList] = await Promise.all([readListItems(runtime, 'roadmap'), readListItems(runtime, 'later')])
  return (
    joinLines(
      nextList.items.length && `Next\n${formatNumberedList(nextList.items)}`,
      laterList.items.length && `Later\n${formatNumberedList(laterList.items)}`,
      nextList.remark,
    ) || 'The roadmap is empty. Add to it with /roadmap <intent>.'
  )
}

export async function addLaterItem(runtime: Runtime, intent: string): Promise<string> {
  await addListItem(runtime, 'later', intent)
  return formatCaptureReply(runtime, `On the roadmap, under Later: ${intent}`)
}

/** Records `text` as a decision, or lists the decisions if `text` is empty. */
export async function recordDecision(runtime: Runtime, text: string): Promise<string> {
  if (text === '') {
    const titles = truncateList(await readDecisionTitles(runtime), MAX_DISPLAYED_DECISION_COUNT, 400)
    return titles.length > 0
      ? joinLines('Decisions, newest first', ...titles)
      : 'No dated decisions yet. Record one with /decide <text>.'
  }
  const { now } = runtime.state.session
  const decision = { title: `${formatDay(now)}: ${text}`, body: [] }
  await changeDesk(runtime, ['DECISIONS.md'], desk =>
    updateDocument(desk, getDeskFileId(desk, 'DECISIONS.md'), document => addDecision(document, decision)),
  )
  return formatCaptureReply(runtime, `Decided: ${text}`)
}

export async function applyMove(runtime: Runtime, move: Move): Promise<string> {
  const { now } = runtime.state.session
  let movedText = ''
  await changeDesk(runtime, isListName(move.to) ? [move.to, move.list] : [move.list], desk => {
    const result = moveItem(desk, move, { now, thread: getCursor(runtime).thread })
    movedText = result.text
    return result.desk
  })
  return formatMoveResult(move.to, movedText)
}

export function moveListItem(runtime: Runtime, text: string): Promise<string> {
  const [list = '', ...rest] = text.split(' ')
  return applyMove(runtime, parseMove(list, rest.slice(0, -1).join(' '), rest.at(-1) ?? ''))
}

export async function undoChange(runtime: Runtime): Promise<string> {
  const { thread, queue } = getCursor(runtime)
  const changes = await undoLastDeskChange(runtime)
  // A restored thread that was neither active nor queued must have been finished.
  if (![thread, ...queue].includes(getCursor(runtime).thread)) await reopenScratchNotes(runtime)
  const finishedThread = runtime.state.progress.ended?.thread
  if (finishedThread !== undefined && finishedThread === getCursor(runtime).thread) {
    runtime.dispatch({ type: 'work/reopened', by: 'undo' })
    await recordInheritance(runtime)
  }
  return changes.slice(0, DESK_FILES.length).map(formatUndoResult).join('\n')
}
