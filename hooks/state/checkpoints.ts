import type { WorkSummary } from '../core/schemas/log.ts'
import {
  applyCheckpointRecord,
  type BranchCheckpoint,
  type Checkpoints,
  getCurrentSummary,
} from '../core/work/checkpoints.ts'
import type { Event } from './events.ts'
import type { FilesState } from './project-files.ts'
import type { SessionState } from './session.ts'

export function reduceCheckpoints(checkpoints: Checkpoints, event: Event): Checkpoints {
  switch (event.type) {
    case 'record/added':
      return applyCheckpointRecord(checkpoints, event.record, true)
    case 'log/read':
    case 'checkpoint/loaded':
      return event.records.reduce((merged, record) => applyCheckpointRecord(merged, record, false), checkpoints)
    case 'history/erased':
      return Object.fromEntries(
        Object.entries(checkpoints).map(([key, { latest }]) => {
          const { at, revision, uncommitted } = latest
          return [key, { latest: { at, revision, uncommitted } }]
        }),
      )
    case 'project/opened':
      return {}
    default:
      return checkpoints
  }
}

type SummaryInputs = { checkpoints: Checkpoints; files: FilesState; session: SessionState }

/** Returns the branch's latest checkpoint. After `/resume`, its summary is that conversation's. */
export function selectCheckpoint({ checkpoints, files, session }: SummaryInputs): BranchCheckpoint | undefined {
  const latest = checkpoints[files.head.key]?.latest
  return session.resumedSummary ? { at: session.now, ...latest, summary: session.resumedSummary } : latest
}

export const selectSummary = (state: SummaryInputs): WorkSummary | undefined =>
  getCurrentSummary(selectCheckpoint(state), state.session.now)
