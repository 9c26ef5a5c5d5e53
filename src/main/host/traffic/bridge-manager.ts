import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { describeError } from '../../../base/errors.ts';
import { Listeners } from '../../../base/node/feed.ts';
import type { Hub } from '../../../relay/hub.ts';
import type { Bridge, BridgeOptions } from '../../../relay/nats/bridge.ts';
import type { Workspace } from '../../../workspace/workspace.ts';
import type { MessageRecorder } from './recorder.ts';

/** The name is stable across restarts, since other hosts store this host's token under it. */
export function defaultHostName({ root }: Workspace): string {
  const machine = hostname().match(/[A-Za-z0-9][A-Za-z0-9-]{0,23}/)?.[0] ?? 'host';
  return `${machine}-${createHash('sha256').update(root).digest('hex').slice(0, 4)}`;
}

/** Opens and closes a hub's bridge to other relays on NATS. The NATS client is loaded only when a bridge opens. */
export class BridgeManager {
  /** Called when the bridge or its link comes or goes. */
  readonly changed = new Listeners();
  bridge: Bridge | undefined;
  readonly #hub: Hub;
  readonly #recorder: MessageRecorder | undefined;
  readonly #log: (line: string) => void;

  constructor(hub: Hub, recorder: MessageRecorder | undefined, log: (line: string) => void) {
    this.#hub = hub;
    this.#recorder = recorder;
    this.#log = log;
  }

  /** A server's refusal is thrown. With `inBackground` it only shows in the status, and nothing is awaited. */
  async join(options: Omit<BridgeOptions, 'names'>, { inBackground = false } = {}): Promise<Bridge> {
    const { Bridge } = await import('../../../relay/nats/bridge.ts');
    const recorder = this.#recorder;
    const bridge = new Bridge(this.#hub, {
      ...options,
      names: recorder && {
        local: () => [...recorder.names.byAddress],
        learn: (address, name) => recorder.name(address, name),
      },
    });
    const report = () => {
      const { servers, error } = bridge.status();
      this.#log(
        error ? describeError(error) : `Joined the cluster on NATS at ${servers}, as ${bridge.name}.`,
      );
      this.changed.emit();
    };
    if (inBackground) bridge.open();
    else await bridge.start();
    this.bridge = bridge;
    bridge.changed.add(report);
    if (!inBackground) report();
    return bridge;
  }

  async close(): Promise<void> {
    const { bridge } = this;
    this.bridge = undefined;
    this.changed.emit();
    await bridge?.close();
  }
}
