import * as paths from '../../core/schemas/paths.ts'
import type { Host } from '../../host.ts'
import { canonicalizePath, resolvePath } from '../../lib/paths.ts'
import { basename, dirname } from '../../packages/index.ts'
import { computeShortHash, ignoreNotFound, readIfExists, statIfExists } from '../fs/files.ts'
import type { GitFiles } from '../git/git.ts'

/** The worktree that contains a directory. Outside a repository, `root` is the directory itself. */
export type Worktree = { name: string; root: string; mainRoot: string; git?: GitFiles; remote?: string }

async function locateGitFiles(host: Host, root: string): Promise<GitFiles | undefined> {
  const dotGitStat = await statIfExists(host, `${root}/.git`)
  if (!dotGitStat) return undefined
  const isDotGitDirectory = dotGitStat.kind === 'dir'
  const directory = isDotGitDirectory
    ? `${root}/.git`
    : resolvePath(root, (await host.read(`${root}/.git`)).replace('gitdir:', '').trim())
  const tablesPath = `${directory}/reftable/tables.list`
  const [tablesStat, commonPath] = await Promise.all([
    statIfExists(host, tablesPath),
    isDotGitDirectory ? undefined : readIfExists(host, `${directory}/commondir`),
  ])
  return {
    directory,
    commonDirectory: resolvePath(directory, commonPath?.trim() ?? '.'),
    headFile: tablesStat ? tablesPath : `${directory}/HEAD`,
    reflogFile: tablesStat ? tablesPath : `${directory}/logs/HEAD`,
    isReftable: tablesStat !== undefined,
  }
}

async function isSubmodule(host: Host, outerRoot: string, root: string): Promise<boolean> {
  const submodulePaths = (await readIfExists(host, `${outerRoot}/.gitmodules`))?.match(
    /(?<=^\s*path\s*=\s*"?)[^"\r\n]+/gm,
  )
  return (
    submodulePaths?.some(path => canonicalizePath(resolvePath(outerRoot, path.trim())) === canonicalizePath(root)) ===
    true
  )
}

/**
 * Returns the records directory that a project uses unless it has moved or another project already uses that
 * directory.
 */
export async function getDefaultRecordsDirectory(home: string, mainRoot: string, salt = ''): Promise<string> {
  return paths.getRecordsDirectory(
    home,
    basename(canonicalizePath(mainRoot)),
    await computeShortHash(canonicalizePath(mainRoot) + salt),
  )
}

export async function detectWorktree(host: Host, home: string, directory: string): Promise<Worktree> {
  const resolveRealPath = async (path: string) =>
    resolvePath('', (await ignoreNotFound(host.resolve(path)))?.realPath ?? path)
  const [detected, environment] = await Promise.all([host.detectRepository(directory), host.getEnvironment()])
  const isUserHome = async (path: string) =>
    canonicalizePath(await resolveRealPath(path)) ===
    canonicalizePath(await resolveRealPath(environment.home || environment.userProfile || home))
  // A repository of dotfiles is no project for the directories below it.
  const repository =
    detected && (await isUserHome(detected.root)) && !(await isUserHome(directory)) ? undefined : detected
  const [root, mainRoot] = await Promise.all([
    resolveRealPath(repository?.root ?? directory),
    resolveRealPath(repository?.mainRoot ?? directory),
  ])
  const [git, outerRepository] = await Promise.all([
    locateGitFiles(host, root),
    repository && host.detectRepository(dirname(root)),
  ])
  // A submodule belongs to its superproject, unless it already has its own records.
  if (
    outerRepository &&
    (await isSubmodule(host, outerRepository.root, root)) &&
    !(await isUserHome(outerRepository.root)) &&
    !(await statIfExists(host, await getDefaultRecordsDirectory(home, mainRoot)))
  )
    return detectWorktree(host, home, outerRepository.root)
  const name = basename(mainRoot.replace(/\/\.(?:bare|git)$/, '')).replace(/\.git$/, '')
  return { name, root, mainRoot, git, remote: repository?.remote ?? undefined }
}
