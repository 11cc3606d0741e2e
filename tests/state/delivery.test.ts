// @ts-nocheck: `claude plugin validate` would check this untyped test code as source.

import { getDueBriefReason, INITIAL_DELIVERY_STATE, reduceDelivery } from '../../hooks/state/delivery.ts'
import { describe, expect, test } from '../harness.ts'

const snapshot = { rules: [], withdrawn: [] }
const buildSendStarted = reason => ({ type: 'brief/sendStarted', reason })
const buildBriefSent = (reason, messageId = reason) => ({
  type: 'brief/sent',
  sent: { messageId, text: reason, reason, snapshot },
})
const buildDeliveryEvents = (reason, messageId) => [buildSendStarted(reason), buildBriefSent(reason, messageId)]
const buildMessagesRemoved = (...messageIds) => ({ type: 'transcript/messagesRemoved', messageIds })
const buildCompacted = (...messageIds) => ({ type: 'conversation/compacted', messageIds })
const handoffCleared = { type: 'conversation/cleared', isHandoff: true }
const modelResponded = { type: 'model/responded' }
const sendFailed = { type: 'brief/sendFailed' }
const promptSubmitted = { type: 'prompt/submitted' }
const rewound = { type: 'conversation/rewound' }
const startBriefAcknowledged = [buildDeliveryEvents('start'), modelResponded]
const beforeCompaction = { isCompactionNext: true }

describe('state/delivery', () => {
  for (const { title, events, expected, conditions } of [
    { title: 'requires the start brief in a new conversation', events: [], expected: 'start' },
    {
      title: 'requires no brief after the start brief is acknowledged',
      events: [startBriefAcknowledged],
      expected: undefined,
    },
    {
      title: 'does not resend a pickup that Esc left in the transcript',
      events: [handoffCleared, buildDeliveryEvents('handoff'), promptSubmitted],
      expected: undefined,
    },
    {
      title: 'resends a pickup that Esc removed from the transcript',
      events: [handoffCleared, buildDeliveryEvents('handoff'), buildMessagesRemoved('handoff')],
      expected: 'handoff',
    },
    {
      title: 'requires a plan pickup when a plan clears the context',
      events: [
        { type: 'conversation/cleared', isHandoff: false },
        { type: 'work/reopened', by: 'plan' },
      ],
      expected: 'plan',
    },
    {
      title: 'requires a pickup after a compaction',
      events: [startBriefAcknowledged, buildCompacted('start')],
      expected: 'compaction',
    },
    {
      title: 'restores pendingReason when a handoff brief fails to send',
      events: [handoffCleared, buildSendStarted('handoff'), sendFailed],
      expected: 'handoff',
    },
    {
      title: 'retries a reminder that fails to send',
      events: [startBriefAcknowledged, promptSubmitted, promptSubmitted, buildSendStarted('reminder'), sendFailed],
      expected: 'reminder',
    },
    {
      title: 'keeps pendingReason when a brief from before a clear arrives',
      events: [buildSendStarted('start'), handoffCleared, buildBriefSent('start')],
      expected: 'handoff',
    },
    {
      title: 'requires another pickup when a late note arrives while a pickup is being sent',
      events: [
        handoffCleared,
        buildSendStarted('handoff'),
        { type: 'note/written', isLate: true },
        buildBriefSent('handoff'),
      ],
      expected: 'handoff',
    },
    {
      title: 'keeps a pending handoff reason across a compaction',
      events: [handoffCleared, buildCompacted()],
      expected: 'handoff',
    },
    {
      title: 'requires a pickup ahead of an imminent compaction',
      events: [startBriefAcknowledged],
      expected: 'ahead',
      conditions: beforeCompaction,
    },
    {
      title: 'sends only one pickup ahead of each compaction',
      events: [startBriefAcknowledged, buildDeliveryEvents('ahead'), modelResponded],
      expected: undefined,
      conditions: beforeCompaction,
    },
    {
      title: 'requires no pickup when a compaction preserves the one sent ahead',
      events: [startBriefAcknowledged, buildDeliveryEvents('ahead'), modelResponded, buildCompacted('start')],
      expected: undefined,
    },
    {
      title: 'requires a pickup when a compaction removes the one sent ahead',
      events: [startBriefAcknowledged, buildDeliveryEvents('ahead'), modelResponded, buildCompacted('start', 'ahead')],
      expected: 'compaction',
    },
    {
      title: 'requires a new pickup ahead of a second compaction',
      events: [startBriefAcknowledged, buildDeliveryEvents('ahead'), modelResponded, buildCompacted('start')],
      expected: 'ahead',
      conditions: beforeCompaction,
    },
    {
      title: 'restores the reason of a brief that a rewind removed',
      events: [
        startBriefAcknowledged,
        buildDeliveryEvents('earlier session'),
        modelResponded,
        rewound,
        buildMessagesRemoved('earlier session'),
      ],
      expected: 'earlier session',
    },
    {
      title: 'requires the start brief after a rewind to the start',
      events: [startBriefAcknowledged, rewound, buildMessagesRemoved('start')],
      expected: 'start',
    },
    {
      title: 'treats a skipped handoff as a plain clear',
      events: [handoffCleared, { type: 'note/skipped', wasHandoff: true }],
      expected: 'start',
    },
    {
      title: 'requires a reminder when a rule is added',
      events: [startBriefAcknowledged],
      expected: 'reminder',
      conditions: { current: { ...snapshot, rules: ['new'] } },
    },
    {
      title: 'requires no reminder mid-turn, when there is no current snapshot',
      events: [startBriefAcknowledged, promptSubmitted, promptSubmitted],
      expected: undefined,
      conditions: { current: undefined },
    },
  ]) {
    test(title, () => {
      const delivery = events.flat(2).reduce(reduceDelivery, INITIAL_DELIVERY_STATE)
      expect(getDueBriefReason(delivery, { current: snapshot, remindEvery: 2, ...conditions })).toBe(expected)
    })
  }
})
