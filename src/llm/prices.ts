import type { Price } from '../model/llm/providers.ts';
import type { Usage } from '../model/loom/entries.ts';
import { SCRIPTED } from '../model/loom/threads.ts';

/** No list applies to a model that the user serves. */
const unlisted = new Set([SCRIPTED, 'ollama', 'llama.cpp']);
const listNames: Record<string, string> = {
  openai: 'openai',
  azure: 'azure',
  anthropic: 'anthropic',
  openrouter: 'openrouter',
  gemini: 'google',
};

/** It is large, so it is loaded for the first call that needs it. */
let priceList: Promise<typeof import('@pydantic/genai-prices')> | undefined;

/** US dollars, at the user's price or else by the bundled list, which is never fetched anew. Undefined when unknown. */
export async function costOf(
  { provider, model, price }: { provider: string; model: string; price?: Price },
  { prompt, completion, cached: reported, cacheWrite = 0 }: Usage,
): Promise<number | undefined> {
  // A query that was cut off reports no tokens, and may still be billed.
  if (prompt + completion === 0) return undefined;
  const cached = Math.min(reported, prompt);
  if (price) {
    const input = (prompt - cached) * price.input + cached * (price.cached ?? price.input);
    return (input + completion * price.output) / 1e6;
  }
  if (unlisted.has(provider)) return undefined;
  priceList ??= import('@pydantic/genai-prices');
  const { calcPrice } = await priceList;
  const tokens = {
    input_tokens: prompt,
    cache_read_tokens: cached,
    cache_write_tokens: Math.min(cacheWrite, prompt - cached),
    output_tokens: completion,
  };
  try {
    return calcPrice(tokens, model, { providerId: listNames[provider] })?.total_price;
  } catch {
    // Counts that make no sense must not cost the turn its place in the loom.
    return undefined;
  }
}

/** A model's price for a million tokens. Some cost more in a long request, and this is the price in a short one. */
export async function priceOf(model: Parameters<typeof costOf>[0]): Promise<Price | undefined> {
  const [input, output] = await Promise.all([
    costOf(model, { prompt: 1000, completion: 0, cached: 0 }),
    costOf(model, { prompt: 0, completion: 1000, cached: 0 }),
  ]);
  return input === undefined || output === undefined
    ? undefined
    : { input: input * 1000, output: output * 1000 };
}

/** The models that the bundled list has for a provider, less those that are retired or write nothing. */
export async function listedModels(provider: string): Promise<string[]> {
  const providerId = listNames[provider];
  if (providerId === undefined) return [];
  priceList ??= import('@pydantic/genai-prices');
  const models = (await priceList).findProvider({ providerId })?.models ?? [];
  const writes = ({ prices }: (typeof models)[number]) => Array.isArray(prices) || 'output_mtok' in prices;
  return models.filter((model) => !model.deprecated && writes(model)).map(({ id }) => id);
}

/** The loom, the day's budget and a run's cap each price the same reply, and the list is slow to work through. */
const pricedReplies = new WeakMap<Usage, { key: string; cost: Promise<number | undefined> }>();

/** A reply may name a snapshot or an alias that the list lacks. It then costs what the model that was asked for does. */
export function costOfReply(
  asked: Parameters<typeof costOf>[0],
  usage: Usage,
  model = asked.model,
): Promise<number | undefined> {
  const key = JSON.stringify([asked.provider, asked.model, asked.price, model, usage]);
  const known = pricedReplies.get(usage);
  if (known?.key === key) return known.cost;
  const cost = costOf({ ...asked, model }, usage).then(
    (own) => own ?? (model === asked.model ? undefined : costOf(asked, usage)),
  );
  pricedReplies.set(usage, { key, cost });
  return cost;
}
