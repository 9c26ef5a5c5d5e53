import { describeError } from '../../../base/errors.ts';
import { Hub } from '../../../relay/hub.ts';
import { openPorts, type Ports } from '../../../relay/ports.ts';
import type { RelayOptions } from '../../../relay/relay.ts';
import type { Workspace } from '../../../workspace/workspace.ts';
import { BridgeManager, defaultHostName } from './bridge-manager.ts';
import { Recorder } from './recorder.ts';

export interface StandaloneRelayOptions extends RelayOptions {
  workspace: Workspace;
  record: boolean;
  nats?: string;
  /** The name by which other relays on NATS know this one. */
  name?: string;
  log(line: string): void;
}

/** Starts a relay without a host, for `conclave relay`. */
export async function startStandaloneRelay(options: StandaloneRelayOptions): Promise<Ports> {
  const { workspace, nats, name = defaultHostName(workspace), log } = options;
  const hub = new Hub(options);
  const parts: { close(): unknown }[] = [];
  async function close(): Promise<void> {
    for (const part of parts.splice(0).reverse()) await part.close();
  }
  hub.events.add((event) => {
    if ('reason' in event && event.reason) log(`${event.address}: ${event.reason}`);
  });
  try {
    const recorder = options.record ? await record(hub, options, parts) : undefined;
    if (nats) parts.push(await new BridgeManager(hub, recorder, log).join({ urls: nats, name }));
    const ports = await openPorts(hub, options);
    parts.push(ports);
    return { ...ports, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function record(
  hub: Hub,
  { workspace, log }: StandaloneRelayOptions,
  parts: { close(): unknown }[],
): Promise<Recorder> {
  const { claimWorkspace, openCore } = await import('../core.ts');
  parts.push({ close: claimWorkspace(workspace, 'Pass --no-record, or name another with --workspace.') });
  const core = await openCore({ workspace });
  const recorder = new Recorder(hub, core);
  parts.push(core.store, recorder);
  let reported: string | undefined;
  recorder.changed.add(() => {
    const { error } = recorder;
    if (error?.code !== reported) log(error ? `Not recording: ${describeError(error)}` : 'Recording again.');
    reported = error?.code;
  });
  return recorder;
}
