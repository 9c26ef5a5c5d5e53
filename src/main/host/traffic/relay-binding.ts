import { isDeepStrictEqual } from 'node:util';
import { ConclaveError, errorInfo } from '../../../base/errors.ts';
import { Listeners } from '../../../base/node/feed.ts';
import { type Endpoint, RelaySettings, type RelayState } from '../../../model/messages/relay.ts';
import { parseAddress } from '../../../relay/address.ts';
import type { Hub } from '../../../relay/hub.ts';
import { openPorts, type PortOptions, type Ports } from '../../../relay/ports.ts';
import { RemoteRelay } from '../../../relay/remote-relay.ts';
import { readTls } from '../../../relay/tls-files.ts';
import type { Core } from '../core.ts';

type Place = { ports: Ports } | { remote: RemoteRelay; endpoint: Endpoint } | { error: ConclaveError };

/** Puts the hub where the settings say: on ports of its own, or on someone else's relay. */
export class RelayBinding {
  readonly changed = new Listeners();
  readonly #hub: Hub;
  readonly #core: Core;
  readonly #isBridged: () => boolean;
  readonly #section;
  /** The settings in force, which differ from what is saved under `--relay-port`. */
  #settings: RelaySettings;
  #place: Place = { error: new ConclaveError('no_relay', 'The relay is not running.') };
  #moving: Promise<unknown> = Promise.resolve();

  constructor(hub: Hub, core: Core, isBridged: () => boolean) {
    this.#isBridged = isBridged;
    this.#hub = hub;
    this.#core = core;
    this.#section = core.settings.section('relay', RelaySettings);
    const saved = this.#section.get();
    const port = core.options.relayPort;
    this.#settings = port === undefined ? saved : { ...saved, port, join: undefined };
    core.limits.onChange(() => this.#applyLimits());
  }

  /** Opens the relay, and never throws. With no relay the rest of the host still runs, and the state says why. */
  async open(): Promise<void> {
    this.#applyLimits();
    this.#place = await this.#occupy(this.#settings).catch((error) => ({
      error: ConclaveError.from(errorInfo(error)),
    }));
    // "Any free port" must stay the same port when other settings change.
    if ('ports' in this.#place) this.#settings = { ...this.#settings, port: this.#place.ports.port };
    this.changed.emit();
  }

  settings(): RelaySettings {
    return this.#settings;
  }

  configure(next: RelaySettings): Promise<void> {
    const moved = this.#moving.then(() => this.#move(next));
    this.#moving = moved.catch(() => {});
    return moved;
  }

  state(): RelayState {
    const place = this.#place;
    if ('error' in place) return { type: 'down', error: place.error.info };
    if ('ports' in place) {
      const { address, webSocketUrl, warnings } = place.ports;
      return { type: 'listening', address, webSocketUrl, warnings };
    }
    const { address, connected, error } = place.remote;
    return connected ? { type: 'joined', address } : { type: 'joining', address, error };
  }

  endpoint(): Endpoint {
    const place = this.#place;
    if ('error' in place) throw place.error;
    const { host, port } = 'ports' in place ? place.ports : place.endpoint;
    return { host, port };
  }

  inject(content: string): void {
    const place = this.#place;
    if ('error' in place) throw place.error;
    ('remote' in place ? place.remote : this.#hub).inject(content);
  }

  async close(): Promise<void> {
    await this.#moving;
    await this.#vacate();
  }

  async #move(next: RelaySettings): Promise<void> {
    const previous = this.#settings;
    const placeOf = ({ host, port, join, webSocket }: RelaySettings) => ({ host, port, join, webSocket });
    if ('error' in this.#place || !isDeepStrictEqual(placeOf(previous), placeOf(next))) {
      // All that can be checked is checked before any peer is disconnected.
      if (next.join) this.#hostOf(next.join);
      else this.#portOptions(next);
      await this.#vacate();
      try {
        this.#place = await this.#occupy(next);
      } catch (error) {
        await this.open();
        throw error;
      }
    }
    this.#settings = 'ports' in this.#place ? { ...next, port: this.#place.ports.port } : next;
    this.#applyLimits();
    this.changed.emit();
    // A port given for this run only is not saved along with some other change.
    this.#section.update((saved) => ({
      ...next,
      port: next.port === previous.port ? saved.port : next.port,
    }));
  }

  async #occupy(settings: RelaySettings): Promise<Place> {
    if (!settings.join) return { ports: await openPorts(this.#hub, this.#portOptions(settings)) };
    const endpoint = this.#hostOf(settings.join);
    return { endpoint, remote: new RemoteRelay(this.#hub, endpoint, () => this.changed.emit()) };
  }

  async #vacate(): Promise<void> {
    if ('ports' in this.#place) await this.#place.ports.close();
    else if ('remote' in this.#place) this.#place.remote.close();
  }

  #hostOf(address: string): Endpoint {
    if (!this.#isBridged()) return parseAddress(address);
    throw new ConclaveError(
      'bad_setting',
      "A relay that is joined to others by NATS cannot also join someone else's.",
      {
        hint: 'Leave the cluster, or use your own relay.',
      },
    );
  }

  #portOptions({ host, port, webSocket }: RelaySettings): PortOptions {
    if (!webSocket) return { host, port };
    const { tokenSecret, certFile, keyFile } = webSocket;
    const token = tokenSecret && this.#core.secrets.get(tokenSecret);
    if (tokenSecret && !token) {
      throw new ConclaveError(
        'bad_setting',
        `The WebSocket token is the secret ${tokenSecret}, which is not stored.`,
        {
          hint: 'Store that secret, or choose another.',
        },
      );
    }
    const tls = readTls(certFile, keyFile, this.#core.workspace.root);
    return { host, port, webSocket: { host: webSocket.host, port: webSocket.port, token, tls } };
  }

  #applyLimits(): void {
    this.#hub.setLimits({ ...this.#core.limits.get(), ...this.#settings });
  }
}
