import { configError } from '../../engine/errors.ts';
import { type ModelChoice, type Provider, providerFromEnvironment } from '../../model/llm/providers.ts';
import type { Providers } from '../../workspace/providers.ts';
import type { CastOptions } from './options.ts';

/** Gives a command's models: flags come first, then the environment, then the settings. Null when none is set. */
export function providerPicker(options: CastOptions, providers: Providers) {
  return (choice: ModelChoice): Provider | null => {
    const fromSettings = () => providers.resolve(choice, process.env);
    const { OPENAI_BASE_URL, OPENAI_MODEL } = process.env;
    const baseUrl = options.baseUrl || OPENAI_BASE_URL;
    const named = choice.provider !== undefined && !options.baseUrl;
    if (named || !(baseUrl || OPENAI_MODEL)) return fromSettings();
    const provider =
      providerFromEnvironment(process.env, { model: choice.model, baseUrl }) ??
      (options.baseUrl ? null : fromSettings());
    if (provider) return provider;
    throw configError('no_model', `No model is named for ${baseUrl}.`, 'Pass --model, or set OPENAI_MODEL.');
  };
}
