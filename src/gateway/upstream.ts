import type { IncomingHttpHeaders } from 'node:http';
import { ConclaveError } from '../base/errors.ts';
import { type Env, type PresetName, type Price, presetAt, presets } from '../model/llm/providers.ts';
import type { GatewayOptions } from './options.ts';

/** Stands in an agent's environment for the key of the user's provider, which stays in the host. */
export const BORROWED_KEY = 'conclave-default-provider';

export interface Upstream {
  baseUrl: string;
  headers: IncomingHttpHeaders;
  preset: PresetName;
  /** The user's own price, and the model that it is for. */
  priced?: { model: string; price?: Price };
}

/** A call with a key of the agent's own goes where it would have gone. No key ever reaches another provider. */
export function upstreamFor(
  providers: GatewayOptions['providers'],
  env: Env,
  headers: IncomingHttpHeaders,
): Upstream {
  if (headers.authorization !== `Bearer ${BORROWED_KEY}`) {
    const baseUrl = env.OPENAI_BASE_URL || presets.openai.baseUrl;
    return { baseUrl, headers, preset: presetAt(baseUrl) };
  }
  const provider = providers.preferred();
  if (!provider) {
    throw new ConclaveError('no_provider', 'Conclave has no default provider.', {
      hint: 'Choose one under Settings, Models.',
    });
  }
  const { authorization: _, ...rest } = headers;
  const { preset, apiKey } = provider;
  return {
    // Anthropic serves the OpenAI protocol too, one level down.
    baseUrl: (provider.baseUrl ?? presets[preset].baseUrl).replace(
      /\/*$/,
      presets[preset].dialect === 'anthropic' ? '/v1' : '',
    ),
    headers: apiKey ? { ...rest, authorization: `Bearer ${apiKey}` } : rest,
    preset,
    priced: provider,
  };
}
