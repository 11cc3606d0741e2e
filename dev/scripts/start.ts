// Opens Claude Code, with your own login and settings, and this checkout loaded as a mod.
import { spawnSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { CHECKOUT, getClaudeBinary } from '../tests/support/claude.ts'

const args = process.argv.slice(2)
const directory = args[0] === undefined || args[0].startsWith('-') ? '.' : args.shift()
const cwd = resolve(process.env.INIT_CWD ?? '.', directory ?? '.')

if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
  console.error(`${cwd} is not a directory. Usage: npm start -- [directory] [Claude Code's flags]`)
  process.exit(2)
}
const { status, error } = spawnSync(getClaudeBinary(), ['--plugin-dir', CHECKOUT, ...args], { cwd, stdio: 'inherit' })
if (error) throw error
process.exit(status ?? 1)
