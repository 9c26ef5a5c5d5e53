import { join, resolve } from 'node:path';
import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { documentFile } from '../../base/node/document.ts';
import { Entry, type LoomStore } from '../../model/loom/entries.ts';
import { configError, storeFailure } from '../errors.ts';

const State = z.object({
  entity_id: z.string(),
  /** From the root down. */
  entries: z.array(Entry).min(1),
  rewards: z.record(z.string(), z.number()),
});

/** Just under the longest string that V8 can make. */
const MAX_BYTES = 500 * 1024 * 1024;

const statePath = (root: string, id: string) => join(resolve(root), checkEntityId(id), 'state.json');
const stateFile = (path: string) => documentFile(path, { version: 1, schema: State, maxBytes: MAX_BYTES });

function onDisk<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw storeFailure(error);
  }
}

/** An id names a folder, so it must not be able to name any other. */
export function checkEntityId(id: string): string {
  if (typeof id === 'string' && /^\w[\w.-]{0,99}$/.test(id)) return id;
  const hint = 'Use up to 100 letters, digits, dots, dashes and underscores.';
  throw configError('bad_entity_id', `${JSON.stringify(id)} cannot be an entity's id.`, hint);
}

export async function writeState(store: LoomStore, root: string, id: string, head: string | null) {
  const entries = head === null ? [] : await store.path(head);
  const path = statePath(root, id);
  const rewards = await store.rewards(entries.map((entry) => entry.id));
  onDisk(() => stateFile(path).write({ entity_id: id, entries, rewards }));
  return path;
}

/** Adds to the loom whatever it lacks of a saved thread. */
export async function loadState(store: LoomStore, root: string, id: string): Promise<void> {
  const file = statePath(root, id);
  const refuse = (code: string, message: string, hint: string) =>
    new ConclaveError(code, message, { where: { file }, hint, domain: 'store', retry: 'after_user_action' });
  const state = onDisk(() => stateFile(file).read());
  if (!state)
    throw refuse('no_such_entity', `No entity "${id}" is saved here.`, 'Check the id and the root.');

  const { entries, rewards } = state;
  const linked = entries.every((entry, index) => entry.parentId === (entries[index - 1]?.id ?? null));
  const own = entries.find(({ entityId }) => entityId === id);
  if (state.entity_id !== id || !linked || own?.kind !== 'identity' || entries.at(-1)?.entityId !== id)
    throw refuse('bad_state', `This is not one whole thread of "${id}".`, 'Restore the file from a backup.');

  const entityIds = [...new Set(entries.map(({ entityId }) => entityId))];
  const held = (await Promise.all(entityIds.map((entityId) => store.list({ entityId })))).flat();
  const heldIds = new Set(held.map((entry) => entry.id));
  const missing = entries.filter((entry) => !heldIds.has(entry.id));
  if (missing.length === 0) return;
  const savedIds = new Set(entries.map((entry) => entry.id));
  if (held.some((entry) => entry.entityId === id && !savedIds.has(entry.id))) {
    const hint = 'Resume from the loom alone, or load the file into another loom.';
    throw refuse('state_diverged', `The loom has another history for "${id}".`, hint);
  }
  await store.append(missing);
  for (const { id: turnId } of missing) {
    const reward = rewards[turnId];
    if (reward !== undefined) await store.reward(turnId, reward);
  }
}
