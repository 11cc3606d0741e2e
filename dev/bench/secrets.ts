import { existsSync } from 'node:fs'
import { maskSecrets, protectHarmlessValues } from '../../hooks/lib/secrets.ts'
import { TestEnvironment } from '../tests/support/environment.ts'
import { fillSecret } from '../tests/support/fake-secrets.ts'
import { formatNumber, formatPercentage, measureMedianDuration, printTable } from './measure.ts'
import { readCorpus } from './scores.ts'

const SAMPLES_PER_FORM = 50

/** Applies only nowband's masking. In a session, Claude Code's redaction runs afterwards and may mask more. */
export function applyPluginMasking(text: string): string {
  const { hidden, restore } = protectHarmlessValues(maskSecrets(text))
  return restore(hidden)
}

/** Masks each of `texts`, and returns the results in the same order. */
type BatchMasker = (texts: string[]) => Promise<string[]>

const maskWithPlugin: BatchMasker = async texts => texts.map(applyPluginMasking)

/** Passes each of `texts` through `$.session.redact` of the pinned Claude Code. */
async function redactWithHost(texts: string[]): Promise<string[]> {
  const testEnv = await TestEnvironment.create({ git: false })
  try {
    const [inputPath, outputPath] = [testEnv.resolvePath('input.json'), testEnv.resolvePath('output.json')]
    testEnv.write(inputPath, JSON.stringify(texts))
    const redactionMod = testEnv.createMod(
      'redaction',
      `on('prompt.submit', async ($, e, next) => {
        const texts = JSON.parse(await $.fs.read(${JSON.stringify(inputPath)}))
        const results = await Promise.all(texts.map(text => $.session.redact(text)))
        await $.fs.write(${JSON.stringify(outputPath)}, JSON.stringify(results))
        return next(e)
      })`,
    )
    await testEnv.runPrompt('redact', { plugins: [redactionMod] })
    return JSON.parse(testEnv.read(outputPath))
  } finally {
    await testEnv.close()
  }
}

/** Applies the steps of `maskText`: nowband's masking, then the host's redaction. */
export const maskWithHost: BatchMasker = async texts => {
  const protectedTexts = texts.map(text => protectHarmlessValues(maskSecrets(text)))
  const redactedTexts = await redactWithHost(protectedTexts.map(({ hidden }) => hidden))
  return protectedTexts.map(({ restore }, index) => restore(redactedTexts[index] ?? ''))
}

/** Fills in each row of the corpus `name` `SAMPLES_PER_FORM` times, and masks the samples with `maskBatch`. */
async function maskSamples(name: string, directory: string | undefined, maskBatch: BatchMasker) {
  const samples = await Promise.all(
    readCorpus<{ text: string; identifier?: string }>(name, directory).flatMap(
      ({ text: form, identifier = '' }, formIndex) =>
        Array.from({ length: SAMPLES_PER_FORM }, async (_, sampleIndex) => {
          const seed = formIndex * SAMPLES_PER_FORM + sampleIndex
          return { form, ...(await fillSecret(form, seed)), identifier: (await fillSecret(identifier, seed)).text }
        }),
    ),
  )
  const maskedTexts = await maskBatch(samples.map(({ text }) => text))
  return samples.map((sample, index) => ({ ...sample, masked: maskedTexts[index] ?? '' }))
}

/** Masks samples of a secret corpus. A sample `isLeaked` if its secret, or six consecutive characters of it, remain. */
export async function maskSecretSamples(name: string, directory?: string, maskBatch = maskWithPlugin) {
  return (await maskSamples(name, directory, maskBatch)).map(({ form, text, secret, masked }, index) => {
    if (!secret) throw new Error(`Row ${Math.floor(index / SAMPLES_PER_FORM) + 1} of ${name} has no placeholder`)
    const substrings = Array.from({ length: Math.max(1, secret.length - 5) }, (_, start) =>
      secret.slice(start, start + 6),
    )
    return {
      text,
      masked,
      isLeaked: substrings.some(substring => masked.includes(substring) && !form.includes(substring)),
    }
  })
}

/** Masks samples of an identifier corpus. A sample `isKept` if its whole identifier remains. */
export async function maskIdentifierSamples(name: string, directory?: string, maskBatch = maskWithPlugin) {
  return (await maskSamples(name, directory, maskBatch)).map(({ text, identifier, masked }) => ({
    text,
    masked,
    isKept: masked.includes(identifier),
  }))
}

/**
 * Prints the masking rates, without and with the host's redaction. A corpus in `directory` replaces the committed one
 * of the same name. Prints no corpus text, so it can score a blind set.
 */
export async function printMaskingAccuracy(directory: string): Promise<void> {
  const hasCorpus = (name: string) => existsSync(`${directory}/${name}.jsonl`)
  const findDirectory = (name: string) => (hasCorpus(name) ? directory : undefined)
  const rows: string[][] = []
  const addRow = async (title: string, target: string, evaluate: (maskBatch: BatchMasker) => Promise<boolean[]>) => {
    const outcomes = [await evaluate(maskWithPlugin), await evaluate(maskWithHost)]
    rows.push([title, ...outcomes.map(flags => formatPercentage(flags.filter(Boolean).length, flags.length)), target])
  }
  for (const name of ['secrets', 'secrets-second', ...['secret-forms'].filter(hasCorpus)])
    await addRow(`Made-up secrets masked (${name})`, '97%', async maskBatch =>
      (await maskSecretSamples(name, findDirectory(name), maskBatch)).map(({ isLeaked }) => !isLeaked),
    )
  await addRow('Identifiers kept', '97%', async maskBatch =>
    (await maskIdentifierSamples('identifiers', findDirectory('identifiers'), maskBatch)).map(({ isKept }) => isKept),
  )
  if (hasCorpus('prompts')) {
    const prompts = readCorpus<{ prompt: string }>('prompts', directory).map(({ prompt }) => prompt)
    await addRow('Real prompts altered', 'at most 1%', async maskBatch =>
      (await maskBatch(prompts)).map((masked, index) => masked !== prompts[index]),
    )
    const medianMs = await measureMedianDuration(prompts.length, runIndex =>
      applyPluginMasking(prompts[runIndex] ?? ''),
    )
    rows.push(['A real prompt, median ms', formatNumber(medianMs), '', '0.2'])
  }
  printTable('Masking', ['', 'nowband', "With the host's redaction", 'Target'], rows)
}
