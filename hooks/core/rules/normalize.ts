import {
  ASKING,
  buildAlternation,
  FILLER,
  NOT,
  PREDICATE,
  TYPO_CORRECTION_WORDS,
  WITHOUT_ASKING,
} from './vocabulary.ts'

// Reduces a rule to a small vocabulary, so that a few sentence forms can parse it.

/** `topic` is the grammatical subject, if the clause makes a statement about one. */
export type Clause = { text: string; topic?: string }

/** A rule's sentences. Quoted text is replaced by `⟦n⟧`, where `n` is its index in `quoted`. */
export type NormalizedRule = { sentences: Clause[][]; quoted: string[]; original: string }

/** Replaces "without asking" and equivalent phrases. */
export const NO_CONSENT_MARKER = '¿'

const QUOTED = /`([^`]+)`|["“]([^"”]+)["”]|(?<!\S)'([^']+)'(?!\w)/g
/** Matches Markdown syntax and emoticons, such as `- [ ] `, `**` or `:)`. */
const MARKDOWN =
  /^[\s>#•]+|(?<=^[\s>#]*)[-*] (?:\[.\] )?|(?<![/*])\*\*(?![/*])|(?<!\S)\*(?=\w+\*)|(?<=(?:^|\s)\*\w+)\*| =(?= )|[:;]-?[)(D]+/g

const buildPhrasePattern = (alternation: string): RegExp =>
  new RegExp(`(?<![\\w'./-])(?:${alternation})(?![\\w'/-])`, 'g')

const REWRITES: [RegExp, string][] = [
  [/^[❌🚫⛔]\ufe0f? *(?!no|do ?n|never)/gu, 'not '],
  [/\p{Extended_Pictographic}|\ufe0f/gu, ''],
  [/\bdo\. not\. /g, 'do not '],
  [/\b(?:important|rule|note|reminder|critical|warning|git|nb|attention)[:!]+ /g, ''],
  // A directive without an object applies to the preceding topic: "API keys: never commit".
  [/^([\w ]+): (never|do ?n'?o?t) (commit|push|publish)\b(?= *(?:[.!]|$))/g, '$2 $3 $1'],
  [/(?<=\w) ok(?:ay)?\?$/g, ''],
  [/\bw\/o\b/g, 'without'],
  [/ [&+] /g, ' and '],
  [buildPhrasePattern('prior to|ahead of|before to|b4'), 'before'],
  [buildPhrasePattern('in place of|rather than'), 'instead of'],
  [buildPhrasePattern('with the exception of|other than|apart from|besides|except for|excluding'), 'except'],
  [/^neither (.+) nor (.+) (?:may|can|should|must|is to|are to) be\b/g, '$1 or $2 not'],
  [new RegExp(`\\b${WITHOUT_ASKING}\\b`, 'g'), ` ${NO_CONSENT_MARKER} `],
  // The text after "otherwise" only restates the rule, and would be parsed as unconditional.
  [/\b(?:otherwise|or else|if not)\b[^.;!]*/g, ''],
  [buildPhrasePattern(ASKING), 'ask'],
  [buildPhrasePattern(NOT), 'not'],
  [buildPhrasePattern('(?:no|not) (?:need|have) to'), 'optional'],
  [buildPhrasePattern('(?:as|so) long as(?= you not)'), 'but'],
  [/^should (?=the|it|there|a|any|ci|you)/g, 'if '],
  [
    buildPhrasePattern(
      `not (?:${buildAlternation('allowed, permitted, supposed, meant, ok, okay, cleared, authori[sz]ed, yours, for you')} )?to(?= (?!main|master))`,
    ),
    'not',
  ],
  [
    buildPhrasePattern(
      'not (?:even )?(?:think (?:about|of)|try(?: to| and)?|consider|go|keep|with(?: the)?)(?= (?!near))',
    ),
    'not',
  ],
  [buildPhrasePattern('(?:not forget|remember|be sure|make sure|ensure)(?: to| that)?'), ''],
]

const SENTENCE_END = /(?<!(?:add|checkout|restore|--|-rf) )\.+(?=\s|$)|[!?;]+/
const CLAUSE_END = new RegExp(
  buildAlternation(String.raw`[,—→], (?<!\/)\((?![^()\s]*\)\/), \)(?!\/), \s[-–]+>?\s, :(?=\s), \s(?:because|cause|cuz|coz|bc|since|so|but|meaning)\s, \sas\s(?=it|they|we|i\s|that|this),
    \s(?:and|or)\s(?=(?:you\s|please\s|then\s)?(?:are\s|must\s|should\s)?(?:not|no|ask|use|leave|keep|always)\s), \s(?=except\s),
    (?<!\b(?:if|when|unless|while|until))\s(?=(?:it's|its|that's|thats|they're|i'll|i'm|(?<=⟧\s)i|it\stook|(?:it|they)\s(?:is|are|will|always|\w{3,}s))\s),
    (?<!\b(?:if|when|unless|while|that|which|said|say|think|mean|need))\s(?=(?:please|pls|you|we|just)\s(?:(?:must|should|are|may|can)\s)?(?:not|no|ask)\s)`),
)
const FILLER_PATTERN = new RegExp(`(?<!\\S)${FILLER}(?!\\S)`, 'g')
const TOPIC = new RegExp(`^(.+?) ${PREDICATE} `)

const sortLetters = (word: string): string => [...word].sort().join('')

/**
 * Returns the word of `TYPO_CORRECTION_WORDS` that differs from `input` by transposed letters, a doubled letter or
 * (above four letters) an omitted letter. Returns `input` if there is none.
 */
function correctTypo(input: string): string {
  const isTypoOf = (word: string) =>
    input[0] === word[0] &&
    (sortLetters(input) === sortLetters(word) ||
      [...word].some((letter, index) => {
        const [start, end] = [word.slice(0, index), word.slice(index + 1)]
        return input === start + letter + letter + end || (word.length > 4 && input === start + end)
      }))
  return TYPO_CORRECTION_WORDS.includes(input) ? input : (TYPO_CORRECTION_WORDS.find(isTypoOf) ?? input)
}

const removeFillers = (text: string): string => text.trim().replace(FILLER_PATTERN, '').replace(/\s+/g, ' ').trim()

export function normalizeRule(rule: string): NormalizedRule {
  const quoted: string[] = []
  const original = rule
    .replace(/[’‘]/g, "'")
    .replace(QUOTED, (_, ...groups) => `⟦${quoted.push(groups.find(Boolean).trim()) - 1}⟧`)
    .replace(MARKDOWN, '')
  const lowercased = original.toLowerCase().replace(/(?<!\S)[a-z]+(?=[,.!]?(?:\s|$))/g, correctTypo)
  const sentences = REWRITES.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), lowercased)
    .split(SENTENCE_END)
    .map(sentence =>
      sentence
        .split(CLAUSE_END)
        .map(clause => ({
          text: removeFillers(clause),
          topic: removeFillers(TOPIC.exec(clause.trim())?.[1] ?? '') || undefined,
        }))
        .filter(({ text }) => text),
    )
  return { sentences, quoted, original }
}

/** Returns `phrase` with its quoted text restored, and its paths and flags in their original letter case. */
export function restoreOriginalText(phrase: string, { quoted, original }: NormalizedRule): string {
  const originalWords = original.split(/[\s,;!?()]+/).flatMap(word => [word, word.replace(/[.:]+$/, '')])
  return phrase
    .split(' ')
    .map(
      word =>
        (/[-./*]|file$/.test(word) && originalWords.find(originalWord => originalWord.toLowerCase() === word)) || word,
    )
    .join(' ')
    .replace(/⟦(\d+)⟧/g, (_, index: string) => quoted[Number(index)] ?? '')
}
