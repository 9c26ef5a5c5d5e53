import { z } from 'zod';
import { agentOfInstance } from '../../model/agents/agent.ts';
import type { Settings, SettingsSection } from '../settings.ts';

const TimesByAgent = z.record(z.string(), z.array(z.number()));

/**
 * When agents were removed. Traces and unsaved edits are kept by an agent's name, so this is what tells those of
 * a new agent from those of an earlier one that had its name.
 */
export class Removals {
  readonly #section: SettingsSection<z.infer<typeof TimesByAgent>>;

  constructor(settings: Settings) {
    this.#section = settings.section('removals', TimesByAgent);
  }

  /** When an agent of this name was last removed. `name` may be an instance's. */
  last(name: string): number | undefined {
    return timesOf(this.#section.get(), agentOfInstance(name)).at(-1);
  }

  record(agent: string, at = Date.now()): void {
    this.#change(agent, (times) => [...times, at]);
  }

  /**
   * Notes that the agent removed `at` was restored. If another had its name meanwhile, the latest runs are not its
   * own.
   */
  restored(agent: string, at: number): void {
    this.#change(agent, (times) =>
      times.some((time) => time > at) ? [...times, Date.now()] : times.filter((time) => time !== at),
    );
  }

  #change(agent: string, change: (times: number[]) => number[]): void {
    this.#section.update((all) => ({ ...all, [agent]: change(timesOf(all, agent)) }));
  }
}

const timesOf = (all: Record<string, number[]>, agent: string): number[] =>
  (Object.hasOwn(all, agent) && all[agent]) || [];
