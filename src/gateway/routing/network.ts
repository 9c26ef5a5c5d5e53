import { readdirSync, readFileSync, statSync } from 'node:fs';
import { Agent } from 'node:http';
import { type RequestOptions, Agent as SecureAgent } from 'node:https';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { join, resolve } from 'node:path';
import { createSecureContext, getCACertificates } from 'node:tls';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { ConclaveError, errorInfo } from '../../base/errors.ts';
import type { Env } from '../../model/llm/providers.ts';
import type { Caller } from '../options.ts';

const certificateVariables = [
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'NODE_EXTRA_CA_CERTS',
];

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

/** The proxy that curl, Python and Node would take from these variables. */
export function proxyFor(url: URL, env: Env): URL | undefined {
  const read = (name: string) => env[name] || env[name.toUpperCase()];
  const proxy = read(`${url.protocol.slice(0, -1)}_proxy`) || read('all_proxy');
  const exempt = (read('no_proxy') ?? '')
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (!proxy || exempt.some((pattern) => covers(pattern, url))) return undefined;
  return new URL(proxy.includes('://') ? proxy : `http://${proxy}`);
}

function covers(pattern: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (pattern === '*' || pattern === host) return true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(pattern) ?? [];
  if (isIP(network)) {
    const family = isIP(network) === 6 ? 'ipv6' : 'ipv4';
    const range = new BlockList();
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  const [, name, port] = /^(?:\*?\.)?(.*?)(?::(\d+))?$/.exec(pattern) ?? [];
  const samePort = !port || port === (url.port || (url.protocol === 'https:' ? '443' : '80'));
  return samePort && `.${url.hostname}`.endsWith(`.${name}`);
}

/** Each library reads only some of these variables, and a call does not say which sent it, so all are trusted. */
function authoritiesOf({ env, folder = '' }: Caller): string[] {
  const own = certificateVariables.flatMap((name) => {
    const path = env[name] && resolve(folder, env[name]);
    // Like the libraries themselves, pass over a path that leads nowhere.
    const found = path && statSync(path, { throwIfNoEntry: false });
    if (!found) return [];
    try {
      const files = found.isDirectory() ? readdirSync(path).map((file) => join(path, file)) : [path];
      return files
        .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
        .map((file) => readFileSync(file, 'latin1'));
    } catch (error) {
      throw new ConclaveError('bad_certificates', `${name} cannot be read: ${errorInfo(error).message}.`);
    }
  });
  return [...new Set([...getCACertificates('default'), ...getCACertificates('system'), ...own])];
}
