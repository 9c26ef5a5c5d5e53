import { existsSync } from 'node:fs';
import { isAlive } from '../../base/node/process-alive.ts';
import { type Amount, dayAround, noSpend, type Spend } from '../../model/budget/caps.ts';
import { type Database, openDatabase, type Sql, statements, storeError } from '../database.ts';

/** Append to this list; never edit an entry. */
const migrations = [
  `CREATE TABLE spend (
    period INTEGER NOT NULL,
    agent TEXT NOT NULL,
    dollars REAL NOT NULL,
    tokens INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    estimated INTEGER NOT NULL,
    refused INTEGER NOT NULL,
    largest_dollars REAL NOT NULL,
    largest_tokens INTEGER NOT NULL,
    PRIMARY KEY (period, agent)
  ) WITHOUT ROWID;
  CREATE TABLE open_calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pid INTEGER NOT NULL,
    at INTEGER NOT NULL,
    agent TEXT NOT NULL,
    dollars REAL NOT NULL,
    tokens INTEGER NOT NULL,
    prompt_dollars REAL NOT NULL,
    prompt_tokens INTEGER NOT NULL
  );`,
];

/** Spend is summed by the quarter hour, on which every time zone's midnight falls. So no zone is stored. */
const PERIOD_MS = 15 * 60_000;
const KEPT_MS = 7 * 24 * 60 * 60_000;
/** After this long an open call no longer reserves any budget, or one that hangs would stop all the others. */
const LONGEST_HOLD_MS = 10 * 60_000;

/**
 * What a workspace's model calls have cost, and what is set aside for those in flight. Every process that runs
 * agents opens the same file. Casts are kept under the empty name.
 */
export class Ledger {
  readonly #database: Database;
  readonly #sql: Sql;
  readonly #transaction: (work: () => unknown) => unknown;

  constructor(file: string) {
    this.#database = openDatabase(file, migrations);
    this.#sql = statements(this.#database);
    this.#transaction = this.#database.transaction((work: () => unknown) => work()).immediate;
  }

  /** Runs `work` with no other process's write in between. */
  atomically<T>(work: () => T): T {
    try {
      return this.#transaction(work) as T;
    } catch (cause) {
      throw storeError(cause, this.#database.name);
    }
  }

  /** Each agent's spend in the local day around `at`. */
  spending(at: number): Map<string, Spend> {
    return this.#byAgent(
      `SELECT agent, sum(dollars) dollars, sum(tokens) tokens, sum(calls) calls, sum(estimated) estimated,
        sum(refused) refused FROM spend WHERE period >= :from AND period < :to GROUP BY agent`,
      dayAround(at),
    );
  }

  /** What is set aside for each agent's calls in flight. */
  held(at: number): Map<string, Amount> {
    return this.#byAgent(
      'SELECT agent, sum(dollars) dollars, sum(tokens) tokens FROM open_calls WHERE at > :since GROUP BY agent',
      { since: at - LONGEST_HOLD_MS },
    );
  }

  /** The most that one of the agent's calls has cost in the day around `at`. */
  largest(agent: string, at: number): Amount {
    return this.#sql(
      `SELECT coalesce(max(largest_dollars), 0) dollars, coalesce(max(largest_tokens), 0) tokens FROM spend
        WHERE period >= :from AND period < :to AND agent = :agent`,
    ).get({ ...dayAround(at), agent }) as Amount;
  }

  /** Adds one call, or one refusal. */
  add(agent: string, at: number, spend: Partial<Spend>): void {
    this.#sql(
      `INSERT INTO spend VALUES (:period, :agent, :dollars, :tokens, :calls, :estimated, :refused, :dollars, :tokens)
        ON CONFLICT DO UPDATE SET dollars = dollars + :dollars, tokens = tokens + :tokens, calls = calls + :calls,
        estimated = estimated + :estimated, refused = refused + :refused,
        largest_dollars = max(largest_dollars, :dollars), largest_tokens = max(largest_tokens, :tokens)`,
    ).run({ ...noSpend, ...spend, agent, period: at - (at % PERIOD_MS) });
  }

  /** Sets `most` aside until `release`. If this process dies first, the call is charged its `prompt`. */
  hold(agent: string, at: number, most: Amount, prompt: Amount): number {
    const insert = this.#sql('INSERT INTO open_calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)');
    const row = [process.pid, at, agent, most.dollars, most.tokens, prompt.dollars, prompt.tokens];
    return Number(insert.run(row).lastInsertRowid);
  }

  release(id: number): void {
    this.#sql('DELETE FROM open_calls WHERE id = ?').run(id);
  }

  /** Closes the calls of processes that have died. */
  closeAbandoned(): void {
    const pids = this.#sql('SELECT DISTINCT pid FROM open_calls').pluck().all() as number[];
    for (const pid of pids.filter((each) => !isAlive(each))) {
      const calls = this.#sql(
        'DELETE FROM open_calls WHERE pid = ? RETURNING agent, at, prompt_dollars dollars, prompt_tokens tokens',
      ).all(pid) as (Amount & { agent: string; at: number })[];
      for (const { agent, at, ...amount } of calls)
        this.add(agent, at, { ...amount, calls: 1, estimated: 1 });
    }
  }

  prune(at: number): void {
    this.#sql('DELETE FROM spend WHERE period < ?').run(at - KEPT_MS);
    this.#sql('DELETE FROM open_calls WHERE at < ?').run(at - KEPT_MS);
  }

  close(): void {
    this.#database.close();
  }

  #byAgent<T>(sql: string, parameters: object): Map<string, T> {
    const rows = this.#sql(sql).all(parameters) as { agent: string }[];
    return new Map(rows.map(({ agent, ...rest }) => [agent, rest as T]));
  }
}

/** The day's spend, for a reader that must not make the file. */
export function readSpending(file: string, at: number): Map<string, Spend> {
  if (!existsSync(file)) return new Map();
  const ledger = new Ledger(file);
  try {
    return ledger.spending(at);
  } catch (cause) {
    throw storeError(cause, file);
  } finally {
    ledger.close();
  }
}
