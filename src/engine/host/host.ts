import type { Channel } from '../../link/channel.ts';
import { hostLink } from '../../link/host-link.ts';
import { reportLive } from '../../link/live-events.ts';
import { askOnTerminal } from '../../link/terminal-approval.ts';
import { agentEnv } from '../../model/agents/reports.ts';
import { approvalRequest } from '../../model/approvals.ts';
import { loomAppend, loomList, loomPath, loomReward, loomRewards } from '../../model/engine/runs.ts';
import { providerRequest } from '../../model/llm/providers.ts';
import type { EngineHost } from '../config/blueprint.ts';

export function hostOver(link: Channel): EngineHost {
  return {
    agent: process.env[agentEnv.agent],
    store: {
      append: (entries) => link.call(loomAppend, entries),
      path: (id) => link.call(loomPath, id),
      list: (query) => link.call(loomList, query),
      reward: (turnId, reward) => link.call(loomReward, { turnId, reward }),
      rewards: (turnIds) => link.call(loomRewards, turnIds),
    },
    provider: (choice) => link.call(providerRequest, { ...choice, strand: process.env[agentEnv.strand] }),
    approve: process.env[agentEnv.foreground]
      ? askOnTerminal
      : (request) => link.call(approvalRequest, request),
    report: (event) => reportLive(link, event),
  };
}

/** The app that started this process, if one did. */
export function linkedHost(): EngineHost | undefined {
  const link = hostLink();
  return link && hostOver(link);
}

/** How to cancel each run under a host, by its entity's id. */
export const running = new Map<string, () => Promise<unknown>>();

/** Settles once the ending is durable: false when that entity is not running in this process. */
export async function cancelEntity(entityId: string): Promise<boolean> {
  const cancel = running.get(entityId);
  await cancel?.();
  return cancel !== undefined;
}
