// Masks unlabelled words that look generated or look like a password. Identifiers look similar, so context decides.

export const MASK = '[REDACTED]'

export const PASSWORD_TERM = String.raw`(?:pass(?:w|phr|cod)|\bpwd?\b|kennwort|contraseña|\bclave\b|mot de passe|\bmdp\b|senha|wachtwoord|hasło|lösenord|heslo|şifre|parola|парол|密码|密碼|口令|パスワード|비밀번호|비번|mật khẩu|पासवर्ड)`
const PASSWORD_CUE = new RegExp(String.raw`${PASSWORD_TERM}|\bcreds?\b|credential|\bsecret\b`, 'i')
/** Matches a label after its value: "… as the password", "… is my API key". */
const TRAILING_LABEL_PATTERN = new RegExp(
  String.raw`^["'\x60]? (?:as|is|for|als|como|comme) (?:\w+ ){0,3}(?:${PASSWORD_TERM}\w*|key|token|secret)(?! (?!(?:and|for|to|on|in|when|now)\b)\w)\b`,
  'i',
)
/** Matches weak cues, such as `login` or `admin`, which also occur in text that contains no password. */
const LOGIN_CUE =
  /pass\b|\blog(?:ged)? ?in\b|\bsign(?:ed)? ?in\b|\b(?:user(?:name)?|admin|root|sudo|account|unlock)\b(?!-| cause)/i
/** Matches a term for a credential, but not a key such as "cache key". */
const KEY_CUE =
  /(?<!(?:cache|primary|foreign|sort|partition|idempotency|routing|object|s3|kms|public|gpg|dedupe?|row|lookup)[ _-]?)keys?(?![a-z])|token(?!iz)|secret|credential|passwords?(?![a-z])|bearer|\bauth\W{1,4}$|authorization|appid|licen[cs]e|(?<![a-z])(?:dsn|pat|seed|salt|hmac|jwt|signing|signature|api(?=\W*$))(?![a-z])|sess(?:ion)?id|schlüssel|\bcl[ée]\b|clave|chave|ключ|токен|密钥|令牌|キー|トークン|토큰/i
/** Matches text that introduces an identifier: `commit `, `request_id=`, "the order is ", "fixed in ". */
const ID_CUE =
  /(?:(?:(?:\b|_)(?:ids?|[ug]uid|sid|commits?|sha\d*|hash|md5|checksum|digest|integrity|etag|fingerprint|rev(?:ision|ert(?:ed)?)?|checkout|cherry-pick|rebase|bisect|show|head|resume|session|task|job|run|build|deploy(?:ment)?|order|invoice|ticket|tracking|transaction|tx|request|trace|span|event|message|record|document|doc|sheet|folder|file|container|image|pod|tenant|customer|user|uid|project|version|branch|h1|ksuid|ulid|nanoid|cuid|spreadsheet|video|playlist|address|contract|workspace|payment|charge|refund|subscription|booking|reference|ref|object|item|issue|thread|conversation|channel|instance|org)|cursor|(?<!val|sa|pa|dro|avo|app|gr|sess(?:ion)?)id)(?: number|(?<!(?:key|token|secret|password) (?:for|of) .{1,50}) (?:is|was))?\W{1,4}|\b(?:in|at|on|since|from|by|after|before|onto|than|under|see) \W?|(?:\b(?:commit|sha|hash|order|request|id) (?:that|which|of|with|for)|bisect\w*) (?:(?! and )[^,;\n])*(?<!(?:key|token|secret|bearer|password)\W{1,4}))$/i
/** Matches text that precedes a device, library or version name, as in "fails on iPhone15 and Pixel8". */
const PRODUCT_NAME_CUE =
  /(?<!log|logged|sign|signed|type|put|key) (?:on|in|for|from|under|than) (?:\w*\d\w* (?:and|or) )*$/i
/** The maximum distance in characters from a cue to its value. */
const MAX_CUE_DISTANCE = 70

/** Matches technical terms with digits, such as `sha256` or `oauth2`, and file names. */
export const TECHNICAL_TERM_PATTERN =
  /^(?:oauth|sha|utf|base|argon|bcrypt|pbkdf|aes|ed|rsa|[hre]s|http|ipv|python|node|auth|u?int|i18|e2e|pkcs|win|ubuntu|react|postgres|redis|java|php|vue|step|phase)-?\d+\w{0,2}(?:[_-][a-z]+\d*)?$|^[\w./-]+\.(?:[cm]?[jt]sx?|json|ya?ml|toml|md|txt|py|go|rs|rb|java|sh|sql|env|pem|csv|log|html|png)$/i
/**
 * Matches a resource ID with a type prefix, such as `ch_…`, `toolu_…` or Twilio's `SM…`, an SSH public key or a path.
 */
