import { ConclaveError } from '../../../base/errors.ts';
import { type AgentGroup, type AgentInfo, isActive, statusError } from '../../../model/agents/agent.ts';
import type { SavedGroups } from '../../../workspace/agents/groups.ts';
import type { Instance } from '../../supervisor/instance.ts';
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

  /**
   * A member that fails, past what its restart policy allows, ends the order there, since those after it may
   * depend on it. With no name, every agent is a member.
   */
  async start(given?: string): Promise<AgentInfo[]> {
    this.#supervisor.refresh();
    const { name, members, together } = given === undefined ? this.#everyone() : this.#saved.get(given);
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
      const { status } = await throughRestarts(instance);
      const error = statusError(status);
      if (error && instance !== instances.at(-1)) {
        const message = `${instance.name} failed, so the rest of ${name} was not started: ${error.message}`;
        throw new ConclaveError('group_failed', message, { where: error.where, hint: error.hint });
      }
      if (!isActive(status) && status.type !== 'exited') break;
    }
    return Promise.all(instances.map(throughRestarts));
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

  #everyone(): AgentGroup {
    const members = this.#supervisor.instances.map(({ name }) => name);
    if (members.length > 0) return { name: '', members, together: true };
    throw new ConclaveError('no_agents', 'This workspace has no agents.', {
      hint: 'They are folders named agents/agent_NAME. Name another workspace with --workspace.',
    });
  }

  #requireMembers(group: string, members: string[]): void {
    const missing = members.filter((member) => !this.#supervisor.find(member));
    if (missing.length === 0) return;
    throw new ConclaveError('unknown_agent', `The group ${group} lacks ${missing.join(', ')}.`, {
      hint: 'Restore what was removed, or save the group again without it.',
    });
  }
}

/** Resolves once the agent is up, or has failed and will not be restarted. */
async function throughRestarts(instance: Instance): Promise<AgentInfo> {
  for (;;) {
    const info = await instance.settled();
    if (info.status.type !== 'restarting' || !info.status.error) return info;
    const changed = Promise.withResolvers<void>();
    const stop = instance.changes.add(changed.resolve);
    if (instance.status.type === 'restarting') await changed.promise;
    stop();
  }
}
