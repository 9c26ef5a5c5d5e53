import { z } from 'zod';
import { ConclaveError, errorInfo } from '../base/errors.ts';
import { anyOf } from '../base/node/feed.ts';
import { didYouMean } from '../base/suggest.ts';
import {
  baseUrlOf,
  type ModelChoice,
  type ProcessEnv,
  type Provider,
  type ProviderForm,
  type ProviderList,
  type ProviderSettings,
  providerFromEnvironment,
} from '../model/llm/providers.ts';
import type { Secrets } from './secrets/secrets.ts';
import type { Settings } from './settings.ts';

/** What stays on this machine. The providers themselves are in the team file, which others may change. */
const Models = z.object({
  /** By provider, the address that the user stored its key for. The key goes to no other. */
  keyAddresses: z.record(z.string(), z.string()).default({}),
  unrecorded: z.array(z.string()).default([]),
});

const keyName = (provider: string) => `PROVIDER_KEY_${provider.toUpperCase().replaceAll('-', '_')}`;

/** With neither a key nor an address, the name picks one of the default provider's models. */
function fromEnvironment(env: ProcessEnv, model?: string): Provider | undefined {
  return (
    ((env.OPENAI_BASE_URL || env.OPENAI_API_KEY) && providerFromEnvironment(env, { model })) || undefined
  );
}

/** The user's providers: their settings in `conclave.json`, and their keys with the secrets. */
export function openProviders({ settings, secrets }: { settings: Settings; secrets: Secrets }) {
  const team = settings.team();
  const local = settings.section('models', Models);

  function settingsOf(name: string): ProviderSettings {
    const { providers } = team.get();
    const found = Object.hasOwn(providers, name) ? providers[name] : undefined;
    if (found) return found;
    throw new ConclaveError('unknown_provider', `There is no provider named "${name}".`, {
      hint:
        didYouMean(name, Object.keys(providers)) ??
        'Add it under Settings, Models, or with `conclave providers add`.',
      domain: 'config',
    });
  }

  const keyAddress = (name: string) => new Map(Object.entries(local.get().keyAddresses)).get(name);

  /** Says why the provider's stored key is not sent, if the team file gives it another address than the key's. */
  function withheld(name: string, provider: ProviderSettings): ConclaveError | undefined {
    const [stored, now] = [keyAddress(name), baseUrlOf(provider)];
    if (stored === now || secrets.get(keyName(name)) === undefined) return undefined;
    const storedFor = stored === undefined ? 'was not stored for that address' : `was stored for ${stored}`;
    return new ConclaveError(
      'key_withheld',
      `conclave.json points the provider ${name} at ${now}, but your key ${storedFor}, so it is not sent.`,
      {
        hint: `If you trust that address, allow it under Settings, Models, or with \`conclave providers allow ${name}\`.`,
        domain: 'config',
      },
    );
  }

  function named(name: string): Provider {
    const found = settingsOf(name);
    const refusal = withheld(name, found);
    if (refusal) throw refusal;
    return { ...found, apiKey: secrets.get(keyName(name)) };
  }

  function preferred(): Provider | undefined {
    const name = team.get().defaultProvider;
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
    const origin = (address = '') => URL.parse(address)?.origin;
    const [storedFor, address] = [keyAddress(name), baseUrlOf(entered)];
    // The user may correct a path on the same host. One that the team file changed needs their consent.
    const { providers } = team.get();
    const typed = !Object.hasOwn(providers, name) || baseUrlOf(settingsOf(name)) !== address;
    const allowed = typed ? origin(storedFor) === origin(address) : storedFor === address;
    const kept = allowed ? secrets.get(keyName(name)) : undefined;
    return { ...entered, apiKey: (apiKey ?? kept) || undefined };
  }

  /** Stores a key for one address. With no key, it forgets the stored one. */
  function storeKey(name: string, apiKey: string | undefined, address: string): void {
    if (apiKey) secrets.set(keyName(name), apiKey);
    else if (secrets.get(keyName(name))) secrets.delete(keyName(name));
    local.update(({ keyAddresses: { [name]: _, ...others }, unrecorded }) => ({
      unrecorded,
      keyAddresses: apiKey ? { ...others, [name]: address } : others,
    }));
  }

  return {
    onChange: anyOf(team.onChange, local.onChange, secrets.onChange),
    /** The default provider's model, which needs no key to be known. */
    defaultModel(): string | undefined {
      const { defaultProvider } = team.get();
      return defaultProvider === undefined ? undefined : settingsOf(defaultProvider).model;
    },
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
      const { providers, defaultProvider } = team.get();
      const rows = Object.entries(providers).map(([name, provider]) => {
        const refusal = withheld(name, provider);
        const hasKey = secrets.get(keyName(name)) !== undefined;
        return { ...provider, name, hasKey, ...(refusal && { withheld: errorInfo(refusal) }) };
      });
      return {
        providers: rows,
        default: defaultProvider,
        unrecorded: local.get().unrecorded,
        fromEnvironment: fromEnvironment(process.env)?.model,
      };
    },

    save(form: ProviderForm): void {
      const { name, settings: entered } = form;
      team.update((now) => {
        const { apiKey } = fromForm(form);
        const before = now.providers[name];
        // To edit another field of a provider that was moved neither allows its key nor deletes it.
        const stillWithheld =
          form.apiKey === undefined &&
          before &&
          withheld(name, before) &&
          baseUrlOf(before) === baseUrlOf(entered);
        if (!stillWithheld) storeKey(name, apiKey, baseUrlOf(entered));
        const first = Object.keys(now.providers).length === 0;
        return {
          ...now,
          providers: { ...now.providers, [name]: entered },
          defaultProvider: first ? name : now.defaultProvider,
        };
      });
    },

    /**
     * Has the provider use `apiKey`, or else the key that is stored, at `address`. That is the address that the
     * user was shown, so a change of the team file meanwhile is not allowed with it.
     */
    allowKey(name: string, address: string, apiKey?: string): void {
      settings.atomically(() => {
        settingsOf(name);
        const key = apiKey ?? secrets.get(keyName(name));
        if (!key) {
          throw new ConclaveError('key_required', `There is no key for ${name}.`, {
            hint: `Type or pipe one into \`conclave providers key ${name}\`.`,
          });
        }
        storeKey(name, key, address);
      });
    },

    /** The address at which the team file has this provider now. */
    addressOf: (name: string): string => baseUrlOf(settingsOf(name)),

    remove(name: string): void {
      team.update(({ providers: { [name]: _, ...providers }, defaultProvider, ...rest }) => {
        storeKey(name, undefined, baseUrlOf(settingsOf(name)));
        return {
          ...rest,
          providers,
          defaultProvider: defaultProvider === name ? undefined : defaultProvider,
        };
      });
    },

    setDefault(name: string | undefined): void {
      team.update((now) => {
        if (name !== undefined) settingsOf(name);
        return { ...now, defaultProvider: name };
      });
    },

    records: (agent: string): boolean => !local.get().unrecorded.includes(agent),

    setRecording(agent: string, on: boolean): void {
      local.update(({ unrecorded, keyAddresses }) => {
        const others = unrecorded.filter((name) => name !== agent);
        return { keyAddresses, unrecorded: on ? others : [...others, agent] };
      });
    },
  };
}

export type Providers = ReturnType<typeof openProviders>;
