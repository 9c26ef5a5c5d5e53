import type { ProcessTree } from '../launch/executor/process-tree.ts';
import { holdsPort } from '../launch/executor/socket-owner.ts';
import type { Phase } from '../model/agents/reports.ts';
import type { DeploymentRelay } from './relay.ts';

/**
 * Follows the connections of a program that reports nothing itself. It is given a port of its own; one that
 * dials the relay's usual port regardless is known by the process that holds the socket. Returns
 * a function that stops following.
 */
export function followCommandPeers(
  relay: DeploymentRelay,
  name: string,
  ownPort: string,
  tree: () => ProcessTree | undefined,
  onPhase: (phase: Phase) => void,
): () => void {
  let seen = new Set(relay.peers().map((peer) => peer.address));
  let connected = false;

  async function claimIfOwn(address: string): Promise<void> {
    await tree()?.refresh();
    const pids = tree()?.members.map(({ pid }) => pid) ?? [];
    if (await holdsPort(pids, Number(address.split(':').at(-1)))) relay.namePeer(address, name);
  }

  return relay.onChange(() => {
    const peers = relay.peers();
    const strangers = peers.filter((peer) => peer.name === undefined && !seen.has(peer.address));
    seen = new Set(peers.map((peer) => peer.address));
    for (const { address } of strangers) claimIfOwn(address).catch(console.error);

    const own = peers.find((peer) => peer.name === name);
    if (connected === (own !== undefined)) return;
    connected = !connected;
    if (own) onPhase({ type: 'connected', address: own.address, relay: ownPort });
    else onPhase({ type: 'retrying', attempt: 1, retryAt: Date.now(), reason: 'It has left the relay.' });
  });
}
