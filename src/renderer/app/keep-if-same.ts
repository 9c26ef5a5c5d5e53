/** Returns `before` if it holds the same data as `now`, so that components that depend on it do not render again. */
export function keepIfSame<T>(before: T | undefined, now: T): T {
  return before !== undefined && JSON.stringify(before) === JSON.stringify(now) ? before : now;
}
