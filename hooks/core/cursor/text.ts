import { MASK } from '../../lib/secrets.ts'
import { joinLines, splitLines, truncateText } from '../../lib/text.ts'
import { basename } from '../../packages/index.ts'
import type { Change } from '../schemas/changes.ts'
import type { Destination } from './items.ts'
import { stripListMarker } from './lists.ts'

const MOVE_LABELS: Record<Destination, string> = {
  done: 'Done',
  drop: 'Dropped',
  park: 'Parked',
  up: 'Moved up',
  down: 'Moved down',
  steps: 'Now a step',
  queue: 'Queued',
  quick: 'Now a quick fix',
  ideas: 'Back in the inbox',
  roadmap: 'On the roadmap',
  later: 'On the roadmap, under Later',
}

export const formatMoveResult = (to: Destination, text: string): string => `${MOVE_LABELS[to]}: ${text}`

/** Returns the first item, thread or decision of `text` that is not in `other`, or undefined. */
function findFirstUniqueItem(text = '', other = ''): string | undefined {
  const otherLines = new Set(splitLines(other))
  const line = splitLines(text).find(
    candidate => /^\s*(?:- |\*\*(?!\(no )|## \d)/.test(candidate) && !otherLines.has(candidate),
  )
  return line && truncateText(stripListMarker(line).replace(/^## |\*\*/g, ''), 120)
}

/** Returns a message with the file's name and the first line that the change added or removed. */
export function formatUndoResult({ path, before, after }: Change): string {
  const line = findFirstUniqueItem(after, before) ?? findFirstUniqueItem(before, after)
  const afterLines = splitLines(after ?? '')
  const hasMaskedLines = splitLines(before ?? '').some(
    candidate => candidate.includes(MASK) && !afterLines.includes(candidate),
  )
  return joinLines(
    `Took back a change to ${basename(path)}${line ? `: ${line}` : '.'}`,
    hasMaskedLines && `What looked like a secret was not kept, and is now ${MASK} there.`,
  )
}
