import type { Hub } from '../../../relay/hub.ts';

/** One connection's counts. They go on after it has ended, so that the lines that it missed can be counted. */
export interface FollowedPeer {
  /** When the relay disconnected it, as for not reading. Undefined when it is connected, or left by itself. */
  droppedAt?: number;
  relayedSinceJoining(): number;
  /** The lines that others have sent since it joined. Once it has left by itself, there are none. */
  due(): number;
  close(): void;
}

export function followPeer(hub: Hub, address: string): FollowedPeer | undefined {
  const peer = hub.peers.values().find((each) => each.address === address);
  if (!peer) return undefined;
  const relayedSinceJoining = () => hub.relayed - peer.missed;
  const followed: FollowedPeer = {
    relayedSinceJoining,
    due: () => (hub.peers.has(peer) || followed.droppedAt ? relayedSinceJoining() - peer.sent : 0),
    close: hub.events.add((event) => {
      if (event.type === 'left' && event.address === address && event.reason) followed.droppedAt ??= event.at;
    }),
  };
  return followed;
}
