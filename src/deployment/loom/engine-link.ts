import { Listeners } from '../../base/node/feed.ts';
import type { Channel } from '../../link/channel.ts';
import { type ApprovalQuestion, approvalRequest, approvalWithdrawal } from '../../model/approvals.ts';
import {
  cancelRequest,
  cantripReport,
  liveReport,
  loomAppend,
  loomList,
  loomPath,
  loomReward,
  loomRewards,
  lostRunsReport,
} from '../../model/engine/runs.ts';
import { type ModelChoice, type Provider, providerRequest } from '../../model/llm/providers.ts';
import type { Entry } from '../../model/loom/entries.ts';
import type { Topic } from '../../model/topic.ts';
import type { Runner } from './activity.ts';
import type { DeploymentLoom, OpenLoom } from './loom.ts';

/** A process that may run the engine, as the host sees it. */
export interface EngineLink extends Runner {
  channel: Channel;
  /** The names of the cantrips that it has made. */
  cantrips: Set<string>;
  onCantrip: Listeners['add'];
  /** Answers its every request for a provider, in place of the settings. */
  provider?: Provider;
}

export interface EngineServices {
  /** Empty for a cast, which is no agent's. */
  agent: string;
  /** A digest of the agent's source, which each entity that it begins is marked with. */
  code?: string;
  loom: DeploymentLoom;
  provider(choice: ModelChoice & { strand?: string }): Provider | null;
  /** Left out, a question waits for the user in the loom's activity. */
  approve?(question: ApprovalQuestion, agent: string): boolean | Promise<boolean>;
}

/** Keeps the loom for one process, and follows its runs. */
export function serveEngine(
  channel: Channel,
  { agent, code, loom, provider, approve }: EngineServices,
): EngineLink {
  const { activity } = loom;
  const announced = new Listeners();
  const link: EngineLink = {
    agent,
    channel,
    cantrips: new Set(),
    onCantrip: announced.add,
    cancel: (entityId) => channel.call(cancelRequest, entityId),
  };
  let closed = false;

  async function follow({ store }: OpenLoom, entry: Entry): Promise<void> {
    const { kind, entityId } = entry;
    if (kind === 'utterance') activity.dropDraft(entityId);
    if (kind === 'end') activity.finish(entityId);
    if (kind !== 'intent') return;
    const place = await store.loom.entity(entityId);
    if (place && !closed) activity.begin({ ...place, entityId, traceId: entry.traceId }, link);
  }

  async function withCode({ store }: OpenLoom, entry: Entry): Promise<Entry> {
    if (entry.kind !== 'identity' || code === undefined) return entry;
    const before =
      entry.origin.type === 'fork' && entry.parentId ? await store.loom.path(entry.parentId) : [];
    const earlier = before.findLast((each) => each.kind === 'identity')?.code ?? code;
    return { ...entry, code, codeChanged: earlier === code ? undefined : true };
  }

  function handleStored<Body, Reply>(
    topic: Topic<Body, Reply>,
    handler: (open: OpenLoom, body: Body) => Promise<Reply>,
  ) {
    channel.handle(topic, async (body) => handler(await loom.open(), body));
  }

  handleStored(loomAppend, async (open, entries) => {
    await open.journal.append(await Promise.all(entries.map((entry) => withCode(open, entry))));
    for (const entry of entries) await follow(open, entry);
  });
  handleStored(loomPath, async ({ store, journal }, id) => journal.unmask(await store.loom.path(id), agent));
  handleStored(loomList, async ({ store, journal }, query) =>
    journal.unmask(await store.loom.list(query), agent),
  );
  handleStored(loomReward, ({ journal }, { turnId, reward }) => journal.mark(turnId, { reward }));
  handleStored(loomRewards, ({ store }, ids) => store.loom.rewards(ids));
  channel.handle(liveReport, (event) => activity.hear(event));
  channel.handle(lostRunsReport, (entityIds) => {
    for (const entityId of entityIds) activity.finish(entityId);
  });
  channel.handle(approvalRequest, (question) => approve?.(question, agent) ?? activity.ask(question, link));
  channel.handle(approvalWithdrawal, (callId) =>
    activity.approvals.withdraw(({ call }, asker) => asker === link && call.id === callId),
  );
  channel.handle(providerRequest, (choice) => link.provider ?? provider(choice));
  channel.handle(cantripReport, (name) => {
    link.cantrips.add(name);
    announced.emit();
  });
  void channel.closed.then(() => {
    closed = true;
    activity.approvals.withdraw((_, asker) => asker === link);
    for (const { entityId } of activity.runsOf(link)) activity.finish(entityId);
  });
  return link;
}
