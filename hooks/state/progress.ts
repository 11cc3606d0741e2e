import type { Work } from '../core/schemas/log.ts'
import { applyWorkRecord, EMPTY_WORK, mergeWork } from '../core/work/work.ts'
import type { Event } from './events.ts'

/**
 * `work` is this conversation's. `ended` is the work that the last finish or plain clear ended, which can be reopened.
 */
export type ProgressState = { work: Work; ended?: { work: Work; thread?: string } }

export const INITIAL_PROGRESS_STATE: ProgressState = { work: EMPTY_WORK }

export function reduceProgress(progress: ProgressState, event: Event): ProgressState {
  const { work, ended } = progress
  switch (event.type) {
    case 'record/added':
      return { work: applyWorkRecord(work, event.record), ended }
    case 'scratch/dropped':
      return { work: { ...work, scratch: work.scratch.filter(({ text }) => !event.texts.includes(text)) }, ended }
    case 'thread/finished':
      return { work: EMPTY_WORK, ended: { work, thread: event.thread } }
    case 'conversation/cleared':
      return event.isHandoff ? { work } : { work: EMPTY_WORK, ended: { work } }
    case 'work/reopened':
      return ended ? { work: mergeWork(ended.work, work) } : progress
    case 'note/skipped':
      return event.wasHandoff ? INITIAL_PROGRESS_STATE : progress
    case 'conversation/restored':
      return { work: event.work }
    case 'history/erased':
      return { work: { ...work, scratch: [], note: undefined, retry: undefined, failedShips: undefined } }
    default:
      return progress
  }
}
