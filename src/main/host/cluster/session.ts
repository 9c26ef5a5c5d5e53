import type { Msg, NatsConnection, Subscription } from '@nats-io/transport-node';
import pLimit from 'p-limit';
import { FRAME_OVERHEAD, type Frame, openFrame, sealFrame } from './frames.ts';
import type { Channels } from './handshake.ts';
import { subjects } from './subjects.ts';

const FRAME_BYTES = 128 * 1024;
/** The most frames in flight. NATS cuts off a client that falls far behind, and the relay shares its connection. */
const WINDOW = 32;
const RECEIPT_MS = 30_000;
const BEAT_MS = 2000;
/** Silence is counted in heartbeats, so that a stall of this process is not blamed on the other side. */
const MAX_SILENT_BEATS = 6;

const EMPTY = new Uint8Array();

/**
 * Encrypted messages of any size, in order, between two hosts. A frame that is forged or repeated is ignored,
 * and one that is missing ends the session. It has as much of a WebSocket as oRPC uses.
 */
export class Session extends EventTarget {
  readyState: number = WebSocket.OPEN;
  readonly #nats: NatsConnection;
  readonly #channels: Channels;
  readonly #subscription: Subscription;
  readonly #window = pLimit(WINDOW);
  readonly #heartbeat: NodeJS.Timeout;
  #parts: Uint8Array[] = [];
  #sent = 0;
  #received = 0;
  #silentBeats = 0;

  constructor(nats: NatsConnection, channels: Channels, side: 'controller' | 'host') {
    super();
    this.#nats = nats;
    this.#channels = channels;
    this.#subscription = nats.subscribe(subjects.channel(channels.receive.id), {
      callback: (error, message) => (error ? this.close() : this.#receive(message)),
    });
    void this.#subscription.closed.then(() => this.close());
    this.#heartbeat = setInterval(() => {
      if (++this.#silentBeats > MAX_SILENT_BEATS) this.close();
      else if (side === 'controller') void this.#queue('ping');
    }, BEAT_MS);
  }

  get isOpen(): boolean {
    return this.readyState === WebSocket.OPEN;
  }

  /** Resolves once the other side has the message or the session has ended, so a stream goes at its reader's pace. */
  async send(message: string | Uint8Array): Promise<void> {
    const bytes = typeof message === 'string' ? Buffer.from(message) : message;
    const size = Math.min(FRAME_BYTES, this.#nats.info?.max_payload ?? FRAME_BYTES) - FRAME_OVERHEAD;
    let at = 0;
    for (; at + size < bytes.length; at += size) void this.#queue('part', bytes.subarray(at, at + size));
    await this.#queue('last', bytes.subarray(at));
  }

  close(): void {
    if (!this.isOpen) return;
    this.readyState = WebSocket.CLOSED;
    clearInterval(this.#heartbeat);
    if (!this.#nats.isClosed()) {
      this.#nats.publish(subjects.channel(this.#channels.send.id), this.#seal('bye', EMPTY));
      this.#subscription.unsubscribe();
    }
    this.dispatchEvent(new Event('close'));
  }

  #queue(kind: Frame['kind'], body: Uint8Array = EMPTY): Promise<void> {
    return this.#window(async () => {
      if (!this.isOpen) return;
      const subject = subjects.channel(this.#channels.send.id);
      await this.#nats.request(subject, this.#seal(kind, body), { timeout: RECEIPT_MS });
    }).catch(() => this.close());
  }

  #seal(kind: Frame['kind'], body: Uint8Array): Buffer {
    return sealFrame(this.#channels.send.key, { number: this.#sent++, kind, body });
  }

  #receive(message: Msg): void {
    const frame = openFrame(this.#channels.receive.key, message.data);
    if (!frame || frame.number < this.#received) return;
    if (frame.number > this.#received++ || frame.kind === 'bye') {
      this.close();
      return;
    }
    this.#silentBeats = 0;
    message.respond();
    if (frame.kind === 'ping') void this.#queue('pong');
    if (frame.kind === 'part' || frame.kind === 'last') this.#parts.push(frame.body);
    if (frame.kind !== 'last') return;
    const data = Buffer.concat(this.#parts);
    this.#parts = [];
    this.dispatchEvent(new MessageEvent('message', { data }));
  }
}
