import type { Usage } from '../../../model/loom.ts';
import type { Price } from '../../../model/providers.ts';
import { SCRIPTED } from '../../../model/threads.ts';

const MILLION = 1_000_000;

/** No list applies to a model that the user serves. */
const unlisted = new Set([SCRIPTED, 'ollama', 'llama.cpp']);
const listNames: Record<string, string> = {
  openai: 'openai',
  anthropic: 'anthropic',
  openrouter: 'openrouter',
  gemini: 'google',
};

/** US dollars by the bundled price list, which is never fetched anew; undefined for a model that is not on it. */
export async function listedCost(preset: string, model: string, usage: Usage): Promise<number | undefined> {
  if (unlisted.has(preset) || usage.prompt + usage.completion === 0) return undefined;
  const { calcPrice } = await import('@pydantic/genai-prices');
  const tokens = {
    input_tokens: usage.prompt,
    cache_read_tokens: Math.min(usage.cached, usage.prompt),
    output_tokens: usage.completion,
  };
  try {
    return calcPrice(tokens, model, { providerId: listNames[preset] })?.total_price;
  } catch {
    // Counts that make no sense must not cost the turn its place in the loom.
    return undefined;
  }
}

export function costAt({ input, output, cached = input }: Price, usage: Usage): number {
  return (
    ((usage.prompt - usage.cached) * input + usage.cached * cached + usage.completion * output) / MILLION
  );
}
