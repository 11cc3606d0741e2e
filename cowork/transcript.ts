import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import { isObject, parseJsonObject } from '../hooks/lib/json.ts'

/**
 * Tried in order. The first is enough for nearly every turn; the last is for one that ends in a large image or file.
 */
const TAIL_SIZES_BYTES = [2 ** 16, 2 ** 20, 2 ** 23]
const INPUT_TOKEN_KEYS = ['input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens']

/** Returns the context size that a transcript `line` reports: 0 for a compaction, undefined if it reports none. */
function parseContextTokens(line: string): number | undefined {
  const entry = /"usage"|"compact_boundary"/.test(line) ? parseJsonObject(line) : undefined
  if (!entry || entry.isSidechain) return undefined
  if (entry.subtype === 'compact_boundary') return 0
  const usage = entry.type === 'assistant' && isObject(entry.message) && entry.message.usage
  // An error message that the host wrote instead of a model response has zero usage, and is skipped.
  return (isObject(usage) && INPUT_TOKEN_KEYS.reduce((sum, key) => sum + (Number(usage[key]) || 0), 0)) || undefined
}

/** Returns the main conversation's token count at its last response, or 0 if unknown. Reads only the end of `path`. */
export function readContextTokens(path: string): number {
  const descriptor = openSync(path, 'r')
  try {
    const { size } = fstatSync(descriptor)
    for (const length of TAIL_SIZES_BYTES.map(tailSize => Math.min(tailSize, size))) {
      const tail = Buffer.alloc(length)
      readSync(descriptor, tail, 0, length, size - length)
      for (const line of tail.toString().split('\n').reverse()) {
        const tokens = parseContextTokens(line)
        if (tokens !== undefined) return tokens
      }
      if (length === size) break
    }
    return 0
  } finally {
    closeSync(descriptor)
  }
}
