import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import { agentEnv, TRACE_HEADER } from '../model/agents/reports.ts';
import { currentTrace } from './current-trace.ts';

/** A request of undici, which is behind `fetch`. Its headers are names and values in turn. */
interface UndiciRequest {
  origin: string | URL;
  headers: string[];
  addHeader(name: string, value: string): void;
}

let installed = false;

/**
 * Tags the requests that a handler makes to the model gateway with the trace of its message, so that the gateway
 * can link the turn to it. Each request is seen as it goes out, redirects too, and no HTTP code is loaded for it.
 */
export function tagGatewayRequests(): void {
  const gateway = process.env[agentEnv.gateway];
  if (installed || !gateway) return;
  installed = true;

  subscribe('http.client.request.created', (message) => {
    const { request } = message as { request: ClientRequest };
    if (request.headersSent) return;
    const trace = currentTrace.getStore();
    const isForGateway = `${request.protocol}//${request.getHeader('host')}` === gateway;
    if (trace && isForGateway) request.setHeader(TRACE_HEADER, trace);
  });

  subscribe('undici:request:create', (message) => {
    const { request } = message as { request: UndiciRequest };
    const at = request.headers.findIndex((name, index) => index % 2 === 0 && name === TRACE_HEADER);
    const trace = at === -1 ? currentTrace.getStore() : request.headers.splice(at, 2)[1];
    if (trace && new URL(request.origin).origin === gateway) request.addHeader(TRACE_HEADER, trace);
  });

  // A pool with a limit creates a queued request in the context of another, so `fetch` notes the trace at once.
  const { fetch } = globalThis;
  globalThis.fetch = (input, init) => {
    const request = input instanceof Request ? input : undefined;
    if (!String(request?.url ?? input).startsWith(`${gateway}/`)) return fetch(input, init);
    const headers = new Headers(init?.headers ?? request?.headers);
    headers.set(TRACE_HEADER, currentTrace.getStore() ?? '');
    return fetch(input, { ...init, headers });
  };
}
