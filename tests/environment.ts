// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.
import { mock } from 'claude-code/testing'

export const MINUTE_MS = 60_000
export const HOUR_MS = 60 * MINUTE_MS

/** Starts the mod on the host's engine, with an in-memory file system and a mock clock set to `now`. */
export async function startTestEnvironment(
  $,
  on,
  { now = new Date(2027, 0, 4, 9).getTime(), root = '/shop', version = '2.1.361' } = {},
) {
  const clock = mock.clock(on, { now })
  mock.env(on, { HOME: '/home' })
  mock.session(on)
  const testEnv = { clock, files: new Map(), shownLines: [], tokens: 20_000, toolResult: undefined, writeCount: 0 }
  const notFoundResult = { deny: 'ENOENT' }
  const listDescendants = path => [...testEnv.files.keys()].filter(file => file.startsWith(`${path}/`))
  const stubCall = (eventName, getValue) => on(eventName, (_, event) => ({ value: getValue(event) }))
  const writeFile = (path, text) =>
    testEnv.files.set(path, { text, version: ++testEnv.writeCount, mtimeMs: clock.now() })
  const getFileStat = path => {
    const file = testEnv.files.get(path)
    const size = file ? new TextEncoder().encode(file.text).length : 0
    return { kind: file ? 'file' : 'dir', size, mtimeMs: file?.mtimeMs ?? 0, isLink: false }
  }
  const hasPath = path => testEnv.files.has(path) || listDescendants(path).length > 0

  on('fs.stat', (_, { path }) =>
    hasPath(path)
      ? { value: { ...getFileStat(path), realPath: path, version: testEnv.files.get(path)?.version } }
      : notFoundResult,
  )
  on('fs.read', (_, { path }) => (testEnv.files.has(path) ? { value: testEnv.files.get(path).text } : notFoundResult))
  stubCall('fs.list', ({ path }) =>
    [...new Set(listDescendants(path).map(file => file.slice(path.length + 1).split('/')[0]))].map(name => ({
      name,
      ...getFileStat(`${path}/${name}`),
    })),
  )
  stubCall('fs.write', ({ path, text, ifVersion }) => {
    const isSet = ifVersion === undefined || ifVersion === (testEnv.files.get(path)?.version ?? 0)
    if (isSet) writeFile(path, text)
    return ifVersion === undefined ? undefined : { isSet, version: testEnv.writeCount }
  })
  stubCall('fs.ancestors', () => [])
  stubCall('fs.remove', ({ path }) => void testEnv.files.delete(path))
  stubCall('fs.rename', ({ from, to }) => {
    testEnv.files.set(to, testEnv.files.get(from))
    testEnv.files.delete(from)
  })
  stubCall('session.version', () => ({ version }))
  stubCall('session.root', () => root)
  stubCall('session.cwd', () => root)
  stubCall('session.id', () => 'one')
  stubCall('session.messages', () => [])
  stubCall('session.info', () => ({ transcriptPath: '/home' }))
  stubCall('session.redact', ({ text }) => text)
  stubCall('session.waitUntil', () => undefined)
  stubCall('session.usage', () => ({
    startedAt: now,
    rateLimits: [],
    context: { tokens: testEnv.tokens, window: 200_000 },
    promptCache: testEnv.cache,
  }))
  stubCall('command.register', ({ name }) => ({ command: name }))
  stubCall('ui.log', ({ text }) => void testEnv.shownLines.push(text))
  stubCall('ui.panes', () => [])
  stubCall('ui.open', () => ({ isPlaced: true }))
  on('vcs.detect', () => null)
  on('session.start', (_, event) => ({ cwd: event.cwd }))
  on('prompt.submit', (_, event) => ({ text: event.text, context: event.context }))
  on('turn.start', (_, event) => ({ turnId: event.turnId }))
  on('turn.complete', (_, event) => ({ text: event.answer }))
  on('tool.call', () => testEnv.toolResult)
  on('ui.render', ($, event) => $.ui.resolve(event).Box({}))

  await $.session.start({ cwd: root, surface: 'terminal', isInteractive: true })
  await clock.settle()

  const callTool = async (input, result) => {
    testEnv.toolResult = result
    await $.tool.call(input)
    await clock.settle()
  }
  const runCommand = async line => {
    const [name, ...args] = line.slice(1).split(' ')
    return (await $.command.run({ command: name, args: args.join(' ') })).text
  }
  const mountComponent = (component, surface, props, requestId) =>
    $.ui.mount({
      plugin: 'nowband',
      surface,
      component,
      requestId,
      props: { bodyColumns: 100, scroll: { offset: 0, bodyRows: 20 }, view: {}, ...props },
    })
  const mountBand = (surface = 'terminal', props = {}) =>
    mountComponent('AbovePrompt', surface, {
      hasSurvey: false,
      isCollapsed: false,
      isWorking: false,
      maxRows: 5,
      ...props,
    })

  return Object.assign(testEnv, {
    runCommand,
    mountBand,
    mountBoard: surface =>
      mountComponent('Pane', surface, { title: 'nowband', isFocused: true, placement: 'inline' }, 'nowband-board'),
    runJsonCommand: async name => JSON.parse(await runCommand(`${name} --json`)),
    editFile: path =>
      callTool(
        { tool: 'Write', file_path: path.includes(':') ? path : `${root}/${path}`, content: '' },
        { result: {} },
      ),
    runShellCommand: (command, isSuccessful = true) =>
      callTool(
        { tool: 'Bash', command },
        isSuccessful ? { result: { stdout: '', stderr: '' } } : { isError: true, result: 'Error', text: 'Exit code 1' },
      ),
    /** Submits the prompt `text`, starts a turn, awaits `performWork` and completes the turn. */
    async runTurn(performWork = async () => {}, text = 'go') {
      await $.prompt.submit({ text, origin: { kind: 'composer' }, wait: false })
      const message = { type: 'user', role: 'user', content: [{ type: 'text', text }] }
      await $.session.append({
        door: 'prompt',
        origin: { kind: 'composer' },
        message,
        uuid: `message-${++testEnv.writeCount}`,
      })
      await $.turn.start({ text, turnId: 't' })
      await clock.settle()
      await performWork()
      await $.turn.complete({ answer: 'Done.', durationMs: 1, isAborted: false, turnId: 't', reason: 'answer' })
      await clock.settle()
    },
    async readBandText(surface, props) {
      const ui = await mountBand(surface, props)
      const texts = (await ui.findAll({ type: 'Text' })).map(({ text }) => text)
      await ui.unmount()
      return texts.join('')
    },
  })
}
