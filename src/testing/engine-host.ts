import { memoryStore } from '../engine/loom/memory.ts';
import type { Channel } from '../link/channel.ts';
import {
  approvalRequest,
  loomAppend,
  loomList,
  loomPath,
  loomReward,
  loomRewards,
} from '../model/engine/runs.ts';
import { type Env, providerFromEnvironment, providerRequest } from '../model/llm/providers.ts';

/** Stands in for the app to an agent's engine: a loom in memory, the model that `env` names, and no consent. */
export function hostEngine(channel: Channel, env: Env): void {
  const store = memoryStore();
  channel.handle(loomAppend, store.append);
  channel.handle(loomPath, store.path);
  channel.handle(loomList, store.list);
  channel.handle(loomReward, ({ turnId, reward }) => store.reward(turnId, reward));
  channel.handle(loomRewards, store.rewards);
  channel.handle(providerRequest, (choice) => providerFromEnvironment(env, choice));
  channel.handle(approvalRequest, () => false);
}
