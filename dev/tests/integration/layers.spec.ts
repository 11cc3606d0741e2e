import assert from 'node:assert/strict'
import { globSync, readFileSync } from 'node:fs'
import { join, posix } from 'node:path'
import { describe, test } from 'node:test'
import { CHECKOUT } from '../support/claude.ts'
import { findDirectoryCycles, findFileCycles, findLayerViolations } from '../support/layers.ts'
import { findImports, type ModuleImport, tokenizeSource } from '../support/source-scanner.ts'

function parseImports(path: string, source: string): ModuleImport[] {
  return findImports(path, tokenizeSource(path, source))
}

/** Builds imports from `edges` such as `core/a.ts > lib/b.ts`, whose paths are relative to hooks/. */
function buildImports(...edges: string[]): ModuleImport[] {
  return edges.flatMap(edge => {
    const [from = '', to = ''] = edge.split(' > ')
    const relativePath = posix.relative(posix.dirname(`/hooks/${from}`), `/hooks/${to}`)
    const specifier = to.includes('.') ? relativePath.replace(/^(?!\.)/, './') : to
    return parseImports(`hooks/${from}`, `import '${specifier}'`)
  })
}

function assertNoViolations(messages: readonly string[]): void {
  if (messages.length > 0) assert.fail(`Expected no violations, found ${messages.length}:\n${messages.join('\n')}`)
}

describe('the import graph of hooks/', () => {
  const paths = globSync('hooks/**/*.{ts,tsx,js,mjs}', { cwd: CHECKOUT })
    .map(path => path.replaceAll('\\', '/'))
    .sort()
  const imports = paths.flatMap(path => parseImports(path, readFileSync(join(CHECKOUT, path), 'utf8')))

  test('includes the entry point', () => assert.ok(imports.some(({ importer }) => importer === 'hooks/register.ts')))
  test('has no cycle between files', () => assertNoViolations(findFileCycles(imports)))
  test('has no cycle between directories', () => assertNoViolations(findDirectoryCycles(imports)))
  test('follows the layer rules', () => assertNoViolations(findLayerViolations(paths, imports)))
})

describe('findImports', () => {
  test('finds every form of import', () => {
    const source = `
      import value, {
        type Name,
      } from './a.ts'
      import type { Other } from "../b.ts"
      import './c.js'
      export * from './d.ts'
      export type { Last } from './e.ts'
      type Inline = import('./f.ts').Inline
      import type { On } from 'claude-code'`
    assert.deepEqual(
      parseImports('hooks/lib/x.ts', source).map(({ target, specifier }) => target ?? specifier),
      [
        'hooks/lib/a.ts',
        'hooks/b.ts',
        'hooks/lib/c.js',
        'hooks/lib/d.ts',
        'hooks/lib/e.ts',
        'hooks/lib/f.ts',
        'claude-code',
      ],
    )
  })

  test('ignores comments, literals, JSX text and methods named from', () => {
    const source = `
      // import './a.ts'
      const values = ["import './b.ts'", \`from './c.ts'\`, /from 'd'/, Array.from('e'), <Text>from './f.ts'</Text>]`
    assert.deepEqual(parseImports('hooks/ui/x.tsx', source), [])
  })
})

describe('findFileCycles', () => {
  test('accepts a diamond', () => {
    assert.deepEqual(findFileCycles(buildImports('a.ts > b.ts', 'a.ts > c.ts', 'b.ts > d.ts', 'c.ts > d.ts')), [])
  })

  test('reports a cycle once, with only its own imports', () => {
    assert.deepEqual(findFileCycles(buildImports('x.ts > a.ts', 'a.ts > b.ts', 'b.ts > a.ts')), [
      "hooks/a.ts -> hooks/b.ts -> hooks/a.ts\n  hooks/a.ts imports './b.ts'\n  hooks/b.ts imports './a.ts'",
    ])
  })

  test('reports a file that imports itself', () => assert.equal(findFileCycles(buildImports('a.ts > a.ts')).length, 1))
})

