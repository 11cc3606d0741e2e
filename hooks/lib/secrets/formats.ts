// Masks values whose format identifies them as secret, in any context.

import { MASK } from './words.ts'

/** Matches the header (group 1) and the body (group 2) of a PEM private key. */
const PRIVATE_KEY_PATTERN =
  /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\[nr])*(?:[\w-]+: .{0,200}\n\s*){0,5})([\w+/=]{20,}(?:(?:\s|\\[nr])+(?:[\w+/=]{20,}|[\w+/=]+(?=(?:\s|\\[nr])*-----END)))*)/g

/** Matches a vendor's prefix and a generated part, such as `ghp_…`, but not a name such as `hf_hub_download`. */
const VENDOR_TOKEN_PATTERN =
  /(^|[^a-zA-Z\d])((?:sk[-_]|rk_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|gl[a-z]{2,4}[-_]|glc_|xox[a-z][-.]|xapp-|hf_|npm_|pypi-|SG\.|hv[sbr]\.|ya29\.|1\/\/0|AIza|GOCSPX-|AGE-SECRET-KEY-|do[opr]_v1_|dp\.[a-z]{2}\.|shp(?:at|ss|ca|pa)_|sq0[a-z]{3}-|sntry[su]_|lin_api_|dckr_pat_|sbp_|sb_secret_|gsk_|r8_|xai-|pplx-|tskey-|nfp_|ntn_|secret_|figd_|pul-|PMAK-|NRAK-|ATATT|ATBB|xkeysib-|pscale_|rubygems_|rnd_|ak_|tvly-|nvapi-|fo1_|oy2|pat-[a-z]{2}\d-|key-(?=\w{32})|re_(?<![Rr]efund.{1,60}))(?=[\w.-]{0,60}?(?:[a-z\d]{16}|[A-Z][a-zA-Z\d]{7}))(?=[\w.-]{0,200}[\dA-Z])(?![a-zA-Z]?[a-z]+[_-](?:[a-z]+[_-])*[a-z]+\b)[\w.-]{15,}\w)/g
/** Matches tokens of AWS (`AKIA…`), JWT, Telegram, Databricks, Twilio, Mailchimp, Airtable, Discord and Azure. */
const STRUCTURED_TOKEN_PATTERN =
  /(^|[^\w-]|\/bot)((?:AKIA|ASIA|A3T[A-Z\d])[A-Z\d]{16}|eyJ[\w-]{8,}\.[\w.-]{8,}|\d{8,10}:AA[\w-]{30,}|(?:dapi|SK)[\da-f]{32}|[\da-f]{32}-us\d+|pat\w{14}\.[\da-f]{64}|[MNO]\w{23,25}\.[\w-]{6}\.[\w-]{27,}|[\w.~-]{3}\dQ~[\w.~-]{30,})/g
/** Matches a URL whose path is the credential, such as `hooks.slack.com/services/…`. */
const SECRET_URL_PATTERN =
  /(hooks\.(?:slack|zapier)\.com\/\w+\/|discord(?:app)?\.com\/api\/webhooks\/|webhook\.office\.com\/|(?:alchemy\.com|infura\.io)\/v\d\/|\/(?:reset[_-]password|password[_-]reset|magic[_-]link)\/(?=[\w-]{20}(?<![a-z-]{12})))([\w/@-]+)/g
