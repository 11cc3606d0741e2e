import type { Document } from '../../lib/markdown.ts'
import { addDecision, type Decision, findNewDecisions } from '../cursor/decisions.ts'
import { type Desk, getDeskFileId, getDocument, updateDocument } from '../cursor/desk.ts'
import { addItem } from '../cursor/items.ts'
import { formatOpenItem } from '../cursor/lists.ts'
import { addSteps, updateTouchedTime } from '../cursor/now-file.ts'
import { parseCursor, startThread, updateNowFile } from '../cursor/threads.ts'

export type ImportedTask = { task?: string; steps: string[]; source: string }

/** Imports another plugin's task as the active thread, or queues it if one is active. `took` describes each import. */
export function importTask(
  desk: Desk,
  { task, steps, source }: ImportedTask,
  now: number,
): { desk: Desk; descriptions: string[] } {
  const cursor = parseCursor(desk)
  const describeSteps = (texts: string[]) => texts.map(step => `next step "${step}" from ${source}`)
  if (task && cursor.queue.includes(task)) return { desk, descriptions: [] }
  if (task && cursor.thread && cursor.thread !== task) {
    const queued = addItem(desk, 'queue', task, { now }, steps.map(formatOpenItem))
    return { desk: queued, descriptions: [`task "${task}" from ${source}, into the queue`, ...describeSteps(steps)] }
  }
  const newSteps = steps.filter(step => !cursor.steps.includes(step))
  const started = task ? startThread(desk, task) : desk
  const descriptions = [
    ...(started === desk ? [] : [`task "${task}" from ${source}, as the active thread`]),
    ...describeSteps(newSteps),
  ]
  if (descriptions.length === 0) return { desk, descriptions: descriptions }
  const addNewSteps = (document: Document) =>
    newSteps.length > 0 ? addSteps(document, newSteps.map(formatOpenItem), 'last') : document
  return {
    desk: updateNowFile(started, document => updateTouchedTime(addNewSteps(document), now)),
    descriptions: descriptions,
  }
}

export function importDecisions(
  desk: Desk,
  decisions: Decision[],
  source: string,
): { desk: Desk; descriptions: string[] } {
  const fileId = getDeskFileId(desk, 'DECISIONS.md')
  const newDecisions = findNewDecisions(getDocument(desk, fileId), decisions)
  return {
    desk: updateDocument(desk, fileId, document => newDecisions.reduce(addDecision, document)),
    descriptions: newDecisions.map(({ title }) => `decision "${title}" from ${source}`),
  }
}
