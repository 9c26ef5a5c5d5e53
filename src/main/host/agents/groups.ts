import { z } from 'zod';
import { ConclaveError } from '../../../base/errors.ts';
import { didYouMean } from '../../../base/suggest.ts';
import { AgentGroup, type AgentInfo, isActive, statusError } from '../../../model/agents/agent.ts';
import type { Section, Settings } from '../../../workspace/settings.ts';
import type { Supervisor } from '../../supervisor/supervisor.ts';

const Saved = z.object({ saved: z.array(AgentGroup).default([]) });

/** Saved sets of agents that start and stop together. */
export class Groups {
  readonly #section: Section<z.infer<typeof Saved>>;
  readonly #supervisor: Supervisor;
  /** The groups that are part of the way through their start order. */
  readonly #starting = new Map<string, AbortController>();

  constructor(settings: Settings, supervisor: Supervisor) {
    this.#section = settings.section('groups', Saved);
    this.#supervisor = supervisor;
    this.#section.onChange(() => supervisor.changes.emit());
  }

  list(): AgentGroup[] {
    return this.#section.get().saved;
  }

  save(group: AgentGroup, replaces = group.name): void {
    const members = this.#supervisor.current(group.members).map(({ name }) => name);
    this.#section.update(({ saved }) => {
      const names = saved.map(({ name }) => name);
      if (replaces !== group.name && names.includes(group.name)) {
        throw new ConclaveError('name_taken', `There is already a group named ${group.name}.`, {
          hint: 'Choose another name.',
        });
      }
      const at = names.includes(replaces) ? names.indexOf(replaces) : names.length;
      return { saved: saved.toSpliced(at, 1, { ...group, members }) };
    });
  }

  remove(name: string): void {
    this.#get(name);
    this.#section.update(({ saved }) => ({ saved: saved.filter((other) => other.name !== name) }));
  }

  /** A member that fails ends the order there, since those after it may depend on it. */
  async start(name: string): Promise<AgentInfo[]> {
    const { members, together } = this.#get(name);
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
    const { members, together } = this.#get(name);
    this.#starting.get(name)?.abort();
    const instances = members.flatMap((member) => this.#supervisor.find(member) ?? []);
    if (together) await Promise.all(instances.map((instance) => instance.stop()));
    else for (const instance of instances.toReversed()) await instance.stop();
    return instances.map((instance) => instance.info());
  }

  abortStarts(): void {
    for (const order of this.#starting.values()) order.abort();
  }

  #get(name: string): AgentGroup {
    const group = this.list().find((each) => each.name === name);
    if (group) return group;
    const names = this.list().map((each) => each.name);
    throw new ConclaveError('unknown_group', `There is no group named "${name}".`, {
      hint: didYouMean(name, names) ?? '`conclave groups` lists them.',
    });
  }
}
