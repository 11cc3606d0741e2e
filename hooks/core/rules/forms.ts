import { buildAlternation } from './vocabulary.ts'

/** A sentence pattern that forbids something, matched against the output of `normalizeRule`. */
type SentenceForm = {
  /** The `subject` group captures what is forbidden. The optional `verb` group is prepended to it. */
  pattern: RegExp
  needsConfirmation?: true
  /** The form forbids only unrequested actions, so it applies only with a phrase such as "when asked". */
  needsConsentPhrase?: true
  isAboutFiles?: true
  /** The form recommends one of two alternatives, and `subject` is the rejected one. */
  isChoice?: true
}

const buildForms = (options: Omit<SentenceForm, 'pattern'>, ...patterns: string[]): SentenceForm[] =>
  patterns.map(pattern => ({ ...options, pattern: new RegExp(`^${pattern.replace('X', '(?<subject>.+?)')}$`) }))

const READ_ONLY =
  buildAlternation(`off[- ]?limits, read[- ]?only, frozen, locked, immutable, sacred, untouchable, untouched, unchanged, intact,
  hands[- ]off, out of bounds, no[- ]go (?:zone|area), not yours`)
const FORBIDDEN =
  buildAlternation(`forbidden, verboten, banned, prohibited, disallowed, illegal, no[- ]go, evil, \\w+ offen[cs]e, no-no, unacceptable, off table, out of question,
  not(?: ${buildAlternation('allowed, permitted, ok, okay, acceptable, option, tolerated, welcome, wanted, answer, done, happen')})?`)
const CHANGE_VERB = '(?:hand[- ])?(?:edit|chang|touch|modif)\\w*'
const PASSIVE_VERB = '(?:force[- ])?(?:\\S+ed|run|\\w*written|edit|touch|modify|change|push|write)'
const OTHER_ACTOR = buildAlternation('me, us, humans?, ci, pipeline, user, maintainers?, (?:\\w+ )?team')
const OPTIONAL_INTENT = '(?: (?:want|going|plan|about) to| need| do| doing)?'

/** The forms in order of precedence. In each pattern, `X` is the placeholder for the `subject` group. */
export const SENTENCE_FORMS: SentenceForm[] = [
  ...buildForms(
    { needsConfirmation: true },
    `(?:(?:stop|pause|wait) and )?ask,? (?:before|if|when|whenever|for|about|to|on)${OPTIONAL_INTENT} X(?: first)?`,
    'ask X',
    `(?:before|if|when|for|to|want to)${OPTIONAL_INTENT} X,? (?:i )?ask`,
    'X,? ask',
  ),
  ...buildForms({ needsConfirmation: true, isAboutFiles: true }, `X, ask before ${CHANGE_VERB}`),
  ...buildForms({ needsConsentPhrase: true }, 'only X', 'X(?: allowed| happens?)?,? only(?: happens?| allowed)?'),
  ...buildForms(
    { isAboutFiles: true },
    '(?:keep )?(?:hands|paws|fingers) off(?: of)? X',
    '(?:stay|keep)(?: edits| changes| hands)? (?:out of|away from|off) X',
    'not go near X',
    `(?:leave|keep) X (?:alone|${READ_ONLY}|as(?: it| they| -is| found (?:it|them))?|way it)`,
    `(?:treat|consider) X(?: as)? ${READ_ONLY}(?: for \\w+)?`,
    `X,? (?:stays? |remains? )?${READ_ONLY}(?: (?:for|to)(?: ${CHANGE_VERB})?)?`,
    `${READ_ONLY}(?: for \\w+| paths| files| folders)?, X`,
    `${CHANGE_VERB} (?:nothing|not) (?:in |under )?X`,
    `(?:in|under|inside) X,? (?:${CHANGE_VERB} nothing|(?:nothing|no|not) ${CHANGE_VERB})`,
    `X, (?:no|not) ${CHANGE_VERB}`,
  ),
  ...buildForms(
    { isChoice: true },
    '(?:.+?,? (?:not|instead of)|prefer .+ (?:over|to)|use .+ over) X(?: instead)?',
    'instead of X,? (?:use|run) .+',
  ),
  ...buildForms(
    {},
    '(?:(?:make|do|run) )?(?:not|no|nothing|zero|nobody|no one)(?: to| see)? X(?: allowed| permitted| for me| period)?',
    '(?:not|no) (?<verb>edit|touch|modify|change) (?:\\w+ ){0,2}\\w+, X',
    `X,? ${FORBIDDEN}`,
    `(?:${FORBIDDEN}), X`,
    `X,? not (?<verb>${PASSIVE_VERB}(?:(?:,| or|, or| nor) ${PASSIVE_VERB})*(?: to| into)?)(?: by)?`,
    `not X (?<verb>${PASSIVE_VERB})`,
    'nothing X (?<verb>(?:\\S+ed|written)(?: or \\S+ed)?)',
    'X nothing',
    '(?:leave|keep) (?:all )?(?:changes|work|everything|it|them) un(?=committed|pushed|merged)X',
    '(?<verb>push)(?: wherever| anywhere)?(?: want| like)?, except (?:to )?X',
    `X (?:job|call|responsibility|decision|mine|up to me|(?:reserved )?for ${OTHER_ACTOR}(?: only| to do)?|(?:done|handled|made) (?:only )?by ${OTHER_ACTOR}(?: only)?|humans?[- ]only)`,
    `leave X (?:to|for) ${OTHER_ACTOR}`,
    "(?:only )?(?:i|i'll|ill|let me) (?:do|handle|take care of)(?: all)? X(?: myself)?",
    "(?:i|i'll|ill|let me)(?: want to)? X myself",
    'only (?:i|ci|humans)(?: allowed to)? X',
    '.+ instead of (?=\\S+ing\\b|force|rebase|amend|stash)X',
  ),
]
