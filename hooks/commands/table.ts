import { readVersion, runDiagnostics } from '../effects/diagnostics.ts'
import { initializeRepoDesk } from '../effects/init.ts'
import { searchHistory } from '../effects/journal.ts'
import { shareRules } from '../effects/rules-share.ts'
import type { Runtime } from '../effects/runtime.ts'
import { updateShippedFile } from '../effects/shipped.ts'
import { relinkProject } from '../effects/sync.ts'
import { openBoard } from './board.ts'
import * as cursor from './cursor.ts'
import * as desk from './desk.ts'
import * as drift from './drift.ts'
import type { CommandReply } from './execute.ts'
import { forgetHistory } from './forget.ts'
import * as journal from './journal.ts'
import * as ndz from './ndz.ts'
import * as now from './now.ts'
import * as rules from './rules.ts'
import { acceptRules, importRules } from './rules-import.ts'
import * as scratch from './scratch.ts'

export type Command = {
  /** The command's words, followed by `<required>` or `[optional]` arguments. */
  usage: string
  summary: string
  run(runtime: Runtime, text: string): Promise<CommandReply> | CommandReply
  /** If the argument text does not match, a shorter command handles it: `/rule drop tables last` pins a rule. */
  argumentPattern?: RegExp
  /** The command's action name in the model's `desk` tool. */
  action?: string
  /** Replaces `run` for that action, if the model is allowed to do less than the user. */
  runForModel?: Command['run']
  worksWhenOff?: true
  /** If true, `/now help` lists the command; otherwise only `/now help all` does. */
  isEveryday?: true
}

