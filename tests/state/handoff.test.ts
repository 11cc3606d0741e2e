// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { INITIAL_HANDOFF_STATE, isHandoffReady, reduceHandoff } from '../../hooks/state/handoff.ts'
import { describe, expect, test } from '../harness.ts'

const note = { path: 'n.md', nextSteps: ['go'], done: [], hasQuestions: false }
const buildRequest = (action = 'clear', isMidTurn = false) => ({
  type: 'handoff/requested',
  job: { action, focus: '' },
  isMidTurn,
})
const noteWritten = { type: 'note/written', note, isLate: false }
const noteFailed = { type: 'handoff/failed', cause: 'x' }
const hostIdle = { type: 'host/checked', isBusy: false }
const buildOverLimit = (overrides = {}) => ({
  type: 'limit/checked',
  isOver: true,
  wasInitiallyOver: false,
  wasInterrupted: false,
  atLimit: 'prepare',
  ...overrides,
})
const underLimit = buildOverLimit({ isOver: false })
const turnStarted = { type: 'turn/started' }
const cleared = { type: 'conversation/cleared' }
const exited = { type: 'conversation/exited' }
const handoffRecorded = { type: 'record/added', record: { kind: 'handoff' } }
const buildAutoContinue = overrides => buildOverLimit({ atLimit: 'continue', ...overrides })

