import { truncateText } from '../../lib/text.ts'

export type Section = {
  /** Sections with lower values are allocated budget first. */
  priority: number
  heading?: string
  lines: readonly string[]
  /** The number of lines that the caller has already omitted. */
  omitted?: number
}

const OMISSION_BUDGET_CHARS = 70
/** Prevents one line from consuming the budget of lower-priority sections. */
export const MAX_LINE_LENGTH = 600

export const formatBullets = (texts: readonly string[]): string[] =>
  texts.map(text => `- ${truncateText(text, MAX_LINE_LENGTH)}`)

/**
 * Allocates `budgetChars` to `sections` by priority. Returns each section's text, in input order, and `omission`: a
 * line that counts the omitted lines, or '' if there are none.
 */
export function fitSections(sections: readonly Section[], budgetChars: number): { texts: string[]; omission: string } {
  let remainingChars = budgetChars - OMISSION_BUDGET_CHARS
  let omittedCount = 0
  const textBySection = new Map<Section, string>()
  for (const section of sections.toSorted((first, second) => first.priority - second.priority)) {
    const includedLines: string[] = []
    for (const line of section.lines) {
      const text = includedLines.length === 0 && section.heading ? `${section.heading}\n${line}` : line
      if (text.length + 1 > remainingChars) break
      remainingChars -= text.length + 1
      includedLines.push(text)
    }
    omittedCount += section.lines.length - includedLines.length + (section.omitted ?? 0)
    textBySection.set(section, includedLines.join('\n'))
  }
  const omission =
    omittedCount > 0 ? `Left out for room: ${omittedCount} more. The recall and desk tools find them.` : ''
  return { texts: sections.map(section => textBySection.get(section) ?? ''), omission }
}
