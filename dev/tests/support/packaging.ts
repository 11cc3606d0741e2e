import { readdirSync, readFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { build, transform } from 'esbuild'
import { CHECKOUT } from './claude.ts'

const PACKAGED_DIRECTORIES = ['commands', 'docs', 'skills', 'types']
const PACKAGED_FILES = ['.claude-plugin/plugin.json', '.claude-plugin/icon.png', 'README.md', 'CHANGELOG.md', 'LICENSE']

function listFiles(...directories: string[]): string[] {
  return directories
    .flatMap(directory => readdirSync(join(CHECKOUT, directory), { recursive: true, withFileTypes: true }))
    .filter(entry => entry.isFile())
    .map(entry => relative(CHECKOUT, join(entry.parentPath, entry.name)).replaceAll('\\', '/'))
}

/** Matches the specifier in `from "./effects/turns.ts"`, and captures its path without the extension. */
const RELATIVE_IMPORT_PATTERN = /(?<= from ")\.\/([^"]*)\.tsx?(?=")/g

/**
 * Claude Code handles no input while it scans a module, so the bundle is also split at these files to keep chunks
 * small.
 */
const EXTRA_ENTRY_POINTS = `core/ships/attempts.ts core/ships/output-patterns.ts core/ships/detect.ts packages/commonjs.js core/rules/parse.ts core/rules/normalize.ts
  core/cursor/threads.ts storage/project/project.ts lib/secrets.ts state/root.ts effects/sync.ts effects/prompt-context.ts commands/journal.ts`
/**
 * Matches `import"./chunk.js";`. These impose an unneeded order, and make Claude Code scan many chunks without
 * yielding.
 */
const BARE_IMPORT_PATTERN = /import"[^"]+";/g

/**
 * Returns the mod as minified modules, which Claude Code loads faster than the source, and the paths of the
 * package files in them. Claude Code analyzes the source text of `register`, so that file only has its types
 * stripped.
 */
async function bundleMod(): Promise<{ modules: Record<string, Uint8Array>; packageFiles: string[] }> {
  const { code } = await transform(readFileSync(join(CHECKOUT, 'hooks/register.ts')), { loader: 'ts' })
  const { outputFiles, metafile } = await build({
    absWorkingDir: CHECKOUT,
    entryPoints: [...(code.match(RELATIVE_IMPORT_PATTERN) ?? []), ...EXTRA_ENTRY_POINTS.split(/\s+/)].map(
      path => `hooks/${path}`,
    ),
    outdir: 'hooks',
    outbase: 'hooks',
    splitting: true,
    bundle: true,
    minify: true,
    format: 'esm',
    charset: 'utf8',
    write: false,
    metafile: true,
    logLevel: 'error',
    plugins: [
      {
        name: 'import CommonJS packages directly',
        setup: ({ onLoad }) =>
          onLoad({ filter: /packages[\\/]commonjs\.js$/ }, () => ({
            contents: `export { default as picomatch } from 'picomatch/lib/picomatch.js'
              export { default as parseShellWords } from 'shell-quote/parse.js'`,
          })),
      },
    ],
  })
  const packageFiles = Object.keys(metafile.inputs).filter(path => path.startsWith('node_modules/'))
  const bundledModules = outputFiles.map(({ path, text }) => [
    relative(CHECKOUT, path).replaceAll('\\', '/'),
    Buffer.from(text.replace(BARE_IMPORT_PATTERN, '')),
  ])
  const register = Buffer.from(code.replace(RELATIVE_IMPORT_PATTERN, './$1.js'))
  return { modules: { ...Object.fromEntries(bundledModules), 'hooks/register.js': register }, packageFiles }
}

const readFiles = (files: string[]) => Object.fromEntries(files.map(file => [file, readFileSync(join(CHECKOUT, file))]))

/** Returns the contents of the self-contained zip's files, by path, including each bundled package's licence. */
export async function buildPackageFiles(): Promise<Record<string, Uint8Array>> {
  const { modules, packageFiles } = await bundleMod()
  const licences = [...new Set(packageFiles.map(path => path.split('/').slice(0, 2).join('/')))].flatMap(directory =>
    readdirSync(join(CHECKOUT, directory)).flatMap(name => (/^licen[cs]e/i.test(name) ? `${directory}/${name}` : [])),
  )
  return {
    ...readFiles([...PACKAGED_FILES, ...listFiles(...PACKAGED_DIRECTORIES), ...licences]),
    'hooks/hooks.json': Buffer.from('{ "modules": ["./register.js"] }\n'),
    ...modules,
  }
}

/** Like `buildPackageFiles`, but with the source and the package files that it imports instead of the bundle. */
export async function collectSourceFiles(): Promise<Record<string, Uint8Array>> {
  return readFiles([
    ...PACKAGED_FILES,
    ...listFiles(...PACKAGED_DIRECTORIES, 'hooks'),
    ...(await bundleMod()).packageFiles,
  ])
}
