import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { COMMAND_NAMES } from '../../../hooks/commands/routing.ts'
import { COMMANDS } from '../../../hooks/commands/table.ts'
import { DEFAULT_DRIFT_SETTINGS, DEFAULT_OPTIONS } from '../../../hooks/core/schemas/options.ts'
import { CHECKOUT } from '../support/claude.ts'

const readProjectFile = (path: string) => readFileSync(join(CHECKOUT, path), 'utf8')
const manifest = JSON.parse(readProjectFile('.claude-plugin/plugin.json'))

test('docs/commands.md lists exactly the commands that exist', () => {
  const documentedUsages = [...readProjectFile('docs/commands.md').matchAll(/^\| `\/(.+?)` \|/gm)].map(([, usage]) =>
    usage.replaceAll('\\|', '|'),
  )
  const prompts = ['commands', 'skills']
    .flatMap(directory => readdirSync(join(CHECKOUT, directory)))
    .map(name => `nowband:${name.replace('.md', '')}`)
  assert.deepEqual(documentedUsages.sort(), [...COMMANDS.map(({ usage }) => usage), ...prompts].sort())
})

test('register.ts subscribes to every command in the command table', () => {
  assert.deepEqual(/command: \[(.*?)\]/s.exec(readProjectFile('hooks/register.ts'))[1].match(/\w+/g), COMMAND_NAMES)
})

test('the options page, the manifest and the code agree on every option and default', () => {
  const options = Object.entries(manifest.userConfig)
  const expectedRows = options.map(
    ([key, { default: value, description }]) =>
      `| \`${key}\` | ${value === '' ? 'none' : `\`${value}\``} | ${description} |`,
  )
  assert.deepEqual(readProjectFile('docs/options.md').match(/^\| `[a-z].*/gm), expectedRows)
  assert.deepEqual(Object.fromEntries(options.map(([key, option]) => [key, option.default])), {
    ...DEFAULT_OPTIONS,
    ...DEFAULT_DRIFT_SETTINGS,
    shipCommands: '',
  })
  for (const [key, { title }] of options) assert.ok(title, key)
})

test('every link in the docs resolves to a file', () => {
  for (const page of ['README.md', ...readdirSync(join(CHECKOUT, 'docs')).map(name => `docs/${name}`)]) {
    for (const [, target] of readProjectFile(page).matchAll(/\]\(([^)#]+)[^)]*\)/g))
      assert.ok(existsSync(join(CHECKOUT, dirname(page), target)), `${page}: ${target}`)
  }
})

test('the versions agree, and the lockfile is one that Claude Code installs', () => {
  assert.equal(JSON.parse(readProjectFile('package.json')).version, manifest.version)
  assert.match(readProjectFile('CHANGELOG.md'), new RegExp(`^## ${manifest.version}$`, 'm'))
  assert.doesNotMatch(readProjectFile('package-lock.json'), /"inBundle"|"dev"|"resolved"/)
})
