import { lookup } from 'node:dns/promises';
import ipaddr from 'ipaddr.js';
import { configError, GateError, policyError } from '../errors.ts';

export interface NetworkOptions {
  /**
   * `example.com`, `*.example.com` or `*`, each with an optional port. A private address must be listed itself,
   * whatever name leads to it; `localhost` stands for the loopback addresses.
   */
  allow: readonly string[];
  /**
   * Finds a name's addresses, in place of the system's resolver.
   * @internal
   */
  resolve?(hostname: string): Promise<string[]>;
}

interface Rule {
  host: string;
  port: number | undefined;
}

const systemResolve = async (name: string) =>
  (await lookup(name, { all: true })).map(({ address }) => address);

/** One spelling for each host: no brackets, no last dot, and an IPv4 address however it was wrapped. */
function canonical(hostname: string): string {
  const bare = hostname.replace(/^\[|\]$|\.$/g, '');
  return ipaddr.isValid(bare) ? ipaddr.process(bare).toString() : bare;
}

export const portOf = (url: URL): number => Number(url.port || (url.protocol === 'https:' ? 443 : 80));

export class AllowList {
  readonly #rules: Rule[];
  readonly #options: NetworkOptions;

  constructor(options: NetworkOptions) {
    if (!Array.isArray(options.allow) || options.allow.length === 0) {
      const hint = "List the hosts that may be reached, as in allow: ['example.com'].";
      throw configError('allow_list_required', 'The allow-list names no hosts.', hint);
    }
    this.#options = options;
    this.#rules = options.allow.map(parseRule);
  }

  /** The addresses to connect to. Use these, since a second look-up could give others. */
  async admit(url: URL): Promise<string[]> {
    if (url.protocol !== 'http:' && url.protocol !== 'https:')
      throw policyError('not_allowed', `${url.protocol} addresses are not allowed.`, 'Use http or https.');
    const host = canonical(url.hostname);
    const listed = this.#rules
      .filter(({ port }) => port === undefined || port === portOf(url))
      .map((rule) => rule.host);
    if (!listed.some((rule) => rule === host || (rule.startsWith('*') && host.endsWith(rule.slice(1))))) {
      const hint = `It has ${this.#options.allow.join(', ')}.`;
      throw policyError('not_allowed', `${url.host} is not on the allow-list.`, hint);
    }

    const { resolve = systemResolve } = this.#options;
    const addresses = (ipaddr.isValid(host) ? [host] : await resolve(host).catch(() => [])).map(canonical);
    if (addresses.length === 0)
      throw new GateError('unknown_host', `${host} has no address.`, 'Check the name.');
    const permitted = addresses.filter((address) => {
      const range = ipaddr.parse(address).range();
      return (
        range === 'unicast' ||
        listed.includes(address) ||
        (range === 'loopback' && listed.includes('localhost'))
      );
    });
    if (permitted.length > 0) return permitted;
    const message = `${url.host} is a private address (${addresses[0]}).`;
    throw policyError(
      'private_address',
      message,
      'It can only be reached if that address is on the allow-list.',
    );
  }
}

function parseRule(text: string): Rule {
  const [, wildcard = '', name = '', port] = /^(\*\.|\*(?=:|$))?([^\s/*@?#]*?)(?::(\d+))?$/.exec(text) ?? [];
  const hostname = wildcard === '*' ? '' : URL.parse(`http://${name}`)?.hostname;
  if (hostname === undefined) {
    const hint = 'Write a host alone, such as example.com, *.example.com or 127.0.0.1:8080.';
    throw configError('bad_allow_list', `"${text}" cannot be on an allow-list.`, hint);
  }
  return { host: wildcard + canonical(hostname), port: port === undefined ? undefined : Number(port) };
}

/** Connection options that go to those addresses, whatever the name would resolve to now. */
export function pinnedTo(addresses: string[]) {
  const found = addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
  return {
    autoSelectFamily: true,
    lookup: (_name: string, _options: object, reply: (error: null, all: typeof found) => void) =>
      void process.nextTick(reply, null, found),
  };
}
