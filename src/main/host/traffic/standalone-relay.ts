import { describeError } from '../../../base/errors.ts';
import { Hub } from '../../../relay/hub.ts';
import { openPorts, type Ports } from '../../../relay/ports.ts';
import type { RelayOptions } from '../../../relay/relay.ts';
import type { Workspace } from '../../../workspace/workspace.ts';
import { Shutdown } from '../shutdown.ts';
import { BridgeManager, defaultHostName } from './bridge-manager.ts';
import { MessageRecorder } from './recorder.ts';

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
  const { own, close } = new Shutdown();
  hub.events.add((event) => {
    if ('reason' in event && event.reason) log(`${event.address}: ${event.reason}`);
  });
  try {
    const recorder = options.record ? await record(hub, options, own) : undefined;
    if (nats) own(await new BridgeManager(hub, recorder, log).join({ urls: nats, name }), 'relay');
    const ports = own(await openPorts(hub, options));
    return { ...ports, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function record(
  hub: Hub,
  { workspace, log }: StandaloneRelayOptions,
  own: Shutdown['own'],
): Promise<MessageRecorder> {
  const { claimWorkspace, openCore } = await import('../core.ts');
  own({ close: claimWorkspace(workspace, 'Pass --no-record, or name another with --workspace.') });
  const core = await openCore({ workspace });
  own(core.store, 'database');
  const recorder = own(new MessageRecorder(hub, core), 'relay');
  let reported: string | undefined;
  recorder.changed.add(() => {
    const { error } = recorder;
    if (error?.code !== reported) log(error ? `Not recording: ${describeError(error)}` : 'Recording again.');
    reported = error?.code;
  });
  return recorder;
}
