import { setTimeout as sleep } from 'node:timers/promises';
import pidusage from 'pidusage';
import type { AgentUsage } from '../../model/agents/agent.ts';
import type { PeerInfo } from '../../model/messages/relay.ts';

const everyMs = 1000;

/** Each second, what each running agent's process tree uses, and its messages since the second before. */
export async function* watchUsage(
  readTrees: () => Promise<Map<string, number[]>>,
  readPeers: () => PeerInfo[],
  signal: AbortSignal | undefined,
): AsyncGenerator<Record<string, AgentUsage>> {
  const count = () => ({
    at: Date.now(),
    peers: new Map(readPeers().map((peer) => [peer.address, { ...peer }])),
  });
  let before = count();
  while (!signal?.aborted) {
    const trees = await readTrees();
    const pids = [...trees.values()].flat();
    // It fails when every one of them has ended since it was listed.
    const stats = pids.length > 0 ? await pidusage(pids).catch(() => undefined) : undefined;
    const now = count();

    const usage = [...trees].map(([name, members]): [string, AgentUsage] => {
      const peers = [...now.peers.values()].filter((peer) => peer.name === name);
      const rate = (field: 'sent' | 'received') =>
        (1000 * sum(peers.map((peer) => peer[field] - (before.peers.get(peer.address)?.[field] ?? 0)))) /
        Math.max(everyMs, now.at - before.at);
      const total = (field: 'cpu' | 'memory') => sum(members.map((pid) => stats?.[pid]?.[field] ?? 0));
      return [
        name,
        { cpu: total('cpu'), memoryBytes: total('memory'), sent: rate('sent'), received: rate('received') },
      ];
    });
    yield Object.fromEntries(usage);
    before = now;
    await sleep(everyMs, undefined, { ref: false });
  }
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
