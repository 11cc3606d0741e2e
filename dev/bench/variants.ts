import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { zipSync } from 'fflate'
import { CHECKOUT } from '../tests/support/claude.ts'
import type { SessionOptions } from '../tests/support/environment.ts'
import { TestEnvironment } from '../tests/support/environment.ts'
import { buildPackageFiles } from '../tests/support/packaging.ts'
import { unpackFirstRelease } from '../tests/support/releases.ts'
import { formatNumber, formatTargetRatio, getMedian, printTable } from './measure.ts'

export const BASELINE_VARIANT = 'A mod that does nothing'
export const SCRIPT_HOOKS_VARIANT = 'Two Node script hooks'
export const FIRST_RELEASE_VARIANT = 'nowband 0.1.0'
export const SOURCE_VARIANT = 'nowband, from git'
export const ZIP_VARIANT = 'nowband, from the zip'

export type Variants = Map<string, SessionOptions>

/** Creates the plugins to compare. Each runs in its own clone, so that they share no files or records. */
async function createVariants(testEnv: TestEnvironment): Promise<Variants> {
  const passThroughHooks = ['session.start', 'prompt.submit', 'tool.call', 'turn.complete'].map(
    event => `on('${event}', ($, e, next) => next(e))`,
  )
  const [scriptsDirectory, firstReleaseDirectory, zipPath] = ['scripts', 'first', 'nowband.zip'].map(name =>
    join(testEnv.base, name),
  ) as [string, string, string]
  const hook = [{ hooks: [{ type: 'command', command: `node ${scriptsDirectory}/nothing.js` }] }]
  testEnv.write(`${scriptsDirectory}/nothing.js`, '')
  testEnv.write(`${scriptsDirectory}/.claude-plugin/plugin.json`, '{"name":"scripts"}')
  testEnv.write(
    `${scriptsDirectory}/hooks/hooks.json`,
    JSON.stringify({ hooks: { UserPromptSubmit: hook, Stop: hook } }),
  )
  unpackFirstRelease(firstReleaseDirectory)
  cpSync(join(CHECKOUT, 'node_modules'), join(firstReleaseDirectory, 'node_modules'), { recursive: true })
  testEnv.write(zipPath, zipSync(await buildPackageFiles()))
  const baselineDirectory = testEnv.createMod('floor', passThroughHooks.join('\n'))
  const plugins = {
    [BASELINE_VARIANT]: baselineDirectory,
    [SCRIPT_HOOKS_VARIANT]: scriptsDirectory,
    [FIRST_RELEASE_VARIANT]: firstReleaseDirectory,
    [SOURCE_VARIANT]: CHECKOUT,
    [ZIP_VARIANT]: zipPath,
  }
  return new Map(
    Object.entries(plugins).map(([name, plugin], index) => {
      const cwd = `../shop-${index}`
      testEnv.git('clone', '-q', '.', cwd)
      return [name, { plugins: [plugin], cwd }]
    }),
  )
}

/** Runs `benchmark` in a new test environment. Throws if a nowband variant does not load. */
export async function runWithVariants(
  benchmark: (testEnv: TestEnvironment, variants: Variants) => Promise<void>,
): Promise<void> {
  const testEnv = await TestEnvironment.create()
  testEnv.model.recordsRequests = false
  const variants = await createVariants(testEnv)
  for (const name of [FIRST_RELEASE_VARIANT, SOURCE_VARIANT, ZIP_VARIANT]) {
    const { output } = await testEnv.runPrompt('/now start Checkout retries', variants.get(name))
    // A mod that fails to load would be measured as very fast.
    if (!output.includes('Now: Checkout retries')) throw new Error(`${name} does not run: ${output}`)
  }
  await benchmark(testEnv, variants).finally(() => testEnv.close())
}

/**
 * Returns `items` rotated by `round`, and reversed in alternate cycles. In a fixed order, two copies of one mod
 * have differed by 25%.
 */
export function rotateOrder<T>(items: readonly T[], round: number): T[] {
  const start = ((round % items.length) + items.length) % items.length
  const rotatedItems = [...items.slice(start), ...items.slice(0, start)]
  return Math.floor(round / items.length) % 2 ? rotatedItems.reverse() : rotatedItems
}

/** Measurements by variant name. */
export class Samples extends Map<string, number[]> {
  add(name: string, value: number): void {
    this.set(name, [...(this.get(name) ?? []), value])
  }

  getMedian(name: string): number {
    return getMedian(this.get(name) ?? [])
  }

  /** `targets` holds each variant's maximum overhead, as a fraction of the overhead of `referenceName`. */
  print(title: string, unit: string, referenceName: string, targets: Record<string, number>): void {
    const getOverhead = (name: string) => this.getMedian(name) - this.getMedian(BASELINE_VARIANT)
    const rows = [BASELINE_VARIANT, SCRIPT_HOOKS_VARIANT, FIRST_RELEASE_VARIANT, SOURCE_VARIANT, ZIP_VARIANT]
      .filter(name => this.has(name))
      .map(name => {
        const overheadRatio = getOverhead(name) / getOverhead(referenceName)
        return [
          name,
          formatNumber(this.getMedian(name)),
          formatNumber(getOverhead(name)),
          overheadRatio.toFixed(2),
          targets[name] ? formatTargetRatio(overheadRatio, targets[name]) : '',
        ]
      })
    printTable(title, ['', unit, 'Over the floor', `Share of what "${referenceName}" adds`, 'Of its target'], rows)
  }
}
