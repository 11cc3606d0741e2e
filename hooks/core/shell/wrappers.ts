import { createWordSet, indexByName } from '../../lib/text.ts'
import { translatePowerShell } from './powershell.ts'

/** A program that runs its remaining arguments as a command and propagates the exit status. */
type Wrapper = {
  names: string
  /** The subcommands that wrap a command. If undefined, the program itself does. */
  verbs?: string[]
  /** Space-separated flags that take a value. */
  valuedFlags?: string
  /** The number of operands before the wrapped command, such as a service name. */
  operandCount?: number
  /** Space-separated flags with which the program runs nothing, or does not wait for the command. */
  excludedFlags?: string
}

const CONTAINER_FLAGS = `-e --env --env-file -u --user -w --workdir -v --volume -f --file -p --publish --project-name
  --profile --name --network --entrypoint --platform --mount --index`
const WORKSPACE_FLAGS = '-F --filter -C --dir --cwd --prefix -w --workspace -p --package'

const WRAPPERS: Wrapper[] = [
  { names: 'time nohup exec builtin caffeinate unbuffer chronic corepack winpty', valuedFlags: '-f -o' },
  { names: 'command', excludedFlags: '-v -V' },
  { names: 'timeout gtimeout', valuedFlags: '-k -s --signal --kill-after', operandCount: 1 },
  { names: 'sudo doas', valuedFlags: '-u -g -h -p -C -D --user --group', excludedFlags: '-l' },
  { names: 'env cross-env', valuedFlags: '-u -C --unset --chdir' },
  { names: 'nice ionice stdbuf xvfb-run dotenv', valuedFlags: '-n -c -e -s -f -o' },
  { names: 'xargs', valuedFlags: '-n -I -P -L -d' },
  { names: 'flock', valuedFlags: '-w', operandCount: 1 },
  {
    names: 'npx bunx pnpx uvx c8 nyc',
    valuedFlags: '-p --package --from --with --python -w --workspace -r --reporter',
  },
  { names: 'npm pnpm yarn bun', verbs: ['exec', 'dlx', 'x'], valuedFlags: WORKSPACE_FLAGS.replace('-w ', '') },
  {
    names: 'uv poetry pipenv pdm rye pipx conda mamba micromamba pixi coverage doppler op dotenvx devbox',
    verbs: ['run', 'tool run'],
    valuedFlags: `--with --with-requirements --python -p --group --extra --package --project --directory -C --env-file -n
      --name -e -f --spec --source`,
  },
  { names: 'bundle rbenv pyenv asdf mise fnm opam', verbs: ['exec'] },
  { names: 'direnv', verbs: ['exec'], operandCount: 1 },
  { names: 'rustup', verbs: ['run'], operandCount: 1 },
  { names: 'aws-vault', verbs: ['exec'], operandCount: 1 },
  { names: 'nix', verbs: ['develop'] },
  { names: 'rtk', verbs: ['test', 'err', 'proxy', 'summary', ''] },
  { names: 'fvm xcrun' },
  {
    names: 'docker podman docker-compose podman-compose',
    verbs: ['compose exec', 'compose run', 'exec', 'run'],
    valuedFlags: CONTAINER_FLAGS,
    operandCount: 1,
    excludedFlags: '-d --detach',
  },
  { names: 'kubectl', verbs: ['exec'], valuedFlags: '-n --namespace -c --container --context', operandCount: 1 },
  // Interpreters: `python -m pytest` and `php artisan test` are `pytest` and `artisan test`.
  { names: 'python py php', valuedFlags: '-W -X -d', excludedFlags: '-c -r -l -' },
  { names: 'node', valuedFlags: '-r --require --import --loader', excludedFlags: '--test -e -p -c --eval --check' },
]

const WRAPPERS_BY_NAME = indexByName(WRAPPERS)

const SHELLS = createWordSet('bash sh zsh dash ksh')
const MAX_WRAPPER_COUNT = 8

