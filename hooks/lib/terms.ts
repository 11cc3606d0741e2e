import { stemmer } from '../packages/index.ts'
import { createWordSet, removeDuplicates } from './text.ts'

const STOPWORDS =
  createWordSet(`a about after again all already also an and any are as at be been before but by can could did do
  does don for from get had has have how i if in into is it its just let me more my no not now of off on once only or our
  out over please should so some than that the their them then there these they this those to too until up us use was we
  were what when where which while who why will with would you your`)

const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u
/** Matches the particle suffixed to a Korean noun. */
const KOREAN_PARTICLE = /(?<=\p{sc=Hangul}{2})(?:에서|으로|[은는이가을를의에로와과도])$/u

const RUSSIAN_ENDING = /(?<=[а-я]{4})(?:[аеиоуыюяйь]{1,2}|[ое][вм]|ами?|ах)$/

let segmenter: Intl.Segmenter | undefined

/** Normalizes letter case and Unicode form, for comparison. */
export function foldCase(text: string): string {
  const lowerCaseText = text.normalize('NFKC').toLowerCase()
  return lowerCaseText.replaceAll('ß', 'ss').replaceAll('ς', 'σ').replaceAll('i̇', 'i')
}

function segmentWords(letterRun: string): string[] {
  if (!UNSPACED_SCRIPT.test(letterRun)) return [letterRun]
  segmenter ??= new Intl.Segmenter(undefined, { granularity: 'word' })
  return Array.from(segmenter.segment(letterRun), part => part.segment)
}

/** Returns the distinct case-folded words of a text or a path, in any script, excluding stopwords. */
export function extractKeywords(text: string): string[] {
  const letterRuns = foldCase(text.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')).match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  const words = letterRuns.flatMap(segmentWords).map(word => word.replace(KOREAN_PARTICLE, ''))
  return removeDuplicates(words).filter(
    word => word.length > 1 && !STOPWORDS.has(word) && !/^\p{sc=Hiragana}{2}$/u.test(word),
  )
}

/** Returns the distinct stems of the keywords in `text`, so that `retries` matches `retry`. */
export function extractStems(text: string): string[] {
  return removeDuplicates(extractKeywords(text).map(word => stemmer(word).replace(RUSSIAN_ENDING, '')))
}
