import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ErrorInfo, SourcePlace } from '../../base/errors.ts';
import type { SourceFile } from '../../base/node/source-files.ts';
import type { ProcessEnv } from '../../model/llm/providers.ts';
import type { SourceSearch } from './source-search.ts';

/** Stands in an agent's environment for a key that it is not given. */
export const PLACEHOLDER_KEY = 'conclave-default-provider';

/** A provider's API, as its libraries find it in the environment. */
interface Service {
  label: string;
  /** Each is read by some library. The first is the one that the provider's own packages read. */
  variables: [string, ...string[]];
  /** Where calls go when none of them is set. */
  address?: string;
  keys: [string, ...string[]];
  /** Code that opens a WebSocket with `wss:` whatever the address says, which a plain port cannot answer. */
  secureSockets?: RegExp;
}

export const modelServices = {
  openai: {
    label: 'OpenAI',
    variables: ['OPENAI_BASE_URL', 'OPENAI_API_BASE'],
    address: 'https://api.openai.com/v1',
    keys: ['OPENAI_API_KEY'],
    secureSockets: /["']openai\/(?:beta\/)?realtime\//,
  },
  azure: {
    label: 'Azure OpenAI',
    variables: ['AZURE_OPENAI_ENDPOINT', 'AZURE_API_BASE'],
    keys: ['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY', 'AZURE_OPENAI_AD_TOKEN'],
    secureSockets: /["']openai\/(?:beta\/)?realtime\/|\.realtime\.connect\(/,
  },
  anthropic: {
    label: 'Anthropic',
    variables: ['ANTHROPIC_BASE_URL', 'ANTHROPIC_API_URL', 'ANTHROPIC_API_BASE'],
    address: 'https://api.anthropic.com',
    keys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
  },
  gemini: {
    label: 'Gemini',
    variables: ['GOOGLE_GEMINI_BASE_URL'],
    address: 'https://generativelanguage.googleapis.com',
    keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    secureSockets: /\.live\.(?:music\.)?connect\(|\.run_live\(/,
  },
} satisfies Record<string, Service>;

export type ServiceName = keyof typeof modelServices;
const everyService = Object.entries(modelServices) as [ServiceName, Service][];
const anyVariable = new RegExp(everyService.flatMap(([, { variables }]) => variables).join('|'));

/** A variable that the gateway replaces, and where its calls would have gone. */
export interface GatewayRoute {
  service: ServiceName;
  variable: string;
  upstream: URL;
  /** Whether the address is the provider's usual one, which the agent did not set. */
  isDefault: boolean;
}

export interface RoutePlan {
  routes: GatewayRoute[];
  /** Whether the agent has no model of its own, so that it may be lent the default provider. */
  mayBorrow: boolean;
  /** Which of its calls go around the gateway, and why. */
  notices: ErrorInfo[];
}

/** Decides which variables can point at the gateway without changing what any call does. */
export function planRoutes(env: ProcessEnv, source: SourceSearch): RoutePlan {
  const routes: GatewayRoute[] = [];
  const notices: ErrorInfo[] = [];
  const network = ownNetwork(env, source);
  if (network) return { routes, mayBorrow: false, notices: [network] };

  for (const [name, service] of everyService) {
    const { label, variables, address, secureSockets } = service;
    const socket = secureSockets && source.find(secureSockets);
    const given = variables.filter((variable) => env[variable]);
    if (socket && (address || given.length > 0)) {
      notices.push(
        notice(
          `${label} calls are not recorded, since this WebSocket must go straight there.`,
          undefined,
          socket,
        ),
      );
      continue;
    }
    for (const variable of given) {
      const upstream = URL.parse(env[variable] ?? '');
      if (upstream && /^https?:$/.test(upstream.protocol))
        routes.push({ service: name, variable, upstream, isDefault: false });
      else notices.push(notice(`${variable} is no HTTP address, so its calls are not recorded.`));
    }
    if (given.length > 0 || !address) continue;
    const obstacle = ownAddress(name, address, env, source);
    if (!obstacle)
      routes.push({ service: name, variable: variables[0], upstream: new URL(address), isDefault: true });
    else if (obstacle !== 'unused') notices.push(obstacle);
  }

  const mayBorrow =
    routes.some(({ service, isDefault }) => service === 'openai' && isDefault) && !hasOwnKey(env, source);
  return { routes, mayBorrow, notices: [...notices, ...waysAround(env, source, routes)] };
}

function notice(message: string, hint?: string, where?: SourcePlace): ErrorInfo {
  return { code: 'not_recorded', message, hint, where };
}

/** Network settings that the gateway cannot take over, and that would keep the agent from reaching it. */
function ownNetwork(env: ProcessEnv, source: SourceSearch): ErrorInfo | undefined {
  const socks = Object.keys(env).find(
    (name) => /^(https?|all)_proxy$/i.test(name) && /^socks/i.test(env[name] ?? ''),
  );
  if (socks)
    return notice(
      `Model calls are not recorded, since ${socks} names a SOCKS proxy.`,
      'An HTTP proxy works.',
    );
  const where = source.find(
    /\b(?:prox(?:y|ies)|mounts|cert|verify)\\?["']?\s*[=:](?!\s*(?:None|True))|\b(?:Https?|Socks)?ProxyAgent\(|\brejectUnauthorized\b/,
    ({ text }) => /http_(?:async_)?client|client_args|fetchOptions|httpAgent|setGlobalDispatcher/.test(text),
  );
  return (
    where &&
    notice(
      'Model calls are not recorded, since this code sets its own proxy or certificates.',
      'Set HTTPS_PROXY or SSL_CERT_FILE in its .env instead.',
      where,
    )
  );
}

/** Why a variable that the agent has not set must stay unset. */
function ownAddress(
  name: ServiceName,
  usual: string,
  env: ProcessEnv,
  source: SourceSearch,
): ErrorInfo | 'unused' | undefined {
  const { label, variables, keys } = modelServices[name];
  const hint = `Set ${variables[0]} in the agent's .env to record them.`;
  const names = `(?:${variables.join('|')})`;
  const where = source.inEnvFile(names) ?? source.defaultFor(names, usual);
  if (where)
    return notice(`${label} calls are not recorded, since their address is set only here.`, hint, where);
  const hasKey = keys.some((key) => env[key]);

  // The `openai` package for Node takes OPENAI_BASE_URL for Azure's too, or throws when it has both.
  if (name === 'openai' && usesAzure(env, source)) {
    if (!hasKey && modelServices.azure.variables.some((variable) => env[variable])) return 'unused';
    if (!hasKey) {
      const where = source.find(AZURE_CLIENT);
      return notice(
        'Azure OpenAI calls are not recorded, since their endpoint is not in the environment.',
        "Set AZURE_OPENAI_ENDPOINT in the agent's .env.",
        where,
      );
    }
    return notice('Calls to OpenAI itself are not recorded for an agent that is also set up for Azure.');
  }
  // A profile may name another host, and yields to the variable.
  const profiles = env.ANTHROPIC_CONFIG_DIR || join(env.HOME ?? '', '.config', 'anthropic');
  if (name === 'anthropic' && !hasKey && (env.ANTHROPIC_PROFILE || existsSync(profiles))) {
    const used = source.find(/\banthropic\b/i);
    return used ? notice('Calls made with an Anthropic profile are not recorded.', hint, used) : 'unused';
  }
  return undefined;
}

const AZURE_CLIENT = /Azure(?:Chat)?OpenAI\b/;

function usesAzure(env: ProcessEnv, source: SourceSearch): boolean {
  const names = 'AZURE_(?:OPENAI|API)_\\w+|OPENAI_API_VERSION';
  const isAzures = new RegExp(`^(?:${names})$`);
  return (
    Object.keys(env).some((name) => isAzures.test(name) && env[name]) ||
    Boolean(source.inEnvFile(names) ?? source.find(AZURE_CLIENT))
  );
}

/** Programs pick their provider by the key that is set, so a placeholder could win over a real one. */
function hasOwnKey(env: ProcessEnv, source: SourceSearch): boolean {
  const keys = everyService.flatMap(([, service]) => service.keys);
  // What the user's shell had is no choice that was made for this agent.
  const chosen = (key: string) => env[key] && env[key] !== process.env[key];
  const unseen = (key: string) => env[key] === undefined && source.inEnvFile(key);
  return Boolean(env.OPENAI_API_KEY) || keys.some((key) => chosen(key) || unseen(key));
}

/** Calls that still work as they did, but that no variable leads through the gateway. */
function waysAround(env: ProcessEnv, source: SourceSearch, routes: GatewayRoute[]): ErrorInfo[] {
  const notices: ErrorInfo[] = [];
  const replaced = routes.find(({ isDefault }) => !isDefault)?.variable;
  const reload = source.find(/load_dotenv\([^\n]*override\s*=\s*True|config\(\{[^}]*override:\s*true/);
  if (reload && replaced) {
    notices.push(
      notice(
        `This reloads .env over the environment. If ${replaced} is set there, calls go around the gateway and are not recorded.`,
        'Leave out override: Conclave has loaded .env already.',
        reload,
      ),
    );
  }

  const usesModels = ({ text }: SourceFile) => /openai|anthropic|genai|litellm/i.test(text);
  const option = String.raw`\b(?:base_url|baseURL|azure_endpoint|api_base)\s*[=:]\s*`;
  const named =
    source.find(new RegExp(String.raw`${option}f?\\?["'\x60]https?://`), usesModels) ??
    source.find(new RegExp(option), (file) => usesModels(file) && !anyVariable.test(file.text));
  if (named) {
    notices.push(
      notice(
        'This code gives a client its own address, and model calls sent there are not recorded.',
        "Put the address in the agent's .env, under a name such as OPENAI_BASE_URL, and leave it out here.",
        named,
      ),
    );
  }

  const other = source.find(
    /Anthropic(?:Bedrock|Vertex|Foundry)|ChatBedrock|bedrock-runtime|ChatVertexAI|vertexai\s*[=:]\s*[Tt]rue|@ai-sdk\/(?:google|amazon-bedrock)/,
  );
  if (other || /^(1|true)$/i.test(env.GOOGLE_GENAI_USE_VERTEXAI ?? env.GOOGLE_GENAI_USE_ENTERPRISE ?? ''))
    notices.push(
      notice(
        "Calls through Bedrock, Vertex, Foundry or the AI SDK's Google provider are not recorded.",
        undefined,
        other,
      ),
    );
  return notices;
}

/** The variables that keep an agent's proxy, which may be on another machine, out of its way to the gateway. */
export function proxyExemption(env: ProcessEnv): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name])) return {};
  const exempt = env.no_proxy || env.NO_PROXY;
  // Some libraries honour the star only when it stands alone.
  if (exempt?.trim() === '*') return {};
  const hosts = [exempt, '127.0.0.1'].filter(Boolean).join(',');
  return { NO_PROXY: hosts, no_proxy: hosts };
}
