import { isObject, parseJsonObject } from '../../lib/json.ts'
import { truncateText } from '../../lib/text.ts'
import { SHIP_KINDS, type ShipKind } from './log.ts'
import { isNumber, isString, isStringArray } from './schema.ts'

/** The plugin's `userConfig`, less the drift options, which a project can set too. */
export type Options = {
  band: 'always' | 'quiet' | 'off'
  atLimit: AtLimit
  whenIdle: 'off' | 'note'
  notes: 'private' | 'repo' | 'commit'
  carry: boolean
  enforce: boolean
  remindEvery: number
  journalSummaries: boolean
  maskPatterns: string
}

export const DEFAULT_OPTIONS: Options = {
  band: 'always',
  atLimit: 'prepare',
  whenIdle: 'off',
  notes: 'private',
  carry: true,
  enforce: true,
  remindEvery: 10,
  journalSummaries: false,
  maskPatterns: '',
}

export type AtLimit = 'prepare' | 'continue' | 'warn'

/** A value of 0 disables that alarm. */
export type Thresholds = { shipMinutes: number; darkPercent: number; churnEdits: number; failedRuns: number }

/** A project-specific command prefix, and the kind of ship that it counts as. */
export type ShipCommand = { prefix: string; kind: ShipKind }

export type DriftSettings = Thresholds & {
  darkPatterns: string
  workPatterns: string
  shipCommands: readonly ShipCommand[]
}

/** The user's options, overridden by the project's. */
export type Settings = DriftSettings & {
  isDark(path: string): boolean
  fromProject: readonly string[]
  errorMessages: readonly string[]
}

export const DEFAULT_DRIFT_SETTINGS: DriftSettings = {
  shipMinutes: 45,
  darkPercent: 60,
  churnEdits: 4,
  failedRuns: 3,
  darkPatterns: '',
  workPatterns: '',
  shipCommands: [],
}

type OptionParser<T> = { expected: string; parse: (value: unknown) => T | undefined }

const MAX_LIST_LENGTH = 10_000

const createIntegerParser = (max: number): OptionParser<number> => ({
  expected: `a whole number from 0 to ${max}`,
  parse: value => {
    const number = isString(value) && /^\s*\d+\s*$/.test(value) ? Number(value) : value
    return isNumber(number) && Number.isInteger(number) && number >= 0 && number <= max ? number : undefined
  },
})

function parseListText(value: unknown): string | undefined {
  const text = isStringArray(value) ? value.join('\n') : value
  return isString(text) && text.length <= MAX_LIST_LENGTH ? text : undefined
}

const GLOBS_PARSER: OptionParser<string> = {
  expected: `globs, in at most ${MAX_LIST_LENGTH} characters`,
  parse: parseListText,
}

const SHIP_COMMANDS_PARSER: OptionParser<ShipCommand[]> = {
  expected: `pairs such as "./ship.sh=deploy", where the kind is one of ${SHIP_KINDS.join(', ')}`,
  parse: value => {
    const input = isString(value) ? (parseJsonObject(value) ?? value) : value
    const text = parseListText(
      isObject(input) ? Object.entries(input).map(([prefix, kind]) => `${prefix}=${kind}`) : input,
    )
    const pairs = text?.split(/[,\n]/).filter(pair => pair.trim())
    const shipCommands = pairs?.flatMap(pair => {
      const [, prefix = '', kindName = ''] = /^(.*)[=:](.*)$/.exec(pair.trim()) ?? []
      const kind = SHIP_KINDS.find(shipKind => shipKind === kindName.trim().toLowerCase())
      return kind && prefix.trim() ? [{ prefix: prefix.trim(), kind }] : []
    })
    return shipCommands?.length === pairs?.length ? shipCommands : undefined
  },
}

const OPTION_PARSERS: { [Key in keyof DriftSettings]: OptionParser<DriftSettings[Key]> } = {
  shipMinutes: createIntegerParser(10_000),
  darkPercent: createIntegerParser(100),
  churnEdits: createIntegerParser(10_000),
  failedRuns: createIntegerParser(10_000),
  darkPatterns: GLOBS_PARSER,
  workPatterns: GLOBS_PARSER,
  shipCommands: SHIP_COMMANDS_PARSER,
}

export const isDriftSetting = (key: string): key is keyof DriftSettings => Object.hasOwn(OPTION_PARSERS, key)

/** Returns the valid values in `entries`, and an error message for each invalid value or unknown key. */
export function parseDriftSettings(entries: [string, unknown][]): {
  values: Partial<DriftSettings>
  errorMessages: string[]
} {
  const values: Partial<DriftSettings> = {}
  const errorMessages: string[] = []
  for (const [key, value] of entries) {
    if (!isDriftSetting(key)) {
      if (key !== '$schema')
        errorMessages.push(`"${truncateText(key, 40)}" is not an option that a project can set, and is ignored.`)
      continue
    }
    const parsedValue = OPTION_PARSERS[key].parse(value)
    if (parsedValue !== undefined) Object.assign(values, { [key]: parsedValue })
    else
      errorMessages.push(
        `${key} is ${truncateText(JSON.stringify(value), 40)}, but takes ${OPTION_PARSERS[key].expected}. The default is used.`,
      )
  }
  return { values, errorMessages }
}
