import assert from 'node:assert/strict'
import { test } from 'node:test'
import { buildCoworkFiles } from '../support/cowork.ts'

/** Built-ins that tsconfig.json declares and Node 18 lacks. esbuild's `target` lowers syntax only. */
const UNSUPPORTED_BUILT_INS = `
  .toSorted( .toReversed( .toSpliced( .with( .isWellFormed( .toWellFormed( .groupBy( .withResolvers( .fromAsync(
  .union( .intersection( .difference( .symmetricDifference( .isSubsetOf( .isSupersetOf( .isDisjointFrom(
  .getOrInsert( .getOrInsertComputed( .toHex( .fromHex( .toBase64( .fromBase64( .toArray( .take( .drop(
  RegExp.escape Promise.try Error.isError JSON.rawJSON Iterator.from Iterator.concat Intl.DurationFormat`
  .trim()
  .split(/\s+/)

/** An iterator helper that shares its name with an array method, such as `.values().map(`. */
const ITERATOR_HELPER_CALL =
  /\.(?:(?:keys|values|entries)\(\)|matchAll\([^()]*\))\.(?:map|filter|flatMap|reduce|forEach|some|every|find)\(/g

test('the Cowork bundle names no built-in that Node 18 lacks', async () => {
  const bundle = new TextDecoder().decode((await buildCoworkFiles())['hook.cjs'])
  assert.notEqual(bundle, '')
  const builtInNames = UNSUPPORTED_BUILT_INS.filter(name => bundle.includes(name))
  assert.deepEqual([...builtInNames, ...(bundle.match(ITERATOR_HELPER_CALL) ?? [])], [])
})
