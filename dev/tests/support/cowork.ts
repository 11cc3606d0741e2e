import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { CHECKOUT } from './claude.ts'

/**
 * The package is also loaded in users' terminals. There the shell exits at once, so Node need not start or be
 * installed.
 */
const HOOK_COMMAND =
  'case "$NOWBAND_MOD,$NDZ_SURFACE,$CLAUDE_CODE_ENTRYPOINT" in ,cowork,*|,,remote_cowork) exec node "$CLAUDE_PLUGIN_ROOT/hook.cjs";; esac'
/** Has no `name`, because a named skill would shadow the mod's `/handoff`. */
const SKILL_FRONT_MATTER = `---
description: Writes a handoff note to NOTES.md. Use it only when nowband or the user asks for a handoff
argument-hint: "[focus]"
---`

const readCheckoutFile = (path: string): Buffer => readFileSync(join(CHECKOUT, path))

/**
 * Bundles `cowork/hook.ts`. The hook uses no npm package, so packages are tree-shaken even if a shared module
 * imports them. Throws if any package code remains.
 */
async function bundleHook(): Promise<Uint8Array> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: CHECKOUT,
    entryPoints: ['cowork/hook.ts'],
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    target: 'node18',
    format: 'cjs',
    logLevel: 'error',
    plugins: [
      {
        name: 'no side effects',
        setup: ({ onResolve }) =>
          onResolve({ filter: /\.[jt]s$/ }, ({ resolveDir, path }) => ({
            path: join(resolveDir, path),
            sideEffects: false,
          })),
      },
    ],
  })
  const inputs = Object.entries(Object.values(metafile.outputs)[0]?.inputs ?? {})
  const packageInputs = inputs.filter(([path, { bytesInOutput }]) => path.includes('node_modules') && bytesInOutput > 0)
  if (packageInputs.length > 0 || !outputFiles[0])
    throw new Error(`The Cowork hook would need the licences of ${packageInputs.map(([path]) => path)}`)
  return outputFiles[0].contents
}

/** Returns the contents of the Cowork package's files, by path. */
export async function buildCoworkFiles(): Promise<Record<string, Uint8Array>> {
  const { version, author, license } = JSON.parse(String(readCheckoutFile('.claude-plugin/plugin.json')))
  const description = "nowband's automatic handoff, for Cowork"
  const serializeJson = (value: object) => Buffer.from(`${JSON.stringify(value, null, 2)}\n`)
  const hooks = [{ type: 'command', command: HOOK_COMMAND, timeout: 10 }]
  const events = {
    SessionStart: [{ hooks }],
    UserPromptSubmit: [{ hooks }],
    PreToolUse: [{ matcher: 'Skill', hooks }],
    Stop: [{ hooks }],
  }
  return {
    '.claude-plugin/plugin.json': serializeJson({ name: 'nowband-cowork', version, description, author, license }),
    'hooks/hooks.json': serializeJson({ hooks: events }),
    'hook.cjs': await bundleHook(),
    'skills/handoff/SKILL.md': Buffer.from(
      String(readCheckoutFile('skills/handoff/SKILL.md')).replace(/^---[\s\S]*?---/, SKILL_FRONT_MATTER),
    ),
    'commands/limit.md': readCheckoutFile('cowork/limit.md'),
    'README.md': readCheckoutFile('docs/cowork.md'),
    LICENSE: readCheckoutFile('LICENSE'),
  }
}
