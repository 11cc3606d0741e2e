import { setTimeout as sleep } from 'node:timers/promises'
import { formatNumber, formatTargetRatio, printTable } from './measure.ts'
import {
  BASELINE_VARIANT,
  FIRST_RELEASE_VARIANT,
  rotateOrder,
  runWithVariants,
  Samples,
  SOURCE_VARIANT,
  ZIP_VARIANT,
} from './variants.ts'

export function benchmarkStartup(): Promise<void> {
  return runWithVariants(async (testEnv, variants) => {
    const durations = new Samples()
    for (let round = 0; round < 24; round++) {
      for (const name of rotateOrder([BASELINE_VARIANT, FIRST_RELEASE_VARIANT, SOURCE_VARIANT, ZIP_VARIANT], round)) {
        const start = performance.now()
        const session = testEnv.startHeadless(variants.get(name))
        await session.send('hello')
        durations.add(name, performance.now() - start)
        await session.end()
      }
    }
    durations.print('Start to first answer', 'ms', FIRST_RELEASE_VARIANT, { [SOURCE_VARIANT]: 0.7, [ZIP_VARIANT]: 0.5 })
  })
}

/**
 * Measures, in a real terminal, the time until the prompt and the band appear, and the maximum key echo latency
 * meanwhile.
 */
export function benchmarkFirstScreen(): Promise<void> {
  return runWithVariants(async (testEnv, variants) => {
    const [promptDelays, bandDelays, echoDelays] = [new Samples(), new Samples(), new Samples()]
    const names = [BASELINE_VARIANT, SOURCE_VARIANT, ZIP_VARIANT]
    for (let round = 0; round < 12; round++) {
      for (const name of rotateOrder(names, round)) {
        const start = performance.now()
        const terminal = testEnv.openTerminal(variants.get(name))
        const measureDrawDelay = (text: string) => terminal.waitForDraw(text).then(() => performance.now() - start)
        const bandMs = name === BASELINE_VARIANT ? undefined : measureDrawDelay('Checkout retries')
        promptDelays.add(name, await measureDrawDelay('❯'))
        let maxEchoMs = 0
        for (let typed = 'ж'; typed.length <= 30; typed += 'ж') {
          const sentAtMs = performance.now()
          await terminal.type('ж', typed)
          maxEchoMs = Math.max(maxEchoMs, performance.now() - sentAtMs)
          await sleep(20)
        }
        echoDelays.add(name, maxEchoMs)
        if (bandMs) bandDelays.add(name, await bandMs)
        await terminal.kill()
      }
    }
    const rows = names.map(name => {
      const [promptMs, bandMs, echoMs] = [promptDelays, bandDelays, echoDelays].map(samples =>
        samples.getMedian(name),
      ) as [number, number, number]
      return name === BASELINE_VARIANT
        ? [name, formatNumber(promptMs), '', '', formatNumber(echoMs)]
        : [
            name,
            formatNumber(promptMs),
            formatNumber(bandMs),
            formatTargetRatio(bandMs / promptMs, 2),
            `${formatNumber(echoMs)} (${formatTargetRatio(echoMs, 40)})`,
          ]
    })
    printTable('The first screen, ms', ['', 'Prompt', 'Band', "Band over the prompt's time", 'Slowest key echo'], rows)
  })
}
