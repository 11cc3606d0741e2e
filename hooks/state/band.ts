import { getNextAction, isCursorStale } from '../core/cursor/flags.ts'
import { computePercent, formatMeter, formatTokenCount, type PlanUsage } from '../core/meter/limit.ts'
import { getUncachedTokens } from '../core/meter/prompt-cache.ts'
import { collapseLines, formatCount, truncateText } from '../lib/text.ts'
import { formatAge, formatDay, formatDayName, formatTimeOfDay } from '../lib/time.ts'
import { millisecondsInDay } from '../packages/index.ts'
import { selectCheckpoint, selectSummary } from './checkpoints.ts'
import { type HandoffState, isHandoffInProgress } from './handoff.ts'
import { formatHandoffStatus } from './handoff-text.ts'
import { getCurrentLimit } from './meter.ts'
import type { State } from './root.ts'
import { selectTestStatus } from './tests.ts'

type Tone = 'warning' | 'error'
export type BandButton = 'handoff' | 'clear' | 'clearNow' | 'skip' | 'cancel' | 'fresh'
type Notice = {
  text: string
  tone?: Tone
  button?: BandButton
  /** If true, `text` is truncated instead of wrapped. */
  isSingleLine?: boolean
}
export type Band = {
  thread?: string
  /** Displayed when there is no `thread`. */
  summary?: string
  next?: string
  marks: string[]
  /** Shown only if everything else fits. */
  gitMarks?: string[]
  meter?: { text: string; percent: number; tone?: Tone }
  canHandOff: boolean
  notice?: Notice
}

/** The parts of the state that the band shows. */
type BandInputs = Omit<State, 'promptHistory' | 'board'>

const TEST_MARKS = { passed: 'tests ✓', partial: 'some tests ✓', failed: 'tests ✗' }
const PLAN_WINDOWS: Record<string, string> = { five_hour: '5h usage', seven_day: 'week usage' }
const WARNING_PERCENT = 80

const formatBandText = (text: string | undefined) => text && collapseLines(truncateText(text, 300))

/** Returns a mark such as `5h usage 85%, resets 14:30` from `WARNING_PERCENT` on, until the window resets. */
function formatPlanUsage({ kind, percentUsed, resetsAt = '' }: PlanUsage, now: number): string | [] {
  const name = PLAN_WINDOWS[kind]
  const resetAt = Date.parse(resetsAt)
  if (!name || percentUsed < WARNING_PERCENT || resetAt <= now) return []
  const day = resetAt - now > millisecondsInDay / 2 ? `${formatDayName(formatDay(resetAt)).slice(0, 3)} ` : ''
  return `${name} ${Math.floor(percentUsed)}%${resetAt ? `, resets ${day}${formatTimeOfDay(resetAt)}` : ''}`
}

function getHandoffButton({ phase, promptBox }: HandoffState): BandButton | undefined {
  if (isHandoffInProgress(phase)) return phase.name === 'clearing' ? undefined : 'cancel'
  if (phase.name === 'offered' && !promptBox.hasClear) return promptBox.isMissing ? 'clearNow' : 'clear'
  return phase.name === 'done' ? 'skip' : undefined
}

/** Returns the highest-priority notice: error, cold cache, handoff, offered note, displaced cursor, drift alarm, import offer. */
function selectNotice({
  errors,
  handoff,
  delivery,
  files,
  drift,
  session,
  meter,
  turns,
  progress,
  rules,
}: BandInputs): Notice | undefined {
  const { name } = handoff.phase
  const [error] = errors.pending
  if (error) return { text: `nowband: ${error}`, tone: 'error' }
  const uncachedTokens = turns.running ? 0 : getUncachedTokens(meter.cache, session.now)
  if (uncachedTokens > 0 && (name === 'idle' || name === 'saved')) {
    const text = `The cache is cold: your next prompt re-reads ${formatTokenCount(uncachedTokens)} tokens.`
    return { text: name === 'saved' ? `${text} A note is ready.` : text, tone: 'warning', button: 'fresh' }
  }
  if (name !== 'idle') {
    const text = collapseLines(formatHandoffStatus(handoff, progress.work.note !== undefined))
    return { text, tone: name === 'failed' ? 'error' : undefined, button: getHandoffButton(handoff) }
  }
  const { offer } = delivery
  if (offer)
    return {
      text: `Your next prompt carries the note "${collapseLines(offer.title)}", written ${formatAge(offer.at, session.now)}.`,
      button: 'skip',
    }
  if (files.displacedCursor) {
    const thread = collapseLines(truncateText(files.displacedCursor.thread ?? '', 60))
    return { text: `Another session started this thread. This conversation stays on "${thread}".`, tone: 'warning' }
  }
  const alarm = files.preferences.isDriftOff ? undefined : drift.alarms.visible
  if (alarm) return { text: alarm.text, tone: 'warning', isSingleLine: true }
  return rules.offeredFile
    ? {
        text: `/rule import finds the rules in ${collapseLines(rules.offeredFile)} that can be enforced (one model request).`,
      }
    : undefined
}

/** Returns the band's view model, or undefined if there is nothing to draw. */
export function selectBand(state: BandInputs): Band | undefined {
  const { options, files, meter, session } = state
  if (!session.isInteractive || options.band === 'off' || files.preferences.isOff) return undefined
  const { cursor } = files.desk
  const { tokens } = meter
  const limit = getCurrentLimit(meter)?.tokens
  const isMeasured = tokens !== undefined && limit !== undefined
  const percent = isMeasured ? computePercent(tokens, limit) : 0
  const tone = percent >= 100 ? 'error' : percent >= WARNING_PERCENT ? 'warning' : undefined
  const notice = selectNotice(state)
  if (options.band === 'quiet' && !tone) return notice && { marks: [], canHandOff: false, notice }
  const testStatus = files.preferences.isDriftOff ? undefined : selectTestStatus(state)
  const summary = cursor.thread ? undefined : selectSummary(state)
  const { openTurn, session: turnSession } = selectCheckpoint(state) ?? {}
  const isUnfinished = openTurn?.prompt !== undefined && (turnSession !== session.id || !state.turns.hasStarted)
  const { uncommitted, unpushedCount } = files.gitStatus
  const band: Band = {
    thread: formatBandText(cursor.thread),
    summary: formatBandText(summary?.text),
    next: formatBandText(isUnfinished ? undefined : (getNextAction(cursor, session.now) ?? summary?.nextStep)),
    gitMarks: [
      uncommitted?.count && `${uncommitted.count} uncommitted`,
      unpushedCount && `${unpushedCount} unpushed`,
    ].flatMap(mark => mark || []),
    marks: [
      ...(isUnfinished ? ['unfinished'] : []),
      ...(cursor.quick.length > 0 ? [formatCount(cursor.quick.length, 'fix')] : []),
      ...(testStatus ? [`${TEST_MARKS[testStatus.status]}${testStatus.isStale ? ' (edited since)' : ''}`] : []),
      ...(files.desk.isAbsent ? ['desk absent'] : []),
      ...(isCursorStale(cursor, session.now) ? ['stale'] : []),
      ...(meter.planUsage ?? []).flatMap(usage => formatPlanUsage(usage, session.now)),
    ],
    meter: isMeasured ? { text: formatMeter(tokens, limit), percent, tone } : undefined,
    canHandOff: tokens !== undefined && !isHandoffInProgress(state.handoff.phase),
    notice,
  }
  return band.thread || band.summary || band.next || band.marks.length > 0 || band.meter || notice ? band : undefined
}
