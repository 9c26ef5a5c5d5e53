import type { AgentShape } from '../../model/agents/shape.ts';
import { actors } from '../../model/debugger/activity.ts';
import type { GeneCount, KeyedStates, Trace, TraceBatch, TraceStep } from '../../model/debugger/trace.ts';
import type { Database } from '../database.ts';
import type { MessageRows } from '../messages/rows.ts';
import { type Cursor, Matcher } from './matcher.ts';

/** One stretch of an agent on the relay. An agent that connects again starts another. */
export interface RunStart {
  agent: string;
  address: string;
  at: number;
  shape: AgentShape;
}

interface OpenRun extends RunStart {
  id: number;
  cursors: Map<string, Cursor>;
}

/** No more are kept, however high the history's limit, since the debugger's views sum over a run's traces. */
export const KEPT_TRACES = 200_000;

/** The result under which a step counts as a call of its gene. */
function callResult(step: TraceStep): string | undefined {
  if (step.type === 'hook' || step.type === 'receiver' || step.type === 'sender' || step.type === 'answer')
    return step.result;
  if ((step.type === 'state' || step.type === 'proposed') && step.gene) return step.error ? 'threw' : 'ran';
  return step.type === 'sent' ? 'sent' : undefined;
}

export class TraceWriter {
  readonly #database: Database;
  readonly #messages: MessageRows;
  readonly #matcher: Matcher;
  readonly #runs = new Map<number, OpenRun>();
  readonly #sql;
  /** Counted here, since SQLite would reuse the number of a pruned trace that an answer still refers to. */
  #lastSeq: number;

  constructor(database: Database, messages: MessageRows) {
    this.#database = database;
    this.#messages = messages;
    this.#matcher = new Matcher(database, messages);
    this.#lastSeq = database.prepare<[], number>('SELECT max(seq) FROM traces').pluck().get() ?? 0;
    this.#sql = {
      begin: database.prepare('INSERT INTO trace_runs (agent, connected_at, shape) VALUES (?, ?, ?)'),
      end: database.prepare('UPDATE trace_runs SET ended_at = ?, counts = ? WHERE id = ?'),
      skip: database.prepare('UPDATE trace_runs SET untraced = untraced + ? WHERE id = ?'),
      known: database.prepare<[string], { seq: number; at: number; count: number; message: number | null }>(
        'SELECT seq, at, step_count AS count, message_id AS message FROM traces WHERE id = ?',
      ),
      insert: database.prepare('INSERT INTO traces VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)'),
      grow: database.prepare(
        'UPDATE traces SET message_id = ?, acted = ?, step_count = ?, steps = ? WHERE seq = ?',
      ),
      call: database.prepare('INSERT OR REPLACE INTO trace_calls VALUES (?, ?, ?, ?, ?, ?, ?)'),
      state: database.prepare(
        `INSERT INTO trace_states SELECT NULL, :run, :strand, :key, :at, :nodes WHERE :nodes IS NOT
         (SELECT nodes FROM trace_states WHERE run = :run AND strand = :strand AND key IS :key ORDER BY seq DESC LIMIT 1)`,
      ),
    };
  }

  begin(start: RunStart): number {
    const id = Number(
      this.#sql.begin.run(start.agent, start.at, JSON.stringify(start.shape)).lastInsertRowid,
    );
    this.#runs.set(id, { ...start, id, cursors: new Map() });
    return id;
  }

  end(run: number, at: number, counts: GeneCount[]): void {
    this.#sql.end.run(at, JSON.stringify(counts), run);
    this.#runs.delete(run);
  }

  append(id: number, { traces, states, untraced }: TraceBatch, at: number, kept: number): void {
    const run = this.#runs.get(id);
    if (!run) return;
    const markGaps = () => {
      if (untraced > 0) for (const cursor of run.cursors.values()) cursor.gap = true;
    };
    this.#database
      .transaction(() => {
        for (const trace of traces) {
          markGaps();
          this.#write(run, trace, kept);
        }
        markGaps();
        if (untraced > 0) this.#sql.skip.run(untraced, id);
        // The batch also reports states that no trace holds: the first, and changes that were not sampled.
        for (const entry of states) this.#noteStates(run, entry.strand, entry.states, at);
        this.#matcher.settle();
      })
      .immediate();
  }

  settle(): void {
    this.#matcher.settle();
  }

  #write(run: OpenRun, trace: Trace, kept: number): void {
    const { id, strand, steps } = trace;
    const known = this.#sql.known.get(id);
    const message = known?.message
      ? { id: known.message, at: known.at }
      : this.#matcher.received(trace, this.#cursor(run, trace));
    const at = known?.at ?? message?.at ?? Math.floor(trace.at);
    const fields = [message?.id, Number(actors(steps).length > 0), steps.length, JSON.stringify(steps)];
    const seq = known?.seq ?? ++this.#lastSeq;
    if (known) this.#sql.grow.run(...fields, seq);
    else this.#sql.insert.run(seq, id, run.id, strand, at, ...fields);
    if (!known && seq > kept && seq % 100 === 0) this.#prune(seq - kept);

    const sharing = new Set(
      steps.flatMap((step) => (step.type === 'sender' && step.result !== 'called' ? step.gene : [])),
    );
    for (const [index, step] of steps.entries()) {
      if (index < (known?.count ?? 0)) continue;
      const result = callResult(step);
      if (result && 'gene' in step) this.#sql.call.run(seq, index, run.id, strand, step.gene, at, result);
      // The state that a message found is dated before that message.
      if (step.type === 'state') this.#noteStates(run, strand, step.states, at - 1);
      if (step.type === 'committed') this.#noteStates(run, strand, step.states, at);
      if (step.type === 'sent') {
        const shared = step.inferred === true || sharing.has(step.gene);
        const { content, at: sentAt } = step;
        this.#matcher.expect({ trace: seq, step: index, address: run.address, content, at: sentAt, shared });
      }
    }
  }

  /** Lines from an agent's other strands overtake lines from the relay, so each source has its own cursor. */
  #cursor(run: OpenRun, { strand, from }: Trace): Cursor {
    const key = `${from === run.address}\n${strand}`;
    const cursor = run.cursors.get(key) ?? {
      id: this.#messages.idAt(run.at) - 1,
      fresh: true,
      gap: false,
    };
    run.cursors.set(key, cursor);
    return cursor;
  }

  #noteStates({ id: run }: OpenRun, strand: string, states: KeyedStates, at: number): void {
    for (const { key, nodes } of states)
      this.#sql.state.run({ run, strand, key, at, nodes: JSON.stringify(nodes) });
  }

  #prune(through: number): void {
    this.#database.prepare('DELETE FROM traces WHERE seq <= ?').run(through);
    this.#database
      .prepare('DELETE FROM trace_states WHERE seq <= (SELECT max(seq) FROM trace_states) - ?')
      .run(KEPT_TRACES);
  }
}
