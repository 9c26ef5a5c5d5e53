import type { Endpoint, PeerInfo } from '../model/messages/relay.ts';
import { formatAddress } from '../relay/address.ts';
import type { Asking } from '../relay/hub-asker.ts';

/** What a running agent needs of its deployment's relay. */
export interface DeploymentRelay {
  /** Set when even an agent that reports its address must be known by name from its very first line. */
  readonly portPerAgent?: boolean;
  readonly asking: Asking;
  /** Throws while the relay is down. */
  endpoint(): Endpoint;
  /** Opens a port whose peers all carry `name`. */
  endpointFor(name: string): Promise<Endpoint & { close(): Promise<void> }>;
  /** Resolves once the relay has accepted the peer at `address`, or `signal` has aborted. */
  admitted(address: string, signal: AbortSignal): Promise<unknown>;
  namePeer(address: string, name: string): void;
  peers(): PeerInfo[];
  onChange(listener: () => void): () => void;
}

/** Undefined while the relay is down. */
export function currentAddress(relay: DeploymentRelay): string | undefined {
  try {
    const { host, port } = relay.endpoint();
    return formatAddress(host, port);
  } catch {
    return undefined;
  }
}
