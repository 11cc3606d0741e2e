import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

export type LaunchOptions = { binary: string; args: string[]; cwd: string; env: Record<string, string> }

export const CHECKOUT = join(import.meta.dirname, '../../..')
export const FAKE_API_KEY = 'made-up-key-for-the-scripted-model'

/** Returns the executable of the pinned Claude Code, or of the oldest one that nowband supports. */
export function getClaudeBinary(version: 'pinned' | 'oldest' = 'pinned'): string {
  const packageName = version === 'pinned' ? '@anthropic-ai/claude-code' : 'claude-code-oldest'
  const wrapperManifest = createRequire(import.meta.url).resolve(`${packageName}/package.json`)
  const platformManifest = `@anthropic-ai/claude-code-${process.platform}-${process.arch}/package.json`
  const directory = dirname(createRequire(wrapperManifest).resolve(platformManifest))
  return join(directory, process.platform === 'win32' ? 'claude.exe' : 'claude')
}

/**
 * A time zone in which it is about noon, so that no test crosses midnight. `Etc/GMT` offsets are positive
 * westward.
 */
export const TIME_ZONE = `Etc/GMT${new Intl.NumberFormat('en', { signDisplay: 'always' }).format(new Date().getUTCHours() - 12)}`

/**
 * Returns the host's entire environment. It inherits none of the caller's account, settings or network
 * configuration.
 */
export function createIsolatedVariables(home: string, modelUrl: string): Record<string, string> {
  return {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    TERM: 'xterm-256color',
    LANG: 'C.UTF-8',
    TZ: TIME_ZONE,
    HOME: home,
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: FAKE_API_KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
    npm_config_update_notifier: 'false',
  }
}
