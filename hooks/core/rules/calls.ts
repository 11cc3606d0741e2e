import { isObject } from '../../lib/json.ts'
import type { CommandLine } from '../ships/detect.ts'
import type { FileChange } from './file-changes.ts'

export type ProposedCall = CommandLine | { changes: FileChange[] }

export const SHELL_BY_TOOL: Record<string, CommandLine['shell']> = {
  Bash: 'bash',
  PowerShell: 'powershell',
  Monitor: 'bash',
}

const getText = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined)

/** Returns undefined for a tool that neither runs a command nor edits a file. */
export function parseToolCall(tool: string, input: Record<string, unknown>): ProposedCall | undefined {
  const shell = SHELL_BY_TOOL[tool]
  if (shell) return { command: getText(input.command) ?? '', shell }
  const path = getText(input.file_path ?? input.notebook_path)
  if (!path || !/^(?:Write|(?:Multi|Notebook)?Edit)$/.test(tool)) return undefined
  const edits = Array.isArray(input.edits) ? input.edits.filter(isObject) : [input]
  const changes = edits.map(
    (edit): FileChange => ({
      path,
      // An edit with no old text creates the file.
      access: edit.old_string ? 'modify' : 'write',
      text: getText(edit.content ?? edit.new_string ?? edit.new_source),
      replacedText: getText(edit.old_string),
    }),
  )
  return { changes }
}
