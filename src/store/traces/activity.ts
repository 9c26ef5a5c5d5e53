import type { AgentShape } from '../../model/agents/shape.ts';
import {
  actors,
  type FlowActivity,
  type KeyState,
  type StateRef,
  summarizeStates,
  uncommitted,
} from '../../model/debugger/activity.ts';
import type { GeneCount, TraceStep } from '../../model/debugger/trace.ts';
import type { Database } from '../database.ts';

/** What a run had done about every message up to `at`, as far as traces tell. */
export function activityAt(
  database: Database,
  run: number,
  at: number,
  key?: string,
): Omit<FlowActivity, 'running' | 'untraced' | 'busy'> {
  const rows = (query: string) =>
    database
      .prepare<[number, number], Omit<KeyState, 'nodes'> & { nodes: string }>(query)
      .all(run, at)
      .map((row): KeyState => ({ strand: row.strand, key: row.key, nodes: JSON.parse(row.nodes) }));
  const source = 'FROM trace_states WHERE run = ? AND at <= ?';
  const states = rows(
    `SELECT strand, key, nodes, max(seq) AS last ${source} GROUP BY strand, key ORDER BY last`,
  );
  const seen = rows(`SELECT DISTINCT strand, NULL AS key, nodes ${source}`);

  const last = database
    .prepare<[number, number], { strand: string; steps: string }>(
      `SELECT strand, steps FROM traces WHERE seq = (SELECT max(trace) FROM trace_calls
       WHERE run = ? AND at <= ? AND result IN ('move', 'stay', 'test', 'sent'))`,
    )
    .get(run, at);
  const steps: TraceStep[] = last ? JSON.parse(last.steps) : [];
  const strand = last?.strand ?? '';
  return {
    ...summarizeStates(states, key),
    seen: summarizeStates(seen).occupied,
    counts: countsAt(database, run, at),
    proposed: uncommitted(steps).map((state): StateRef => ({ strand, state })),
    taken: actors(steps).map((gene) => ({ strand, gene })),
  };
}

function countsAt(database: Database, run: number, at: number): GeneCount[] {
  const groups = database
    .prepare<[number, number], { strand: string; gene: string; result: string; count: number }>(
      `SELECT strand, gene, result, count(*) AS count FROM trace_calls WHERE run = ? AND at <= ?
       GROUP BY strand, gene, result`,
    )
    .all(run, at);
  const senders = sendersOf(database, run);
  const counts = new Map<string, GeneCount>();
  for (const { strand, gene, result, count } of groups) {
    const id = `${strand}\n${gene}`;
    const total = counts.get(id) ?? { strand, gene, calls: 0, move: 0, stay: 0, test: 0, errors: 0 };
    counts.set(id, total);
    // A sender that throws has a `called` step as well, unless it was only its filter that threw.
    const isCall = senders.has(id) ? result === 'called' : result !== 'mismatch';
    if (isCall) total.calls += count;
    if (result === 'move' || result === 'stay' || result === 'test') total[result] += count;
    if (result === 'threw') total.errors += count;
  }
  return [...counts.values()];
}

function sendersOf(database: Database, run: number): Set<string> {
  const stored = database
    .prepare<[number], string>('SELECT shape FROM trace_runs WHERE id = ?')
    .pluck()
    .get(run);
  const { strands = [] }: Partial<AgentShape> = JSON.parse(stored ?? '{}');
  return new Set(
    strands.flatMap(({ name, genes }) =>
      genes.filter(({ kind }) => kind === 'sender').map(({ id }) => `${name}\n${id}`),
    ),
  );
}
