import { join } from 'node:path';
import { type BudgetSettings, type Cap, capOf, tokenCap } from '../model/budget/caps.ts';
import type { Settings } from './settings.ts';
import type { TeamFile } from './team-file.ts';
import type { Workspace } from './workspace.ts';

/** The day's spend is kept apart from the history, which the user may prune and a trial does not share. */
export const ledgerPath = ({ data }: Workspace): string => join(data, 'spend.db');

/** The daily caps and warnings. Every process reads them anew at each model call. */
export class Budgets {
  readonly #team: TeamFile;

  constructor(settings: Settings) {
    this.#team = settings.team();
  }

  get(): BudgetSettings {
    return this.#team.get().budgets;
  }

  onChange(listener: () => void): () => void {
    return this.#team.onChange(listener);
  }

  /** Whether any cap holds for this agent. */
  covers(agent: string): boolean {
    const settings = this.get();
    return (settings.workspace ?? capOf(settings, agent)) !== undefined;
  }

  /** Sets an agent's cap or, with no `agent`, the workspace's. With no `cap`, it removes the cap. */
  setCap(agent: string | undefined, cap: Cap | undefined): void {
    this.#changeCap(agent, () => cap);
  }

  /** Never lowers a cap nor brings one back, so a second window's click on the same offer changes nothing. */
  raiseCap(agent: string | undefined, to: Cap): void {
    this.#changeCap(agent, (cap) => {
      if (!cap) return undefined;
      const tokens = cap.tokens === undefined ? undefined : Math.max(cap.tokens, tokenCap(to));
      return { dollars: Math.max(cap.dollars, to.dollars), tokens };
    });
  }

  setWarnings({ warnAt, loopAfter }: Partial<Pick<BudgetSettings, 'warnAt' | 'loopAfter'>>): void {
    this.#update((all) => ({
      ...all,
      ...(warnAt !== undefined && { warnAt }),
      ...(loopAfter !== undefined && { loopAfter }),
    }));
  }

  #update(change: (current: BudgetSettings) => BudgetSettings): void {
    this.#team.update((team) => ({ ...team, budgets: change(team.budgets) }));
  }

  #changeCap(agent: string | undefined, change: (cap: Cap | undefined) => Cap | undefined): void {
    this.#update((all) => {
      const cap = change(capOf(all, agent));
      if (agent === undefined) return { ...all, workspace: cap };
      const { [agent]: _, ...others } = all.agents;
      return { ...all, agents: cap ? { ...others, [agent]: cap } : others };
    });
  }
}
