import { Listeners } from '../../base/node/feed.ts';
import type { Channel } from '../../link/channel.ts';
import type { LoomContext } from '../../main/host/loom/context.ts';
import {
  approvalRequest,
  cancelRequest,
  cantripReport,
  liveReport,
  loomAppend,
  loomList,
  loomPath,
  loomReward,
  loomRewards,
} from '../../model/engine/runs.ts';
import { type Env, type Provider, providerRequest } from '../../model/llm/providers.ts';
import type { Entry } from '../../model/loom/entries.ts';
import type { Runner } from './activity.ts';

/** A process that may run the engine, as the host sees it. */
export interface EngineLink extends Runner {
  channel: Channel;
  /** The names of the cantrips that it has made. */
  cantrips: Set<string>;
  onCantrip: Listeners['add'];
  /** Answers its every request for a provider, in place of the settings. */
  provider?: Provider;
}

/** Keeps the loom for one process, and follows its runs. */
export function serveEngine(context: LoomContext, channel: Channel, agent: string, env: Env): EngineLink {
  const { store, journal, activity, providers } = context;
  const announced = new Listeners();
  const link: EngineLink = {
    agent,
    channel,
    cantrips: new Set(),
    onCantrip: announced.add,
    cancel: (entityId) => channel.call(cancelRequest, entityId),
  };
  let closed = false;

  async function follow({ kind, entityId }: Entry): Promise<void> {
    if (kind === 'utterance') activity.dropDraft(entityId);
    if (kind === 'end') activity.finish(entityId);
    if (kind !== 'intent') return;
    const place = await store.loom.entity(entityId);
    if (place && !closed) activity.begin({ ...place, entityId }, link);
  }

  channel.handle(loomAppend, async (entries) => {
    await journal.append(entries);
    for (const entry of entries) await follow(entry);
  });
  channel.handle(loomPath, async (id) => journal.unmask(await store.loom.path(id), agent));
  channel.handle(loomList, async (query) => journal.unmask(await store.loom.list(query), agent));
  channel.handle(loomReward, ({ turnId, reward }) => journal.mark(turnId, { reward }));
  channel.handle(loomRewards, (ids) => store.loom.rewards(ids));
  channel.handle(liveReport, (event) => activity.hear(event));
  channel.handle(approvalRequest, (request) => activity.ask(request, agent));
  channel.handle(providerRequest, (choice) => link.provider ?? providers.resolve(choice, env));
  channel.handle(cantripReport, (name) => {
    link.cantrips.add(name);
    announced.emit();
  });
  void channel.closed.then(() => {
    closed = true;
    for (const { entityId } of activity.runsOf(link)) activity.finish(entityId);
  });
  return link;
}
