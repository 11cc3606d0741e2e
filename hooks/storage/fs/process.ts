import type { ProcessSpawnRequest } from 'claude-code'
import type { Host } from '../../host.ts'
import { raceTimeout } from './timers.ts'

export type ProcessResult = { exitCode: number | null; stdout: string; stderr: string }

const MAX_OUTPUT_LENGTH = 16_000_000

/**
 * Runs a process and collects its output. Kills it and returns undefined after `timeoutMs`. Uses `host.spawn`, because
 * a headless host delays its next turn until a `process.run` call ends.
 */
export async function runProcess(
  host: Host,
  request: ProcessSpawnRequest,
  timeoutMs: number,
): Promise<ProcessResult | undefined> {
  const child = host.spawn(request)
  const collectOutput = async (): Promise<ProcessResult> => {
    const output = { stdout: '', stderr: '' }
    for (let chunk = await child.next(); ; chunk = await child.next()) {
      if (chunk.done) return { ...output, exitCode: chunk.value?.code ?? null }
      if (output[chunk.value.stream].length < MAX_OUTPUT_LENGTH) output[chunk.value.stream] += chunk.value.text
    }
  }
  const result = await raceTimeout(host, timeoutMs, collectOutput())
  if (!result) await child.return({ code: null, signal: null })
  return result
}
