// The proxy and the certificate authorities that an environment's variables name.

import { readdirSync, readFileSync, statSync } from 'node:fs';
import { BlockList, isIP } from 'node:net';
import { join, resolve } from 'node:path';
import { getCACertificates } from 'node:tls';
import { ConclaveError, errorInfo } from '../errors.ts';

type Env = Readonly<NodeJS.ProcessEnv>;

export const certificateVariables = [
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'NODE_EXTRA_CA_CERTS',
];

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
export function authoritiesOf({ env, folder = '' }: { env: Env; folder?: string }): string[] {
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