describe('findDirectoryCycles', () => {
  test('names one import for each edge', () => {
    const imports = buildImports('a/1.ts > b/1.ts', 'a/2.ts > b/1.ts', 'b/2.ts > c/1.ts', 'c/2.ts > a/3.ts')
    assert.deepEqual(findFileCycles(imports), [])
    assert.deepEqual(findDirectoryCycles(imports)[0]?.split('\n'), [
      'hooks/a/ -> hooks/b/ -> hooks/c/ -> hooks/a/',
      "  hooks/a/1.ts imports '../b/1.ts'",
      "  hooks/b/2.ts imports '../c/1.ts'",
      "  hooks/c/2.ts imports '../a/3.ts'",
    ])
  })

  const cases = [
    {
      title: 'reports a cycle between subdirectories',
      edges: ['core/a/deep/1.ts > core/b/1.ts', 'core/b/2.ts > core/a/2.ts'],
      expected: ['hooks/core/a/ -> hooks/core/b/ -> hooks/core/a/'],
    },
    {
      title: 'reports a cycle between a file and a sibling directory',
      edges: ['core/x.ts > core/a/1.ts', 'core/a/2.ts > core/x.ts'],
      expected: ['hooks/core/x.ts -> hooks/core/a/ -> hooks/core/x.ts'],
    },
    {
      title: 'treats the files of a parent directory as separate nodes',
      edges: ['core/x.ts > core/a/1.ts', 'core/a/1.ts > core/y.ts'],
      expected: [],
    },
    { title: 'ignores a cycle within one directory', edges: ['a/1.ts > a/2.ts', 'a/2.ts > a/1.ts'], expected: [] },
  ]
  for (const { title, edges, expected } of cases)
    test(title, () => {
      const headings = findDirectoryCycles(buildImports(...edges)).map(message => message.split('\n')[0])
      assert.deepEqual(headings, expected)
    })
})

describe('findLayerViolations', () => {
  const allowedEdges = [
    'register.ts > commands/a.ts',
    'commands/a.ts > effects/a.ts',
    'commands/a.ts > host.ts',
    'effects/a.ts > storage/fs/a.ts',
    'effects/a.ts > ui/a.ts',
    'ui/a.ts > state/a.ts',
    'storage/fs/a.ts > host.ts',
    'core/a/a.ts > core/b/a.ts',
    'lib/a.ts > packages/index.ts',
    'packages/index.ts > ../node_modules/a/index.js',
    'register.ts > claude-code',
    'host.ts > claude-code',
    'ui/a.tsx > claude-code',
  ]
  for (const edge of allowedEdges)
    test(`accepts ${edge}`, () => assert.deepEqual(findLayerViolations([], buildImports(edge)), []))

  const forbiddenEdges = [
    'commands/a.ts > register.ts',
    'commands/a.ts > storage/a.ts',
    'effects/a.ts > commands/a.ts',
    'storage/a.ts > state/a.ts',
    'state/a.ts > storage/a.ts',
    'state/a.ts > host.ts',
    'ui/a.tsx > host.ts',
    'ui/a.ts > effects/a.ts',
    'core/a.ts > state/a.ts',
    'lib/a.ts > core/a.ts',
    'packages/index.ts > lib/a.ts',
    'lib/a.ts > ../node_modules/a/index.js',
    'lib/a.ts > ../cowork/hook.ts',
    'lib/a.ts > picomatch',
    'ui/a.ts > claude-code',
    'core/a.ts > claude-code',
  ]
  for (const edge of forbiddenEdges)
    test(`rejects ${edge}`, () => assert.equal(findLayerViolations([], buildImports(edge)).length, 1))

  test('names the import and the rule, and each file that is in no layer', () => {
    assert.deepEqual(
      findLayerViolations(['hooks/lib/a.ts', 'hooks/other/a.ts'], buildImports('lib/a.ts > core/b.ts')),
      ['hooks/other/a.ts is in no layer', "hooks/lib/a.ts imports '../core/b.ts': lib may not import core"],
    )
  })
})
