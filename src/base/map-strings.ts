import { isRecord } from './json.ts';

/** Returns a copy with every string changed, keys included. If no string changes, it returns the same object. */
export function mapStrings<T>(value: T, change: (text: string, key?: string) => string, key?: string): T {
  if (typeof value === 'string') return change(value, key) as T;
  if (Array.isArray(value)) {
    const items = value.map((item) => mapStrings(item, change));
    return items.some((item, index) => item !== value[index]) ? (items as T) : value;
  }
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).map(
    ([name, field]) => [change(name), mapStrings(field, change, name)] as const,
  );
  const same = fields.every(([name, field]) => Object.hasOwn(value, name) && field === value[name]);
  return same ? value : (Object.fromEntries(fields) as T);
}
