import { z } from 'zod';
import { ConclaveError } from '../base/errors.ts';
import { didYouMean } from '../base/suggest.ts';
import {
  baseUrlOf,
  type ModelChoice,
  type ProcessEnv,
  type Provider,
  type ProviderForm,
  type ProviderList,
  ProviderName,
  ProviderSettings,
  providerFromEnvironment,
} from '../model/llm/providers.ts';
import type { Secrets } from './secrets/secrets.ts';
import type { Settings } from './settings.ts';

const Models = z.object({
  providers: z.record(ProviderName, ProviderSettings).default({}),
  default: z.string().optional(),
  unrecorded: z.array(z.string()).default([]),
});

const keyName = (provider: string) => `PROVIDER_KEY_${provider.toUpperCase().replaceAll('-', '_')}`;

/** With neither a key nor an address, the name picks one of the default provider's models. */
function fromEnvironment(env: ProcessEnv, model?: string): Provider | undefined {
  return (
    ((env.OPENAI_BASE_URL || env.OPENAI_API_KEY) && providerFromEnvironment(env, { model })) || undefined
  );
}

/** The user's providers: their settings in `settings.json`, and their keys with the secrets. */
export function openProviders({ settings, secrets }: { settings: Settings; secrets: Secrets }) {
  const section = settings.section('models', Models);
  type Stored = z.infer<typeof Models>;
  const change = (fields: (now: Stored) => Partial<Stored>) =>
    section.update((now) => ({ ...now, ...fields(now) }));

  function named(name: string): Provider {
    const { providers } = section.get();
    const found = Object.hasOwn(providers, name) ? providers[name] : undefined;
    if (found) return { ...found, apiKey: secrets.get(keyName(name)) };
    throw new ConclaveError('unknown_provider', `There is no provider named "${name}".`, {
      hint:
        didYouMean(name, Object.keys(providers)) ??
        'Add it under Settings, Models, or with `conclave providers add`.',
      domain: 'config',
    });
  }

  function preferred(): Provider | undefined {
    const name = section.get().default;
    return name === undefined ? undefined : named(name);
  }

  function pick({ provider, model }: ModelChoice, env: ProcessEnv): Provider | undefined {
    if (provider !== undefined) return named(provider);
    // A variable that was set for one agent overrides the settings, which in turn override the shell's variables.
    const own = ['OPENAI_BASE_URL', 'OPENAI_MODEL'].some((name) => env[name] !== process.env[name]);
    const fromEnv = fromEnvironment(env, model);
    return own ? (fromEnv ?? preferred()) : (preferred() ?? fromEnv);
  }

  /** A stored key goes only to the address that it was entered for. */
  function fromForm({ name, settings: entered, apiKey }: ProviderForm): Provider {
    if (!baseUrlOf(entered)) {
      throw new ConclaveError('no_address', 'This provider has no address.', {
        hint: 'Enter its base URL, such as http://127.0.0.1:8000/v1.',
      });
    }
    const stored = section.get().providers[name];
    const origin = (provider: ProviderSettings) => URL.parse(baseUrlOf(provider))?.origin;
    const kept = stored && origin(stored) === origin(entered) ? secrets.get(keyName(name)) : undefined;
    return { ...entered, apiKey: (apiKey ?? kept) || undefined };
  }

  function forgetKey(name: string): void {
    if (secrets.get(keyName(name))) secrets.delete(keyName(name));
  }

  return {
    onChange: section.onChange,
    preferred,
    fromForm,

    /** Null when no model is set. */
    resolve(choice: ModelChoice, env: ProcessEnv): Provider | null {
      const found = pick(choice, env);
      if (!found) return null;
      // The key goes to an agent's process, and must stay masked for as long as that may hold it.
      secrets.handOut(secrets.names().filter((name) => secrets.get(name) === found.apiKey));
      const model = choice.model ?? found.model;
      return { ...found, model, price: model === found.model ? found.price : undefined };
    },

    list(): ProviderList {
      const { providers, default: chosen, unrecorded } = section.get();
      const rows = Object.entries(providers).map(([name, provider]) => {
        return { ...provider, name, hasKey: secrets.get(keyName(name)) !== undefined };
      });
      return {
        providers: rows,
        default: chosen,
        unrecorded,
        fromEnvironment: fromEnvironment(process.env)?.model,
      };
    },

    save(form: ProviderForm): void {
      change(({ providers, default: chosen }) => {
        const { apiKey } = fromForm(form);
        if (apiKey) secrets.set(keyName(form.name), apiKey);
        else forgetKey(form.name);
        const first = Object.keys(providers).length === 0;
        return {
          providers: { ...providers, [form.name]: form.settings },
          default: first ? form.name : chosen,
        };
      });
    },

    remove(name: string): void {
      change(({ providers: { [name]: _, ...others }, default: chosen }) => {
        named(name);
        forgetKey(name);
        return { providers: others, default: chosen === name ? undefined : chosen };
      });
    },

    setDefault(name: string | undefined): void {
      change(() => {
        if (name !== undefined) named(name);
        return { default: name };
      });
    },

    records: (agent: string): boolean => !section.get().unrecorded.includes(agent),

    setRecording(agent: string, on: boolean): void {
      change(({ unrecorded }) => {
        const others = unrecorded.filter((name) => name !== agent);
        return { unrecorded: on ? others : [...others, agent] };
      });
    },
  };
}

export type Providers = ReturnType<typeof openProviders>;
