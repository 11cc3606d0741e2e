import { joinLines, truncateText } from '../../lib/text.ts'
import { formatSearchExcerpt } from '../journal/page.ts'
import { MAX_HIT_COUNT, type Search } from './search.ts'

export function formatHits(
  query: string,
  search: Search,
  skipReasons: readonly string[],
  origins: readonly (string | undefined)[] = [],
): string {
  const hits = search
    .getHits()
    .map(({ day, source, text }, index) =>
      joinLines(
        `${day ?? 'undated'} ${source}: ${formatSearchExcerpt(text)}`,
        origins[index] && `  ↳ ${origins[index]}`,
      ),
    )
  const heading = `"${truncateText(query, 80)}", best first${hits.length === MAX_HIT_COUNT ? `, of ${search.matchCount} matching lines` : ''}:`
  return joinLines(
    hits.length > 0 ? heading : `Nothing matches "${truncateText(query, 80)}".`,
    ...hits,
    ...skipReasons.slice(0, 3).map(reason => `Not searched: ${reason}`),
  )
}
