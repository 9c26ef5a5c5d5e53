import { randomUUID } from 'node:crypto';

/** Short, since every entry holds several, and in order of time, so that an index grows at its end. */
export function newId(): string {
  return Date.now().toString(36) + randomUUID().slice(-10);
}

/** Milliseconds since 1970, with a fraction. */
export function now(): number {
  return Math.round((performance.timeOrigin + performance.now()) * 1000) / 1000;
}

/** Never zero: whatever is timed took some time. */
export function since(start: number): number {
  return Math.max(1, Math.round((now() - start) * 1000)) / 1000;
}
