import type { ReceiverEvent } from '../receiving/pipeline.ts';
import type { PlannedSender } from '../runtime/strand-plan.ts';

type HeardEvent = Omit<ReceiverEvent, 'data'>;

/** Pairs senders with the events of one message that they are offered, in order. Without data, that is one each. */
export function sendersFor<Event extends HeardEvent>(
  senders: readonly PlannedSender[],
  events: readonly Event[],
): { sender: PlannedSender; event: Event }[] {
  const offers: { sender: PlannedSender; event: Event }[] = [];
  for (const sender of senders) {
    for (const event of events) {
      if (!hears(sender, event)) continue;
      const { useData } = sender.gene.shape;
      const isTaken = (offer: (typeof offers)[number]) =>
        offer.event.key === event.key && areTwins(offer.sender, sender);
      if (useData || !offers.some(isTaken)) offers.push({ sender, event });
      if (!useData) break;
    }
  }
  return offers;
}

function hears({ gene, hears }: PlannedSender, { receiver, action, trigger }: HeardEvent): boolean {
  const { onActions, onTriggers } = gene.shape;
  return (
    hears?.has(receiver) === true &&
    (onActions?.includes(action) ?? true) &&
    (onTriggers?.includes(trigger) ?? true)
  );
}

/** Summoner calls just one of several senders that share a name and a route, for each key. */
function areTwins(first: PlannedSender, second: PlannedSender): boolean {
  const { name } = first.gene.shape;
  return (
    name !== '' &&
    name === second.gene.shape.name &&
    first.routeKey === second.routeKey &&
    [first, second].every(({ gene }) => !gene.shape.every && !gene.shape.useData)
  );
}
