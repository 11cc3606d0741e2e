import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { chmodSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import * as fc from 'fast-check'
import {
  assertExcludes,
  assertIncludes,
  countOccurrences,
  IS_STRESS,
  sendAll,
  testScenario,
  waitForNotice,
} from '../support/e2e.ts'
import type { HeadlessSession } from '../support/headless.ts'
import { callBash, SCRIPTED_NOTE } from '../support/scripted-model.ts'

const getCursorSummary = async (session: HeadlessSession) => {
  const { thread, queue, quick } = await session.sendJson('/now')
  return { thread, queue, quick }
}

testScenario(
  'preserves the backlog after its branch is deleted, and tracks a thread through branch rename, reuse and deletion',
  async testEnv => {
    const session = testEnv.startHeadless()
    await sendAll(session, '/now start Main', '/quick a typo')
    testEnv.git('checkout', '-q', '-b', 'feat/a')
    await sendAll(
      session,
      '/now finish',
      '/now start Feature',
      '/now next step one',
      '/now queue Later',
      '/quick a margin',
      '/now move quick typo done',
      'work',
      '/ndz save',
    )
    testEnv.commit('On the branch')
    testEnv.git('checkout', '-q', 'main')
    assert.deepEqual(await getCursorSummary(session), { thread: 'Main', queue: ['Later'], quick: ['a margin'] })

    testEnv.git('branch', '-m', 'feat/a', 'feat/b')
    testEnv.git('checkout', '-q', '-b', 'feat/a', 'feat/b')
    assert.equal((await getCursorSummary(session)).thread, 'Main')
    testEnv.git('pack-refs', '--all')
    testEnv.git('checkout', '-q', 'feat/b')
    assert.equal((await getCursorSummary(session)).thread, 'Feature')
    assertIncludes(await session.send('/ndz note'), 'Add jitter')

    testEnv.git('checkout', '-q', 'main')
    await session.send('/now')
    testEnv.git('branch', '-D', 'feat/a', 'feat/b')
    testEnv.git('checkout', '-q', '-b', 'feat/b')
    assert.deepEqual(await getCursorSummary(session), {
      thread: 'Main',
      queue: ['Later', 'Feature (from deleted branch feat-b)'],
      quick: ['a margin'],
    })
    assertIncludes(await session.send('/now start Feature'), 'Next: step one')
    assertIncludes(await session.send('/recall margin'), 'backlog: a margin')
  },
)

testScenario(
  'reports that the repository desk is absent from a checkout, and finds items captured there on every branch',
  async testEnv => {
    const session = testEnv.startHeadless()
    await sendAll(session, '/now start Old', '/idea from before', '/quick old fix')
    testEnv.git('checkout', '-q', '-b', 'before')
    await session.send('/now')
    testEnv.git('checkout', '-q', 'main')
    await sendAll(session, '/now init', '/now finish', '/now move quick 1 done', '/now start New')
    testEnv.git('stash', '-q', '-u')
    assertIncludes(await session.send('/now'), 'desk is absent')
    await session.send('/now start Meanwhile')
    testEnv.git('stash', 'pop', '-q')
    testEnv.commit('Add the desk')
    assertIncludes(await session.send('/now'), 'New')

    testEnv.git('checkout', '-q', 'before')
    assert.deepEqual(await getCursorSummary(session), { thread: null, queue: ['Meanwhile'], quick: [] })
    assertIncludes(await session.send('/idea from the old branch'), 'Idea captured', 'absent')
    await session.send('/decide use redis')
    assertIncludes(await session.send('/now list quick'), 'absent')
    assertIncludes(await session.send('/recall before'), 'from before')
    testEnv.git('checkout', '-q', 'main')
    assert.deepEqual(await getCursorSummary(session), { thread: 'New', queue: ['Meanwhile'], quick: [] })
    assertIncludes(await session.send('/idea'), '1. from before\n 2. from the old branch')
    assert.equal(testEnv.git('status', '--porcelain'), '')
    assertIncludes(await session.send('/decide'), 'use redis')
    assertIncludes(await session.send('/now init'), 'Added your private items to NOW.md, IDEAS.md, DECISIONS.md')
    assert.equal(countOccurrences(await session.send('/idea'), 'from the old branch'), 1)
    assert.equal(countOccurrences(await session.send('/decide'), 'use redis'), 1)
  },
)

testScenario(
  'preserves the records of a moved project, and separates them from a new project at the old path',
  async testEnv => {
    const firstSession = testEnv.startHeadless()
    await sendAll(firstSession, '/now start Retries', '/rule Keep it', 'a first prompt', '/journal off')
    await firstSession.end()
    renameSync(testEnv.repo, `${testEnv.base}/moved`)
    testEnv.write('README.md', 'Another project')
    testEnv.git('init', '-q')
    testEnv.commit('Unrelated')
    const otherProjectSession = testEnv.startHeadless()
    await sendAll(otherProjectSession, '/rule Its own', 'hello')
    assertExcludes(
      testEnv.model.lastRequest.text + (await otherProjectSession.send('/journal')),
      'Keep it',
      'Retries',
      'a first prompt',
    )
    await otherProjectSession.end()

    const movedProjectSession = testEnv.startHeadless({ cwd: '../moved' })
    await movedProjectSession.send('a private MARKER')
    assertIncludes(testEnv.model.lastRequest.text, 'Keep it', 'Retries')
    await movedProjectSession.end()
    assertExcludes(testEnv.readAllFiles(`${testEnv.home}/.claude/nowband`), 'MARKER')

    renameSync(testEnv.repo, `${testEnv.base}/other`)
    renameSync(`${testEnv.base}/moved`, testEnv.repo)
    assert.deepEqual((await testEnv.startHeadless().sendJson('/now')).rules, ['Keep it'])
    assert.deepEqual((await testEnv.startHeadless({ cwd: '../other' }).sendJson('/now')).rules, ['Its own'])
  },
)

testScenario('resolves a submodule and a bare-repository layout to the enclosing project', async testEnv => {
  testEnv.git('clone', '-q', '--bare', '.', '../store/.bare')
  testEnv.write('../store/.git', 'gitdir: ./.bare\n')
  testEnv.git('-C', '../store', 'worktree', 'add', '-q', 'main', 'main')
  testEnv.git(
    '-C',
    '../store/main',
    '-c',
    'protocol.file.allow=always',
    'submodule',
    'add',
    '-q',
    testEnv.repo,
    'vendor/lib',
  )
  await testEnv.runPrompt('/rule Keep it', { cwd: '../store' })
  const session = testEnv.startHeadless({ cwd: '../store/main/vendor/lib' })
  await sendAll(session, 'hello', '/ndz save')
  assertIncludes(testEnv.model.lastRequest.text, 'Keep it')
  assertIncludes(await session.send('/ndz note'), '# store: main (1)')
})

testScenario(
  'carries the thread into a worktree entered during a turn, and logs that turn on the worktree branch',
  async testEnv => {
    const session = testEnv.startHeadless({ settings: { permissions: { allow: ['EnterWorktree'] } } })
    await session.send('/now start Retries')
    testEnv.model.queueReplies({ tool: 'EnterWorktree', input: { name: 'side' } })
    await sendAll(session, 'use a worktree', 'go on')
    assertExcludes(testEnv.model.lastRequest.text, 'Thread: none')
    assertIncludes(await session.send('/now'), 'Retries', 'on worktree-side')
    await session.end()
    const logLines = testEnv.readAllFiles(`${testEnv.recordsDirectory}/log`).split('\n')
    const turnBranches = logLines
      .filter(line => line.includes('"kind":"turn"'))
      .map(line => JSON.parse(line).branch.slice(0, 13))
    assert.deepEqual(turnBranches, ['worktree-side', 'worktree-side'])
  },
)

testScenario('inherits the thread on a new branch, but not on a branch with earlier history', async testEnv => {
  const env = { ...testEnv.variables, GIT_COMMITTER_DATE: '2020-01-01T12:00:00' }
  execFileSync('git', ['checkout', '-q', '-b', 'old'], { cwd: testEnv.repo, env })
  testEnv.commit('Old work')
  testEnv.git('checkout', '-q', '-b', 'feat', 'main')
  const session = testEnv.startHeadless()
  const checkOutAndGetThread = async (...checkoutArgs: string[]) => {
    testEnv.git('checkout', '-q', ...checkoutArgs)
    return (await getCursorSummary(session)).thread
  }
  await session.send('/now start Feature')
  for (const branch of ['main', 'old']) {
    assert.equal(await checkOutAndGetThread(branch), null)
    assert.equal(await checkOutAndGetThread('feat'), 'Feature')
  }
  assert.equal(await checkOutAndGetThread('-b', 'new'), 'Feature')
})

testScenario('removes shared journal lines from every worktree on /now forget', async testEnv => {
  testEnv.git('worktree', 'add', '-q', '../side')
  await testEnv.runPrompt('/journal share')
  await testEnv.runPrompt('a private MARKER', { cwd: '../side' })
  assertIncludes(testEnv.readAllFiles('../side/journal'), 'MARKER')
  await testEnv.runPrompt('/now forget yes')
  assertExcludes(testEnv.readAllFiles('../side/journal'), 'MARKER')
})

testScenario('rejects a desk file that is a symbolic link into .git', async testEnv => {
  const session = testEnv.startHeadless()
  await session.send('/now init')
  const originalConfig = testEnv.read('.git/config')
  rmSync(testEnv.resolvePath('SHIPPED.md'))
  symlinkSync('.git/config', testEnv.resolvePath('SHIPPED.md'))
  assertIncludes(await session.send('/shipped'), 'SHIPPED.md', "git's own files")
  assert.equal(testEnv.read('.git/config'), originalConfig)
})

testScenario(
  'excludes user edits with notes: commit, and does not commit during a rebase or bypass a git hook',
  async testEnv => {
    const session = testEnv.startHeadless({ options: { notes: 'commit' } })
    await session.send('/now init')
    testEnv.write('CLAUDE.md', '# Shop\n')
    testEnv.commit('Add the desk')
    testEnv.write('CLAUDE.md', '# Shop\n\nAn unfinished\n')
    testEnv.write('IDEAS.md', `${testEnv.read('IDEAS.md')}- half an idea\n`)
    testEnv.model.note = { text: `${SCRIPTED_NOTE}\n## Worth keeping\n- The sandbox rejects bursts.` }
    await sendAll(session, '/now start Retries', 'work', '/ndz save')
    await waitForNotice(session, 'edits of your own: CLAUDE.md, IDEAS.md')
    assert.equal(testEnv.git('show', '--name-only', '--format=', 'HEAD'), 'NOTES.md\nNOW.md')

    testEnv.commit('Mine')
    const originalHead = testEnv.git('rev-parse', 'HEAD')
    testEnv.git('-c', 'sequence.editor=sed -i s/^pick/edit/', 'rebase', '-q', '-i', 'HEAD~')
    await session.send('/ndz save')
    await waitForNotice(session, 'a rebase is in progress')
    testEnv.git('rebase', '--abort')
    for (const hook of ['.git/hooks/pre-commit', '.husky/commit-msg']) {
      testEnv.write(hook, '#!/bin/sh\nexit 1\n')
      chmodSync(testEnv.resolvePath(hook), 0o755)
      await session.send('/ndz save')
      await waitForNotice(session, `cannot run the repository's ${hook.split('/').at(-1)} hook`)
      testEnv.git('config', 'core.hooksPath', '.husky')
    }
    assert.equal(testEnv.git('rev-parse', 'HEAD'), originalHead)
  },
)

testScenario('writes the prompt to no file when Claude Code history is disabled', async testEnv => {
  testEnv.model.queueReplies(
    { tool: 'desk', input: { action: 'note', text: 'a MARKER note' } },
    { text: 'A MARKER reply.' },
  )
  await testEnv.runPrompt('a MARKER prompt', { args: ['--no-session-persistence'] })
  await testEnv.runPrompt('a MARKER prompt', { env: { CLAUDE_CODE_SKIP_PROMPT_HISTORY: '1' } })
  assertExcludes(testEnv.readAllFiles(testEnv.home), 'MARKER')
  assertIncludes(testEnv.readAllFiles(`${testEnv.recordsDirectory}/log`), '"kind":"turn"')
})

const CAPTURE_COMMANDS = ['/idea', '/quick', '/now queue', '/now start', '/now next', '/decide', '/roadmap']
/** Steps of the randomized test. A repeated entry is drawn more often. */
const RANDOM_STEPS = [
  ...CAPTURE_COMMANDS,
  ...CAPTURE_COMMANDS,
  'finish',
  'init',
  'commit',
  'branch',
  'branch',
  'checkout',
  'checkout',
  'rename',
  'delete',
  'delete',
  'stash',
  'pop',
  'worktree',
  'move',
]

testScenario(
  'recalls every captured item exactly once after random git operations and directory moves',
  async testEnv => {
    const stepCount = IS_STRESS ? 50 : 25
    const sequenceArbitrary = fc.array(fc.tuple(fc.constantFrom(...RANDOM_STEPS), fc.nat()), {
      minLength: stepCount,
      maxLength: stepCount,
    })
    const sequences = await fc.sample(sequenceArbitrary, {
      seed: 2027,
      numRuns: IS_STRESS ? 60 : 1,
      plugins: [fc.unbiased()],
    })
    for (const [round, sequence] of sequences.entries()) {
      let [mainDirectory, cwd] = Array(2).fill(`${testEnv.base}/${round}`)
      testEnv.git('clone', '-q', '.', mainDirectory)
      const runGit = (...args: string[]) => testEnv.git('-C', cwd, ...args)
      const isDirty = () => runGit('status', '--porcelain') !== ''
      const listInactiveBranches = () =>
        runGit('for-each-ref', '--format=%(if)%(worktreepath)%(then)%(else)%(refname:short)%(end)', 'refs/heads').match(
          /.+/g,
        ) ?? []
      const stashChanges = () => isDirty() && runGit('stash', '-q', '-u')
      let session = testEnv.startHeadless({ cwd })
      const restartSession = async (changeDirectory: () => void) => {
        await session.end()
        changeDirectory()
        session = testEnv.startHeadless({ cwd })
      }
      const capturedItems: string[] = []
      for (const [index, [step, randomValue]] of sequence.entries()) {
        const branch = listInactiveBranches()[randomValue % listInactiveBranches().length]
        const actions = {
          finish: () => session.send('/now finish'),
          init: () => session.send('/now init'),
          commit: () => [runGit('add', '-A'), runGit('commit', '-q', '--allow-empty', '-m', `Commit ${index}`)],
          branch: () =>
            listInactiveBranches().includes(`b${randomValue % 4}`) ||
            runGit('branch', '--list', `b${randomValue % 4}`) ||
            runGit('checkout', '-q', '-b', `b${randomValue % 4}`),
          checkout: () => branch && [stashChanges(), runGit('checkout', '-q', branch)],
          rename: () => runGit('branch', '-m', ...(branch && randomValue % 2 ? [branch] : []), `renamed/${index}`),
          delete: () => branch && runGit('branch', '-q', '-D', branch),
          stash: stashChanges,
          pop: () =>
            runGit('stash', 'list')
              .split('\n')[0]
              .includes(runGit('rev-parse', '--short', 'HEAD')) &&
            !isDirty() &&
            runGit('stash', 'pop', '-q'),
          worktree: () =>
            restartSession(() => {
              const [previousDirectory, nextDirectory] = [
                cwd,
                cwd === mainDirectory ? `${testEnv.base}/tree-${round}-${index}` : mainDirectory,
              ]
              if (previousDirectory === mainDirectory) runGit('worktree', 'add', '-q', nextDirectory)
              cwd = nextDirectory
              if (previousDirectory !== mainDirectory) runGit('worktree', 'remove', '--force', previousDirectory)
            }),
          move: () =>
            cwd === mainDirectory &&
            restartSession(() => {
              renameSync(mainDirectory, `${mainDirectory}-${index}`)
              mainDirectory = cwd = `${mainDirectory}-${index}`
            }),
        }
        if (actions[step]) await actions[step]()
        else {
          capturedItems.push(`item${index}x`)
          assertIncludes(await session.send(`${step} ${capturedItems.at(-1)}`), capturedItems.at(-1))
        }
      }
      for (const item of capturedItems) {
        const recallOutput = await session.send(`/recall ${item}`)
        // An idea also names the thread that it interrupted.
        const matchingLines = recallOutput
          .split('\n')
          .slice(1)
          .filter(line => line.endsWith(` ${item}`) && !line.includes('scratch note'))
        assert.equal(matchingLines.length, 1, `Round ${round}: ${sequence.map(([step]) => step)}\n${recallOutput}`)
      }
      const { queue, quick } = await session.sendJson('/now')
      assert.equal(new Set([...queue, ...quick]).size, queue.length + quick.length)
      assertExcludes(await session.send('/now doctor'), 'this session:')
      await session.end()
    }
  },
)

testScenario('propagates completed steps, new steps and the next thread from a merged branch', async testEnv => {
  const session = testEnv.startHeadless()
  const getSteps = async () => (await session.sendJson('/now')).steps
  const commitOnNewBranch = async (branch: string, ...commands: string[]) => {
    testEnv.git('checkout', '-q', '-b', branch)
    await sendAll(session, ...commands)
    testEnv.commit(`On ${branch}`)
    testEnv.git('checkout', '-q', 'main')
  }
  await sendAll(session, '/now start Coupons', '/now next parse', '/now then apply', '/now queue Gift cards')
  await commitOnNewBranch('parse', '/now done')
  assert.deepEqual(await getSteps(), ['parse', 'apply'])
  testEnv.model.queueReplies(callBash('git merge parse'))
  await sendAll(session, 'merge it', '/drift')
  assert.deepEqual(await getSteps(), ['apply'])
  await commitOnNewBranch('apply', '/now done', '/now then announce')
  testEnv.git('merge', '-q', 'apply')
  testEnv.git('branch', '-d', 'apply')
  assert.deepEqual(await getSteps(), ['announce'])
  await commitOnNewBranch('announce', '/now move steps 1 drop', '/now finish')
  testEnv.git('merge', '-q', 'announce')
  testEnv.git('branch', '-d', 'announce')
  assert.deepEqual(await getCursorSummary(session), { thread: 'Gift cards', queue: [], quick: [] })
})
