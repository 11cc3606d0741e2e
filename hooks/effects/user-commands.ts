import type { StartedCommand } from '../core/ships/background.ts'
import { scheduleDeferredTasks } from './deferred.ts'
import type { Runtime } from './runtime.ts'
import { enqueueRecord } from './scheduler.ts'
import { recordCommand, startSnapshotAfter } from './shell-commands.ts'
import { readClock } from './sync.ts'

// The user's own `!` commands. The host appends one message with the command and one with its output, but no exit status.

const commandsInProgress = new WeakMap<Runtime, StartedCommand>()

const ENTITIES: Record<string, string> = { '&lt;': '<', '&gt;': '>', '&amp;': '&' }

/** Records a `!` command once `text` holds its output. Ignores any other `text`. */
export async function recordUserCommand(runtime: Runtime, text: string): Promise<void> {
  const command = /^<bash-input>(?<command>.*)<\/bash-input>$/s.exec(text)?.groups?.command
  const startedAt = runtime.state.session.now
  if (command)
    commandsInProgress.set(runtime, { command, shell: 'bash', directory: await runtime.host.getCwd(), startedAt })
  const started = commandsInProgress.get(runtime)
  if (!started || !text.startsWith('<bash-stdout>')) return
  commandsInProgress.delete(runtime)
  const output = text.replace(/<\/?bash-std(?:out|err)>/g, '\n').replace(/&\w+;/g, entity => ENTITIES[entity] ?? entity)
  const snapshotAfter = startSnapshotAfter(runtime, started)
  enqueueRecord(runtime, 'A command could not be recorded', async () =>
    recordCommand(runtime, { ...started, ok: undefined, output, snapshotAfter }, { at: await readClock(runtime) }),
  )
  scheduleDeferredTasks(runtime, true)
}
