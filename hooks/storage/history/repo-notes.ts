import { addEntry } from '../../core/cursor/lists.ts'
import { isHandoffNote, parseNoteTitle, parseSectionItems } from '../../core/handoff/note.ts'
import { DESK_FILES, NOTE_HEADINGS } from '../../core/schemas/markdown.ts'
import * as paths from '../../core/schemas/paths.ts'
import { UserError } from '../../lib/errors.ts'
import { addSection, findSection, parseMarkdownStrictly, serializeMarkdown } from '../../lib/markdown.ts'
import { resolvePath } from '../../lib/paths.ts'
import { getActiveDeskFile } from '../desk/desk.ts'
import { isUnchangedSinceWrite } from '../desk/undo.ts'
import { listEntries } from '../fs/files.ts'
import { MIB, updateSharedFiles } from '../fs/transactions.ts'
import { type GitFiles, listChangedPaths, queryGit, runGit } from '../git/git.ts'
import type { Project } from '../project/project.ts'

/** Signing a commit can wait for a passphrase. */
const COMMIT_TIMEOUT_MS = 60_000

function appendLessons(path: string, text: string | undefined, lessons: string[]): string | undefined {
  const newLessons = lessons.filter(lesson => !text?.includes(lesson))
  if (newLessons.length === 0) return text
  const heading = NOTE_HEADINGS.worthKeeping.toLowerCase()
  const originalDocument = parseMarkdownStrictly(path, text ?? '')
  const document = findSection(originalDocument, heading)
    ? originalDocument
    : addSection(originalDocument, NOTE_HEADINGS.worthKeeping)
  const span = findSection(document, heading)
  return span
    ? serializeMarkdown(
        addEntry(
          document,
          span,
          newLessons.map(lesson => `- ${lesson}`),
          'last',
        ),
      )
    : text
}

/** Commits only `files`, regardless of what is staged. */
async function commitFiles(project: Project, files: string[], subject: string): Promise<void> {
  const changedPaths = await listChangedPaths(project, files)
  if (changedPaths.length === 0) return
  const untrackedPaths = (await runGit(project, ['ls-files', '-z', '--others', '--', ...changedPaths]))
    .split('\0')
    .filter(Boolean)
  if (untrackedPaths.length > 0) await runGit(project, ['add', '--intent-to-add', '--', ...untrackedPaths])
  try {
    await runGit(project, ['commit', '--only', `--message=${subject}`, '--', ...changedPaths], {
      timeoutMs: COMMIT_TIMEOUT_MS,
    })
  } catch (error) {
    if (untrackedPaths.length > 0) await queryGit(project, ['rm', '--cached', '--quiet', '--', ...untrackedPaths])
    throw error
  }
}

const OPERATION_BY_STATE_FILE = {
  MERGE_HEAD: 'merge',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
}

const COMMIT_HOOK_EVENT = /^(?:pre-commit|prepare-commit-msg|commit-msg)$/

/** Returns the commit event of an enabled `hook.<name>.event` in git's config. Ignores the host's command scope. */
async function findConfiguredHookEvent(project: Project): Promise<string | undefined> {
  const output = (await queryGit(project, ['config', '--show-scope', '--get-regexp', '^hook\\.'])) ?? ''
  const entries = [...output.matchAll(/^(?!command)\w+\thook\.(.+)\.(event|enabled)(?: (.*))?$/gm)]
  const isDisabled = (name: string | undefined) =>
    /^(?:false|no|off|0)$/i.test(entries.findLast(entry => entry[1] === name && entry[2] === 'enabled')?.[3] ?? '')
  return entries.find(({ 1: name, 3: value = '' }) => COMMIT_HOOK_EVENT.test(value) && !isDisabled(name))?.[3]
}

/**
 * Returns the reason not to commit, or undefined: an operation in progress, or a commit hook, which would be bypassed
 * because Claude Code disables hooks when a mod runs git.
 */
async function findCommitBlocker(
  project: Project,
  { directory, commonDirectory }: GitFiles,
): Promise<string | undefined> {
  const { host } = project
  const entryNames = (await listEntries(host, directory)).map(({ name }) => name)
  const [, operation] = Object.entries(OPERATION_BY_STATE_FILE).find(([name]) => entryNames.includes(name)) ?? []
  if (operation) return `a ${operation} is in progress`
  const configOutput = await queryGit(project, ['config', '--show-scope', '--type=path', '--get-all', 'core.hooksPath'])
  const hooksPath = configOutput?.match(/(?<=^(?!command)\w+\t).+/gm)?.at(-1)
  const hooks = await listEntries(host, hooksPath ? resolvePath(project.root, hooksPath) : `${commonDirectory}/hooks`)
  const event = hooks.find(({ name }) => COMMIT_HOOK_EVENT.test(name))?.name ?? (await findConfiguredHookEvent(project))
  return event && `nowband cannot run the repository's ${event} hook`
}

/**
 * Writes `note` to NOTES.md and its lessons to CLAUDE.md, as the `notes` option requests, and commits them if
 * `shouldCommit`. Returns a message if anything was left uncommitted.
 */
export async function copyNoteToRepo(
  project: Project,
  note: string,
  shouldCommit: boolean,
): Promise<string | undefined> {
  const { root, git } = project
  const files = [paths.REPO_NOTE_FILE, paths.CLAUDE_MD].map(name => ({
    path: paths.getRepoPath(project, name),
    limit: MIB,
    root,
  }))
  const wasClaudeMdEdited = shouldCommit && git && (await listChangedPaths(project, [paths.CLAUDE_MD])).length > 0
  const changes = await updateSharedFiles(project, files, ([previousNote, claudeMdText]) => {
    if (previousNote?.trim() && !isHandoffNote(previousNote))
      throw new UserError(`${paths.REPO_NOTE_FILE} is somebody else's file, so it is untouched.`)
    return [
      note,
      appendLessons(paths.CLAUDE_MD, claudeMdText, parseSectionItems(note, NOTE_HEADINGS.worthKeeping, true)),
    ]
  })
  if (!shouldCommit || !git) return undefined
  const blocker = await findCommitBlocker(project, git)
  if (blocker) return `${paths.REPO_NOTE_FILE} is written but not committed: ${blocker}.`
  const deskPaths = project.desk.isInRepo ? DESK_FILES.map(name => getActiveDeskFile(project, name).path) : []
  const isUnchangedByIndex = await Promise.all(deskPaths.map(path => isUnchangedSinceWrite(project, path)))
  const writtenPaths = changes.map(({ path }) => path)
  const userEditedPaths = [
    ...deskPaths.filter((_, index) => !isUnchangedByIndex[index]),
    ...(wasClaudeMdEdited ? writtenPaths.filter(path => path !== files[0]?.path) : []),
  ]
  await commitFiles(
    project,
    [...writtenPaths, ...deskPaths].filter(path => !userEditedPaths.includes(path)),
    `handoff: ${parseNoteTitle(note)?.replace(/^.*?: /, '')}`,
  )
  const uncommittedPaths = userEditedPaths.length > 0 ? await listChangedPaths(project, userEditedPaths) : []
  return uncommittedPaths.length > 0
    ? `Not committed, because it has edits of your own: ${uncommittedPaths.join(', ')}.`
    : undefined
}
