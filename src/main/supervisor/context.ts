import type { LimitFunction } from 'p-limit';
import type { Limits } from '../../base/limits.ts';
import type { Masker } from '../../base/mask.ts';
import type { LoginPath } from '../../launch/login-path.ts';
import type { LinkServer } from '../../link/link-server.ts';
import type { PeerInfo } from '../../model/messages/relay.ts';
import { type Endpoint, formatAddress } from '../../relay/address.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { AgentRun, EnvProvider } from './seams.ts';

/** What the supervisor needs of the relay. */
export interface RelayAccess {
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
export function currentAddress(relay: RelayAccess): string | undefined {
  try {
    const { host, port } = relay.endpoint();
    return formatAddress(host, port);
  } catch {
    return undefined;
  }
}

/** What all the runs of one supervisor share. */
export interface RunContext {
  workspace: Workspace;
  limits: { get(): Limits };
  relay: RelayAccess;
  secrets: Masker;
  links: LinkServer;
  loginPath: Promise<LoginPath>;
  envProviders: EnvProvider[];
  /** Lets a few agents load at a time, so that starting fifty leaves the window a core. */
  loading: LimitFunction;
  onLinked(run: AgentRun): void;
  onSpawned(): void;
}
