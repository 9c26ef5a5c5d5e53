import { useEffect, useState } from 'react';
import type { Shown } from '../../../api/loom.ts';
import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import type { Entry } from '../../../model/loom/entries.ts';
import { api, useConnection } from '../../app/api.ts';

const KEPT = 1000;

/** An entry never changes, so what was read once stays right. */
const cache = new Map<string, Shown<Entry>>();

async function loadEntries(ids: readonly string[]): Promise<Shown<Entry>[]> {
  const found = new Map(ids.map((id) => [id, cache.get(id)]));
  const missing = ids.filter((id) => !found.get(id));
  for (const shown of missing.length > 0 ? await api.loom.entries({ ids: missing }) : []) {
    found.set(shown.value.id, shown);
    cache.set(shown.value.id, shown);
  }
  for (const oldest of cache.keys()) {
    if (cache.size <= KEPT) break;
    cache.delete(oldest);
  }
  return [...found.values()].filter((shown) => shown !== undefined);
}

/** The entries of one node by their kind, as far as they have loaded. */
export type Parts = { [E in Entry as E['kind']]?: E } & { clipped?: boolean; error?: ErrorInfo };

function partsOf(entries: (Shown<Entry> | undefined)[]): Parts {
  const loaded = entries.filter((shown) => shown !== undefined);
  const byKind = Object.fromEntries(loaded.map(({ value }) => [value.kind, value]));
  return { ...byKind, clipped: loaded.some(({ clipped }) => clipped) };
}

export function useParts(ids: readonly string[]): Parts {
  const key = ids.join('\n');
  const [parts, setParts] = useState(() => partsOf(ids.map((id) => cache.get(id))));
  // What could not be read while the host was away is asked for again.
  const epoch = useConnection((connection) => connection.epoch);
  useEffect(() => {
    let current = true;
    loadEntries(key ? key.split('\n') : []).then(
      (entries) => current && setParts(partsOf(entries)),
      (error: unknown) => current && setParts({ error: errorInfo(error) }),
    );
    return () => {
      current = false;
    };
  }, [key, epoch]);
  return parts;
}
