import { type ModelChoice, providerFromEnvironment } from '../../model/llm/providers.ts';
import type { EngineHost } from '../config/blueprint.ts';
import { configError } from '../errors.ts';
import { linkedHost } from '../host/host.ts';
import { refuseStrayKeys } from '../options.ts';
import type { Llm } from './llm.ts';
import { providerLlm } from './provider.ts';

export interface ConfiguredOptions extends ModelChoice {
  /** Answers for as long as no model is set. */
  fallback?: Llm;
}

/**
 * The model that the user has set: in the app's settings when the app started this process, else through
 * `OPENAI_MODEL`, `OPENAI_BASE_URL` and `OPENAI_API_KEY`. It is looked up again at each intent.
 */
export function configuredLlm(options: ConfiguredOptions = {}): () => Promise<Llm> {
  refuseStrayKeys('configuredLlm()', options, ['provider', 'model', 'fallback']);
  const { fallback, ...choice } = options;
  return () => hostedLlm(linkedHost(), choice, fallback)();
}

export function hostedLlm(
  host: EngineHost | undefined,
  choice: ModelChoice,
  fallback?: Llm,
): () => Promise<Llm> {
  return async () => {
    const provider = host ? await host.provider(choice) : providerFromEnvironment(process.env, choice);
    if (provider) return providerLlm(provider);
    if (fallback) return fallback;
    const hint = 'Add a provider in Settings, or set OPENAI_MODEL with OPENAI_API_KEY or OPENAI_BASE_URL.';
    throw configError('no_model', 'No model is set.', hint);
  };
}
