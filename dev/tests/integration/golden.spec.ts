// Pins what the plugin stores and prints. Update the snapshots with --test-update-snapshots, and review the diff.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { buildCoworkFiles } from '../support/cowork.ts'
import { assertSnapshot, formatFiles } from '../support/golden-files.ts'
import { runGoldenScenario } from '../support/golden-scenario.ts'
import { installDeterministicGlobals, RECORDS_DIRECTORY } from '../support/simulated-machine.ts'
import { formatJson } from '../support/simulated-session.ts'

installDeterministicGlobals()
const { machine, traces } = await runGoldenScenario()

describe('golden scenario', () => {
  for (const [name, trace] of Object.entries(traces))
    test(`matches the command output, model input and $.state of ${name}`, context =>
      assertSnapshot(context, `trace-${name}`, trace))

  test('matches the files in the records directory', context =>
    assertSnapshot(context, 'files-records', formatFiles(machine, RECORDS_DIRECTORY)))

  test('matches the files in the working trees', context =>
    assertSnapshot(context, 'files-working-trees', formatFiles(machine, '/projects')))
})

describe('Cowork hook', () => {
  test('matches the output and task.json after each event', async context => {
    const directory = mkdtempSync(join(tmpdir(), 'nowband-golden-'))
    context.after(() => rmSync(directory, { recursive: true }))
    const [hookPath, statePath, transcriptPath] = ['hook.cjs', 'task.json', 'transcript.jsonl'].map(name =>
      join(directory, name),
    )
    writeFileSync(hookPath, (await buildCoworkFiles())['hook.cjs'])
    writeFileSync(transcriptPath, '{"type":"assistant","message":{"usage":{"input_tokens":60000}}}\n')
    const runHook = (event: object) => {
      const input = JSON.stringify({ ...event, transcript_path: transcriptPath })
      const env = { CLAUDE_PLUGIN_DATA: directory }
      const output = execFileSync(process.execPath, [hookPath], { input, env, encoding: 'utf8' })
      return output ? JSON.parse(output) : null
    }

    // task.json as 0.2.0 wrote it.
    writeFileSync(statePath, '{"limit":"50k","handedOff":["task-1"]}')
    assert.equal(runHook({ hook_event_name: 'Stop', session_id: 'task-1' }), null)

    const sections = [
      { hook_event_name: 'SessionStart', session_id: 'task-2' },
      { hook_event_name: 'Stop', session_id: 'task-2' },
      { hook_event_name: 'PreToolUse', session_id: 'task-3', tool_input: { skill: 'nowband-cowork:handoff' } },
      { hook_event_name: 'UserPromptSubmit', session_id: 'task-4', prompt: 'Continue from NOTES.md. Limit 90k.' },
      { hook_event_name: 'UserPromptSubmit', session_id: 'task-4', prompt: '/limit 65%' },
    ].map(event => {
      const result = { output: runHook(event), 'task.json': JSON.parse(readFileSync(statePath, 'utf8')) }
      return `--- ${JSON.stringify(event)}\n${formatJson(result, 2)}`
    })
    assertSnapshot(context, 'cowork', sections)
  })
})
