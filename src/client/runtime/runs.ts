const idle: (() => void)[] = [];
let ended = 0;

/** Counts the agents that run in this process, so that the runner can tell when its work is done. */
export const runs = {
  active: 0,
  defined: false,

  /** Whether an agent was made, and none has been run. */
  get forgotten(): boolean {
    return this.defined && ended + this.active === 0;
  },

  async track(run: Promise<void>): Promise<void> {
    this.active++;
    try {
      await run;
    } finally {
      ended++;
      if (--this.active === 0) for (const resolve of idle.splice(0)) resolve();
    }
  },

  /** Resolves once some agent has run, and none does now. */
  async over(): Promise<void> {
    if (ended === 0 || this.active > 0) await new Promise<void>((resolve) => idle.push(resolve));
  },
};
