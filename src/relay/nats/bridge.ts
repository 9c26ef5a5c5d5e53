import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { headers, type MsgHdrs, type NatsConnection } from '@nats-io/transport-node';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { Listeners } from '../../base/node/feed.ts';
import type { BridgeStatus } from '../../model/messages/relay.ts';
import type { Hub } from '../hub.ts';
import { ClusterAnswerers } from './answerers.ts';
import { connectionOptions, dial, explainNatsFailure } from './connection.ts';
import { Inbox } from './inbox.ts';
import { Outbox } from './outbox.ts';
import { ensureStream, HEADERS, SUBJECT } from './stream.ts';

const MiB = 1024 * 1024;
const RETRY_MS = { first: 100, last: 2000 };
const DRAIN_MS = 2000;
/** Room for the headers beside a line that fills a packet alone. */
const HEADER_BYTES = 512;

export interface BridgeOptions {
  urls: string;
  /** This name replaces 127.0.0.1 in the addresses that other relays see. */
  name: string;
  /** Holds credentials and TLS files. Defaults to the process's. */
  env?: Record<string, string | undefined>;
  /** How much may wait for NATS before senders are paused. */
  bufferBytes?: number;
  /** Carries agents' names along, so that each host's log shows them. */
  names?: { local(): [address: string, name: string][]; learn(address: string, name: string): void };
}

/**
 * Joins a hub to all others on one JetStream stream. Each publishes its peers' lines in numbered packets, one
 * at a time, and reads the stream on from where it left off.
 */
export class Bridge {
  readonly changed = new Listeners();
  readonly name: string;
  /** The connection, while NATS can be reached. A new one is made after each outage. */
  connection: NatsConnection | undefined;
  readonly #hub: Hub;
  readonly #names: BridgeOptions['names'];
  readonly #options;
  readonly #outbox: Outbox;
  readonly #inbox: Inbox;
  readonly #answerers: ClusterAnswerers;
  readonly #id = randomUUID();
  readonly #signals = new EventEmitter();
  readonly #closing = new AbortController();
  #error: ErrorInfo | undefined;
  #running: Promise<void> | undefined;
  #unsubscribe: (() => void) | undefined;

