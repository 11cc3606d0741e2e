import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { cpSync, readFileSync } from 'node:fs'
import type { TestContext } from 'node:test'
import { promisify } from 'node:util'
import { unzipSync } from 'fflate'
import { CHECKOUT } from '../support/claude.ts'
import { assertExcludes, assertIncludes, handOff, IS_STRESS, sendAll, testScenario } from '../support/e2e.ts'
import type { TestEnvironment } from '../support/environment.ts'
import { copyMod } from '../support/mod-copies.ts'
import { unpackFirstRelease } from '../support/releases.ts'
import { callWrite } from '../support/scripted-model.ts'
import { publishCommit, serveGit, serveRegistry } from '../support/servers.ts'

const execFileAsync = promisify(execFile)

/** Asserts that a session with `plugins` sets the cursor, counts drift and completes a handoff. */
async function assertCoreWorkflow(testEnv: TestEnvironment, plugins: string[]) {
  const session = testEnv.startHeadless({ plugins })
  await session.send('/now start Installed')
  testEnv.model.queueReplies(callWrite(testEnv.resolvePath('README.md'), 'x'))
  await session.send('work')
  assert.equal((await session.sendJson('/drift')).today.darkEdits, 1)
  await handOff(session)
  await session.send('go on')
  assertIncludes(testEnv.model.lastRequest.text, 'Active thread: Installed', 'Add jitter', 'newest first: README.md')
}

/**
 * Serves a git repository and a registry of the runtime packages on loopback, and returns the git URL.
 * `writeFiles` writes the repository's first commit; the default is this checkout.
 */
async function startMirrors(
  testEnv: TestEnvironment,
  context: TestContext,
  writeFiles?: Parameters<typeof publishCommit>[1],
) {
  publishCommit(testEnv, writeFiles)
  const [gitMirror, registryMirror] = await Promise.all([serveGit(testEnv), serveRegistry(testEnv)])
  context.after(() => Promise.all([gitMirror.close(), registryMirror.close()]))
  testEnv.write(
    `${testEnv.home}/.npmrc`,
    `registry=${registryMirror.url}\naudit=false\nfund=false\nupdate-notifier=false\n`,
  )
  return gitMirror.url
}

async function runPluginCommands(testEnv: TestEnvironment, ...commands: string[][]) {
  for (const args of commands) {
    const { code, output } = await testEnv.runCli(['plugin', ...args])
    assert.equal(code, 0, output)
  }
}

testScenario('installs from a marketplace at a git URL', async (testEnv, context) => {
  await runPluginCommands(
    testEnv,
    ['marketplace', 'add', await startMirrors(testEnv, context)],
    ['install', 'nowband@nowband'],
  )
  await assertCoreWorkflow(testEnv, [])
})

if (IS_STRESS)
  testScenario('updates from 0.1.0 at a git URL and reads all data that 0.1.0 stored', async (testEnv, context) => {
    const url = await startMirrors(testEnv, context, unpackFirstRelease)
    await runPluginCommands(testEnv, ['marketplace', 'add', url], ['install', 'nowband@nowband'])
    const oldVersionSession = testEnv.startHeadless({ plugins: [] })
    assert.equal(await oldVersionSession.send('/now version'), '0.1.0')
    await sendAll(
      oldVersionSession,
      '/now start Retries',
      '/now next add backoff',
      '/now queue Coupons',
      '/quick a typo',
      '/idea dark mode',
    )
    await sendAll(
      oldVersionSession,
      '/rule never push to main',
      '/decide Cap at five',
      '/now note no staging key',
      '/ndz limit 200k',
    )
    testEnv.model.queueReplies(callWrite(testEnv.resolvePath('src/client.ts'), 'x'))
    await sendAll(oldVersionSession, 'fix the retry test', '/ndz save', '/roadmap Go global')
    await oldVersionSession.end()

    publishCommit(testEnv)
    await runPluginCommands(testEnv, ['marketplace', 'update', 'nowband'], ['update', 'nowband@nowband'])
    const updatedSession = testEnv.startHeadless({ plugins: [] })
    for (const { command, expected } of [
      { command: '/now version', expected: [JSON.parse(testEnv.read(`${CHECKOUT}/package.json`)).version] },
      {
        command: '/now',
        expected: ['Retries', 'add backoff', 'Coupons', 'a typo', 'no staging key', 'Go global', 'fix the retry test'],
      },
      { command: '/now all', expected: ['Retries → add backoff'] },
      { command: '/idea', expected: ['dark mode'] },
      { command: '/decide', expected: ['Cap at five'] },
      { command: '/rule', expected: ['Stops pushes to main.'] },
      { command: '/journal', expected: ['edited client.ts'] },
      { command: '/ndz note', expected: ['Add jitter'] },
      { command: '/ndz limit', expected: ['200,000'] },
      { command: '/now undo', expected: ['Go global'] },
      { command: '/now doctor', expected: ['none in the last 7 days'] },
    ])
      assertIncludes(await updatedSession.send(command), ...expected)
  })

