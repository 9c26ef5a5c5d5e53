import { maskKeyForms } from '../base/key-forms.ts';
import { mapStrings } from '../base/map-strings.ts';
import { createMasker, isPlaceholderKey } from '../base/mask.ts';

const known = new Set<string>();
let masker = createMasker([]);

/** From now on no entity in this process records, shows or is shown `value`, unless it is only a placeholder. */
export function guardSecret(value: string | undefined): void {
  if (!value || isPlaceholderKey(value) || known.has(value)) return;
  known.add(value);
  masker = createMasker([...known]);
}

/** JSON data with every guarded secret masked; the same object when it holds none. */
export function masked<T>(data: T): T {
  return known.size === 0 ? data : mapStrings(data, masker.mask);
}

/** Masks a stream of text, holding back any end that may be the start of a secret. */
export function streamMasker(): { push(text: string): string; held(): string } {
  let held = '';
  return {
    push(text) {
      const all = masker.mask(held + text);
      const cut = all.length - masker.pending(all);
      held = all.slice(cut);
      return all.slice(0, cut);
    },
    held: () => held,
  };
}

/** For what leaves the engine: also masks whatever has the form of a well-known kind of key. */
export function redact(text: string): string {
  return maskKeyForms(masker.mask(text));
}

export function redacted<T>(data: T): T {
  return mapStrings(data, redact);
}
