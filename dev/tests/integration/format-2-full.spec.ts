// Opens records that 0.2.0 wrote. A changed snapshot can mean that a stored value is no longer read.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { PROBES, runProbe } from '../support/fixture-probes.ts'
import { assertSnapshot, FIXTURES_DIRECTORY, loadFixture } from '../support/golden-files.ts'
import { installDeterministicGlobals } from '../support/simulated-machine.ts'

/** Greater than every generated id in the fixture. */
const FIRST_GENERATED_ID = 0x8000

installDeterministicGlobals(FIRST_GENERATED_ID)

describe('format-2-full fixture', () => {
  for (const probe of PROBES)
    test(`exposes its stored values in the ${probe.name} probe`, async context => {
      const sections = await runProbe(probe, loadFixture(join(FIXTURES_DIRECTORY, 'format-2-full')))
      const output = sections.join('\n')
      for (const expectedText of probe.expectedTexts)
        assert.ok(output.includes(expectedText), `The output lacks ${JSON.stringify(expectedText)}.`)
      assert.doesNotMatch(output, /is damaged|corrupt|newer nowband/)
      assertSnapshot(context, `open-${probe.name}`, sections)
    })
})
