import { z } from 'zod';
import type { Parties } from './addressing.ts';

/** How a line came to be relayed, when no peer sent it just so. */
export type Handling = 'injected' | 'edited' | 'held' | 'delayed' | 'duplicated';

/** One recorded line. Ids rise in the order that peers got the lines, and are never used twice. */
export interface RecordedMessage {
  id: number;
  /** Milliseconds since 1970. It never falls as ids rise. */
  at: number;
  /** The `remote_addr` that peers saw. */
  address: string;
  /** The agent's name, or the address of a peer that has none. */
  sender: string;
  /** The line as it was sent, with secrets masked. */
  content: string;
  handling?: Handling[];
  /** What the sender wrote, when it was edited at the relay. */
  original?: string;
  /** Why no peer got it. `content` is empty when the line could not be read. */
  dropped?: string;
}

/** A message as the log lists it: small, whatever the size of its payload. */
export interface MessageSummary extends Omit<RecordedMessage, 'content' | 'original'>, Parties {
  bytes: number;
  /** What sort of message the payload says it is. */
  kind?: string;
  /** The rest of the payload, in brief. */
  preview: string;
  /** Equal for messages with the same sender and payload, leaving aside a heartbeat's counter. */
  likeness?: string;
  heartbeat?: true;
  /** The start of the text, if the message is a piece of a streamed answer. */
  streamed?: string;
}

/** The sender of what the composer and `conclave send` inject. */
export const INJECTED_SENDER = 'You';

export const MessageRange = z.object({
  /** As typed in the log: `from:seller kind:offer "some words"`. */
  filter: z.string().max(2000).optional(),
  /** Ids, both exclusive. */
  after: z.int().optional(),
  before: z.int().optional(),
  /** Times, both inclusive. */
  since: z.number().optional(),
  until: z.number().optional(),
});
export type MessageRange = z.infer<typeof MessageRange>;

export const MessageQuery = MessageRange.extend({
  /** The end of the range to read from. Defaults to the newest. */
  from: z.enum(['newest', 'oldest']).optional(),
  /** Defaults to 200. */
  limit: z.int().min(1).max(5000).optional(),
});
export type MessageQuery = z.infer<typeof MessageQuery>;

/** A search stops after a few milliseconds, so a page may be short, or empty, and still have a `next`. */
export interface MessagePage<T = RecordedMessage> {
  /** Oldest first, whichever end they were read from. */
  messages: T[];
  /** Set while the range has more: pass it as `before` when reading from the newest, else as `after`. */
  next?: number;
}

export interface MessageHistory {
  /** Both are 0 before the first message. An emptied history has `firstId` past `lastId`. */
  firstId: number;
  lastId: number;
  firstAt?: number;
  lastAt?: number;
  count: number;
  /** What counts against the limit: the messages, and the debugger's traces of them. */
  bytes: number;
  /** How many of the oldest messages the limit has removed. */
  pruned: number;
  /** Rises when stored messages change, as when their sender gets its name. */
  revision: number;
}
