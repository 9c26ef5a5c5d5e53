import { ConclaveError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { ActionSchema, type GeneShape, isReactive, type StrandShape } from '../../model/agents/shape.ts';
import { listTriggers } from '../../protocol/triggers.ts';

type SenderShape = Extract<GeneShape, { kind: 'sender' }>;

/** Throws for a sender whose options contradict each other, or need a flow that is off. */
export function checkSender(sender: SenderShape, flow: boolean): void {
  const { id, source, every, useData } = sender;
  const refuse = (problem: string, hint: string) =>
    new ConclaveError('bad_sender', `The sender "${id}" ${problem}.`, { where: source, hint });

  const action = sender.onActions?.find((name) => !ActionSchema.options.includes(name));
  if (action !== undefined) throw refuse(`waits for the action "${action}"`, 'Use "move", "stay" or "test".');
  if (isReactive(sender) && !flow) {
    throw refuse(
      'waits for events, and without a flow there are none',
      'Turn the flow on, or remove its filters.',
    );
  }
  if (useData && !isReactive(sender)) {
    throw refuse('uses event data, but waits for no event', 'Give it onActions or onTriggers.');
  }
  if (!useData && (sender.dataMode !== undefined || sender.whenData !== undefined)) {
    throw refuse('has dataMode or whenData, but takes no data', 'Add useData: true.');
  }
  if (sender.dataMode !== undefined && sender.dataMode !== 'live' && sender.dataMode !== 'snapshot') {
    throw refuse(`has the dataMode "${sender.dataMode}"`, 'Use "live" or "snapshot".');
  }
  if (every !== undefined && !(Number.isFinite(every) && every > 0)) {
    throw refuse(`runs every ${JSON.stringify(every)} seconds`, 'Give every a number above 0.');
  }
  if (every === undefined && sender.runWhile !== undefined) {
    throw refuse('has runWhile, but is not timed', 'Add every, in seconds.');
  }
}

/** Makes a function that throws for a name that is not among `triggers`. With none declared, any will do. */
export function triggerCheck(triggers: StrandShape['triggers']): (name: string) => void {
  const known = new Set(listTriggers(triggers).map((trigger) => trigger.name));
  return (name) => {
    if (!triggers || known.has(name)) return;
    throw new ConclaveError('unknown_trigger', `There is no trigger "${name}".`, {
      hint: didYouMean(String(name), [...known]) ?? "Add it to the flow's triggers.",
    });
  };
}
