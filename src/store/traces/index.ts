import type { AgentShape } from '../../model/agents/shape.ts';
import type {
  FlowActivity,
  GeneCall,
  GeneRef,
  MessageTimeline,
  PeerNetwork,
} from '../../model/debugger/activity.ts';
import type { GeneCount, TraceBatch, TraceStep } from '../../model/debugger/trace.ts';
import type { Trail } from '../../model/debugger/trail.ts';
import { previewOf } from '../../model/messages/payload.ts';
import type { Database } from '../database.ts';
import { MessageRows } from '../messages/rows.ts';
import { activityAt } from './activity.ts';
import { networkAt } from './network.ts';
import { KEPT_TRACES, type RunStart, TraceWriter } from './writer.ts';

export interface StoredRun {
  id: number;
  agent: string;
  connectedAt: number;
  endedAt: number | null;
  untraced: number;
}

export interface StoredTrace {
  id: string;
  agent: string;
  strand: string;
  shape: AgentShape;
  /** A `sent` step has its `messageId` once the relay has recorded the line. */
  steps: (TraceStep & { messageId?: number })[];
}

const RUN = 'id, agent, connected_at AS connectedAt, ended_at AS endedAt, untraced';
const TIMELINE_SAMPLES = 200;

export class TraceStore {
  readonly #database: Database;
  readonly #messages: MessageRows;
  readonly #writer: TraceWriter;
  readonly #onGrown: () => void;

  /** `onGrown` is called after traces are added, so that the history can be brought back within its limit. */
  constructor(database: Database, onGrown: () => void) {
    this.#onGrown = onGrown;
    this.#database = database;
    this.#messages = new MessageRows(database);
    this.#writer = new TraceWriter(database, this.#messages);
  }

  /** Returns the run's id. */
  beginRun(start: RunStart): number {
    return this.#writer.begin(start);
  }

  endRun(run: number, at: number, counts: GeneCount[]): void {
    this.#writer.end(run, at, counts);
  }

