import { describeRecord } from './context.ts';
import type {
  AmendmentEntry,
  Ending,
  Entry,
  GateRecord,
  ObservationEntry,
  Reply,
  Retry,
  Usage,
  UtteranceEntry,
} from './entries.ts';
import type { Mark } from './threads.ts';

/** An utterance and what came of it. */
export interface Turn {
  id: string;
  /** The turn before it in its thread. A child's first turn follows the one that called it. */
  parentId: string | null;
  entityId: string;
  /** Counts the entity's turns from 1. A fork counts on from where it parts. */
  sequence: number;
  /** Set on the first turn after an intent. */
  intent?: string;
  /** `at` is in milliseconds since 1970, and `cost` in US dollars. */
  utterance: { reply: Reply; provider: string; model: string; at: number; cost?: number; retries?: Retry[] };
  /** Missing while the turn runs, or when its process died. `outputs` is what its code printed and gave. */
  observation?: { gates: GateRecord[]; outputs?: { callId: string; text: string; isError: boolean }[] };
  /** Set on the last turn of a run. */
  ending?: Ending;
  terminated: boolean;
  truncated: boolean;
  durationMs: number;
  reward?: number;
}

/** A turn with the entries that it is a view of. */
export interface StoredTurn extends Turn {
  utterance: UtteranceEntry;
  observation?: ObservationEntry | AmendmentEntry;
  /** Every entry from the entity's previous turn to its next: no entry belongs to two turns. */
  entries: Entry[];
}

/** Keeps only the fields of `Turn`, so that no program comes to rely on how the loom is stored. */
export function publicTurn({ entries: _, utterance, observation, ...turn }: StoredTurn): Turn {
  const { reply, provider, model, at, cost, retries } = utterance;
  const outputs = observation?.outputs?.map(({ callId, text, isError }) => ({ callId, text, isError }));
  return {
    ...turn,
    utterance: { reply, provider, model, at, cost, retries },
    observation: observation && { gates: observation.gates, outputs },
  };
}

/** The turns among entries that are in the order appended: a path, one entity's, or a whole loom's. */
export function turnsOf(entries: Iterable<Entry>, rewards: Record<string, number> = {}): StoredTurn[] {
  const turns = new Map<string, StoredTurn>();
  const latest = new Map<string, StoredTurn>();
  const waiting = new Map<string, Entry[]>();
  for (const entry of entries) {
    const { entityId } = entry;
    const own = latest.get(entityId);
    if (entry.kind === 'utterance') {
      const { id, parentTurnId: parentId, sequence, durationMs } = entry;
      const before = waiting.get(entityId) ?? [];
      const turn: StoredTurn = {
        id,
        parentId,
        entityId,
        sequence,
        durationMs,
        intent: before.flatMap((each) => (each.kind === 'intent' && each.text) || []).at(-1),
        utterance: entry,
        terminated: false,
        truncated: false,
        reward: rewards[id],
        entries: [...before, entry],
      };
      waiting.delete(entityId);
      turns.set(id, turn);
      latest.set(entityId, turn);
    } else if (entry.kind === 'observation' && own?.id === entry.turnId) {
      own.observation = entry;
      own.durationMs += entry.durationMs;
      own.entries.push(entry);
    } else if (entry.kind === 'end' && own?.id === entry.turnId) {
      own.ending = entry.ending;
      own.terminated = entry.ending.status === 'completed';
      own.truncated = entry.ending.status === 'truncated';
      own.entries.push(entry);
    } else {
      waiting.set(entityId, [...(waiting.get(entityId) ?? []), entry]);
    }
  }
  for (const [entityId, rest] of waiting) latest.get(entityId)?.entries.push(...rest);
  return [...turns.values()];
}

/** The turns of one path as its last entity saw them, with each amended result in place of the original. */
export function threadOf(path: readonly Entry[], rewards?: Record<string, number>): StoredTurn[] {
  const amendments = new Map(
    path.flatMap((entry) => (entry.kind === 'amendment' ? [[entry.turnId, entry]] : [])),
  );
  return turnsOf(path, rewards).map((turn) => ({
    ...turn,
    observation: amendments.get(turn.id) ?? turn.observation,
  }));
}

export const noUsage: Readonly<Usage> = Object.freeze({ prompt: 0, completion: 0, cached: 0 });

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    prompt: a.prompt + b.prompt,
    completion: a.completion + b.completion,
    cached: a.cached + b.cached,
  };
}

/** Whole threads as the lines of an export. */
export function turnLines(entries: readonly Entry[], marks: Record<string, Mark>) {
  const cantrips = new Map(
    entries.flatMap((entry) => (entry.kind === 'identity' ? [[entry.entityId, entry.cantrip]] : [])),
  );
  const turns = turnsOf(entries);
  // An entity that never took a turn has no line, yet a fork may hang from it, so its entries go with the last.
  const speakers = new Set(turns.map((turn) => turn.entityId));
  turns.at(-1)?.entries.push(...entries.filter((entry) => !speakers.has(entry.entityId)));
  return turns.map((turn) => {
    const { reward, bookmarked = false } = marks[turn.id] ?? {};
    return { ...turnLine({ ...turn, reward }, cantrips.get(turn.entityId) ?? null), bookmarked };
  });
}

/** A turn as one line of a JSON Lines export: Cantrip's fields for other tools, and `entries` to import it whole. */
export function turnLine(turn: StoredTurn, cantripId: string | null) {
  const { reply, model, at } = turn.utterance;
  const gates = turn.observation?.gates ?? [];
  const outputs = turn.observation?.outputs ?? [];
  const told = reply.calls.map(({ id }) => {
    const record = gates.find((gate) => gate.id === id);
    return outputs.find(({ callId }) => callId === id)?.text ?? (record ? describeRecord(record) : '');
  });
  return {
    version: 1,
    id: turn.id,
    parent_id: turn.parentId,
    cantrip_id: cantripId,
    entity_id: turn.entityId,
    role: 'turn',
    sequence: turn.sequence,
    utterance: [reply.text, ...reply.calls.map(({ gate, args }) => `${gate}(${args})`)]
      .filter(Boolean)
      .join('\n'),
    observation: turn.observation?.nudge ?? told.join('\n'),
    gate_calls: gates.map((record) => ({
      gate_name: record.gate,
      arguments: record.args,
      result: describeRecord(record),
      is_error: !!record.error,
    })),
    metadata: {
      model,
      tokens_prompt: reply.usage.prompt,
      tokens_completion: reply.usage.completion,
      tokens_cached: reply.usage.cached,
      ...(reply.estimated && { tokens_estimated: true }),
      duration_ms: turn.durationMs,
      timestamp: new Date(at).toISOString(),
    },
    reward: turn.reward ?? null,
    terminated: turn.terminated,
    truncated: turn.truncated,
    entries: turn.entries.map((entry) =>
      entry.kind === 'utterance' ? { ...entry, reply: { ...entry.reply, sealed: undefined } } : entry,
    ),
  };
}
