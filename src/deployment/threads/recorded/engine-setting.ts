// The engine can go on from a plain conversation that the gateway recorded, with gates and wards of its own.

import { wholeCalls } from '../../../gateway/forks/history.ts';
import type { ModelChoice, Provider } from '../../../model/llm/providers.ts';
import type { Deployment } from '../../deployment.ts';
import { environmentBehind, providerBehind } from './destination.ts';
import { cannotFork } from './point.ts';

/** What a run takes over from the recorded call that it follows. */
export interface RecordedSetting {
  /** That call's own, which may not be the one that its thread began with. */
  system?: string;
  /** Left out when the user has named one. */
  provider?: Provider;
}

/**
 * The setting for a run that goes on from the entry `from`; empty when no recorded call leads there. `elsewhere`
 * says that the user has given an address of their own.
 */
export async function recordedSetting(
  deployment: Deployment,
  from: string,
  choice: ModelChoice | undefined,
  elsewhere: boolean,
): Promise<RecordedSetting> {
  const { store } = await deployment.loom.open();
  const path = await store.loom.path(from);
  const [root, last] = [path[0], path.at(-1)];
  const identity = path.findLast((entry) => entry.kind === 'identity');
  if (root?.kind !== 'identity' || !root.recorded || !identity?.spec) return {};
  // An intent is asked again as the turn that answered it was.
  if (last?.kind === 'intent')
    path.push(...(await store.loom.list({ entityId: last.entityId, after: from, limit: 1 })));

  const { agent = '' } = root;
  const call = [...wholeCalls(path)].at(-1);
  if (!call || call.request.tools.length > 0)
    throw cannotFork(
      `This turn had tools, which only ${agent}'s own code can run.`,
      'Fork it without the flags of a cast.',
    );
  const system = identity.recorded ? (call.request.system ?? '') : undefined;
  const { provider: named, model } = choice ?? identity.spec.model ?? {};
  if (elsewhere || named) return { system };
  const env = await environmentBehind(deployment, agent, call.turn);
  return { system, provider: providerBehind(deployment, agent, env, call, model) };
}
