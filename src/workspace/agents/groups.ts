import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { AgentGroup } from '../../model/agents/agent.ts';
import type { Settings, SettingsSection } from '../settings.ts';

const Saved = z.object({ saved: z.array(AgentGroup).default([]) });

/** The saved sets of agents that start and stop together. */
export class SavedGroups {
  readonly #section: SettingsSection<z.infer<typeof Saved>>;

  constructor(settings: Settings) {
    this.#section = settings.section('groups', Saved);
  }

  onChange(listener: () => void): () => void {
    return this.#section.onChange(listener);
  }

  list(): AgentGroup[] {
    return this.#section.get().saved;
  }

  get(name: string): AgentGroup {
    const groups = this.list();
    const group = groups.find((each) => each.name === name);
    if (group) return group;
    const names = groups.map((each) => each.name);
    throw new ConclaveError('unknown_group', `There is no group named "${name}".`, {
      hint: didYouMean(name, names) ?? '`conclave groups` lists them.',
    });
  }

  /** Adds a group, or puts it in the place of the one named `replaces`. */
  save(group: AgentGroup, replaces = group.name): void {
    this.#section.update(({ saved }) => {
      const names = saved.map(({ name }) => name);
      if (replaces !== group.name && names.includes(group.name)) {
        throw new ConclaveError('name_taken', `There is already a group named ${group.name}.`, {
          hint: 'Choose another name.',
        });
      }
      const at = names.includes(replaces) ? names.indexOf(replaces) : names.length;
      return { saved: saved.toSpliced(at, 1, group) };
    });
  }

  remove(name: string): void {
    this.get(name);
    this.#section.update(({ saved }) => ({ saved: saved.filter((other) => other.name !== name) }));
  }
}
