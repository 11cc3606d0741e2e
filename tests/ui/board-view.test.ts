// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { HOUR_MS, startTestEnvironment } from '../environment.ts'
import { describe, expect, test } from '../harness.ts'

describe('ui/board-view', () => {
  for (const surface of ['terminal', 'desktop', 'vscode', 'mobile']) {
    test(`ticks a step, triages ideas, undoes and shows the week and journal on ${surface}`, async ($, on) => {
      const testEnv = await startTestEnvironment($, on)
      for (const line of [
        '/now next one',
        '/now next two',
        '/idea duplicate',
        '/idea duplicate',
        '/idea newest',
        '/now board',
      ])
        await testEnv.runCommand(line)
      const board = await testEnv.mountBoard(surface)
      for (const key of ['lower', 'row-0', 'tick', 'tab-Ideas', 'quick', 'park', 'drop', 'drop', 'undo', 'queue'])
        await board.press({ key })
      expect(await testEnv.runJsonCommand('/now')).toMatchObject({
        steps: ['two'],
        quick: ['newest'],
        queue: ['duplicate'],
      })
      expect(await board.find({ type: 'Text', text: '0 ideas to triage, 1 parked' })).toBeDefined()
      await testEnv.runTurn(() => testEnv.clock.advance(HOUR_MS / 6))
      await board.press({ key: 'tab-Week' })
      expect(await board.find({ type: 'Text', text: /Mon 4 Jan +█+ +10m/ })).toBeDefined()
      await board.press({ key: 'tab-Journal' })
      expect(await board.find({ type: 'Text', text: 'replied: Done.' })).toBeDefined()
    })
  }
})
