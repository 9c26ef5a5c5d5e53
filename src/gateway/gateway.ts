import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Listeners } from '../base/node/feed.ts';
import type { Env } from '../model/llm/providers.ts';
import type { Caller, GatewayOptions } from './options.ts';
import { BORROWED_KEY } from './upstream.ts';

export type { Caller, GatewayLoom, GatewayOptions } from './options.ts';

export interface Gateway {
  /** Gives the variables that lead an agent's model calls through the gateway. */
  admit(caller: Caller): Record<string, string>;
  /** `open` counts each call in flight, recorded or not, until it is stored. `begun` only grows. */
  readonly calls: { readonly open: number; readonly begun: number };
  /** Emits when a call begins or ends. */
  readonly changes: Listeners;
  /** Cuts off the open calls, and waits until they are stored. */
  close(): Promise<void>;
}

/**
 * Listens on loopback for agents' model calls, passes them on unchanged and records them. Every agent's start
 * waits for this, so the code that handles a call is loaded only when the first one comes.
 */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { providers } = options;
  const callers = new Map<string, Caller>();
  const tokens = new Map<string, string>();
  const open = new Set<Promise<void>>();
  const changes = new Listeners();
  let begun = 0;

  const load = async () => (await import('./call.ts')).callHandler(options, callers);
  let handler: ReturnType<typeof load> | undefined;

  const server = createServer((request, response) => {
    handler ??= load();
    const call = handler
      .then((handle) => handle(request, response))
      .finally(() => {
        open.delete(call);
        changes.emit();
      });
    open.add(call);
    begun++;
    changes.emit();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    admit(caller) {
      const { name, env } = caller;
      const borrows = !env.OPENAI_API_KEY && !env.OPENAI_BASE_URL ? providers.preferred() : undefined;
      if (!borrows && !providers.records(caller.agent)) return {};
      const key = JSON.stringify([name, caller.strand]);
      const token = tokens.get(key) ?? randomBytes(18).toString('base64url');
      tokens.set(key, token);
      callers.set(token, caller);
      return {
        CONCLAVE_GATEWAY: origin,
        OPENAI_BASE_URL: `${origin}/${token}/v1`,
        ...(borrows && { OPENAI_API_KEY: BORROWED_KEY, OPENAI_MODEL: env.OPENAI_MODEL || borrows.model }),
        // An HTTP proxy elsewhere cannot reach this machine's loopback.
        ...bypass(env),
      };
    },
    calls: {
      get open() {
        return open.size;
      },
      get begun() {
        return begun;
      },
    },
    changes,
    async close() {
      server.close().closeAllConnections();
      await Promise.all(open);
    },
  };
}

function bypass(env: Env): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(http|all)_proxy$/i.test(name))) return {};
  const hosts = [env.no_proxy ?? env.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',');
  return { NO_PROXY: hosts, no_proxy: hosts };
}
