import type { GuardOf } from '../schemas/rules.ts'
import { getCommandOperands } from './commands.ts'
import { detectOutputChanges } from './file-changes.ts'
import { matchesPattern } from './patterns.ts'
import { getInputText } from './resolve-changes.ts'
import { getFlagValues, type ResolvedStep, resolveTypedPath } from './resolve-steps.ts'
import type { Workspace } from './workspace.ts'

type MessageField = GuardOf<'message'>['field']

/** The flags that give each field's text, and those that name a file with it. */
const FIELD_FLAGS: Record<MessageField, { text: RegExp; file?: RegExp }> = {
  commit: { text: /^(?:-[a-z]*m|--message|--trailer)$/, file: /^(?:-[a-z]*F|--file)$/ },
  pullRequestTitle: { text: /^(?:-t|--title)$/ },
  pullRequestBody: { text: /^(?:-b|--body|--description)$/, file: /^(?:-F|--body-file)$/ },
}

export function setsMessage(words: readonly string[], field: MessageField): boolean {
  const command = `${words[0]} ${getCommandOperands(words).slice(0, 2).join(' ')}`
  return (field === 'commit' ? /^git commit\b/ : /^(?:gh pr|glab mr) (?:create|new|edit|update)$/).test(command)
}

/** Returns the text that `step` gives `field`, with `$_` for a part that is unknown. Returns undefined if it gives none. */
export async function readMessage(
  workspace: Workspace,
  step: ResolvedStep,
  earlierSteps: readonly ResolvedStep[],
  field: MessageField,
): Promise<string | undefined> {
  const { text, file } = FIELD_FLAGS[field]
  // `-m"Fix it"` is one word.
  const words = step.words.flatMap(word => (/^-a?m./s.test(word) ? word.split(/(?<=^-a?m)/) : word))
  const readFile = async (name: string) => {
    if (name === '-' || name === '/dev/stdin') return getInputText(step, earlierSteps)
    const path = resolveTypedPath(workspace, step.gitDirectory, name)
    const writes = earlierSteps.flatMap(earlier =>
      detectOutputChanges(earlier).filter(
        change => resolveTypedPath(workspace, earlier.directory, change.path) === path,
      ),
    )
    return writes.length > 0 ? writes.map(write => write.text ?? '$_').join('\n') : workspace.readText(path)
  }
  const fileTexts = await Promise.all((file ? getFlagValues(words, file) : []).map(readFile))
  const parts = [...getFlagValues(words, text), ...fileTexts.map(fileText => fileText ?? '$_')]
  return parts.length > 0 ? parts.join('\n\n').trim() : undefined
}

/** A message with an unknown variable or substitution may still have the required form. */
export const isForbiddenMessage = ({ mustMatch, mustNotMatch, flags }: GuardOf<'message'>, message: string): boolean =>
  Boolean(mustNotMatch && matchesPattern(mustNotMatch, flags, message)) ||
  Boolean(mustMatch && !/\$[A-Za-z_]/.test(message) && !matchesPattern(mustMatch, flags, message))
