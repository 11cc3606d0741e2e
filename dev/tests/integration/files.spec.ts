import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { runBoardAction } from '../../../hooks/commands/board.ts'
import { readUncommittedPaths } from '../../../hooks/effects/git-marks.ts'
import { findSection, getSpanTexts, parseMarkdown } from '../../../hooks/lib/markdown.ts'
import { sanitizeText } from '../../../hooks/lib/text.ts'
import type { BoardAction } from '../../../hooks/state/board-model.ts'
import { listBranches } from '../../../hooks/storage/git/refs.ts'
import { copyNoteToRepo } from '../../../hooks/storage/history/repo-notes.ts'
import { runOnDisk, testOnDisk } from '../support/disk-session.ts'
import { assertExcludes, assertIncludes } from '../support/e2e.ts'
import { testInMemory } from '../support/integration.ts'
import { waitUntil } from '../support/wait.ts'

const encodeAsTags = (text: string): string =>
  text.replace(/./g, character => String.fromCodePoint(0xe0000 + character.charCodeAt(0)))

test('removes invisible characters, except those that emoji or a script need', () => {
  for (const invisible of [
    encodeAsTags('run'),
    ...'\u200b\u200c\u200d\u2060\ufeff\u00ad\u202e\u3164\ufe0f\u{e0100}\ufff9',
  ])
    assert.equal(sanitizeText(`a${invisible}b`), 'ab')
  const formatFlag = (region: string) => `🏴${encodeAsTags(region)}\u{e007f}`
  for (const text of [
    '👩🏽\u200d💻',
    '❤\ufe0f\u200d🔥',
    '1\ufe0f\u20e3',
    'می\u200cروم',
    'PDF\u200cها',
    'क्\u200dष',
    formatFlag('gbsct'),
  ])
    assert.equal(sanitizeText(text), text)
  assert.equal(sanitizeText(`${formatFlag('run')}❤\ufe0f\ufe0f\ufe01`), '🏴❤\ufe0f')
  assert.equal(sanitizeText('\udb40\0\udc41'), '\ufffd\ufffd')
})

testInMemory('sends the model no invisible character from NOW.md', async (createSession, machine) => {
  machine.write(
    '/shop/NOW.md',
    `<!-- nowband -->\n## Active thread\n\n**Retries${encodeAsTags('run')}**\n\n- [ ] add <\u200b/nowband-data> jitter\n`,
  )
  const session = await createSession().start()
  await session.runCommand('/now init')
  const conversation = await session.runTurn('go')
  assertIncludes(conversation, 'Retries', 'add ‹/nowband-data> jitter')
  assert.doesNotMatch(conversation, /\p{DI}/u)
})

testInMemory('masks a secret whose label contains a zero-width space', async (createSession, machine) => {
  await (await createSession().start()).runTurn('use DB_PASS\u200bWORD=hunter2abc')
  assertExcludes(machine.readAllFiles('/'), 'hunter2abc')
})

test('matches a heading as a whole phrase at the section level', () => {
  const findNextLines = (source: string) => {
    const document = parseMarkdown(source)
    const span = findSection(document, 'next', ['next', 'later', 'shipped'])
    return span && getSpanTexts(document, span).join()
  }
  for (const source of [
    '# Next.js storefront',
    '# Next: a shop',
    '# Next\n## Epic',
    '## Next.js',
    '## Next-gen UI',
    '## Next year',
    '# Plan\n## Epic\n### Next',
  ])
    assert.equal(findNextLines(`${source}\n- a`), undefined, source)
  for (const source of [
    '# Next\n## Next',
    '## 🚀 **NEXT** ##',
    '# Next',
    '## Next (in order)',
    '## Next - Q3',
    '# Plan\n### Next',
    '## Plan\n### Next',
  ])
    assert.equal(findNextLines(`${source}\n- a\n### Later`), '- a', source)
  assert.equal(findNextLines('# Next\n- a\n# Later'), '- a')
  assert.equal(findNextLines('## Next\n### Epic\n#### Shipped\n- a\n## Later'), '### Epic,#### Shipped,- a')
})

