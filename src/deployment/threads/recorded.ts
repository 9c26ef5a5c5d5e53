// The engine can go on from a plain conversation that the gateway recorded. It must then ask the provider that the
// agent asked, since the default one may be a company that was never meant to see this conversation.

import { ConclaveError } from '../../base/errors.ts';
import { CallLog, type LoggedCall, readCall } from '../../gateway/recording/call-log.ts';
import { modelServices, planRoutes } from '../../gateway/routing/routes.ts';
import { Survey } from '../../gateway/routing/survey.ts';
import {
  baseUrlOf,
  type ModelChoice,
  type PresetName,
  type Provider,
  presetAt,
} from '../../model/llm/providers.ts';
import type { Deployment } from '../deployment.ts';

/** What a run takes over from the recorded call that it follows. */
export interface RecordedSetting {
  /** That call's own, which may not be the one that its thread began with. */
  system?: string;
  /** Left out when the user has named one. */
  provider?: Provider;
}

/**
 * The setting for a run that goes on from the entry `from`; empty when no recorded call leads there. `elsewhere`
 * says that the user has given an address of their own.
 */
export async function recordedSetting(
  deployment: Deployment,
  from: string,
  choice: ModelChoice | undefined,
  elsewhere: boolean,
): Promise<RecordedSetting> {
  const { store } = await deployment.loom.open();
  const path = await store.loom.path(from);
  const [root, last] = [path[0], path.at(-1)];
  const identity = path.findLast((entry) => entry.kind === 'identity');
  if (root?.kind !== 'identity' || !root.recorded || !identity?.spec) return {};
  // An intent is asked again as the turn that answered it was.
  if (last?.kind === 'intent')
    path.push(...(await store.loom.list({ entityId: last.entityId, after: from, limit: 1 })));

  const log = new CallLog();
  let call: LoggedCall | undefined;
  for (const entry of path) {
    log.add(entry);
    call = log.call ?? call;
  }
  const request = call && readCall(call);
  if (request?.tools.length) {
    throw new ConclaveError(
      'cannot_run',
      `This turn had tools, which only ${root.agent}'s own code can run.`,
      {
        hint: 'Send the agent its message again instead.',
      },
    );
  }
  const system = identity.recorded && request ? (request.system ?? '') : undefined;
  const { provider: named, model } = choice ?? identity.spec.model ?? {};
  if (elsewhere || named) return { system };
  const provider =
    call && request && (await providerOf(deployment, root.agent ?? '', call, model ?? request.model));
  if (provider) return { system, provider };
  throw new ConclaveError(
    'cannot_run',
    `This call went to ${call?.route.address ?? 'an address that was not kept'}, which neither ${root.agent} nor a provider in Settings has now.`,
    { hint: 'Choose the provider that may see this conversation.' },
  );
}

const bare = (address: string) => address.replace(/\/+$/, '');

/** A key is taken only from where the user has set it for this very address, since a thread may have been imported. */
async function providerOf(deployment: Deployment, agent: string, { route }: LoggedCall, model: string) {
  const { providers } = deployment.config;
  const { address, borrowed, dialect } = route;
  const env = await deployment.environmentOf(agent).catch(() => undefined);
  const plan = env && planRoutes(env, new Survey([]));
  // The first release kept no address. Its calls went where the agent's OpenAI variables lead.
  if (!address && plan?.mayBorrow) return providers.resolve({ model }, {}) ?? undefined;

  const own = plan?.routes.find(({ upstream, service }) =>
    address ? bare(upstream.origin + upstream.pathname) === bare(address) : service === 'openai',
  );
  const apiKey = own && modelServices[own.service].keys.map((name) => env?.[name]).find(Boolean);
  const configured = providers.list().providers.find((each) => bare(baseUrlOf(each)) === bare(address ?? ''));
  if (configured && (borrowed || !apiKey))
    return providers.resolve({ provider: configured.name, model }, {}) ?? undefined;
  if (!own || borrowed) return undefined;

  const baseUrl = bare(own.upstream.href);
  const at = (preset: PresetName, url = baseUrl): Provider => ({ preset, model, baseUrl: url, apiKey });
  if (own.service === 'azure') return at('azure');
  if (dialect === 'anthropic') return at('anthropic');
  if (dialect === 'gemini') return at('gemini', `${baseUrl}/v1beta/openai`);
  if (dialect === 'responses') return at('openai');
  return at(presetAt(baseUrl) === 'anthropic' ? 'custom' : presetAt(baseUrl));
}
