import { z } from 'zod';
import type { PresetName, Price } from '../llm/providers.ts';

/** What an agent's source says of its model. `provider` is one of the workspace's, and `vendor` an API's maker. */
export const ModelNames = z.object({ model: z.string(), provider: z.string(), vendor: z.string() }).partial();
export type ModelNames = z.infer<typeof ModelNames>;

/** `model` is missing where nothing names one, and `price` where it is not known. */
export interface PricedModel {
  model?: string;
  price?: Price;
}

/** One of the workspace's providers. Its own model comes first, and then those of the price list. */
export interface ProviderModels {
  name: string;
  preset: PresetName;
  isDefault: boolean;
  lacksKey: boolean;
  models: (PricedModel & { model: string })[];
}
