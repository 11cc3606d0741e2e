import type { Host } from '../host.ts'
import { removeDuplicates } from '../lib/text.ts'
import { COMMAND_NAMES, getCommandGroup } from './routing.ts'
import { type Command, getCommandWords } from './table.ts'

function formatArgumentHint([first, ...others]: Command[]): string | undefined {
  const subcommands = removeDuplicates(others.map(command => getCommandWords(command)[1] ?? '')).filter(
    subcommand => subcommand !== '--json',
  )
  const ownArguments = / ([<[].*)/.exec(first?.usage ?? '')?.[1]
  const listed = subcommands.length > 6 ? [...subcommands.slice(0, 5), '…'] : subcommands
  return ownArguments ?? (subcommands.length > 0 ? `[${listed.join('|')}]` : undefined)
}

/**
 * Registers every command and returns the names that the host rejected. A rejection disables only that command, and
 * `/now doctor` reports it.
 */
export async function registerCommands(host: Host): Promise<string[]> {
  const registrations = COMMAND_NAMES.map(name => {
    const group = getCommandGroup(name)
    const description = group[0]?.summary ?? name
    return host.registerCommand({ name, description, argumentHint: formatArgumentHint(group), immediate: true }).then(
      () => [],
      () => [name],
    )
  })
  return (await Promise.all(registrations)).flat()
}
