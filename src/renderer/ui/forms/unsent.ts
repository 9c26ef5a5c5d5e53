import { create } from 'zustand';
import { toast } from '../feedback/toast.tsx';
import { viewedHost } from '../viewed-host.ts';
import type { FieldEdits } from './edits.ts';

/** Each form has an item of its own in the window's storage, so two tabs never overwrite each other's forms. */
const ITEM_PREFIX = 'unsent:';
const VERSION = 1;

/** Hosts of a cluster may have agents and files of the same names. */
const itemOf = (key: string) => `${ITEM_PREFIX}${viewedHost ? `${viewedHost}:` : ''}${key}`;

function readItem(item: string): FieldEdits | undefined {
  const { version, edits } = JSON.parse(localStorage.getItem(item) ?? '{}');
  return version === VERSION ? edits : undefined;
}

function writeItem(item: string, edits: FieldEdits): void {
  if (Object.keys(edits).length === 0) localStorage.removeItem(item);
  else {
    try {
      localStorage.setItem(item, JSON.stringify({ version: VERSION, edits }));
    } catch {
      // The storage is full. The form must still work and save, and an older edit must not come back later.
      localStorage.removeItem(item);
      toast('There is no room to keep this edit once the window closes. Save it before then.');
    }
  }
}

/** The first release kept unsaved files in one item, under the keys that the file editor still uses. */
function migrateFileDrafts(): void {
  const drafts: Record<string, { text: string; revision: string }> =
    JSON.parse(localStorage.getItem('agent-files') ?? '{}').state?.drafts ?? {};
  for (const [key, { text, revision }] of Object.entries(drafts))
    writeItem(ITEM_PREFIX + key, { text: { value: text, base: revision } });
  localStorage.removeItem('agent-files');
}

migrateFileDrafts();

const useItems = create<Record<string, FieldEdits | undefined>>(() =>
  Object.fromEntries(
    Object.keys(localStorage)
      .filter((item) => item.startsWith(ITEM_PREFIX))
      .map((item) => [item, readItem(item)]),
  ),
);

// Tabs of one browser share their storage, and so show the same unsent text.
window.addEventListener('storage', ({ key: item }) => {
  if (item?.startsWith(ITEM_PREFIX)) useItems.setState({ [item]: readItem(item) });
});

const NONE: FieldEdits = {};

/** The edits of the form with this key that have been neither sent nor discarded. */
export const unsentEdits = (key: string): FieldEdits => useItems.getState()[itemOf(key)] ?? NONE;

export const useUnsentEdits = (key: string): FieldEdits => useItems((items) => items[itemOf(key)] ?? NONE);

/** Keeps a form's edits. Those of `secretFields` stay in memory, and the rest outlast the window. */
export function keepEdits(key: string, edits: FieldEdits, secretFields: readonly string[] = []): void {
  useItems.setState({ [itemOf(key)]: edits });
  writeItem(
    itemOf(key),
    Object.fromEntries(Object.entries(edits).filter(([field]) => !secretFields.includes(field))),
  );
}
