import { Listeners, until } from '../../base/node/feed.ts';
import type { Endpoint, PeerInfo } from '../../model/messages/relay.ts';
import type { InterceptedLine } from '../../relay/events.ts';
import { Hub, type RelayLimits } from '../../relay/hub.ts';
import { type Asking, askingOn } from '../../relay/hub-asker.ts';
import { closeListeners } from '../../relay/ports.ts';
import { type Listener, listenTcp } from '../../relay/tcp.ts';
import type { DeploymentRelay } from '../relay.ts';

const ANY_PORT: Endpoint = { host: '127.0.0.1', port: 0 };

/** Decides what becomes of a line that the agent `name` sent. It owes the line a `release`, unless it drops it. */
export type LineHandler = (name: string | undefined, line: InterceptedLine) => void;

/** A relay on loopback that only one scratch deployment knows of. Each agent dials a port of its own. */
export class PrivateRelay implements DeploymentRelay {
  readonly portPerAgent = true;
  readonly hub: Hub;
  readonly asking: Asking;
  /** Emits when a peer comes, goes or sends a line. */
  readonly changes = new Listeners();
  onLine: LineHandler = (_, line) => line.release();

  readonly #shared: Listener;
  readonly #ports: Listener[] = [];
  readonly #peerChanges = new Listeners();
  readonly #names = new Map<string, string>();
  readonly #heard = new Map<string, number>();

  static async start(limits: Partial<RelayLimits>): Promise<PrivateRelay> {
    const hub = new Hub(limits);
    return new PrivateRelay(hub, await listenTcp(hub, ANY_PORT));
  }

  private constructor(hub: Hub, shared: Listener) {
    this.hub = hub;
    this.asking = askingOn(hub);
    this.#shared = shared;
    this.#peerChanges.add(() => this.changes.emit());
    hub.events.add((event) => {
      if (event.type === 'joined') this.#heard.set(event.address, 0);
      if (event.type === 'joined' && event.name !== undefined) this.#names.set(event.address, event.name);
      if (event.type === 'joined' || event.type === 'left') this.#peerChanges.emit();
    });
    hub.interceptor = (line) => {
      this.#heard.set(line.address, this.heardFrom(line.address) + 1);
      this.onLine(this.#names.get(line.address), line);
      this.changes.emit();
      return true;
    };
  }

  endpoint(): Endpoint {
    return { host: this.#shared.host, port: this.#shared.port };
  }

  /** The port stays open until the relay closes, so that the agent's last lines are still read. */
  async endpointFor(name: string): Promise<Endpoint & { close(): Promise<void> }> {
    const listener = await listenTcp(this.hub, ANY_PORT, name);
    this.#ports.push(listener);
    return { host: listener.host, port: listener.port, close: async () => {} };
  }

  admitted(address: string, signal: AbortSignal): Promise<boolean> {
    return until(this.#peerChanges.add, () => this.#heard.has(address), signal);
  }

  namePeer(address: string, name: string): void {
    if (!this.#names.has(address)) this.#names.set(address, name);
  }

  peers(): PeerInfo[] {
    return this.hub.counts().map((peer) => ({ ...peer, name: this.#names.get(peer.address) }));
  }

  onChange(listener: () => void): () => void {
    return this.#peerChanges.add(listener);
  }

  /** The `remote_addr` that others see for this agent's latest connection. */
  addressOf(name: string): string | undefined {
    return [...this.#names].findLast(([, known]) => known === name)?.[0];
  }

  /** How many lines have come from a connection, whatever became of them. */
  heardFrom(address: string): number {
    return this.#heard.get(address) ?? 0;
  }

  close(): Promise<void> {
    this.asking.close();
    return closeListeners(this.hub, [this.#shared, ...this.#ports]);
  }
}
