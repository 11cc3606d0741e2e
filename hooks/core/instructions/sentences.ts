import { splitLines } from '../../lib/text.ts'
import { PASTE_TAG } from './history.ts'

/** Matches a sentence boundary. `Intl.Segmenter` requires a capital after a full stop, which users often omit. */
const SENTENCE_END = /(?<=[.!?…][)"'”’]?)(?<!\b(?:e\.g|i\.e|etc|vs|cf)\.|(?:^|\s)\d{1,2}\.|\.\.)\s+|(?<=[。！？؟।])/i
const BULLET = /^\s*(?:[-*+•]|\d+[.)])\s+(?:\[[ x]\] )?/

/** Splits `text` into verbatim sentences. A line break ends a sentence, and a paste tag is a separate element. */
export function splitSentences(text: string): string[] {
  return text
    .split(PASTE_TAG)
    .flatMap(splitLines)
    .flatMap(line => line.replace(BULLET, '').split(SENTENCE_END))
    .map(sentence => sentence.trim())
    .filter(Boolean)
}
