import { execFileSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { CHECKOUT } from './claude.ts'

const FIRST_RELEASE_COMMIT = '6be9ed8'

/** Extracts the files of 0.1.0 into `directory`. Requires a clone with its history. */
export function unpackFirstRelease(directory: string): void {
  mkdirSync(directory, { recursive: true })
  const input = execFileSync('git', ['archive', FIRST_RELEASE_COMMIT], { cwd: CHECKOUT, maxBuffer: 2 ** 28 })
  execFileSync('tar', ['x', '-C', directory], { input })
}
