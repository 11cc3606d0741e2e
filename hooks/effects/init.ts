import type { Desk } from '../core/cursor/desk.ts'
import { CURSOR_LISTS } from '../core/cursor/threads.ts'
import { isHandoffNote, parseNoteTitle, parseSectionItems, parseTitleThread } from '../core/handoff/note.ts'
import { importDecisions, importTask } from '../core/importers/merge.ts'
import { parseContextFile, parseDecisionsFile, parseScratchpadFile } from '../core/importers/unsevered-memory.ts'
import { DESK_FILES, NOTE_HEADINGS } from '../core/schemas/markdown.ts'
import * as paths from '../core/schemas/paths.ts'
import { formatError, UserError } from '../lib/errors.ts'
import { parseMarkdownStrictly } from '../lib/markdown.ts'
import { formatCount, joinLines, truncateText } from '../lib/text.ts'
import { type DeskPart, resolveDeskDirectory } from '../storage/desk/desk.ts'
import { moveDeskToRepo } from '../storage/desk/repo-desk.ts'
import { MIB } from '../storage/fs/transactions.ts'
import { readProjectFile } from '../storage/project/settings.ts'
import { changeDesk, runCursorChange } from './desk.ts'
import { updatePreferences } from './preferences.ts'
import { saveLog } from './records.ts'
import { canStoreText, getPreferences, type Runtime } from './runtime.ts'
import { addScratchNotes } from './scratch.ts'

/** Imports `text`, the content of the file `source`. Returns a description of each imported item. */
type Importer = (runtime: Runtime, text: string, source: string) => Promise<string[]>

const MAX_SCRATCH_NOTE_COUNT = 200

async function importIntoDesk(
  runtime: Runtime,
  parts: readonly DeskPart[],
  edit: (desk: Desk) => { desk: Desk; descriptions: string[] },
): Promise<string[]> {
  let descriptions: string[] = []
  await changeDesk(runtime, parts, desk => {
    const merged = edit(desk)
    descriptions = merged.descriptions
    return merged.desk
  })
  return descriptions
}

const IMPORTERS: Record<string, Importer> = {
  [`${paths.UNSEVERED_MEMORY_DIRECTORY}/context.md`]: (runtime, text, source) =>
    importIntoDesk(runtime, CURSOR_LISTS, desk =>
      importTask(desk, { ...parseContextFile(parseMarkdownStrictly(source, text)), source }, runtime.state.session.now),
    ),
  [`${paths.UNSEVERED_MEMORY_DIRECTORY}/decisions.md`]: (runtime, text, source) =>
    importIntoDesk(runtime, ['DECISIONS.md'], desk =>
      importDecisions(desk, parseDecisionsFile(parseMarkdownStrictly(source, text)), source),
    ),
  [`${paths.UNSEVERED_MEMORY_DIRECTORY}/scratchpad.md`]: async (runtime, text, source) => {
    const notes = parseScratchpadFile(parseMarkdownStrictly(source, text)).slice(-MAX_SCRATCH_NOTE_COUNT)
    if (notes.length === 0) return []
    if (!canStoreText(runtime)) throw new UserError('the journal is off. Run /journal on, then /now init again.')
    await addScratchNotes(runtime, notes)
    await saveLog(runtime)
    return [`${formatCount(notes.length, 'scratch note')} from ${source}`]
  },
  [paths.REPO_NOTE_FILE]: async (runtime, text, source) => {
    if (!isHandoffNote(text) || runtime.state.options.notes !== 'private') return []
    const title = parseNoteTitle(text) ?? ''
    const task = { task: parseTitleThread(title), steps: parseSectionItems(text, NOTE_HEADINGS.nextSteps), source }
    return [
      `${source} ("${title}") as a handoff note`,
      ...(await importIntoDesk(runtime, CURSOR_LISTS, desk => importTask(desk, task, runtime.state.session.now))),
    ]
  },
}

/** Returns the report lines. Each file is imported only once, so that finished work does not reappear. */
async function importFiles(runtime: Runtime): Promise<string[]> {
  const report: string[] = []
  for (const [source, importFile] of Object.entries(IMPORTERS)) {
    if (getPreferences(runtime).adopted.includes(source)) continue
    try {
      const text = await readProjectFile(runtime.project, source, MIB)
      const descriptions = text === undefined ? [] : await importFile(runtime, text, source)
      if (descriptions.length > 0)
        await updatePreferences(runtime, ({ adopted }) => ({ adopted: [...adopted, source] }))
      if (descriptions.length === 0 && text?.trim() && source !== paths.REPO_NOTE_FILE)
        report.push(`Found nothing new to take in ${source}.`)
      report.push(...descriptions.map(description => `Took ${truncateText(description, 300)}.`))
    } catch (error) {
      report.push(`Could not take ${source}: ${formatError(error)}`)
    }
  }
  return report
}

export async function initializeRepoDesk(runtime: Runtime): Promise<string> {
  const { project } = runtime
  const { isAbsent } = runtime.state.files.desk
  const wasInRepo = project.desk.isInRepo
  // Imports first, so that all writes to the repository form a single undoable change.
  const importReport = await importFiles(runtime)
  const { createdFiles, added } = await runCursorChange(runtime, () =>
    moveDeskToRepo(project, runtime.state.session.now),
  ).catch(error => {
    throw error instanceof UserError ? new UserError(joinLines(error.message, ...importReport)) : error
  })
  const existingFiles = DESK_FILES.filter(name => !createdFiles.includes(name))
  return joinLines(
    createdFiles.length > 0
      ? `Wrote ${createdFiles.join(', ')} in ${resolveDeskDirectory(project)}. Nothing was committed.`
      : wasInRepo
        ? 'The desk is already in the repo.'
        : "The repo's NOW.md is now your cursor.",
    createdFiles.length > 0 &&
      existingFiles.length > 0 &&
      `Already there, and not overwritten: ${existingFiles.join(', ')}.`,
    added.length && `Added your private items to ${added.join(', ')}.`,
    isAbsent &&
      'Another branch, worktree or stash has these files too, so git may report a conflict. /now undo takes this back.',
    ...importReport,
  )
}
