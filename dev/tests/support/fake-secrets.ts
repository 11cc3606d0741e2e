import * as fc from 'fast-check'

const [LOWERCASE_LETTERS, DIGITS] = ['abcdefghijklmnopqrstuvwxyz', '0123456789']
const ALPHABETS: Record<string, string> = {
  hex: `${DIGITS}abcdef`,
  an: LOWERCASE_LETTERS + LOWERCASE_LETTERS.toUpperCase() + DIGITS,
  up: LOWERCASE_LETTERS.toUpperCase() + DIGITS,
  lo: LOWERCASE_LETTERS,
  num: DIGITS,
}
/** Matches a kind, such as `{pw}` or `{card}`, or an alphabet and a length, such as `{hex32}`. */
const PLACEHOLDER_PATTERN = /\{(?<kind>pw|weak|uuid|ssn|(?:spaced)?(?:card|iban)|(?:hex|an|up|lo|num)\d+)\}/
const WORDS = ['Tiger', 'Sunshine', 'Maple', 'Dragon', 'Winter', 'Correct', 'Falcon', 'Welcome']

/** Returns `digits` followed by its Luhn check digit. */
function appendLuhnDigit(digits: string): string {
  const sum = [...digits]
    .reverse()
    .reduce((total, digit, index) => total + Number(index % 2 ? digit : '0246813579'[Number(digit)]), 0)
  return digits + ((10 - (sum % 10)) % 10)
}

/** Returns the German IBAN of the 18-digit `account`. 1314 is `DE` in the checksum's encoding. */
function buildIban(account: string): string {
  return `DE${String(98n - (BigInt(`${account}131400`) % 97n)).padStart(2, '0')}${account}`
}

function createSecretArbitrary(kind: string): fc.Arbitrary<string> {
  const word = fc.constantFrom(...WORDS)
  if (kind === 'uuid') return fc.uuid({ version: 4 })
  if (kind.startsWith('spaced'))
    return createSecretArbitrary(kind.replace('spaced', '')).map(value => value.replace(/.{4}(?!$)/g, '$& '))
  if (kind === 'card') return createSecretArbitrary('num14').map(digits => appendLuhnDigit(`4${digits}`))
  if (kind === 'iban') return createSecretArbitrary('num18').map(buildIban)
  if (kind === 'ssn') return createSecretArbitrary('num6').map(digits => digits.replace(/(..)(.)/, '4$1-1$2-1'))
  if (kind === 'weak')
    return fc.tuple(word, fc.integer({ min: 10, max: 999 })).map(parts => parts.join('').toLowerCase())
  if (kind === 'pw')
    return fc
      .tuple(
        word,
        fc.integer({ min: 1950, max: 2030 }),
        fc.constantFrom(...'!#$%@*'),
        fc.constantFrom(...LOWERCASE_LETTERS),
      )
      .map(parts => parts.join(''))
  const [, name = '', digits] = /(\D+)(\d+)/.exec(kind) ?? []
  const length = Number(digits)
  return fc.string({ unit: fc.constantFrom(...(ALPHABETS[name] ?? '')), minLength: length, maxLength: length })
}

/**
 * Replaces the placeholder in `form` with a fake secret generated from `seed`, so that no committed file contains
 * one. `secret` is '' if `form` has no placeholder.
 */
export async function fillSecret(form: string, seed: number): Promise<{ text: string; secret: string }> {
  const match = PLACEHOLDER_PATTERN.exec(form)
  if (!match) return { text: form, secret: '' }
  const placeholder = match[0]
  const kind = match.groups?.kind ?? ''
  const [secret = ''] = await fc.sample<string>(createSecretArbitrary(kind), {
    seed,
    numRuns: 1,
    plugins: [fc.unbiased()],
  })
  return { text: form.replace(placeholder, () => secret), secret }
}
