import { buildPickupBrief } from '../../hooks/core/brief/brief.ts'
import { EMPTY_CURSOR } from '../../hooks/core/cursor/now-file.ts'
import { INITIAL_HISTORY_STATE } from '../../hooks/core/instructions/history.ts'
import { buildReview, parseSelectedSentences } from '../../hooks/core/instructions/review.ts'
import type { PromptHistory } from '../../hooks/core/schemas/transcript.ts'
import { EMPTY_WORK } from '../../hooks/core/work/work.ts'
import { reducePromptHistory } from '../../hooks/state/prompt-history.ts'
import { formatPercentage, getMedian, printTable } from './measure.ts'
import { readCorpus } from './scores.ts'

type PromptRow = { source: string; session: string; n: number; prompt: string; standing: string[] }

export const EMPTY_PROJECT_STATUS = {
  now: 0,
  cursor: EMPTY_CURSOR,
  rules: [],
  shippedSince: [],
  failing: [],
  scratch: [],
  flags: [],
  referencePaths: [],
}

/** Matches a list marker, such as `- ` or `2) `. */
const LIST_MARKER_PATTERN = /^\s*(?:[-*+•]|\d+[.)])\s+/gm

const normalizeText = (text: string): string => text.replace(LIST_MARKER_PATTERN, '').replace(/\s+/g, '')
const containsSentence = (text: string, sentence: string): boolean =>
  normalizeText(text).includes(normalizeText(sentence))
const buildPickup = (promptHistory: PromptHistory): string =>
  buildPickupBrief(EMPTY_PROJECT_STATUS, { work: EMPTY_WORK, promptHistory, reason: 'handoff' })
const extractFence = (name: string, pickup: string): string =>
  new RegExp(`<nowband-${name}>\n([^]*)\n</nowband-${name}>`).exec(pickup)?.[1] ?? ''

/** Returns the prompt history after each of `prompts` is received and answered. */
export function buildPromptHistory(prompts: readonly string[]): PromptHistory {
  return prompts.reduce((promptHistory, text, at) => {
    const updatedHistory = reducePromptHistory(promptHistory, { type: 'input/received', message: { text, at } })
    return reducePromptHistory(updatedHistory, { type: 'turn/ended', outcome: 'answered' })
  }, INITIAL_HISTORY_STATE)
}

/** Applies one review at the end of the session, in which the model selects exactly `labelledSentences`. */
function simulateReview(promptHistory: PromptHistory, labelledSentences: readonly string[]): PromptHistory {
  const review = buildReview(promptHistory)
  if (!review) return promptHistory
  const isLabelled = (text: string) =>
    labelledSentences.some(label => containsSentence(text, label) || containsSentence(label, text))
  const answers = review.sentences.flatMap(({ text }, index) => (isLabelled(text) ? `- [${index + 1}]` : []))
  const selected = parseSelectedSentences(`## Standing instructions\n${answers.join('\n') || 'none'}`, review) ?? []
  return reducePromptHistory(promptHistory, { type: 'instructions/reviewed', selected, upTo: review.upTo })
}

/**
 * Replays `prompts.jsonl` in `directory`. Each row has `source`, `session`, `n`, `prompt` and its `standing`
 * sentences.
 */
export function printPromptRetention(directory: string): void {
  const rows = readCorpus<PromptRow>('prompts', directory).sort((first, second) => first.n - second.n)
  const rowsBySession = Map.groupBy(rows, row => `${row.source} ${row.session}`)
  const sessions = [...rowsBySession.values()].map(promptRows => {
    const promptHistory = buildPromptHistory(promptRows.map(({ prompt }) => prompt))
    const labelledSentences = promptRows.flatMap(({ standing }) => standing)
    const [unreviewedPickup, reviewedPickup] = [
      buildPickup(promptHistory),
      buildPickup(simulateReview(promptHistory, labelledSentences)),
    ]
    return {
      promptRows,
      labelledSentences,
      unreviewedPickup,
      reviewedPickup,
      question: buildReview(promptHistory)?.question ?? '',
    }
  })
  type Session = (typeof sessions)[number]
  const formatSessionShare = (predicate: (session: Session) => unknown) =>
    formatPercentage(sessions.filter(predicate).length, sessions.length)
  const formatInstructionShare = (getText: (session: Session) => string) =>
    formatPercentage(
      sessions.flatMap(session => session.labelledSentences.filter(label => containsSentence(getText(session), label)))
        .length,
      sessions.flatMap(({ labelledSentences }) => labelledSentences).length,
    )
  const formatLengths = (texts: string[]) =>
    `${getMedian(texts.map(({ length }) => length))}, ${Math.max(...texts.map(({ length }) => length))}`
  printTable(
    `Your words, over ${rows.length} real prompts`,
    ['', 'Figure', 'Target'],
    [
      [
        'No review: sessions with anything standing',
        formatSessionShare(({ unreviewedPickup }) => extractFence('standing', unreviewedPickup)),
        'none',
      ],
      [
        'No review: instructions in the pickup',
        formatInstructionShare(({ unreviewedPickup }) => extractFence('said', unreviewedPickup)),
        '95%',
      ],
      [
        'No review: sessions with every prompt whole',
        formatSessionShare(({ promptRows, unreviewedPickup }) =>
          promptRows.every(({ prompt }) => containsSentence(extractFence('said', unreviewedPickup), prompt)),
        ),
        '',
      ],
      [
        'A review that chooses them: instructions standing',
        formatInstructionShare(({ reviewedPickup }) => extractFence('standing', reviewedPickup)),
        'all',
      ],
      [
        'Characters that the words add to a pickup: median, most',
        formatLengths(sessions.map(({ unreviewedPickup }) => unreviewedPickup)),
        '',
      ],
      ['Characters that a review adds to its request', formatLengths(sessions.map(({ question }) => question)), ''],
    ],
  )
}
