import { Hub } from '../../../relay/hub.ts';
import { listenTcp } from '../../../relay/tcp.ts';
import { Listeners, until } from '../../../system/feed.ts';
import type { Core } from '../core.ts';
import { Bridging } from './bridging.ts';
import { lineOf } from './drafts.ts';
import { Member } from './member.ts';
import { Recorder } from './recorder.ts';
import { messagesRouter } from './router.ts';
import { Rules } from './rules.ts';
import type { Traffic } from './seams.ts';
import { Station } from './station.ts';

export async function startTraffic(core: Core) {
  const hub = new Hub();
  const station = new Station(hub, core, () => bridging.bridge !== undefined);
  const recorder = new Recorder(hub, core);
  const bridging: Bridging = new Bridging(hub, recorder, console.error);
  const nameOf = (address: string) => recorder.names.byAddress.get(address);
  const rules = new Rules(hub, core, nameOf);
  const changed = new Listeners();
  const statusChanged = new Listeners();

  changed.add(() => statusChanged.emit());
  station.changed.add(() => changed.emit());
  hub.events.add(({ type }) => (type === 'joined' || type === 'left') && changed.emit());
  bridging.changed.add(() => changed.emit());
  const member = new Member(core, bridging);
  await member.open();
  await station.open();

  let messagesPerSecond = 0;
  let sample = { relayed: 0, at: performance.now() };
  const meter = setInterval(() => {
    const now = { relayed: hub.relayed, at: performance.now() };
    const rate = Math.round((1000 * (now.relayed - sample.relayed)) / (now.at - sample.at));
    if (rate > 0 || messagesPerSecond > 0 || recorder.error) statusChanged.emit();
    [messagesPerSecond, sample] = [rate, now];
  }, 1000);

  const traffic: Traffic = {
    endpoint: () => station.endpoint(),
    status: () => ({
      state: station.state(),
      peers: traffic.peers(),
      messagesPerSecond,
      recordingError: recorder.error,
      bridge: bridging.bridge?.status(),
    }),
    onChange: changed.add,
    namePeer(address, name) {
      recorder.name(address, name);
      changed.emit();
    },
    async endpointFor(name) {
      const shared = station.endpoint();
      if (station.state().type !== 'listening') return { ...shared, close: async () => {} };
      return listenTcp(hub, { host: '127.0.0.1', port: 0 }, name);
    },
    admitted(address, signal) {
      const isPeer = () => hub.peers.values().some((peer) => peer.address === address);
      return until(changed.add, () => isPeer() || station.state().type !== 'listening', signal);
    },
    peers: () => hub.counts().map((peer) => ({ ...peer, name: nameOf(peer.address) })),
    nameOf,
    send: async (text) => traffic.inject(lineOf({ text }, core.limits.get().jsonDepth)),
    async inject(line) {
      station.inject(line);
      return recorder.injected();
    },
    onStored: recorder.changed.add,
    flush: () => recorder.flush(),
  };

  return {
    ...traffic,
    bridging,
    member,
    router: messagesRouter(core, { traffic, station, rules, onStatus: statusChanged.add }),
    async close() {
      clearInterval(meter);
      rules.close();
      await station.close();
      await member.close();
      await recorder.close();
    },
  };
}
