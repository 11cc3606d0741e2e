import type { HandoffAction } from '../core/handoff/job.ts'
import { computePercent, formatLimitError, formatMeter, type Limit, parseLimitSetting } from '../core/meter/limit.ts'
import { formatCacheStatus } from '../core/meter/prompt-cache.ts'
import type { MeterJson } from '../core/schemas/output.ts'
import { requestHandoff } from '../effects/handoff.ts'
import { measureLimit, readMeter, setLimit } from '../effects/meter.ts'
import { findBranchNote } from '../effects/note-offer.ts'
import { getHandoffText, type Runtime } from '../effects/runtime.ts'
import { formatTable } from '../lib/columns.ts'
import { UserError } from '../lib/errors.ts'
import { joinLines, serializeSanitizedJson } from '../lib/text.ts'
import { formatAge } from '../lib/time.ts'
import { isHandoffInProgress } from '../state/handoff.ts'
import { formatNextSteps } from '../state/handoff-text.ts'

const formatThousands = (tokens: number): string => String(tokens).replace(/\B(?=(?:\d{3})+$)/g, ',')

function formatLimit({ tokens, from, isCapped }: Limit): string {
  const source = from === 'default' ? 'the default' : `from ${from}`
  return `${formatThousands(tokens)} tokens (${source}${isCapped ? ', lowered to stay under where Claude Code compacts' : ''})`
}

/** Measures the limit and the context size, and returns them with the capacity and any limit setting errors. */
async function measureContext(runtime: Runtime) {
  const limit = await measureLimit(runtime)
  await readMeter(runtime)
  const { tokens, capacity, limitSettings } = runtime.state.meter
  return { limit, tokens, capacity, errorMessages: limitSettings.errorMessages }
}

export async function showMeter(runtime: Runtime): Promise<string> {
  const [{ limit, tokens, capacity, errorMessages }, note] = await Promise.all([
    measureContext(runtime),
    findBranchNote(runtime),
  ])
  const { meter, session } = runtime.state
  const compaction = capacity?.isAutoCompactEnabled
    ? `; Claude Code compacts at ${formatThousands(capacity.compactsAt)}`
    : ''
  const table = formatTable([
    ['Limit', formatLimit(limit)],
    [
      'Window',
      capacity &&
        `${formatThousands(capacity.window)}, as /context shows; your limit is ${computePercent(limit.tokens, capacity.window)}% of it${compaction}`,
    ],
    ['Cache', formatCacheStatus(meter.cache, session.now)],
    [
      'Note',
      note
        ? `${note.title}, written ${formatAge(note.at, session.now)}${note.ref?.isFromLog ? ' from the log alone' : ''}`
        : 'none yet: /ndz save',
    ],
    ['Handoff', getHandoffText(runtime)],
  ])
  return joinLines(
    tokens === undefined ? 'The context size is unknown until the next answer.' : formatMeter(tokens, limit.tokens),
    table,
    ...errorMessages,
  )
}

export async function showMeterJson(runtime: Runtime): Promise<string> {
  const { limit, tokens = null, capacity, errorMessages } = await measureContext(runtime)
  return serializeSanitizedJson<MeterJson>({
    tokens,
    limit: limit.tokens,
    limitFrom: limit.from,
    window: capacity?.window,
    handoff: runtime.state.handoff.phase.name,
    faults: errorMessages,
  })
}

export async function changeLimit(runtime: Runtime, text: string): Promise<string> {
  const keyword = text.toLowerCase()
  if (keyword !== '' && keyword !== 'show') {
    if (keyword !== 'clear' && !parseLimitSetting(text)) throw new UserError(formatLimitError(text))
    await setLimit(runtime, keyword === 'clear' ? undefined : text)
  }
  const limit = await measureLimit(runtime)
  const { saved, errorMessages } = runtime.state.meter.limitSettings
  const isOverridden = limit.from === 'NDZ_LIMIT' && saved
  return joinLines(
    `Limit: ${formatLimit(limit)}`,
    isOverridden && 'Your saved limit applies where NDZ_LIMIT is not set.',
    ...errorMessages,
  )
}

function assertNoHandoffInProgress(runtime: Runtime): void {
  if (isHandoffInProgress(runtime.state.handoff.phase))
    throw new UserError(`A handoff is under way. ${getHandoffText(runtime)} /ndz cancel stops it.`)
}

/**
 * Requests a handoff note, followed by `action`. Returns at once in an interactive session, where the band shows
 * progress, or during a turn. Otherwise waits, and returns the outcome.
 */
async function runHandoff(action: HandoffAction, runtime: Runtime, focus: string): Promise<string> {
  assertNoHandoffInProgress(runtime)
  if (!runtime.state.session.hasAnswer && !runtime.state.turns.running)
    throw new UserError('Nothing was cleared: there is no conversation to read yet. Send a prompt first.')
  requestHandoff(runtime, action, focus)
  if (runtime.state.session.isInteractive || runtime.state.turns.running) return getHandoffText(runtime)
  await runtime.waitForEffects()
  const { phase } = runtime.state.handoff
  if (!('note' in phase && phase.note)) throw new UserError(getHandoffText(runtime))
  return joinLines(`Note saved: ${phase.note.path}`, ...formatNextSteps(phase.note))
}

export const startHandoff = (runtime: Runtime, focus: string): Promise<string> => runHandoff('clear', runtime, focus)
export const saveHandoffNote = (runtime: Runtime, focus: string): Promise<string> => runHandoff('stay', runtime, focus)

export function startFreshConversation(runtime: Runtime): string {
  assertNoHandoffInProgress(runtime)
  if (runtime.state.turns.running)
    throw new UserError('A turn is running, so nothing was cleared. Try again when it ends.')
  if (!runtime.state.session.hasAnswer) throw new UserError('This conversation is fresh already.')
  runtime.dispatch({ type: 'freshStart/requested' })
  return getHandoffText(runtime)
}

export function cancelHandoff(runtime: Runtime): string {
  if (!isHandoffInProgress(runtime.state.handoff.phase)) throw new UserError('No note is being written.')
  runtime.dispatch({ type: 'handoff/cancelled' })
  return getHandoffText(runtime)
}

export async function showNote(runtime: Runtime): Promise<string> {
  const note = await findBranchNote(runtime)
  return note
    ? `${note.path}, written ${formatAge(note.at, runtime.state.session.now)}\n\n${note.text.trim()}`
    : 'This branch has no note yet. /ndz save writes one.'
}
