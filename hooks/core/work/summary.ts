import { extractKeywords } from '../../lib/terms.ts'
import { createWordSet, removeDuplicates, truncateText } from '../../lib/text.ts'
import { splitSentences } from '../instructions/sentences.ts'
import type { WorkSummary } from '../schemas/log.ts'

// Chooses the words that name a branch's work. What a turn did decides, and no model is asked.

const MAX_TEXT_LENGTH = 200
const MAX_FILE_COUNT = 20
/** A shorter prompt, such as "approved" or "no, the other one", refers to an earlier one. */
const MIN_KEYWORD_COUNT = 3
/** Edits to this many other files are new work, even if the earlier work is uncommitted. */
const NEW_WORK_FILE_COUNT = 3
/** Matches the host's label and hint around a recap, as in `Goal: … (disable recaps in /config)`. */
const RECAP_FRAME = /^(?:※ )?(?:recap: |Goal: )+|\s*\([^()]*\/config\)\s*$/gi
/** Matches the label of a recap's next step, such as `Next: ` or `Next action is to `. */
const NEXT_STEP_LABEL = /^Next(?: (?:action|step))?(?:[:,]| is to) /

const isSubstantial = (prompt: string): boolean =>
  !isConfirmation(prompt) && extractKeywords(prompt.replace(/^\/\S+/, '')).length >= MIN_KEYWORD_COUNT

function replaceText(summary: WorkSummary | undefined, source: WorkSummary['source'], text: string): WorkSummary {
  return { files: summary?.files ?? [], source, text: truncateText(text, MAX_TEXT_LENGTH) }
}

/** A recap, or a plan's title, is the newest account of the work. */
export function applyTopic(summary: WorkSummary | undefined, source: 'recap' | 'plan', text: string): WorkSummary {
  if (source === 'plan') return replaceText(undefined, source, text)
  const [first = text, ...rest] = splitSentences(text.replace(RECAP_FRAME, ''))
  const nextStep = rest.find(sentence => NEXT_STEP_LABEL.test(sentence))?.replace(NEXT_STEP_LABEL, '')
  return { ...replaceText(summary, source, first), nextStep, isConcluded: summary?.isConcluded }
}

/** A commit's `subject` replaces a request or an earlier subject, but not a recap or a plan. */
export function applyCommit(summary: WorkSummary | undefined, subject: string): WorkSummary {
  const isOutranked = summary?.source === 'recap' || summary?.source === 'plan'
  return {
    ...(isOutranked ? summary : replaceText(summary, 'commit', subject)),
    nextStep: undefined,
    isConcluded: true,
  }
}

/** Returns the opening or the latest request of a discussion, whichever has more words in the edited `files`' paths. */
function selectRequest({ text, candidate = text }: WorkSummary, files: readonly string[]): string {
  const paths = files.join().toLowerCase()
  const countMatches = (request: string) => extractKeywords(request).filter(word => paths.includes(word)).length
  return countMatches(text) > countMatches(candidate) ? text : candidate
}

/** Applies a turn that edited `files` for `prompt`. `isAfterBreak` is true if the branch had been left for hours. */
export function applyTurn(
  previous: WorkSummary | undefined,
  prompt: string,
  files: readonly string[],
  isAfterBreak: boolean,
): WorkSummary | undefined {
  const request = isSubstantial(prompt) ? prompt : undefined
  const summary = previous && { ...previous, nextStep: undefined, isConcluded: previous.isConcluded || isAfterBreak }
  const isOnlyTalk = summary?.source === 'request' && summary.files.length === 0
  if (files.length === 0) {
    if (request && (!summary || (isOnlyTalk && isAfterBreak))) return replaceText(undefined, 'request', request)
    return summary && { ...summary, candidate: request ? truncateText(request, MAX_TEXT_LENGTH) : summary.candidate }
  }
  const text = request ?? (isOnlyTalk ? selectRequest(summary, files) : summary?.candidate)
  if (!summary)
    return prompt ? { ...replaceText(undefined, 'request', prompt), files: files.slice(-MAX_FILE_COUNT) } : undefined
  const isElsewhere = summary.files.length > 0 && !files.some(file => summary.files.includes(file))
  const isNewWork =
    isOnlyTalk ||
    (summary.source === 'commit' && summary.isConcluded) ||
    (isElsewhere && (summary.isConcluded || files.length >= NEW_WORK_FILE_COUNT))
  const current = text && isNewWork ? replaceText(undefined, 'request', text) : summary
  return {
    ...current,
    files: removeDuplicates([...files, ...current.files]).slice(0, MAX_FILE_COUNT),
    candidate: undefined,
    isConcluded: undefined,
  }
}

const CONFIRMATION_WORDS =
  createWordSet(`yes yeah yep yup ok okay sure fine good great nice cool perfect correct right done thanks thank thx
  you please pls go on ahead continue proceed keep going do it this that thats the them both all and or then now let lets
  option options commit push ship changes your try again retry sounds looks lgtm no nope with just for today tonight bye see
  tomorrow hmm still broken failing same error where were was we what next so up resume
  sim pode seguir continua continuar obrigado isso si sí vale sigue gracias oui merci ja weiter danke да продолжай
  是 是的 好 好的 继续 可以 谢谢 はい 続けて お願いします ありがとう 네 계속`)

/**
 * Returns true if `prompt` only agrees, selects an option, asks for a commit or signs off. About one prompt in eight
 * does, and is uninformative a day later.
 */
export function isConfirmation(prompt: string): boolean {
  const words = prompt.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []
  return words.every(word => CONFIRMATION_WORDS.has(word) || /^(?:[a-z]|\d\d?)$/.test(word))
}
