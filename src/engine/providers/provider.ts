import { z } from 'zod';
import { isRecord } from '../../base/json.ts';
import type { Native } from '../../llm/types.ts';
import { baseUrlOf, Provider, presets } from '../../model/llm/providers.ts';
import { configError } from '../errors.ts';
import { checkOptions } from '../options.ts';
import { guardSecret } from '../secrets.ts';
import type { ProviderClient } from './client.ts';
import type { Llm } from './llm.ts';
import { remoteLlm } from './remote.ts';
import { Sealer } from './sealing.ts';

export interface ProviderOptions extends Provider {
  /** How long the provider may stay silent, before or during a reply. Five minutes by default. */
  idleMs?: number;
}

const Options = Provider.extend({ idleMs: z.number().positive().optional() });

/** A real model, behind one of OpenAI's APIs or Anthropic's. No key or address is taken from the environment. */
export function providerLlm(options: ProviderOptions): Llm {
  const { idleMs, ...given } = checkOptions('The provider', Options, options);
  const preset = presets[given.preset];
  const provider = { ...given, baseUrl: baseUrlOf(given), apiKey: given.apiKey?.trim() || undefined };
  const { baseUrl, model, apiKey, price, window = preset.window } = provider;
  if (!baseUrl) throw configError('bad_provider', 'The provider has no address.', 'Give its base URL.');
  if (preset.needsKey && !apiKey && baseUrl === preset.baseUrl)
    throw configError(
      'key_required',
      `${preset.label} needs an API key.`,
      'Add it in Settings, or pass apiKey.',
    );
  guardSecret(apiKey);

  // The HTTP client is slow to load, and many agents never ask a model.
  let client: Promise<ProviderClient> | undefined;
  return remoteLlm<Native>({
    provider: given.preset,
    model,
    window,
    price,
    idleMs,
    sealer: new Sealer([baseUrl, model, apiKey], nativeOfVersion1),
    async send(query, exchange) {
      client ??= import('./client.ts').then(({ ProviderClient }) => new ProviderClient(provider));
      return (await client).send(query, exchange);
    },
  });
}

/** Anthropic's blocks, which were a list, are dropped: nothing says which history they are bound to. */
function nativeOfVersion1(stored: unknown): Native | undefined {
  if (!isRecord(stored)) return undefined;
  const { reasoning_details, extra_content: signatures } = stored;
  const tool_calls =
    Array.isArray(signatures) && signatures.map((each) => ({ extra_content: each ?? undefined }));
  return { dialect: 'chat-completions', items: [{ reasoning_details, tool_calls }] };
}