  /** A host that was killed left its runs open. They end with the last message that it recorded. */
  endAbandonedRuns(): void {
    this.#database.exec(`UPDATE trace_runs SET ended_at =
      max(connected_at, coalesce((SELECT at FROM messages ORDER BY id DESC LIMIT 1), 0)) WHERE ended_at IS NULL`);
  }

  /** The batch's messages must be stored first, and its secrets masked as theirs are. */
  append(run: number, batch: TraceBatch, at: number, kept = KEPT_TRACES): void {
    this.#writer.append(run, batch, at, kept);
    if (batch.traces.length > 0) this.#onGrown();
  }

  /** The runs that were connected at some time between the two, in the order that they connected. */
  runsBetween(since: number, until: number): StoredRun[] {
    return this.#all(
      `SELECT ${RUN} FROM trace_runs WHERE connected_at <= ? AND (ended_at IS NULL OR ended_at >= ?) ORDER BY id`,
      until,
      since,
    );
  }

  ofMessage(messageId: number): StoredTrace[] {
    this.#writer.settle();
    const rows = this.#all<Record<'id' | 'agent' | 'strand' | 'shape' | 'steps', string> & { seq: number }>(
      `SELECT seq, traces.id, agent, strand, shape, steps FROM traces JOIN trace_runs ON trace_runs.id = run
       WHERE message_id = ? ORDER BY agent, strand`,
      messageId,
    );
    return rows.map(({ seq, ...row }) => {
      const steps: StoredTrace['steps'] = JSON.parse(row.steps);
      const query = 'SELECT step, message_id AS id FROM trace_answers WHERE trace = ?';
      for (const { step, id } of this.#all<{ step: number; id: number }>(query, seq)) {
        Object.assign(steps[step] ?? {}, { messageId: id });
      }
      return { ...row, shape: JSON.parse(row.shape), steps };
    });
  }

  causesOf(messageId: number): Trail['causes'] {
    this.#writer.settle();
    return this.#all<{ messageId: number; step: string }>(
      `SELECT traces.message_id AS messageId, steps -> step AS step FROM trace_answers JOIN traces ON seq = trace
       WHERE trace_answers.message_id = ? AND traces.message_id ORDER BY messageId LIMIT 20`,
      messageId,
    ).flatMap(({ messageId, step }) => {
      const cause = this.#messages.get(messageId);
      if (!cause) return [];
      const { gene, inferred = false } = JSON.parse(step);
      return { messageId, sender: cause.sender, preview: previewOf(cause.content, 120), gene, inferred };
    });
  }

  messageOfTrace(traceId: string): number | undefined {
    return this.#id('SELECT message_id AS id FROM traces WHERE id = ?', traceId);
  }

  /** The latest message that some agent acted or failed on, or else that one has a trace of. */
  lastHandled(): number | undefined {
    const latest = (where: string) =>
      this.#id(`SELECT message_id AS id FROM traces WHERE ${where} ORDER BY message_id DESC LIMIT 1`);
    const threw = "EXISTS (SELECT 1 FROM trace_calls WHERE trace = seq AND result = 'threw')";
    return latest(`message_id AND (acted OR ${threw})`) ?? latest('message_id');
  }

  /** An agent's latest run as of `at`. With no `at`, it has the full counts of a run that has ended. */
  activity(agent: string, at?: number, key?: string, since = 0): FlowActivity | undefined {
    const until = at ?? Number.MAX_SAFE_INTEGER;
    const [run] = this.#all<StoredRun & { counts: string }>(
      `SELECT ${RUN}, counts FROM trace_runs WHERE agent = ? AND connected_at BETWEEN ? AND ?
       ORDER BY connected_at DESC, id DESC LIMIT 1`,
      agent,
      since,
      until,
    );
    if (!run) return undefined;
    const running = at !== undefined && at <= (run.endedAt ?? at);
    const past = activityAt(this.#database, run.id, until, key);
    const totals: GeneCount[] = JSON.parse(run.counts);
    return {
      ...past,
      ...(!running && { occupied: [], proposed: [], taken: [], keys: [], keyCount: 0 }),
      counts: running || totals.length === 0 ? past.counts : totals,
      running,
      untraced: run.untraced,
      busy: false,
      run: run.id,
    };
  }

  shapeOf(run: number): AgentShape | undefined {
    const [row] = this.#all<{ shape: string }>('SELECT shape FROM trace_runs WHERE id = ?', run);
    return row && JSON.parse(row.shape);
  }

  /** The latest calls of a gene, newest first. Those that came to nothing are left out while there are others. */
  calls(agent: string, { strand, gene }: GeneRef, at = Number.MAX_SAFE_INTEGER, since = 0): GeneCall[] {
    this.#writer.settle();
    const latest = (results: string) =>
      this.#all<Pick<GeneCall, 'messageId' | 'result'>>(
        `SELECT coalesce(answers.message_id, traces.message_id) AS messageId, result FROM (
           SELECT trace, step, result FROM trace_calls
           WHERE run IN (SELECT id FROM trace_runs WHERE agent = ? AND connected_at BETWEEN ? AND ? ORDER BY id DESC LIMIT 5)
             AND strand = ? AND gene = ? AND result IN (${results}) AND at <= ?
           ORDER BY trace DESC, step DESC LIMIT 8
         ) AS calls JOIN traces ON seq = calls.trace LEFT JOIN trace_answers AS answers USING (trace, step)
         WHERE messageId ORDER BY calls.trace DESC, calls.step DESC`,
        ...[agent, since, at, strand, gene, at],
      ).flatMap((call) => {
        const message = this.#messages.get(call.messageId);
        return message
          ? { ...call, at: message.at, sender: message.sender, preview: previewOf(message.content) }
          : [];
      });
    const telling = latest("'move', 'stay', 'test', 'sent', 'dropped', 'threw'");
    return telling.length > 0 ? telling : latest("'none', 'ran', 'passed', 'mismatch', 'filtered', 'silent'");
  }

  network(at: number): PeerNetwork {
    return networkAt(this.#database, this.#messages, at);
  }

  /** Returns the timeline of the latest `reach` messages, or undefined while there are none. */
  timeline(reach = Number.MAX_SAFE_INTEGER): MessageTimeline | undefined {
    const { first, last: lastId } = this.#messages.range();
    const firstId = Math.max(first, lastId - reach + 1);
    const count = lastId - firstId + 1;
    const length = Math.min(count, TIMELINE_SAMPLES);
    const senders = Array.from(
      { length },
      (_, at) => this.#messages.senderOf(firstId + Math.floor((at * count) / length)) ?? '',
    );
    return count > 0 ? { firstId, lastId, senders } : undefined;
  }

  #all<Row>(query: string, ...values: unknown[]): Row[] {
    return this.#database.prepare<unknown[], Row>(query).all(...values);
  }

  #id(query: string, ...values: unknown[]): number | undefined {
    return this.#all<{ id: number | null }>(query, ...values)[0]?.id ?? undefined;
  }
}
