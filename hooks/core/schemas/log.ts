// The log's records: one JSON object per line of `log/<day>/*.jsonl`. Every `at` is epoch milliseconds.

import { parseJsonObject } from '../../lib/json.ts'
import {
  array,
  type Infer,
  isBoolean,
  isNumber,
  isOptionalBoolean,
  isOptionalString,
  isString,
  isStringArray,
  isTimestamp,
  literal,
  object,
  optional,
} from './schema.ts'

const LOG_VERSION = 1

export const SHIP_KINDS = ['commit', 'push', 'pr', 'deploy', 'publish', 'test'] as const
export type ShipKind = (typeof SHIP_KINDS)[number]

/** `branch` is a branch key. Format 1 records have none, and then apply to every branch. */
const ORIGIN_FIELDS = { at: isTimestamp, branch: isOptionalString }

const SHIP_FIELDS = {
  kind: literal(...SHIP_KINDS),
  /** The program and its subcommand, such as `npm test`. */
  label: isOptionalString,
  sha: isOptionalString,
  subject: isOptionalString,
  /** True if the command rewrote a commit instead of adding one. */
  isAmend: isOptionalBoolean,
}
const isShip = object(SHIP_FIELDS)
export type Ship = Infer<typeof isShip>

/** A failed command. `kind` is set if the command was an attempt to ship. */
const isFailure = object({ label: isString, kind: optional(SHIP_FIELDS.kind) })
export type Failure = Infer<typeof isFailure>

/** Which tests a command ran. Paths are relative to the worktree root, which is `.`. */
const isTestScope = object({
  /** `test` for the default suite, or else the task's name. Flags that select a configuration follow it. */
  suite: isString,
  directory: isString,
  /** The path operands. */
  paths: isStringArray,
  /** The flags that select tests by name, tag or package, each with its value. */
  filters: isStringArray,
  /** The family of test runners that printed the output, such as `jest`. */
  runner: isOptionalString,
  /** True if the command was a script of the project's. */
  isTask: isOptionalBoolean,
})
export type TestScope = Infer<typeof isTestScope>

/** Identifies a worktree's content, except documentation and the desk. */
const isSnapshot = object({
  revision: isString,
  /** The hash of the path and content of every file that differs from `revision`. */
  digest: isString,
  /** True if no tracked file differs from `revision`. */
  isClean: isBoolean,
  /** The id of the newest stash entry. */
  stash: isOptionalString,
})
export type Snapshot = Infer<typeof isSnapshot>

/** The outcome of a test run or a check (a build, a linter or a type checker). */
const VERDICT_FIELDS = {
  kind: literal('test', 'check'),
  label: isString,
  /** The command line. Absent when the journal is off. */
  command: isOptionalString,
  hasPassed: isBoolean,
  /** The names of the failed tests. */
  names: isStringArray,
  /** The files or packages of the failed tests. */
  files: optional(isStringArray),
  /** The names in earlier failures that this run showed as passed. */
  passedNames: optional(isStringArray),
  scope: optional(isTestScope),
  /** True if the code has changed since the run. */
  isEditedSince: isOptionalBoolean,
  /** True if a later step of the same command line may have changed the code. */
  isFollowedByWrite: isOptionalBoolean,
  /** The commands that preconditions name and that this run executed. */
  requiredCommands: optional(isStringArray),
  /** True if the run preceded the first edit of the conversation's work. */
  isBeforeEdits: isOptionalBoolean,
}
const isVerdict = object(VERDICT_FIELDS)
export type Verdict = Infer<typeof isVerdict>

/** A verdict on a branch. */
const isResult = object({
  ...VERDICT_FIELDS,
  ...ORIGIN_FIELDS,
  detail: isOptionalString,
  snapshot: optional(isSnapshot),
  /** The failed tests that predate the work. Absent if no part of the failure does. */
  baselineNames: optional(isStringArray),
  /** True if a later run has superseded this failure. */
  isClosed: isOptionalBoolean,
  /** True if none of `files` exists any more. */
  isFileMissing: isOptionalBoolean,
})
export type Result = Infer<typeof isResult>

