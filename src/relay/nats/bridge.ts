import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type ConsumerMessages,
  DeliverPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamManager,
  type JsMsg,
  jetstream,
  jetstreamManager,
} from '@nats-io/jetstream';
import { connect, headers, type NatsConnection, nanos } from '@nats-io/transport-node';
import { ConclaveError, type ErrorInfo } from '../../model/errors.ts';
import type { BridgeStatus } from '../../model/relay.ts';
import { Listeners } from '../../system/feed.ts';
import type { Hub } from '../hub.ts';
import { connectionOptions, explainFailure } from './connection.ts';
import { Outbox } from './outbox.ts';

const MiB = 1024 * 1024;
const STREAM = 'CONCLAVE_RELAY';
const SUBJECT = 'conclave.relay.v1';
const RETRY_MS = { first: 100, last: 2000 };
const DRAIN_MS = 2000;

export interface BridgeOptions {
  urls: string;
  /** Holds credentials, TLS files, and `CONCLAVE_RELAY_NAME`. Defaults to the process's. */
  env?: Record<string, string | undefined>;
  /** How much may wait for NATS before senders are paused. */
  bufferBytes?: number;
  /** Carries agents' names along, so that each host's log shows them. */
  names?: { local(): [address: string, name: string][]; learn(address: string, name: string): void };
}

/**
 * Joins a hub to all others on one JetStream stream. Each publishes its peers' lines in numbered parcels, one
 * at a time, and reads the stream on from where it left off.
 */
export class Bridge {
  readonly changed = new Listeners();
  /** Stands for 127.0.0.1 in the addresses that other relays see. */
  readonly name: string;
  readonly #hub: Hub;
  readonly #names: BridgeOptions['names'];
  readonly #connection;
  readonly #outbox: Outbox;
  readonly #id = randomUUID();
  readonly #startedAt = new Date();
  /** The last parcel forwarded from each relay. */
  readonly #seen = new Map<string, number>();
  readonly #signals = new EventEmitter();
  readonly #closing = new AbortController();
  #stream: { created: number; sequence: number } | undefined;
  #connected = false;
  #error: ErrorInfo | undefined;
  #running: Promise<void> | undefined;
  #unsubscribe: (() => void) | undefined;

  constructor(hub: Hub, { urls, env = process.env, bufferBytes = 64 * MiB, names }: BridgeOptions) {
    const name = env.CONCLAVE_RELAY_NAME || `${hostname().slice(0, 24)}-${this.#id.slice(0, 4)}`;
    this.name = name.replace(/[^\w.-]/g, '-').slice(0, 32);
    this.#hub = hub;
    this.#names = names;
    this.#connection = { ...connectionOptions(urls, env), name: `conclave ${this.name}` };
    this.#outbox = new Outbox(hub, this.name, bufferBytes);
  }

