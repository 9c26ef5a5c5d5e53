import { BoundedMap } from '../../../base/bounded-map.ts';
import {
  actors,
  type FlowActivity,
  type GeneRef,
  type KeyState,
  type StateRef,
  summarizeStates,
  uncommitted,
} from '../../../model/debugger/activity.ts';
import type { GeneCount, TraceBatch } from '../../../model/debugger/trace.ts';

/** An agent may have a key for every order that it ever took. The ones that changed last are kept. */
const MOST_KEYS = 10_000;
const MOST_SEEN = 2000;
/** An agent with more events than this in a second is shown as busy, rather than event by event. */
const BUSY_EVENTS = 20;
const WINDOW_MS = 1000;

const events = ({ move, stay, test }: GeneCount) => move + stay + test;

/** What a running agent is doing, added up from its reports. */
export class LiveActivity {
  readonly #states = new BoundedMap<string, KeyState>(MOST_KEYS);
  readonly #seen = new Map<string, StateRef>();
  readonly #counts = new Map<string, GeneCount>();
  #proposed: StateRef[] = [];
  #taken: GeneRef[] = [];
  #untraced = 0;
  #sampledAt = Number.NEGATIVE_INFINITY;
  #recent: { at: number; events: number }[] = [];

  add({ traces, counts, states, untraced }: TraceBatch, now: number): void {
    this.#untraced += untraced;
    if (untraced > 0) this.#sampledAt = now;
    this.#recent = this.#recent.filter(({ at }) => at > now - WINDOW_MS);
    this.#recent.push({ at: now, events: counts.reduce((sum, count) => sum + events(count), 0) });
    for (const count of counts) this.#addCount(count);
    for (const { strand, states: keys } of states) {
      for (const { key, nodes } of keys) this.#setState({ strand, key, nodes });
    }
    for (const { strand, steps } of traces) {
      for (const step of steps) {
        if (step.type !== 'state' && step.type !== 'committed') continue;
        for (const { nodes } of step.states) this.#see(strand, nodes);
      }
      const acted = actors(steps);
      if (acted.length === 0) continue;
      const others = (ref: { strand: string }) => ref.strand !== strand;
      this.#taken = [...this.#taken.filter(others), ...acted.map((gene) => ({ strand, gene }))];
      this.#proposed = [
        ...this.#proposed.filter(others),
        ...uncommitted(steps).map((state) => ({ strand, state })),
      ];
    }
  }

  counts(): GeneCount[] {
    return [...this.#counts.values()];
  }

  states(): TraceBatch['states'] {
    return [...this.#states.values()].map(({ strand, ...entry }) => ({ strand, states: [entry] }));
  }

  /** The occupied states' names, the most shared first. */
  stateNames(): string[] {
    const { occupied } = summarizeStates(this.#states.values());
    return [...new Set(occupied.sort((a, b) => b.count - a.count).map(({ state }) => state))];
  }

  isSampled(now: number): boolean {
    return now - this.#sampledAt < 2 * WINDOW_MS;
  }

  snapshot(now: number, key?: string): FlowActivity {
    const recent = this.#recent.filter(({ at }) => at > now - WINDOW_MS);
    return {
      running: true,
      ...summarizeStates(this.#states.values(), key),
      proposed: this.#proposed,
      seen: [...this.#seen.values()],
      counts: this.counts(),
      taken: this.#taken,
      untraced: this.#untraced,
      busy: recent.reduce((sum, batch) => sum + batch.events, 0) > BUSY_EVENTS,
    };
  }

  #addCount(count: GeneCount): void {
    const id = `${count.strand}\n${count.gene}`;
    const before = this.#counts.get(id);
    const total = { ...count };
    for (const field of ['calls', 'move', 'stay', 'test', 'errors'] as const)
      total[field] += before?.[field] ?? 0;
    this.#counts.set(id, total);
  }

  #setState(entry: KeyState): void {
    this.#states.set(JSON.stringify([entry.strand, entry.key]), entry);
    this.#see(entry.strand, entry.nodes);
  }

  #see(strand: string, nodes: string[]): void {
    if (this.#seen.size >= MOST_SEEN) return;
    for (const state of nodes) this.#seen.set(`${strand}\n${state}`, { strand, state });
  }
}
