import { setTimeout as sleep } from 'node:timers/promises';
import {
  type ConsumerMessages,
  DeliverPolicy,
  type JetStreamClient,
  type JsMsg,
  type StreamInfo,
} from '@nats-io/jetstream';
import type { Hub } from '../hub.ts';
import { NEWLINE } from '../line-splitter.ts';
import { HEADERS, STREAM } from './stream.ts';

/** How long messages from an outage wait for a slow peer. After that, the relay's backlog limit applies. */
const CATCH_UP_PATIENCE_MS = 30_000;

interface Hooks {
  /** Identifies this relay, so that it can skip its own packets when the stream returns them. */
  id: string;
  learnName(address: string, name: string): void;
  report(reason: string): void;
}

/** Reads the stream from where it left off, and hands each packet of the other relays to the hub exactly once. */
export class Inbox {
  readonly #hub: Hub;
  readonly #hooks: Hooks;
  readonly #startedAt = new Date();
  /** The last packet forwarded from each relay. */
  readonly #seen = new Map<string, number>();
  /** With no `sequence`, reading starts at this relay's own start. */
  #place: { created: number; sequence?: number } | undefined;
  #catchingUp = false;
  #congestedSince: number | undefined;

  constructor(hub: Hub, hooks: Hooks) {
    this.#hub = hub;
    this.#hooks = hooks;
  }

  /** `waited` says that NATS could not be reached at first, so reading begins at the time that this relay started. */
  async open(client: JetStreamClient, stream: StreamInfo, waited: boolean): Promise<ConsumerMessages> {
    const sequence = this.#resumeAfter(stream, waited);
    this.#place = { created: Date.parse(stream.created), sequence };
    this.#catchingUp = true;
    const start =
      sequence === undefined
        ? { opt_start_time: this.#startedAt.toISOString() }
        : { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: sequence + 1 };
    const consumer = await client.consumers.get(STREAM, { ...start, inactive_threshold: 30_000 });
    return consumer.consume({ max_messages: 32 });
  }

  async read(messages: ConsumerMessages, signal: AbortSignal): Promise<void> {
    for await (const message of messages) {
      await this.#pace(message, signal);
      if (signal.aborted || !this.#place) return;
      const discarded = message.seq > (this.#place.sequence ?? message.seq) + 1;
      if (discarded) {
        this.#hooks.report(
          'Messages from other relays were lost: NATS had discarded them before this relay was back.',
        );
        // This one report covers every gap in the packet numbers that follows.
        this.#seen.clear();
      }
      this.#place.sequence = message.seq;
      this.#deliver(message);
    }
  }

  #resumeAfter({ created, state }: StreamInfo, waited: boolean): number | undefined {
    const known = this.#place;
    if (!known) return waited ? undefined : state.last_seq;
    if (known.sequence === undefined) return undefined;
    // A recreated stream counts from 1 again. An unchanged stream's creation time may still shift a little.
    if (Math.abs(known.created - Date.parse(created)) >= 1000) return 0;
    // A power cut can lose the stream's last packets. Any that are read twice are recognised by their numbers.
    return known.sequence <= state.last_seq ? known.sequence : undefined;
  }

  /** Messages from an outage arrive in one burst, so peers get time to read them before they count as slow. */
  async #pace({ headers, info }: JsMsg, signal: AbortSignal): Promise<void> {
    if (headers?.has(HEADERS.late)) this.#catchingUp = true;
    while (this.#catchingUp && this.#hub.congested() && !signal.aborted) {
      this.#congestedSince ??= Date.now();
      if (Date.now() - this.#congestedSince > CATCH_UP_PATIENCE_MS) break;
      await sleep(10);
    }
    if (!this.#hub.congested()) this.#congestedSince = undefined;
    if (info.pending === 0) this.#catchingUp = false;
    await this.#hub.eased(signal);
  }

  #deliver({ headers, data }: JsMsg): void {
    const [origin = '', count] = headers?.get('Nats-Msg-Id').split(':') ?? [];
    const envelopes = Buffer.from(data.buffer, data.byteOffset, data.length);
    const [number, last] = [Number(count), this.#seen.get(origin)];
    // JetStream drops a repeat too, but only within its window of two minutes.
    if (origin === this.#hooks.id || !(number > (last ?? 0)) || envelopes.at(-1) !== NEWLINE) return;
    if (last !== undefined && number > last + 1) {
      this.#hooks.report('Messages from another relay were lost: NATS did not keep them.');
    }
    this.#seen.set(origin, number);
    for (const [address, name] of new URLSearchParams(headers?.get(HEADERS.names))) {
      this.#hooks.learnName(address, name);
    }
    this.#hub.forward(envelopes);
  }
}