/** A commit after an amend or a rebase. `from` is its previous id, if the reflog has it. */
const isRewrite = object({ from: isOptionalString, sha: isString, subject: isString })
export type Rewrite = Infer<typeof isRewrite>

/** `isUnsaved` marks text that was entered under `/journal off` and must stay in memory. */
export const SENTENCE_FIELDS = { at: isTimestamp, text: isString, isUnsaved: isOptionalBoolean }
export const isSentenceArray = array(object(SENTENCE_FIELDS))

/** Locates a handoff note. Also stored in `index/note-<branch key>`. */
export const isNoteRef = object({
  at: isTimestamp,
  /** The file name in `notes/`. */
  file: (value): value is string => isString(value) && /^[\w-]+\.md$/.test(value),
  title: isString,
  session: isString,
  tree: isString,
  /** True if the note was generated from the log, with no model. */
  isFromLog: isBoolean,
})
export type NoteRef = Infer<typeof isNoteRef>

/** A conversation's work. It survives compactions and handoffs, until a plain `/clear` or `/now finish`. */
const isWork = object({
  /** Written by format 1 only. */
  carried: optional(isSentenceArray),
  files: array(object({ ...ORIGIN_FIELDS, path: isString, isOnlyRead: isOptionalBoolean })),
  ships: array(object({ ...SHIP_FIELDS, ...ORIGIN_FIELDS })),
  scratch: array(object({ ...SENTENCE_FIELDS, thread: isOptionalString })),
  /** Written by 0.2.0 only. */
  results: optional(array(isResult)),
  /** The commits and pushes that failed and have not succeeded since. */
  failedShips: optional(array(object({ ...SHIP_FIELDS, ...ORIGIN_FIELDS, detail: isOptionalString }))),
  /** The last failed command, and the variant of it that then succeeded. */
  retry: optional(object({ failed: isString, worked: isOptionalString })),
  plan: isOptionalString,
  note: optional(isNoteRef),
  /** The branch on which `note` was written, and the number of turns since. */
  sinceNote: optional(object({ branch: isOptionalString, turns: isNumber, wasRewound: isOptionalBoolean })),
})
export type Work = Infer<typeof isWork>

/** A turn's journal line. `prompt` is absent if the user did not start the turn. */
const isJournalEntry = object({
  clock: isString,
  prompt: isOptionalString,
  did: isString,
  reply: isString,
  /** The end of a long reply. */
  ending: isOptionalString,
  /** The earlier prompt that the turn continued, if `prompt` requested nothing new. */
  request: isOptionalString,
})
export type JournalEntry = Infer<typeof isJournalEntry>

/** What a branch's work is, in the words of `source`. */
const isWorkSummary = object({
  text: isString,
  source: literal('recap', 'plan', 'commit', 'request'),
  /** The most recently edited files of this work. */
  files: isStringArray,
  /** The latest substantial prompt that led to no edit. A confirmation may start its work. */
  candidate: isOptionalString,
  /** The recap's next step, until another turn runs. */
  nextStep: isOptionalString,
  /** True if a commit or a long break has followed the last edit. */
  isConcluded: isOptionalBoolean,
})
export type WorkSummary = Infer<typeof isWorkSummary>

const isTextPayload = object({ text: isString })
const isEmptyPayload = object({})

