import { createWordSet } from '../../lib/text.ts'
import type { TestScope } from '../schemas/log.ts'

// Which tests a command line selects.

const FILTER_FLAGS =
  createWordSet(`-k -m -t -g -p -e -E -F -R -w -run -skip --testNamePattern --test-name-pattern --grep
--grep-invert --filter --package --workspace --project --projects --scope --tests --test --bin --example --tag --group --shard
--deselect --ignore --exclude --testPathIgnorePatterns`)
/** Filters that take no value. */
const FILTER_SWITCHES = /^(?:--(?:lf|last-failed|only-?(?:changed|failures)|changed|lib|doc)|-short)$/i
/** These select another suite, which a run without them does not include. */
const SUITE_FLAGS = createWordSet('-c --config -tags --features --manifest-path')
const DIRECTORY_FLAGS = createWordSet('-C --prefix --cwd --dir --directory')
/** The value of these flags selects nothing. */
const OTHER_VALUED_FLAGS =
  createWordSet(`-r -n -o -f -j -W -count -timeout --reporter --test-reporter --tb --color --format
--profile --env --environment --pool --maxWorkers --cov --cov-report --require --import --logger --configuration --target --junitxml`)

export type TestSelection = Omit<TestScope, 'directory' | 'runner'> & { directory?: string }

/** `args` are the arguments after the runner's subcommand or task. Paths are returned as they were typed. */
export function parseSelection(suite: string, args: readonly string[]): TestSelection {
  const paths: string[] = []
  const filters: string[] = []
  let directory: string | undefined
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] ?? ''
    const { 1: name = arg, 2: inlineValue } = /^(-[^=]*)=(.*)$/s.exec(arg) ?? []
    const readValue = () => inlineValue ?? args[++index] ?? ''
    if (FILTER_FLAGS.has(name) || name === '-Dtest') filters.push(`${name} ${readValue()}`)
    else if (FILTER_SWITCHES.test(name)) filters.push(name)
    else if (SUITE_FLAGS.has(name)) suite += ` ${name} ${readValue()}`
    else if (DIRECTORY_FLAGS.has(name)) directory = readValue()
    else if (OTHER_VALUED_FLAGS.has(name)) readValue()
    else if (name.startsWith('--testPathPattern')) paths.push(readValue())
    // A number or a boolean is the value of an unknown flag.
    else if (!/^[-+]|^(?:[\d.]+[a-z%]{0,2}|true|false|run|discover|)$|^\w+=/.test(name))
      paths.push(name.replace(/\/\.\.\.$/, ''))
  }
  // With a count or a plugin's name, a short flag means something else: `go test -p 1`, `pytest -p no:warnings`.
  return { suite, directory, paths, filters: filters.filter(filter => !/^-[pw] (?:\d*|no:.*)$/.test(filter)) }
}
