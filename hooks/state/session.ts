import type { WorkSummary } from '../core/schemas/log.ts'
import type { Event } from './events.ts'

/** The state of one Claude Code process and its current conversation. */
export type SessionState = {
  /** The latest clock reading, in epoch milliseconds. */
  now: number
  /** False in a headless run. */
  isInteractive: boolean
  /** The names of the commands that the host refused to register. */
  unavailableCommands: readonly string[]
  /** False on company accounts, which receive no compaction events. */
  receivesCompactionEvents: boolean
  isCompacting: boolean
  /** Whether Claude Code saves a transcript. Undefined until the first turn. */
  isTranscriptSaved?: boolean
  /** The conversation ID. After a clear it is the previous conversation's, until the host assigns the new one. */
  id: string
  clearKind?: 'handoff' | 'plain'
  /** The summary of a resumed conversation that was not the branch's latest, until its next turn or recap. */
  resumedSummary?: WorkSummary
  hasAnswer: boolean
  /** True if the session started with this conversation and did not resume it. */
  isFirstConversation: boolean
  /** The terminal width when the last command ran. */
  columns: number
}

export function createSessionState(isInteractive: boolean, now: number): SessionState {
  return {
    now,
    isInteractive,
    unavailableCommands: [],
    receivesCompactionEvents: false,
    isCompacting: false,
    id: '',
    hasAnswer: false,
    isFirstConversation: true,
    columns: 80,
  }
}

export function reduceSession(session: SessionState, event: Event): SessionState {
  switch (event.type) {
    case 'clock/read':
      return { ...session, now: event.now }
    case 'session/becameInteractive':
      return { ...session, isInteractive: true }
    case 'screen/measured':
      return { ...session, columns: event.columns }
    case 'commands/registered':
      return { ...session, unavailableCommands: event.names }
    case 'compaction/eventsDetected':
      return { ...session, receivesCompactionEvents: true }
    case 'transcript/checked':
      return { ...session, isTranscriptSaved: event.isSaved }
    case 'compaction/commandChanged':
      return { ...session, isCompacting: event.isRunning }
    case 'model/responded':
      return { ...session, hasAnswer: true }
    case 'conversation/cleared':
      return {
        ...session,
        clearKind: event.isHandoff ? 'handoff' : 'plain',
        hasAnswer: false,
        isFirstConversation: false,
        resumedSummary: undefined,
      }
    case 'conversation/exited':
      // Reset `id`, so that the cleared state is restored even if the user returns to the same conversation.
      return session.clearKind ? { ...session, id: '', clearKind: undefined } : session
    case 'conversation/started':
      return { ...session, id: event.id, clearKind: undefined }
    case 'conversation/restored':
      return {
        ...session,
        id: event.id,
        hasAnswer: event.hasAnswer,
        resumedSummary: event.summary,
        isFirstConversation: session.isFirstConversation && !event.hasAnswer,
      }
    case 'record/added':
      return event.record.kind === 'turn' || event.record.kind === 'topic'
        ? { ...session, resumedSummary: undefined }
        : session
    case 'history/erased':
      return { ...session, resumedSummary: undefined }
    default:
      return session
  }
}
