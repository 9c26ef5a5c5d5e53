import { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import type { SecretGrant } from '../../model/agents/agent.ts';
import type { Settings, SettingsSection } from '../settings.ts';
import type { Secrets } from './secrets.ts';

const AgentsBySecret = z.record(z.string(), z.array(z.string()));

/** Which agents get which secrets. Kept in the settings, where no agent's folder can grant itself one. */
export class Grants {
  readonly #settings: Settings;
  readonly #section: SettingsSection<z.infer<typeof AgentsBySecret>>;
  readonly #secrets: Secrets;

  constructor(settings: Settings, secrets: Secrets) {
    this.#settings = settings;
    this.#section = settings.section('grants', AgentsBySecret);
    this.#secrets = secrets;
  }

  list(): SecretGrant[] {
    const granted = new Map(Object.entries(this.#section.get()));
    return this.#secrets.names().map((name) => ({
      name,
      agents: granted.get(name) ?? [],
      ...(this.#secrets.isPlaceholder(name) && { placeholder: true }),
    }));
  }

  /** The variables that `agent` is given at its start. */
  envOf(agent: string): Record<string, string> {
    const given = this.list().filter(({ agents }) => agents.includes(agent));
    return this.#secrets.handOut(given.map(({ name }) => name));
  }

  /** Gives the secret to the agents that `change` makes of those who have it now. */
  update(name: string, change: (agents: string[]) => string[]): void {
    this.#section.update((all) => {
      const known = this.#secrets.names();
      if (!known.includes(name)) {
        throw new ConclaveError('unknown_secret', `There is no secret named "${name}".`, {
          hint: didYouMean(name, known) ?? 'Store it first.',
        });
      }
      const held = new Map(Object.entries(all)).get(name) ?? [];
      return { ...all, [name]: [...new Set(change(held))] };
    });
  }

  /** Gives the secret to exactly these agents. */
  grant(name: string, agents: string[]): void {
    this.update(name, () => agents);
  }

  /** Deletes the secret with its grants. */
  remove(name: string): void {
    this.#settings.atomically(() => {
      this.grant(name, []);
      this.#secrets.delete(name);
    });
  }

  /** Takes every secret from `agent`, so that other code which takes its name does not inherit them. */
  revokeFrom(agent: string): void {
    if (!Object.values(this.#section.get()).flat().includes(agent)) return;
    this.#section.update((all) =>
      Object.fromEntries(
        Object.entries(all).map(([name, agents]) => [name, agents.filter((other) => other !== agent)]),
      ),
    );
  }
}
