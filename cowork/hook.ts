// The entry point for all of the Cowork package's hooks. Claude Code displays a failure, which blocks nothing.

import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync, writeSync } from 'node:fs'
import { isTaskState } from '../hooks/core/schemas/cowork.ts'
import { parseJson } from '../hooks/core/schemas/schema.ts'
import { type HookInput, handleHook } from './answer.ts'
import { readContextTokens } from './transcript.ts'

const dataDirectory = process.env.CLAUDE_PLUGIN_DATA || `${process.env.HOME}/.cache/nowband-cowork`
const statePath = `${dataDirectory}/task.json`

const input: HookInput = JSON.parse(readFileSync(0, 'utf8'))
const storedState = (existsSync(statePath) && parseJson(isTaskState, readFileSync(statePath, 'utf8'))) || {}
const { output, taskState } = handleHook(input, storedState, () =>
  existsSync(input.transcript_path) ? readContextTokens(input.transcript_path) : 0,
)
// Save the state before writing the output: if the save failed afterwards, every turn would request a handoff.
if (taskState) {
  mkdirSync(dataDirectory, { recursive: true })
  writeFileSync(`${statePath}.${process.pid}`, JSON.stringify(taskState))
  renameSync(`${statePath}.${process.pid}`, statePath)
}
if (output) writeSync(1, JSON.stringify(output))
