// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { analyzeRun, detectShips } from '../../../hooks/core/ships/detect.ts'
import { describe, expect, test } from '../../harness.ts'

const PYTEST_PASS_OUTPUT = '3 passed in 0.01s\n'
const PUSH_OUTPUT = 'To example.test:shop.git\n   ad10611..54a7909  main -> main\n'
const FETCH_OUTPUT = 'From example.test:shop\n   ad10611..54a7909  main -> main\n'

describe('core/ships/detect', () => {
  for (const { command, ok, output, expected } of [
    { command: 'git commit -q -m x', ok: true, output: '', expected: 'commit' },
    { command: 'git commit -m --dry-run', ok: true, output: '', expected: 'commit' },
    { command: 'git commit -q -m x; true', ok: true, output: '', expected: '' },
    { command: 'git commit -q -m x && git push | tail', ok: true, output: PUSH_OUTPUT, expected: 'commit push' },
    { command: 'git fetch; git push | tail', ok: true, output: FETCH_OUTPUT, expected: '' },
    { command: 'git push origin :old', ok: true, output: '', expected: '' },
    { command: 'set -e; pytest; echo done', ok: true, output: '', expected: 'test' },
    { command: 'set -e; set +e; pytest; echo done', ok: true, output: '', expected: '' },
    { command: 'set -e; pytest && true; echo done', ok: true, output: '', expected: '' },
    { command: '(set -o pipefail); pytest | tail', ok: true, output: '', expected: '' },
    { command: "bash -o pipefail -c 'pytest | tail'", ok: true, output: '', expected: 'test' },
    { command: 'pytest || exit 1; echo done', ok: true, output: '', expected: 'test' },
    { command: 'test -f x || exit 0; git commit -qm x', ok: true, output: '', expected: '' },
    { command: '! pytest', ok: true, output: '', expected: '' },
    { command: 'pytest &', ok: true, output: '', expected: '' },
    { command: 'out=$(pytest)', ok: true, output: '', expected: 'test' },
    { command: 'pytest >/dev/null && echo PASS || echo FAIL', ok: true, output: 'PASS\n', expected: 'test' },
    { command: 'pytest >/dev/null; echo "exit=$?"', ok: true, output: 'exit=0\n', expected: 'test' },
    { command: 'pytest >/dev/null; echo "exit=$?"', ok: true, output: 'exit=1\n', expected: '' },
    {
      command: 'echo "3 passed in 0.01s"; pytest >/dev/null; true',
      ok: true,
      output: PYTEST_PASS_OUTPUT,
      expected: '',
    },
    { command: 'ship() { git push; }', ok: true, output: '', expected: '' },
    { command: 'if false; then git push; fi', ok: true, output: '', expected: '' },
    { command: 'go test ./... | head -1', ok: true, output: 'ok  \tshop/a\t0.1s\n', expected: '' },
    { command: 'make test', ok: true, output: "make: Nothing to be done for 'test'.\n", expected: '' },
    { command: 'npm test --if-present', ok: true, output: '', expected: '' },
    { command: 'npm run test:seed', ok: true, output: 'seeded\n', expected: '' },
    { command: 'kubectl apply -f k8s', ok: true, output: 'service/shop unchanged\n', expected: '' },
    { command: 'docker compose exec -T web bundle exec rspec', ok: true, output: '', expected: 'test' },
    { command: 'docker compose run -d web rspec', ok: true, output: 'abc123\n', expected: '' },
    { command: 'git commit -m "unclosed', ok: false, output: '', expected: '' },
    // Several test runs, benchmarks and wrappers.
    {
      command: 'pytest | tail && ruff check . | tail',
      ok: true,
      output: `${PYTEST_PASS_OUTPUT}a.py:1:1: F401 unused\nFound 1 error.\n`,
      expected: 'test',
    },
    {
      command: 'pytest | tail; git checkout a.py; pytest | tail',
      ok: true,
      output: `1 failed in 0.01s\n${PYTEST_PASS_OUTPUT}`,
      expected: 'test',
    },
    {
      command: "go test -run='^$' -bench .",
      ok: true,
      output: 'BenchmarkSum-2 100 12 ns/op\nPASS\nok  \tshop\t0.1s\n',
      expected: '',
    },
    { command: 'rtk git push', ok: true, output: 'ok ✓ main\n', expected: 'push' },
    {
      command: 'rtk git add . && rtk git commit -m x',
      ok: true,
      output: 'ok ✓ 2 files changed\nFAILED: git commit\n',
      expected: '',
    },
    // Quiet git commands and very large input.
    { command: 'git push -q && git status', ok: true, output: 'On branch main\n', expected: 'push' },
    {
      command: 'git commit -qm "Add tax"; git log --oneline -1',
      ok: true,
      output: '54a7909 Add tax\n',
      expected: 'commit',
    },
    {
      command: 'git commit -qm "Add tax"; git log --oneline -1',
      ok: true,
      output: '54a7909 An older one\n',
      expected: '',
    },
    {
      command: `cat > f <<EOF\n${'git push\n'.repeat(100_000)}EOF\ngit commit -qm x`,
      ok: true,
      output: '',
      expected: 'commit',
    },
    { command: `git commit -qm x && ${'true && '.repeat(100_000)}false || true`, ok: true, output: '', expected: '' },
    { command: 'pytest | cat', ok: true, output: `${'.'.repeat(5e6)}\n${PYTEST_PASS_OUTPUT}`, expected: 'test' },
  ]) {
    test(`detects ${expected || 'no ship'} in ${JSON.stringify(command.slice(0, 60))} with output ${JSON.stringify(output.slice(-20))}`, () => {
      expect(
        detectShips({ command, ok, output })
          .map(ship => ship.kind)
          .sort()
          .join(' '),
      ).toBe(expected)
    })
  }

  for (const { command, ok, expected } of [
    { command: "sed -i '' -e s/a/b/ a.ts b.ts", ok: true, expected: ['a.ts', 'b.ts'] },
    { command: 'sed s/a/b/ a.ts', ok: true, expected: [] },
    { command: 'perl -pi -e s/a/b/ a.ts', ok: true, expected: ['a.ts'] },
    { command: 'cd src && echo x | tee -a a.ts 2>/dev/null >&2', ok: true, expected: ['src/a.ts'] },
    { command: '(cd src; true); echo x >> a.ts', ok: true, expected: ['a.ts'] },
    { command: 'cat > a.ts <<EOF\nx > y\nEOF\nfalse', ok: false, expected: ['a.ts'] },
    { command: 'echo x > a.ts', ok: false, expected: [] },
    { command: 'false && echo x > a.ts', ok: false, expected: [] },
    { command: 'npm test > test.log; echo x > $OUT', ok: true, expected: [] },
  ]) {
    test(`detects that ${JSON.stringify(command)} writes ${expected.join(', ') || 'no file'}`, () => {
      expect(analyzeRun({ command, ok, output: '' }).written).toEqual(expected)
    })
  }

  for (const { command, ok, output, expected } of [
    { command: 'Set-Location C:\\shop; git commit -m "a `"b`""', ok: true, output: '', expected: 'commit' },
    { command: "git commit -m @'\ngit push\n'@", ok: true, output: '', expected: 'commit' },
    {
      command: '$env:CI = 1; & pytest 2>&1 | Select-Object -Last 5',
      ok: true,
      output: PYTEST_PASS_OUTPUT,
      expected: 'test',
    },
    { command: 'pytest | Select-Object -Last 5', ok: true, output: '1 failed in 0.01s\n', expected: '' },
    { command: 'git.exe push `\n  origin main', ok: true, output: PUSH_OUTPUT, expected: 'push' },
    { command: 'Write-Host "git push" # npm test', ok: true, output: 'git push\n', expected: '' },
  ]) {
    test(`detects ${expected || 'no ship'} in the PowerShell command ${JSON.stringify(command)}`, () => {
      const ships = detectShips({ command, ok, output, shell: 'powershell' })
      expect(ships.map(ship => ship.kind).join(' ')).toBe(expected)
    })
  }

  for (const { command, output, expected } of [
    {
      command: 'pytest',
      output: 'FAILED t/test_cart.py::test_total - assert 1 == 2\n1 failed in 0.01s',
      expected: ['test_total'],
    },
    {
      command: 'go test ./...',
      output: '--- FAIL: TestSum (0.00s)\n--- FAIL: TestTax (0.00s)\nFAIL\tshop\t0.1s',
      expected: ['TestSum', 'TestTax'],
    },
    {
      command: 'cargo test',
      output: 'test cart::total ... FAILED\ntest result: FAILED. 0 passed; 1 failed;',
      expected: ['cart::total'],
    },
    {
      command: 'npx jest',
      output: '  ● cart › adds tax\n\nTests:       1 failed, 1 total',
      expected: ['cart › adds tax'],
    },
    {
      command: 'npm test',
      output: '✖ adds tax (1.2ms)\nℹ pass 0\nℹ fail 1\n✖ failing tests:\n✖ adds tax (1.2ms)',
      expected: ['adds tax'],
    },
    { command: 'bun test', output: '(fail) adds tax [0.20ms]\n 0 pass\n 1 fail', expected: ['adds tax'] },
    {
      command: 'rspec',
      output: '1 example, 1 failure\n\nrspec ./spec/a_spec.rb:4 # Cart adds tax',
      expected: ['Cart adds tax'],
    },
    { command: 'npm test', output: 'Segmentation fault', expected: [] },
  ]) {
    test(`extracts ${expected.join(', ') || 'no test name'} from the failure output of ${command}`, () => {
      expect(analyzeRun({ command, ok: false, output }).verdicts).toMatchObject([{ hasPassed: false, names: expected }])
    })
  }
})
