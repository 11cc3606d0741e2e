import assert from 'node:assert/strict'
import { test } from 'node:test'
import * as fc from 'fast-check'
import { analyzeRun, detectShips } from '../../../hooks/core/ships/detect.ts'
import { createMixedText, testProperty } from '../support/property.ts'

const SYNTAX_FRAGMENTS = [
  ...'\'"`\\$(){}<>|&;#!\n\t =',
  '$(',
  '${',
  '$((',
  "$'",
  '<<',
  '<<-',
  '<<EOF',
  '\nEOF\n',
  '&&',
  '||',
  '2>&1',
  '\\\n',
]
const SHELL_WORDS =
  'if then fi for do done case esac function time eval bash -c set -e exit cd sudo echo $? tee sed -i npm run constructor'
    .split(' ')
    .map(word => ` ${word} `)
const SHIP_COMMANDS = ['git commit -m x', 'git push', 'npm test', 'vercel deploy']
const shellTextArbitrary = createMixedText([...SYNTAX_FRAGMENTS, ...SHELL_WORDS, ...SHIP_COMMANDS], 60)
const SHIP_OUTPUT =
  '[main 1234567] x\nTo a.test:b\n   1234567..89abcde  main -> main\nTests: 3 passed, 3 total\nProduction: https://a.test\n'

testProperty(
  'analyzeRun returns a result for any command and output',
  [shellTextArbitrary, fc.constantFrom(true, false, undefined), shellTextArbitrary],
  (command, ok, output) => {
    assert.ok(Array.isArray(analyzeRun({ command, ok, output }).ships))
  },
)

const quoteArgument = (text: string) => `'${text.replaceAll("'", "'\\''")}'`
const formatHeredoc = (text: string) => `<<'END_OF_IT'\n${text}\nEND_OF_IT\n`
const NON_EXECUTING_WRAPPERS = {
  'a single-quoted argument': text => `echo ${quoteArgument(text)}`,
  'a double-quoted argument': text => `grep "${text.replace(/["$`\\]/g, '\\$&')}" file`,
  'a comment': text => `ls # ${text.replaceAll('\n', ' ')}`,
  'a heredoc body': text => `cat > file ${formatHeredoc(text)}`,
  'a heredoc in a substitution': text => `printf %s "$(cat ${formatHeredoc(text)})"`,
  'an argument in a nested shell': text => `bash -c ${quoteArgument(`ls ${quoteArgument(text)}`)}`,
}

for (const [name, wrapText] of Object.entries(NON_EXECUTING_WRAPPERS)) {
  testProperty(`detectShips ignores ${name}, and detects a ship that follows it`, [shellTextArbitrary], text => {
    assert.deepEqual(detectShips({ command: wrapText(text), ok: true, output: SHIP_OUTPUT }), [])
    assert.deepEqual(detectShips({ command: `${wrapText(text)}\npytest`, ok: true, output: '' }), [
      { kind: 'test', label: 'pytest' },
    ])
  })
}

test('detectShips finds no ship in a megabyte of any repeated fragment', { timeout: 60_000 }, () => {
  for (const fragment of [...SYNTAX_FRAGMENTS, ...SHELL_WORDS, 'a', 'a() ', '"$(', '<<a\n']) {
    const text = fragment.repeat(2 ** 20 / fragment.length)
    assert.deepEqual(detectShips({ command: text, ok: false, output: text }), [], fragment)
    assert.deepEqual(detectShips({ command: 'npm run release | cat', ok: true, output: text }), [], fragment)
  }
})

test('analyzeRun does not report a node:test suite as a failed test', () => {
  for (const output of [
    "    not ok 1 - doubles\n      ---\nnot ok 1 - cart\n  ---\n  duration_ms: 1\n  type: 'suite'\n# fail 1",
    '▶ cart\n  ✖ doubles (1ms)\n✖ cart (2.1ms)\nℹ fail 1',
  ])
    assert.deepEqual(analyzeRun({ command: 'npm test', ok: false, output }).verdicts[0].names, ['doubles'])
})
