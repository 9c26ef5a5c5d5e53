import { ConclaveError, errorInfo } from '../../base/errors.ts';
import type { Channel } from '../../link/channel.ts';
import { reportLive } from '../../link/live-events.ts';
import { errorReport } from '../../model/agents/reports.ts';
import { approvalRequest } from '../../model/approvals.ts';
import { type CallUsage, callBeginRequest, callEndRequest, promptOnly } from '../../model/budget/calls.ts';
import {
  cancelRequest,
  cantripReport,
  forkEventReport,
  forkRequest,
  forkResultReport,
  liveReport,
  loomAppend,
  loomList,
  loomPath,
  loomReward,
  loomRewards,
  lostRunsReport,
  resumeRequest,
} from '../../model/engine/runs.ts';
import { providerRequest } from '../../model/llm/providers.ts';
import type { Entry } from '../../model/loom/entries.ts';
import { replayRequest } from '../../model/loom/recording.ts';
import type { Topic } from '../../model/topic.ts';

const callsToHost: Topic<unknown, unknown>[] = [
  loomPath,
  loomList,
  loomReward,
  loomRewards,
  providerRequest,
  approvalRequest,
  replayRequest,
];

const notesToHost: Topic<unknown>[] = [cantripReport, forkEventReport, forkResultReport, errorReport];

export interface LinkedStrand {
  name: string;
  /** Settles once its source has reached `run()`, or has ended. */
  loaded: Promise<unknown>;
}

/** The links to the strands' processes that are alive. `running` holds the entities that are running there. */
const strands = new Map<Channel, LinkedStrand & { running: Set<string> }>();

/** Lets the engine in a strand's process use the agent's one link to its host, in both directions. */
export function shareLink(host: Channel, strand: Channel, { name, loaded }: LinkedStrand): void {
  const running = new Set<string>();
  strands.set(strand, { name, loaded, running });

  for (const topic of callsToHost) strand.handle(topic, (body) => host.call(topic, body));
  strand.handle(loomAppend, (entries) => {
    for (const { kind, entityId } of entries) {
      if (kind === 'intent') running.add(entityId);
      if (kind === 'end') running.delete(entityId);
    }
    return host.call(
      loomAppend,
      entries.map((entry) => (entry.kind === 'identity' ? { ...entry, strand: name } : entry)),
    );
  });
  shareBudget(host, strand);
  strand.handle(liveReport, (event) => reportLive(host, event));
  for (const topic of notesToHost) strand.handle(topic, (body) => host.notify(topic, body));
  void strand.closed.then(() => {
    strands.delete(strand);
    if (running.size > 0) host.notify(lostRunsReport, [...running]);
  });

  // A live agent in this process may have cantrips too, whose engine handles these topics.
  host.intercept(cancelRequest, async (entityId, own) => {
    const [owner] = [...strands].find(([, each]) => each.running.has(entityId)) ?? [];
    return owner ? owner.call(cancelRequest, entityId) : (own?.(entityId) ?? false);
  });
  host.intercept(forkRequest, async (request, own) =>
    askOwner(await host.call(loomPath, request.from), forkRequest, request, own),
  );
  host.intercept(resumeRequest, async (request, own) =>
    askOwner(
      await host.call(loomList, { entityId: request.entityId, limit: 1 }),
      resumeRequest,
      request,
      own,
    ),
  );
}

/** The host ends the model calls of a link that closes, but the agent's link outlives a strand's. */
function shareBudget(host: Channel, strand: Channel): void {
  const open = new Map<string, CallUsage>();
  strand.handle(callBeginRequest, async (request) => {
    open.set(request.id, promptOnly(request.call));
    await host.call(callBeginRequest, request);
  });
  strand.handle(callEndRequest, (request) => {
    open.delete(request.id);
    return host.call(callEndRequest, request);
  });
  void strand.closed.then(() => {
    for (const [id, used] of open) host.notify(callEndRequest, { id, used });
  });
}

/** Passes a request to the strand that made `thread`. If that is not known, each process is tried in turn. */
async function askOwner<Body>(
  thread: Entry[],
  topic: Topic<Body, string>,
  request: Body,
  own: ((request: Body) => string | Promise<string>) | undefined,
): Promise<string> {
  const recorded = thread.findLast((entry) => entry.kind === 'identity')?.strand;
  const owners = [...strands].filter(([, { name }]) => recorded === undefined || name === recorded);
  const attempts = owners.flatMap(([channel, { loaded }]) => {
    const ask = () => channel.call(topic, request);
    // The host asks once any strand has a cantrip of that name, which may be before this one has made its own.
    return [ask, () => loaded.then(ask)];
  });
  if (own && recorded === undefined) attempts.unshift(async () => own(request));
  for (const attempt of attempts) {
    try {
      return await attempt();
    } catch (error) {
      if (!['cantrip_missing', 'unknown_topic'].includes(errorInfo(error).code)) throw error;
    }
  }
  const owner = recorded === undefined ? 'The agent' : `The strand ${recorded}`;
  throw new ConclaveError('cantrip_missing', `${owner} no longer has this thread's cantrip.`, {
    hint: 'Make it when the agent loads, under the name that it had.',
  });
}
