import { z } from 'zod';
import type { ErrorInfo } from '../../base/errors.ts';
import { Json } from '../../base/json.ts';
import { topic } from '../topic.ts';

export type PresetName =
  'openai' | 'anthropic' | 'openrouter' | 'gemini' | 'ollama' | 'llama.cpp' | 'custom' | 'azure';
/** @internal */
export const PresetName = z.toZod<PresetName>()(
  z.enum(['openai', 'azure', 'anthropic', 'openrouter', 'gemini', 'ollama', 'llama.cpp', 'custom']),
);

export interface Preset {
  label: string;
  /** The API in which the engine speaks to it. */
  dialect: 'chat-completions' | 'responses' | 'anthropic';
  /** Empty when the user must supply it. */
  baseUrl: string;
  needsKey: boolean;
  /** The header that carries the key, where it is not sent as a bearer token. */
  keyHeader?: string;
  /** The context window to assume when the user gives none. One that is too small only folds early, which is safer. */
  window: number;
  /** OpenAI refuses `max_tokens` on its reasoning models, and most compatible servers know no other name. */
  maxTokensField: 'max_tokens' | 'max_completion_tokens';
}

const hosted = {
  dialect: 'chat-completions',
  needsKey: true,
  window: 128_000,
  maxTokensField: 'max_tokens',
} as const;
const local = { ...hosted, needsKey: false, window: 4096 } as const;

