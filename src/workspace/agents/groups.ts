import { ConclaveError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import type { AgentGroup } from '../../model/agents/agent.ts';
import type { Settings } from '../settings.ts';
import type { TeamFile } from '../team-file.ts';

/** The saved sets of agents that start and stop together. */
export class SavedGroups {
  readonly #team: TeamFile;

  constructor(settings: Settings) {
    this.#team = settings.team();
  }

  onChange(listener: () => void): () => void {
    return this.#team.onChange(listener);
  }

  list(): AgentGroup[] {
    return this.#team.get().groups;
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
    this.#team.update((team) => {
      const names = team.groups.map(({ name }) => name);
      if (replaces !== group.name && names.includes(group.name)) {
        throw new ConclaveError('name_taken', `There is already a group named ${group.name}.`, {
          hint: 'Choose another name.',
        });
      }
      const at = names.includes(replaces) ? names.indexOf(replaces) : names.length;
      return { ...team, groups: team.groups.toSpliced(at, 1, group) };
    });
  }

  remove(name: string): void {
    this.get(name);
    this.#team.update((team) => ({ ...team, groups: team.groups.filter((other) => other.name !== name) }));
  }
}
