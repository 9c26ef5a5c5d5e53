import { listedModels, priceOf } from '../../llm/prices.ts';
import type { ModelNames, PricedModel, ProviderModels } from '../../model/dna/models.ts';
import { type ProviderList, presets } from '../../model/llm/providers.ts';

type Listed = ProviderList['providers'][number];

/** The price that the user gave is for the provider's own model. */
const priceAt = (provider: Listed, model: string) =>
  priceOf({ provider: provider.preset, model, price: model === provider.model ? provider.price : undefined });

export function providerModels(list: ProviderList): Promise<ProviderModels[]> {
  return Promise.all(
    list.providers.map(async (provider) => {
      const { name, preset, hasKey } = provider;
      // The list also has models for speech and images, so those of the provider's own family come first.
      const isKin = (model: string) => Number(model.split('-')[0] === provider.model.split('-')[0]);
      const listed = (await listedModels(preset)).sort((a, b) => isKin(b) - isKin(a));
      const names = [...new Set([provider.model, ...listed])];
      const models = await Promise.all(
        names.map(async (model) => ({ model, price: await priceAt(provider, model) })),
      );
      return {
        name,
        preset,
        isDefault: name === list.default,
        lacksKey: presets[preset].needsKey && !hasKey,
        models,
      };
    }),
  );
}

/** The model that an agent gets with what its source names, and the price of that. */
export async function pricedModel(
  list: ProviderList,
  { model, provider, vendor }: ModelNames,
): Promise<PricedModel> {
  // Code that calls a vendor's API has that vendor's own default, which the workspace does not know.
  const named = list.providers.find(({ name }) => name === (provider ?? (vendor ? undefined : list.default)));
  const at = named ?? list.providers.find((each) => each.model === model);
  if (at) return { model: model ?? at.model, price: await priceAt(at, model ?? at.model) };
  return model === undefined ? {} : { model, price: await priceOf({ provider: vendor ?? '', model }) };
}
