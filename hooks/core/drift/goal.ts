import { extractStems, foldCase } from '../../lib/terms.ts'
import { removeDuplicates } from '../../lib/text.ts'
import { filterByKind, type LogRecord } from '../schemas/log.ts'

export type GoalMatch = { paths: number; commits: number }

/** Words that occur in paths and commit messages for any goal, and non-English articles and prepositions. */
const STOP_WORDS = `src lib app test spec index main util add fix feat chore update make new work wip file code
  el la los las le les un una une um uma de del des du da do dos das der die den dem ein eine il di en em na no im au et und
  con com avec mit sin sem per por para pour für von zu que на по для из от до не при`

/** Counts the distinct edited paths and commit subjects that share a word stem with `goal`. */
export function matchGoal(goal: string, records: readonly LogRecord[]): GoalMatch {
  const ignoredStems = extractStems(STOP_WORDS)
  const goalStems = extractStems(goal).filter(stem => !ignoredStems.includes(stem))
  // Prefilter, because stemming is slow. A word contains its stem, except possibly the stem's last letter.
  const mayMatch = (text: string) => goalStems.some(stem => foldCase(text).includes(stem.slice(0, -1)))
  const countMatches = (texts: string[]) =>
    removeDuplicates(texts).filter(text => mayMatch(text) && extractStems(text).some(stem => goalStems.includes(stem)))
      .length
  return {
    paths: countMatches(filterByKind(records, 'edit').map(edit => edit.path.replace(/\.\w+$/, ''))),
    commits: countMatches(filterByKind(records, 'run').flatMap(run => run.ships.flatMap(ship => ship.subject ?? []))),
  }
}

/**
 * Returns the records of the turns whose thread is `goal`, on any branch. A turn with another thread on `branch` means
 * that the goal was suspended, so only later records count. The goal's start time is that of the first record or of the
 * cursor's last move, whichever is earlier.
 */
export function selectGoalRecords(goal: string, branch: string, records: readonly LogRecord[]): LogRecord[] {
  const suspendedIndex = records.findLastIndex(
    record => record.kind === 'turn' && record.branch === branch && record.thread !== goal,
  )
  const threadBySession = new Map<string, string | undefined>()
  const goalRecords = records
    .slice(suspendedIndex + 1)
    .toReversed()
    .filter(record => {
      if (record.kind === 'turn') threadBySession.set(record.session, record.thread)
      return threadBySession.has(record.session)
        ? threadBySession.get(record.session) === goal
        : record.branch === branch
    })
  return goalRecords.reverse()
}
