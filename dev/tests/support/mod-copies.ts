import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { TestEnvironment } from './environment.ts'
import { collectSourceFiles } from './packaging.ts'

/** Matches the registration of a hook that managed accounts never fire, such as `on('session.compact', …)`. */
const WITHHELD_HOOK_PATTERN =
  /^ {2}on\('(?:classic\.\w+|session\.compact|session\.append', \{ door: 'compaction|prompt\.(?:context|section|compose))'[\s\S]*?^ {2}\}\)\n/gm

const sourceFiles = await collectSourceFiles()

/** Copies the mod's source into `testEnv`, and returns the copy's directory. */
export function copyMod(testEnv: TestEnvironment): string {
  const directory = join(testEnv.base, 'mods', 'nowband')
  for (const [path, content] of Object.entries(sourceFiles)) testEnv.write(join(directory, path), content)
  return directory
}

/**
 * Copies the mod without the hooks that never fire on a managed (company) account. Returns the copy's directory.
 */
export function copyModForManagedAccount(testEnv: TestEnvironment): string {
  const directory = copyMod(testEnv)
  const path = join(directory, 'hooks/register.ts')
  const source = readFileSync(path, 'utf8').replace(WITHHELD_HOOK_PATTERN, '')
  if (/'classic\.|'session\.compact'/.test(source)) throw new Error('A withheld event is still hooked')
  writeFileSync(path, source)
  return directory
}
