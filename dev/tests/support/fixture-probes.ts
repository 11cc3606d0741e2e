// Sessions that open the `format-2-full` fixture and make its stored values observable.
import { formatFiles, type loadFixture } from './golden-files.ts'
import { BLOG_ROOT, CRASHED_ROOT, DAY_MS, PAUSED_ROOT, SHOP_ROOT } from './golden-scenario.ts'
import { RECORDS_DIRECTORY, SimulatedRepository } from './simulated-machine.ts'
import { type SessionOptions, SimulatedSession } from './simulated-session.ts'

type Fixture = ReturnType<typeof loadFixture>
type ProbeContext = Fixture & { startSession(options: SessionOptions): Promise<SimulatedSession> }
export type Probe = {
  name: string
  run(context: ProbeContext): Promise<void>
  /** Stored values that the output must contain, whatever the snapshot says. */
  expectedTexts: string[]
}

const EMPTY_SUMMARY = 'A summary.'
/** Matches `…/shop-e90ec126c3/index/session-<id>`, in the projects that record prompts. */
const SESSION_INDEX_PATTERN = /\/(?<project>shop|crashed)-\w+\/index\/session-(?<sessionId>.+)/
const RESTART_DELAY_MS = 2 * 3_600_000
const MAX_UNDO_COUNT = 20

/**
 * Later log records supersede some fields of earlier ones. This probe removes the records of `shop` that follow the
 * first one containing `marker`, and resumes that record's session.
 */
function createLogPrefixProbe(name: string, marker: string, expectedTexts: string[]): Probe {
  return {
    name,
    expectedTexts,
    async run({ startSession, machine }) {
      const logPaths = machine.listPaths(`${RECORDS_DIRECTORY}/shop-`).filter(path => path.endsWith('.jsonl'))
      const readLines = (path: string) => machine.readFile(path)?.match(/.+\n/g) ?? []
      const lastLine = logPaths.flatMap(readLines).find(line => line.includes(marker))
      if (!lastLine) throw new Error(`No log record contains ${marker}.`)
      const { at: cutoffMs, session: sessionId } = JSON.parse(lastLine)
      for (const path of logPaths)
        machine.writeFile(
          path,
          readLines(path)
            .filter(line => JSON.parse(line).at <= cutoffMs)
            .join(''),
        )
      machine.nowMs = cutoffMs + RESTART_DELAY_MS
      const session = await startSession({ root: SHOP_ROOT, transcript: { sessionId, messageIds: [], state: {} } })
      await session.runCommand('/now')
      await session.runTurn('Go on.', () => session.runShell('git commit -am "Untested"'))
    },
  }
}

