import assert from 'node:assert/strict'
import { type TestContext, test } from 'node:test'
import { TIME_ZONE } from './claude.ts'
import { TestEnvironment } from './environment.ts'
import type { HeadlessSession } from './headless.ts'
import { callBash } from './scripted-model.ts'
import type { Terminal } from './terminal.ts'
import { waitUntil } from './wait.ts'

/** Registers a test that runs in its own `TestEnvironment`. */
export function testScenario(
  name: string,
  body: (testEnv: TestEnvironment, context: TestContext) => Promise<void>,
  environmentOptions = {},
) {
  test(name, { timeout: 3_600_000 }, async context => {
    const testEnv = await TestEnvironment.create(environmentOptions)
    try {
      await body(testEnv, context)
    } finally {
      await testEnv.close()
    }
  })
}

/** Registers a test of host-dependent behaviour twice: on the pinned host, and on the oldest supported one. */
export function testOnBothHosts(name: string, body: (testEnv: TestEnvironment) => Promise<void>) {
  testScenario(name, body)
  testScenario(`${name}, on the oldest host`, body, { host: 'oldest' })
}

export function assertIncludes(text: string, ...parts: string[]) {
  for (const part of parts) assert.ok(text.includes(part), `Missing ${JSON.stringify(part)} in:\n${text.slice(-3000)}`)
}

export function assertExcludes(text: string, ...parts: string[]) {
  for (const part of parts) {
    const index = text.indexOf(part)
    assert.ok(index < 0, `Unexpected ${JSON.stringify(part)} in:\n${text.slice(Math.max(0, index - 600), index + 600)}`)
  }
}

export const countOccurrences = (text: string, part: string) => text.split(part).length - 1

/** Returns the content of the last `<nowband-name>` fence in `text`, or '' if there is none. */
export const extractFence = (text: string, name: string) =>
  [...text.matchAll(new RegExp(`<nowband-${name}>\n([^]*?)\n</nowband-${name}>`, 'g'))].at(-1)?.[1] ?? ''

/** Matches the duration that the host shows after an answer, such as `for 3s`. */
export const TURN_COMPLETE_PATTERN = /for \d+s/

/** Submits `prompt` in `terminal`, waits for the answer, and returns the text of the model's last request. */
export async function submitPrompt(testEnv: TestEnvironment, terminal: Terminal, prompt: string) {
  const answer = `Answer ${testEnv.model.requests.length}.`
  testEnv.model.queueReplies({ text: answer })
  await terminal.submit(prompt)
  await terminal.waitForScreen(new RegExp(`${answer}\\s+.* ${TURN_COMPLETE_PATTERN.source}`))
  return testEnv.model.lastRequest.text
}

export const IS_STRESS = process.env.NOWBAND_STRESS === '1'

export async function sendAll(session: HeadlessSession, ...lines: string[]) {
  for (const line of lines) await session.send(line)
}

/** Runs `/ndz handoff`, and waits for the clear that follows it. */
export async function handOff(session: HeadlessSession, focus = '') {
  const countClears = () => session.notices.filter(notice => notice.startsWith('The old conversation')).length
  const initialClearCount = countClears()
  const reply = await session.send(`/ndz handoff ${focus}`)
  await waitUntil(
    () => countClears() > initialClearCount,
    () => `${reply}\n${session.notices.join('\n')}`,
  )
}

export function waitForNotice(session: HeadlessSession, text: string) {
  return waitUntil(
    () => session.notices.some(notice => notice.includes(text)),
    () => session.notices.join('\n'),
  )
}

export const getToday = () => new Date().toLocaleDateString('sv', { timeZone: TIME_ZONE })
export const callDesk = (input: Record<string, unknown>) => ({ tool: 'desk', input })

/**
 * Returns a promise, `opened`, that delays a scripted reply until the test calls `open`, regardless of machine
 * speed.
 */
export function createGate() {
  const { promise: opened, resolve: open } = Promise.withResolvers<void>()
  return { opened, open }
}

/** Returns a shell command that blocks until `file` exists or the test's home directory is removed. */
export const buildWaitCommand = (file: string) => `until [ -e ${file} -o ! -d ~ ]; do sleep 0.05; done`

/** Returns tool calls for `length` edits to src/app.ts, with a failing command between consecutive edits. */
export const buildFailedAttempts = (length: number) =>
  Array.from({ length }, (_, index) => [callBash('sh missing.sh'), callBash(`echo ${index} >> src/app.ts`)])
    .flat()
    .slice(1)
