import { ConclaveError } from '../../../base/errors.ts';
import { isActive } from '../../../model/agents/agent.ts';
import type { ArrowStyle, GeneShape } from '../../../model/agents/shape.ts';
import { readAsking } from '../../../model/asking/wire.ts';
import { actors } from '../../../model/debugger/activity.ts';
import type { Absence, StrandTrail, Trail, TrailStep } from '../../../model/debugger/trail.ts';
import type { CausedTurn } from '../../../model/loom/threads.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import { accepts, parseNode, parseRoute } from '../../../protocol/index.ts';
import type { StoredRun, StoredTrace } from '../../../store/traces/index.ts';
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

/** Adds what the agent need not report: each gene's route and place, the receivers passed over, and the turns. */
function explainSteps(
  { steps, shape, strand }: Pick<StoredTrace, 'steps' | 'shape' | 'strand'>,
  turns: CausedTurn[],
): TrailStep[] {
  const { genes = [], styles = [] } = shape.strands.find(({ name }) => name === strand) ?? {};
  const explained: TrailStep[] = [...steps];
  const lastDecision = steps.findLastIndex(({ type }) => type === 'receiver' || type === 'unhandled');

  const upload = steps.find((step) => step.type === 'state');
  const states = upload?.states.flatMap(({ nodes }) => nodes) ?? [];
  const closed = upload && lastDecision !== -1 ? genes.filter((gene) => isClosed(gene, styles, states)) : [];
  explained.splice(lastDecision + 1, 0, ...closed.map(({ id }) => ({ type: 'closed' as const, gene: id })));

  // A turn ran inside a receiver or a sender, so it is listed before whatever returned or was sent after it.
  for (const turn of turns) {
    const before = explained.findIndex(
      (step) =>
        (step.type === 'receiver' && (step.at ?? 0) > turn.at) ||
        (step.type === 'sent' && step.at >= turn.at),
    );
    explained.splice(before === -1 ? explained.length : before, 0, { type: 'turn', ...turn });
  }
  return explained.map((step) => {
    const gene = 'gene' in step ? genes.find(({ id }) => id === step.gene) : undefined;
    return gene ? { ...step, source: gene.source, route: 'route' in gene ? gene.route : undefined } : step;
  });
}

function isClosed(gene: GeneShape, styles: ArrowStyle[], states: string[]): boolean {
  if (gene.kind !== 'receiver') return false;
  try {
    const { isInitial, source } = parseRoute(gene.route, styles);
    return !isInitial && !source.some((gate) => states.some((state) => accepts(gate, parseNode(state))));
  } catch {
    // A route that cannot be parsed is never active.
    return true;
  }
}
