// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { maskSecrets, protectHarmlessValues, truncateAtWordBoundary } from '../../hooks/lib/secrets.ts'
import { collapseLines, truncateText } from '../../hooks/lib/text.ts'
import { describe, expect, test } from '../harness.ts'

const FAKE_PASSWORD = `hunter${2}`

describe('lib/secrets', () => {
  test("masks secret formats that the host's redaction misses", () => {
    for (const text of [
      'DB_PASS=@',
      'export STRIPE_KEY="a @"',
      'curl -u me:@ x',
      'mysql -p@',
      '--password @',
      'my password is @',
      'redis://:a/@\u0040db',
      "'client_secret' => '@'",
      'Cookie: id=@',
    ]) {
      expect(maskSecrets(text.replace('@', FAKE_PASSWORD))).not.toContain(FAKE_PASSWORD)
    }
  })

  test('protects settings and file names from masking, but not an adjacent secret', () => {
    const maskWithProtection = text => {
      const { hidden, restore } = protectHarmlessValues(maskSecrets(text))
      return restore(hidden)
    }
    for (const text of [
      'Keep MAX_TOKENS=4096.',
      'See key-rotation-2024-runbook.md.',
      'USE_AUTH=false',
      'token_ttl: 30m',
    ])
      expect(maskWithProtection(text)).toBe(text)
    for (const text of ['MAX_TOKENS=4096 DB_PASS=@', 'ADMIN_PASS=123456', 'RUNTIME_SECRET=123456', 'password: @.txt'])
      expect(maskWithProtection(text.replace('@', FAKE_PASSWORD))).toContain('[REDACTED]')
  })

  test('masks a labelled value whole, and nothing after its end', () => {
    for (const [text, expected] of [
      ['DB_PASSWORD=ab3;x y\nPORT=1', 'DB_PASSWORD=@\nPORT=1'],
      ['passphrase: the quick brown fox\nnext', 'passphrase: @\nnext'],
      ['{"password": "a\\"b c", "user": "dana"}', '{"password": "@", "user": "dana"}'],
      ["password: 'it''s open' # note", "password: '@' # note"],
      ['- name: DB_PASSWORD\n  value: a b c\n- name: PORT', '- name: DB_PASSWORD\n  value: @\n- name: PORT'],
      ['<password>a b c</password><port>1</port>', '<password>@</password><port>1</port>'],
      ['secret: |\n  line one\n  line two\nport: 1', 'secret: |\n  @\nport: 1'],
      ['curl -u ":a b c" api.test', 'curl -u ":@" api.test'],
      ['curl -H "X-Token: a b c" api.test', 'curl -H "X-Token: @" api.test'],
      ['the password for staging is blue sky, so log in', 'the password for staging is @, so log in'],
    ]) {
      const masked = maskSecrets(text)
      expect(masked).toBe(expected.replace('@', '[REDACTED]'))
      expect(maskSecrets(masked)).toBe(masked)
    }
  })

  test('masks a card number or an IBAN only if its checksum is valid', () => {
    expect(maskSecrets(`pay ${'4242 '.repeat(4)}now`)).toBe('pay [REDACTED] now')
    expect(maskSecrets('BE68 5390 0754 7034 EUR')).toBe('[REDACTED] EUR')
    for (const text of [`pay ${'4242 '.repeat(3)}4243`, 'BE69 5390 0754 7034 EUR']) expect(maskSecrets(text)).toBe(text)
  })

  test('restores text that contains a placeholder character', () => {
    const text = 'TOKEN_URL=a \ue0000\ue001'
    const { hidden, restore } = protectHarmlessValues(text)
    expect(restore(hidden)).toBe(text)
  })

  test('masks 100,000 characters of repeated labels and prefixes without quadratic backtracking', () => {
    for (const unit of [
      'a',
      ' ',
      'aB3',
      'aB/',
      'token=$A ',
      'password for a ',
      '<password>',
      'eyJ-',
      '://a:',
      '4111 ',
    ]) {
      const startMs = Date.now()
      protectHarmlessValues(maskSecrets(unit.repeat(100_000 / unit.length)))
      expect({ unit, isFast: Date.now() - startMs < 2000 }).toEqual({ unit, isFast: true })
    }
  })

  test('leaves text without secrets unchanged', () => {
    for (const text of [
      'the token is expired',
      'All tests must pass: no exceptions.',
      'commit a1b2c3d4e5a1b2c3d4e5a1b2c3d4e5a1b2c3d4e5',
      'src/components/Checkout2/PaymentRetryBanner',
      'https://example.test:8080/a',
      'mkdir -p key-value-store-helpers',
      'revert 3f2a9c1 before v2.10.3, and ask the user about base64',
      'password: string, token = getToken(), --pwd /repo',
      `It starts with -----BEGIN RSA ${'PRIVATE'} KEY----- and\nthe rest of this note stays`,
      'useOAuth2AuthorizationCodeFlowWithPkce',
    ]) {
      expect(maskSecrets(text)).toBe(text)
    }
  })

  test('truncates at word and grapheme boundaries, and strips control sequences', () => {
    expect(truncateAtWordBoundary('see abcdefgh', 8)).toBe('see …')
    expect(truncateText('ab👨‍👩‍👧cd', 6)).toBe('ab…')
    expect(collapseLines('a\x1b[31m\x07b\r\n\u202ec\x1b]0;title\x07')).toBe('ab c')
  })
})
