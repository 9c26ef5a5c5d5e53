import { isExactNumber } from '../../base/exact-json.ts';
import { unescaped } from './payload.ts';

/** The step that stands for every item of a list. */
export const ANY_ITEM = '[]';

/** A key in quotes and brackets, as Copy path writes one that is not a plain word. */
export const QUOTED_STEP = String.raw`\["(?:[^"\\]|\\.)*"\]`;
const STEP = new RegExp(String.raw`${QUOTED_STEP}|\[\]|[^.[\]]+`, 'g');

/** Splits a path such as `order.items[0]["unit price"]` or `items[].sku` into its steps. */
export function fieldPath(field: string): string[] {
  return (field.match(STEP) ?? []).map((step) =>
    step.startsWith('["') ? unescaped(step.slice(2, -2)) : step,
  );
}

/** Whether the step can pick items of a list. */
export const isListStep = (step: string): boolean => step === ANY_ITEM || /^\d+$/.test(step);

/** Whether the value is an object or a list. */
export const isContainer = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !isExactNumber(value);

/** The keys of `container` that one step picks. Letter case does not matter. */
export function keysAt(container: Record<string, unknown>, step: string): string[] {
  if (step === ANY_ITEM) return Array.isArray(container) ? Object.keys(container) : [];
  if (Array.isArray(container)) return isListStep(step) && step in container ? [step] : [];
  const wanted = step.toLowerCase();
  return Object.keys(container).filter((key) => key.toLowerCase() === wanted);
}

/** Whether `path` leads to an accepted value, starting from `value` or from anything inside it. */
export function hasField(value: unknown, path: string[], accepts: (value: unknown) => boolean): boolean {
  if (!isContainer(value)) return false;
  return leads(value, path, accepts) || Object.values(value).some((inner) => hasField(inner, path, accepts));
}

function leads(value: unknown, [step, ...rest]: string[], accepts: (value: unknown) => boolean): boolean {
  if (step === undefined) return accepts(value);
  return isContainer(value) && keysAt(value, step).some((key) => leads(value[key], rest, accepts));
}

/**
 * Sets `path` wherever `hasField` would find it. Where there is no such field, it is added to the objects that
 * the longest start of the path leads to, or else at the top. Returns false if there is no place for it.
 */
export function setField(payload: unknown, path: string[], value: unknown): boolean {
  if (!isContainer(payload) || path.length === 0) return false;
  for (let known = path.length; known > 0; known--) {
    const [last = '', ...missing] = path.slice(known - 1);
    const places: [Record<string, unknown>, string][] = [];
    hasField(payload, path.slice(0, known - 1), (holder) => {
      if (isContainer(holder)) for (const key of keysAt(holder, last)) places.push([holder, key]);
      return false;
    });
    if (places.length === 0) continue;
    if (missing.length > 0)
      return places.filter(([holder, key]) => addField(holder[key], missing, value)).length > 0;
    for (const [holder, key] of places) holder[key] = value;
    return true;
  }
  return addField(payload, path, value);
}

/** Adds the objects on the way too. It makes up no item of a list, and replaces no value with an object. */
function addField(target: unknown, path: string[], value: unknown): boolean {
  if (!isContainer(target) || Array.isArray(target) || path.some(isListStep)) return false;
  const addition = path.reduceRight((inner, key) => ({ [key]: inner }), value);
  // Assigning would treat a key named `__proto__` as the prototype.
  Object.defineProperties(target, Object.getOwnPropertyDescriptors(addition));
  return true;
}
