import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentInfo } from '../../../model/agents/agent.ts';
import { newId } from '../../../model/asking/asker.ts';
import { placeExample } from '../../../workspace/agents/templates.ts';
import { placeExampleEvaluation } from '../../../workspace/example-evaluation.ts';
import type { Instance } from '../../supervisor/instance.ts';
import type { AgentsContext } from './context.ts';

/** These follow the desk's three agents. They have flows and no model. */
const flowExamples = ['Turnstile', 'Door', 'Seller', 'Buyer'];

const deskGroup = 'Lamp shop';

/** The model is asked only this once, since it may be a real one. It needs no approval. */
const ticket = 'When will my lamp arrive?';
const visit = [{ op: 'coin', value: 1 }, { op: 'coin', value: 2 }, { op: 'push' }];
const order = { op: 'buy' };
/** The script lasts about two minutes, which leaves time to look at each view. */
const script = Array.from({ length: 6 }, () => [order, ...visit, ...visit]).flat();
const pauseMs = 2500;

/** Starts a few of the examples, adding any that the workspace lacks, and sends them scripted messages. */
export function demo({
  supervisor,
  traffic,
  workspace,
  grants,
  savedGroups,
}: AgentsContext): () => Promise<AgentInfo[]> {
  let playing: AbortController | undefined;

  async function findOrAdd(example: string, peers?: Record<string, string>): Promise<string> {
    const { name, added } = await placeExample(workspace, example, peers);
    if (added) grants.revokeFrom(name);
    return name;
  }

  async function play(instances: Instance[], signal: AbortSignal): Promise<void> {
    const runs = instances.map((instance) => instance.run);
    const ask = { kind: 'conclave.ask', id: newId(), from: 'Demo', to: instances[0]?.name, payload: ticket };
    for (const line of [ask, ...script]) {
      // Once the user has stopped these agents, no more messages are sent.
      if (!instances.some((instance, at) => instance.run && instance.run === runs[at])) return;
      await traffic.send(JSON.stringify(line), 'Demo');
      await sleep(pauseMs, undefined, { signal });
    }
  }

  return async () => {
    traffic.endpoint();
    const peers = { Triage: await findOrAdd('Triage'), Billing: await findOrAdd('Billing') };
    const desk = await findOrAdd('Desk', peers);
    placeExampleEvaluation(workspace, peers.Triage);
    // An evaluation of the desk needs a group, to start those that the desk asks.
    if (!savedGroups.list().some(({ name, members }) => name === deskGroup || members.includes(desk)))
      savedGroups.save({ name: deskGroup, members: [peers.Triage, peers.Billing, desk] });
    const others = await Promise.all(flowExamples.map((example) => findOrAdd(example)));
    const instances = supervisor.current([desk, peers.Triage, peers.Billing, ...others]);
    for (const instance of instances) instance.start();
    const started = await Promise.all(instances.map((instance) => instance.settled()));

    playing?.abort();
    playing = new AbortController();
    const signal = AbortSignal.any([playing.signal, supervisor.closing]);
    play(instances, signal).catch((error) => signal.aborted || console.error(error));
    return started;
  };
}
