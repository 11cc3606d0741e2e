import type { LogRecord, Verdict } from '../../core/schemas/log.ts'

const stripVerdictText = <T extends Verdict>(verdict: T): T => ({ ...verdict, command: undefined, detail: undefined })

/** Returns `record` without any prompt or reply text, or undefined if it contains nothing else. */
export function stripUserText(record: LogRecord): LogRecord | undefined {
  switch (record.kind) {
    case 'standing':
      // An empty list is still written, so that it supersedes any older list on disk.
      return { ...record, instructions: [] }
    case 'carry':
    case 'uncarry':
    case 'scratch':
    case 'summary':
      return undefined
    case 'prompt':
      return { ...record, errorLines: undefined }
    case 'stopped':
      return { ...record, call: undefined }
    case 'started':
      return { ...record, prompt: undefined }
    case 'topic':
      return { ...record, text: undefined }
    case 'turn':
      return {
        ...record,
        entry: undefined,
        summary: undefined,
        tasks: undefined,
        results: record.results?.map(stripVerdictText),
      }
    case 'run':
      return {
        ...record,
        failures: record.failures.filter(failure => failure.kind),
        verdicts: record.verdicts?.map(stripVerdictText),
        command: undefined,
        detail: undefined,
      }
    case 'inherit':
      return {
        ...record,
        chain: {
          files: record.chain.files,
          ships: record.chain.ships,
          scratch: [],
          note: record.chain.note,
          sinceNote: record.chain.sinceNote,
          results: record.chain.results?.map(stripVerdictText),
          failedShips: record.chain.failedShips?.map(ship => ({ ...ship, detail: undefined })),
        },
      }
    default:
      return record
  }
}

/** Removes scratch notes entered under `/journal off`, so that a later handoff does not write them to disk. */
export function stripUnsavedText(record: LogRecord): LogRecord {
  if (record.kind !== 'inherit') return record
  return { ...record, chain: { ...record.chain, scratch: record.chain.scratch.filter(({ isUnsaved }) => !isUnsaved) } }
}
