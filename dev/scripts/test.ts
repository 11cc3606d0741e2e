import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { CHECKOUT } from '../tests/support/claude.ts'
import { type ProcessResult, TestEnvironment } from '../tests/support/environment.ts'

const devDirectory = join(CHECKOUT, 'dev')
const testEnv = await TestEnvironment.create()
const failedChecks: string[] = []

function runNodeTool(tool: string, ...args: string[]): Promise<ProcessResult> {
  return new Promise(resolve =>
    execFile(
      process.execPath,
      [join(devDirectory, 'node_modules', tool), ...args],
      { cwd: CHECKOUT },
      (error, stdout, stderr) => resolve({ code: error ? 1 : 0, output: stdout + stderr }),
    ),
  )
}

async function reportCheck(name: string, pendingResult: Promise<ProcessResult>): Promise<void> {
  const { code, output } = await pendingResult
  console.log(`\n== ${name}\n${code === 0 ? output.trim().split('\n').slice(-4).join('\n') : output}`)
  if (code !== 0) failedChecks.push(name)
}

/**
 * Returns the paths in `directory` that end with `suffix`, largest first, so that the slowest tests start first.
 */
const listFilesBySize = (directory: string, suffix: string) =>
  readdirSync(join(devDirectory, directory))
    .filter(name => name.endsWith(suffix))
    .map(name => join(devDirectory, directory, name))
    .sort((first, second) => statSync(second).size - statSync(first).size)

const env = { CLAUDE_CODE_PLUGIN_DIR_WATCH: '1' }
await reportCheck("The host's declarations", testEnv.runCli(['-p', '/now version', '--plugin-dir', CHECKOUT], { env }))

async function runNodeTests(name: string): Promise<void> {
  const files = ['e2e', 'integration', 'property'].flatMap(suite => listFilesBySize(`tests/${suite}`, '.spec.ts'))
  const args = ['--test', '--test-reporter=spec', '--test-concurrency=4', ...files]
  const [code] = await once(spawn(process.execPath, args, { cwd: CHECKOUT, stdio: 'inherit' }), 'close')
  if (code !== 0) failedChecks.push(name)
}

async function runStaticChecks(): Promise<void> {
  await reportCheck('Biome', runNodeTool('@biomejs/biome/bin/biome', 'ci', '--error-on-warnings', '.'))
  await reportCheck('Types of the mod', runNodeTool('typescript/bin/tsc', '-p', '.'))
  await reportCheck('Types of the tests and scripts', runNodeTool('typescript/bin/tsc', '-p', 'dev'))
  await reportCheck(
    'Validation',
    testEnv.runCli(['plugin', 'validate', '--strict', '--profile', 'directory', CHECKOUT]),
  )
}

// Another host may rewrite the declarations, so the types are checked first.
await Promise.all([runStaticChecks(), reportCheck('Plugin tests', testEnv.runCli(['plugin', 'test', CHECKOUT]))])
if (process.env.NOWBAND_STRESS === '1')
  await reportCheck('Plugin tests on the oldest host', testEnv.runCli(['plugin', 'test', CHECKOUT], { host: 'oldest' }))
await runNodeTests('End-to-end, in-memory and property tests')
await testEnv.close()

if (failedChecks.length > 0) console.error(`\nFailed: ${failedChecks.join(', ')}`)
process.exit(failedChecks.length > 0 ? 1 : 0)
