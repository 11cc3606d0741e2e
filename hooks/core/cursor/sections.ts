import { UserError } from '../../lib/errors.ts'
import { addSection, type Document, findSection, type Span } from '../../lib/markdown.ts'
import { isListName, LISTS, type ListName } from '../schemas/markdown.ts'

export function parseListName(name: string): ListName {
  if (!isListName(name)) throw new UserError(`The lists are: ${Object.keys(LISTS).join(', ')}.`)
  return name
}

const lowercaseHeadings = (headings: readonly string[]): string[] => headings.map(heading => heading.toLowerCase())

export function findListSpan(document: Document, list: ListName): Span | undefined {
  const { heading, headings } = LISTS[list]
  return findSection(document, heading.toLowerCase(), lowercaseHeadings(headings))
}

/** Returns `document`, with the heading of `list` added if it was missing, and the span under that heading. */
export function ensureListSection(document: Document, list: ListName): [Document, Span] {
  const span = findListSpan(document, list)
  if (span) return [document, span]
  const { heading, headings } = LISTS[list]
  return ensureListSection(addSection(document, heading, lowercaseHeadings(headings)), list)
}
