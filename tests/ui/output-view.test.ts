// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { startTestEnvironment } from '../environment.ts'
import { describe, expect, test } from '../harness.ts'

describe('ui/output-view', () => {
  for (const surface of ['terminal', 'desktop', 'vscode']) {
    test(`renders command output as text on ${surface}, and stacks its columns when narrow`, async ($, on) => {
      await startTestEnvironment($, on)
      const renderTexts = async columns => {
        const props = {
          command: 'now',
          args: '',
          isErrored: false,
          text: 'nowband: Retries\nUncommitted    2 files: src/__init__.py, src/client.py',
        }
        const ui = await $.ui.mount({
          plugin: 'nowband',
          surface,
          component: 'CommandOutput',
          props,
          viewport: { columns, rows: 24 },
        })
        const texts = (await ui.findAll({ type: 'Text' })).map(({ text }) => text)
        await ui.unmount()
        return texts
      }
      expect(await renderTexts(80)).toContain('Uncommitted    ')
      expect(await renderTexts(80)).toContain('2 files: src/__init__.py, src/client.py')
      expect(await renderTexts(40)).toContain('Uncommitted')
    })
  }
})
