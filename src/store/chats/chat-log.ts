import type { Conversation, Exchange } from '../../model/chat.ts';
import { type Database, openDatabase, storeError } from '../database.ts';

/** Append to this list; never edit an entry. */
const migrations = [
  `CREATE TABLE exchanges (
    seq INTEGER PRIMARY KEY,
    request TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL,
    agent TEXT NOT NULL,
    at INTEGER NOT NULL,
    question TEXT NOT NULL,
    outcome TEXT -- JSON: the rest of the exchange, once it has ended
  ) STRICT;
  CREATE INDEX exchanges_by_conversation ON exchanges (conversation);`,
];

/** Past this many exchanges, the conversations that have been left alone longest are removed. */
const KEPT_EXCHANGES = 50_000;

type Row = Pick<Exchange, 'request' | 'conversation' | 'agent' | 'at' | 'question'> & {
  outcome: string | null;
};

const cutOff = {
  status: 'failed',
  streamed: '',
  error: { code: 'interrupted', message: 'Conclave ended before the answer came.' },
} as const;

const COLUMNS = 'request, conversation, agent, at, question, outcome';

/** An exchange with no outcome reads as cut off. Only the host knows which of them still run. */
const exchangeOf = ({ outcome, ...asked }: Row): Exchange => ({
  ...asked,
  ...(outcome ? JSON.parse(outcome) : cutOff),
});

/** The user's conversations with agents. They are kept apart from the messages, whose oldest are pruned. */
export class ChatLog {
  readonly #database: Database;

  constructor(file: string, kept = KEPT_EXCHANGES) {
    this.#database = openDatabase(file, migrations);
    this.#run(
      `DELETE FROM exchanges WHERE conversation IN (
         SELECT conversation FROM (
           SELECT conversation, sum(count(*)) OVER (ORDER BY max(seq) DESC) - count(*) AS newer
           FROM exchanges GROUP BY conversation)
         WHERE newer >= ?)`,
      kept,
    );
  }

  /** Adds an exchange, or stores the end of one that was added. */
  save({ request, conversation, agent, at, question, ...outcome }: Exchange): void {
    if (outcome.status === 'running')
      this.#run(
        `INSERT INTO exchanges (${COLUMNS}) VALUES (?, ?, ?, ?, ?, NULL)`,
        request,
        conversation,
        agent,
        at,
        question,
      );
    else this.#run('UPDATE exchanges SET outcome = ? WHERE request = ?', JSON.stringify(outcome), request);
  }

  get(request: string): Exchange | undefined {
    return this.#all<Row>(`SELECT ${COLUMNS} FROM exchanges WHERE request = ?`, request).map(exchangeOf)[0];
  }

  /** The latest exchanges of a conversation, oldest first. */
  exchanges(conversation: string, limit: number): Exchange[] {
    const query = `SELECT ${COLUMNS} FROM exchanges WHERE conversation = ? ORDER BY seq DESC LIMIT ?`;
    return this.#all<Row>(query, conversation, limit).map(exchangeOf).reverse();
  }

  /** The latest conversations, newest first. Each has its first question in place of a title. */
  conversations(agent: string | undefined, limit: number): Conversation[] {
    return this.#all(
      `SELECT last.conversation AS id, last.agent, first.question AS title, exchanges, last.at AS updatedAt
       FROM (SELECT min(seq) AS low, max(seq) AS high, count(*) AS exchanges FROM exchanges GROUP BY conversation)
       JOIN exchanges first ON first.seq = low JOIN exchanges last ON last.seq = high
       WHERE @agent IS NULL OR last.agent = @agent COLLATE NOCASE ORDER BY high DESC LIMIT @limit`,
      { agent, limit },
    );
  }

  /** Returns whether there was such a conversation. */
  remove(conversation: string): boolean {
    return this.#run('DELETE FROM exchanges WHERE conversation = ?', conversation) > 0;
  }

  close(): void {
    this.#database.close();
  }

  #all<T>(query: string, ...values: unknown[]): T[] {
    return this.#database.prepare<unknown[], T>(query).all(...values);
  }

  #run(query: string, ...values: unknown[]): number {
    try {
      return this.#database.prepare(query).run(...values).changes;
    } catch (cause) {
      throw storeError(cause, this.#database.name);
    }
  }
}
