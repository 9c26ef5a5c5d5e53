// All that the command line may import from `src/main`. Each part loads only when it is started.
import type { HostOptions } from './host/core.ts';
import type { Host } from './host/host.ts';
import type { StandaloneRelayOptions } from './host/traffic/standalone-relay.ts';

export type { Host, HostOptions };

/** Starts a workspace's host in this process, with no window. */
export async function startHost(options: HostOptions): Promise<Host> {
  return (await import('./host/host.ts')).startHost(options);
}

/** Starts a relay with no host around it. */
export async function startStandaloneRelay(options: StandaloneRelayOptions) {
  return (await import('./host/traffic/standalone-relay.ts')).startStandaloneRelay(options);
}
