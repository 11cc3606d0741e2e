// A scripted use of the plugin that populates every stored key and every `--json` key.
import assert from 'node:assert/strict'
import { SimulatedMachine, SimulatedRepository } from './simulated-machine.ts'
import { type SessionOptions, SimulatedSession, type Transcript } from './simulated-session.ts'

export type ScenarioResult = {
  machine: SimulatedMachine
  /** The inputs and outputs of each part of the scenario, by the part's name. */
  traces: Record<string, string[]>
  /** The conversations that a later test can resume, by project name. */
  transcripts: Record<string, Transcript>
}
type StartSession = (options: SessionOptions) => Promise<SimulatedSession>

export const SHOP_ROOT = '/projects/shop'
export const BLOG_ROOT = '/projects/blog'
export const PAUSED_ROOT = '/projects/paused'
export const CRASHED_ROOT = '/projects/crashed'
export const DAY_MS = 86_400_000

const FAILING_TEST_OUTPUT =
  'FAIL src/client.test.ts\n  ● retries on 429\n\nError: expected 3 calls\nTests: 1 failed, 4 passed, 5 total'
const PASSING_TEST_OUTPUT = 'Tests: 5 passed, 5 total'
const LONG_ANSWER = `${'The client now retries after a 429 response. '.repeat(10)}Shall I add jitter next?`
const HANDOFF_NOTE = `## Done this session
- add backoff

## Decisions and why
- Exponential backoff, because the server limits bursts.

## Dead ends
- A fixed delay overloaded the server.

## Next steps
1. Add jitter to the backoff.
2. Run the retry tests.

## Open questions for the user
- Is five attempts enough?

## Standing instructions
- [1] first
- [2] second

## Worth keeping
- The sandbox allows ten requests a second.
`

/** Project `shop`, day 1: the desk, rules, every kind of tool call and ship, and a compaction. */
async function runFirstDay(startSession: StartSession, machine: SimulatedMachine): Promise<void> {
  const repository = new SimulatedRepository(machine, SHOP_ROOT).initialize()
  await (await startSession({ root: SHOP_ROOT, isInteractive: false })).exit()
  const session = await startSession({ root: SHOP_ROOT })
  await session.listTools()
  await session.runCommands('/now --json', '/now all --json', '/drift --json', '/ndz --json', '/now')
  await session.runTurn('This prompt is erased.', () => session.editFile('src/erased.ts'))
  await session.runCommands(
    ...['/now forget', '/now forget yes', '/drift reset', '/ndz limit 130k', '/journal share'],
    ...['/now note a note without a thread', '/now start Prototype', '/now next sketch the API'],
    ...['/now note finding: the prototype is slow', '/now done', '/now finish'],
    ...['/now start Checkout retries', '/now next write the test', '/now then add backoff', '/now then update docs'],
    ...['/now done', '/now queue Coupons', '/now queue Refunds', '/now note blocker: the sandbox is down'],
    ...['/quick footer typo', '/quick header margin', '/quick link color', '/quick missing alt text'],
    ...['/idea cache prices', '/idea dark mode', '/idea gift cards', '/idea wish lists'],
    ...['/now move ideas 2 park', '/now move ideas gift roadmap', '/now move ideas wish drop'],
    ...['/roadmap ship version 2', '/roadmap later a mobile app', '/decide Use exponential backoff'],
    ...['/rule never push to main', '/rule run the tests before you commit', '/rule keep the schema stable'],
    ...['/rule guard 3 db/migrations, *.sql', '/rule be careful with infrastructure'],
    ...['/rule guard 4 ask terraform apply', '/now start', '/now strat x'],
  )
  await session.runTurn(
    'Never log card numbers. Always use British spelling. Keep functions short. Add retries to the client.',
    async () => {
      machine.writeFile(`${SHOP_ROOT}/src/config.ts`, '')
      await session.callTool('Read', { file_path: `${SHOP_ROOT}/src/config.ts` })
      await session.callTool('ExitPlanMode', { planFilePath: '/home/user/.claude/plans/retries.md' })
      await session.editFile('db/migrations/001.sql')
      await session.runShell('terraform apply')
      await session.editFile('src/client.ts')
      await session.runShell('git commit -am "Untested"')
      for (let attempt = 0; attempt < 4; attempt++) {
        await session.runShell('npm test', FAILING_TEST_OUTPUT, 1)
        await session.editFile('src/client.ts')
      }
      await session.editFile('README.md')
      await session.runShell('npx tsc --noEmit', "src/client.ts(3,1): error TS2304: Cannot find name 'delay'.", 2)
      await session.runShell('git push origin main')
      await session.runShell('git push origin main')
    },
    LONG_ANSWER,
  )
  await session.runTurn('yes', async () => {
    await session.runShell('npm test', PASSING_TEST_OUTPUT)
    await session.runShell('git commit -am "Retry"', () => `[main ${repository.createCommit('Retry')}] Retry`)
    await session.runShell(
      'git commit --amend -m "Retry on 429"',
      () => `[main ${repository.createCommit('Retry on 429', 'commit (amend)')}] Retry on 429`,
    )
    await session.runShell(
      'git commit -am "Log retries"',
      () => `[main ${repository.createCommit('Log retries')}] Log retries`,
    )
    await session.runShell('git switch -c retries', () => {
      repository.switchBranch('retries')
      return "Switched to a new branch 'retries'"
    })
    await session.runShell(
      'git push origin retries',
      'To example.com:shop.git\n * [new branch]      retries -> retries',
    )
    await session.runShell('gh pr create --fill', 'https://github.com/example/shop/pull/7')
    await session.runShell('npm publish', 'npm error code E403', 1)
    await session.runShell('npm publish', '+ shop@1.0.0')
    await session.runShell('fly deploy', 'Visit your newly deployed app at https://shop.example.com/')
  })
  await session.runCommands('/shipped', '/drift', '/drift --json')
  await session.compact('A summary.\n\n## Standing instructions\n- [1] Never\n- [2] Always\n- [3] Keep')
  await session.runTurn('We should also add a circuit breaker later.', async () => {
    await session.callTool('desk', { action: 'note', text: 'dead end: a fixed delay' })
    await session.callTool('desk', { action: 'tick', list: 'quick', item: 'no such item' })
    await session.callTool('desk', { action: 'read' })
    await session.callTool('recall', { query: 'backoff' })
    await session.editFile('src/jitter.ts')
    await session.runShell('npm test', FAILING_TEST_OUTPUT, 1)
    await session.editFile('src/jitter.ts')
    await session.runShell('python scripts/seed.py --all', 'python: command not found', 127)
    await session.runShell('python3 scripts/seed.py --all', 'Seeded.')
  })
  await session.runCommands('/rule', '/rule drop 7')
  session.traceState()
  await session.runCommand('/handoff the backoff')
  session.forkReply = HANDOFF_NOTE
  await session.runCommand('/handoff the backoff')
  await session.runTurn('Continue with the jitter.')
  session.traceState()
  await session.exit()
}

