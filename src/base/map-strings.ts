import { isRecord } from './json.ts';

/** Returns a copy with every string changed, keys included. If no string changes, it returns the same object. */
export function mapStrings<T>(value: T, change: (text: string, key?: string) => string, key?: string): T {
  if (typeof value === 'string') return change(value, key) as T;
  if (Array.isArray(value)) {
    const items = value.map((item) => mapStrings(item, change));
    return items.some((item, index) => item !== value[index]) ? (items as T) : value;
  }
  if (!isRecord(value)) return value;
  const names = Object.keys(value);
  // The copy is begun only at the first change, since most values have none.
  let fields: [string, unknown][] | undefined;
  for (const [at, name] of names.entries()) {
    const newName = change(name);
    const field = mapStrings(value[name], change, name);
    if (!fields && newName === name && field === value[name]) continue;
    fields ??= names.slice(0, at).map((each) => [each, value[each]]);
    fields.push([newName, field]);
  }
  return fields ? (Object.fromEntries(fields) as T) : value;
}
