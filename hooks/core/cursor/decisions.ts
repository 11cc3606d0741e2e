import { addParagraph, type Document } from '../../lib/markdown.ts'

/** Matches `2027-01-02: Title`, `ADR-1: Title` and `Title (2027-01-02)`. */
const ENTRY_TITLE = /^(?:[[(*]*\d{4}-\d\d-\d\d\b|ADR\W*\d)|\(\d{4}-\d\d-\d\d\)$/i

/** A heading such as `## 2027-01-02: Title`, `## [2027-01-02] Title` or `## ADR-1: Title`, and the lines under it. */
export type Decision = { title: string; body: string[] }

export function parseDecisions({ lines }: Document): Decision[] {
  const decisions: Decision[] = []
  let current: { decision: Decision; level: number } | undefined
  for (const { heading, text } of lines) {
    if (heading && ENTRY_TITLE.test(heading.title)) {
      current = { decision: { title: heading.title, body: [] }, level: heading.level }
      decisions.push(current.decision)
    } else if (heading && heading.level <= (current?.level ?? 0)) current = undefined
    else current?.decision.body.push(text)
  }
  return decisions
}

/** Returns the `decisions` whose titles are not in `document`. */
export function findNewDecisions(document: Document, decisions: readonly Decision[]): Decision[] {
  const existingTitles = parseDecisions(document).map(({ title }) => title)
  return decisions.filter(({ title }) => !existingTitles.includes(title))
}

export function addDecision(document: Document, { title, body }: Decision): Document {
  const end = body.findLastIndex(line => line.trim() !== '') + 1
  return addParagraph(document, { start: 0, end: document.lines.length }, [`## ${title}`, ...body.slice(0, end)])
}