  constructor(hub: Hub, { urls, name, env = process.env, bufferBytes = 64 * MiB, names }: BridgeOptions) {
    this.name = name;
    this.#hub = hub;
    this.#names = names;
    this.#options = { ...connectionOptions(urls, env), name: `conclave ${name}` };
    this.#answerers = new ClusterAnswerers(this.#id, hub.dispatcher);
    this.#outbox = new Outbox(hub, name, bufferBytes);
    this.#inbox = new Inbox(hub, {
      id: this.#id,
      learnName: (address, agent) => names?.learn(address, agent),
      report: (reason) => this.#report(reason),
    });
  }

  /** Takes the hub's lines from now on, and keeps trying NATS whatever it answers. */
  open(): void {
    this.#hub.headroom = this.name.length;
    this.#unsubscribe = this.#hub.events.add((event) => {
      if (event.type !== 'relayed' || event.foreign) return;
      this.#outbox.add(event.envelopes);
      this.#signals.emit('waiting');
    });
    this.#running = this.#run();
  }

  /** Opens, and resolves after the first attempt. A server that is down is waited for; a refusal is thrown. */
  async start(): Promise<void> {
    const attempted = once(this.#signals, 'status');
    this.open();
    await attempted;
    const error = this.#error;
    if (!error || error.code === 'nats_unreachable') return;
    await this.close();
    throw ConclaveError.from(error);
  }

  status(): BridgeStatus {
    return {
      servers: this.#options.servers.join(', '),
      connected: this.connection !== undefined,
      waitingBytes: this.#outbox.bytes,
      error: this.#error,
    };
  }

  /** Gives what is waiting a short while to go out. */
  async close(): Promise<void> {
    this.#hub.flush();
    this.#hub.headroom = 0;
    this.#unsubscribe?.();
    if (this.connection && this.#outbox.bytes > 0) {
      await once(this.#signals, 'drained', { signal: AbortSignal.timeout(DRAIN_MS) }).catch(() => {});
    }
    if (this.#outbox.bytes > 0) this.#report('This relay stopped before NATS had taken its last messages.');
    this.#closing.abort();
    await this.#running;
    this.connection = undefined;
    this.#outbox.release();
    this.#answerers.forget();
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    for (let wait = RETRY_MS.first; !signal.aborted; wait = Math.min(2 * wait, RETRY_MS.last)) {
      const error = await this.#stayConnected().catch((failure: unknown) => failure);
      if (signal.aborted) return;
      if (this.connection) wait = RETRY_MS.first;
      this.#setStatus(undefined, explainNatsFailure(error, this.#options.servers));
      await sleep(wait, undefined, { signal }).catch(() => {});
    }
  }

  /** Connects, and carries lines until the connection is lost. It resolves with the reason. */
  async #stayConnected(): Promise<unknown> {
    const connection = await dial(this.#options);
    const ended = new AbortController();
    const signal = AbortSignal.any([ended.signal, this.#closing.signal]);
    const work: Promise<unknown>[] = [];
    try {
      const stream = await ensureStream(await jetstreamManager(connection));
      const messages = await this.#inbox.open(jetstream(connection), stream, this.#error !== undefined);
      signal.throwIfAborted();
      this.#setStatus(connection, undefined);
      work.push(
        this.#inbox.read(messages, signal),
        this.#publish(connection, signal),
        this.#answerers.share(connection, signal),
      );
      // A link that has gone silent must not keep `close` waiting for an acknowledgement.
      const closing = once(signal, 'abort');
      return (
        (await Promise.race([connection.closed(), closing, ...work])) ?? new Error('the connection closed')
      );
    } finally {
      ended.abort();
      await connection.close();
      await Promise.allSettled(work);
    }
  }

  async #publish(connection: NatsConnection, signal: AbortSignal): Promise<void> {
    const client = jetstream(connection, { timeout: 10_000 });
    const maxPayload = connection.info?.max_payload ?? MiB;
    let late = true;
    while (!signal.aborted) {
      const packet = this.#outbox.next(Math.min(MiB, maxPayload) / 2);
      if (!packet) {
        late = false;
        this.#signals.emit('drained');
        await once(this.#signals, 'waiting', { signal });
        continue;
      }
      const { number, envelopes } = packet;
      if (envelopes.length + HEADER_BYTES > maxPayload) {
        // The packet is given up, since trying it again would block every later line for ever.
        this.#report(`A line did not reach other relays: NATS's max_payload is ${maxPayload} bytes.`);
      } else {
        const msgID = `${this.#id}:${number}`;
        await client.publish(SUBJECT, envelopes, { msgID, headers: this.#headersOf(envelopes, late) });
      }
      this.#outbox.acknowledge();
    }
  }

  #headersOf(envelopes: Buffer, late: boolean): MsgHdrs {
    const names = (this.#names?.local() ?? [])
      .map(([address, name]) => [address.replace(/^(127\.0\.0\.1|\[::1\]):/, `${this.name}:`), name])
      .filter(([address]) => envelopes.includes(`"${address}"`));
    const fields = headers();
    if (names.length > 0) fields.set(HEADERS.names, String(new URLSearchParams(names)));
    if (late) fields.set(HEADERS.late, '1');
    return fields;
  }

  #setStatus(connection: NatsConnection | undefined, error: ErrorInfo | undefined): void {
    const changed = this.connection !== connection || this.#error?.code !== error?.code;
    this.connection = connection;
    this.#error = error;
    this.#signals.emit('status');
    if (changed) this.changed.emit();
  }

  #report(reason: string): void {
    this.#hub.events.emit({ type: 'dropped', at: Date.now(), address: 'NATS', reason });
  }
}
