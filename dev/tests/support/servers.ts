import { execFileSync, spawn } from 'node:child_process'
import { cpSync, existsSync, readFileSync } from 'node:fs'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { CHECKOUT } from './claude.ts'
import type { TestEnvironment } from './environment.ts'

type LocalServer = { url: string; close(): void }

async function startServer(listener: RequestListener): Promise<LocalServer> {
  const server = createServer(listener)
  await new Promise<void>(resolve => server.listen(0, '127.0.0.1', resolve))
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  }
}

function copyCheckout(directory: string): void {
  const files = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: CHECKOUT,
    encoding: 'utf8',
  })
  for (const file of files.split('\0').filter(name => name && existsSync(join(CHECKOUT, name))))
    cpSync(join(CHECKOUT, file), join(directory, file))
}

/**
 * Commits the files that `writeFiles` creates, by default this checkout's, to the repository that `serveGit`
 * serves.
 */
export function publishCommit(testEnv: TestEnvironment, writeFiles: (directory: string) => void = copyCheckout): void {
  const source = join(testEnv.base, 'served', 'nowband.git')
  if (existsSync(source)) testEnv.git('-C', source, 'rm', '-rq', '.')
  writeFiles(source)
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    ['commit', '-qm', 'nowband'],
  ])
    testEnv.git('-C', source, ...args)
}

/** Serves the commits of `publishCommit` through `git http-backend`. */
export async function serveGit(testEnv: TestEnvironment): Promise<LocalServer> {
  const server = await startServer(async (request, response) => {
    const [path, query = ''] = (request.url ?? '').split('?')
    const env = {
      ...testEnv.variables,
      GIT_PROJECT_ROOT: join(testEnv.base, 'served'),
      GIT_HTTP_EXPORT_ALL: '1',
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    }
    const backend = spawn('git', ['http-backend'], { env })
    request.pipe(backend.stdin)
    const reply = await buffer(backend.stdout)
    const headerEndIndex = reply.indexOf('\r\n\r\n')
    const headers = Object.fromEntries(
      reply
        .subarray(0, headerEndIndex)
        .toString()
        .split('\r\n')
        .map(line => line.split(': ')),
    )
    response.writeHead(Number.parseInt(headers.Status ?? '200', 10), headers).end(reply.subarray(headerEndIndex + 4))
  })
  return { ...server, url: `${server.url}/nowband.git` }
}

/**
 * Serves an npm registry with only the runtime packages. The tarballs come from npm's cache, so that they match
 * the lockfile's hashes.
 */
export async function serveRegistry(testEnv: TestEnvironment): Promise<LocalServer> {
  const { dependencies } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8')) as {
    dependencies: Record<string, string>
  }
  const packageSpecs = Object.entries(dependencies).map(([name, version]) => `${name}@${version}`)
  execFileSync('npm', ['pack', '--silent', '--prefer-offline', ...packageSpecs], { cwd: testEnv.base })
  const server: LocalServer = await startServer((request, response) => {
    const [, name = '', , tarball] = (request.url ?? '').split('/')
    const version = dependencies[name]
    const file = `${name}-${version}.tgz`
    if (!version) return void response.writeHead(404).end('{}')
    if (tarball) return void response.end(readFileSync(join(testEnv.base, file)))
    const versions = { [version]: { name, version, dist: { tarball: `${server.url}/${name}/-/${file}` } } }
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ name, 'dist-tags': { latest: version }, versions }))
  })
  return server
}
