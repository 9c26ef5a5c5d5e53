/** `now`, or `before` when they hold the same data, so that what depends on it is not drawn again. */
export function keepIfSame<T>(before: T | undefined, now: T): T {
  return before !== undefined && JSON.stringify(before) === JSON.stringify(now) ? before : now;
}