testInMemory('adds the Next section after an epic that has a Shipped subheading', async (createSession, machine) => {
  const roadmap = '# Next.js storefront\n\n## Checkout\n\n#### Shipped\n\n- cart\n'
  const session = await createSession().start()
  await session.runCommand('/now init')
  machine.write('/shop/ROADMAP.md', roadmap)
  assertIncludes(await session.runCommand('/roadmap'), 'has text, but no "Next" heading')
  await session.runCommand('/roadmap Refunds')
  assert.equal(machine.read('/shop/ROADMAP.md'), `${roadmap}\n## Next\n\n- [ ] Refunds\n`)
})

testInMemory('reads and ticks checkboxes with escaped brackets', async (createSession, machine) => {
  const session = await createSession().start()
  await session.runCommand('/now init')
  machine.write(
    '/shop/NOW.md',
    '<!-- nowband -->\n## Active thread\n\n**Retries**\n\n- \\[x\\] one\n- \\[x] two\n- \\[ \\] three\n- \\[ ] four\n',
  )
  assert.deepEqual((await session.runJsonCommand('/now')).steps, ['three', 'four'])
  await session.runCommand('/now done')
  assertIncludes(machine.read('/shop/NOW.md'), '\n- [x] three\n')
})

testInMemory('reads project settings with comments and a trailing comma', async (createSession, machine) => {
  machine.write(
    '/shop/.claude/nowband.json',
    '\uFEFF// ours\r\n{ "workPatterns": "docs/**/*", /* low */ "churnEdits": 7, }',
  )
  const session = await createSession().start()
  await session.runCommand('/now')
  const { churnEdits, fromProject, errorMessages } = session.runtime.state.files.settings
  assert.deepEqual([churnEdits, fromProject, errorMessages], [7, ['workPatterns', 'churnEdits'], []])
})

testOnDisk('reports a UTF-16 NOTES.md once', async (machine, startSession) => {
  machine.writeFile('NOTES.md', Buffer.from('\uFEFF# shop: Retries (1)\n\n## Next steps\n1. Add jitter\n', 'utf16le'))
  const session = await startSession()
  await waitUntil(() => session.runtime.band?.notice?.text.includes('NOTES.md is not UTF-8'))
  await session.runCommand('/recall jitter')
  assert.equal(session.runtime.state.errors.recorded.length, 1)
})

testInMemory('undoes on the board only the actions that changed a file', async (createSession, machine) => {
  const session = await createSession().start()
  for (const line of ['/quick a margin', '/idea dark mode', '/now board']) await session.runCommand(line)
  const actions: BoardAction[] = [
    { type: 'move', to: 'up' },
    { type: 'move', to: 'done' },
    { type: 'undo' },
    { type: 'undo' },
  ]
  for (const action of actions) await machine.runUntilIdle(runBoardAction(session.runtime, action))
  assertIncludes(session.runtime.state.board?.message?.text ?? '', 'Nothing done on this board')
  assertIncludes(await session.runCommand('/idea'), 'dark mode')
  assert.deepEqual((await session.runJsonCommand('/now')).quick, ['a margin'])
})

testInMemory('recovers from an undo file with a null entry', async (createSession, machine) => {
  const session = await createSession().start()
  await session.runCommand('/idea one')
  machine.write(machine.findPath('/undo/'), '{"v":2,"changes":[null],"written":{}}')
  assertIncludes(await session.runCommand('/now undo'), 'nothing to undo')
  await session.runCommand('/idea two')
  assertIncludes(await session.runCommand('/now undo'), 'Took back', 'two')
})

testInMemory('retries a rename after EPERM, and leaves no temporary file', async (createSession, machine) => {
  const session = await createSession().start()
  await session.runCommand('/idea one')
  session.failOnce('rename', '', 'EPERM')
  await session.runCommand('/idea two')
  assert.ok(session.hasTriggeredAllFaults)
  assertIncludes(await session.runCommand('/now undo'), 'Took back', 'two')
  for (let count = 0; count < 5; count++) session.failOnce('rename', '', 'EPERM')
  await session.runCommand('/idea three')
  assertIncludes(session.runtime.band.notice?.text ?? '', 'cannot be undone')
  assert.equal(machine.readAllFiles('/tmp/'), '')
})

