// Masks values that a label declares secret, whatever the value's format.

import { MASK, PASSWORD_TERM, TECHNICAL_TERM_PATTERN } from './words.ts'

/** Matches the end of a name whose value is secret: `dbPassword`, `X-API-Key`, `secret_key_base`, `token_prod`. */
const SECRET_NAME_PATTERN =
  /(?:passw(?:or)?d|pass ?(?:phrase|code)|(?:[_.-]|store|key|require|bind|db|admin|root|user|smtp)(?:pass|pwd?)|[_.-](?:pin|salt|pat)|secret|token|credentials?|\bcreds|authorization|cookie|mnemonic|(?:seed|recovery|secret)[_ -]?phrase|(?:backup|recovery|access|security)[_ -]?codes?|(?<![a-z])(?:psk|cv[vc]|ssn)|(?:api|app|access|private|secret|signing|encryption|account|auth|licen[cs]e|master|shared|subscription|client)[_ -]?key)(?:[_.-]?(?:key|id|base|value|data|hash|string|prod(?:uction)?|staging|dev|test|live|old|new|confirm(?:ation)?|b(?:ase)?64|\d+))?$/i
/** Matches an environment variable with a secret term in any segment: `STRIPE_KEY_EU`, `SENTRY_DSN`. */
const SECRET_VARIABLE_PATTERN =
  /(?:^|[.-])(?!PASS$)[A-Z\d_]*(?:KEY|TOKEN|AUTH|SECRET|PASS(?:WORD)?|SALT|PEPPER|DSN|CRED(?:ENTIAL)?S?|PRIVATE)(?:_[A-Z\d_]*)?$/
/**
 * Matches `name=value` if the name describes a secret (`TOKEN_URL`, `secretName`), is a public ID or a key that is not
 * a credential (`CACHE_KEY`), or is ambiguous and has a harmless value (`STORAGE_KEY=theme`, `MAX_TOKENS=4096`).
 */
const HARMLESS_ASSIGNMENT_PATTERN =
  /^[^=]*(?:(?<=[_.-]|token|secret|password|key|auth|cookie|session|min|max)(?:(?<!(?:secret|private|dsn)_?)ur[li]|endpoint|path|file|dir|sock|name|type|arn|(?:key)?ref|prefix|length|size|limit|count|rate|ttl|timeout|expiry|expires(?:_?(?:in|at))?|lifetime|budget|retries|attempts|rounds|days|hours|minutes|seconds|ms|enabled|mode|method|provider|algorithm|policy|version|region|domain|host|port|issuer|audience|scopes?|izer|strategy|format|backend|hasher|max|min|field|store|source|level|class|driver|var|cost|interval|rotation|required)=|(?:client|tenant|project|kms_?key)_?id=|(?<![a-z])(?:cache|primary|foreign|sort|partition|idempotency|routing|object|lookup|row|shard|lock|dedupe?|i18n|issue|public|hot)_?key=|s3_?key=["']?[a-z-]+\/|(?:range|storage|redis|project|query|group|index|translation|flag|feature|message|queue|state|config|context|metadata|theme|topic|locale|event|label|field|column|search|filter|tag|settings?|pref|cart|order|job|task|stream|bucket|limit)_?key=["']?[a-z]{2,12}(?:[_:./-]+(?:[a-z]{1,12}|v?\d{1,4}))*(?![^\s"',;])|tokens=\d{1,7}\b|id-token=write|header=["']?(?:x-|authorization)|session_?id=["']?(?:[\d-]{11})?[\da-f]{8}-[\da-f]{4}-|\.(?:[jt]sx?|py|go|rs|rb|java)=\d{1,5}\b)/i
/** Matches an empty string, a template or a placeholder: `$TOKEN`, `${{ secrets.A }}`, `<your key>`, `****`. */
const PLACEHOLDER_PATTERN =
  /^(?:["'`](?:[\s,)]|$)|(?:""|'')(?!["'\w]))|^(?:\\?["'`])?(?:\$(?:[{(]|(?:[A-Z][A-Z\d_]*|[a-z][a-zA-Z_:]*)(?![^\s"'`,;&)]))|\{\{|\{\w*\}(?!\w)|%(?:\w+%|s\b|\()|<[\w -]+>|(?:\[REDACTED\]|\*{3,}|x{3,}|\.{3}|…|(?:your|YOUR)[_-][a-zA-Z_-]+)(?![^\s"'`,;&.)<@]))/
/** Matches the start of code instead of a literal: `getToken()`, `process.env.KEY`, `string`, `accessToken`. */
const CODE_PATTERN =
  /^(?:(?:Bearer )?<[a-z_ -]+>|v?\d+\.\d+\.\d+(?![^\s,])|[a-z]+\[[a-z\d]\]|(?:[a-z_]+\.)+[a-zA-Z_]*(?:[pP]assword|[tT]oken|[sS]ecret|[kK]ey)(?![^\s.,;)])|[a-zA-Z_]*(?:[pP]assword|[tT]oken|[sS]ecret)(?:\)|,$)|["']?(?:Bearer )?\$(?:\{\{|\{?[A-Z_]+(?![^\s"'}]))|[{[(](?:\s|$|["'}\])])|(?:await|new) \w|[a-zA-Z_][a-zA-Z\d_.:]*(?:\((?:[a-zA-Z_.]*[),(]|["'{]|$)|\[["'])|(?:process|import|os|env|self|this|config|settings|secrets|var|req|request|res|response|data|user|props|args|options)\.[a-zA-Z_.]+(?![\da-zA-Z_.!@#$%^&*])|process\.env\b|(?:[sS]tr(?:ing)?|text|number|int|bool(?:ean)?|[tT]rue|[fF]alse|null|None|none|nil|undefined|Token|SecretStr|include|same-origin|[a-z]+(?:[A-Z][a-z]+)*(?:Token|Key)|[A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD))(?![^\s,;)}`"']))/
/** Matches the start of unquoted text that is not a secret: a path, a status such as `expired`, or a sentence. */
const NON_SECRET_PATTERN =
  /^(?:[~.]*\/[a-z._-]+(?:\/|\s|$)|(?:required|optional|expired|invalid|missing|the|not|and|for)(?![^\s,.)])|\S{1,2}(?:$|\s+\S+[=:]))/

