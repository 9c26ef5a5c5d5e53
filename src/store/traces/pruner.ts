import type { Database } from '../database.ts';

/** Removes traces, with the rows that belong to them. Triggers keep `message_history.trace_bytes` in step. */
export class TracePruner {
  readonly #sql;
  /** States up to this time have been pruned already. */
  #statesThrough = 0;

  constructor(database: Database) {
    this.#sql = {
      unmatched: database.prepare('DELETE FROM traces WHERE message_id IS NULL'),
      ofMessages: database.prepare('DELETE FROM traces WHERE message_id <= ?'),
      lastStates: database.prepare<[number, number], object>(
        `SELECT run, strand, key, max(seq) AS seq FROM trace_states INDEXED BY trace_states_by_time
         WHERE at > ? AND at <= ? GROUP BY run, strand, key`,
      ),
      earlierStates: database.prepare(
        'DELETE FROM trace_states WHERE run = :run AND strand = :strand AND key IS :key AND seq < :seq',
      ),
    };
  }

  /** Removes the traces whose message was never found, which no trail can show. */
  removeUnmatched(): void {
    this.#sql.unmatched.run();
  }

  removeThrough(messageId: number): void {
    this.#sql.ofMessages.run(messageId);
  }

  /** Keeps, for each key, only the state that it was in at `time` and the later ones. */
  removeStatesBefore(time: number): void {
    for (const last of this.#sql.lastStates.all(this.#statesThrough, time)) this.#sql.earlierStates.run(last);
    this.#statesThrough = time;
  }
}
