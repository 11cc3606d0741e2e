import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { ScenarioResult } from './golden-scenario.ts'
import { GENERATED_ID_PREFIX, RECORDS_DIRECTORY, SimulatedMachine } from './simulated-machine.ts'
import { formatJson, type Transcript } from './simulated-session.ts'

/** A fixture's `machine.json`: the clock, every file's mtime, and the text of the files outside `records/`. */
type MachineManifest = { nowMs: number; files: Record<string, { mtimeMs: number; text?: string }> }

type SnapshotContext = {
  assert: { fileSnapshot(value: string, path: string, options: { serializers: ((value: string) => string)[] }): void }
}

export const FIXTURES_DIRECTORY = fileURLToPath(new URL('../fixtures', import.meta.url))

const GENERATED_ID_PATTERN = new RegExp(`${GENERATED_ID_PREFIX}[0-9a-f]{4}`, 'g')
/** A word that is repeated at least 10 times, as in `very very very …`. */
const REPEATED_WORD_PATTERN = /\b(?<word>\w+ )\k<word>{9,}/g

/** Joins `sections`, replaces generated ids, and abbreviates filler text. */
export function formatSnapshot(sections: readonly string[]): string {
  return `${sections.join('\n')}\n`
    .replace(GENERATED_ID_PATTERN, '<random>')
    .replace(REPEATED_WORD_PATTERN, (match, word: string) => `<${word}x ${match.length / word.length}> `)
}

/** Compares `sections` with `golden/<name>.txt`. */
export function assertSnapshot(context: SnapshotContext, name: string, sections: readonly string[]): void {
  const snapshotPath = join(FIXTURES_DIRECTORY, 'golden', `${name}.txt`)
  context.assert.fileSnapshot(formatSnapshot(sections), snapshotPath, { serializers: [text => text] })
}

/** Returns a section for each file under `directory`, except git's own, with JSON keys sorted. */
export function formatFiles(machine: SimulatedMachine, directory: string): string[] {
  return machine
    .listPaths(`${directory}/`)
    .filter(path => !path.includes('/.git/'))
    .map(path => {
      const text = machine.readFile(path) ?? ''
      if (path.endsWith('.jsonl')) return `--- ${path}\n${text.replace(/.+/g, line => formatJson(JSON.parse(line)))}`
      return `--- ${path}\n${text.startsWith('{') ? formatJson(JSON.parse(text), 1) : text}`
    })
}

/** Saves a scenario's final state as a new fixture. Throws if `fixtureDirectory` exists: fixtures are immutable. */
export function saveFixture(fixtureDirectory: string, { machine, transcripts }: ScenarioResult): void {
  mkdirSync(fixtureDirectory)
  const manifest: MachineManifest = { nowMs: machine.nowMs, files: {} }
  for (const [path, { text, mtimeMs }] of machine.files) {
    const isRecordsFile = path.startsWith(`${RECORDS_DIRECTORY}/`)
    manifest.files[path] = isRecordsFile ? { mtimeMs } : { mtimeMs, text }
    if (!isRecordsFile) continue
    const outputPath = join(fixtureDirectory, 'records', path.slice(RECORDS_DIRECTORY.length))
    mkdirSync(dirname(outputPath), { recursive: true })
    writeFileSync(outputPath, text)
  }
  writeFileSync(join(fixtureDirectory, 'machine.json'), `${formatJson(manifest, 2)}\n`)
  writeFileSync(join(fixtureDirectory, 'transcripts.json'), `${JSON.stringify(transcripts, null, 2)}\n`)
}

export function loadFixture(fixtureDirectory: string): Omit<ScenarioResult, 'traces'> {
  const readText = (...segments: string[]) => readFileSync(join(fixtureDirectory, ...segments), 'utf8')
  const manifest: MachineManifest = JSON.parse(readText('machine.json'))
  const transcripts: Record<string, Transcript> = JSON.parse(readText('transcripts.json'))
  const machine = new SimulatedMachine()
  machine.nowMs = manifest.nowMs
  for (const [path, { mtimeMs, text }] of Object.entries(manifest.files))
    machine.writeFile(path, text ?? readText('records', path.slice(RECORDS_DIRECTORY.length)), mtimeMs)
  // The fixture has no source files, and a file that does not exist is left out of a pickup.
  for (const path of ['README.md', 'docs/retries.md', 'src/client.ts', 'src/config.ts', 'src/jitter.ts'])
    machine.writeFile(`/projects/shop/${path}`, '')
  return { machine, transcripts }
}