if (IS_STRESS)
  testScenario('runs from the directory created by npm install of the git URL', async (testEnv, context) => {
    const url = await startMirrors(testEnv, context)
    testEnv.write(`${testEnv.base}/tools/package.json`, '{}')
    await execFileAsync('npm', ['install', `git+${url}`], { cwd: `${testEnv.base}/tools`, env: testEnv.variables })
    await assertCoreWorkflow(testEnv, [`${testEnv.base}/tools/node_modules/nowband`])
  })

if (IS_STRESS)
  testScenario('runs from the extracted npm pack tarball', async testEnv => {
    const { stdout } = await execFileAsync('npm', ['pack', '--silent', '--pack-destination', testEnv.base], {
      cwd: CHECKOUT,
      env: testEnv.variables,
    })
    await execFileAsync('tar', ['xzf', stdout.trim()], { cwd: testEnv.base })
    await assertCoreWorkflow(testEnv, [`${testEnv.base}/package`])
  })

testScenario('runs from the zip alone, which includes the licences of its packages', async testEnv => {
  const { stdout } = await execFileAsync(process.execPath, [`${CHECKOUT}/dev/run.mjs`, 'package'])
  const zipPath = `${testEnv.base}/nowband.zip`
  cpSync(`${CHECKOUT}/${/dist\/nowband-[\d.]+zip/.exec(stdout)[0]}`, zipPath)
  const entryPaths = Object.keys(unzipSync(readFileSync(zipPath)))
  for (const name of Object.keys(JSON.parse(testEnv.read(`${CHECKOUT}/package.json`)).dependencies)) {
    assert.ok(
      entryPaths.some(file => file.toLowerCase().startsWith(`node_modules/${name}/licen`)),
      name,
    )
  }
  await assertCoreWorkflow(testEnv, [zipPath])
})

testScenario('gives the model the plugin directory in /nowband:doctor when node_modules is missing', async testEnv => {
  const directory = copyMod(testEnv)
  await execFileAsync('rm', ['-r', `${directory}/node_modules`])
  await testEnv.runPrompt('/nowband:doctor', { plugins: [directory] })
  assertIncludes(testEnv.model.lastRequest.text, `The plugin's folder is \`${directory}\``, 'npm ci --ignore-scripts')
  assertExcludes(testEnv.model.lastRequest.text, 'nowband facts for')
  await testEnv.runPrompt('/nowband:doctor')
  assertIncludes(testEnv.model.lastRequest.text, 'nowband facts for /nowband:doctor', 'Leftovers')
})

testScenario('opens the pinned Claude Code in another directory with the mod loaded on npm start', async testEnv => {
  const args = [`${CHECKOUT}/dev/run.mjs`, 'start', 'shop', '-p', '/now doctor']
  const execution = execFileAsync(process.execPath, args, { cwd: testEnv.base, env: testEnv.variables })
  execution.child.stdin.end()
  assertIncludes((await execution).stdout, '2.1.361', testEnv.repo)
})

testScenario('plays the demo scenario without a terminal or a login on npm run demo', async () => {
  const { stdout } = await execFileAsync(process.execPath, [`${CHECKOUT}/dev/run.mjs`, 'demo'])
  assertIncludes(stdout, 'Checkout retries → cap the tries', 'Handed off.', 'Hands off the migrations')
})
