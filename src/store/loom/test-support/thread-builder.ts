import { randomUUID } from 'node:crypto';
import type { Json } from '../../../base/json.ts';
import type { Ending, Entry, IdentityEntry, UtteranceEntry } from '../../../model/loom/entries.ts';

type Step = { gate?: string; args?: Json; value?: Json; text?: string } & Partial<UtteranceEntry>;

/** Writes an entity's entries as the engine would, for tests and benchmarks that need history and no model. */
export class ThreadBuilder {
  readonly id = randomUUID();
  readonly entries: Entry[];
  turnId: string | null = null;
  #last: string | null;
  #sequence = 0;
  #at: number;

  constructor(identity: Partial<IdentityEntry> = {}, entries: Entry[] = []) {
    this.entries = entries;
    this.#last = identity.parentId ?? null;
    this.#at = identity.at ?? Date.now();
    const blank = {
      origin: { type: 'root' },
      depth: 0,
      identity: {},
      medium: 'conversation',
      wards: { maxTurns: 10 },
    };
    this.#add({ kind: 'identity', gates: ['done', 'echo'], ...blank, ...identity });
  }

  intent(text: string, traceId?: string): this {
    this.#add({ kind: 'intent', text, traceId });
    return this;
  }

  /** One turn with one call. `during` runs between its two halves, which is where children belong. */
  turn({ gate = 'echo', args = {}, value = 'ok', text, ...rest }: Step = {}, during?: () => void): this {
    const call = { id: `call_${++this.#sequence}`, gate, args: JSON.stringify(args) };
    const reply = { text, calls: [call], usage: { prompt: 100, completion: 10, cached: 0 }, stop: 'end' };
    const model = { provider: 'scripted', model: 'scripted', durationMs: 1 };
    const place = { parentTurnId: this.turnId, sequence: this.#sequence };
    this.turnId = this.#add({ kind: 'utterance', ...place, ...model, reply, ...rest });
    during?.();
    const gates = [{ ...call, value, at: this.#at, durationMs: 1 }];
    this.#add({ kind: 'observation', turnId: this.turnId, gates, durationMs: 1 });
    return this;
  }

  child(): ThreadBuilder {
    const origin = { type: 'child', turnId: this.turnId ?? '', callId: `call_${this.#sequence}` } as const;
    return new ThreadBuilder({ parentId: this.#last, origin, depth: 1, at: this.#at }, this.entries);
  }

  fork(): ThreadBuilder {
    const origin = { type: 'fork', turnId: this.turnId, strategy: 'none' } as const;
    const fork = new ThreadBuilder({ parentId: this.#last, origin, at: this.#at }, this.entries);
    fork.turnId = this.turnId;
    fork.#sequence = this.#sequence;
    return fork;
  }

  end(ending: Ending = { status: 'completed', value: 'ok' }): this {
    this.#add({ kind: 'end', turnId: this.turnId, ending });
    return this;
  }

  #add(fields: object): string {
    const id = randomUUID();
    this.entries.push({ parentId: this.#last, ...fields, id, entityId: this.id, at: this.#at++ } as Entry);
    this.#last = id;
    return id;
  }
}
