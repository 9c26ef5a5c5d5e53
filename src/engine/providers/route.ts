import type { Dispatcher } from 'undici';
import { authoritiesOf, certificateVariables, proxyFor } from '../../base/node/network-settings.ts';

/** How a provider is reached. With neither field, the process's own `fetch` does. */
export interface ProviderRoute {
  fetch?: typeof fetch;
  /** The proxy's host and port, without any password. */
  proxy?: string;
}

/** By the settings that they were made from. A model is looked up anew at each intent, and keeps its connections. */
const dispatchers = new Map<string, Dispatcher>();

/** The route that the proxy and certificate variables of this process call for. Node's `fetch` ignores most of them. */
export function routeTo(url: URL): ProviderRoute {
  const { env } = process;
  // A model on this machine, such as Ollama's, cannot be reached from an office's proxy.
  const local = url.protocol === 'http:' && /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])$/.test(url.hostname);
  const proxy = local ? undefined : proxyFor(url, env);
  const certificates = certificateVariables.map((name) => env[name]);
  if (!proxy && !(url.protocol === 'https:' && certificates.some(Boolean))) return {};

  const key = JSON.stringify([proxy, certificates]);
  async function routedFetch(input: string, init: object) {
    const { Agent, ProxyAgent, fetch } = await import('undici');
    let dispatcher = dispatchers.get(key);
    if (!dispatcher) {
      const tls = { ca: authoritiesOf({ env }) };
      dispatcher = proxy
        ? new ProxyAgent({ uri: proxy.href, requestTls: tls, proxyTls: tls, proxyTunnel: false })
        : new Agent({ connect: tls });
      dispatchers.set(key, dispatcher);
    }
    return fetch(input, { ...init, dispatcher });
  }
  return { fetch: routedFetch as unknown as typeof fetch, proxy: proxy?.host };
}