/** Project `shop`, day 2: a pickup, the prompt commands, a rewind, the context limit and every report. */
async function runSecondDay(startSession: StartSession, machine: SimulatedMachine): Promise<Transcript> {
  machine.nowMs += DAY_MS
  const headlessSession = await startSession({
    root: SHOP_ROOT,
    isInteractive: false,
    options: { journalSummaries: true },
  })
  await headlessSession.runTurn('List the open pull requests.')
  await headlessSession.exit()

  const session = await startSession({ root: SHOP_ROOT })
  await session.runCommands('/now', '/now resume')
  await session.runTurn('Pick up the retries.', () => session.editFile('docs/retries.md'))
  await session.runTurn('/nowband:harvest', () =>
    session.callTool('desk', { action: 'idea', text: 'add a circuit breaker', from: '2027-01-04' }),
  )
  for (const name of ['init', 'regroup', 'wrap', 'triage', 'sweep', 'orchestrate the jitter', 'handoff'])
    await session.runTurn(`/nowband:${name}`)
  const checkpoint = structuredClone(session.transcript)
  session.forkReply = HANDOFF_NOTE
  await session.runTurn('Try a token bucket.')
  await session.runCommand('/ndz save')
  await session.rewind(checkpoint)
  await session.runTurn('Use full jitter.', undefined, LONG_ANSWER)
  await session.runCommand('/ndz fresh')
  await session.runTurn('Cap the delay at a minute.', () =>
    session.callTool('AskUserQuestion', {}, () => ({ result: { response: 'Sixty seconds exactly.' } })),
  )
  await session.runCommands('/rule', '/rule drop 6')
  session.contextTokens = 140_000
  await session.runTurn('Document the cap.')
  await session.runCommands(
    ...['/now', '/now --json', '/now check', '/now brief', '/now note', '/now list steps', '/now list queue'],
    ...['/now list quick', '/now list later', '/idea', '/roadmap', '/decide', '/drift', '/drift --json', '/drift goal'],
    ...['/ndz', '/ndz --json', '/ndz note', '/ndz limit', '/journal', '/journal yesterday', '/journal standup'],
    ...[
      '/recall prototype',
      '/now help',
      '/now help all',
      '/idea an idea to undo',
      '/now undo',
      '/now then measure it',
    ],
  )
  session.traceState()
  await session.exit()

  const lastSession = await startSession({ root: SHOP_ROOT, isInteractive: false })
  await lastSession.runTurn('Count the lines of code.')
  await lastSession.exit()
  return session.transcript
}

