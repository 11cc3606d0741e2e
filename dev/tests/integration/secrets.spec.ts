import assert from 'node:assert/strict'
import { test } from 'node:test'
import { readCorpus } from '../../bench/scores.ts'
import { applyPluginMasking, maskIdentifierSamples, maskSecretSamples, maskWithHost } from '../../bench/secrets.ts'
import { assertExcludes, assertIncludes } from '../support/e2e.ts'
import { fillSecret } from '../support/fake-secrets.ts'
import { MemoryMachine } from '../support/memory-host.ts'
import { MemorySession } from '../support/memory-session.ts'

test('masks every secret format in the corpus, for each generated value', async () => {
  for (const name of ['secrets', 'secrets-second'])
    assert.deepEqual(
      (await maskSecretSamples(name)).filter(({ isLeaked }) => isLeaked),
      [],
    )
})

test("keeps every identifier in the corpus, also through the host's redaction", async () => {
  assert.deepEqual(
    (await maskIdentifierSamples('identifiers', undefined, maskWithHost)).filter(({ isKept }) => !isKept),
    [],
  )
})

test('masks only the secret value', async () => {
  for (const template of [
    'use {pw} as the password, then deploy.',
    '{"password":"{weak}","user":"dana"}',
    'Server=db;Password={pw};Pooling=true',
    'curl api.test?access_token={hex32}&page=2',
    'sqlplus scott/{pw}@db.test',
    '密码是{pw}。好',
    `-----BEGIN ${'PRIVATE'} KEY-----\n{an64}\n-----END ${'PRIVATE'} KEY-----\nand the rest`,
  ])
    assert.equal(applyPluginMasking((await fillSecret(template, 1)).text), template.replace(/\{\w+\}/, '[REDACTED]'))
})

test('stores no secret or maskPatterns match from a prompt, reply, command, output or note', async () => {
  const machine = new MemoryMachine()
  const session = await new MemorySession(machine).start({ options: { maskPatterns: 'ACME-\\d{2,4}, project (x' } })
  const corpusSecrets = await Promise.all(
    readCorpus<{ text: string }>('secrets').map(({ text }, seed) => fillSecret(text, seed)),
  )
  const customSecrets = ['ACME-123', 'project (x'].map(secret => ({ text: `about ${secret}`, secret }))
  for (const { text } of [...corpusSecrets, ...customSecrets]) {
    await session.runTurn(
      text,
      () => session.callTool('Bash', { command: text }, { isError: true, text: `Exit code 1\n${text}` }),
      text,
    )
    await session.runCommand(`/now note ${text}`)
  }
  session.reply = {
    isAnswered: true,
    text: `## Next steps\n${corpusSecrets.map(({ text }) => `- ${text}`).join('\n')}`,
  }
  await session.runCommand('/ndz save')
  assertIncludes(machine.readAllFiles('/notes/'), 'try [REDACTED] instead')
  assertExcludes(machine.readAllFiles('/'), ...[...corpusSecrets, ...customSecrets].map(({ secret }) => secret))
})

test('stores no copy of a secret that the user typed into the desk', async () => {
  const machine = new MemoryMachine()
  const session = await new MemorySession(machine).start()
  const { text, secret } = await fillSecret('rotate {an32}', 1)
  for (const line of ['/now init', `/quick ${text}`, '/quick another', '/now move quick 1 drop']) {
    await session.runCommand(line)
    assertExcludes(machine.readAllFiles('/home/'), secret)
  }
})

test('masks any value that is labelled as a password and contains a digit', () => {
  for (const template of [
    'use @ as the password',
    'my password is @',
    '密码：@',
    '비밀번호는 @ 입니다',
    'das Passwort ist "@"',
  ])
    for (const value of ['blue_Sky_42', 'Summer-2026', 'john.doe1985', 'abc123456', '84629173', 'Käse1234'])
      assert.equal(applyPluginMasking(template.replace('@', value)), template.replace('@', '[REDACTED]'))
})

test('masks a password near a keyword such as login', () => {
  for (const template of [
    'the creds for dana @',
    'root account, type in @',
    'log in as admin with a pass of @',
    'the admin login is on staging, @',
    'my login is bob+@',
  ])
    assert.equal(applyPluginMasking(template.replace('@', 'hunter22')), template.replace('@', '[REDACTED]'))
  assertExcludes(applyPluginMasking('PRIVATE_URL=https://cal.example/feed/k3j2h4g5'), 'k3j2h4g5')
})

test('does not mask product names or identifiers near a keyword such as login', () => {
  for (const text of [
    'fix the login page for iPhone15 and Pixel8',
    'tests pass on python311 but not on macOS14',
    'see PROJ-1234 for the password bug',
    'the root cause is in log4j2 and bcrypt5',
    'bump to v1.2.3-rc.1+build5 for account sync',
    'PRIMARY_KEY=id TOKEN_URL=https://a.example/t pass=1 token: expired',
    'the password is base64-encoded, see the password is in notes2.txt',
  ])
    assert.equal(applyPluginMasking(text), text)
})

test('restores a masked secret on undo in the same session, and reports the masking in a later session', async () => {
  const machine = new MemoryMachine()
  const session = await new MemorySession(machine).start()
  const { text, secret } = await fillSecret('rotate {an32}', 1)
  for (const line of ['/now start Keys', `/now next ${text}`, '/now finish']) await session.runCommand(line)
  assertExcludes(machine.readAllFiles('/home/'), secret)
  assertExcludes(await session.runCommand('/now undo'), 'REDACTED')
  assert.equal((await session.runJsonCommand('/now')).next, text)
  await session.runCommand('/now finish')
  const laterSession = await new MemorySession(machine).start()
  assertIncludes(await laterSession.runCommand('/now undo'), 'looked like a secret')
  assert.equal((await laterSession.runJsonCommand('/now')).next, 'rotate [REDACTED]')
})
