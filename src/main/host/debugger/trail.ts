import { ConclaveError } from '../../../base/errors.ts';
import { isActive } from '../../../model/agents/agent.ts';
import { readAsking } from '../../../model/asking/wire.ts';
import { actors } from '../../../model/debugger/activity.ts';
import type { Absence, StrandTrail, Trail } from '../../../model/debugger/trail.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import { explainSteps } from '../../../protocol/trail-steps.ts';
import type { StoredRun } from '../../../store/traces/index.ts';
import type { DebuggerContext } from './context.ts';
import type { Probes } from './probes.ts';

/** Puts together all that came of a message. With no `id`, of the last one that an agent acted or failed on. */
export async function readTrail(context: DebuggerContext, probes: Probes, id?: number): Promise<Trail> {
  const { store, traffic } = context;
  const waiting = await probes.waiting();
  await Promise.all([traffic.flush(), probes.flush()]);
  const { lastId } = await store.messages.history();
  const wanted = id ?? (await store.traces.lastHandled()) ?? lastId;
  const message = await store.messages.get(wanted);
  if (!message) {
    throw id === undefined
      ? new ConclaveError('no_messages', 'There is no message to trace yet.', {
          hint: 'Start an agent and send one.',
        })
      : new ConclaveError('unknown_message', `There is no message ${id}.`, {
          hint: '`conclave messages` lists them.',
        });
  }
  const [traces, causes, runs] = await Promise.all([
    store.traces.ofMessage(wanted),
    store.traces.causesOf(wanted),
    store.traces.runsBetween(message.at, message.at),
  ]);
  const strands = await Promise.all(
    traces.map(async (trace): Promise<StrandTrail> => {
      const { agent, strand, shape, id: traceId } = trace;
      return {
        agent,
        strand: shape.strands.length > 1 ? strand : undefined,
        strandName: strand,
        traceId,
        steps: explainSteps(trace, await store.loom.causedBy(traceId)),
        pausedAt: probes.get(agent)?.pause?.held.find((held) => held.trace === traceId)?.gene,
      };
    }),
  );
  // Agents that acted on the message are listed first.
  const idle = ({ steps, pausedAt }: StrandTrail) => Number(!pausedAt && actors(steps).length === 0);
  strands.sort((a, b) => idle(a) - idle(b));
  const absent =
    // An ask goes to one agent and a reply to the handler that waits for it, so no other has missed anything.
    message.dropped === undefined && !readAsking(message.content)
      ? absentFrom(context, probes, message, { runs, waiting, later: lastId - wanted })
      : [];
  return {
    message,
    causes,
    strands,
    absent: absent.filter(({ agent }) => !traces.some((trace) => trace.agent === agent)),
  };
}

/** `waiting` has each agent's backlog, and `later` is how many messages have followed this one. */
function absentFrom(
  { agents }: DebuggerContext,
  probes: Probes,
  message: RecordedMessage,
  { runs, waiting, later }: { runs: StoredRun[]; waiting: Map<string, number>; later: number },
): Trail['absent'] {
  const reasonOf = (run: StoredRun): Absence => {
    const probe = run.endedAt === null ? probes.get(run.agent) : undefined;
    if (message.at > (probe?.backlog.droppedAt ?? Infinity)) return 'offline';
    const behind = probe ? (waiting.get(run.agent) ?? 0) : 0;
    const wasTraced = message.at >= probes.tracedSince;
    // The message is waiting if it is within the agent's backlog, or if starting on it would have left a trace.
    const isWaiting = behind > later || (behind > 0 && wasTraced && run.untraced === 0);
    if (isWaiting) return probe?.pause ? 'waiting' : 'pending';
    return run.untraced > 0 && wasTraced ? 'sampled' : 'untraced';
  };
  const reasons = new Map<string, Absence>();
  for (const { name, kind, status, run } of agents.list()) {
    // A command agent has no link, so only its current run is known.
    const heard = kind === 'command' && isActive(status) && run !== undefined && run.startedAt <= message.at;
    reasons.set(name, heard ? 'untraced' : 'offline');
  }
  for (const run of runs) reasons.set(run.agent, reasonOf(run));
  reasons.delete(message.sender);
  return [...reasons].map(([agent, reason]) => ({ agent, reason }));
}
