import type { Ship } from '../schemas/log.ts'
import type { Step } from '../shell/steps.ts'

// `git commit -q` and `git push -q` print nothing, so their outcome is inferred from the output of later steps.

/** Matches a line of `git log --oneline`, such as `1a2b3c4 (HEAD -> main) Fix the parser`. */
const ONELINE_LOG_ENTRY = /^(?:\* )?([0-9a-f]{7,40}) (?:\([^)\n]*\) )?(.+)$/gm
/** Matches the output of a push that sent nothing, such as `fatal: …` or `Everything up-to-date`. */
const PUSH_DIAGNOSTIC = /^(?:fatal|error|remote: error)\b|^ ! \[|^Everything up-to-date|^Permission denied|^ssh:/m

const isGitCommand = ({ words }: Step, verb: string): boolean => words[0] === 'git' && words.includes(verb)

/** Returns the commits that a `git log` in the same call lists with a subject found in `command`, oldest first. */
export function findLoggedCommits(command: string, steps: readonly Step[], output: string): Ship[] {
  const commitSteps = steps.filter(step => isGitCommand(step, 'commit'))
  const lastCommitStep = commitSteps.at(-1)
  if (!lastCommitStep || !steps.slice(steps.indexOf(lastCommitStep)).some(step => isGitCommand(step, 'log'))) return []
  if (/^(?:nothing|no changes) (?:added )?to commit|^(?:fatal|error):/m.test(output)) return []
  const isSubjectInCommand = (subject: string) =>
    subject.startsWith('fixup! ')
      ? command.includes('--fixup')
      : [...`\n"'`].some(opener => [...`\n"'`].some(closer => command.includes(opener + subject + closer)))
  const logMatches = [...output.matchAll(ONELINE_LOG_ENTRY)].slice(0, commitSteps.length)
  const firstUnrelatedIndex = logMatches.findIndex(([, , subject = '']) => !isSubjectInCommand(subject))
  return logMatches
    .slice(0, firstUnrelatedIndex < 0 ? undefined : firstUnrelatedIndex)
    .map(([, sha = '', subject]): Ship => ({ kind: 'commit', sha: sha.slice(0, 7), subject }))
    .reverse()
}

/**
 * Returns true for a `--quiet` push that printed no diagnostic. Git always reports a failed push, so after a commit
 * this implies that something was pushed.
 */
export function isSilentPush(step: Step, output: string): boolean {
  const isOutputCaptured = step.didRun && step.targets.length === 0 && step.filters.length === 0
  return (
    isOutputCaptured && step.words.some(word => word === '-q' || word === '--quiet') && !PUSH_DIAGNOSTIC.test(output)
  )
}

/** Returns true if `output` logs the merge commit of a `gh pr merge`, which itself prints nothing to a pipe. */
export function isLoggedMerge({ words }: Step, output: string): boolean {
  const pullRequestNumber = words[2] === 'merge' && /^\d+$/.exec(words[3] ?? '')?.[0]
  return (
    Boolean(pullRequestNumber) &&
    new RegExp(`^\\w{7,40} Merge pull request #${pullRequestNumber} `, 'm').test(output) &&
    !/already merged/.test(output)
  )
}

/** Returns true if `step` runs between a `git stash` and the `git stash pop` or `apply` that restores the changes. */
export function isRunOnStashedCode(step: Step, steps: readonly Step[]): boolean {
  const stepIndex = steps.indexOf(step)
  const isPop = ({ words }: Step) => words.includes('pop') || words.includes('apply')
  const previousStash = steps.slice(0, stepIndex).findLast(other => isGitCommand(other, 'stash'))
  return (
    previousStash !== undefined &&
    !isPop(previousStash) &&
    steps.slice(stepIndex).some(other => isGitCommand(other, 'stash') && isPop(other))
  )
}

/** Returns true if the step is a `git push` of only `branch`, the checked-out branch. */
export function isPlainBranchPush({ words }: Step, branch: string | undefined): boolean {
  const [program, verb, , ...refs] = words.filter(word => !/^(?:-q|--quiet|-u|--set-upstream)$/.test(word))
  return (
    program === 'git' &&
    verb === 'push' &&
    !words.includes('--tags') &&
    refs.every(ref => ref === 'HEAD' || ref === branch)
  )
}