/** Project `blog`: the desk and notes in the repository, imported files, and the journal and drift switched off. */
async function runRepositoryDesk(startSession: StartSession, machine: SimulatedMachine): Promise<Transcript> {
  new SimulatedRepository(machine, BLOG_ROOT).initialize()
  machine.writeFile(`${BLOG_ROOT}/.claude/journal.json`, '{"per_user":true}')
  machine.writeFile(`${BLOG_ROOT}/.claude/nowband.json`, '{"shipCommands":"./ship.sh=deploy","churnEdits":"many"}')
  machine.writeFile(`${BLOG_ROOT}/.claude/memory/context.md`, '## Current task\nFeeds\n\n## Next steps\n- add Atom\n')
  machine.writeFile(`${BLOG_ROOT}/.claude/memory/scratchpad.md`, '## Findings\n- feeds are cached\n')
  const session = await startSession({ root: BLOG_ROOT, options: { notes: 'repo' } })
  await session.runCommands('/journal share', '/idea comments', '/now queue Search', '/now init', '/decide Use Atom')
  await session.runTurn('Never edit old posts. Write short titles. Publish the feed.', () =>
    session.runShell('./ship.sh', 'Shipped.'),
  )
  session.forkReply = HANDOFF_NOTE
  await session.runCommands('/ndz save', '/journal user dana', '/journal off', '/drift off')
  await session.runTurn('This prompt is not recorded.', async () => {
    await session.editFile('src/feed.ts')
    await session.runShell('npm test', FAILING_TEST_OUTPUT, 1)
  })
  await session.runCommands('/now --json', '/drift --json', '/ndz --json')
  session.traceState()
  await session.exit()
  return session.transcript
}

/** Project `paused`: not a repository, with a prompt history over its budgets and every switch set. */
async function runPlainDirectory(startSession: StartSession, machine: SimulatedMachine): Promise<Transcript> {
  machine.writeFile(`${PAUSED_ROOT}/draft.txt`, 'A draft.\n')
  const session = await startSession({ root: PAUSED_ROOT })
  await session.runCommands('/now start Draft', '/journal share', '/journal off', '/drift off')
  for (let index = 1; index <= 20; index++) await session.runTurn(`Rule ${index} is ${'very '.repeat(90)}strict.`)
  await session.compact('A summary.\n\n## Standing instructions\n- [1-20] all')
  // Until the model answers, the stored message also has its id.
  await session.runTurn('Go on.', async () => {
    await session.runCommand('/rule drop 1')
    session.traceState()
  })
  session.traceState()
  await session.runCommands('/now off', '/now all', '/now all --json')
  await session.exit()
  return session.transcript
}

/** Project `crashed`: a rewound note, reminders, an automatic handoff, and a crash between two writes of one change. */
async function runInterruptedWrite(startSession: StartSession, machine: SimulatedMachine): Promise<void> {
  new SimulatedRepository(machine, CRASHED_ROOT).initialize()
  const rewoundSession = await startSession({ root: CRASHED_ROOT })
  await rewoundSession.runTurn('Find the file.')
  const checkpoint = structuredClone(rewoundSession.transcript)
  await rewoundSession.runTurn('Open the file.')
  rewoundSession.forkReply = '## Next steps\n1. Detect the encoding.'
  await rewoundSession.runCommand('/ndz save')
  await rewoundSession.rewind(checkpoint)
  await rewoundSession.runCommand('/ndz fresh')
  await rewoundSession.runTurn('Check the encoding.')
  await rewoundSession.exit()

  const session = await startSession({ root: CRASHED_ROOT, options: { atLimit: 'continue', remindEvery: 1 } })
  await session.runCommands('/now start Import', '/now note saved before the crash', '/quick rename a column')
  await session.runTurn('Parse the file.')
  await session.runCommands('/now next validate the rows', '/rule never force-push')
  session.forkReply = '## Next steps\n1. Validate the rows.\n\n## Standing instructions\nnone'
  await session.runTurn('Read the header.')
  session.contextTokens = 140_000
  await session.runTurn('Read the rows.')
  await session.runCommand('/quick')
  machine.blockedPathSuffix = '/scratch/open.json'
  await assert.rejects(session.runCommand('/now note interrupted by the crash'), /did not settle/)
  machine.blockedPathSuffix = undefined
}

export async function runGoldenScenario(): Promise<ScenarioResult> {
  const machine = new SimulatedMachine()
  const traces: ScenarioResult['traces'] = {}
  const createStarter = (name: string): StartSession => {
    const trace: string[] = []
    traces[name] = trace
    return options => new SimulatedSession(machine, trace, options).start()
  }
  await runFirstDay(createStarter('first-day'), machine)
  const transcripts = {
    shop: await runSecondDay(createStarter('second-day'), machine),
    blog: await runRepositoryDesk(createStarter('repository-desk'), machine),
    paused: await runPlainDirectory(createStarter('plain-directory'), machine),
  }
  await runInterruptedWrite(createStarter('interrupted-write'), machine)
  return { machine, traces, transcripts }
}
