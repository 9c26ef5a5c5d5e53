import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { Listeners } from '../base/node/feed.ts';
import { agentEnv, TRACE_HEADER } from '../model/agents/reports.ts';
import type { CallHandler } from './call.ts';
import { CancelledTraces } from './cancelled-traces.ts';
import { Notices } from './notices.ts';
import type { Admission, Caller, GatewayOptions } from './options.ts';
import { collectorVariables } from './routing/collector.ts';
import {
  type GatewayRoute,
  modelServices,
  PLACEHOLDER_KEY,
  planRoutes,
  proxyExemption,
} from './routing/routes.ts';
import { SourceSearch } from './routing/source-search.ts';
import type { SpanIntake, SpanSender } from './spans/intake.ts';

export type { Caller, GatewayLoom, GatewayOptions } from './options.ts';

export interface Gateway {
  /** Gives the variables that lead an agent's model calls through the gateway, and its spans to it. */
  admit(caller: Caller): Record<string, string>;
  /** Call it when an agent's process has ended. `finished` is whether it did so by itself, and without failing. */
  dismiss(name: string, finished: boolean): Promise<void>;
  /** Cuts off the calls that carry this trace, now and from now on. */
  cancel(trace: string): void;
  /** Takes an OTLP request that reached another server. `path` is without a token. */
  takeSpans(request: IncomingMessage, response: ServerResponse, path: string, sender: SpanSender): void;
  /** `open` counts each call in flight, recorded or not, until it is stored. `begun` only grows. */
  readonly calls: { readonly open: number; readonly begun: number };
  /** Resolves once the calls that are open now, and whose trace `isWanted` accepts, are stored. */
  stored(isWanted: (trace: string | undefined) => boolean): Promise<unknown>;
  /** Emits when a call begins or ends. */
  readonly changes: Listeners;
  readonly notices: Pick<Notices, 'of' | 'set' | 'missingKeyOf' | 'changed'>;
  /** Cuts off the open calls, and waits until they are stored. */
  close(): Promise<void>;
}

