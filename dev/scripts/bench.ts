import { cpus } from 'node:os'
import { resolve } from 'node:path'
import { printAccuracy } from '../bench/accuracy.ts'
import { benchmarkBand, benchmarkCommands, benchmarkProjectList } from '../bench/commands.ts'
import { benchmarkCoworkHooks } from '../bench/cowork.ts'
import { benchmarkPureFunctions } from '../bench/pure.ts'
import { printPromptRetention } from '../bench/real.ts'
import { printRealRuleViolations } from '../bench/rules.ts'
import { printMaskingAccuracy } from '../bench/secrets.ts'
import { benchmarkSnapshots } from '../bench/snapshots.ts'
import { benchmarkFirstScreen, benchmarkStartup } from '../bench/start.ts'
import { printSummaries } from '../bench/summaries.ts'
import { printTokenCounts } from '../bench/tokens.ts'
import { printAlarmRates, printRealShipAccuracy } from '../bench/traces.ts'
import { benchmarkMemory, benchmarkTurns, benchmarkTurnsWithHistory, printProcessCounts } from '../bench/turns.ts'
import { TIME_ZONE } from '../tests/support/claude.ts'

/** The benchmarks, by the name that selects each on the command line. */
const PARTS: Record<string, () => unknown> = {
  accuracy: printAccuracy,
  pure: benchmarkPureFunctions,
  turns: benchmarkTurns,
  years: benchmarkTurnsWithHistory,
  start: benchmarkStartup,
  tokens: printTokenCounts,
  snapshots: benchmarkSnapshots,
  screen: benchmarkFirstScreen,
  processes: printProcessCounts,
  band: benchmarkBand,
  commands: benchmarkCommands,
  places: benchmarkProjectList,
  cowork: benchmarkCoworkHooks,
  memory: benchmarkMemory,
}
// The generated history must use the same day boundaries as the sessions that read it.
process.env.TZ = TIME_ZONE

const args = process.argv.slice(2)
const corpusDirectory = args.includes('real') ? args.splice(args.indexOf('real') + 1, 1)[0] : undefined
// npm runs scripts in the checkout. `INIT_CWD` is the directory in which the command was typed.
if (corpusDirectory)
  PARTS.real = async () => {
    for (const printReport of [
      printPromptRetention,
      printSummaries,
      printMaskingAccuracy,
      printAlarmRates,
      printRealShipAccuracy,
      printRealRuleViolations,
    ])
      await printReport(resolve(process.env.INIT_CWD ?? '.', corpusDirectory))
  }
/** `memory` runs 10,000 turns, so it is excluded unless it is named. */
const selectedNames = args.length > 0 ? args : Object.keys(PARTS).filter(name => name !== 'memory')

if (selectedNames.some(name => !Object.hasOwn(PARTS, name))) {
  const names = Object.keys(PARTS).filter(name => name !== 'real')
  console.error(`Usage: npm run bench -- [${names.join('] [')}] [real <directory>]`)
  process.exit(2)
}
console.log(`${cpus().length} cores of ${cpus()[0]?.model}, ${process.platform}, Node ${process.version}`)
for (const name of selectedNames) await PARTS[name]?.()
