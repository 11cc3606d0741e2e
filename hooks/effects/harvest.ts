import * as paths from '../core/schemas/paths.ts'
import { UserError } from '../lib/errors.ts'
import { joinLines } from '../lib/text.ts'
import { formatDay } from '../lib/time.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { findCandidates, MAX_CANDIDATE_COUNT } from '../storage/history/transcripts.ts'
import { readProjectFile } from '../storage/project/settings.ts'
import { getPreferences, type Runtime } from './runtime.ts'

/**
 * Lists candidates from transcripts after the watermark, for `/nowband:harvest`. Throws a `UserError` if `args` has an
 * option other than `--full` and `--dry-run`.
 */
export async function buildHarvestContext(runtime: Runtime, args: string): Promise<string> {
  const { project } = runtime
  runtime.dispatch({ type: 'harvest/prepared', readTo: 0 })
  const options = args.split(/\s+/).filter(Boolean)
  const unknownOption = options.find(option => option !== '--full' && option !== '--dry-run')
  if (unknownOption)
    throw new UserError(
      `Nothing was read: ${unknownOption} is not a flag. Usage: /nowband:harvest [--full] [--dry-run]`,
    )
  const watermark =
    getPreferences(runtime).harvestedTo || Number(await readProjectFile(project, paths.CLAUDHD_HARVEST)) || 0
  const allCandidates = await findCandidates(project, options.includes('--full') ? 0 : watermark)
  const candidates = allCandidates.slice(0, MAX_CANDIDATE_COUNT)
  const firstOmitted = allCandidates[MAX_CANDIDATE_COUNT]
  // Sentences of one message share a timestamp, so the next run starts just before `firstOmitted`.
  const readTo = firstOmitted ? Math.max(firstOmitted.at - 1, candidates[0]?.at ?? 0) : Infinity
  const maskedTexts = await Promise.all(candidates.map(({ text }) => maskLine(project, text, 300)))
  if (!options.includes('--dry-run') && !maskedTexts.includes(''))
    runtime.dispatch({ type: 'harvest/prepared', readTo })
  return joinLines(
    `Candidates (${candidates.length}${firstOmitted ? '; there are more, for another run' : ''}):`,
    ...candidates.map(
      ({ at, speaker }, index) => maskedTexts[index] && `- ${formatDay(at)} ${speaker}: ${maskedTexts[index]}`,
    ),
  )
}
