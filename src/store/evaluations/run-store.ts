import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { isLocked, tryLock } from '../../base/node/lock.ts';
import type { Case } from '../../model/evaluation/definition.ts';
import type {
  CaseRecord,
  CaseResult,
  EvaluationRun,
  HandMark,
  RunResults,
  StoredRecord,
} from '../../model/evaluation/runs.ts';
import { summarize } from '../../model/evaluation/statistics.ts';
import type { Entry } from '../../model/loom/entries.ts';
import { type Database, openDatabase, type Sql, statements, storeError } from '../database.ts';

/** Append to this list; never edit an entry. Each `body` is JSON. */
const migrations = [
  `CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    evaluation TEXT NOT NULL,
    file TEXT NOT NULL,
    body TEXT NOT NULL,
    summary TEXT, -- JSON, while no result has changed since it was worked out
    cancelling INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX runs_by_evaluation ON runs (evaluation);
  CREATE TABLE cases (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, body TEXT NOT NULL) STRICT;
  CREATE TABLE results (
    seq INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    case_id TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    body TEXT NOT NULL,
    mark TEXT,
    record TEXT NOT NULL, -- JSON, with ids in place of its entries
    UNIQUE (run, case_id, repeat)
  ) STRICT;
  CREATE TABLE entries (
    seq INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id TEXT NOT NULL,
    parent TEXT,
    body TEXT NOT NULL,
    UNIQUE (run, id)
  ) STRICT;`,
];

/** What is stored of a run. The rest of it follows from its results. */
export type RunState = Omit<EvaluationRun, 'id' | 'evaluation' | 'finished' | 'summary'>;

type RunRow = { id: number; evaluation: string; body: string; summary: string | null };

/** A process that only checks a run's lock holds it for a moment, so taking the lock waits this long. */
const LOCK_WAIT_MS = 200;

/** A workspace's runs of evaluations. The app and any number of commands may have it open at once. */
export class RunStore {
  readonly #database: Database;
  readonly #sql: Sql;
  readonly #locks: string;
  #writes = 0;

  /** `locks` is the folder of the locks that say which runs have a living process. */
  constructor(file: string, locks: string) {
    this.#database = openDatabase(file, migrations);
    this.#sql = statements(this.#database);
    this.#locks = locks;
  }

  /** Newest first. */
  list({ evaluation, limit = -1 }: { evaluation?: string; limit?: number } = {}): EvaluationRun[] {
    return this.#sql<RunRow>(
      'SELECT * FROM runs WHERE @evaluation IS NULL OR evaluation = @evaluation ORDER BY id DESC LIMIT @limit',
    )
      .all({ evaluation, limit })
      .map((row) => this.#runOf(row));
  }

  get(id: number): EvaluationRun {
    return this.#runOf(this.#row(id));
  }

  /** The evaluation's file when the run began. */
  fileOf(id: number): string {
    return this.#row(id).file;
  }

  /** The results are in the order of the cases. */
  results(id: number): RunResults {
    // The run is read first, so that one which is done never comes with only some of its results.
    const run = this.get(id);
    const cases: Case[] = JSON.parse(
      this.#sql<string>('SELECT body FROM cases WHERE run = ?').pluck().get(id) ?? '[]',
    );
    const byCase = Map.groupBy(this.#resultsOf(id), ({ caseId }) => caseId);
    return { run, cases, results: cases.flatMap((each) => byCase.get(each.id) ?? []) };
  }

  record(id: number, caseId: string, repeat: number): StoredRecord {
    const text = this.#sql<string>('SELECT record FROM results WHERE run = ? AND case_id = ? AND repeat = ?')
      .pluck()
      .get(id, caseId, repeat);
    if (text === undefined) throw this.#noResult(id, caseId, repeat);
    const record = JSON.parse(text);
    const entries = this.#sql<string>(
      `WITH RECURSIVE path (id) AS (
         SELECT value FROM json_each(@ids)
         UNION SELECT parent FROM path CROSS JOIN entries e ON e.run = @id AND e.id = path.id WHERE parent IS NOT NULL)
       SELECT body FROM path CROSS JOIN entries e ON e.run = @id AND e.id = path.id ORDER BY seq`,
    )
      .pluck()
      .all({ id, ids: JSON.stringify(record.entries) });
    const withAncestors = entries.map((body): Entry => JSON.parse(body));
    const own = new Set(record.entries);
    return { ...record, entries: withAncestors.filter((entry) => own.has(entry.id)), withAncestors };
  }

  /** Null takes the mark away. */
  mark(id: number, caseId: string, repeat: number, mark: HandMark | null): void {
    const update = this.#sql('UPDATE results SET mark = ? WHERE run = ? AND case_id = ? AND repeat = ?');
    const { changes } = this.#write(() => update.run(mark && JSON.stringify(mark), id, caseId, repeat));
    if (changes === 0) throw this.#noResult(id, caseId, repeat);
  }

  /** Asks the process that runs it to stop. Returns whether it was running. */
  cancel(id: number): boolean {
    const isRunning = this.get(id).status === 'running';
    if (isRunning) this.#write(() => this.#sql('UPDATE runs SET cancelling = 1 WHERE id = ?').run(id));
    return isRunning;
  }

  isCancelling(id: number): boolean {
    return this.#sql<number>('SELECT cancelling FROM runs WHERE id = ?').pluck().get(id) === 1;
  }

