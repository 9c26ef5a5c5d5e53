import { eventIterator, oc, type } from '@orpc/contract';
import { z } from 'zod';
import {
  type MessageHistory,
  type MessagePage,
  MessageQuery,
  MessageRange,
  type MessageSummary,
  type RecordedMessage,
} from '../model/messages/message.ts';
import { RelaySettings, type RelayStatus, Rule, type RulesStatus } from '../model/messages/relay.ts';

/** `text` is a payload as JSON; with `raw`, it is the very line to relay. */
const draft = z.object({ text: z.string(), raw: z.boolean().optional() });
const held = z.object({ ids: z.array(z.int()).optional() });

export const messagesContract = {
  /** Answers once the message has been relayed and stored. */
  send: oc.input(draft).output(type<RecordedMessage>()),
  get: oc.input(z.object({ id: z.int() })).output(type<RecordedMessage>()),
  /** Searches until the page has `limit` messages or some megabytes, or the range has no more. */
  page: oc.input(MessageQuery).output(type<MessagePage>()),
  /** For a list. It answers within milliseconds, with what it has found so far. */
  summaries: oc.input(MessageQuery).output(type<MessagePage<MessageSummary>>()),
  /** Counts from the newest, for a few milliseconds. Pass `next` as `before` to go on. */
  count: oc.input(MessageRange).output(type<{ count: number; next?: number }>()),
  history: oc.output(type<MessageHistory>()),
  /** Says how far the history reaches. The reader fetches what it has room for, so a flood cannot queue up. */
  watch: oc.output(eventIterator(type<MessageHistory>())),

  relay: {
    status: oc.output(type<RelayStatus>()),
    watch: oc.output(eventIterator(type<RelayStatus>())),
    settings: oc.output(type<RelaySettings>()),
    /** Saves the settings and starts the relay again with them. If that fails, the old ones stay in force. */
    configure: oc.input(RelaySettings).output(type<RelayStatus>()),
  },

  rules: {
    status: oc.output(type<RulesStatus>()),
    watch: oc.output(eventIterator(type<RulesStatus>())),
    set: oc.input(z.object({ rules: z.array(Rule).max(100) })),
    /** Lets held messages go, oldest first; all of them without `ids`. */
    release: oc.input(held),
    releaseEdited: oc.input(draft.extend({ id: z.int() })),
    drop: oc.input(held),
  },
};
