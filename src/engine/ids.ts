import { randomUUID } from 'node:crypto';

/** An id for an entry. It is short because every entry holds several, and sorts by time so that indexes grow at their end. */
export function newId(): string {
  return Date.now().toString(36) + randomUUID().slice(-10);
}

/** Milliseconds since 1970, with a fraction. */
export function now(): number {
  return Math.round((performance.timeOrigin + performance.now()) * 1000) / 1000;
}

/** The milliseconds since `start`. It is never zero, since a turn's duration must be positive. */
export function since(start: number): number {
  return Math.max(1, Math.round((now() - start) * 1000)) / 1000;
}
