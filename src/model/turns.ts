import { describeRecord } from './context.ts';
import type { AmendmentEntry, Ending, Entry, ObservationEntry, Usage, UtteranceEntry } from './loom.ts';

/** An utterance and what came of it. */
export interface Turn {
  id: string;
  parentId: string | null;
  entityId: string;
  sequence: number;
  utterance: UtteranceEntry;
  /** Missing while the turn runs, or when its process died. */
  observation?: ObservationEntry | AmendmentEntry;
  /** Set on the last turn of a run. */
  ending?: Ending;
  terminated: boolean;
  truncated: boolean;
  durationMs: number;
  reward?: number;
  /** Every entry from the entity's previous turn to its next: no entry belongs to two turns. */
  entries: Entry[];
}

/** The turns among entries that are in the order appended: a path, one entity's, or a whole loom's. */
export function turnsOf(entries: Iterable<Entry>, rewards: Record<string, number> = {}): Turn[] {
  const turns = new Map<string, Turn>();
  const latest = new Map<string, Turn>();
  const waiting = new Map<string, Entry[]>();
  for (const entry of entries) {
    const { entityId } = entry;
    const own = latest.get(entityId);
    if (entry.kind === 'utterance') {
      const { id, parentTurnId: parentId, sequence, durationMs } = entry;
      const turn: Turn = {
        id,
        parentId,
        entityId,
        sequence,
        durationMs,
        utterance: entry,
        terminated: false,
        truncated: false,
        reward: rewards[id],
        entries: [...(waiting.get(entityId) ?? []), entry],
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
export function threadOf(path: readonly Entry[], rewards?: Record<string, number>): Turn[] {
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

/** A turn as one line of a JSON Lines export: Cantrip's fields for other tools, and `entries` to import it whole. */
export function turnLine(turn: Turn, cantripId: string | null) {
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