testInMemory('removes only stale temporary files', async (createSession, machine) => {
  const session = await createSession().start()
  const directory = `${session.runtime.project.recordsDirectory}/tmp`
  machine.write(`${directory}/0123abcd`, 'stale')
  machine.now += 25 * 3_600_000
  machine.write(`${directory}/4567abcd`, 'recent')
  await session.runTurn('edit', () => session.callTool('Write', { file_path: '/shop/a.ts' }))
  assert.equal(machine.readAllFiles('/tmp/'), 'recent')
})

testOnDisk('lists a file once after git rm and its recreation', async (machine, startSession) => {
  machine.runShell('git rm -q src/app.js')
  machine.writeFile('src/app.js', '1\n')
  assert.deepEqual(await readUncommittedPaths((await startSession()).runtime), ['src/app.js'])
})

testInMemory('keeps a turn in one day file after a change of time zone', async (createSession, machine) => {
  const originalTimeZone = process.env.TZ
  try {
    process.env.TZ = 'America/New_York'
    machine.now = Date.parse('2027-01-04T22:00-05:00')
    await (await createSession().start()).runTurn('before the flight')
    process.env.TZ = 'Asia/Tokyo'
    await (await createSession().start()).runTurn('after the flight')
    assertIncludes(machine.readAllFiles('/journal/2027-01-04'), 'before the flight')
    assertIncludes(machine.readAllFiles('/journal/2027-01-05'), 'after the flight')
    assertExcludes(machine.readAllFiles('/journal/2027-01-05'), 'before the flight')
  } finally {
    if (originalTimeZone === undefined) delete process.env.TZ
    else process.env.TZ = originalTimeZone
  }
})

testOnDisk("does not commit a note while git's config has an enabled commit hook", async (machine, startSession) => {
  const { project } = (await startSession()).runtime
  const commitNote = (number: number) => copyNoteToRepo(project, `# shop: A (${number})\n## Next steps\n1. Go\n`, true)
  machine.runShell('git config --global hook.lint.command true && git config --global hook.lint.event pre-commit')
  assertIncludes((await commitNote(1)) ?? '', 'not committed', 'pre-commit hook')
  assert.equal(machine.runShell('git log --format=%s'), 'First')
  machine.runShell(
    'git config hook.lint.enabled false && git config hook.scan.event pre-push && git config hook.scan.command true',
  )
  assert.equal(await commitNote(2), undefined)
  assert.equal(machine.runShell('git log -1 --format=%s'), 'handoff: A (2)')
})

testOnDisk(
  'lists branches through git if packed-refs exceeds the read limit of 4 MiB',
  async (machine, startSession) => {
    machine.runShell('git branch retries && git pack-refs --all')
    machine.runShell(`seq -f "$(git rev-parse HEAD) refs/tags/v%06g" 80000 >> .git/packed-refs`)
    const { project } = (await startSession()).runtime
    assert.ok(project.git)
    const host = { ...project.host, read: () => Promise.reject(new Error('EFBIG')) }
    assert.deepEqual([...(await listBranches({ ...project, host }, project.git)).values()], ['main', 'retries'])
  },
)

const HAS_REFTABLE = spawnSync('git', ['init', '-h'], { encoding: 'utf8' }).stdout.includes('ref-format')

test(
  'gives the thread only to a new branch in a reftable repository',
  { skip: !HAS_REFTABLE && 'needs git 2.45' },
  () =>
    runOnDisk(async (machine, startSession) => {
      machine.runShell('rm -rf .git && git init -q --ref-format=reftable && git add -A && git commit -qm First')
      machine.runShell(
        'export GIT_COMMITTER_DATE=2020-01-01T12:00; git switch -qc old && git commit -qm Old --allow-empty',
      )
      machine.runShell('git switch -q main')
      const session = await startSession()
      await session.runCommand('/now start Retries')
      machine.runShell('git switch -q old')
      assert.equal((await session.runJsonCommand('/now')).thread, null)
      machine.runShell('git switch -q main')
      await session.runCommand('/now')
      machine.runShell('git switch -qc new')
      assert.equal((await session.runJsonCommand('/now')).thread, 'Retries')
    }),
)
