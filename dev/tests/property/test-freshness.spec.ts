import assert from 'node:assert/strict'
import { test } from 'node:test'
import * as fc from 'fast-check'
import { runOnDisk } from '../support/disk-session.ts'
import { IS_STRESS } from '../support/e2e.ts'

const file = fc.constantFrom('src/app.js', 'src/b.js', 'new file.js', 'README.md')
const content = fc.constantFrom('0', '1', 'broken')
const action = fc.oneof(
  { weight: 4, arbitrary: fc.record({ editor: fc.constantFrom('tool', 'script', 'hand'), file, content }) },
  {
    weight: 3,
    arbitrary: fc.record({ test: fc.constantFrom('sh ../test.sh', 'sh ../test.sh', 'sh ../test.sh src/b.js') }),
  },
  {
    weight: 5,
    arbitrary: fc.record({
      isByHand: fc.boolean(),
      command: fc.constantFrom(
        'git add -A && git commit -qm Work',
        'git add -A && git commit -q --amend -m Again',
        'git stash -qu',
        'git stash -q',
        'git stash pop -q || git reset -q --hard',
        'git checkout -q main',
        'git checkout -q side',
        'git checkout -q -- .',
        'git -C ../upstream commit -qam Upstream && git pull -q --rebase ../upstream main || git rebase --abort',
        'rm -f src/b.js',
      ),
    }),
  },
)
/** Fails if one of its operands, or else any source file, contains `broken`. */
const TEST_SCRIPT = `if grep -qs broken "\${@:-src/app.js}" src/b.js; then echo "not ok 1 works"; exit 1; fi; echo "# pass 1"`
const LIST_CONTENT =
  "find . -name .git -prune -o -name '*.js' -print0 | sort -z | xargs -0 git hash-object; find . -name '*.js' | sort"

/** Checks every step of `actions` against a model that remembers the whole content of each run. */
async function checkActions(actions, machine, startSession) {
  machine.writeFile('../test.sh', TEST_SCRIPT)
  machine.writeFile('.claude/nowband.json', '{"shipCommands":"sh ../test.sh=test"}')
  machine.runShell(
    'git add -A && git commit -qm Settings && git clone -q . ../upstream && git branch side && git commit -q --allow-empty -m Main',
  )
  const session = await startSession()
  const runs = []
  for (const [index, step] of actions.entries()) {
    const script = step.editor ? `printf ${step.content} | dd status=none "of=${step.file}"` : step.command
    machine.writeFile('../upstream/src/app.js', `upstream ${index}`)
    if (step.editor === 'tool') await session.writeFile(step.file, step.content)
    else if (step.editor === 'hand' || step.isByHand) machine.runShell(`${script} || true`)
    else await session.runShell(script ?? step.test)
    const { tests } = await session.runJsonCommand('/now')
    const [branch, code] = ['git branch --show-current', LIST_CONTENT].map(command => machine.runShell(command))
    const { results } = session.runtime.state.tests
    if (step.test)
      runs.push({ branch, code, isFull: !step.test.endsWith('.js'), ...results.at(-1), key: results.at(-1).branch })
    const branchRuns = runs.filter(run => run.key.startsWith(branch))
    const revisions = [...new Set(branchRuns.toReversed().map(run => run.snapshot.revision))].slice(0, 3)
    for (const run of branchRuns) {
      const result = results.find(({ at }) => at === run.at)
      if (result && revisions.includes(run.snapshot.revision))
        assert.equal(!result.isEditedSince, run.code === code, `Freshness at step ${index}`)
    }
    const isOpen = (failure, runIndex) =>
      !failure.hasPassed &&
      !branchRuns.slice(runIndex + 1).some(run => run.hasPassed && (run.isFull || !failure.isFull))
    if (branchRuns.some(isOpen)) assert.equal(tests?.status, 'failed', `An open failure at step ${index}`)
    const currentRuns = branchRuns.filter(run => run.isFull && run.code === code)
    if (currentRuns.length > 0 && currentRuns.at(-1) === branchRuns.at(-1))
      assert.equal(tests.status === 'failed', !currentRuns.at(-1).hasPassed, `The status at step ${index}`)
  }
  assert.deepEqual(session.runtime.state.errors.recorded, [])
}

test(
  'a result is fresh exactly when the content equals what was tested, and no open failure is lost',
  { timeout: 3_600_000 },
  () =>
    fc.assert(
      fc.asyncProperty(fc.array(action, { minLength: 14, maxLength: 20 }), actions =>
        runOnDisk((machine, startSession) => checkActions(actions, machine, startSession)),
      ),
      { seed: 2027, numRuns: IS_STRESS ? 150 : 6, endOnFailure: true },
    ),
)
