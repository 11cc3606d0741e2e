import { isObject, parseJsonObject } from '../../lib/json.ts'
import { isAbsolute, normalize } from '../../packages/index.ts'

/** Returns the desk directory set in `config` (`.claude/claudhd.json`), or undefined if ClauDHD would ignore it. */
export function parseDeskDirectory(config: string): string | undefined {
  const paths = parseJsonObject(config)?.paths
  if (!isObject(paths) || typeof paths.state !== 'string') return undefined
  const directory = paths.state.replaceAll('\\', '/')
  const isInvalid =
    isAbsolute(directory) ||
    directory.split('/').includes('..') ||
    /^\.(?:git|now|gantry)(?:\/|$)/i.test(normalize(directory))
  return isInvalid ? undefined : normalize(directory)
}
