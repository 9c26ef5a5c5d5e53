import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentInfo } from '../../../model/agents/agent.ts';
import { examplePath } from '../../../workspace/agents/examples.ts';
import { copyAgent } from '../../../workspace/agents/templates.ts';
import type { Instance } from '../../supervisor/instance.ts';
import type { Parts } from './parts.ts';

const cast = ['Door', 'Turnstile', 'Oracle', 'Seller', 'Buyer'];

const question = { op: 'ask', text: 'What is 6 times 7?' };
const visit = [{ op: 'coin', value: 1 }, { op: 'coin', value: 2 }, { op: 'push' }];
const order = { op: 'buy' };
/** About two minutes of visitors, which is time to look at each view. The model is asked only once. */
const script = [question, ...Array.from({ length: 6 }, () => [order, ...visit, ...visit]).flat()];
const pauseMs = 2500;

/** Starts a few of the examples, adding any that the workspace lacks, and plays their visitors. */
export function demo({ supervisor, traffic, workspace, grants }: Parts): () => Promise<AgentInfo[]> {
  let playing: AbortController | undefined;

  async function findOrAdd(name: string): Promise<Instance | undefined> {
    const example = examplePath(name);
    if (!supervisor.find(name) && existsSync(example)) {
      grants.revokeFrom(name);
      await copyAgent(workspace, example, name);
      supervisor.refresh();
    }
    return supervisor.find(name);
  }

  async function play(actors: Instance[], signal: AbortSignal): Promise<void> {
    const runs = actors.map((actor) => actor.run);
    for (const line of script) {
      // Once the user has stopped the cast, the relay is theirs again.
      if (!actors.some((actor, at) => actor.run && actor.run === runs[at])) return;
      await traffic.send(JSON.stringify(line));
      await sleep(pauseMs, undefined, { signal });
    }
  }

  return async () => {
    traffic.endpoint();
    supervisor.refresh();
    const found = await Promise.all(cast.map(findOrAdd));
    const actors = found.flatMap((actor) => (actor && actor.folder.untrusted === undefined ? actor : []));
    for (const actor of actors) actor.start();
    const started = await Promise.all(actors.map((actor) => actor.settled()));

    playing?.abort();
    playing = new AbortController();
    const signal = AbortSignal.any([playing.signal, supervisor.closing]);
    play(actors, signal).catch((error) => signal.aborted || console.error(error));
    return started;
  };
}