/** The payload schema for each record `kind`. */
const PAYLOAD_SCHEMAS = {
  /** `errorLines` are the error messages that the prompt quotes. */
  prompt: object({ errorLines: optional(isStringArray) }),
  tool: object({ read: isOptionalString, plan: isOptionalString }),
  edit: object({ path: isString, isDark: isBoolean }),
  /** `detail` is an excerpt of a failure's output. `command` is set if it failed or may have fixed a failure. */
  run: object({
    ships: array(isShip),
    failures: array(isFailure),
    verdicts: optional(array(isVerdict)),
    command: isOptionalString,
    detail: isOptionalString,
  }),
  /**
   * The content before and after the run at `runAt`. `hasScriptChanges` is true if the tree had uncommitted changes that an
   * earlier shell call may have made.
   */
  snapshot: object({
    runAt: isTimestamp,
    before: optional(isSnapshot),
    after: optional(isSnapshot),
    hasScriptChanges: isOptionalBoolean,
  }),
  /** `dropped` are the commits that a reset or a rebase left on no branch. */
  rewritten: object({ commits: array(isRewrite), dropped: optional(isStringArray) }),
  /** Work continues under the branch key `to`, after a rename or the creation of a branch. */
  branched: object({ from: isString, to: isString }),
  alarm: isTextPayload,
  /** A pinned rule denied a tool call or, with `wasAsked`, required confirmation. */
  stopped: object({ rule: isString, call: isOptionalString, wasAsked: isBoolean }),
  /** Repeats the branch's state from earlier days, so that a new session reads only the branch's last day. */
  turn: object({
    branch: isString,
    revision: isOptionalString,
    thread: isOptionalString,
    entry: optional(isJournalEntry),
    summary: optional(isWorkSummary),
    /** The subjects of the model's open tasks. */
    tasks: optional(isStringArray),
    /** True if Esc took the turn's prompt out of the conversation. */
    isWithdrawn: isOptionalBoolean,
    isHeadless: isOptionalBoolean,
    isUntested: isOptionalBoolean,
    results: optional(array(isResult)),
  }),
  /** The model has begun to answer `prompt`. With no `turn` record after it, the turn is unfinished. */
  started: object({ prompt: isOptionalString }),
  /** The host's recap, or an approved plan's title. */
  topic: object({ source: literal('recap', 'plan'), text: isOptionalString }),
  summary: object({ clock: isString, text: isString }),
  uncommitted: object({ branch: isString, count: isNumber, paths: isStringArray }),
  /** `isUpToDate` is true if no user message is newer than the review that selected `instructions`. */
  standing: object({ instructions: isSentenceArray, isUpToDate: isBoolean }),
  scratch: object({ text: isString, thread: isOptionalString }),
  handoff: object({ note: isNoteRef }),
  inherit: object({ chain: isWork }),
  /** User messages from the timestamp `from` onwards were removed from the conversation. */
  rewind: object({ from: isTimestamp }),
  finish: isEmptyPayload,
  problem: isTextPayload,
  // Written by format 1 only. An `uncarry` with empty text drops every sentence.
  compaction: isEmptyPayload,
  carry: isTextPayload,
  uncarry: isTextPayload,
}
type PayloadSchemas = typeof PAYLOAD_SCHEMAS
export type LogPayload = {
  [Kind in keyof PayloadSchemas]: { kind: Kind } & Infer<PayloadSchemas[Kind]>
}[keyof PayloadSchemas]

const isEnvelope = object({
  ...ORIGIN_FIELDS,
  kind: (value): value is keyof PayloadSchemas => isString(value) && Object.hasOwn(PAYLOAD_SCHEMAS, value),
  session: isString,
  tree: isString,
  /** True if the record was made under `/drift off`. */
  isUncounted: isOptionalBoolean,
  /** True if the record's text was not written to disk. */
  isUnsaved: isOptionalBoolean,
})
export type LogRecord = LogPayload & Omit<Infer<typeof isEnvelope>, 'kind'>
export type LogRecordOf<Kind extends LogRecord['kind']> = Extract<LogRecord, { kind: Kind }>

export function filterByKind<Kind extends LogRecord['kind']>(
  records: readonly LogRecord[],
  kind: Kind,
): LogRecordOf<Kind>[] {
  return records.filter((record): record is LogRecordOf<Kind> => record.kind === kind)
}

export const serializeLogRecord = (record: LogRecord): string => `${JSON.stringify({ v: LOG_VERSION, ...record })}\n`

/** Parses every valid line of `text`. `skipped` is the reason why the last invalid line was ignored. */
export function parseLogFile(text: string): { records: LogRecord[]; skipped?: 'newer' | 'corrupt' } {
  const records: LogRecord[] = []
  let skipped: 'newer' | 'corrupt' | undefined
  for (const line of text.split('\n')) {
    if (line.trim() === '') continue
    const value = parseJsonObject(line)
    const version = value?.v
    if (version === LOG_VERSION && isEnvelope(value) && PAYLOAD_SCHEMAS[value.kind](value))
      records.push(value as LogRecord)
    else skipped = Number(version) > LOG_VERSION ? 'newer' : 'corrupt'
  }
  return { records, skipped }
}
