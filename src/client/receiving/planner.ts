import { propose } from '../../protocol/flow.ts';
import type { StrandPlan } from '../runtime/strand-plan.ts';
import { sendersFor } from '../senders/listeners.ts';
import type { CallPlanner, Gene, PlannedCall, Realm, ReceiverOutcome } from '../strand.ts';
import { newStates, selectReceivers, statesOf } from './pipeline.ts';

/** A planner for batches in `realm`. Undefined when a message would have to leave it before its senders. */
export function plannerFor(plan: StrandPlan, realm: Realm): CallPlanner | undefined {
  const { receiveHooks: hooks, upload, download, groups } = plan;
  const genes = [...hooks, upload, download, ...groups.flat().map(({ gene }) => gene)];
  if (genes.some((gene) => gene && gene.realm !== realm)) return undefined;
  return { hooks, upload, callsAfter: (uploaded, outcomes) => planCalls(plan, realm, uploaded, outcomes) };
}

/** Predicts the calls of `Pipeline.handle` and `Senders.dispatch`, from the same rules. */
function planCalls(
  plan: StrandPlan,
  realm: Realm,
  uploaded: unknown,
  outcomes: ReceiverOutcome[][],
): PlannedCall[] {
  const states = statesOf(plan, uploaded);
  const groups = selectReceivers(plan, states);
  const finished = outcomes.map((results, at) => {
    const activations = groups[at] ?? [];
    const events = results.map((outcome) => (outcome.type === 'event' ? outcome : undefined));
    const actions = events.map((event) => event?.action);
    return {
      proposals: propose(states, activations, actions),
      events: activations.flatMap((activation, index) => {
        const event = events[index];
        return event ? [{ ...activation, ...event }] : [];
      }),
    };
  });

  const calls: PlannedCall[] = [];
  const { download, upload, sendHooks: hooks } = plan;
  const latest = finished.at(-1);
  if (download && latest) calls.push({ type: 'download', gene: download, proposals: latest.proposals });
  const next = groups[finished.length];
  if (next) return [...calls, { type: 'receive', receivers: next.map(({ receiver }) => receiver.gene) }];
  if (!plan.flow) return calls;

  if (download && upload && finished.some(({ proposals }) => newStates(proposals, states).length > 0))
    calls.push({ type: 'readBack' });
  const events = finished.flatMap((group) => group.events);
  for (const { sender, event } of sendersFor(plan.senders, events)) {
    const { gene } = sender;
    if (!isCalledAtOnce(gene) || [gene, ...hooks].some((each) => each.realm !== realm))
      return [...calls, { type: 'halt' }];
    calls.push({ type: 'emit', sender: gene, event: events.indexOf(event), hooks });
  }
  return calls;
}

/** Whether an event leads straight to a call, with no clock, copy or guard between. */
function isCalledAtOnce({ shape }: Gene<'sender'>): boolean {
  return shape.every === undefined && shape.dataMode !== 'snapshot' && shape.whenData === undefined;
}
