import type { Change } from '../schemas/changes.ts'
import type { UndoPatch } from '../schemas/project.ts'

const splitLinesWithEndings = (text: string | undefined): string[] => text?.match(/[^\n]*\n|[^\n]+/g) ?? []

/** Returns a patch that rebuilds `before` from `after`. Shared lines are stored as `[start, count]` ranges. */
export function createUndoPatch({ path, before, after }: Change): UndoPatch {
  const afterLines = splitLinesWithEndings(after)
  const indexByLine = new Map(afterLines.map((line, index) => [line, index]))
  const parts: (string | [number, number])[] = []
  for (const line of splitLinesWithEndings(before)) {
    const lastPart = parts.at(-1)
    const lineIndex = indexByLine.get(line)
    if (Array.isArray(lastPart) && afterLines[lastPart[0] + lastPart[1]] === line) lastPart[1]++
    else parts.push(lineIndex === undefined ? line : [lineIndex, 1])
  }
  return { path, parts: before === undefined ? undefined : parts }
}

/** Returns the text before the change, or undefined if the file did not exist. */
export function applyUndoPatch({ parts }: UndoPatch, after: string | undefined): string | undefined {
  const afterLines = splitLinesWithEndings(after)
  return parts
    ?.map(part => (typeof part === 'string' ? part : afterLines.slice(part[0], part[0] + part[1]).join('')))
    .join('')
}