/**
 * Listens on loopback for agents' model calls, passes them on unchanged and records them. Every agent's start
 * waits for this, so the code that handles a call is loaded only when the first one comes.
 */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { providers, replayer, meter } = options;
  const admissions = new Map<string, Admission>();
  const spanSenders = new Map<string, Caller>();
  const tokens = new Map<string, string>();
  /** Each with the trace that it names. */
  const open = new Map<Promise<void>, string | undefined>();
  const sockets = new Set<Duplex>();
  const changes = new Listeners();
  const notices = new Notices();
  const cancelled = new CancelledTraces();
  let begun = 0;
  let loading: Promise<CallHandler> | undefined;
  let intake: Promise<SpanIntake> | undefined;

  function handler(): Promise<CallHandler> {
    loading ??= import('./call.ts').then(({ CallHandler }) => new CallHandler(options, admissions, notices));
    return loading;
  }

  function count(handle: (handler: CallHandler) => Promise<void>, trace?: string): void {
    const call = handler()
      .then(handle)
      .finally(() => {
        open.delete(call);
        changes.emit();
      });
    open.set(call, trace);
    begun++;
    changes.emit();
  }

  const takeSpans: Gateway['takeSpans'] = (request, response, path, sender) => {
    async function take({ recorder }: CallHandler): Promise<void> {
      intake ??= import('./spans/intake.ts').then(({ SpanIntake }) => new SpanIntake(options, recorder));
      await (await intake).take(request, response, path, sender);
    }
    // An exporter sends metrics and logs by the clock, so they are no sign that its program is at work.
    if (sender && !/\/v1\/(?:metrics|logs)\/?$/.test(path)) count(take);
    else void handler().then(take);
  };

  function tokenFor(...parts: unknown[]): string {
    const key = JSON.stringify(parts);
    const token = tokens.get(key) ?? randomBytes(18).toString('base64url');
    tokens.set(key, token);
    return token;
  }

  // Only the agent and its provider decide how long a call may take, or a connection may lie idle.
  const server = createServer({
    requestTimeout: 0,
    keepAliveTimeout: 0,
    maxHeaderSize: 128 * 1024,
    // Java's client offers HTTP/2 on an ordinary request, which must be read as that request.
    shouldUpgradeCallback: ({ headers }) => headers.upgrade?.toLowerCase() === 'websocket',
  });
  server.on('request', (request, response) => {
    const [, token, path = ''] = /^\/spans\/([\w-]+)([^?]*)/.exec(request.url ?? '') ?? [];
    if (token) takeSpans(request, response, path, spanSenders.get(token));
    else
      count(
        (handler) => handler.pass(request, response, cancelled),
        request.headers[TRACE_HEADER]?.toString(),
      );
  });
  server.on('upgrade', (request, socket, early) => {
    sockets.add(socket);
    socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket));
    socket.unshift(early);
    count((handler) => handler.passSocket(request, socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  /** A token stands for one upstream for good, so that a process which outlives a change still reaches its own. */
  function addressFor(caller: Caller, route: GatewayRoute, borrows: boolean): string {
    const { variable, upstream } = route;
    const token = tokenFor(caller.name, caller.strand, variable, upstream.href, borrows);
    admissions.set(token, { caller, route, borrows, address: `${origin}/${token}` });
    // All but the origin is kept as it was written, since libraries look at it and add to it.
    const written = caller.env[variable]?.trim() || upstream.href.replace(/\/$/, '');
    const [, user = '', rest = ''] = /^\w+:\/\/([^/]*@)?[^/?#]*(.*)/.exec(written) ?? [];
    return `${origin.replace('//', () => `//${user}`)}/${token}${rest}`;
  }

  return {
    admit(caller) {
      const { name, agent, env, files = [] } = caller;
      const source = new SourceSearch(files);
      const plan = planRoutes(env, source);
      const records = replayer !== undefined || providers.records(agent);
      const routed = meter?.routes(caller, records) ?? records;
      notices.starting(name);
      notices.set(name, `routes ${caller.strand ?? ''}`, ...(routed ? plan.notices : []));
      const lent = plan.mayBorrow ? (replayer?.borrowedModel(name) ?? providers.defaultModel()) : undefined;

      const variables: Record<string, string> = {};
      for (const route of plan.routes) {
        const borrows = lent !== undefined && route.service === 'openai';
        if (routed || borrows) variables[route.variable] = addressFor(caller, route, borrows);
        // A replay needs no key, but a library refuses to start without one.
        const { keys } = modelServices[route.service];
        if (borrows || (replayer?.standsInFor(name, route.service) && !keys.some((key) => env[key])))
          variables[keys[0]] = PLACEHOLDER_KEY;
      }
      if (records) {
        spanSenders.set(tokenFor(name), caller);
        const address = `${origin}/spans/${tokenFor(name)}`;
        Object.assign(variables, collectorVariables(address, env, source, options.outsideToken));
      }
      if (Object.keys(variables).length === 0) return {};
      if (lent !== undefined) variables.OPENAI_MODEL = env.OPENAI_MODEL || lent;
      // The OpenAI Agents SDK uploads its traces, prompts included, whenever it finds a key.
      if (variables.OPENAI_API_KEY) variables.OPENAI_AGENTS_DISABLE_TRACING = '1';
      return { ...variables, ...proxyExemption(env), [agentEnv.gateway]: origin };
    },
    async dismiss(name, finished) {
      notices.ended(name);
      await (await intake)?.dismiss(name);
      await (await loading)?.recorder.dismiss(name, finished);
    },
    cancel: (trace) => cancelled.add(trace),
    takeSpans,
    calls: {
      get open() {
        return open.size;
      },
      get begun() {
        return begun;
      },
    },
    stored: (isWanted) => Promise.all([...open].flatMap(([call, trace]) => (isWanted(trace) ? [call] : []))),
    changes,
    notices,
    async close() {
      server.close().closeAllConnections();
      for (const socket of sockets) socket.destroy();
      await Promise.all([(await loading)?.close(), ...open.keys()]);
    },
  };
}
