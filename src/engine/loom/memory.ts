import { ConclaveError } from '../../base/errors.ts';
import type { Entry, LoomStore } from '../../model/loom/entries.ts';

/** Keeps entries as text, so that nothing a caller holds can change them. */
export function memoryStore(): LoomStore {
  const rows: { entityId: string; parentId: string | null; text: string }[] = [];
  const positions = new Map<string, number>();
  const rewards = new Map<string, number>();
  const find = (id: string | null) => (id === null ? undefined : rows[positions.get(id) ?? -1]);

  return {
    async append(entries) {
      const held = entries.find(({ id }) => positions.has(id));
      if (held) {
        const message = `The loom is append-only, and already holds ${held.id}.`;
        throw new ConclaveError('append_only', message, { domain: 'store', retry: 'no' });
      }
      for (const entry of entries) {
        positions.set(entry.id, rows.length);
        rows.push({ entityId: entry.entityId, parentId: entry.parentId, text: JSON.stringify(entry) });
      }
    },
    async path(id) {
      const path: Entry[] = [];
      for (let row = find(id); row; row = find(row.parentId)) path.push(JSON.parse(row.text));
      return path.reverse();
    },
    async list({ entityId, after, limit }) {
      return rows
        .slice(after === undefined ? 0 : (positions.get(after) ?? rows.length) + 1)
        .filter((row) => entityId === undefined || row.entityId === entityId)
        .slice(0, limit)
        .map((row) => JSON.parse(row.text));
    },
    reward: async (turnId, reward) => void rewards.set(turnId, reward),
    async rewards(turnIds) {
      const wanted = new Set(turnIds);
      return Object.fromEntries([...rewards].filter(([id]) => wanted.has(id)));
    },
  };
}
