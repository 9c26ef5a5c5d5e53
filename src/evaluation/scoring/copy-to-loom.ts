import type { Journal } from '../../deployment/loom/journal.ts';
import type { StoredRecord } from '../../model/evaluation/runs.ts';
import type { Entry } from '../../model/loom/entries.ts';
import type { RemoteStore } from '../../store/remote.ts';

/** The messages that caused them are not in the workspace's history, so the copies name none. */
const untraced = (entry: Entry): Entry =>
  entry.kind === 'intent' ? { ...entry, traceId: undefined } : entry;

/** Copies a result's threads into the workspace's loom. Entries that it holds already are left alone. */
export async function copyToLoom(
  { withAncestors }: StoredRecord,
  store: RemoteStore,
  journal: Journal,
): Promise<void> {
  const held = new Set((await store.loom.get(withAncestors.map(({ id }) => id))).map(({ id }) => id));
  await journal.append(withAncestors.filter(({ id }) => !held.has(id)).map(untraced));
}
