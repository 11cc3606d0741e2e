import { test } from 'node:test'
import * as fc from 'fast-check'

const fuzzSeconds = Number(process.env.FUZZ_SECONDS ?? 0)

/**
 * Registers a property test of 500 runs with a fixed seed. With `FUZZ_SECONDS`, it runs for that long with a
 * random seed.
 */
export function testProperty(name: string, arbitraries, predicate) {
  const settings = fuzzSeconds
    ? { numRuns: 1e9, plugins: [fc.interruptAfterTimeLimit(fuzzSeconds * 1000)] }
    : { seed: 2027, numRuns: 500 }
  test(name, () => fc.assert(fc.property(...arbitraries, predicate), settings))
}

/** Returns an arbitrary for strings of up to `maxLength` parts: mostly `fragments`, mixed with random text. */
export const createMixedText = (fragments: string[], maxLength = 25) =>
  fc
    .array(
      fc.oneof({ arbitrary: fc.constantFrom(...fragments), weight: 6 }, fc.string({ unit: 'binary', maxLength: 3 })),
      { maxLength, size: 'max' },
    )
    .map(parts => parts.join(''))