/** Commands by help section. The first entry for each command name supplies its description in the host's menu. */
const HELP_SECTIONS: Record<string, Command[]> = {
  'Your place': [
    { usage: 'now', summary: 'Where you are, and where you left off', run: now.showStatus, isEveryday: true },
    {
      usage: 'now all',
      summary: 'The same for every project',
      run: now.showAllProjects,
      isEveryday: true,
      worksWhenOff: true,
    },
    {
      usage: 'now start <thread>',
      summary: 'Names the one thing you are doing',
      run: cursor.startNamedThread,
      action: 'start',
      isEveryday: true,
    },
    {
      usage: 'now next <step>',
      summary: 'Sets the next action',
      run: cursor.setNextAction,
      action: 'next',
      isEveryday: true,
    },
    { usage: 'now then <step>', summary: 'Adds a step at the end', run: cursor.addStep, action: 'then' },
    {
      usage: 'now done',
      summary: 'Ticks off the next action',
      run: cursor.completeStep,
      action: 'done',
      isEveryday: true,
    },
    {
      usage: 'now finish',
      summary: 'Closes the thread, starts the first queued',
      run: cursor.finishActiveThread,
      action: 'finish',
      runForModel: cursor.closeThread,
      isEveryday: true,
    },
    { usage: 'now queue <text>', summary: 'Queues a thread', run: cursor.addQueuedThread, action: 'queue' },
    { usage: 'now board', summary: 'Steps, ideas, journal and week in a pane', run: openBoard, isEveryday: true },
    {
      usage: 'now list <list>',
      summary: 'Numbers steps, queue, quick, ideas, roadmap or later',
      run: desk.showList,
      action: 'list',
    },
    {
      usage: 'now move <list> <n> <to>',
      summary: 'To another list, or: done, drop, park, up, down',
      run: desk.moveListItem,
    },
    { usage: 'now undo', summary: 'Takes back a change to those lists, up to 20', run: desk.undoChange },
  ],
  Capture: [
    {
      usage: 'idea [text]',
      summary: 'Captures an idea; bare, lists them',
      run: desk.addIdea,
      action: 'idea',
      isEveryday: true,
    },
    {
      usage: 'quick [text]',
      summary: 'Adds a quick fix; bare, has the model clear them',
      run: desk.addQuickFix,
      action: 'quick',
    },
    {
      usage: 'roadmap [intent]',
      summary: 'Adds to the roadmap; bare, shows it',
      run: desk.addRoadmapItem,
      action: 'roadmap',
    },
    {
      usage: 'roadmap later <intent>',
      summary: 'Adds to the roadmap, under Later',
      run: desk.addLaterItem,
      action: 'later',
    },
    {
      usage: 'decide [text]',
      summary: 'Records a decision; bare, lists them',
      run: desk.recordDecision,
      action: 'decide',
    },
    {
      usage: 'now note [text]',
      summary: 'Takes a scratch note; bare, lists them',
      run: scratch.addNote,
      action: 'note',
    },
    {
      usage: 'now note drop <n…>',
      summary: 'Drops scratch notes',
      run: scratch.dropNotes,
      argumentPattern: /^[\d ,]*$/,
    },
    { usage: 'shipped', summary: 'Adds new commits to SHIPPED.md', run: updateShippedFile, action: 'shipped' },
  ],
  Rules: [
    { usage: 'rule [text]', summary: 'Pins a rule; bare, lists them', run: rules.pinRule, isEveryday: true },
    {
      usage: 'rule drop <n…>',
      summary: 'Drops some: 2 3, 2-6, or all standing instructions',
      run: rules.dropRules,
      argumentPattern: /^\S*$|^(?:[\d\s,#–-]|and)+$/,
    },
    {
      usage: 'rule pin <n>',
      summary: 'Pins a standing instruction',
      run: rules.pinInstruction,
      argumentPattern: /^(?:all|[\d\s,#–-]*)$/i,
    },
    {
      usage: 'rule guard <n> <what>',
      summary: 'Sets what it stops: a glob, a command, off or auto',
      run: rules.setGuard,
      argumentPattern: /^(?:\d|$)/,
    },
    { usage: 'rule import', summary: 'Proposes guards for the rules in CLAUDE.md and AGENTS.md', run: importRules },
    {
      usage: 'rule accept <n…>',
      summary: 'Enforces some of the proposal, or all',
      run: acceptRules,
      argumentPattern: /^(?:all|(?:[\d\s,#–-]|and)*)$/i,
    },
    { usage: 'rule share', summary: "Writes this project's rules to a file to commit", run: shareRules },
    { usage: 'rule --global <text>', summary: 'Pins a rule for all of your projects', run: rules.pinGlobalRule },
  ],
  Context: [
    {
      usage: 'handoff [focus]',
      summary: 'Writes a note, and clears for a fresh start',
      run: ndz.startHandoff,
      isEveryday: true,
    },
    { usage: 'handoff cancel', summary: 'The same as /ndz cancel', run: ndz.cancelHandoff },
    { usage: 'ndz', summary: 'How full the context is', run: ndz.showMeter },
    { usage: 'ndz handoff [focus]', summary: 'The same as /handoff', run: ndz.startHandoff },
    { usage: 'ndz fresh', summary: 'Hands off with no model request', run: ndz.startFreshConversation },
    { usage: 'ndz save [focus]', summary: 'Writes a note and stays', run: ndz.saveHandoffNote },
    { usage: 'ndz cancel', summary: 'Stops a note that is being written', run: ndz.cancelHandoff },
    { usage: 'ndz note', summary: 'Shows the latest note', run: ndz.showNote },
    { usage: 'ndz limit [n|show|clear]', summary: 'Your token limit: 130k, 0.5m, 65%', run: ndz.changeLimit },
    { usage: 'now brief', summary: 'Shows what the model was last told', run: now.showBrief },
    { usage: 'now resume', summary: 'Sends the latest note with your next prompt', run: now.resumeNote },
    { usage: 'now resume skip', summary: 'Keeps an offered note from being sent', run: now.skipOfferedNote },
  ],
  'Looking back': [
    {
      usage: 'journal [day]',
      summary: "A day's work: today, last, Mon, 2 Jan",
      run: journal.showJournal,
      isEveryday: true,
    },
    { usage: 'journal standup [days]', summary: 'Shipped, in progress, stuck and next', run: journal.showStandup },
    { usage: 'journal user <name> [day]', summary: "A teammate's day", run: journal.showUserJournal },
    { usage: 'recall <words>', summary: 'Searches all that was recorded', run: searchHistory, isEveryday: true },
    { usage: 'drift', summary: 'Active time and what shipped, today and this week', run: drift.showDrift },
    { usage: 'drift goal [text]', summary: 'The same as /now start; bare, shows the thread', run: drift.setGoal },
    { usage: 'drift goal clear', summary: 'Parks the thread in the queue', run: cursor.parkActiveThread },
  ],
  Switches: [
    { usage: 'now init', summary: 'Moves your lists into the repo', run: initializeRepoDesk },
    { usage: 'journal share', summary: 'Also writes the journal to the repo', run: journal.enableSharing },
    { usage: 'journal private', summary: 'Stops sharing it', run: journal.disableSharing },
    { usage: 'journal off', summary: 'Stops recording prompts and replies here', run: journal.disableJournal },
    { usage: 'journal on', summary: 'Resumes recording them', run: journal.enableJournal },
    { usage: 'drift off', summary: 'Stops counting in this project', run: drift.disableDrift },
    { usage: 'drift on', summary: 'Resumes counting', run: drift.enableDrift },
    { usage: 'drift reset', summary: 'Starts the counts from zero', run: drift.resetDrift },
    {
      usage: 'now relink',
      summary: 'Takes up the records of the project that was here before',
      run: relinkProject,
      worksWhenOff: true,
    },
    {
      usage: 'now off',
      summary: 'Stops nowband in this project',
      run: now.disableNowband,
      worksWhenOff: true,
      isEveryday: true,
    },
    { usage: 'now on', summary: 'Resumes nowband', run: now.enableNowband, worksWhenOff: true },
    {
      usage: 'now forget [yes]',
      summary: "Erases this project's prompts and replies",
      run: forgetHistory,
      worksWhenOff: true,
    },
  ],
  'Help and scripts': [
    {
      usage: 'now help',
      summary: 'The everyday commands',
      run: () =>
        `Everyday commands. /now help all has the rest.\n${formatCommandList(COMMANDS.filter(command => command.isEveryday))}`,
      worksWhenOff: true,
    },
    {
      usage: 'now help all',
      summary: 'Every command',
      run: () =>
        Object.entries(HELP_SECTIONS)
          .map(([name, commands]) => `${name}\n${formatCommandList(commands, COMMANDS)}`)
          .join('\n\n'),
      worksWhenOff: true,
    },
    { usage: 'now doctor', summary: 'Versions, paths, settings and failures', run: runDiagnostics, worksWhenOff: true },
    { usage: 'now version', summary: "nowband's version", run: readVersion, worksWhenOff: true },
    { usage: 'now check', summary: 'Only the warnings; exit code 1 if there are any', run: now.showFlags },
    { usage: 'now --json', summary: '/now, for scripts', run: now.showStatusJson },
    { usage: 'now all --json', summary: '/now all, for scripts', run: now.showAllProjectsJson, worksWhenOff: true },
    { usage: 'drift --json', summary: '/drift, for scripts', run: drift.showDriftJson },
    { usage: 'ndz --json', summary: '/ndz, for scripts', run: ndz.showMeterJson },
  ],
}

export const COMMANDS: readonly Command[] = Object.values(HELP_SECTIONS).flat()

/** Returns the words of `usage` before its arguments: `['now', 'start']` for `now start <thread>`. */
export function getCommandWords({ usage }: Command): string[] {
  return usage.replace(/ [<[].*/, '').split(' ')
}

/** Returns true if `usage` declares a `<required>` or `[optional]` argument. */
export const acceptsText = (usage: string): boolean => /[<[]/.test(usage)

function formatCommandList(commands: readonly Command[], alignedWith = commands): string {
  const width = Math.max(...alignedWith.map(({ usage }) => usage.length))
  return commands.map(({ usage, summary }) => `/${usage.padEnd(width)}  ${summary}`).join('\n')
}

export const formatUsage = (commands: readonly Command[]): string => `Usage:\n${formatCommandList(commands)}`
