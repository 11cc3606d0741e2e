import { maskSecrets, protectHarmlessValues, truncateAtWordBoundary } from '../../lib/secrets.ts'
import { collapseLines, getTextTail, stripAnsi, stripInvisibleCharacters, truncateText } from '../../lib/text.ts'
import type { Store } from './files.ts'

/** The number of characters masked beyond a truncation point, so that a secret that spans it is detected. */
const LOOKAHEAD_CHARS = 2000

/** Masks the secrets in `text`. Returns undefined if masking fails, in which case the caller must omit the text. */
export async function maskText({ host, masks, report }: Store, text: string): Promise<string | undefined> {
  if (text === '') return text
  try {
    // `maskSecrets` runs first, because `host.redact` can replace part of a value and leave the rest undetectable.
    const { hidden, restore } = protectHarmlessValues(maskSecrets(stripInvisibleCharacters(stripAnsi(text)), masks))
    return restore(await host.redact(hidden))
  } catch (error) {
    report('Secrets could not be masked, so the text was left out', error)
    return undefined
  }
}

/** Masks `text`, collapses it to one line and truncates it to `maxLength`. Returns '' if masking fails. */
export async function maskLine(store: Store, text: string, maxLength = 200, ellipsis?: string): Promise<string> {
  return truncateText(
    collapseLines((await maskText(store, truncateAtWordBoundary(text, maxLength + LOOKAHEAD_CHARS))) ?? ''),
    maxLength,
    ellipsis,
  )
}

/** Masks `text` and returns its last sentences on one line, up to `maxLength`. Returns '' if masking fails. */
export async function maskTail(store: Store, text: string, maxLength: number): Promise<string> {
  const tail =
    text.length > maxLength + LOOKAHEAD_CHARS ? text.slice(-maxLength - LOOKAHEAD_CHARS).replace(/^[!-~]*/, '') : text
  return getTextTail((await maskText(store, tail)) ?? '', maxLength)
}
