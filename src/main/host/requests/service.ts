import { implement } from '@orpc/server';
import { requestsContract } from '../../../api/requests.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { anyOf, watch } from '../../../base/node/feed.ts';
import type { Deployment } from '../../../deployment/deployment.ts';
import { requestOf } from '../../../model/asking/wire.ts';
import { pagesOf } from '../../../model/messages/export.ts';
import { formatTerm } from '../../../model/messages/filter.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import { assembleRequest, briefOfRequest, isRunning } from '../../../model/requests/assemble.ts';
import { requestOfTrace } from '../../../model/requests/ids.ts';
import type { RequestBrief, RequestReport } from '../../../model/requests/request.ts';
import { maskStrings } from '../../../store/loom/protect.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import type { Traffic } from '../traffic/traffic-service.ts';

interface RequestsContext extends Core {
  traffic: Traffic;
  agents: Agents;
  deployment: Deployment;
  loom: { onChange(listener: () => void): () => void };
}

/** No more of one request's messages are read. */
const MOST_MESSAGES = 10_000;
/** How often a running request is read again, so that its bars grow. */
const TICK_MS = 1000;
/** How long the reading of a request that has ended waits for its last turns to be stored. */
const STORED_WITHIN_MS = 2000;

/** Reads what one outside ask caused out of the messages and the loom. It stores nothing of its own. */
export function startRequests(context: RequestsContext) {
  const { store, traffic, loom, secrets, deployment } = context;
  const since = Date.now();

  async function list(limit: number): Promise<RequestBrief[]> {
    await traffic.flush();
    const found = new Map<string, RequestBrief>();
    for await (const page of pagesOf(store.messages.page, { filter: 'kind:conclave.ask' })) {
      for (const brief of page.toReversed().flatMap((message) => briefOfRequest(message) ?? []))
        found.set(brief.id, brief);
      if (found.size >= limit) break;
    }
    return maskStrings([...found.values()].slice(0, limit), secrets);
  }

  async function messagesOf(id: string): Promise<RecordedMessage[]> {
    const filter = `${formatTerm('request', id)} -kind:conclave.text`;
    const messages: RecordedMessage[] = [];
    for await (const page of pagesOf(store.messages.page, { filter, from: 'oldest' })) {
      messages.push(...page.filter(({ content }) => requestOf(content) === id));
      if (messages.length >= MOST_MESSAGES) break;
    }
    return messages;
  }

  async function read(id: string): Promise<RequestReport> {
    await traffic.flush();
    const messages = await messagesOf(id);
    const known = { id, messages, since, now: Date.now() };
    const hasOpenCalls =
      !isRunning(known) &&
      !(await deployment.turnsStored((trace) => requestOfTrace(trace) === id, STORED_WITHIN_MS));
    const entries = await store.loom.ofRequest(id);
    const handled = new Map<string, number>();
    for (const traceId of new Set(entries.map((entry) => entry.traceId))) {
      const messageId = await store.traces.messageOfTrace(traceId);
      if (messageId !== undefined) handled.set(traceId, messageId);
    }
    const threads = [...new Set(entries.map(({ threadId }) => threadId))];
    const notes = Object.assign(
      {},
      ...(await Promise.all(threads.map((each) => store.spans.ofThread(each)))),
    );
    const report = assembleRequest({ ...known, entries, handled, notes });
    if (!report) {
      throw new ConclaveError('unknown_request', `Nothing is recorded of a request with the id "${id}".`, {
        hint: '`conclave requests` lists the latest. The oldest messages are removed once the history reaches its limit.',
      });
    }
    if (messages.length >= MOST_MESSAGES)
      report.gaps.push(`Only its first ${messages.length} messages were read.`);
    if (hasOpenCalls) report.gaps.push('A model call of it is still open, and is not counted yet.');
    report.gaps.push(...(await uncounted(context, report)));
    return maskStrings(report, secrets);
  }

  function follow(id: string, signal: AbortSignal | undefined) {
    let running = false;
    function onTick(changed: () => void) {
      const timer = setInterval(() => running && changed(), TICK_MS);
      return () => clearInterval(timer);
    }
    const subscribe = anyOf((changed) => traffic.onStored(changed), loom.onChange, onTick);
    async function readAgain() {
      const report = await read(id);
      running = report.status === 'running';
      return report;
    }
    return watch(subscribe, readAgain, { signal, everyMs: 400 });
  }

  const api = implement(requestsContract);
  return {
    router: api.router({
      list: api.list.handler(({ input }) => list(input.limit)),
      get: api.get.handler(({ input }) => read(input.id)),
      watch: api.watch.handler(({ input, signal }) => follow(input.id, signal)),
    }),
  };
}

/** Says whose model calls may be missing from a request's cost, and why. */
async function uncounted(
  { agents, providers, store }: RequestsContext,
  report: RequestReport,
): Promise<string[]> {
  const { steps, at, durationMs } = report;
  // An ask that failed, was stopped or still runs may have cost money too.
  const taken = steps.filter((step) => step.type === 'ask' && step.taken);
  const rows = agents.list();
  const untraced = await store.loom.untraced(
    report.agents.map(({ agent }) => agent),
    at,
    at + durationMs,
  );
  return report.agents.flatMap(({ agent, totals }) => {
    const row = rows.find(({ name }) => name.toLowerCase() === agent.toLowerCase());
    if (untraced.includes(agent))
      return `${agent} made model calls meanwhile that name no message, so they are not counted.`;
    if (row?.notRecorded)
      return `Not all of ${agent}'s model calls are recorded, so some may not be counted.`;
    if (totals.turns > 0 || !taken.some((step) => step.agent === agent)) return [];
    if (!row) return `${agent} is not an agent of this workspace, so what it spent is not known.`;
    return providers.records(row.agent)
      ? []
      : `Recording is off for ${agent}, so what it spent is not known.`;
  });
}