/** `./node_modules/.bin/vitest`, `vitest@3` and `vitest.cmd` are all `vitest`. */
export function getProgramName(word: string): string {
  const name = word.slice(Math.max(word.lastIndexOf('/'), word.lastIndexOf('\\')) + 1)
  const program = word.includes('node_modules') ? name.replace(/\.[cm]?js$/, '') : name
  // Windows and macOS find `Git` too.
  return program
    .replace(/^git(?=$|\.exe)/i, 'git')
    .replace(/@[\w.^~-]{1,40}$|\.(?:exe|cmd|bat|phar)$/i, '')
    .replace(/^(python|php)[\d.]+$/, '$1')
}

/** Returns the arguments that are neither flags nor values of `valuedFlags`, each with its index in `args`. */
export function findOperands(args: string[], valuedFlags: Set<string>): { text: string; index: number }[] {
  return args.flatMap((text, index) =>
    /^[-+]/.test(text) || valuedFlags.has(args[index - 1] ?? '') ? [] : [{ text, index }],
  )
}

function getWrappedCommand(args: string[], wrapper: Wrapper): string[] | undefined {
  const operands = findOperands(args, createWordSet(wrapper.valuedFlags ?? '-'))
  const subcommands = (wrapper.verbs ?? ['']).map(words => words.split(' ').filter(Boolean))
  const subcommand = subcommands.find(words => words.every((word, index) => operands[index]?.text === word))
  const startIndex = subcommand && operands[subcommand.length + (wrapper.operandCount ?? 0)]?.index
  if (startIndex === undefined) return undefined
  const excludedFlags = createWordSet(`--help --version ${wrapper.excludedFlags ?? ''}`)
  return args.slice(0, startIndex).some(flag => excludedFlags.has(flag)) ? undefined : args.slice(startIndex)
}

/** `bash -eo pipefail -c 'make'` runs the script `set -eo pipefail; make`. */
function getShellScript(args: string[]): string | undefined {
  const flagIndex = args.findIndex(arg => /^-[a-z]*c[a-z]*$/.test(arg))
  if (flagIndex < 0 || args.slice(0, flagIndex + 1).some(arg => /^-[a-z]*n/.test(arg))) return undefined
  const options = args.slice(0, flagIndex + 1).filter(arg => /^[\w-]+$/.test(arg))
  return `set ${options.join(' ')}\n${args[flagIndex + 1] ?? ''}`
}

function getInlineScript(name: string, args: string[]): string | undefined {
  if (name === 'eval') return args.join(' ')
  if (SHELLS.has(name)) return getShellScript(args)
  const flagIndex = /^(?:pwsh|powershell|cmd)$/i.test(name)
    ? args.findIndex(arg => /^(?:-c(?:ommand)?|\/\/?[ck])$/i.test(arg))
    : -1
  return flagIndex < 0 ? undefined : translatePowerShell(args.slice(flagIndex + 1).join(' '))
}

/**
 * Strips variable assignments and wrappers from `words`. Returns the innermost command, or the `script` passed to a
 * nested shell. `wrappers` holds the argv at each level, outermost first.
 */
export function unwrapCommand(
  words: string[],
  outerArgvs: string[][] = [],
): { words: string[]; wrappers: string[][]; script?: string } {
  const startIndex = words.findIndex(word => !/^[A-Za-z_]\w*\+?=/.test(word))
  if (startIndex < 0) return { words: [], wrappers: outerArgvs }
  const name = getProgramName(words[startIndex] ?? '')
  const args = words.slice(startIndex + 1)
  const script = getInlineScript(name, args)
  const argvs = [...outerArgvs, words.slice(startIndex)]
  if (script !== undefined) return { words: [name], wrappers: argvs, script }
  const wrappers = SHELLS.has(name) ? [{ names: name, excludedFlags: '-n' }] : (WRAPPERS_BY_NAME.get(name) ?? [])
  const wrappedCommand = wrappers.map(wrapper => getWrappedCommand(args, wrapper)).find(Boolean)
  return wrappedCommand && outerArgvs.length < MAX_WRAPPER_COUNT
    ? unwrapCommand(wrappedCommand, argvs)
    : { words: [name, ...args], wrappers: argvs }
}
