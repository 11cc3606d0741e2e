import { removeDuplicates } from '../../lib/text.ts'

/** Patterns that classify the output of a tool. */
export type OutputPatterns = {
  /** Matches if the action succeeded. */
  done: RegExp
  /** Matches if the action failed, regardless of any other output. */
  failed?: RegExp
  /** Matches if the tool had nothing to do. Applies only if `done` does not match. */
  idle?: RegExp
  /** The first capture group that matches is the name of a failed test. */
  names?: RegExp
  /** The first capture group that matches is the file or package of a failed test. */
  files?: RegExp
  /** Matches where the summary starts, if failures are reported ahead of `done`. Filtered output without it proves no pass. */
  summaryStart?: RegExp
  /** The success lines omit the failure count, so filtered output does not prove success. */
  omitsFailureCount?: true
}

/** Keyed by the family of test runners that share an output format. */
export const TEST_PATTERNS = {
  jest: {
    summaryStart: /Test (?:Suites|Files)/,
    files: /^ ?FAIL +(?:\|\S+\| +)?(\S+\.\w+)/gm,
    done: /\bTests:? +(?:\d+ \w+[,|] ){0,3}[1-9]\d* passed/,
    failed:
      /\b(?:Tests|Test Suites|Test Files):? +(?:\d+ \w+[,|] ){0,3}[1-9]\d* failed|^ *Errors +[1-9]\d* error|coverage .{0,60}threshold.{0,40}not met|does not meet .{0,20}threshold|^ ?FAIL /m,
    idle: /No test(?:s| files)? found|\bTests:? +(?:\d+ (?:skipped|todo)|0 total|no tests)/,
    names:
      /^ *● (?!Console|Test suite failed|Validation|Deprecation|process\.exit)(.+)|^ ?FAIL +(?:\|\S+\| +)?\S+ > (.+)/gm,
  },
  mocha: {
    done: /^ *[1-9]\d* passing\b/m,
    failed: /^ *[1-9]\d* failing/m,
    idle: /^ *0 passing/m,
    omitsFailureCount: true,
    names: /^ {2,}\d+\) (?!.*\n +\S.*:$)(.+)|^ {2}\d+\) .*\n(?: {5,}.*[^:\n]\n)* {5,}(.+):$/gm,
  },
  playwright: {
    summaryStart: /^(?:Running \d+ tests?.*|)\n(?: *\d+ skipped\n)? *\d+ passed \(|\d+ flaky/m,
    files: /^ +(?:\d+\) )?(?:\[[\w -]+\] › )?(\S+):\d+:\d+ › /gm,
    done: /^ *[1-9]\d* passed \(\d/m,
    failed: /^ *[1-9]\d* (?:failed|interrupted|did not run)$|^ *\d+ errors? w\w+ not a part/m,
    idle: /^ *\d+ skipped$|No tests found/m,
    omitsFailureCount: true,
    names: /^ +(?:\d+\) )?(?:\[[\w -]+\] › )?\S+:\d+:\d+ › (.+?)(?: ─+)? *$/gm,
  },
  node: {
    files: /^test at (\S+):\d+:\d+$|^ +location: '(.+):\d+:\d+'$/gm,
    done: /^[#ℹ] pass +[1-9]|^# \{ total: \d+, pass: [1-9]|^ *Asserts: +[1-9]\d* pass/m,
    failed:
      /^[#ℹ] (?:fail|cancelled) +[1-9]|^ *not ok \d+(?!.*# TODO)|^# \{ total:.{0,30} fail: [1-9]|^✖ failing tests|^ *Asserts:.{0,20} [1-9]\d* fail/m,
    idle: /^[#ℹ] pass +0|^1\.\.0/m,
    omitsFailureCount: true,
    names:
      /^ *✖ (?!failing tests)(.+?)(?: \([\d.]+ms\))?$|^# (.+)\n(?:(?!# ).*\n)*?not ok \d+ .*\n +---\n +operator:|^ *not ok \d+ (?!.*(?:# TODO|\n +---\n +operator:))-? ?(.+)/gm,
  },
  bun: {
    files: /^(\S+\.\w+):\n(?:(?!\S+\.\w+:$).*\n)*?(?:\(fail\)|✗) /gm,
    done: /^ *[1-9]\d* pass$|^ *0 fail\n(?:.*\n)? *Ran [1-9]/m,
    failed: /^ *[1-9]\d* (?:fail|errors?)$/m,
    idle: /^ *0 pass$|No tests found/m,
    omitsFailureCount: true,
    names: /^(?:\(fail\)|✗) (.+?)(?: \[[\d.]+m?s\])?$/gm,
  },
  deno: {
    done: /^ok \| [1-9]\d* passed/m,
    failed: /^FAILED \||^error: Test failed/m,
    idle: /^ok \| 0 passed/m,
    names: /^(.+) \.\.\. FAILED \(/gm,
  },
  ava: {
    done: /^ *[1-9]\d* tests? passed$/m,
    failed: /^ *[1-9]\d* (?:tests? failed|uncaught|unhandled|hooks? failed)/m,
    idle: /^ *\d+ tests? (?:skipped|todo)$/m,
    names: /^ *✘ \[fail\]: (.+)/gm,
  },
  browser: {
    done: /All specs passed!|Executed [1-9]\d* of \d+ .{0,30}SUCCESS|^TOTAL: [1-9]\d* SUCCESS/m,
    failed: /\d+ of \d+ failed \(|\(\d+ FAILED\)|^TOTAL: \d+ FAILED/m,
    idle: /Executed 0 of/,
  },
  pytest: {
    files: /^(?:FAILED|ERROR) (\S+?\.py)\b/gm,
    done: /^[= ]*(?:\d+ \w+, )?[1-9]\d* passed\b.{0,120} in \d/m,
    failed:
      /^[= ]*(?:\d+ \w+, ){0,6}[1-9]\d* (?:failed|errors?)\b.{0,120} in \d|^(?:FAILED|ERROR) \S+\.py|^FAIL Required test coverage|^!+ (?:Interrupted|KeyboardInterrupt)/m,
    idle: /no tests ran|^[= ]*\d+ (?:skipped|deselected|xfailed|warnings?)\b.{0,80} in \d|tests? collected/m,
    names: /^(?:FAILED|ERROR) \S+?\.py::(\S+)|^\S+?\.py::(\S+) FAILED|^_{3,} (test\S+|Test\S+) _{3,}$/gm,
  },
  // `pytest -qq` prints no summary. A failure's report would follow the last line of progress.
  pytestProgress: { done: /^(?:\S+\.py )?[sx]*\.[.sx]* +\[100%\]\s*$(?![\s\S])/m, omitsFailureCount: true },
  unittest: {
    done: /^Ran ([1-9]\d*) tests? in \S+\s+OK(?! \(skipped=\1\))/m,
    failed: /^FAILED \(/m,
    idle: /^Ran 0 tests|^NO TESTS RAN|^Ran (\d+) tests? in \S+\s+OK \(skipped=\1\)/m,
    names: /^(?:FAIL|ERROR): (\w+) \(/gm,
  },
  tox: {
    done: /congratulations :\)|^nox > Session .{1,60} was successful/m,
    failed: /evaluation failed :\(|^nox > Session .{1,60} failed/m,
  },
  go: {
    done: /^ok +\t?\S+\s+(?:\d[\d.]*s|\(cached\))(?!.{0,60}no tests to run)|^--- PASS: |^DONE [1-9]\d* tests?|"Action":"pass".{0,200}"Test"|Test Suite Passed/m,
    failed: /^FAIL\b|^ *--- FAIL: |^panic: |^DONE .{0,60}\d (?:failure|error)|"Action":"fail"|Test Suite Failed/m,
    idle: /no test files|no tests to run|^DONE 0 tests|matched no packages/m,
    omitsFailureCount: true,
    names: /^--- FAIL: (\S+)|^=== FAIL: \S+ (Test\w+)|"Action":"fail".{0,200}"Test":"(\w+)"/gm,
  },
  cargo: {
    done: /^test result: ok\. [1-9]|\btests? run: [1-9]\d* passed/m,
    failed:
      /^test result: FAILED|^error: (?:(?:doc)?test (?:run )?failed|could not compile|\d+ targets? failed)|\btests? run: .{0,60} [1-9]\d* (?:failed|timed out)|\.\.\. FAILED$/m,
    idle: /^test result: ok\. 0 passed|^running 0 tests|\b0 tests run/m,
    names: /^test (\S+) \.\.\. FAILED|^---- (\S+) stdout ----|^ +FAIL \[.*?\] (?:\(.*?\) )?\S+ (\S+)/gm,
  },
  maven: {
    done: /Tests run: ([1-9]\d*), Failures: 0, Errors: 0(?!, Skipped: \1\b)/,
    failed:
      /Tests run: \d+, Failures: (?:[1-9]|0, Errors: [1-9])|BUILD FAILURE|^\[ERROR\] (?:Failed to execute|COMPILATION)/m,
    idle: /No tests to run|Tests are skipped|Tests run: 0,|Tests run: (\d+), .{0,30}Skipped: \1\b/,
    names: /^\[ERROR\] {2,}(\w+\.\w+)[: ]/gm,
  },
  gradle: {
    done: /^> Task \S*:(?:test(?:\w*UnitTest)?|\w+Test)$(?=[\s\S]*^BUILD SUCCESSFUL)/m,
    failed: /^BUILD FAILED|^\d+ tests? completed, \d+ failed/m,
    idle: /^> Task \S*:\w*[tT]est (?:NO-SOURCE|SKIPPED|UP-TO-DATE)|^(\d+) actionable tasks?: \1 up-to-date/m,
    names: /^\S.* > (.+) FAILED$/gm,
  },
  sbt: {
    done: /^\[info\] (?:All tests passed|Passed: Total [1-9])/m,
    failed: /^\[error\] (?:Failed|\(?Test)|\*\*\* \d+ TESTS? FAILED/m,
    idle: /No tests (?:to run|were executed)/,
    names: /^\[info\] +- (.+) \*\*\* FAILED/gm,
  },
  clojure: {
    done: /^Ran [1-9]\d* tests containing.{0,40}\n0 failures, 0 errors/m,
    failed: /^(?:[1-9]\d* failures, \d+|0 failures, [1-9]\d*) errors/m,
    names: /^(?:FAIL|ERROR) in \((\S+)\)/gm,
  },
  dotnet: {
    summaryStart: /^Test (?:run )?summary|^Test run for/m,
    done: /^Passed! +- Failed: +0, Passed: +[1-9]|^Test Run Successful|Test summary: total: \d+, failed: 0, succeeded: [1-9]|^Test run summary: Passed!/m,
    failed:
      /^Failed! +-|^Test Run (?:Failed|Aborted)|Test summary: total: \d+, failed: [1-9]|^Test run summary: Failed|^Build (?:FAILED|failed)|: error [A-Z]+\d+/m,
    idle: /No test (?:is available|matches)|^Skipped! +-|Zero tests ran|Passed: +0,/m,
    names: /^ *[Ff]ailed (\S.*?) [[(][<\d ]+m?s/gm,
  },
  // RSpec, Jasmine, ExUnit, Bats, Crystal, Minitest and test-unit all count examples, then failures.
  examples: {
    files: /^rspec (\S+?):\d/gm,
    done: /\b([1-9]\d*) (?:examples?|specs?|tests?|doctests?|runs?), (?:\d+ assertions?, )?0 failures(?!(?:, 0 errors)?, \1 (?:pending|skip|excluded))/,
    failed:
      /\b\d+ (?:examples?|specs?|tests?|doctests?|runs?), (?:\d+ assertions?, )?(?:[1-9]\d* failures?|0 failures, [1-9]\d* (?:errors?|invalid))/,
    idle: /\b0 (?:examples|specs|tests|runs),|No (?:examples|specs) found|There are no tests to run|\b(\d+) \w+, (?:\d+ assertions?, )?0 failures(?:, 0 errors)?, \1 (?:pending|skip|excluded)/,
    names: /^rspec \S+ # (.+)|^ *(?:\d+\) )?(?:Failure|Error):\n(\S+#\S+?):?(?: |$)|^ +\d+\) test (.+) \(/gm,
  },
  exunit: {
    done: /^Result: [1-9]\d* passed/m,
    failed: /^Result: \d+\/\d+ passed|^Failed: [1-9]/m,
    idle: /^Result: 0 tests/m,
  },
  cucumber: {
    done: /^[1-9]\d* scenarios? \(\d+ passed\)|^[1-9]\d* scenarios? passed, 0 failed/m,
    failed: /^\d+ scenarios? (?:\(\d+ failed|passed, [1-9])/m,
    idle: /^0 scenarios/m,
  },
  phpunit: {
    done: /^OK \([1-9]\d* tests?|^OK, but .{0,80}\s+Tests: ([1-9]\d*),(?!.{0,80}Skipped: \1\b)|^ *Tests: +(?:\d+ \w+, ){0,4}[1-9]\d* passed/m,
    failed: /^(?:FAILURES|ERRORS)!|^ *Tests: +(?:\d+ \w+, ){0,4}[1-9]\d* failed/m,
    idle: /No tests (?:executed|found)|^Tests: (\d+),.{0,80}Skipped: \1\b/m,
    names: /^\d+\) \S+::(\w+)|^ +⨯ (.+?)(?: {2,}[\d.]+s)?$/gm,
  },
  swift: {
    done: /Executed [1-9]\d* tests?, with (?:\d+ tests? skipped and )?0 failures|Test run with [1-9]\d* tests? .{0,30}passed|\*\* TEST (?:EXECUTE )?SUCCEEDED/,
    failed:
      /Executed \d+ tests?, with (?:\d+ tests? skipped and )?[1-9]\d* failure|Test run with .{0,50}failed|\*\* TEST (?:EXECUTE )?FAILED/,
    idle: /Executed 0 tests|Test run with 0 tests|No matching test cases/,
    names: /^Test Case '(.+)' failed|✘ Test (?!run )(.+?) failed after/gm,
  },
  dart: {
    done: /\+[1-9]\d*(?: ~\d+)?: All (?:other )?tests passed!|🎉 [1-9]\d* tests? passed/u,
    failed: /Some tests failed/,
    idle: /No tests (?:ran|were found|match)|All tests skipped/,
    names: /^[\d:]+ \+\d+(?: ~\d+)? -\d+: (.+) \[E\]$/gm,
  },
  ctest: {
    done: /^100% tests passed(?:, 0 tests failed)? out of [1-9]/m,
    failed: /tests passed, [1-9]\d* tests? failed|^Errors while running CTest/m,
    idle: /No tests were found/,
    names: /^\s+\d+ - (\S+) \((?:Failed|SEGFAULT|Timeout)/gm,
  },
  meson: {
    done: /^Ok: +[1-9]/m,
    failed: /^(?:Fail|Timeout): +[1-9]/m,
    idle: /No (?:suitable )?tests defined/,
    omitsFailureCount: true,
  },
  automake: { done: /^# PASS: +[1-9]/m, failed: /^# (?:FAIL|ERROR): +[1-9]/m, omitsFailureCount: true },
  cpp: {
    done: /^\[ {2}PASSED {2}\] [1-9]|^All tests passed \([1-9]|^\[doctest\] Status: SUCCESS|^100%: Checks: [1-9]|^[1-9]\d* Tests 0 Failures/m,
    failed:
      /^\[ {2}FAILED {2}\]|^test cases: .{0,40}\d+ failed|^\[doctest\] Status: FAILURE|^\d+ Tests [1-9]\d* Failures/m,
    idle: /^\[ {2}PASSED {2}\] 0|^No tests ran/m,
    names: /^\[ {2}FAILED {2}\] (\w+\.\S+)/gm,
  },
  bazel: {
    done: /^Executed \d+ out of \d+ tests?: [1-9]\d* tests? pass/m,
    failed: /^Executed \d+ out of .{0,80}(?:fail|skipped)/m,
    idle: /No test targets were found/,
    names: /^(\/\/\S+) +FAILED/gm,
  },
  prove: { done: /^Result: PASS/m, failed: /^Result: FAIL/m, idle: /^Result: NOTESTS/m },
  tap: {
    done: /^1\.\.[1-9]\d*\n(?:.*\n){0,3}?ok \d+ (?!.*# skip)/m,
    failed: /^not ok \d/m,
    idle: /^1\.\.0/m,
    omitsFailureCount: true,
    names:
      /^# (.+)\n(?:(?!# ).*\n)*?not ok \d+ .*\n +---\n +operator:|^not ok \d+ (?!.*\n +---\n +operator:)-? ?(.+)/gm,
  },
  pester: {
    done: /^Tests Passed: [1-9]\d*, Failed: 0\b/m,
    failed: /^Tests Passed: \d+, Failed: [1-9]|^Container failed: [1-9]/m,
    idle: /^Tests Passed: 0,|No test files were found/m,
    names: /^ *\[-\] (.+?) \d+(?:\.\d+)?m?s \(/gm,
  },
  plain: {
    done: /^All [1-9]\d* tests passed|\b[1-9]\d*\/\d+ tests passed$|^[1-9]\d* passed, (?:0 failed|no failures)|^Passed: [1-9]\d*, Failed: 0\b/m,
    failed: /^\d+ passed[,;](?: \d+ skipped;)? [1-9]\d* fail|^Passed: \d+, Failed: [1-9]/m,
  },
} satisfies Record<string, OutputPatterns>

/** Matches a task runner's report that its task failed, such as `npm error` or `make: ***`. */
export const TASK_FAILED =
  /^npm (?:error|ERR!)|ELIFECYCLE|ERR_PNPM_|^error Command failed|^g?make(?:\[\d+\])?: \*\*\*|^error: (?:[Rr]ecipe|script) .{0,80}(?:failed|exited)|^rake aborted!|^task: Failed|run failed: command|returned with error code|Running target .{0,80} failed|^Failed tasks:|^\[[\w:-]+\] ERROR task failed/m

/** Matches a report from a task runner or a placeholder script that there was nothing to run. */
export const TASK_IDLE =
  /Nothing to be done for|^g?make: .{0,80} is up to date|None of the selected packages has|No projects matched|No tasks were (?:executed|run)|^\W*(?:Error: )?no tests?(?: \w+)?\W*$|ninja: no work to do/im

/** Matches a missing runner, script or test file, such as `sh: jest: not found`. This is not a test failure. */
export const TEST_RUNNER_MISSING =
  /^Could not find '|^\S*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found$|Missing script: "|^ERROR: file or directory not found|^No tests? (?:files )?found|No module named pytest/m

/** Patterns for builds, linters and type checkers, which usually print nothing on success. */
export const CHECK_PATTERNS: OutputPatterns = {
  done: /^ *(?:✓ built in|Compiled successfully|✓ Compiled|Finished `?(?:dev|release)|Build succeeded|BUILD SUCCESS|All checks passed|Success: no issues|0 issues\.|Found 0 errors|0 errors, )/m,
  failed:
    /\berror (?:TS|CS)\d+|^error(?:\[E\d+\])?: |^\S+\.go:\d+:\d+: |^\S+:\d+(?::\d+)?: error\b|^✖ \d+ problems? \([1-9]|^Found [1-9]\d* errors?(?! \(\d+ fixed, 0)|^[1-9]\d* issues:|Failed to compile|^error during build|BUILD FAIL|^Build FAILED/m,
}

export const MAX_FAILED_TEST_COUNT = 10
/** Matches a suite name, such as `▶ parser`. Node's runner reports a failed suite in the same format as its tests. */
const SUITE_NAME = /^ *▶ (.+)|^ *not ok \d+ - (.+)\n(?:.*\n){1,3} +(?:type: 'suite'|failureType: 'subtestsFailed')/gm

const extractNames = (output: string, pattern: RegExp): string[] =>
  Array.from(output.matchAll(pattern), ([, ...groups]) => groups.find(Boolean)?.trim() ?? '')

/** Returns up to `MAX_FAILED_TEST_COUNT` distinct names of failed tests, in their order in `output`. */
export function parseFailedTestNames(patterns: readonly OutputPatterns[], output: string): string[] {
  const failedPatterns = patterns.filter(({ failed }) => failed?.test(output))
  const names = (failedPatterns.length > 0 ? failedPatterns : patterns).flatMap(({ names }) =>
    names ? extractNames(output, names) : [],
  )
  const suites = extractNames(output, SUITE_NAME)
  return removeDuplicates(names)
    .filter(name => !suites.includes(name))
    .slice(0, MAX_FAILED_TEST_COUNT)
}

/** Returns the files of the failed tests, as `output` prints them. */
export const parseFailedFiles = (patterns: readonly OutputPatterns[], output: string): string[] =>
  removeDuplicates(
    patterns.flatMap(({ files, failed }) => (files && failed?.test(output) ? extractNames(output, files) : [])),
  )

/** Returns the key in `TEST_PATTERNS` of the runner that printed `output`, or else of the only one in `patterns`. */
export function identifyRunner(patterns: readonly OutputPatterns[], output: string): string | undefined {
  const runners = Object.entries<OutputPatterns>(TEST_PATTERNS).filter(
    ([name, runner]) => name !== 'plain' && name !== 'pytestProgress' && patterns.includes(runner),
  )
  const runner =
    runners.find(([, { done }]) => done.test(output)) ?? runners.find(([, { failed }]) => failed?.test(output))
  return (runner ?? (runners.length === 1 ? runners[0] : undefined))?.[0]
}
