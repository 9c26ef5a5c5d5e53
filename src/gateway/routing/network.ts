import { Agent } from 'node:http';
import { type RequestOptions, Agent as SecureAgent } from 'node:https';
import type { LookupFunction } from 'node:net';
import { createSecureContext } from 'node:tls';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { authoritiesOf, proxyFor } from '../../base/node/network-settings.ts';
import type { Caller } from '../options.ts';

/** Most servers close an idle connection after five seconds, and a call sent just then would fail. */
const IDLE_MS = 4000;

/** Connects as one agent would have: through its proxy, and trusting its certificate authorities. */
export class Network {
  readonly #caller: Caller;
  readonly #lookup: LookupFunction | undefined;
  readonly #byOrigin = new Map<string, RequestOptions & { agent: Agent }>();

  constructor(caller: Caller, lookup?: LookupFunction) {
    this.#caller = caller;
    this.#lookup = lookup;
  }

  optionsFor(url: URL): RequestOptions {
    const options = this.#byOrigin.get(url.origin) ?? this.#connectTo(url);
    this.#byOrigin.set(url.origin, options);
    return options;
  }

  close(): void {
    for (const { agent } of this.#byOrigin.values()) agent.destroy();
  }

  #connectTo(url: URL) {
    const { env } = this.#caller;
    const proxy = proxyFor(url, env);
    const secure = url.protocol === 'https:';
    const tls = (secure || proxy?.protocol === 'https:') && {
      secureContext: createSecureContext({ ca: authoritiesOf(this.#caller) }),
      rejectUnauthorized: env.NODE_TLS_REJECT_UNAUTHORIZED !== '0',
    };
    const shared = { keepAlive: true, lookup: this.#lookup, ...tls };
    if (proxy)
      return {
        ...tls,
        agent: secure ? new HttpsProxyAgent(proxy, shared) : new HttpProxyAgent(proxy, shared),
      };
    return { agent: new (secure ? SecureAgent : Agent)({ ...shared, timeout: IDLE_MS }) };
  }
}
