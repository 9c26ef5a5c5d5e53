import { configError } from '../errors.ts';
import type { Llm } from '../llm.ts';

const catalogues: Record<string, string> = {
  openai: 'openai',
  anthropic: 'anthropic',
  openrouter: 'openrouter',
  gemini: 'google',
};

/** A ward on cost cannot hold without a price. The catalogue is the bundled one; nothing is fetched. */
export async function withPrice(llm: Llm): Promise<Llm> {
  if (llm.price) return llm;
  const { provider, model, window } = llm;
  const providerId = catalogues[provider];
  const { calcPrice } = await import('@pydantic/genai-prices');
  // Priced on a thousand tokens, since a million would reach the tiers for very long prompts.
  const perMillion = (usage: Parameters<typeof calcPrice>[0]) =>
    (calcPrice(usage, model, { providerId })?.total_price ?? Number.NaN) * 1000;
  const input = providerId ? perMillion({ input_tokens: 1000 }) : Number.NaN;
  if (Number.isNaN(input)) {
    const message = `The ward maxCost needs the price of ${model}, which is unknown.`;
    throw configError('price_unknown', message, "Set the provider's price, or use maxTokens instead.");
  }
  const output = perMillion({ output_tokens: 1000 });
  const cached = perMillion({ input_tokens: 1000, cache_read_tokens: 1000 });
  return {
    provider,
    model,
    window,
    price: { input, output, cached },
    query: (...args) => llm.query(...args),
  };
}
