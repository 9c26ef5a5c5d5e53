import { mapStrings } from '../../base/map-strings.ts';
import type { Masker } from '../../base/mask.ts';
import type { Entry } from '../../model/loom/entries.ts';

type Mask = Pick<Masker, 'mask'>;

/** Encrypts bytes with the workspace's key. */
interface Sealer {
  seal(plain: Uint8Array): Uint8Array;
}

/** Masks each string of a value. Masking its JSON text instead would match a numeric secret inside numbers. */
export function maskStrings<T>(value: T, masker: Mask): T {
  return mapStrings(value, (text) => masker.mask(text));
}

/** An entry as it may be shown or exported. The secrets are today's, which may be more than when it was stored. */
export function publicForm(entry: Entry, masker: Mask): Entry {
  if (entry.kind !== 'utterance' || entry.reply.sealed === undefined) return maskStrings(entry, masker);
  const { sealed: _, ...reply } = entry.reply;
  return maskStrings({ ...entry, reply }, masker);
}

/** Masks entries for the store. A fork must replay what really happened, so each that changed is also sealed. */
export function protect(originals: Entry[], secrets: Mask & Sealer) {
  const exact: Record<string, Uint8Array> = {};
  const entries = originals.map((original) => {
    const entry = maskStrings(original, secrets);
    if (entry !== original) exact[entry.id] = secrets.seal(Buffer.from(JSON.stringify(original)));
    return entry;
  });
  return { entries, exact };
}
