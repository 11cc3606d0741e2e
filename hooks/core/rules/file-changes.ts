import { resolvePath } from '../../lib/paths.ts'
import { createWordSet } from '../../lib/text.ts'
import { dirname } from '../../packages/index.ts'
import type { Access } from '../schemas/rules.ts'
import type { Step } from '../shell/steps.ts'
import { findOperands } from '../shell/wrappers.ts'
import { getOutputOperands } from '../shell/writes.ts'
import { getCommandOperands } from './commands.ts'

/** A file or directory that a call would change. A `write` creates or modifies, depending on whether the path exists. */
export type FileChange = {
  path: string
  access: Access | 'write'
  /** The text that is written, if the call contains it. */
  text?: string
  /** The text that `text` replaces. If undefined, it replaces the file's. */
  replacedText?: string
  /** The path that is copied or moved to `path`, which may be a directory. */
  source?: string
}

const DELETE_COMMAND = /^(?:rm|rmdir|rd|unlink|shred|rimraf|trash|remove-item|del|erase|ri|git rm)$/
const RENAME_COMMAND = /^(?:ren|rni|rename-item)$/
const MOVE_COMMAND = /^(?:mv|move|mi|move-item|git mv)$/
const COPY_COMMAND = /^(?:cp|copy|cpi|xcopy|copy-item|rsync|install|ln)$/
const CREATE_COMMAND = /^(?:touch|new-item|ni)$/
const MODIFY_COMMAND = /^(?:truncate|chmod|clear-content|dos2unix|git restore|git checkout)$/
const FORMATTER_COMMAND = /^(?:prettier|eslint|biome|gofmt|goimports|clang-format|yq|ruff|rubocop)$/
const VALUED_FLAGS = createWordSet(
  '-s -r -m -c --config --source --ignore-pattern --ignore-path --exclude -itemtype -value -type',
)
const COPY_VALUED_FLAGS = createWordSet('-m --exclude --include')
const DESTINATION_FLAG = /^(?:-t|--target-directory|-[dD]estination|-[nN]ew[nN]ame)$/

/** Returns the changes that `words` name as operands. For `git checkout`, they include the revision. */
export function detectOperandChanges(words: string[]): FileChange[] {
  const [verb, ...paths] = words[0] === 'git' ? getCommandOperands(words) : []
  const name = (verb ? `git ${verb}` : (words[0] ?? '')).toLowerCase()
  // `/s` is a flag of a Windows command.
  const args = words.slice(1).filter(arg => !/^\/[a-z]$/i.test(arg))
  const isCopy = COPY_COMMAND.test(name)
  const operands = verb
    ? paths
    : findOperands(
        args.map(arg => (arg.startsWith('-') ? arg.toLowerCase() : arg)),
        DELETE_COMMAND.test(name) || isCopy ? COPY_VALUED_FLAGS : VALUED_FLAGS,
      ).map(({ text }) => text)
  const buildChanges = (access: FileChange['access'], changedPaths = operands) =>
    changedPaths.map(path => ({ path, access }))
  // These change only git's index, or the branch.
  if (verb && args.some(arg => /^(?:--cached|--staged|-[bB]|--orphan)$/.test(arg)) && !args.includes('--worktree'))
    return []
  if (DELETE_COMMAND.test(name)) return buildChanges('delete')
  if (CREATE_COMMAND.test(name)) return buildChanges('write')
  if (name === 'find' && args.includes('-delete')) return buildChanges('modify', operands.slice(0, 1))
  if (name === 'dd')
    return buildChanges(
      'write',
      args.flatMap(arg => (arg.startsWith('of=') ? arg.slice(3) : [])),
    )
  const isFormatting = FORMATTER_COMMAND.test(name) && args.some(arg => /^(?:--write|--fix|--inplace|-[wi])$/.test(arg))
  if (MODIFY_COMMAND.test(name) || isFormatting) return buildChanges('modify')
  const isRename = RENAME_COMMAND.test(name)
  if (!isCopy && !isRename && !MOVE_COMMAND.test(name)) return []
  const flagIndex = name === 'rsync' ? -1 : args.findIndex(arg => DESTINATION_FLAG.test(arg))
  const target = (flagIndex < 0 ? operands.at(-1) : args[flagIndex + 1]) ?? ''
  const sources = operands.filter(operand => operand !== target)
  const destinations = sources.map(
    (source): FileChange => ({
      path: isRename ? resolvePath(dirname(source), target) : target,
      access: 'write',
      source,
    }),
  )
  return [...destinations, ...(isCopy ? [] : buildChanges('delete', sources))]
}

/** Returns the text that `step` prints, if the command line contains it. */
export const getPrintedText = ({ words: [name, ...args], input }: Step): string | undefined =>
  name === 'echo' || name === 'printf'
    ? args
        .filter(arg => !/^-[neE]+$/.test(arg))
        .join(' ')
        .replaceAll('\\n', '\n')
    : name === 'cat' || name === 'tee'
      ? input
      : undefined

/** Returns the files that `step` redirects to or edits in place. `pipedText` is its standard input, if known. */
export function detectOutputChanges(step: Step, pipedText?: string): FileChange[] {
  const isFilter = step.words[0] === 'tee' || step.words[0] === 'sponge'
  const text = getPrintedText(step) ?? (isFilter ? pipedText : undefined)
  return [
    ...step.targets.map((path): FileChange => ({ path, access: 'write', text })),
    ...getOutputOperands(step.words).map((path): FileChange => ({ path, access: isFilter ? 'write' : 'modify', text })),
  ].filter(({ path }) => !/^(?:nul|\/dev\/.*|)$/i.test(path))
}