/** Matches a password that is piped to a program, as in `echo … | sudo -S`. */
const PIPED_PASSWORD_PATTERN =
  /(\b(?:echo|printf) (?:-n )?["']?)((?!\$\{?[A-Z])[^\s"'][^\n"'|]{0,200}?)(?=["']? ?\|.{0,80}?(?:sudo -\w*S|-stdin|passwd|secret (?:set|put|create)))/g
/** Matches digits after a label, such as `PIN 1234` or `card number: …`. */
const LABELLED_NUMBER_PATTERN =
  /(\b(?:ssn|social security(?: number| no)?|PIN(?: code)?|otp|cv[vc]2?|card[ _]?(?:number|no))(?: is| was)?["':=#. ]{1,5})(\d(?:[ -]?\d){2,18})\b(?!\.\d)/gi

/** In each pattern, group 1 is preserved and group 2 is the secret. */
const SECRET_FORMAT_PATTERNS = [
  VENDOR_TOKEN_PATTERN,
  STRUCTURED_TOKEN_PATTERN,
  SECRET_URL_PATTERN,
  // `://user:password@host` and `://token@host`.
  /(:\/\/[^\s/:]{0,200}:)(?!\d+\/|\$\{?[A-Z])(\S{1,200})(?=@[\w[(])/g,
  /(:\/\/)(\w{20,200})(?=:?@\w|:\S{1,30}@)/g,
  // `Bearer …`, and `curl -u key:` with an empty password.
  /(\b(?:bearer|basic) )((?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{12,})/gi,
  /( -u ["']?)([\w-]{16,200})(?=:)/g,
  PIPED_PASSWORD_PATTERN,
  // `sqlplus user/…@host`.
  /(\b(?:(?:sqlplus|impdp|expdp|rman) |oracle:thin:)\w+\/)([^\s@]+)/g,
  // A `.pgpass` line, and a password hash such as `$2b$…`.
  /(^[\w.*-]{1,80}:\d{4,5}:[\w*-]{1,60}:[\w-]{1,60}:)(\S+)/gm,
  /(\$(?:apr1|2[aby]|[156y]|argon2i?d?)\$)([\w$./+=,]{20,})/g,
  // A social security number.
  /(^|[^\w/#-])((?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4})(?![\w-])/g,
  LABELLED_NUMBER_PATTERN,
]

/** Matches the prefixes and lengths of the major card networks, such as `4` and 15 more digits, optionally grouped. */
const CARD_PATTERN =
  /(?<![\w/.#-]|(?:order|\bid|_id|tracking|invoice)(?: number)?\W{1,4})(?:(?:4\d|5[0-8]|2[2-7]|35|6\d)\d\d(?:[ .-]?\d{4}){3}|3[046-8]\d\d[ -]?\d{6}[ -]?\d{4,5})(?![\w-])/gi
/** Matches a country code, two check digits and an account number, optionally in groups of four. */
const IBAN_PATTERN =
  /\b(?:[A-Z]{2}\d\d(?:[ -]?[A-Z\d]{4}){2,7}(?:[ -]?[A-Z\d]{1,3})?|[a-z]{2}\d\d(?: ?\d{4}){3,6}(?: ?\d{1,3})?)\b/g

function hasLuhnChecksum(cardNumber: string): boolean {
  const digits = [...cardNumber.replace(/\D/g, '')].reverse()
  // Every second digit is replaced by the digit sum of its double.
  return digits.reduce((sum, digit, index) => sum + Number(index % 2 ? '0246813579'[+digit] : digit), 0) % 10 === 0
}

/** Masks the longest valid IBAN at the start of `candidate`, which can end with an adjacent word such as `EUR`. */
function maskIban(candidate: string): string {
  const iban = candidate.replace(/\W/g, '')
  if (iban.length < 15) return candidate
  const digits = (iban.slice(4) + iban.slice(0, 4)).replace(/\D/g, letter => String(Number.parseInt(letter, 36)))
  if (BigInt(digits) % 97n === 1n) return MASK
  return candidate.replace(/.*(?= )/, maskIban)
}

export const maskPrivateKeys = (text: string): string => text.replace(PRIVATE_KEY_PATTERN, `$1${MASK}`)

/** Replaces each token of a known format, card number, IBAN and social security number in `text` with `MASK`. */
export const maskKnownFormats = (text: string): string =>
  SECRET_FORMAT_PATTERNS.reduce(
    (masked, pattern) => masked.replace(pattern, `$1${MASK}`),
    text.replace(IBAN_PATTERN, maskIban).replace(CARD_PATTERN, digits => (hasLuhnChecksum(digits) ? MASK : digits)),
  )
