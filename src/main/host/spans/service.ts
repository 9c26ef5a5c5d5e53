import { implement } from '@orpc/server';
import { type NotedTurn, spansContract } from '../../../api/spans.ts';
import { anyOf, watch } from '../../../base/node/feed.ts';
import type { Deployment } from '../../../deployment/deployment.ts';
import type { Brief } from '../../../model/loom/briefs.ts';
import { isDrawn, type ProgramGraph, programGraph, spansOfCalls } from '../../../model/loom/program-graph.ts';
import { maskStrings } from '../../../store/loom/protect.ts';
import type { Agents } from '../agents/agents-service.ts';
import type { Core } from '../core.ts';
import { OutsideListener } from './listener.ts';

/** A graph is drawn from this many of a program's latest spans, or else from this many threads and entries of each. */
const DRAWN_SPANS = 5000;
const DRAWN_THREADS = 30;
const DRAWN_ENTRIES = 2000;

/** Takes spans from outside, and answers with what spans and calls show of a program. */
export async function startSpans(context: Core & { agents: Agents; deployment: Deployment }) {
  const { workspace, store, secrets, agents, deployment } = context;
  const { journal, activity } = await deployment.loom.open();
  const listener = new OutsideListener(workspace, deployment.gateway);
  // The agents of an earlier host ended with it.
  await Promise.all([listener.resume(), journal.cutSpans().catch(() => {})]);

  /** `known` has the briefs that an earlier call read, by thread, so that a feed reads each entry once. */
  async function graphOf(agent: string, known = new Map<string, Brief[]>()): Promise<ProgramGraph> {
    const { spans, links } = await store.spans.latest(agent, DRAWN_SPANS);
    const { rows } = await store.loom.find({ agent, limit: DRAWN_THREADS, running: [] });
    // Spans from before the switch went off must not hide what the program has done since.
    const latest = rows[0]?.thread;
    const isCurrent = spans.some(
      ({ running, endedAt = 0 }) => running || endedAt >= (latest?.startedAt ?? 0),
    );
    if (spans.some(isDrawn) && (isCurrent || links.some(({ threadId }) => threadId === latest?.id)))
      return maskStrings(programGraph('spans', spans, links), secrets);

    const calling = activity.snapshot().runs.map(({ entityId }) => entityId);
    for (const id of known.keys()) if (!rows.some(({ thread }) => thread.id === id)) known.delete(id);
    const threads = await Promise.all(
      rows.map(async ({ thread: { id } }) => {
        const read = known.get(id) ?? [];
        const briefs = read.concat(await store.loom.briefs(id, read.at(-1)?.id, DRAWN_ENTRIES - read.length));
        known.set(id, briefs);
        return briefs;
      }),
    );
    const since = agents.list().find(({ name }) => name === agent)?.run?.startedAt;
    const implied = spansOfCalls(threads.reverse(), calling, since);
    return maskStrings(programGraph('calls', implied.spans, implied.links), secrets);
  }

  async function turnsOf(id: string): Promise<NotedTurn[]> {
    const thread = await journal.threadOf(id);
    const [briefs, notes] = await Promise.all([
      store.loom.briefs(thread.id, undefined, -1),
      store.spans.ofThread(thread.id),
    ]);
    const turns = briefs.flatMap((brief) => {
      if (brief.kind !== 'utterance') return [];
      const { id, line, calls } = brief;
      return { id, line, calls, tools: {}, ...notes[id], speaker: notes[id]?.speaker ?? brief.speaker };
    });
    return maskStrings(turns, secrets);
  }

  const anyChange = anyOf(journal.changed.add, activity.changed.add, agents.onChange);

  const api = implement(spansContract);
  return {
    close: () => listener.close(),
    router: api.router({
      address: api.address.handler(() => listener.address()),
      open: api.open.handler(({ input }) => listener.open(input)),
      close: api.close.handler(() => listener.forget()),
      watchSenders: api.watchSenders.handler(({ signal }) =>
        watch(journal.changed.add, () => store.spans.senders(), { signal, everyMs: 2000 }),
      ),
      graph: api.graph.handler(({ input }) => graphOf(input.agent)),
      watchGraph: api.watchGraph.handler(({ input, signal }) => {
        const known = new Map<string, Brief[]>();
        return watch(anyChange, () => graphOf(input.agent, known), { signal, everyMs: 200 });
      }),
      turns: api.turns.handler(({ input }) => turnsOf(input.id)),
    }),
  };
}
