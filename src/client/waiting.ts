const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A sleep that another task can cut short. An interruption that finds nobody asleep ends the next sleep at once. */
export class InterruptibleSleep {
  #interrupted = false;
  #wake: (() => void) | undefined;

  interrupt(): void {
    if (this.#wake) this.#wake();
    else this.#interrupted = true;
  }

  /** Only one task may sleep at a time. */
  async sleep(ms = Infinity): Promise<void> {
    if (this.#interrupted) {
      this.#interrupted = false;
      return;
    }
    await new Promise<void>((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#wake = undefined;
        resolve();
      };
      const timer = ms === Infinity ? undefined : setTimeout(wake, Math.min(ms, LONGEST_TIMER_MS));
      this.#wake = wake;
    });
  }
}

/** Called after an await, resolves once every promise that waits for no timer or I/O has run its course. */
export function afterMicrotasks(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve));
}

/** Lets a burst through, and after it so many a second. */
export class RateLimit {
  readonly #perSecond: number;
  readonly #burst: number;
  #left: number;
  #at = 0;

  constructor(perSecond: number, burst: number) {
    this.#perSecond = perSecond;
    this.#burst = burst;
    this.#left = burst;
  }

  take(now = Date.now()): boolean {
    this.#left = Math.min(this.#burst, this.#left + (Math.max(0, now - this.#at) * this.#perSecond) / 1000);
    this.#at = now;
    if (this.#left < 1) return false;
    this.#left--;
    return true;
  }
}
