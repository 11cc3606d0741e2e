// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { HOUR_MS, MINUTE_MS, startTestEnvironment } from '../../environment.ts'
import { describe, expect, test } from '../../harness.ts'

async function simulateActivity(testEnv, minutes) {
  for (let elapsedMinutes = 0; elapsedMinutes < minutes; elapsedMinutes += 5) {
    await testEnv.clock.advance(5 * MINUTE_MS)
    await testEnv.runShellCommand('ls')
  }
}

describe('core/drift/alarms', () => {
  test('raises the ship alarm once after 45 active minutes with unshipped edits, and rearms it after a ship', async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    await testEnv.runTurn(() => simulateActivity(testEnv, 60))
    expect(await testEnv.readBandText()).not.toContain('nothing shipped')
    await testEnv.runTurn(async () => {
      await testEnv.editFile('src/app.ts')
      await simulateActivity(testEnv, 40)
    })
    expect(await testEnv.readBandText()).not.toContain('nothing shipped')
    await testEnv.runTurn(() => simulateActivity(testEnv, 5))
    expect(await testEnv.readBandText()).toContain('45 min with nothing shipped.')
    await testEnv.runTurn(() => simulateActivity(testEnv, 10))
    expect(await testEnv.readBandText()).not.toContain('nothing shipped')
    await testEnv.runTurn(async () => {
      await testEnv.runShellCommand('git push')
      await testEnv.editFile('src/app.ts')
      await simulateActivity(testEnv, 45)
    })
    expect(await testEnv.readBandText()).toContain('45 min with nothing shipped.')
  })

  test('counts a gap of up to ten minutes as active time', async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    await testEnv.runTurn(() => testEnv.clock.advance(10 * MINUTE_MS))
    await testEnv.runTurn(() => testEnv.clock.advance(10 * MINUTE_MS + 1))
    expect((await testEnv.runJsonCommand('/drift')).today.activeMs).toBe(10 * MINUTE_MS)
  })

  for (const { hours, expectsAlarm } of [
    { hours: 8, expectsAlarm: true },
    { hours: 8.1, expectsAlarm: false },
  ]) {
    test(`${expectsAlarm ? 'continues' : 'ends'} the activity period after a break of ${hours} hours`, async ($, on) => {
      const testEnv = await startTestEnvironment($, on)
      for (const _ of [1, 2, 3]) await testEnv.runTurn(() => testEnv.editFile('src/app.ts'))
      await testEnv.clock.advance(hours * HOUR_MS)
      await testEnv.runTurn(() => testEnv.editFile('src/app.ts'))
      expect((await testEnv.readBandText()).includes('src/app.ts: 4 tries with nothing shipped.')).toBe(expectsAlarm)
    })
  }

  test('raises the dark path alarm only from ten edits, and counts the time before each dark edit', async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    await testEnv.runCommand('/now start Checkout retries')
    await testEnv.runTurn(async () => {
      for (let index = 0; index < 9; index++) {
        await testEnv.clock.advance(MINUTE_MS)
        await testEnv.editFile(index < 6 ? `docs/${index}.md` : `src/${index}.ts`)
      }
      expect(await testEnv.readBandText()).not.toContain('config and docs')
      await testEnv.editFile('src/last.ts')
    })
    expect(await testEnv.readBandText()).toContain('6 of the last 10 edits went to config and docs.')
    expect((await testEnv.runJsonCommand('/drift')).today).toMatchObject({
      edits: 10,
      darkEdits: 6,
      darkMs: 6 * MINUTE_MS,
    })
  })

  for (const thread of [undefined, 'Rewrite the README']) {
    test(`raises no dark path alarm for docs under ${thread ?? 'no thread'}`, async ($, on) => {
      const testEnv = await startTestEnvironment($, on)
      if (thread) await testEnv.runCommand(`/now start ${thread}`)
      await testEnv.runTurn(async () => {
        for (let index = 0; index < 12; index++) await testEnv.editFile(`docs/${index}.md`)
      })
      expect(await testEnv.readBandText()).not.toContain('config and docs')
    })
  }

  test('raises an alarm after three consecutive failures, and resets the count on a pass', async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    await testEnv.runTurn(async () => {
      for (const isSuccessful of [false, false, true, false, false])
        await testEnv.runShellCommand('npm test', isSuccessful)
      expect(await testEnv.readBandText()).not.toContain('has failed')
      await testEnv.runShellCommand('npm test', false)
    })
    expect(await testEnv.readBandText()).toContain('npm test has failed 3 times in a row.')
  })

  test('disables an alarm whose option is 0', { options: { churnEdits: 0 } }, async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    for (const _ of [1, 2, 3, 4, 5]) await testEnv.runTurn(() => testEnv.editFile('src/app.ts'))
    expect(await testEnv.readBandText()).toBe('go · 20k / 160k 12%')
  })

  test('counts consecutive edits as one try, and starts the next try after a failed command', async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    await testEnv.runTurn(async () => {
      for (const _ of [1, 2, 3]) {
        for (let index = 0; index < 6; index++) await testEnv.editFile('src/app.ts')
        expect(await testEnv.readBandText()).toBe('go · 20k / 160k 12%')
        await testEnv.runShellCommand('node src/app.ts', false)
      }
      await testEnv.editFile('src/app.ts')
    })
    expect(await testEnv.readBandText()).toContain('src/app.ts: 4 tries with nothing shipped.')
  })

  for (const { steps, expectsAlarm } of [
    { steps: 'src/a.ts fail', expectsAlarm: true },
    { steps: 'fail', expectsAlarm: false },
    { steps: 'notes.md fail', expectsAlarm: false },
    { steps: 'src/a.ts fail pass', expectsAlarm: false },
    { steps: 'fail src/a.ts', expectsAlarm: false },
  ]) {
    test(`${expectsAlarm ? 'raises' : 'does not raise'} the failing tests alarm after a turn of "${steps}"`, async ($, on) => {
      const testEnv = await startTestEnvironment($, on)
      await testEnv.runTurn(async () => {
        for (const step of steps.split(' '))
          await (step.includes('.') ? testEnv.editFile(step) : testEnv.runShellCommand('npm test', step === 'pass'))
        expect(await testEnv.readBandText()).not.toContain('Tests are failing')
      })
      expect((await testEnv.readBandText()).includes('Tests are failing (npm test).')).toBe(expectsAlarm)
    })
  }

  test('raises an alarm immediately on a commit with failing tests, and lists it in /drift', async ($, on) => {
    const testEnv = await startTestEnvironment($, on)
    await testEnv.runTurn(async () => {
      await testEnv.editFile('src/a.ts')
      await testEnv.runShellCommand('npm test', false)
      await testEnv.runShellCommand('git commit -am x')
      expect(await testEnv.readBandText()).toContain('Tests are failing (npm test).')
    })
    await testEnv.runTurn()
    expect(await testEnv.readBandText()).not.toContain('Tests are failing')
    expect((await testEnv.runJsonCommand('/drift')).today.alarms).toEqual(['Tests are failing (npm test).'])
  })

  test('counts a turn across midnight on both days, and journals it on the second', async ($, on) => {
    const testEnv = await startTestEnvironment($, on, { now: new Date(2027, 0, 4, 23, 55).getTime() })
    await testEnv.runTurn(async () => {
      await testEnv.clock.advance(3 * MINUTE_MS)
      await testEnv.editFile('src/a.ts')
      await testEnv.clock.advance(4 * MINUTE_MS)
      await testEnv.editFile('src/b.ts')
    })
    const { days } = await testEnv.runJsonCommand('/drift')
    expect(days.slice(-2).map(({ day, edits, activeMs }) => [day, edits, activeMs / MINUTE_MS])).toEqual([
      ['2027-01-04', 1, 3],
      ['2027-01-05', 1, 4],
    ])
    expect(await testEnv.runCommand('/journal')).toContain('00:02  go\n       ↳ edited a.ts, b.ts')
    expect(await testEnv.runCommand('/journal yesterday')).toContain('has nothing')
  })

  test('resolves Windows path variants to one project, and matches them against the globs', async ($, on) => {
    const testEnv = await startTestEnvironment($, on, { root: 'C:\\Users\\dev\\app' })
    await testEnv.runTurn(async () => {
      for (const path of [
        'c:/Users/dev/app/src/a.ts',
        'C:\\Users\\dev\\app\\docs\\a.md',
        'C:\\Users\\dev\\apple\\a.ts',
      ])
        await testEnv.editFile(path)
    })
    expect((await testEnv.runJsonCommand('/drift')).today).toMatchObject({ edits: 2, darkEdits: 1 })
  })

  for (const { root, path } of [
    { root: 'C:\\Users\\İpek\\app', path: 'c:\\Users\\İpek\\app\\src\\a.ts' },
    { root: 'C:\\Users\\dev\\app', path: '/c/Users/dev/app/src/a.ts' },
  ]) {
    test(`resolves ${path} to src/a.ts in ${root}`, async ($, on) => {
      const testEnv = await startTestEnvironment($, on, { root })
      for (const _ of [1, 2, 3, 4]) await testEnv.runTurn(() => testEnv.runShellCommand(`echo x >> '${path}'`))
      expect(await testEnv.readBandText()).toContain('src/a.ts: 4 tries')
      expect((await testEnv.runJsonCommand('/drift')).today.churn).toEqual(['src/a.ts'])
    })
  }
})
