import {
  type LinkedTurn,
  notesOf,
  type Span,
  type SpanLink,
  type TurnNotes,
} from '../../model/loom/spans.ts';
import { anyOf, type Database, type Sql, statements } from '../database.ts';

/** Older spans are dropped, with their links to turns. The turns themselves stay. */
const KEPT_SPANS = 500_000;
/** How many spans are read for one thread. */
const READ_SPANS = 20_000;

type SpanRow = { trace: string; id: string; state: string; body: string };

export class SpanStore {
  readonly #database: Database;
  readonly #sql: Sql;
  readonly #kept: number;

  constructor(database: Database, kept = KEPT_SPANS) {
    this.#kept = kept;
    this.#database = database;
    this.#sql = statements(database);
  }

  /** Says of each span whether it was new. An exporter sends a batch again when it missed the answer. */
  add(spans: (Span & { agent: string })[]): boolean[] {
    const upsert = this.#sql(`INSERT INTO loom_spans (trace, id, agent, state, body) VALUES (?, ?, ?, ?, ?)
      ON CONFLICT DO UPDATE SET state = excluded.state, body = excluded.body WHERE state != 'ended'`);
    const addAll = () => {
      const added = spans.map(({ trace, id, agent, running, ...body }) => {
        return upsert.run(trace, id, agent, running ? 'running' : 'ended', JSON.stringify(body)).changes > 0;
      });
      this.#prune();
      return added;
    };
    return this.#database.transaction(addAll).immediate();
  }

  link(link: SpanLink): void {
    this.#sql('INSERT OR IGNORE INTO loom_span_turns VALUES (@turnId, @trace, @span)').run(link);
  }

  /** Marks the spans that an agent left running, or with no name those of every agent. */
  cut(agent?: string): void {
    this.#sql(
      "UPDATE loom_spans SET state = 'cut' WHERE state = 'running' AND agent = coalesce(?, agent)",
    ).run(agent);
  }

  /** What spans say of the turns of a thread, by turn id. */
  ofThread(threadId: string): Record<string, TurnNotes> {
    const traces = this.#sql<string>(
      `SELECT DISTINCT l.trace FROM loom_entries e CROSS JOIN loom_span_turns l ON l.turn = e.id
       WHERE e.thread = (SELECT thread FROM loom_entities WHERE id = ?)`,
    )
      .pluck()
      .all(threadId);
    const links = this.#links(traces);
    const notes = notesOf(this.#spans(`trace IN ${anyOf}`, JSON.stringify(traces), READ_SPANS), links);
    const own = links.filter((link) => link.threadId === threadId);
    return Object.fromEntries(own.flatMap(({ turnId }) => (notes[turnId] ? [[turnId, notes[turnId]]] : [])));
  }

  /** An agent's latest spans, with the turns that were taken in their traces. */
  latest(agent: string, limit: number): { spans: Span[]; links: LinkedTurn[] } {
    const spans = this.#spans('agent = ?', agent, limit);
    return { spans, links: this.#links([...new Set(spans.map(({ trace }) => trace))]) };
  }

  /** The names of the programs that have sent spans. */
  senders(): string[] {
    return this.#sql<string>('SELECT DISTINCT agent FROM loom_spans ORDER BY agent').pluck().all();
  }

  #prune(): void {
    const dropped = this.#sql<{ trace: string; id: string }>(
      'DELETE FROM loom_spans WHERE seq <= (SELECT max(seq) FROM loom_spans) - ? RETURNING trace, id',
    ).all(this.#kept);
    for (const span of dropped)
      this.#sql('DELETE FROM loom_span_turns WHERE trace = @trace AND span = @id').run(span);
  }

  /** The latest that meet the condition, in the order in which they began. */
  #spans(condition: string, parameter: string, limit: number): Span[] {
    return this.#sql<SpanRow>(
      `SELECT trace, id, state, body FROM loom_spans WHERE ${condition} ORDER BY seq DESC LIMIT ?`,
    )
      .all(parameter, limit)
      .map(
        ({ trace, id, state, body }): Span => ({
          ...JSON.parse(body),
          trace,
          id,
          running: state === 'running',
        }),
      )
      .sort((a, b) => a.at - b.at);
  }

  #links(traces: string[]): LinkedTurn[] {
    return this.#sql<Omit<LinkedTurn, 'calls'> & { calls: string }>(
      `SELECT l.trace, l.span, l.turn AS turnId, root.id AS threadId, e.at, e.body -> '$.reply.calls' AS calls
       FROM loom_span_turns l CROSS JOIN loom_entries e ON e.id = l.turn
       CROSS JOIN loom_entities root ON root.seq = e.thread WHERE l.trace IN ${anyOf} ORDER BY e.seq`,
    )
      .all(JSON.stringify(traces))
      .map((row) => ({ ...row, calls: JSON.parse(row.calls) }));
  }
}
