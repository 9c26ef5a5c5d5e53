import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentInfo } from '../../../model/agents/agent.ts';
import { placeExample } from '../../../workspace/agents/templates.ts';
import type { Instance } from '../../supervisor/instance.ts';
import type { AgentsContext } from './context.ts';

const examples = ['Door', 'Turnstile', 'Oracle', 'Seller', 'Buyer'];

const question = { op: 'ask', text: 'What is 6 times 7?' };
const visit = [{ op: 'coin', value: 1 }, { op: 'coin', value: 2 }, { op: 'push' }];
const order = { op: 'buy' };
/** The script lasts about two minutes, which leaves time to look at each view. It asks the model only once. */
const script = [question, ...Array.from({ length: 6 }, () => [order, ...visit, ...visit]).flat()];
const pauseMs = 2500;

/** Starts a few of the examples, adding any that the workspace lacks, and sends them scripted messages. */
export function demo({ supervisor, traffic, workspace, grants }: AgentsContext): () => Promise<AgentInfo[]> {
  let playing: AbortController | undefined;

  async function findOrAdd(example: string): Promise<string> {
    const { name, added } = await placeExample(workspace, example);
    if (added) grants.revokeFrom(name);
    return name;
  }

  async function play(instances: Instance[], signal: AbortSignal): Promise<void> {
    const runs = instances.map((instance) => instance.run);
    for (const line of script) {
      // Once the user has stopped these agents, no more messages are sent.
      if (!instances.some((instance, at) => instance.run && instance.run === runs[at])) return;
      await traffic.send(JSON.stringify(line), 'Demo');
      await sleep(pauseMs, undefined, { signal });
    }
  }

  return async () => {
    traffic.endpoint();
    const instances = supervisor.current(await Promise.all(examples.map(findOrAdd)));
    for (const instance of instances) instance.start();
    const started = await Promise.all(instances.map((instance) => instance.settled()));

    playing?.abort();
    playing = new AbortController();
    const signal = AbortSignal.any([playing.signal, supervisor.closing]);
    play(instances, signal).catch((error) => signal.aborted || console.error(error));
    return started;
  };
}