  /** Resolves after the first attempt. A server that is down is waited for; one that refuses is an error. */
  async start(): Promise<void> {
    this.#hub.headroom = this.name.length;
    this.#unsubscribe = this.#hub.events.add((event) => {
      if (event.type !== 'relayed' || event.foreign) return;
      this.#outbox.add(event.envelopes);
      this.#signals.emit('waiting');
    });
    const attempted = once(this.#signals, 'status');
    this.#running = this.#run();
    await attempted;
    const error = this.#error;
    if (!error || error.code === 'nats_unreachable') return;
    await this.close();
    throw ConclaveError.from(error);
  }

  status(): BridgeStatus {
    const servers = this.#connection.servers.join(', ');
    return { servers, connected: this.#connected, waitingBytes: this.#outbox.bytes, error: this.#error };
  }

  /** Gives what is waiting a short while to go out. */
  async close(): Promise<void> {
    this.#hub.flush();
    this.#unsubscribe?.();
    if (this.#connected && this.#outbox.bytes > 0) {
      await once(this.#signals, 'drained', { signal: AbortSignal.timeout(DRAIN_MS) }).catch(() => {});
    }
    if (this.#outbox.bytes > 0) this.#report('This relay stopped before NATS had taken its last messages.');
    this.#closing.abort();
    await this.#running;
    this.#outbox.release();
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    for (let wait = RETRY_MS.first; !signal.aborted; wait = Math.min(2 * wait, RETRY_MS.last)) {
      const error = await this.#stayConnected().catch((failure: unknown) => failure);
      if (signal.aborted) return;
      if (this.#connected) wait = RETRY_MS.first;
      this.#setStatus(explainFailure(error, this.status().servers));
      await sleep(wait, undefined, { signal }).catch(() => {});
    }
  }

  /** One connection's life. It ends with the reason. */
  async #stayConnected(): Promise<unknown> {
    const connection = await connect(this.#connection);
    const ended = new AbortController();
    const signal = AbortSignal.any([ended.signal, this.#closing.signal]);
    const work: Promise<unknown>[] = [];
    try {
      const messages = await this.#subscribe(connection);
      signal.throwIfAborted();
      this.#setStatus(undefined);
      work.push(this.#read(messages, signal), this.#publish(connection, signal));
      return (await Promise.race([connection.closed(), ...work])) ?? new Error('the connection closed');
    } finally {
      ended.abort();
      await connection.close();
      await Promise.allSettled(work);
    }
  }

  async #subscribe(connection: NatsConnection): Promise<ConsumerMessages> {
    const { created, state } = await ensureStream(await jetstreamManager(connection));
    const known = this.#stream;
    // A stream that was made anew counts from 1 again.
    const same =
      known && Math.abs(known.created - Date.parse(created)) < 1000 && known.sequence <= state.last_seq;
    const late = known ? known.sequence < 0 : this.#error !== undefined;
    const sequence = late ? -1 : same ? known.sequence : known ? 0 : state.last_seq;
    this.#stream = { created: Date.parse(created), sequence };
    // Having waited for NATS since its start, this relay is owed all that was sent since then.
    const start = late
      ? { opt_start_time: this.#startedAt.toISOString() }
      : { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: sequence + 1 };
    const consumer = await jetstream(connection).consumers.get(STREAM, {
      ...start,
      inactive_threshold: 30_000,
    });
    return consumer.consume({ max_messages: 32 });
  }

  async #read(messages: ConsumerMessages, signal: AbortSignal): Promise<void> {
    for await (const message of messages) {
      await this.#hub.eased(signal);
      if (signal.aborted || !this.#stream) return;
      const { sequence } = this.#stream;
      if (sequence >= 0 && message.seq > sequence + 1) {
        this.#report(
          'Messages from other relays were lost: NATS had discarded them before this relay was back.',
        );
      }
      this.#stream.sequence = message.seq;
      this.#deliver(message);
    }
  }

  #deliver(message: JsMsg): void {
    const [origin = '', number] = message.headers?.get('Nats-Msg-Id').split(':') ?? [];
    const { buffer, byteOffset, length } = message.data;
    const envelopes = Buffer.from(buffer, byteOffset, length);
    // JetStream drops a repeat too, but only within its window of two minutes.
    const fresh = Number(number) > (this.#seen.get(origin) ?? 0);
    if (origin === this.#id || !fresh || envelopes.at(-1) !== 0x0a) return;
    this.#seen.set(origin, Number(number));
    for (const [address, name] of new URLSearchParams(message.headers?.get('Conclave-Names'))) {
      this.#names?.learn(address, name);
    }
    this.#hub.forward(envelopes);
  }

  async #publish(connection: NatsConnection, signal: AbortSignal): Promise<void> {
    const client = jetstream(connection, { timeout: 10_000 });
    const maxBytes = Math.min(MiB, connection.info?.max_payload ?? MiB) / 2;
    while (!signal.aborted) {
      const parcel = this.#outbox.next(maxBytes);
      if (!parcel) {
        this.#signals.emit('drained');
        await once(this.#signals, 'waiting', { signal });
        continue;
      }
      const msgID = `${this.#id}:${parcel.number}`;
      await client.publish(SUBJECT, parcel.envelopes, { msgID, headers: this.#namesIn(parcel.envelopes) });
      this.#outbox.acknowledge();
    }
  }

  #namesIn(envelopes: Buffer) {
    const names = (this.#names?.local() ?? [])
      .map(([address, name]) => [address.replace(/^(127\.0\.0\.1|\[::1\]):/, `${this.name}:`), name])
      .filter(([address]) => envelopes.includes(`"${address}"`));
    const fields = headers();
    if (names.length > 0) fields.set('Conclave-Names', String(new URLSearchParams(names)));
    return fields;
  }

  #setStatus(error: ErrorInfo | undefined): void {
    const changed = this.#connected !== !error || this.#error?.code !== error?.code;
    this.#connected = !error;
    this.#error = error;
    this.#signals.emit('status');
    if (changed) this.changed.emit();
  }

  #report(reason: string): void {
    this.#hub.events.emit({ type: 'dropped', at: Date.now(), address: 'NATS', reason });
  }
}

/** A stream that exists is left as it is, so its owner may give it replicas or other limits. */
async function ensureStream({ streams }: JetStreamManager) {
  try {
    return await streams.info(STREAM);
  } catch (error) {
    if (!(error instanceof JetStreamApiError) || error.code !== JetStreamApiCodes.StreamNotFound) throw error;
    return streams.add({
      name: STREAM,
      subjects: [SUBJECT],
      max_bytes: 1024 * MiB,
      max_age: nanos(3_600_000),
    });
  }
}
