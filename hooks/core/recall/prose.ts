import { truncateAtWordBoundary } from '../../lib/secrets.ts'
import { collapseLines, splitLines } from '../../lib/text.ts'
import { splitSentences } from '../instructions/sentences.ts'

/** Users write before or after pasted text, so the middle of a long message is skipped. */
const HEAD_LENGTH = 8_000
const TAIL_LENGTH = 4_000
const MAX_SENTENCE_LENGTH = 500

/** Matches a code fence, or a tagged block such as `<pasted_content>...</pasted_content>`. */
const FENCED_BLOCK =
  /^[ \t]*(```|~~~)[\s\S]*?(?:^[ \t]*\1.*|$(?![\s\S]))|<(pasted[\w-]*|system-reminder|ide_\w+)\b[\s\S]*?<\/\2[^>]*>/gm
/** Matches program output, such as `TypeError: ...`, `npm ERR! ...` or `main.c:3:1: ...`. */
const LOG_LINE =
  /^\W{0,3}(?:\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|[\w.]*(?:Error|Exception|Warning)\b[^:]{0,40}:|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?)\b|(?:[Ee]rror|warning|fatal|panic|hint|remote|help|Expected|Actual|Received)(?:\[\w+\]| \w+\d+)?:|npm (?:ERR|WARN|error|warn)|Traceback|CMake |[A-Z]{1,4}\d{3,5}\b|\w+: \[\w+\])|^\s*at \S+ \(|\.\w{1,4}[:(]\d+[:,]\d+|\s\[[\w/@-]+-[\w-]+\]$|^==\d+==|^\S+:\d+: /
/** Matches source code, such as `const a = 1`, `$ ls` or `// comment`. */
const CODE_LINE =
  /^\s*(?:\/\/|\/\*|--\s|#[![]|>|\$ |<\/?\w|[{}[\]]|"[\w-]+":|"""|@\w+[ (]|= note|(?:def|func|fn|function|class|const|let|var) \w+ ?[(=:{]|(?:SELECT|INSERT|UPDATE|CREATE|ALTER) )|[{};]\s*$|\) ?=>|^(?: {2,}|\t)(?![\s]*(?:[-*+•]|\d+[.)]) )|\S\s+(?:\/\/|#|--) \w/

/** Truncates at word boundaries, because a partial secret would not be masked. */
function extractHeadAndTail(message: string): string {
  if (message.length <= HEAD_LENGTH + TAIL_LENGTH) return message
  return `${truncateAtWordBoundary(message, HEAD_LENGTH)}\n${message.slice(-TAIL_LENGTH).replace(/^[!-~]+/, '')}`
}

/** Returns the prose sentences of `message`, without pasted logs and code. */
export function extractProseSentences(message: string): string[] {
  return splitLines(extractHeadAndTail(message).replace(FENCED_BLOCK, ''))
    .filter(line => ![LOG_LINE, CODE_LINE].some(pattern => pattern.test(line.replace(/`[^`]*`/g, 'code'))))
    .flatMap(line => splitSentences(collapseLines(line)))
    .flatMap(sentence => (sentence.length <= MAX_SENTENCE_LENGTH ? sentence : sentence.split(/(?<=[,;])\s+/)))
    .filter(fragment => fragment.length <= MAX_SENTENCE_LENGTH)
}
