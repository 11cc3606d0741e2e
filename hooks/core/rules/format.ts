import { collapseLines, truncateText } from '../../lib/text.ts'
import { type Guard, isOperation, type Operation, type Rule } from '../schemas/rules.ts'
import type { ListedRule } from './pinned-rules.ts'
import { ANY_TEST } from './preconditions.ts'

const OPERATION_NAMES: Record<Operation, string> = {
  commit: 'commits',
  push: 'pushes',
  forcePush: 'force-pushes',
  merge: 'merges',
  mergePullRequest: 'merges of a pull request',
  openPullRequest: 'opening a pull request',
  deploy: 'deploys',
  publish: 'publishing',
  addDependency: 'adding a dependency',
  stash: 'stashing',
  amend: 'amending a commit',
  rebase: 'rebasing',
  hardReset: 'hard resets',
}
const ACCESS_NAMES = { create: 'creating', modify: 'modifying', delete: 'deleting', stage: 'staging' }
const FIELD_NAMES = {
  commit: 'commit messages',
  pullRequestTitle: 'pull request titles',
  pullRequestBody: 'pull request descriptions',
}

const formatCommand = (command: string): string => `\`${command}\``
const formatExceptions = (names: readonly string[] = []): string =>
  names.length > 0 ? `, except ${names.join(', ')}` : ''

export const formatRequiredCommands = (commands: readonly string[]): string =>
  commands.map(command => (command === ANY_TEST ? 'the tests' : formatCommand(command))).join(' and ')

function formatGuardSubject(guard: Guard): string {
  const exceptedCommands = formatExceptions(guard.except?.map(formatCommand))
  switch (guard.type) {
    case 'path': {
      const { access, globs, except = [] } = guard
      const isChange = access.includes('modify') && access.includes('delete') && !access.includes('stage')
      const verb = isChange ? 'changes to' : access.map(name => ACCESS_NAMES[name]).join(' or ')
      return `${verb} ${globs.join(', ')}${formatExceptions(isChange && !access.includes('create') ? [...except, 'new files'] : except)}`
    }
    case 'content':
      return `adding /${guard.mustNotMatch}/ to ${guard.globs.join(', ')}${formatExceptions(guard.except)}`
    case 'message': {
      const conditions = [
        guard.mustMatch && `do not match /${guard.mustMatch}/`,
        guard.mustNotMatch && `match /${guard.mustNotMatch}/`,
      ]
      return `${FIELD_NAMES[guard.field]} that ${conditions.filter(Boolean).join(' or ')}`
    }
    case 'command':
      return (
        guard.patterns.map(formatCommand).join(', ') + (guard.isBare ? ' with no arguments' : '') + exceptedCommands
      )
    default: {
      const triggers = guard.type === 'operation' ? guard.operations : guard.before
      const targets = (guard.branches ?? guard.environments)?.join(' or ')
      const condition =
        guard.type === 'precondition'
          ? ` without a pass of ${formatRequiredCommands(guard.commands)} on the current code`
          : ''
      const names = triggers.map(name => (isOperation(name) ? OPERATION_NAMES[name] : formatCommand(name)))
      return names.join(', ') + (targets ? ` to ${targets}` : '') + condition + exceptedCommands
    }
  }
}

/** Describes exactly what `rule` enforces, in one line. Returns '' if it has no guards. */
export function formatGuards({ guards, effect }: Rule): string {
  const formatSentence = (verb: string, isAsking: boolean) => {
    const subjects = guards
      .filter(guard => (effect === 'ask' || guard.needsConfirmation === true) === isAsking)
      .map(formatGuardSubject)
    return subjects.length > 0 ? `${verb} ${subjects.join('; ')}.` : []
  }
  return collapseLines([formatSentence('Stops', false), formatSentence('Asks you before', true)].flat().join(' '))
}

/** Returns the text of `rule` in one line, with where it comes from unless it is pinned in this project. */
export function formatRuleTitle({ text, source, scope, isPinned }: ListedRule): string {
  const origins = [scope !== 'project' && scope, source && `${source.file}:${source.line}`].filter(Boolean)
  return collapseLines(
    (isPinned ? text : truncateText(text, 300)) + (origins.length > 0 ? ` (${origins.join(', ')})` : ''),
  )
}
