import { collapseLines, formatCount, removeDuplicates, truncateText } from '../../lib/text.ts'
import type { Result, Ship, Work } from '../schemas/log.ts'
import { formatShip } from '../ships/commits.ts'
import { formatResult } from './test-results.ts'

const WORK_BUDGET_CHARS = 2000
const MAX_FILE_COUNT = 10

/** The current state, as git and the host report it. */
export type LiveState = { branch?: string; uncommitted?: number; lastCommit?: Ship; jobs: readonly string[] }

/** Formats the failed tests, checks, commits and pushes. `work.results` must hold the current results. */
export function formatFailures({ results = [], failedShips = [] }: Work): string[] {
  const formatDetail = (detail?: string) => (detail ? `: ${detail}` : '')
  return [
    ...results
      .filter(({ hasPassed }) => !hasPassed)
      .slice(-3)
      .map(result => formatResult(result) + (result.isEditedSince ? '' : formatDetail(result.detail))),
    ...failedShips.map(({ label, detail }) => `\`${label}\` failed${formatDetail(detail)}`),
  ]
}

/**
 * Formats `work` as list items, highest priority first, within `WORK_BUDGET_CHARS`. `work` must be filtered to one
 * branch. Only ships after the timestamp `since` are listed.
 */
export function formatWork(work: Work, { branch, uncommitted, lastCommit, jobs }: LiveState, since = 0): string[] {
  const { results = [], retry, files, ships, plan } = work
  const getPassedResults = (kind: Result['kind']) =>
    results.filter(result => result.hasPassed && result.kind === kind).slice(kind === 'test' ? -2 : -3)
  const gitParts = [
    branch && `Branch ${branch}`,
    uncommitted !== undefined && `${formatCount(uncommitted, 'file')} uncommitted`,
    lastCommit && `last commit ${truncateText(formatShip(lastCommit), 90)}`,
  ]
  const recentFiles = files.slice(-MAX_FILE_COUNT).map(({ path, isOnlyRead }) => (isOnlyRead ? `${path} (read)` : path))
  const recentShips = ships.filter(({ at }) => at > since).slice(-5)
  const lines = [
    ...formatFailures(work).map(line => `Last run: ${line}`),
    ...[...getPassedResults('test'), ...getPassedResults('check')].map(result => `Last run: ${formatResult(result)}`),
    retry?.worked && `\`${retry.failed}\` failed, and then \`${retry.worked}\` worked`,
    ...jobs.slice(-3).map(job => `Still running in the background: \`${truncateText(collapseLines(job), 120)}\``),
    plan && `The plan is in ${plan}`,
    gitParts.filter(Boolean).join(', '),
    recentFiles.length > 0 && `Latest files, newest first: ${truncateText(recentFiles.reverse().join(', '), 600)}`,
    recentShips.length > 0 &&
      `Shipped${since ? ' since the note' : ''}: ${truncateText(recentShips.map(formatShip).join('; '), 400)}`,
  ]
  let remainingChars = WORK_BUDGET_CHARS
  return removeDuplicates(lines).flatMap(line => {
    if (!line || line.length + 3 > remainingChars) return []
    remainingChars -= line.length + 3
    return `- ${line}`
  })
}
