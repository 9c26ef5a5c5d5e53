// A fork asks the provider that its agent asked, since the default one may be a company that was never meant to see
// this conversation. A key is taken only from where the user has set it for that very address, since a thread may
// have been imported.

import type { WholeCall } from '../../../gateway/forks/history.ts';
import { type Destination, destinationAt } from '../../../gateway/forks/send.ts';
import type { CallRoute } from '../../../gateway/recording/call-log.ts';
import { Network } from '../../../gateway/routing/network.ts';
import { modelServices, planRoutes, type ServiceName } from '../../../gateway/routing/routes.ts';
import { SourceSearch } from '../../../gateway/routing/source-search.ts';
import { dialectAt, type LlmRequest } from '../../../llm/index.ts';
import {
  baseUrlOf,
  type PresetName,
  type ProcessEnv,
  type Provider,
  presetAt,
} from '../../../model/llm/providers.ts';
import type { UtteranceEntry } from '../../../model/loom/entries.ts';
import { SCRIPTED } from '../../../model/loom/threads.ts';
import { readAgentFolder } from '../../../workspace/agents/folders.ts';
import type { Deployment } from '../../deployment.ts';
import { readLaunchRecord } from '../../launch-record.ts';
import { cannotFork } from './point.ts';

const CHOOSE = 'Choose the provider that may see this conversation.';

const bare = (address: string) => address.replace(/\/+$/, '');

/** The agent's environment as it would be today; undefined when it is gone, or was never this workspace's. */
export async function environmentBehind(deployment: Deployment, agent: string, { launch }: UtteranceEntry) {
  try {
    const { config } = deployment;
    const record = launch === undefined ? undefined : readLaunchRecord(config, launch);
    // `conclave run` takes any folder, and whoever named one there has trusted it.
    const folder = record?.isForeground
      ? { ...readAgentFolder(record.folder), untrusted: undefined }
      : undefined;
    return await deployment.environmentOf(agent, folder);
  } catch {
    return undefined;
  }
}

/** The provider that a recorded call went to, with the key that the agent or the settings have for it today. */
export function providerBehind(
  { config: { providers } }: Deployment,
  agent: string,
  env: ProcessEnv | undefined,
  { call: { route }, turn, request }: WholeCall,
  model = request.model,
): Provider {
  if (turn.details?.reported) return providerAtServer(providers, route, model);
  const { address, borrowed } = route;
  const plan = env && planRoutes(env, new SourceSearch([]));
  const service = serviceOf(route, turn.provider);
  // One address may serve several APIs, each with a key of its own. The first release kept no address, and its calls
  // went where the agent's OpenAI variables lead.
  const atAddress = plan?.routes.filter(
    ({ upstream }) => !address || bare(upstream.origin + upstream.pathname) === bare(address),
  );
  const own = atAddress?.find((each) => each.service === service) ?? (address ? atAddress?.[0] : undefined);
  const apiKey = own && modelServices[own.service].keys.map((name) => env?.[name]).find(Boolean);
  const configured = providers
    .list()
    .providers.find((each) => address && bare(baseUrlOf(each)) === bare(address));

  let found: Provider | null = null;
  if (!address && plan?.mayBorrow) found = providers.resolve({ model }, {});
  else if (configured && (borrowed || !apiKey))
    found = providers.resolve({ provider: configured.name, model }, {});
  else if (own && !borrowed)
    found = { ...presetFor(own.service, bare(own.upstream.href), route), model, apiKey };
  if (found) return found;
  if (turn.provider === SCRIPTED)
    throw cannotFork(
      'A script answered this call, so there is no model to ask again.',
      'Set a model in Settings, and choose it as the provider.',
    );
  throw cannotFork(
    `This call went to ${address ?? 'an address that was not kept'}, which neither ${agent} nor a provider in Settings has now.`,
    CHOOSE,
  );
}

/** A call that is known only from a span bypassed the gateway, so the agent's variables do not say where it went. */
function providerAtServer(
  providers: Deployment['config']['providers'],
  { server }: CallRoute,
  model: string,
): Provider {
  const there = providers.list().providers.find((each) => {
    const url = URL.parse(baseUrlOf(each));
    return url && `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}` === server;
  });
  const found = there && providers.resolve({ provider: there.name, model }, {});
  if (found) return found;
  throw cannotFork(
    server
      ? `This call went to ${server}, which no provider in Settings has.`
      : 'This turn is known from a span, which does not say where its call went.',
    CHOOSE,
  );
}

function serviceOf({ dialect }: CallRoute, preset: string): ServiceName {
  if (dialect === 'anthropic' || dialect === 'gemini') return dialect;
  return preset === 'azure' ? preset : 'openai';
}

function presetFor(
  service: ServiceName,
  baseUrl: string,
  { dialect }: CallRoute,
): { preset: PresetName; baseUrl: string } {
  if (service === 'azure' || service === 'anthropic') return { preset: service, baseUrl };
  if (service === 'gemini') return { preset: service, baseUrl: `${baseUrl}/v1beta/openai` };
  if (dialect === 'responses') return { preset: 'openai', baseUrl };
  return { preset: presetAt(baseUrl) === 'anthropic' ? 'custom' : presetAt(baseUrl), baseUrl };
}

/** Finds where each call of one agent's forks goes. */
export class Destinations implements Disposable {
  readonly #deployment: Deployment;
  readonly #agent: string;
  readonly #env: ProcessEnv | undefined;
  readonly #network: Network;

  constructor(deployment: Deployment, agent: string, env: ProcessEnv | undefined) {
    this.#deployment = deployment;
    this.#agent = agent;
    this.#env = env;
    this.#network = new Network({ name: agent, agent, env: env ?? process.env });
  }

  at(chosen: Provider, request: LlmRequest): Destination {
    return { ...destinationAt(chosen, this.#network, request), chosen };
  }

  /** Where `recorded` went, for `request` in its place. */
  behind(recorded: WholeCall, request: LlmRequest): Destination {
    const provider = providerBehind(this.#deployment, this.#agent, this.#env, recorded, request.model);
    const { dialect, path, borrowed } = recorded.call.route;
    // Azure's older paths need a version in their query, which is not recorded. Its newer API needs none.
    const isUsable = path && dialectAt(path)?.name === dialect && provider.preset !== 'azure';
    const found = destinationAt(provider, this.#network, request, isUsable ? { dialect, path } : undefined);
    const { 'x-api-key': key, ...others } = found.target.headers;
    const isToken = key !== undefined && key === this.#env?.ANTHROPIC_AUTH_TOKEN;
    const { address = found.target.base.href } = recorded.call.route;
    return {
      ...found,
      target: {
        ...found.target,
        base: new URL(address),
        headers: isToken ? { ...others, authorization: `Bearer ${key}` } : found.target.headers,
        preset: provider.preset === 'azure' ? 'azure' : presetAt(address),
        lender: borrowed ? provider : undefined,
      },
    };
  }

  [Symbol.dispose](): void {
    this.#network.close();
  }
}