export const PROBES: Probe[] = [
  createLogPrefixProbe('log-until-go-ahead', '"request":', ['and then: yes']),
  createLogPrefixProbe('log-until-handoff', 'circuit breaker', ['plans/retries.md', 'python3 scripts/seed.py']),
  createLogPrefixProbe('log-until-rewound-note', '"wasRewound":', ['has since rewound']),
  {
    name: 'new-session',
    expectedTexts: ['Checkout retries', 'blocker: the sandbox is down', 'Stops changes to db/migrations', '130000'],
    async run({ startSession }) {
      const session = await startSession({ root: SHOP_ROOT })
      await session.runCommands(
        ...['/now', '/now --json', '/now all --json', '/now note', '/idea', '/roadmap', '/decide', '/rule'],
        ...['/drift', '/drift --json', '/ndz --json', '/ndz note', '/journal', '/journal yesterday'],
        ...['/journal standup', '/recall prototype', '/shipped', '/now doctor', '/now resume'],
      )
      await session.runTurn('Go on.', async () => {
        await session.editFile('schema.sql')
        await session.runShell('terraform apply')
        await session.runShell('git commit -am "Untested"')
      })
      await session.runTurn('/nowband:harvest')
      await session.runCommands('/now note a new note', '/rule a new rule')
      await session.exit()
    },
  },
  {
    name: 'undo',
    expectedTexts: ['There is nothing to undo.'],
    async run({ startSession }) {
      const session = await startSession({ root: SHOP_ROOT })
      for (let index = 0; index <= MAX_UNDO_COUNT; index++) await session.runCommand('/now undo')
    },
  },
  {
    name: 'resume-and-fork',
    expectedTexts: ['Never log card numbers.', 'Sixty seconds exactly.', 'python3 scripts/seed.py'],
    async run({ startSession, transcripts }) {
      for (const sessionId of ['forked-session', transcripts.shop?.sessionId ?? '']) {
        const transcript = { state: transcripts.shop?.state ?? {}, messageIds: [], sessionId }
        const session = await startSession({ root: SHOP_ROOT, transcript })
        await session.runTurn('Go on.')
        await session.compact(EMPTY_SUMMARY)
        session.traceState()
        await session.exit()
      }
    },
  },
  {
    name: 'resume-from-log',
    expectedTexts: ['Always use British spelling.', 'src/jitter.ts'],
    async run({ startSession, machine }) {
      for (const path of machine.listPaths(RECORDS_DIRECTORY)) {
        const { project, sessionId } = SESSION_INDEX_PATTERN.exec(path)?.groups ?? {}
        if (!sessionId) continue
        const transcript = { sessionId, messageIds: [], state: {} }
        const session = await startSession({ root: `/projects/${project}`, transcript })
        await session.runTurn('Go on.')
        await session.compact(EMPTY_SUMMARY)
        await session.runTurn('Go on again.')
      }
    },
  },
  {
    name: 'rebuilt-journal',
    expectedTexts: ['Summarized the turn.', 'Add retries to the client.'],
    async run({ startSession, machine }) {
      for (const path of machine.listPaths(RECORDS_DIRECTORY))
        if (path.includes('/journal/')) machine.files.delete(path)
      const session = await startSession({ root: SHOP_ROOT })
      await session.runCommands('/journal', '/journal yesterday')
    },
  },
  {
    name: 'days-later',
    expectedTexts: ['The tests have not been seen to pass'],
    async run({ startSession, machine }) {
      machine.nowMs += 3 * DAY_MS
      const session = await startSession({ root: SHOP_ROOT })
      await session.runCommand('/now')
      await session.runTurn('Commit it.', () => session.runShell('git commit -am "Untested"'))
    },
  },
  {
    name: 'merged-branch',
    expectedTexts: ['Add jitter to the backoff.'],
    async run({ startSession, machine }) {
      const repository = new SimulatedRepository(machine, SHOP_ROOT)
      repository.createCommit('Add backoff')
      machine.writeFile(`${SHOP_ROOT}/.git/refs/heads/main`, repository.revision)
      repository.switchBranch('main')
      machine.files.delete(`${SHOP_ROOT}/.git/refs/heads/retries`)
      await (await startSession({ root: SHOP_ROOT })).runCommands('/now', '/now --json')
    },
  },
  {
    name: 'moved-and-recloned',
    expectedTexts: ['Checkout retries', 'Search'],
    async run({ startSession, machine }) {
      for (const [path, file] of [...machine.files]) {
        if (path.startsWith(`${SHOP_ROOT}/`)) machine.files.set(path.replace(SHOP_ROOT, '/moved/store'), file)
        if (path.startsWith(`${SHOP_ROOT}/`) || path.startsWith(`${BLOG_ROOT}/`)) machine.files.delete(path)
      }
      new SimulatedRepository(machine, BLOG_ROOT).initialize()
      await (await startSession({ root: BLOG_ROOT })).runCommands('/now --json', '/now all --json', '/recall Search')
      await (await startSession({ root: '/moved/store' })).runCommand('/now --json')
    },
  },
  {
    name: 'repository-desk',
    expectedTexts: ['Feeds', 'Never edit old posts.', '"isOff": true'],
    async run({ startSession, transcripts }) {
      const session = await startSession({ root: BLOG_ROOT, transcript: transcripts.blog })
      await session.runCommands('/now', '/drift --json', '/now init', '/now note', '/rule', '/now doctor')
      await session.runTurn('This prompt is not recorded either.')
      await session.runCommand('/rule a new rule')
      session.traceState()
      await session.exit()
    },
  },
  {
    name: 'switched-off',
    expectedTexts: ['Draft', 'Rule 20 is'],
    async run({ startSession, transcripts }) {
      const firstSession = await startSession({ root: PAUSED_ROOT })
      await firstSession.runCommands('/now', '/idea an idea', '/now on', '/now', '/journal on')
      await firstSession.exit()
      const session = await startSession({ root: PAUSED_ROOT, transcript: transcripts.paused })
      await session.runCommand('/rule')
      await session.runTurn('Go on.')
      await session.runCommand('/ndz fresh')
      await session.runTurn('Go on again.')
      session.traceState()
      await session.exit()
    },
  },
  {
    name: 'interrupted-write',
    expectedTexts: ['saved before the crash', 'interrupted by the crash'],
    async run({ startSession }) {
      await (await startSession({ root: CRASHED_ROOT })).runCommand('/now note')
    },
  },
]

/** Returns the probe's trace, then each file that it removed, created or changed. It modifies `fixture`. */
export async function runProbe(probe: Probe, fixture: Fixture): Promise<string[]> {
  const { machine } = fixture
  const trace: string[] = []
  const readSections = () =>
    new Map(
      [RECORDS_DIRECTORY, '/projects']
        .flatMap(directory => formatFiles(machine, directory))
        .map(section => [section.split('\n', 1)[0] ?? '', section]),
    )
  // Read at the first session start, so that the probe's own setup is not reported.
  let sectionsBefore: Map<string, string> | undefined
  const startSession = (options: SessionOptions) => {
    sectionsBefore ??= readSections()
    return new SimulatedSession(machine, trace, options).start()
  }
  machine.nowMs += RESTART_DELAY_MS
  await probe.run({ ...fixture, startSession })
  const sectionsAfter = readSections()
  const removedFiles = [...(sectionsBefore?.keys() ?? [])].filter(heading => !sectionsAfter.has(heading))
  return [
    ...trace,
    ...removedFiles.map(heading => `${heading} (removed)`),
    ...[...sectionsAfter].flatMap(([heading, section]) => (sectionsBefore?.get(heading) === section ? [] : section)),
  ]
}
