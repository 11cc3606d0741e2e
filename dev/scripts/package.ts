// Builds the self-contained zip, which needs no npm install, and the Cowork zip.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { zipSync } from 'fflate'
import { CHECKOUT } from '../tests/support/claude.ts'
import { buildCoworkFiles } from '../tests/support/cowork.ts'
import { buildPackageFiles } from '../tests/support/packaging.ts'

const { version } = JSON.parse(readFileSync(join(CHECKOUT, '.claude-plugin/plugin.json'), 'utf8'))
const packages = {
  nowband: await buildPackageFiles(),
  'nowband-cowork': await buildCoworkFiles(),
}
mkdirSync(join(CHECKOUT, 'dist'), { recursive: true })
for (const [name, files] of Object.entries(packages)) {
  const path = `dist/${name}-${version}.zip`
  const zip = zipSync(files, { level: 9 })
  writeFileSync(join(CHECKOUT, path), zip)
  console.log(`${path} (${Math.round(zip.length / 1024)} KiB)`)
}