  remove(id: number): void {
    const release = this.claim(id);
    try {
      this.#write(() => this.#sql('DELETE FROM runs WHERE id = ?').run(id));
    } finally {
      release();
    }
    // No later run gets this id, so nobody will take its lock again.
    rmSync(this.#lockOf(id), { force: true });
    this.#database.pragma('incremental_vacuum');
  }

  /** Changes with each write of any process. A runner's death is no write, so look again while a run is `running`. */
  version(): string {
    return `${this.#database.pragma('data_version', { simple: true })}.${this.#writes}`;
  }

  /** Adds a run, and takes its lock before any other process can see it. */
  create(
    evaluation: { name: string; file: string },
    state: RunState,
    cases: Case[],
  ): { id: number; release(): void } {
    return this.#write(() => {
      const insert = this.#sql('INSERT INTO runs (evaluation, file, body) VALUES (?, ?, ?)');
      const id = Number(insert.run(evaluation.name, evaluation.file, JSON.stringify(state)).lastInsertRowid);
      this.#sql('INSERT INTO cases VALUES (?, ?)').run(id, JSON.stringify(cases));
      return { id, release: this.claim(id) };
    });
  }

  /** Takes a run's lock and returns its release. Only the holder may change the run. Throws `run_busy`. */
  claim(id: number): () => void {
    this.#row(id);
    const release = tryLock(this.#lockOf(id), LOCK_WAIT_MS);
    if (release) return release;
    throw new ConclaveError('run_busy', `Run ${id} is running, or is being scored again.`, {
      hint: 'Wait for it to end, or cancel it.',
    });
  }

  /** A run that is not `running` gets its summary stored, so that listing it need not read its results. */
  update(id: number, state: RunState): void {
    this.#write(() => {
      const summary = state.status === 'running' ? null : JSON.stringify(summarize(this.#resultsOf(id)));
      const update = this.#sql('UPDATE runs SET body = ?, summary = ?, cancelling = 0 WHERE id = ?');
      update.run(JSON.stringify(state), summary, id);
    });
  }

  addEntries(id: number, entries: Entry[]): void {
    const insert = this.#sql('INSERT OR IGNORE INTO entries (run, id, parent, body) VALUES (?, ?, ?, ?)');
    this.#write(() => {
      for (const entry of entries) insert.run(id, entry.id, entry.parentId, JSON.stringify(entry));
    });
  }

  /** Stores a result together with its run's state. Its entries must have been added. */
  addResult(id: number, result: CaseResult, record: CaseRecord, state: RunState): void {
    const stored = JSON.stringify({ ...record, entries: record.entries.map((entry) => entry.id) });
    this.#write(() => {
      const insert = this.#sql(
        'INSERT INTO results (run, case_id, repeat, body, record) VALUES (?, ?, ?, ?, ?)',
      );
      insert.run(id, result.caseId, result.repeat, JSON.stringify(result), stored);
      this.#sql('UPDATE runs SET body = ? WHERE id = ?').run(JSON.stringify(state), id);
    });
  }

  /** Replaces a run's cases and the grades of its results, all or none. Marks and records stay. */
  regrade(id: number, cases: Case[], results: CaseResult[], state: RunState): void {
    const update = this.#sql('UPDATE results SET body = ? WHERE run = ? AND case_id = ? AND repeat = ?');
    this.#write(() => {
      this.#sql('UPDATE cases SET body = ? WHERE run = ?').run(JSON.stringify(cases), id);
      for (const { mark: _, ...result } of results)
        update.run(JSON.stringify(result), id, result.caseId, result.repeat);
      this.update(id, state);
    });
  }

  close(): void {
    this.#database.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #row(id: number): RunRow & { file: string } {
    const row = this.#sql<RunRow & { file: string }>('SELECT * FROM runs WHERE id = ?').get(id);
    if (row) return row;
    throw new ConclaveError('unknown_run', `There is no run ${id}.`, {
      hint: '`conclave eval runs` lists them.',
    });
  }

  #runOf({ id, evaluation, body, summary: stored }: RunRow): EvaluationRun {
    const state: RunState = JSON.parse(body);
    if (state.status === 'running' && !isLocked(this.#lockOf(id))) {
      // It may have ended properly between the two looks.
      const now = this.#row(id);
      if (now.body !== body) return this.#runOf(now);
      state.status = 'interrupted';
    }
    const summary = stored === null ? summarize(this.#resultsOf(id)) : JSON.parse(stored);
    return { id, evaluation, ...state, finished: summary.results, summary };
  }

  #resultsOf(id: number): CaseResult[] {
    return this.#sql<{ body: string; mark: string | null }>(
      'SELECT body, mark FROM results WHERE run = ? ORDER BY case_id, repeat',
    )
      .all(id)
      .map(({ body, mark }) => (mark ? { ...JSON.parse(body), mark: JSON.parse(mark) } : JSON.parse(body)));
  }

  #noResult(id: number, caseId: string, repeat: number): ConclaveError {
    this.#row(id);
    const which = repeat > 1 ? `repeat ${repeat} of ` : '';
    return new ConclaveError('unknown_case', `Run ${id} has no result for ${which}the case "${caseId}".`, {
      hint: `\`conclave eval show ${id} --all\` lists its cases.`,
    });
  }

  #lockOf(id: number): string {
    return join(this.#locks, String(id));
  }

  #write<T>(work: () => T): T {
    try {
      this.#writes++;
      return this.#database.transaction(work).immediate();
    } catch (cause) {
      throw storeError(cause, this.#database.name);
    }
  }
}
