import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { BoundedMap } from '../../base/bounded-map.ts';
import type { AnswerContext } from '../../client/index.ts';

// `summoner/serving/_conversations.py` has the same limits.
const MAX_CONVERSATIONS = 1000;
const MAX_EXCHANGES = 50;
const MAX_CHARACTERS = 400_000;

/** An exchange is one question with all that answering it added, as the framework's own messages. */
export class Conversation {
  readonly id: string;
  /** Asks of one conversation take turns, so that each sees the answer to the last. */
  readonly inTurn = pLimit(1);
  /** Whatever else an adapter carries from one ask to the next. */
  state: unknown;
  #exchanges: { messages: unknown[]; size: number }[] = [];

  constructor(id: string = randomUUID()) {
    this.id = id;
  }

  get history(): unknown[] {
    return this.#exchanges.flatMap(({ messages }) => messages);
  }

  /** Exchanges are forgotten whole, since a provider refuses a tool's result without its call. */
  add(messages: unknown[]): void {
    const kept = this.#exchanges;
    kept.push({ messages, size: JSON.stringify(messages).length });
    const isLarge = () => kept.reduce((sum, { size }) => sum + size, 0) > MAX_CHARACTERS;
    while (kept.length > MAX_EXCHANGES || (kept.length > 1 && isLarge())) kept.shift();
  }

  clear(): void {
    this.#exchanges = [];
  }
}

export class Conversations {
  readonly #recent = new BoundedMap<string, Conversation>(MAX_CONVERSATIONS);

  /** An ask that names no conversation gets one that is not kept. */
  open(id: string | undefined): Conversation {
    if (id === undefined) return new Conversation();
    const conversation = this.#recent.get(id) ?? new Conversation(id);
    this.#recent.set(id, conversation);
    return conversation;
  }
}

export interface Question extends Pick<AnswerContext, 'signal' | 'stream' | 'approve'> {
  payload: unknown;
  /** The payload as the user's message. */
  text: string;
  conversation: Conversation;
}

/** Runs one object on the conversation's history, and adds the exchange only once it has succeeded. */
export type Adapter = (question: Question) => Promise<unknown>;