const RESOURCE_ID_PATTERN =
  /^(?:(?:acct|asst|batch|call|ch|chatcmpl|cs|cus|dpl|evt|file|in|msg|ord|order|org|pi|pk|pm|price|prj|prod|req|resp|run|sub|thread|toolu|trace|wf|job|task|usr|doc|inv|txn|user|sha\d+)[_-]|(?:AC|SM|MM|CA|MG|PN)[\da-f]{32}$|Qm\w{44}$|AAAA[BCE]|ZN\d)|^\/?[a-z]{3,}\/[a-z]{2,}\//
/** Matches a string that policies accept as a password: both letter cases, a digit and a symbol. */
const STRONG_PASSWORD_PATTERN = /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*(?:[!#$%^&*]|@(?!\d+\.|v?\d+$))).{8}/
/** Matches code that also has those characters, such as `$env1A`, `a%2Fb` or `Repo#12`. */
const SYMBOLIC_CODE_PATTERN = /^[$#@%]|-.*-|%[\dA-F]{2}|^[a-z]+#\d+$|#L\d|\*[a-z]+\.[A-Z]|\.\w{2,4}$|\.\w+[#@$]|[.?]$/
/** Matches a memorable password, such as `hunter22`, `s3cr3t`, `Blue_Sky_42` or `dragon!7`, but no longer name. */
const WEAK_PASSWORD_PATTERN =
  /^(?![\da-f]+$)(?:[A-Za-z][a-z]{2,}(?:[A-Z][a-z]{2,})?\d+[a-z]?|[A-Za-z][a-z]*(?:\d{1,2}[a-z]+)+\d*|(?=.*[A-Z][a-z]{2})(?=.*\d)[A-Za-z]{2,12}\d{0,4}(?:_(?:[A-Za-z]?[a-z]{0,10}\d{0,4}[a-z]?)){1,3}|(?=.*\d)[a-zA-Z]\w*(?:[!$%^&*]|@(?!v?\d+$))[\w!@#$%^&*]*)$/
/** Matches a password candidate, excluding a following `@host.name` or `&parameter=`. */
const PASSWORD_CANDIDATE_PATTERN =
  /(?<![\wÀ-ž!@#$%^&*?.-])(?:[\wÀ-ž!#$%^*?-]|\.(?=\w)|&(?!\w+=)|@(?![\w-]{1,60}\.[a-z]|localhost)){6,64}(?![\w!#$%^*?-])/g
/** Matches a key candidate: base64 with slashes, such as an AWS secret access key, or a long word. */
const KEY_CANDIDATE_PATTERN = /(?<![\w/.-])[A-Za-z\d+/]{40,}={0,2}(?![\w-])|[A-Za-z\d][\w+-]{15,}={0,2}/g
/** Matches text that ends inside a path or a URL, including an ID parameter such as `?list=`. */
const PATH_PREFIX_PATTERN = /[/\\][\w.:@#~%+=-]*$|\/\S*[?&](?!\w*(?:key|token|secret|auth|sig|code|jwt))[\w-]+=$/i

/** Matches a pronounceable word of a camelCase name: `use`, `Auth` and `Flow` in `useOAuth2PKCEFlowV2`. */
const NAME_WORD_PATTERN =
  /(?:(?<![a-zA-Z\d])|(?=[A-Z]))(?![a-zA-Z][a-z]{0,20}?(?:q[^u]|[jvz][^aeiouyA-Z\W\d_]|[^aeiouyA-Z\W\d_]{5}))(?=[a-zA-Z][a-z]{2})(?:[AEIOU]|[B-Z]?[a-z]{0,2}[aeiouy])[a-z]*|SHA\d+|RSA|URL|HTTP|JSON|UUID|API/g
/** Matches a UUID, or 16 or more letters of one case and digits, such as a hexadecimal string. */
const SINGLE_CASE_STRING_PATTERN =
  /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?:^|[_-])(?:(?=[a-z]{0,40}\d{1,40}[a-z])[a-z\d]{16}|[A-Z\d]{16})/
/** Matches a prefix and 32 or more letters of one case and digits: the usual format of a token, as in `abc_…`. */
const PREFIXED_TOKEN_PATTERN = /^[a-zA-Z]{2,12}_(?:[a-z\d]{1,8}_)?(?:[a-z\d]{32}|[A-Z\d]{32})/
/** Matches a part that is too long for a resource ID, which has up to 29 characters after its prefix. */
const LONG_PART_PATTERN = /^(?![a-z]+_)[\w-]{0,20}[a-zA-Z\d]{24}|[a-zA-Z\d+]{30}|^(?=.*[A-Z][a-z]*\d+[a-zA-Z]).{40}/
/** Matches the end of text that presents a value: "key ", "the new one is ", `secret", "`. */
const VALUE_INTRODUCTION_PATTERN =
  /(?:(?:key|token|secret) (?:for|from) (?:the|my|our)(?: \w+){1,3}|key|api|(?:token|secret)\w*|password|bearer|pat|seed|salt|\b(?:is|be|was|to|with|use|using|try|set|add|now|it's|ist|est?|prod(?:uction)?|staging)|[:=(,|>–—-]|[^\0-~])\W{0,6}$/i
/** Matches a credential's term directly before its value: "temporary password ", "pass is ", "HMAC key: ". */
const ADJACENT_LABEL_PATTERN =
  /(?:pass(?:word|wd|code)?|pwd?|token|secret(?! +$)|(?:client|shared|api) secret|\bAUTH|(?:hmac|api|licen[cs]e|product)[ _]key)(?: is| to)?[:\s|]{1,3}$/i
/**
 * Matches the text before a word that is an issue number, a version's build metadata, a path segment, an ID or a Go
 * test.
 */
const NON_PASSWORD_CUE =
  /(?:#|\.\d+\+|[./]\w+\/|\bid\W+|\b(?:uses|user(?:name)?|account|host|server|branch|table) |--- PASS: |\/\/[^\s/]+\/\S*)$/i
/** Matches a short word with a digit, or a product key such as `AB12C-DE34F-GH56J`. */
const SHORT_CODE_PATTERN = /^(?=.*\d)[a-zA-Z\d]{6,15}$|^(?:[A-Z\d]{4,5}-){2}/
/** Matches a user name and a separator, as in `admin / …`. */
const USER_NAME_CUE = /\w(?::| ?[/|] ?| and )$/

/**
 * Returns true if `word` has both letter cases, and less of it is pronounceable than of a name in code. A label at the
 * end of `precedingText` lowers the threshold.
 */
const isRandomString = (word: string, precedingText: string): boolean =>
  /^(?=.*[a-z]).*[A-Z]/.test(word) &&
  word.replace(NAME_WORD_PATTERN, '').length / word.length > (ADJACENT_LABEL_PATTERN.test(precedingText) ? 0.28 : 0.48)

/** Returns true if `word` is probably a key. Hexadecimal strings and UUIDs are identifiers unless they have a cue. */
function isKey(word: string, precedingText: string, followingText: string): boolean {
  if (PATH_PREFIX_PATTERN.test(precedingText) || /^\.[a-z]{1,5}\b(?!\.)/.test(followingText)) return false
  const isRandom = /[a-zA-Z\d+]{12}/.test(word) && isRandomString(word, precedingText)
  const isGenerated = isRandom || SINGLE_CASE_STRING_PATTERN.test(word)
  if (isGenerated && TRAILING_LABEL_PATTERN.test(followingText)) return true
  if (!isGenerated || ID_CUE.test(precedingText) || RESOURCE_ID_PATTERN.test(word)) return false
  return (
    (KEY_CUE.test(precedingText) && (isRandom || VALUE_INTRODUCTION_PATTERN.test(precedingText))) ||
    (isRandom ? LONG_PART_PATTERN : PREFIXED_TOKEN_PATTERN).test(word.slice(0, 200))
  )
}

/** Returns true if `word` is probably a password: a strong one anywhere, or a weak or generated one near a cue. */
function isPassword(word: string, precedingText: string, followingText: string): boolean {
  if (NON_PASSWORD_CUE.test(precedingText) || TECHNICAL_TERM_PATTERN.test(word)) return false
  if (STRONG_PASSWORD_PATTERN.test(word) && !SYMBOLIC_CODE_PATTERN.test(word)) return true
  const isRandom = /^[a-z\d]{8,}$/i.test(word) && isRandomString(word, precedingText)
  const hasLabel = TRAILING_LABEL_PATTERN.test(followingText) && PASSWORD_CUE.test(followingText)
  if (
    (hasLabel && /[\d_]/.test(word)) ||
    (ADJACENT_LABEL_PATTERN.test(precedingText) && (isRandom || SHORT_CODE_PATTERN.test(word)))
  )
    return true
  const context = `${precedingText} ${followingText}`
  return (
    (WEAK_PASSWORD_PATTERN.test(word) || (isRandom && USER_NAME_CUE.test(precedingText))) &&
    (PASSWORD_CUE.test(context) || LOGIN_CUE.test(context)) &&
    !PRODUCT_NAME_CUE.test(precedingText)
  )
}

/** Masks each match of `pattern` that `isSecret` accepts, given the adjacent text of the same sentence. */
function maskCandidates(text: string, pattern: RegExp, isSecret: typeof isKey): string {
  return text.replace(pattern, (match, offset: number) => {
    // Markdown emphasis and a question mark are not part of the word. A plain word is never a candidate.
    const word = match.replace(/^[*_]+|(?:[*_]{2}|\?)$/g, '')
    if (/^[A-Z]?[a-z]{0,23}$/.test(word)) return match
    const precedingText = text.slice(Math.max(0, offset - MAX_CUE_DISTANCE), offset).replace(/^.*[.!?]\s/s, '')
    const followingText = text.slice(offset + match.length, offset + match.length + 40).replace(/(?:[.!?] |\n).*/s, '')
    return isSecret(word, precedingText, followingText) ? match.replace(word, MASK) : match
  })
}

/** Replaces each word of `text` that is probably a key or a password with `MASK`. */
export const maskSecretWords = (text: string): string =>
  maskCandidates(maskCandidates(text, KEY_CANDIDATE_PATTERN, isKey), PASSWORD_CANDIDATE_PATTERN, isPassword)
