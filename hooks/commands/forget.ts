import { eraseHistory } from '../effects/journal.ts'
import type { Runtime } from '../effects/runtime.ts'
import { UserError } from '../lib/errors.ts'
import { formatCount, joinLines } from '../lib/text.ts'

export async function forgetHistory(runtime: Runtime, confirmation: string): Promise<string> {
  if (confirmation === '') {
    return "This erases this project's journal, handoff notes, scratch notes and standing instructions, for good.\nThe desk (with any steps that a handoff put there), pinned rules and drift counts stay. To go ahead: /now forget yes"
  }
  if (confirmation.toLowerCase() !== 'yes') throw new UserError('Nothing was erased. Usage: /now forget yes')
  const { lineCount, wasShared, hasRepoNote } = await eraseHistory(runtime)
  return joinLines(
    `Erased ${formatCount(lineCount, 'journal line')}, and all notes and standing instructions. Claude Code's own transcripts are untouched.`,
    wasShared && "Your lines are gone from the repo's journal/ too, but git history keeps those that were committed.",
    hasRepoNote && 'NOTES.md is a file of the repo, so it was left for you to delete.',
  )
}
