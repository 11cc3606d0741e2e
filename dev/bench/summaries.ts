import type { LogRecord } from '../../hooks/core/schemas/log.ts'
import { applyCheckpointRecord, type Checkpoints, getCurrentSummary } from '../../hooks/core/work/checkpoints.ts'
import { isConfirmation } from '../../hooks/core/work/summary.ts'
import { collapseLines } from '../../hooks/lib/text.ts'
import { readCorpus } from './scores.ts'

type Turn = {
  minute?: number
  branch: string
  prompt: string
  edited?: string[]
  commits?: string[]
  plan?: string
  recap?: string
}
type Session = { source: string; session: string; turns: Turn[] }

const DISPLAYED_LENGTH = 80

/** Returns the records that a session logs for `turn`, in order. */
function buildRecords({ minute = 0, branch, prompt, edited = [], commits = [], plan, recap }: Turn): LogRecord[] {
  return [
    { kind: 'started', prompt },
    ...(plan ? [{ kind: 'topic', source: 'plan', text: plan.replace(/^(?:#+ )?(?:plan: )?/i, '') }] : []),
    ...edited.map(path => ({ kind: 'edit', path })),
    ...commits.map(subject => ({ kind: 'run', ships: [{ kind: 'commit', subject }] })),
    { kind: 'turn', entry: { prompt, did: '' } },
    ...(recap ? [{ kind: 'topic', source: 'recap', text: recap }] : []),
  ].map(fields => ({ at: minute * 60_000, branch, session: '', tree: '', ...fields }) as LogRecord)
}

function replaySession(turns: readonly Turn[]): Checkpoints {
  let checkpoints: Checkpoints = {}
  for (const [index, turn] of turns.entries()) {
    // The corpus does not say whether a branch is new. One that the session has not used is taken to be.
    const branched = { kind: 'branched', from: turns[index - 1]?.branch, to: turn.branch } as LogRecord
    for (const record of [branched, ...buildRecords(turn)])
      checkpoints = applyCheckpointRecord(checkpoints, record, true)
  }
  return checkpoints
}

/** Prints the summary at the end of each session of `session-turns.jsonl`, and the last request, which 0.2.0 showed. */
export function printSummaries(directory: string): void {
  const formatText = (text = '') => collapseLines(text).slice(0, DISPLAYED_LENGTH)
  for (const { source, session, turns } of readCorpus<Session>('session-turns', directory)) {
    const checkpoint = replaySession(turns)[turns.at(-1)?.branch ?? '']?.latest
    const summary = getCurrentSummary(checkpoint, checkpoint?.at ?? 0)
    console.log(`${source} ${session}
  ${(summary?.source ?? 'none').padEnd(8)} ${formatText(summary?.text)}
  0.2.0    ${formatText(turns.findLast(({ prompt }) => !isConfirmation(prompt))?.prompt)}`)
  }
}
