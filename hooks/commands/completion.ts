import type { PromptAutocompleteInput, PromptAutocompleteSuggestion } from 'claude-code'
import type { Runtime } from '../effects/runtime.ts'
import { isOwnCommand } from './routing.ts'
import { COMMANDS, getCommandWords } from './table.ts'

/**
 * Returns the subcommands that start with `token`, or [] if `token` is a complete subcommand, so that Enter runs it.
 */
export function getCompletions(
  runtime: Runtime,
  { text, token, start }: PromptAutocompleteInput,
): PromptAutocompleteSuggestion[] {
  const typedWords = text.slice(1, start).trim().split(/\s+/)
  const suggestions = COMMANDS.flatMap(command => {
    const words = getCommandWords(command)
    const lastWord = words.at(-1) ?? ''
    const isMatch = words.slice(0, -1).join() === typedWords.join() && lastWord.startsWith(token.toLowerCase())
    const label = command.usage.split(' ').slice(typedWords.length).join(' ')
    return isMatch ? { text: lastWord, label, description: command.summary } : []
  })
  return isOwnCommand(runtime, typedWords[0] ?? '') && !suggestions.some(suggestion => suggestion.text === token)
    ? suggestions
    : []
}
