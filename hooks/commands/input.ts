import { UserError } from '../lib/errors.ts'
import { collapseLines } from '../lib/text.ts'

const MAX_TEXT_LENGTH = 10_000

/** Returns `text` as one line. Throws a `UserError` if it has more than `MAX_TEXT_LENGTH` code points. */
export function validateText(text: string): string {
  if (text.length > MAX_TEXT_LENGTH && [...text.slice(0, 4 * MAX_TEXT_LENGTH)].length > MAX_TEXT_LENGTH) {
    throw new UserError('That text is too long: the limit is 10,000 characters. Nothing was changed.')
  }
  return collapseLines(text)
}
