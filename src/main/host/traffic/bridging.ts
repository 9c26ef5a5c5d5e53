import type { Hub } from '../../../relay/hub.ts';
import type { Bridge } from '../../../relay/nats/bridge.ts';
import type { Recorder } from './recorder.ts';

/** Joins `hub` to the other relays on NATS, and tells `log` whenever that link comes or goes. */
export async function startBridge(
  hub: Hub,
  urls: string,
  recorder: Recorder | undefined,
  log: (line: string) => void,
): Promise<Bridge> {
  const { Bridge } = await import('../../../relay/nats/bridge.ts');
  const bridge = new Bridge(hub, {
    urls,
    names: recorder && {
      local: () => [...recorder.names.byAddress],
      learn: (address, name) => recorder.name(address, name),
    },
  });
  await bridge.start();
  const report = () => {
    const { servers, error } = bridge.status();
    log(
      error
        ? `${error.message} ${error.hint}`
        : `Joined to the relays on NATS at ${servers}, as ${bridge.name}.`,
    );
  };
  report();
  bridge.changed.add(report);
  return bridge;
}
