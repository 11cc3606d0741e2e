import { type Candidate, extractCandidates } from '../../core/recall/harvest.ts'
import type { Host } from '../../host.ts'
import { containsPath, sanitizeFileName } from '../../lib/paths.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { dirname } from '../../packages/index.ts'
import { listDirectories, listFiles, readLineBatches, statIfExists } from '../fs/files.ts'
import { sleepMs } from '../fs/timers.ts'
import type { Project } from '../project/project.ts'

export const MAX_CANDIDATE_COUNT = 80
const POLL_INTERVAL_MS = 25

/**
 * The host names a transcript directory after the session's initial working directory, so subdirectories and worktrees
 * have their own.
 */
async function listTranscriptDirectories(project: Project): Promise<string[]> {
  const { host } = project
  const sessionDirectory = dirname((await host.getSessionInfo()).transcriptPath)
  const slugs = [project.root, project.mainRoot].map(path => path.replace(/[^A-Za-z0-9]/g, '-'))
  const relatedNames = (await listDirectories(host, dirname(sessionDirectory))).filter(name =>
    slugs.some(slug => name.startsWith(slug)),
  )
  return removeDuplicates([sessionDirectory, ...relatedNames.map(name => `${dirname(sessionDirectory)}/${name}`)])
}

/**
 * Returns the oldest candidates after `afterMs`, up to `MAX_CANDIDATE_COUNT + 1`. The extra one signals that more
 * exist.
 */
export async function findCandidates(project: Project, afterMs: number): Promise<Candidate[]> {
  const { host } = project
  const isInProject = (directory: string) =>
    [project.root, project.mainRoot].some(root => containsPath(root, directory))
  let candidates: Candidate[] = []
  for (const directory of await listTranscriptDirectories(project)) {
    for (const { name, size, mtimeMs } of await listFiles(host, directory, /\.jsonl$/)) {
      if (mtimeMs <= afterMs) continue
      for await (const batch of readLineBatches(host, `${directory}/${name}`, size)) {
        const mergedCandidates = [
          ...candidates,
          ...batch.flatMap(line => extractCandidates(line, afterMs, isInProject)),
        ].sort((first, second) => second.at - first.at)
        candidates = [...new Map(mergedCandidates.map(candidate => [candidate.text, candidate])).values()]
          .sort((first, second) => first.at - second.at)
          .slice(0, MAX_CANDIDATE_COUNT + 1)
      }
    }
  }
  return candidates
}

/**
 * Polls for the transcript for up to `timeoutMs`. Claude Code writes it shortly after a prompt, unless history is
 * disabled.
 */
export async function hasTranscript(host: Host, timeoutMs: number): Promise<boolean> {
  const { transcriptPath } = await host.getSessionInfo()
  for (let elapsedMs = 0; transcriptPath !== ''; elapsedMs += POLL_INTERVAL_MS) {
    if (await statIfExists(host, transcriptPath)) return true
    if (elapsedMs >= timeoutMs) break
    await sleepMs(host, POLL_INTERVAL_MS)
  }
  return false
}

export async function hasSessionTranscript(project: Project, sessionId: string): Promise<boolean> {
  const directories = await listTranscriptDirectories(project)
  return (
    await Promise.all(
      directories.map(directory => statIfExists(project.host, `${directory}/${sanitizeFileName(sessionId)}.jsonl`)),
    )
  ).some(Boolean)
}
