import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import type { SecretGrant } from '../../model/agents/agent.ts';
import type { Section, Settings } from '../settings.ts';
import type { Secrets } from './secrets.ts';

const AgentsBySecret = z.record(z.string(), z.array(z.string()));

/** Which agents get which secrets. Kept in the settings, where no agent's folder can grant itself one. */
export class Grants {
  readonly #section: Section<z.infer<typeof AgentsBySecret>>;
  readonly #secrets: Secrets;

  constructor(settings: Settings, secrets: Secrets) {
    this.#section = settings.section('grants', AgentsBySecret);
    this.#secrets = secrets;
  }

  list(): SecretGrant[] {
    const granted = new Map(Object.entries(this.#section.get()));
    return this.#secrets.names().map((name) => ({ name, agents: granted.get(name) ?? [] }));
  }

  envOf(agent: string): Record<string, string> {
    const given = this.list().filter(({ agents }) => agents.includes(agent));
    return Object.fromEntries(given.map(({ name }) => [name, this.#secrets.get(name) ?? '']));
  }

  grant(name: string, agents: string[]): void {
    const known = this.#secrets.names();
    if (!known.includes(name)) {
      throw new ConclaveError('unknown_secret', `There is no secret named "${name}".`, {
        hint: didYouMean(name, known) ?? 'Store it first.',
      });
    }
    this.#section.set({ ...this.#section.get(), [name]: [...new Set(agents)] });
  }

  remove(name: string): void {
    this.grant(name, []);
    this.#secrets.delete(name);
  }

  /** Other code may take this name, and must not come into what was given to its last holder. */
  revokeFrom(agent: string): void {
    for (const { name, agents } of this.list()) {
      if (agents.includes(agent))
        this.grant(
          name,
          agents.filter((other) => other !== agent),
        );
    }
  }
}
