import { parseDriftSettings } from '../../../hooks/core/schemas/options.ts'
import { describe, expect, test } from '../../harness.ts'

describe('core/schemas/options', () => {
  test('reports and omits invalid drift settings, and keeps the valid ones', () => {
    const { values, errorMessages } = parseDriftSettings(
      Object.entries({ shipMinutes: '30', darkPercent: 140, shipCommands: 'x=launch', darkPatterns: ['a', 'b'] }),
    )
    expect(values).toEqual({ shipMinutes: 30, darkPatterns: 'a\nb' })
    expect(errorMessages.map(errorMessage => errorMessage.split(' ')[0])).toEqual(['darkPercent', 'shipCommands'])
  })
})
