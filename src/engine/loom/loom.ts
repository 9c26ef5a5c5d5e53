import { ConclaveError } from '../../base/errors.ts';
import type { Entry, LoomStore } from '../../model/loom/entries.ts';
import { publicTurn, type Turn, threadOf, turnLines, turnsOf } from '../../model/loom/turns.ts';
import { configError } from '../errors.ts';
import { redacted } from '../secrets.ts';
import { memoryStore } from './memory.ts';
import { sqliteStore } from './sqlite.ts';

/** The append-only tree of turns. */
export interface Loom {
  /** Every turn, or one entity's, in the order begun. */
  turns(entityId?: string): Promise<Turn[]>;
  /** The turns from the root down to that turn, or to a result's `leafId`. */
  thread(id: string): Promise<Turn[]>;
  /** The turns that no other follows: one for each thread. */
  leaves(): Promise<Turn[]>;
  /** Sets a turn's reward, which is the only thing about a turn that can change. */
  reward(turnId: string, reward: number): Promise<void>;
  /**
   * One line of JSON a turn, each with its newline. Secrets are masked unless `redact` is false. A thread that has
   * no turn goes with the last line's `entries`, so a loom with no turn at all exports nothing.
   */
  exportJsonl(options?: { redact?: boolean }): AsyncIterable<string>;
  close(): Promise<void>;
}

const stores = new WeakMap<Loom, LoomStore>();

/** A loom in that SQLite file, or in memory. */
export function openLoom(file?: string): Loom {
  if (file === undefined || file === ':memory:') return loomOn(memoryStore());
  const store = sqliteStore(file);
  return loomOn(store, store.close);
}

export function storeOf(loom: Loom): LoomStore {
  const store = stores.get(loom);
  if (!store) throw configError('bad_loom', 'This is not a loom.', 'Make one with openLoom().');
  return store;
}

export function loomOn(store: LoomStore, close = async () => {}): Loom {
  const loom: Loom = {
    close,
    async turns(entityId) {
      const entries = await store.list({ entityId });
      return turnsOf(entries, await rewardsOf(store, entries)).map(publicTurn);
    },
    async thread(id) {
      const path = await pathThrough(store, id);
      return threadOf(path, await rewardsOf(store, path)).map(publicTurn);
    },
    async leaves() {
      const turns = await loom.turns();
      const entityOf = new Map(turns.map(({ id, entityId }) => [id, entityId]));
      // A child's first turn follows its parent's turn, but does not continue the parent's thread.
      const followed = turns.filter((turn) => turn.sequence > 1 && entityOf.has(turn.parentId ?? ''));
      const parents = new Set(followed.map(({ parentId }) => parentId));
      return turns.filter(({ id }) => !parents.has(id));
    },
    async reward(turnId, reward) {
      if (!Number.isFinite(reward))
        throw configError('bad_reward', `${reward} cannot be a reward.`, 'Give a finite number.');
      if ((await store.path(turnId)).at(-1)?.kind !== 'utterance') throw noSuchTurn(turnId);
      await store.reward(turnId, reward);
    },
    async *exportJsonl({ redact = true } = {}) {
      for (const line of await exportLines(store))
        yield `${JSON.stringify(redact ? redacted(line) : line)}\n`;
    },
  };
  stores.set(loom, store);
  return Object.freeze(loom);
}

function rewardsOf(store: LoomStore, entries: Entry[]): Promise<Record<string, number>> {
  return store.rewards(entries.flatMap((entry) => (entry.kind === 'utterance' ? [entry.id] : [])));
}

/** Every turn, or one entity's, as an export has them. */
export async function exportLines(store: LoomStore, entityId?: string) {
  const entries = await store.list({ entityId });
  const rewards = Object.entries(await rewardsOf(store, entries));
  return turnLines(entries, Object.fromEntries(rewards.map(([id, reward]) => [id, { reward }])));
}

/** The path to an entry. For a turn it goes on through its observation, and the ending if that came next. */
export async function pathThrough(store: LoomStore, id: string): Promise<Entry[]> {
  const path = await store.path(id);
  const last = path.at(-1);
  if (!last) throw noSuchTurn(id);
  if (last.kind !== 'utterance') return path;
  const next = await store.list({ entityId: last.entityId, after: id, limit: 2 });
  return [...path, ...next.filter((entry) => 'turnId' in entry && entry.turnId === id)];
}

export function noSuchTurn(id: string): ConclaveError {
  return new ConclaveError('no_such_turn', `The loom has no turn "${id}".`, {
    hint: 'Check the id, and that this is the loom that recorded it.',
    domain: 'store',
    retry: 'no',
  });
}