/** Matches a value in quotes, such as `"a\"b"`. An unclosed value extends to the end of the line. */
const QUOTED_VALUE_PATTERN =
  /(?<opening>[rbfuN@$]?(?<quote>"""|'''|\\?["'`])(?:(?<="""|''')\s*)?)(?<value>(?:\\.|.)*?)(?=\k<quote>(?!\k<quote>|\w)|$)/my
/** Matches a value in typographic quotes, such as `“a b”`. */
const TYPOGRAPHIC_VALUE_PATTERN = /(?<opening>[“‘«„「])(?<value>[^”“’»」\n]*)/y
/** Matches a YAML block scalar: `|`, then indented lines. */
const BLOCK_VALUE_PATTERN = /(?<opening>[|>][+-]?\r?\n(?<indent>[ \t]+))(?<value>.*(?:\r?\n\k<indent>.*)*)/y
const LINE_VALUE_PATTERN = /.+/y
/** Matches a command's argument, without the quote or punctuation that closes the command. */
const WORD_VALUE_PATTERN = /(?!--[a-z]|-[a-zA-Z]\s)(?:\\ |\S)*[^\s"'`,.)。]/y
/** Matches a generated value, which contains no space, or else the rest of the line. */
const TOKEN_VALUE_PATTERN = /(?=[\w+/=.~-]{0,40}\d)[\w+/=.~-]{16,}(?=[,;]?\s)|.+/y
/** Matches the rest of a value inside a string, such as `-H "X-Token: a b"`. */
const ENCLOSED_VALUE_PATTERN = /.+?(?=["'`](?![^\s,;.)\]}])|$)/my
/** An unquoted value's pattern, by the character before its name: a query, a connection string or a string. */
const VALUE_PATTERN_BY_DELIMITER: Record<string, RegExp> = {
  '?': /(?:[^\s&"'`]|&(?![\w-]+=))+/y,
  '&': /(?:[^\s&"'`]|&(?![\w-]+=))+/y,
  ';': /.+?(?=;[A-Za-z ]{4,30}=|;?["'`]?$|;?["'`][\s,)])/my,
  '"': ENCLOSED_VALUE_PATTERN,
  "'": ENCLOSED_VALUE_PATTERN,
  '`': ENCLOSED_VALUE_PATTERN,
}

const NAME = String.raw`(?<![\w.-])(?<name>[\w.-]{1,80}(?: (?:key|phrase|codes?))?)`
/** Builds a pattern that matches a name, and captures `separator` without consuming it. */
const createNamePattern = (separator: string, lookbehind = '') =>
  new RegExp(`${lookbehind}${NAME}(?=(?<separator>${separator}))`, 'gim')

/**
 * Matches `name=`, `"name": `, `**Name:** `, `name: str = ` and `${NAME:-`. The value may be alone on the next line.
 */
const ASSIGNMENT_PATTERN = createNamePattern(
  String.raw`(?<!\d{12}:secret)[\\"'\x60*\]]{0,3}(?: \([\w ]{1,30}\))?[ \t]*(?:(?:: ?&?\w+|string) =(?= )|\|\|=|\?=|=>|:[=-]|[=:：](?![=:]))(?:\*\*(?= ))?[ \t]*(?:\r?\n[ \t]*(?=[^\s:]+$))?(?:(?:bearer|basic|token) )?`,
)

/** Matches a credential's parameter in a URL, such as `?sig=`. */
const QUERY_LABEL_PATTERN =
  /[?&](?:key|sig|signature|auth|code|appid|pass|pwd?|x-(?:amz|goog)-signature)=(?![a-z]+-\d+\b|err(?:or)?_)(?=[^\s&]{8})/gi
/** Matches `pass=`, `pw: ` and `"auth": `, but not the ordinary term in "tests pass: no exceptions". */
const SHORT_LABEL_PATTERN =
  /\b(?:pass|pwd?|auth)["']?\]? ?[:=] ?(?=["'])|["'](?:pass|pwd)["'], ?(?=["'](?!fail))|\b(?:pass|pwd?) ?:?= ?(?!\d{1,3}\b)|\b(?:pwd?: ?|pass:(?! [a-z]+\b| test|\*\* ) ?(?! ))/gi
/** Matches an option up to its credential: `-u user:`, `-U user%` or `--cookie `. */
const USER_OPTION_PATTERN =
  /(?<!\S)(?:-u|--(?:proxy-)?user|--auth|https? -a)[ =]?[\w.@\\-]{0,60}:(?!\d+\s|\/\/)|\blftp -u \w+,|\s(?:-b|--cookie) (?=\S{1,60}=)|\s-U ["']?[\w.\\/-]{1,60}%/g
/** Matches a known program up to its password option, such as `mysql -uroot -p`. */
const PASSWORD_OPTION_PATTERN =
  /\b(?:(?:mysql\w*|mariadb[\w-]{0,10}|7za?|rar)\b.{0,200}? -p|(?:sshpass|login|twine|mongo\w{0,10}|mosquitto_[ps]ub)\b.{0,200}? -p ?|(?:redis-cli\b.{0,200}? -a|(?:sqlcmd|bcp|zip|unzip|ipmitool|mosquitto_[ps]ub)\b.{0,200}? -P|(?:ldap[a-z]{1,10}|add-generic-password)\b.{0,200}? -w|ssh-keygen\b.{0,200}? -[NP]|openssl (?:enc|aes)\b.{0,200}? -k|(?:secret set|put-parameter)\b.{0,200}? (?:--body|-b|--value)) |sqlcmd\b.{0,200}? -P(?! )|[wx]freerdp\b.{0,200}? \/p:)/g
/** Matches the text before a positional password, such as `IDENTIFIED BY ` or `net user dana `. */
const POSITIONAL_LABEL_PATTERN =
  /\b(?:identified (?:with \w+ )?by|(?:login|connect|username) \S{1,80}\s{1,20}(?:password|secret)(?: \d)?|enable secret(?: \d)?|snmp-server community|bindpw|rootpw|requirepass|masterauth|wpa-psk|wifi-sec\.psk|ConvertTo-SecureString(?: -String)?|(?:add_user|change_password|wpa_passphrase|htpasswd -\w*b\w* \S{1,200}|net user) \S{1,80}) +/gi
/** Matches the text before a quoted password, such as `login("dana", ` or SQL's `PASSWORD `. */
const ARGUMENT_LABEL_PATTERN =
  /(?:login|auth|authenticate|credentials?|signin)(?: ?= ?)?\(["'][^"'\n]{0,80}["'], ?(?=["'])|connect(?:ion)?\([^,\n]{1,200}, ?["'][\w.@-]{1,60}["'], ?(?=["'])|jwt\.(?:sign|verify|encode|decode)\(.{1,80}?, ?(?=["'])|pass(?:word|phrase) +(?=["'“])/gi

/** Labels, each with the pattern of its unquoted value. A label with a `name` group applies only to a secret name. */
const LABEL_RULES: readonly (readonly [label: RegExp, unquotedValue?: RegExp])[] = [
  // `name: DB_PASSWORD` before `value: …`, in YAML, JSON or XML.
  [
    createNamePattern(
      String.raw`\\?["']?(?:[\s,;]{1,80}(?:android:)?(?:(?:type|scope)[:=] ?[^\s,]{1,40}[\s,]{1,80})?\\?["']?\w{0,12}value\\?["']? *[:=][ \t]*|</\w+>\s{0,80}<(?:string|value)>)`,
    ),
    /.+?(?=<\/|$)/my,
  ],
  // `<password>…</password>` and `<property name="password">…</property>`.
  [
    createNamePattern(
      String.raw`"?(?: [^<>\n]{0,200})?>\s{0,80}(?=(?:<!\[CDATA\[[^\]]{0,4000}\]\]>|[^<]{1,4000})</)`,
      String.raw`(?<=<|<\w{1,20}:|=")`,
    ),
    /.+?(?=\s{0,80}<\/)/sy,
  ],
  // `setPassword("…")` and `define('DB_PASSWORD', '…')`.
  [createNamePattern(String.raw`(?:["'], ?(?:default=)?|(?<!(?:get|read|fetch|load|find|has|use)\w{1,30})\()(?=["'])`)],
  // `--token …`, `ENV API_TOKEN …` and `config set password …`.
  [
    createNamePattern(
      String.raw`(?<=[_A-Z-]\w*) +`,
      String.raw`(?:(?=-)|(?<=\b(?:ENV|define|setx|setenv|(?:config|configure|secrets?) set) ))`,
    ),
    WORD_VALUE_PATTERN,
  ],
  [ASSIGNMENT_PATTERN],
  [/\$\{\w{0,60}(?:PASSWORD|PASS|SECRET|TOKEN|API_KEY):-?/g, /[^}\n]+/y],
  [QUERY_LABEL_PATTERN, /[^\s&"']+/y],
  [SHORT_LABEL_PATTERN, WORD_VALUE_PATTERN],
  // `curl -u "user:…"`.
  [/\s(?:-u|--(?:proxy-)?user|--auth)[ =]?["'][\w.@\\-]{0,60}:/g, ENCLOSED_VALUE_PATTERN],
  [USER_OPTION_PATTERN, WORD_VALUE_PATTERN],
  [PASSWORD_OPTION_PATTERN, WORD_VALUE_PATTERN],
  [POSITIONAL_LABEL_PATTERN, WORD_VALUE_PATTERN],
  [ARGUMENT_LABEL_PATTERN],
]

/** Matches a label in a sentence: "password for staging is", "token was changed to", "Passwort ist", "密码是". */
const PROSE_LABEL_PATTERN = new RegExp(
  String.raw`(?:(?<password>${PASSWORD_TERM}[a-zь]{0,5}|(?:seed|recovery) phrase|mnemonic)|\b(?:secret|token|pin|(?<!--- )pass|(?:api|access|secret|private|licen[cs]e|signing|encryption|master|wi-?fi) key|(?:door|access|backup|recovery|security|verification|2fa) code)\b)(?:(?: (?:for|of|on|to|at|in|de|du|del|für|para|do|da|от|для)(?: [^\s,;]{0,60}[^\s,;:.!?](?![^\s:]|:\/)){1,7}?)?(?:(?:'s| (?:is|was|are|should be|will be|ist|lautet|est?|é|è|(?:(?:is|was|has been|got) )?(?:now )?(?:set|reset|changed|updated|rotated) to))(?: (?:now|still|just|simply))?:? +| ?(?:[:：=是为は는은](?!\/\/)|->|→) *| [-–—] )| to )`,
  'giu',
)
/** Matches a word with a digit or a symbol, such as `blue_sky` or `Käse1234`. */
const COMPOUND_WORD_PATTERN = /(?=\S{0,80}?(?:[\d_@#$%^&*+=]|[!?]\w))(?=\S{4})[!-~À-ž]*[^\s"'`,.;)?\u0180-\uffff]/y
/** Matches consecutive words up to the first function word or punctuation mark, such as `correct horse battery`. */
const PHRASE_PATTERN =
  /(?:(?!(?:an?|the|and|but|or|so|if|in|on|at|to|of|for|from|with|without|by|as|is|are|was|be|been|not|no|now|too|very|also|still|never|always|only|just|it|its|that|this|what|when|where|which|because|then|my|your|our|their|his|her|i|we|you|there|here|under|over|via|after|before|until|again|being|please)(?![\w-]))[a-z][\w!@#$%^&*-]*(?: (?=[a-z])|(?![\w'])))+(?<! )/iy
/** Matches a short phrase that describes a password, such as `wrong` or `stored correctly`. */
const PREDICATE_PATTERN =
  /^(?:[\w-]{2,}(?:ed|ing|ly|[ai]ble|less)|(?:in)?correct|(?:in)?valid|wrong|right|empty|blank|weak|strong|long(?:er)?|short(?:er)?|same|different|optional|mandatory|null|set|reset|sent|kept|read|shown|hidden|lost|known|unknown|written|given|broken|fine|ok|okay|good|bad|safe|(?:in)?secure|plain(?:text)?|case[\w-]*|used|present|absent|stale|old|new|gone|done|ready|less|more|one|something|below|above|incorrecta?|falsch)(?: \S+){0,2}$/i

/** Returns the match of the sticky `pattern` at `index` of `text`, or null. */
function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index
  return pattern.exec(text)
}

/** The number of characters at the start of a value that determine whether it is a secret. */
const MAX_PREVIEW_LENGTH = 120

/**
 * Masks the value after each match of `labelPattern`. `getValuePattern` returns the pattern of the value if it is
 * unquoted, or undefined if the match is not a label. Every scanned value is consumed, so the time is linear.
 */
function maskValues(
  text: string,
  labelPattern: RegExp,
  getValuePattern: (label: RegExpExecArray, preview: string) => RegExp | undefined,
): string {
  let output = ''
  let consumedLength = 0
  for (const label of text.matchAll(labelPattern)) {
    if (label.index < consumedLength) continue
    const start = label.index + label[0].length + (label.groups?.separator?.length ?? 0)
    const preview = text.slice(start, start + MAX_PREVIEW_LENGTH).replace(/[\r\n].*/s, '')
    const valuePattern = getValuePattern(label, preview)
    if (!valuePattern || PLACEHOLDER_PATTERN.test(preview)) continue
    const match =
      matchAt(QUOTED_VALUE_PATTERN, text, start) ??
      matchAt(TYPOGRAPHIC_VALUE_PATTERN, text, start) ??
      matchAt(BLOCK_VALUE_PATTERN, text, start) ??
      (CODE_PATTERN.test(preview) || (NON_SECRET_PATTERN.test(preview) && !/phrase/i.test(label[0]))
        ? null
        : matchAt(valuePattern, text, start))
    if (!match) continue
    output += text.slice(consumedLength, start) + (match.groups?.opening ?? '') + MASK
    consumedLength = start + match[0].length
  }
  return output + text.slice(consumedLength)
}

/** Returns true if `value`, the text after `name` and its operator, is a setting or code instead of a secret. */
export const isHarmlessAssignment = (name: string, value: string): boolean =>
  HARMLESS_ASSIGNMENT_PATTERN.test(`${name}=${value}`) || CODE_PATTERN.test(value)

/** Returns the pattern of the unquoted value of an assignment, which depends on where the assignment is. */
const getAssignedValuePattern = ({ input, index, 0: name }: RegExpExecArray): RegExp =>
  VALUE_PATTERN_BY_DELIMITER[input.charAt(index - 1)] ??
  (/pass|phrase|cookie|code|cred|authorization/i.test(name) ? LINE_VALUE_PATTERN : TOKEN_VALUE_PATTERN)

/** Returns the pattern of the value after a label in a sentence, or undefined if the sentence only describes it. */
function getProseValuePattern({ 0: label, groups }: RegExpExecArray, preview: string): RegExp | undefined {
  const word = matchAt(COMPOUND_WORD_PATTERN, preview, 0)?.[0]
  // A token is never a snake_case name or a path, but a password can be.
  if (word)
    return TECHNICAL_TERM_PATTERN.test(word) || (!groups?.password && /^[a-zA-Z_]+$|^[\w.-]+\/[a-z]/.test(word))
      ? undefined
      : COMPOUND_WORD_PATTERN
  if (groups?.password ? /^["'`“‘«„「]/.test(preview) : /^["'“]/.test(preview)) return LINE_VALUE_PATTERN
  const phrase = matchAt(PHRASE_PATTERN, preview, 0)?.[0]
  if (!groups?.password || !phrase || PREDICATE_PATTERN.test(phrase) || /(?<!ed|set) to $/.test(label)) return undefined
  return PHRASE_PATTERN
}

/** Replaces each labelled secret in `text` with `MASK`, up to its closing quote, its closing tag or the line's end. */
export function maskLabelledValues(text: string): string {
  const maskedText = LABEL_RULES.reduce(
    (masked, [labelPattern, valuePattern]) =>
      maskValues(masked, labelPattern, (label, preview) => {
        const name = label.groups?.name
        const isSecret =
          !name ||
          ((SECRET_NAME_PATTERN.test(name) || SECRET_VARIABLE_PATTERN.test(name)) &&
            !isHarmlessAssignment(name, preview))
        return isSecret ? (valuePattern ?? getAssignedValuePattern(label)) : undefined
      }),
    text,
  )
  return maskValues(maskedText, PROSE_LABEL_PATTERN, getProseValuePattern)
}
