// Installs what is missing, then runs one of dev/scripts. It needs only Node and npm.
import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const MIN_NODE_MAJOR_VERSION = 26

// This file is JavaScript so that an older Node reaches this check. npm only warns about `engines`.
if (Number.parseInt(process.versions.node, 10) < MIN_NODE_MAJOR_VERSION) {
  console.error(`nowband's scripts require Node ${MIN_NODE_MAJOR_VERSION} or later, but this is ${process.version}.`)
  process.exit(1)
}

const devDirectory = import.meta.dirname

function runOrExit(command, args, options) {
  const { status, error } = spawnSync(command, args, { stdio: 'inherit', ...options })
  if (error) throw error
  if (status !== 0) process.exit(status ?? 1)
}

/** Runs `npm ci` in `directory`, unless its current lockfile is already installed. */
function installDependencies(directory) {
  const lockfile = readFileSync(join(directory, 'package-lock.json'), 'utf8')
  const installedLockfilePath = join(directory, 'node_modules', '.installed-lockfile')
  if (existsSync(installedLockfilePath) && readFileSync(installedLockfilePath, 'utf8') === lockfile) return
  const args = ['ci', '--ignore-scripts', '--include=dev', '--include=optional', '--loglevel=error']
  runOrExit('npm', args, { cwd: directory, shell: process.platform === 'win32' })
  writeFileSync(installedLockfilePath, lockfile)
}

installDependencies(dirname(devDirectory))
installDependencies(devDirectory)
const [script, ...args] = process.argv.slice(2)
runOrExit(process.execPath, [join(devDirectory, 'scripts', `${script}.ts`), ...args])
