import { type Document, findSection, isBlankLine } from '../../lib/markdown.ts'
import { BACKLOG_FILE, type DeskFile, LISTS, type ListName } from '../schemas/markdown.ts'
import { type Idea, parseIdeas } from './ideas.ts'
import { type ListEntry, parseEntries } from './lists.ts'
import { normalizeSteps, parseStepEntries } from './now-file.ts'
import { findListSpan } from './sections.ts'

/** Identifies a file of the repository's desk (`repo/`) or the private desk (`own/`). */
export type DeskFileId = `${'repo' | 'own'}/${DeskFile}` | `own/${typeof BACKLOG_FILE}`

/** `files` contains only the files that the caller requested. */
export type Desk = { isInRepo: boolean; files: Partial<Record<DeskFileId, Document>> }

/** A list entry with the id of its file. */
export type ListItem = ListEntry & { fileId: DeskFileId }

export function getDeskFileId({ isInRepo }: Pick<Desk, 'isInRepo'>, file: DeskFile): DeskFileId {
  return `${isInRepo ? 'repo' : 'own'}/${file}`
}

/**
 * Returns the files that store `list`. New items go in the first. Privately captured items stay in the private file,
 * and are listed with the repository's.
 */
export function getListFileIds({ isInRepo }: Pick<Desk, 'isInRepo'>, list: ListName): [DeskFileId, ...DeskFileId[]] {
  const { file } = LISTS[list]
  const privateFileId: DeskFileId = list === 'queue' || list === 'quick' ? `own/${BACKLOG_FILE}` : `own/${file}`
  if (!isInRepo) return [privateFileId]
  return list === 'steps' ? [`repo/${file}`] : [`repo/${file}`, privateFileId]
}

/** Throws if `fileId` was not loaded into the desk. */
export function getDocument({ files }: Desk, fileId: DeskFileId): Document {
  const document = files[fileId]
  if (!document) throw new Error(`File ${fileId} was not loaded into the desk`)
  return document
}

export function updateDocument(desk: Desk, fileId: DeskFileId, edit: (document: Document) => Document): Desk {
  return { ...desk, files: { ...desk.files, [fileId]: edit(getDocument(desk, fileId)) } }
}

export function parseListEntries(document: Document, list: ListName): ListEntry[] {
  if (list === 'ideas') return parseIdeas(document)
  return list === 'steps'
    ? parseStepEntries(normalizeSteps(document))
    : parseEntries(document, findListSpan(document, list))
}

export function getOpenItems(desk: Desk, list: ListName): ListItem[] {
  return getListFileIds(desk, list).flatMap(fileId =>
    parseListEntries(getDocument(desk, fileId), list).flatMap(entry => (entry.isOpen ? { ...entry, fileId } : [])),
  )
}

export function getOpenIdeas(desk: Desk): Idea[] {
  return getListFileIds(desk, 'ideas').flatMap(fileId =>
    parseIdeas(getDocument(desk, fileId)).filter(idea => idea.isOpen),
  )
}

/** Returns a warning to show instead of "empty" if the file of `list` has text but no known heading, else undefined. */
export function getMissingHeadingWarning(desk: Desk, list: ListName): string | undefined {
  const { file, heading, headings } = LISTS[list]
  const document = getDocument(desk, getListFileIds(desk, list)[0])
  const hasText = document.lines.some(line => !isBlankLine(line) && !line.isHidden && line.heading?.level !== 1)
  const hasHeading = headings.some(other => findSection(document, other.toLowerCase()))
  return hasText && !hasHeading
    ? `${file} has text, but no "${heading}" heading, so nowband lists nothing from it. /recall searches it.`
    : undefined
}
