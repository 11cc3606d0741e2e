import {
  getGlobalRulesFile,
  parseRuleStore,
  type RuleStore,
  SHARED_RULES_FILE,
  serializeRules,
} from '../../core/schemas/rules.ts'
import type { Host } from '../../host.ts'
import { statIfExists } from '../fs/files.ts'
import { KIB, MIB, readSharedFile, type SharedFile, updateSharedFiles } from '../fs/transactions.ts'
import type { Project } from '../project/project.ts'

export const MAX_SHARED_RULES_BYTES = 256 * KIB

export const getSharedRulesFile = ({ root }: Project): SharedFile => ({
  path: `${root}/${SHARED_RULES_FILE}`,
  limit: MAX_SHARED_RULES_BYTES,
  root,
})
export const getGlobalRulesSharedFile = (dataDirectory: string): SharedFile => ({
  path: getGlobalRulesFile(dataDirectory),
  limit: MIB,
})

/** Calls `onRead` with the text of `file`, or undefined if it is absent, unless that is unchanged since `onRead` last returned. */
export function readRulesIfChanged(
  project: Project,
  file: SharedFile,
  onRead: (text: string | undefined) => void,
): Promise<void> {
  return project.fileCache.readIfChanged(file.path, [file.path], async () =>
    onRead(await readSharedFile(project, file)),
  )
}

export async function editGlobalRules(
  project: Project,
  dataDirectory: string,
  edit: (store: RuleStore) => Partial<RuleStore>,
): Promise<void> {
  const file = getGlobalRulesSharedFile(dataDirectory)
  await updateSharedFiles(project, [file], ([text]) => {
    const store = parseRuleStore(file.path, text)
    return [serializeRules({ ...store, ...edit(store) })]
  })
}

/** Returns undefined if `path` is not a file of at most `MIB`. */
export async function readSmallFile(host: Host, path: string): Promise<string | undefined> {
  const stat = await statIfExists(host, path)
  return stat?.kind === 'file' && stat.size <= MIB ? host.read(path) : undefined
}
