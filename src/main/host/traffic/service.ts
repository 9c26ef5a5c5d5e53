import { Listeners, until } from '../../../base/node/feed.ts';
import { composeLine } from '../../../protocol/compose-line.ts';
import { Hub } from '../../../relay/hub.ts';
import { askingOn } from '../../../relay/hub-asker.ts';
import { listenTcp } from '../../../relay/tcp.ts';
import type { Core } from '../core.ts';
import { BridgeManager } from './bridge-manager.ts';
import { ClusterMembership } from './cluster-membership.ts';
import { followPeer } from './followed-peer.ts';
import { MessageRecorder } from './recorder.ts';
import { RelayBinding } from './relay-binding.ts';
import { messagesRouter } from './router.ts';
import { Rules } from './rules.ts';
import type { Traffic } from './traffic-service.ts';

export async function startTraffic(core: Core) {
  const hub = new Hub();
  const binding = new RelayBinding(hub, core, () => bridges.bridge !== undefined);
  const recorder = new MessageRecorder(hub, core);
  const bridges: BridgeManager = new BridgeManager(hub, recorder, console.error);
  const nameOf = (address: string) => recorder.names.byAddress.get(address);
  const rules = new Rules(hub, core, nameOf);
  const changed = new Listeners();
  const statusChanged = new Listeners();

  changed.add(() => statusChanged.emit());
  binding.changed.add(() => changed.emit());
  hub.events.add(({ type }) => (type === 'joined' || type === 'left') && changed.emit());
  bridges.changed.add(() => changed.emit());
  const membership = new ClusterMembership(core, bridges);
  await membership.open();
  await binding.open();

  let messagesPerSecond = 0;
  let sample = { relayed: 0, at: performance.now() };
  const meter = setInterval(() => {
    const now = { relayed: hub.relayed, at: performance.now() };
    const rate = Math.round((1000 * (now.relayed - sample.relayed)) / (now.at - sample.at));
    if (rate > 0 || messagesPerSecond > 0 || recorder.error) statusChanged.emit();
    [messagesPerSecond, sample] = [rate, now];
  }, 1000);

  const traffic: Traffic = {
    asking: askingOn(hub, (line) => binding.inject(line)),
    endpoint: () => binding.endpoint(),
    status: () => ({
      state: binding.state(),
      peers: traffic.peers(),
      messagesPerSecond,
      recordingError: recorder.error,
      bridge: bridges.bridge?.status(),
    }),
    onChange: changed.add,
    namePeer(address, name) {
      recorder.name(address, name);
      changed.emit();
    },
    async endpointFor(name) {
      const shared = binding.endpoint();
      if (binding.state().type !== 'listening') return { ...shared, close: async () => {} };
      return listenTcp(hub, { host: '127.0.0.1', port: 0 }, name);
    },
    admitted(address, signal) {
      const isPeer = () => hub.peers.values().some((peer) => peer.address === address);
      return until(changed.add, () => isPeer() || binding.state().type !== 'listening', signal);
    },
    peers: () => hub.counts().map((peer) => ({ ...peer, name: nameOf(peer.address) })),
    followPeer: (address) => followPeer(hub, address),
    nameOf,
    send: async (text, sender) => traffic.inject(composeLine({ text }, core.limits.get().jsonDepth), sender),
    async inject(line, sender) {
      binding.inject(line);
      return recorder.injected(sender);
    },
    onStored: recorder.changed.add,
    flush: () => recorder.flush(),
  };

  return {
    ...traffic,
    bridges,
    membership,
    router: messagesRouter(core, { traffic, binding, rules, onStatus: statusChanged.add }),
    async close() {
      clearInterval(meter);
      traffic.asking.close();
      rules.close();
      await binding.close();
      await membership.close();
      await recorder.close();
    },
  };
}
