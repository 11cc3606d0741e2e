// Runs every test in its long form, and fuzzes the shell parser for ten minutes.
import { env } from 'node:process'

const FUZZED_PROPERTY_COUNT = 7
Object.assign(env, { NOWBAND_STRESS: '1', FUZZ_SECONDS: String(Math.ceil(600 / FUZZED_PROPERTY_COUNT)) })
await import('./test.ts')
