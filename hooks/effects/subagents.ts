import { wrapInFence } from '../lib/fence.ts'
import { selectPinnedTexts } from '../state/rules.ts'
import { catchAndReport } from './errors.ts'
import { getPreferences, type Runtime } from './runtime.ts'

const briefedAgents = new WeakMap<Runtime, Set<string>>()

/** Tells the subagent `agentId` the pinned rules and standing instructions, once, if there are any. Never rejects. */
export async function briefSubagent(runtime: Runtime, agentId: string): Promise<void> {
  const { state, host } = runtime
  const texts = [...selectPinnedTexts(state), ...state.promptHistory.standing.map(({ text }) => text)]
  const agentIds = briefedAgents.getOrInsert(runtime, new Set())
  if (texts.length === 0 || getPreferences(runtime).isOff || agentIds.has(agentId)) return
  agentIds.add(agentId)
  const rules = wrapInFence('rules', texts.map(text => `- ${text}`).join('\n'))
  await catchAndReport(runtime, 'A subagent could not be told the rules', () =>
    host.append(`The user's pinned rules and standing instructions. Follow them:\n${rules}`, agentId),
  )
}
