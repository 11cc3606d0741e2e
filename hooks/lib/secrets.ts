// A secret is detected by its label, its format or its context. Only the value is replaced.

import { maskKnownFormats, maskPrivateKeys } from './secrets/formats.ts'
import { isHarmlessAssignment, maskLabelledValues } from './secrets/labels.ts'
import { MASK, maskSecretWords } from './secrets/words.ts'

export { MASK }

function maskMatches(text: string, masks: readonly RegExp[]): string {
  return masks.reduce((masked, mask) => masked.replace(mask, match => match && MASK), text)
}

/** Replaces each detected secret in `text` with `MASK`. `masks` are additional user-configured patterns. */
export function maskSecrets(text: string, masks: readonly RegExp[] = []): string {
  // A private key spans lines, so it precedes labels. Labels precede formats, which can match part of a value.
  return maskSecretWords(maskKnownFormats(maskLabelledValues(maskPrivateKeys(maskMatches(text, masks)))))
}

/**
 * Parses the `maskPatterns` option: regular expressions separated by newlines or commas. An invalid one is matched
 * literally and reported in `errorMessages`.
 */
export function parseMaskPatterns(option: string): { masks: RegExp[]; errorMessages: string[] } {
  const errorMessages: string[] = []
  const sources = option.match(/(?:\\.|\[(?:\\.|[^\]\n])*\]|\{\d*,\d*\}|[^,\n])+/g) ?? []
  const masks = sources
    .map(source => source.trim())
    .filter(Boolean)
    .map((source, index) => {
      try {
        return new RegExp(source, 'g')
      } catch {
        errorMessages.push(
          `Pattern ${index + 1} of maskPatterns is not a valid regular expression, so it is matched as plain text.`,
        )
        return new RegExp(RegExp.escape(source), 'g')
      }
    })
  return { masks, errorMessages }
}

/** Matches the name in an assignment, such as `TOKEN_URL` in `TOKEN_URL=…`, and captures the start of the value. */
const ASSIGNED_NAME_PATTERN =
  /(?<![\w.-])(?=[\w.-]{0,80}?(?:token|secret|pass|key|auth|cred|cookie|session|client|tenant))[\w.-]{1,80}(?=["']?[ \t]{0,8}[=:][ \t]{0,8}(.{0,120}))/gi
/**
 * Matches identifiers that the host would mask: an ARN, the user in `ssh://git@`, and `key-rotation-2024.md`.
 * Also matches a placeholder's first character, so that `restore` cannot misread the text.
 */
const HARMLESS_VALUE_PATTERN =
  /\ue000|\barn:aws[\w-]{0,10}:[\w:/-]+|:\/\/[a-z]{1,12}@|(?<![^\s("'`])(?:(?:[a-z]{1,15}|v?\d{1,4})[_-]){1,10}(?:[a-z]{1,15}|v?\d{1,4})\.[a-z]{1,4}(?=[.,;:!?)"'`]{0,5}(?:\s|$))/gi

/**
 * Replaces the parts of `text` that would make the host mask a harmless value with placeholders. Of an assignment, only
 * the name is replaced, so the host still checks the value's format. `restore` substitutes the parts back.
 */
export function protectHarmlessValues(text: string): { hidden: string; restore(masked: string): string } {
  const parts: string[] = []
  const hidePart = (part: string) => `\ue000${parts.push(part) - 1}\ue001`
  return {
    hidden: text
      .replace(HARMLESS_VALUE_PATTERN, hidePart)
      .replace(ASSIGNED_NAME_PATTERN, (name, value: string) =>
        isHarmlessAssignment(name, value) ? hidePart(name) : name,
      ),
    restore: masked =>
      masked.replace(/\ue000(\d+)\ue001/g, (placeholder, index: string) => parts[Number(index)] ?? placeholder),
  }
}

/**
 * Truncates `text` to `maxLength` at a word boundary and appends an ellipsis, because a partial secret would not be
 * detected.
 */
export function truncateAtWordBoundary(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text
  let end = maxLength
  while (end > 0 && /[!-~]/.test(text.charAt(end - 1))) end--
  return `${text.slice(0, end)}…`
}
