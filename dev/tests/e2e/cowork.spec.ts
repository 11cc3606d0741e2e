import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { appendFileSync, rmSync, truncateSync } from 'node:fs'
import { zipSync } from 'fflate'
import { CHECKOUT } from '../support/claude.ts'
import { buildCoworkFiles } from '../support/cowork.ts'
import { assertExcludes, assertIncludes, submitPrompt, testScenario } from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import { callBash, callWrite } from '../support/scripted-model.ts'

const COWORK_ENTRYPOINT_ENV = { CLAUDE_CODE_ENTRYPOINT: 'remote_cowork' }
/** Used with the real host: under `COWORK_ENTRYPOINT_ENV` it runs no plugin hooks until it has read an organization's settings. */
const COWORK_SURFACE_ENV = { NDZ_SURFACE: 'cowork' }
const HANDOFF_REQUEST = 'Run the nowband-cowork:handoff skill'
const NOTE = '# shop: Retries (1)\n\n## Next steps\n1. Add jitter\n'
const packageFiles = await buildCoworkFiles()
const callSkill = (name: string) => ({ tool: 'Skill', input: { skill: name } })

function writePackageZip(testEnv: TestEnvironment): string {
  testEnv.write('../cowork.zip', zipSync(packageFiles))
  return testEnv.resolvePath('../cowork.zip')
}

testScenario(
  'requests one handoff when a Cowork task exceeds its limit, and passes the note and the limit to the next task',
  async testEnv => {
    const startTask = (args: string[] = []) =>
      testEnv.startHeadless({ plugins: [writePackageZip(testEnv)], env: COWORK_SURFACE_ENV, args })
    const firstTask = startTask()
    await firstTask.send('/nowband-cowork:limit 50k')
    assertIncludes(testEnv.model.lastRequest.latest, 'The limit is 50k.')
    testEnv.model.queueReplies({ ...callBash('true'), tokens: 60_000 }, { tokens: 49_000 })
    await firstTask.send('a spike in the middle of a turn')
    await firstTask.send('/nowband-cowork:limit 5o')
    assertIncludes(testEnv.model.lastRequest.latest, 'holds 49k tokens', '"5o" is not a limit', 'The limit is 50k.')
    assertExcludes(testEnv.model.lastRequest.text, HANDOFF_REQUEST)

    testEnv.model.tokens = 60_000
    testEnv.model.queueReplies(
      { text: 'It works.' },
      callSkill('nowband-cowork:handoff'),
      callWrite(testEnv.resolvePath('NOTES.md'), NOTE),
    )
    await firstTask.send('go on')
    await firstTask.send('and on')
    assert.equal(testEnv.model.turns.filter(({ latest }) => latest.includes(HANDOFF_REQUEST)).length, 1)
    assertIncludes(
      testEnv.model.lastRequest.text,
      'past its limit of 50k',
      'Continue from NOTES.md. Limit 50k.',
      '## Open questions for the user',
    )
    await firstTask.end()
    assertIncludes(await testEnv.startHeadless().send('/ndz note'), 'shop: Retries (1)', 'Add jitter')

    rmSync(`${testEnv.home}/.claude/plugins/data`, { recursive: true })
    testEnv.model.tokens = 20_000
    const secondTask = startTask()
    await secondTask.send('shop: Retries (1). Continue from NOTES.md. Limit 50k.')
    assertIncludes(testEnv.model.lastRequest.text, 'NOTES.md, in the root', 'ask them to connect it')
    await secondTask.end()
    // A task's first turn can restart its session.
    testEnv.model.tokens = 60_000
    await startTask().send('go on')
    assertIncludes(testEnv.model.lastRequest.latest, 'past its limit of 50k')
  },
)

testScenario(
  'hands off once when both the mod and the enabled Cowork package are loaded in a terminal',
  async testEnv => {
    testEnv.model.tokens = 300_000
    const terminal = await testEnv.startTerminal({
      plugins: [writePackageZip(testEnv), CHECKOUT],
      env: COWORK_SURFACE_ENV,
    })
    await submitPrompt(testEnv, terminal, 'work')
    await terminal.waitForPromptText('/clear')
    assert.deepEqual(
      testEnv.model.requests.map(({ kind }) => kind).filter(kind => kind !== 'aside'),
      ['turn', 'note'],
    )
    await terminal.clearPrompt()
    await terminal.submit('/handoff')
    await terminal.waitForScreen('Handed off.')
  },
)

