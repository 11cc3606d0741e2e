import type { ToolCheckInput, ToolCheckResult } from 'claude-code'
import { parseToolCall, SHELL_BY_TOOL } from '../core/rules/calls.ts'
import { findViolation, type RuleViolation } from '../core/rules/evaluate.ts'
import { formatGuards, formatRequiredCommands } from '../core/rules/format.ts'
import type { ListedRule } from '../core/rules/pinned-rules.ts'
import { ANY_TEST } from '../core/rules/preconditions.ts'
import { filterByKind, type LogRecordOf } from '../core/schemas/log.ts'
import { SHARED_RULES_FILE } from '../core/schemas/rules.ts'
import { wrapInFence } from '../lib/fence.ts'
import { isObject } from '../lib/json.ts'
import { collapseLines, formatCount, joinLines, truncateText } from '../lib/text.ts'
import { formatAge, getLastDays } from '../lib/time.ts'
import { selectEnforcedRules } from '../state/rules.ts'
import { maskLine } from '../storage/fs/masking.ts'
import { readDays } from '../storage/log/log.ts'
import { catchAndReport } from './errors.ts'
import { addRecord, saveLog } from './records.ts'
import { createWorkspace } from './rules-workspace.ts'
import type { Runtime } from './runtime.ts'
import { enqueueRecord } from './scheduler.ts'

/** The input of each running call as the model wrote it, by tool use ID. `tool.check` sees it after other hooks' rewrites. */
const originalCalls = new Map<string, Record<string, unknown>>()

/** Runs `runTool`, during which `checkToolCall` also checks `call` as it is now. */
export async function runWithOriginalInput<T>(call: { tool_use_id: string }, runTool: () => Promise<T>): Promise<T> {
  originalCalls.set(call.tool_use_id, call)
  try {
    return await runTool()
  } finally {
    originalCalls.delete(call.tool_use_id)
  }
}

function formatReason(
  { rule, unmetCommands, isUnresolved, path }: RuleViolation<ListedRule>,
  isAsking: boolean,
): string {
  const quotedRule = JSON.stringify(truncateText(collapseLines(rule.text), 500))
  // A file's sentence, and the commands that it names, are data and not the user's words.
  const origin = rule.scope === 'shared' ? SHARED_RULES_FILE : collapseLines(rule.source?.file ?? '')
  const doubt = isUnresolved ? ' The branch that it changes could not be determined.' : ''
  if (isAsking)
    return `This needs the user's yes, because of ${origin ? `a rule in ${origin}: ${wrapInFence('data', quotedRule).replaceAll('\n', '')}` : `their pinned rule ${quotedRule}`}${doubt}`
  const details = joinLines(
    origin && quotedRule,
    path && `File: ${path}`,
    unmetCommands?.some(command => command !== ANY_TEST) && `Required: ${formatRequiredCommands(unmetCommands)}`,
    origin && formatGuards(rule),
  )
  const guidance = unmetCommands?.includes(ANY_TEST)
    ? 'The tests have not been seen to pass on the code as it is now. Run the tests first, and leave their summary in the output.'
    : unmetCommands
      ? 'The required commands have not been seen to pass on the code as it is now.'
      : 'Do not work around it. If the user has since asked for exactly this, try once more, and they will be asked.'
  return joinLines(
    `Refused by a rule ${origin ? `in ${origin}` : `that the user pinned: ${quotedRule}`}. ${guidance}`,
    wrapInFence('data', details),
  )
}

function handleViolation(
  runtime: Runtime,
  violation: RuleViolation<ListedRule>,
  callText: string,
  toolUseId: string | undefined,
  canAsk: boolean,
): ToolCheckResult {
  const rule = violation.rule.text
  const isRepeat = runtime.state.rules.deniedCalls.some(denial => denial.rule === rule && denial.call !== toolUseId)
  const isAsking = canAsk && (violation.needsConfirmation || isRepeat)
  // Without a `toolUseId`, this is another plugin's query and not a real call.
  if (toolUseId !== undefined) {
    if (!isAsking && canAsk) runtime.dispatch({ type: 'rule/callDenied', rule, call: toolUseId })
    const isInTurn = runtime.state.turns.running !== undefined
    enqueueRecord(runtime, 'A stopped call could not be recorded', async () => {
      const [maskedRule, call] = await Promise.all([
        maskLine(runtime.project, rule),
        maskLine(runtime.project, callText, 80),
      ])
      const owner = violation.rule.scope === 'shared' ? "the repository's" : 'your'
      if (!isAsking)
        runtime.host.showLine(`Stopped ${call}: ${owner} rule is "${truncateText(collapseLines(rule), 100)}".`)
      addRecord(runtime, { kind: 'stopped', rule: maskedRule, call, wasAsked: isAsking }, { isInTurn })
    })
  }
  return { decision: isAsking ? 'ask' : 'deny', reason: formatReason(violation, isAsking) }
}

/**
 * Returns `hostResult`, or a stricter result if the call violates a rule. If the check throws, returns `hostResult`.
 * `canAsk` is false for another mod's call, which the host would allow instead of asking.
 */
export async function checkToolCall(
  runtime: Runtime,
  { tool, input, agentId, tool_use_id }: ToolCheckInput,
  hostResult: ToolCheckResult,
  canAsk = true,
): Promise<ToolCheckResult> {
  if (hostResult.decision === 'deny') return hostResult
  const ruleResult = await catchAndReport(
    runtime,
    'A pinned rule could not be checked, so the call went on',
    async () => {
      const rules = selectEnforcedRules(runtime.state)
      if (rules.length === 0) return undefined
      const inputs = [input, originalCalls.get(tool_use_id ?? '')].filter(isObject)
      const calls = new Map(
        inputs.flatMap(each => parseToolCall(tool, each) ?? []).map(call => [JSON.stringify(call), call]),
      )
      const workspace = createWorkspace(runtime, agentId)
      const results = await Promise.all(Array.from(calls.values(), call => findViolation(rules, call, workspace)))
      const violation = results.find(result => result?.needsConfirmation === false) ?? results.find(Boolean)
      if (!violation) return undefined
      const callText = SHELL_BY_TOOL[tool] ? String(inputs.at(-1)?.command) : `an edit of ${violation.path}`
      return handleViolation(runtime, violation, callText, tool_use_id, canAsk)
    },
  )
  return ruleResult ?? hostResult
}

export async function readBlockedCalls(runtime: Runtime): Promise<LogRecordOf<'stopped'>[]> {
  await saveLog(runtime)
  return filterByKind(
    await readDays(runtime.project, getLastDays(runtime.state.session.now, BLOCKED_CALL_DAYS)),
    'stopped',
  )
}

export const BLOCKED_CALL_DAYS = 7

/** Summarizes the entries of `blockedCalls` for `rule`. Returns an empty string if there are none. */
export async function formatBlockedCalls(
  runtime: Runtime,
  rule: string,
  blockedCalls: readonly LogRecordOf<'stopped'>[],
): Promise<string> {
  const maskedRule = await maskLine(runtime.project, rule)
  const ruleCalls = blockedCalls.filter(blockedCall => blockedCall.rule === maskedRule)
  const lastCall = ruleCalls.at(-1)
  if (!lastCall) return ''
  return `Stopped or asked about ${formatCount(ruleCalls.length, 'call')} in ${BLOCKED_CALL_DAYS} days, the last ${formatAge(lastCall.at, runtime.state.session.now)}${lastCall.call ? `: ${lastCall.call}` : ''}`
}
