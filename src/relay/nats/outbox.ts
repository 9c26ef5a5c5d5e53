import type { Hub } from '../hub.ts';
import { NEWLINE } from '../line-splitter.ts';

const LOOPBACK_SENDER = /^\{"remote_addr": "(?:127\.0\.0\.1|\[::1\]):/gm;
/** What a waiting piece takes in memory besides its bytes. */
const PIECE_BYTES = 128;

/** Envelopes that go to NATS as one message. Numbers rise by one, so a receiver knows a repeat. */
export interface Packet {
  number: number;
  envelopes: Buffer;
}

/** What this relay's peers have sent and NATS has not yet acknowledged. When it is full, senders wait. */
export class Outbox {
  bytes = 0;
  readonly #hub: Hub;
  readonly #name: string;
  readonly #capacity: number;
  readonly #waiting: Buffer[] = [];
  #packet: Packet | undefined;
  #lastNumber = 0;

  constructor(hub: Hub, name: string, capacity: number) {
    this.#hub = hub;
    this.#name = name;
    this.#capacity = capacity;
  }

  add(envelopes: Buffer): void {
    // Loopback addresses get this relay's name, since every machine has a 127.0.0.1 and agents go by address.
    const text = envelopes.toString('latin1').replace(LOOPBACK_SENDER, `{"remote_addr": "${this.#name}:`);
    this.#waiting.push(Buffer.from(text, 'latin1'));
    this.bytes += text.length + PIECE_BYTES;
    if (this.bytes > this.#capacity) this.#hub.brake(this);
  }

  /** Returns the same packet until it is acknowledged. It holds whole lines, within `maxBytes` unless one is longer. */
  next(maxBytes: number): Packet | undefined {
    if (this.#packet || this.#waiting.length === 0) return this.#packet;
    let [count, size] = [0, 0];
    while (count < this.#waiting.length && size < maxBytes) size += this.#waiting[count++]?.length ?? 0;
    const taken = Buffer.concat(this.#waiting.splice(0, count));
    this.bytes -= count * PIECE_BYTES;
    const end = taken.lastIndexOf(NEWLINE, maxBytes - 1) + 1 || taken.indexOf(NEWLINE) + 1;
    if (end < taken.length) {
      this.#waiting.unshift(taken.subarray(end));
      this.bytes += PIECE_BYTES;
    }
    this.#packet = { number: ++this.#lastNumber, envelopes: taken.subarray(0, end) };
    return this.#packet;
  }

  acknowledge(): void {
    this.bytes -= this.#packet?.envelopes.length ?? 0;
    this.#packet = undefined;
    if (this.bytes <= this.#capacity / 2) this.release();
  }

  release(): void {
    this.#hub.releaseBrake(this);
  }
}