testScenario(
  'approves only its own skill in the Cowork hook, and tolerates missing, truncated and oversized transcripts',
  async testEnv => {
    testEnv.write('../cowork/hook.cjs', packageFiles['hook.cjs'])
    const { command } = JSON.parse(String(packageFiles['hooks/hooks.json'])).hooks.Stop[0].hooks[0]
    const transcriptPath = testEnv.resolvePath('../transcript.jsonl')
    const runHook = (input: object, env: object = COWORK_ENTRYPOINT_ENV) => {
      const { status, stdout, stderr } = spawnSync('sh', ['-c', command], {
        env: { ...testEnv.variables, CLAUDE_PLUGIN_ROOT: testEnv.resolvePath('../cowork'), ...env },
        input: JSON.stringify({
          hook_event_name: 'Stop',
          session_id: crypto.randomUUID(),
          transcript_path: transcriptPath,
          ...input,
        }),
        encoding: 'utf8',
      })
      assert.deepEqual([status, stderr], [0, ''])
      return stdout
    }
    const formatAssistantMessage = (tokens: number, extraFields = {}) =>
      `${JSON.stringify({ type: 'assistant', message: { usage: { input_tokens: 5, cache_read_input_tokens: tokens } }, ...extraFields })}\n`
    assert.equal(runHook({}), '')
    for (const { title, text, expected } of [
      { title: 'empty transcript', text: '', expected: false },
      { title: 'only a truncated message', text: formatAssistantMessage(150_000).slice(0, -9), expected: false },
      {
        title: 'truncated message after one over the limit',
        text: formatAssistantMessage(150_000) + formatAssistantMessage(9000).slice(0, -9),
        expected: true,
      },
      {
        title: 'sidechain message over the limit',
        text: formatAssistantMessage(9000) + formatAssistantMessage(150_000, { isSidechain: true }),
        expected: false,
      },
      {
        title: 'compaction after a message over the limit',
        text: `${formatAssistantMessage(150_000)}{"type":"system","subtype":"compact_boundary"}\n`,
        expected: false,
      },
      {
        title: '3 MB CRLF line after a message over the limit',
        text: `${formatAssistantMessage(150_000)}{"type":"user","image":"${'A'.repeat(3e6)}"}\r\n`,
        expected: true,
      },
    ]) {
      testEnv.write(transcriptPath, text)
      assert.equal(runHook({}).includes(HANDOFF_REQUEST), expected, title)
    }
    truncateSync(transcriptPath, 100 * 2 ** 20)
    assert.equal(runHook({}), '')
    appendFileSync(transcriptPath, `\n${formatAssistantMessage(150_000)}`)
    assertIncludes(runHook({}), HANDOFF_REQUEST)
    for (const suppressingInput of [
      { background_tasks: [{}] },
      { stop_hook_active: true },
      { context_window: { context_window_size: 1e6 } },
    ])
      assert.equal(runHook(suppressingInput), '')
    assert.equal(runHook({}, { CLAUDE_CODE_ENTRYPOINT: 'cli' }), '')

    const runSkillHook = (name: string) => runHook({ hook_event_name: 'PreToolUse', tool_input: { skill: name } })
    assertIncludes(runSkillHook('nowband-cowork:handoff'), '"allow"')
    assert.deepEqual(['handoff', 'other:handoff', 'nowband-cowork:handoff2'].map(runSkillHook), ['', '', ''])
    const taskInput = { session_id: 'one task' }
    const runPromptHook = (prompt: string) => runHook({ ...taskInput, hook_event_name: 'UserPromptSubmit', prompt })
    runPromptHook('/nowband-cowork:limit 1000')
    assertExcludes(runHook(taskInput), 'Limit 1000')
    assert.equal(runHook(taskInput), '')
    runPromptHook('/nowband-cowork:limit 155k')
    runPromptHook('/nowband-cowork:handoff')
    appendFileSync(transcriptPath, formatAssistantMessage(156_000))
    assertIncludes(runHook(taskInput), HANDOFF_REQUEST)
  },
)
