// Rules and guards: in `choices.json`, the global `rules.json`, `.claude/nowband-rules.json` and the import's reply.

import { UserError } from '../../lib/errors.ts'
import { isObject, parseJsonObject } from '../../lib/json.ts'
import {
  array,
  type Infer,
  isNumber,
  isOptionalBoolean,
  isOptionalString,
  isString,
  isStringArray,
  isStringRecord,
  literal,
  object,
  optional,
} from './schema.ts'

export const SHARED_RULES_FILE = '.claude/nowband-rules.json'
export const INSTRUCTION_FILE_NAMES = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md']
export const getGlobalRulesFile = (dataDirectory: string): string => `${dataDirectory}/rules.json`

export const OPERATIONS = [
  'commit',
  'push',
  'forcePush',
  'merge',
  'mergePullRequest',
  'openPullRequest',
  'deploy',
  'publish',
  'addDependency',
  'stash',
  'amend',
  'rebase',
  'hardReset',
] as const
export type Operation = (typeof OPERATIONS)[number]
export const isOperation = literal(...OPERATIONS)

const isAccess = literal('create', 'modify', 'delete', 'stage')
export type Access = Infer<typeof isAccess>

const isOptionalStrings = optional(isStringArray)
const COMMON_FIELDS = {
  /** Globs in a `path` or `content` guard, and otherwise command patterns. */
  except: isOptionalStrings,
  /** If true, the guard asks even if its rule denies. */
  needsConfirmation: isOptionalBoolean,
  /** If true, the user typed the command or path in a sentence, so it is read as a shell command or a name, not as a pattern. */
  isTyped: isOptionalBoolean,
}
/** `environments` is to a deploy what `branches` is to a git operation. */
const TARGET_FIELDS = { ...COMMON_FIELDS, branches: isOptionalStrings, environments: isOptionalStrings }

const GUARD_SCHEMAS = [
  object({ ...TARGET_FIELDS, type: literal('operation'), operations: array(isOperation) }),
  // With `isBare`, only a command with no further operands matches.
  object({ ...COMMON_FIELDS, type: literal('command'), patterns: isStringArray, isBare: isOptionalBoolean }),
  object({ ...COMMON_FIELDS, type: literal('path'), globs: isStringArray, access: array(isAccess) }),
  object({
    ...COMMON_FIELDS,
    type: literal('content'),
    globs: isStringArray,
    mustNotMatch: isString,
    flags: isOptionalString,
  }),
  object({
    ...COMMON_FIELDS,
    type: literal('message'),
    field: literal('commit', 'pullRequestTitle', 'pullRequestBody'),
    mustMatch: isOptionalString,
    mustNotMatch: isOptionalString,
    flags: isOptionalString,
  }),
  object({ ...TARGET_FIELDS, type: literal('precondition'), before: isStringArray, commands: isStringArray }),
]
export type Guard = Infer<(typeof GUARD_SCHEMAS)[number]>
export type GuardOf<Type extends Guard['type']> = Extract<Guard, { type: Type }>

export const isRule = object({
  text: isString,
  effect: literal('deny', 'ask'),
  guards: array((value): value is Guard => GUARD_SCHEMAS.some(isGuard => isGuard(value))),
  /** `file` is relative to the worktree root, or absolute if it is outside. */
  source: optional(object({ file: isString, line: isNumber })),
})
export type Rule = Infer<typeof isRule>

const isCalls = array(object({ tool: isString, input: isObject, branch: isOptionalString }))
export type ExampleCall = Infer<typeof isCalls>[number]
/** The `examples` of a rule in the import's reply. */
export const isExamples = object({ violations: isCalls, allowed: isCalls })

/** The fields that a project's preferences and the global rules file share. */
export const RULE_STORE_FIELDS = {
  rules: isStringArray,
  /** The argument of `/rule guard`, by rule text. */
  guards: isStringRecord,
  /** The directory in which a rule was typed, relative to the root, by rule text. Absent for the root. */
  ruleDirectories: optional(isStringRecord),
  /** Accepted from `/rule import`. One with no `source` supplies the guards of the pinned rule with its text. */
  importedRules: optional(array(isRule)),
}
const isRuleStore = object(RULE_STORE_FIELDS)
export type RuleStore = Infer<typeof isRuleStore>
export const EMPTY_RULE_STORE: RuleStore = { rules: [], guards: {} }

/** Returns an empty store if `json` is undefined. Throws a `UserError` that names `path` if it is invalid. */
export function parseRuleStore(path: string, json: string | undefined): RuleStore {
  const store = json === undefined ? EMPTY_RULE_STORE : parseJsonObject(json)
  if (isRuleStore(store)) return store
  throw new UserError(`${path} is damaged. Repair or delete it; until then its rules are not enforced.`)
}

/** Returns the unvalidated entries of `{ "rules": [] }`, or undefined if `json` has another shape. */
export function parseRuleEntries(json: string): unknown[] | undefined {
  const entries = parseJsonObject(json)?.rules
  return Array.isArray(entries) ? entries : undefined
}

export const serializeRules = (store: { rules: readonly unknown[] }): string => `${JSON.stringify(store, null, 2)}\n`