describe('state/handoff', () => {
  for (const { title, events, expectedEffects, expectedPhase } of [
    {
      title: 'writes a note and clears after one request',
      events: [buildRequest(), handoffRecorded, noteWritten, hostIdle, cleared],
      expectedEffects: 'write, checkHost, clear, completeClear',
      expectedPhase: 'done',
    },
    {
      title: 'ignores a second request while a note is being written',
      events: [buildRequest(), buildRequest(), noteWritten],
      expectedEffects: 'write, checkHost',
      expectedPhase: 'clearing',
    },
    {
      title: 'does not clear after a save',
      events: [buildRequest('stay'), noteWritten],
      expectedEffects: 'write, announce',
      expectedPhase: 'saved',
    },
    {
      title: 'neither clears nor offers a clear when the note fails',
      events: [buildRequest(), noteFailed],
      expectedEffects: 'write, announce',
      expectedPhase: 'failed',
    },
    {
      title: 'offers the clear when a turn runs while the note is being written',
      events: [buildRequest(), turnStarted, underLimit, noteWritten],
      expectedEffects: 'write, offer',
      expectedPhase: 'offered',
    },
    {
      title: 'offers the clear when a turn starts just after the note is written',
      events: [buildRequest(), noteWritten, turnStarted, hostIdle],
      expectedEffects: 'write, checkHost, offer',
      expectedPhase: 'offered',
    },
    {
      title: 'offers the clear when the host is busy with background work',
      events: [buildRequest(), noteWritten, { ...hostIdle, isBusy: true }],
      expectedEffects: 'write, checkHost, offer',
      expectedPhase: 'offered',
    },
    {
      title: 'defers a mid-turn request until the turn ends, then offers the clear',
      events: [turnStarted, buildRequest('clear', true), underLimit, noteWritten],
      expectedEffects: 'write, offer',
      expectedPhase: 'offered',
    },
    {
      title: 'enters the trailing phase when the user clears while the note is being written',
      events: [buildRequest(), cleared],
      expectedEffects: 'write, completeClear',
      expectedPhase: 'trailing',
    },
    {
      title: 'announces a note that is written after the clear',
      events: [buildRequest(), cleared, turnStarted, noteWritten],
      expectedEffects: 'write, completeClear, announce',
      expectedPhase: 'done',
    },
    {
      title: 'announces a note that fails after the clear',
      events: [buildRequest(), cleared, noteFailed],
      expectedEffects: 'write, completeClear, announce',
      expectedPhase: 'failed',
    },
    {
      title: 'treats a second clear as a plain clear',
      events: [buildRequest(), cleared, cleared, noteWritten],
      expectedEffects: 'write, completeClear, completeClear',
      expectedPhase: 'idle',
    },
    {
      title: 'ignores a note that was requested in another conversation',
      events: [buildRequest(), exited, buildRequest('stay'), noteWritten],
      expectedEffects: 'write, write',
      expectedPhase: 'writing',
    },
    {
      title: 'treats a clear after a finished thread as a plain clear',
      events: [handoffRecorded, { type: 'thread/finished' }, cleared],
      expectedEffects: 'completeClear',
      expectedPhase: 'idle',
    },
    {
      title: 'writes one note each time the limit is crossed',
      events: [
        buildOverLimit(),
        noteWritten,
        turnStarted,
        buildOverLimit(),
        turnStarted,
        underLimit,
        turnStarted,
        buildOverLimit(),
      ],
      expectedEffects: 'write, offer, write',
      expectedPhase: 'writing',
    },
    {
      title: 'does not retry a failed note on the next turn',
      events: [buildOverLimit(), noteFailed, turnStarted, buildOverLimit()],
      expectedEffects: 'write, announce',
      expectedPhase: 'idle',
    },
    {
      title: 'writes no note in a second consecutive conversation that starts over the limit',
      events: [
        buildOverLimit({ wasInitiallyOver: true }),
        noteWritten,
        cleared,
        turnStarted,
        buildOverLimit({ wasInitiallyOver: true }),
      ],
      expectedEffects: 'write, offer, completeClear',
      expectedPhase: 'idle',
    },
    {
      title: 'writes a note once a conversation that started over the limit has doubled',
      events: [
        buildOverLimit({ wasInitiallyOver: true }),
        noteWritten,
        cleared,
        buildOverLimit({ wasInitiallyOver: true }),
        buildOverLimit({ wasInitiallyOver: true, hasDoubled: true }),
      ],
      expectedEffects: 'write, offer, completeClear, write',
      expectedPhase: 'writing',
    },
    {
      title: 'invalidates a saved note on a rewind',
      events: [buildRequest('stay'), noteWritten, { type: 'conversation/rewound' }],
      expectedEffects: 'write, announce',
      expectedPhase: 'idle',
    },
    {
      title: 'offers the clear under atLimit: continue when the prompt box has a draft',
      events: [buildAutoContinue(), noteWritten, { ...hostIdle, hasDraft: true }],
      expectedEffects: 'write, checkHost, offer',
      expectedPhase: 'offered',
    },
    {
      title: 'clears on an explicit request even when the prompt box has a draft',
      events: [buildRequest(), noteWritten, { ...hostIdle, hasDraft: true }],
      expectedEffects: 'write, checkHost, clear',
      expectedPhase: 'clearing',
    },
    {
      title: 'has no effect under atLimit: warn',
      events: [buildOverLimit({ atLimit: 'warn' })],
      expectedEffects: '',
      expectedPhase: 'idle',
    },
    {
      title: 'clears under atLimit: continue',
      events: [buildAutoContinue(), noteWritten, hostIdle],
      expectedEffects: 'write, checkHost, clear',
      expectedPhase: 'clearing',
    },
    {
      title: 'offers the clear under atLimit: continue after an interruption',
      events: [buildAutoContinue({ wasInterrupted: true }), noteWritten],
      expectedEffects: 'write, offer',
      expectedPhase: 'offered',
    },
    {
      title: 'offers the clear under atLimit: continue when the note has questions',
      events: [buildAutoContinue(), { ...noteWritten, note: { ...note, hasQuestions: true } }],
      expectedEffects: 'write, offer',
      expectedPhase: 'offered',
    },
    {
      title: 'does not loop under atLimit: continue when the conversation starts over the limit',
      events: [buildAutoContinue({ wasInitiallyOver: true }), noteWritten, turnStarted, buildAutoContinue()],
      expectedEffects: 'write, offer',
      expectedPhase: 'idle',
    },
  ]) {
    test(title, () => {
      let handoff = INITIAL_HANDOFF_STATE
      const effects = []
      for (const event of events) {
        // Result events belong to the first requested job.
        const [nextState, effect] = reduceHandoff(handoff, {
          job: effects[0]?.job,
          isHandoff: isHandoffReady(handoff),
          ...event,
        })
        handoff = nextState
        if (effect) effects.push(effect)
      }
      expect([effects.map(({ type }) => type).join(', '), handoff.phase.name]).toEqual([expectedEffects, expectedPhase])
    })
  }
})