export const presets: Record<PresetName, Preset> = {
  openai: {
    ...hosted,
    label: 'OpenAI',
    dialect: 'responses',
    baseUrl: 'https://api.openai.com/v1',
    maxTokensField: 'max_completion_tokens',
  },
  azure: {
    ...hosted,
    label: 'Azure OpenAI',
    dialect: 'responses',
    baseUrl: '',
    keyHeader: 'api-key',
    maxTokensField: 'max_completion_tokens',
  },
  anthropic: {
    ...hosted,
    label: 'Anthropic',
    dialect: 'anthropic',
    keyHeader: 'x-api-key',
    baseUrl: 'https://api.anthropic.com',
    window: 200_000,
  },
  openrouter: { ...hosted, label: 'OpenRouter', baseUrl: 'https://openrouter.ai/api/v1' },
  gemini: { ...hosted, label: 'Gemini', baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai' },
  ollama: { ...local, label: 'Ollama', baseUrl: 'http://127.0.0.1:11434/v1' },
  'llama.cpp': { ...local, label: 'llama.cpp', baseUrl: 'http://127.0.0.1:8080/v1' },
  custom: { ...local, label: 'OpenAI-compatible', baseUrl: '', window: 32_000 },
};

/** How hard a reasoning model thinks before it answers. Each model takes some of these. */
export type ReasoningEffort = 'none' | 'minimal' | 'low' | 'medium' | 'high' | 'xhigh' | 'max';
/** @internal */
export const ReasoningEffort = z.toZod<ReasoningEffort>()(
  z.enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']),
);

/** US dollars for a million tokens. Cached input costs as much as other input unless `cached` is set. */
export interface Price {
  input: number;
  output: number;
  cached?: number;
}
/** @internal */
export const Price = z.toZod<Price>()(
  z.object({
    input: z.number().nonnegative(),
    output: z.number().nonnegative(),
    cached: z.number().nonnegative().optional(),
  }),
);

/** A provider as the settings keep it. Its key is kept apart, with the secrets. */
export interface ProviderSettings {
  preset: PresetName;
  model: string;
  /** The preset's address when left out. */
  baseUrl?: string;
  /** The model's context window, in tokens. */
  window?: number;
  price?: Price;
  /** When this is left out, the model's own default holds. An identity's `effort` overrides it. */
  effort?: ReasoningEffort;
  /** Further fields for every request. An identity's `extra` is merged over them. */
  extra?: Record<string, Json>;
}
/** @internal */
export const ProviderSettings = z.toZod<ProviderSettings>()(
  z.object({
    preset: PresetName,
    model: z.string().min(1),
    baseUrl: z.url({ protocol: /^https?$/ }).optional(),
    window: z.number().int().positive().optional(),
    price: Price.optional(),
    effort: ReasoningEffort.optional(),
    extra: z.record(z.string(), Json).optional(),
  }),
);

/** The address to which the paths of the provider's API are added. Empty when it has none. */
export function baseUrlOf({
  preset,
  baseUrl = presets[preset].baseUrl,
}: Pick<ProviderSettings, 'preset' | 'baseUrl'>): string {
  const url = preset === 'azure' && URL.parse(baseUrl);
  if (!url) return baseUrl;
  // Azure's portal shows a resource's endpoint, or a deployment's whole address. Either leads to the v1 API.
  return `${url.origin}${url.pathname.replace(/\/(openai(\/.*)?)?$/, '')}/openai/v1`;
}

/** All that is needed to query a model. */
export interface Provider extends ProviderSettings {
  apiKey?: string;
}
/** @internal */
export const Provider = z.toZod<Provider>()(ProviderSettings.extend({ apiKey: z.string().optional() }));

/** Picks among the user's providers. With neither field it means their default provider and its model. */
export interface ModelChoice {
  provider?: string;
  model?: string;
}
/** @internal */
export const ModelChoice = z.toZod<ModelChoice>()(
  z.object({ provider: z.string().optional(), model: z.string().optional() }),
);

export type ProcessEnv = Readonly<Record<string, string | undefined>>;

/** Returns the provider that the `OPENAI_` variables name. A key alone gives none, since no model has been chosen. */
export function providerFromEnvironment(
  env: ProcessEnv,
  { model = env.OPENAI_MODEL, baseUrl = env.OPENAI_BASE_URL }: { model?: string; baseUrl?: string } = {},
): Provider | null {
  if (!model) return null;
  const preset = baseUrl ? presetAt(baseUrl) : 'openai';
  return {
    // These variables lead to the OpenAI protocol whoever serves it, and llama.cpp's port 8080 could be anybody's.
    preset: preset === 'anthropic' || preset === 'llama.cpp' ? 'custom' : preset,
    model,
    baseUrl: baseUrl || undefined,
    apiKey: env.OPENAI_API_KEY || undefined,
  };
}

/** The preset whose host this is. */
export function presetAt(baseUrl: string): PresetName {
  const host = URL.parse(baseUrl)?.host;
  return (
    PresetName.options.find((name) => host && URL.parse(presets[name].baseUrl)?.host === host) ?? 'custom'
  );
}

/**
 * Asked of the host at each intent, so that a change in Settings needs no restart. Null when none is set.
 * `strand` names the strand that asks, whose own variables may choose another model.
 */
export const providerRequest = topic<ModelChoice & { strand?: string }, Provider | null>(
  'provider',
  ModelChoice.extend({ strand: z.string().optional() }),
);

export const ProviderName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9-]{0,39}$/, 'A provider is named with up to 40 small letters, digits and -');

export interface ProviderList {
  /** `withheld` says why a stored key is not sent: the team file has moved its provider. */
  providers: (ProviderSettings & { name: string; hasKey: boolean; withheld?: ErrorInfo })[];
  default?: string;
  /** The model that OPENAI_* variables name, which is used while there is no default. */
  fromEnvironment?: string;
  /** The agents whose own calls to a model are not recorded. */
  unrecorded: string[];
}

export const ProviderForm = z.object({
  name: ProviderName,
  settings: ProviderSettings,
  /** When this is left out, the stored key is kept. An empty string removes it. */
  apiKey: z.string().trim().optional(),
});
export type ProviderForm = z.infer<typeof ProviderForm>;

/** `ms` covers a tool call and the reply to its result. */
export type ConnectionTest = { ok: true; ms: number; reply: string } | { ok: false; error: ErrorInfo };
