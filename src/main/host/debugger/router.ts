import { implement } from '@orpc/server';
import { debuggerContract } from '../../../api/debugger.ts';
import { ConclaveError } from '../../../base/errors.ts';
import { mapStrings } from '../../../base/map-strings.ts';
import { anyOf, watch } from '../../../base/node/feed.ts';
import { isPlainProgram } from '../../../model/agents/agent.ts';
import type { AgentShape } from '../../../model/agents/shape.ts';
import { type AgentBreakpoint, type FlowActivity, noActivity } from '../../../model/debugger/activity.ts';
import { compileFilter } from '../../../model/messages/filter.ts';
import { Removals } from '../../../workspace/agents/removals.ts';
import type { DebuggerContext } from './context.ts';
import type { Probes } from './probes.ts';
import { readTrail } from './trail.ts';

export function debuggerRouter(context: DebuggerContext, probes: Probes) {
  const { agents, store, secrets } = context;
  const api = implement(debuggerContract);
  const nameOf = (agent: string) => agents.get(agent).name;
  const inspect = () => import('../../../dna/read/shape.ts');

  const removals = new Removals(context.settings);
  /** A live view shows only this agent's own traces. A view of the past includes an earlier agent of the same name. */
  const ownSince = (agent: string, at?: number) => (at === undefined ? removals.last(agent) : undefined);

  async function shapeOf(agent: string, run?: number): Promise<AgentShape> {
    const { name, folder, kind } = agents.get(agent);
    const known = run === undefined ? probes.get(name)?.shape : await store.traces.shapeOf(run);
    if (known) return known;
    if (!isPlainProgram(kind)) return mapStrings((await inspect()).readAgentShape(folder), secrets.mask);
    throw new ConclaveError('no_genes', `${name} runs as a command, so its handlers cannot be seen.`, {
      hint: 'Its messages are still in the log and the network view.',
    });
  }

  async function activityOf(agent: string, at?: number, key?: string): Promise<FlowActivity> {
    const probe = probes.get(agent);
    if (probe && at === undefined) return probe.activity.snapshot(Date.now(), key);
    await probe?.flush();
    return (await store.traces.activity(agent, at, key, ownSince(agent, at))) ?? noActivity;
  }

  function changeBreakpoints(change: (breakpoints: AgentBreakpoint[]) => AgentBreakpoint[]): void {
    probes.settings.update((settings) => ({ ...settings, breakpoints: change(settings.breakpoints) }));
  }

  return api.router({
    shape: api.shape.handler(({ input }) => shapeOf(input.agent, input.run)),
    source: api.source.handler(async ({ input: { agent, strand, gene } }) => {
      const source = (await inspect()).readGeneSource(agents.get(agent).folder, strand, gene);
      return source && { ...source, text: secrets.mask(source.text) };
    }),
    activity: api.activity.handler(({ input }) => activityOf(nameOf(input.agent), input.at, input.key)),
    watchActivity: api.watchActivity.handler(({ input, signal }) => {
      const name = nameOf(input.agent);
      const subscribe = (wake: () => void) => probes.changed.add((agent) => agent === name && wake());
      return watch(subscribe, () => activityOf(name, undefined, input.key), { signal, everyMs: 80 });
    }),
    calls: api.calls.handler(({ input }) => {
      const name = nameOf(input.agent);
      return store.traces.calls(name, input, input.at, ownSince(name, input.at));
    }),
    network: api.network.handler(({ input }) => store.traces.network(input.at ?? Date.now())),
    timeline: api.timeline.handler(({ input }) => store.traces.timeline(input.reach)),

    trail: api.trail.handler(({ input }) => readTrail(context, probes, input.id)),
    watchTrail: api.watchTrail.handler(async function* ({ input, signal }) {
      const subscribe = anyOf(probes.changed.add, (wake) => context.traffic.onStored(wake));
      let sent = '';
      for await (const trail of watch(subscribe, () => readTrail(context, probes, input.id), {
        signal,
        everyMs: 200,
      })) {
        const text = JSON.stringify(trail);
        if (text !== sent) yield trail;
        sent = text;
      }
    }),
    messageOfTrace: api.messageOfTrace.handler(async ({ input }) => {
      await probes.flush();
      const messageId = await store.traces.messageOfTrace(input.traceId);
      return messageId === undefined ? null : { messageId };
    }),

    status: api.status.handler(() => probes.status()),
    watch: api.watch.handler(({ signal }) =>
      watch(probes.changed.add, () => probes.status(), { signal, everyMs: 100 }),
    ),
    setTracing: api.setTracing.handler(({ input }) =>
      probes.settings.update((settings) => ({ ...settings, ...input })),
    ),
    setBreakpoint: api.setBreakpoint.handler(({ input }) => {
      // A filter that cannot be read is refused here, where the user can mend it.
      if (input.type === 'message') compileFilter(input.filter);
      const breakpoint = { ...input, agent: nameOf(input.agent) };
      changeBreakpoints((all) => [...new Map([...all, breakpoint].map((each) => [each.id, each])).values()]);
    }),
    removeBreakpoints: api.removeBreakpoints.handler(({ input: { ids } }) =>
      changeBreakpoints((all) => all.filter(({ id }) => ids && !ids.includes(id))),
    ),
    command: api.command.handler(({ input: { agent, command } }) => {
      const { name, kind } = agents.get(agent);
      const probe = probes.get(name);
      if (probe) return probe.command(command);
      throw isPlainProgram(kind)
        ? new ConclaveError('no_genes', `${name} runs as a command, so it cannot be paused.`, {
            hint: 'Hold its messages with a rule at the relay instead.',
          })
        : new ConclaveError('not_running', `${name} is not running.`, { hint: 'Start it first.' });
    }),

    scenario: {
      preview: api.scenario.preview.handler(async ({ input }) => {
        const { previewStretch, readStretch } = await import('../../../evaluation/scenario/stretch.ts');
        await context.traffic.flush();
        return previewStretch(context.store, await readStretch(context.store, context.workspace, input));
      }),
      save: api.scenario.save.handler(async ({ input, signal }) => {
        const { saveScenario } = await import('../../../evaluation/scenario/save.ts');
        await Promise.all([context.traffic.flush(), probes.flush()]);
        return context.jobs.run(
          (options) => saveScenario(input, { ...options, store: context.store }),
          signal,
        );
      }),
    },
  });
}
