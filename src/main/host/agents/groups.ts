import { ConclaveError } from '../../../base/errors.ts';
import { type AgentInfo, isActive, statusError } from '../../../model/agents/agent.ts';
import type { SavedGroups } from '../../../workspace/agents/groups.ts';
import type { Supervisor } from '../../supervisor/supervisor.ts';

/** Starts and stops the agents of saved groups, in order. */
export class GroupLauncher {
  readonly #saved: SavedGroups;
  readonly #supervisor: Supervisor;
  /** The groups that are part of the way through their start order. */
  readonly #starting = new Map<string, AbortController>();

  constructor(saved: SavedGroups, supervisor: Supervisor) {
    this.#saved = saved;
    this.#supervisor = supervisor;
  }

  /** A member that fails ends the order there, since those after it may depend on it. */
  async start(name: string): Promise<AgentInfo[]> {
    const { members, together } = this.#saved.get(name);
    this.#requireMembers(name, members);
    const instances = this.#supervisor.current(members);
    for (const instance of instances) instance.requireTrust();
    const order = new AbortController();
    this.#starting.get(name)?.abort();
    this.#starting.set(name, order);

    for (const instance of instances) {
      if (order.signal.aborted) break;
      instance.start();
      if (together) continue;
      const { status } = await instance.settled();
      const error = statusError(status);
      if (error && instance !== instances.at(-1)) {
        const message = `${instance.name} failed, so the rest of ${name} was not started: ${error.message}`;
        throw new ConclaveError('group_failed', message, { where: error.where, hint: error.hint });
      }
      if (!isActive(status) && status.type !== 'exited') break;
    }
    return Promise.all(instances.map((instance) => instance.settled()));
  }

  async stop(name: string): Promise<AgentInfo[]> {
    const { members, together } = this.#saved.get(name);
    this.#starting.get(name)?.abort();
    const instances = members.flatMap((member) => this.#supervisor.find(member) ?? []);
    if (together) await Promise.all(instances.map((instance) => instance.stop()));
    else for (const instance of instances.toReversed()) await instance.stop();
    return instances.map((instance) => instance.info());
  }

  abortStarts(): void {
    for (const order of this.#starting.values()) order.abort();
  }

  #requireMembers(group: string, members: string[]): void {
    this.#supervisor.refresh();
    const missing = members.filter((member) => !this.#supervisor.find(member));
    if (missing.length === 0) return;
    throw new ConclaveError('unknown_agent', `The group ${group} lacks ${missing.join(', ')}.`, {
      hint: 'Restore what was removed, or save the group again without it.',
    });
  }
}
