import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { encodeEnvelope } from '../../src/protocol/index.ts';
import { LineSplitter } from '../../src/relay/line-splitter.ts';
import { median } from '../support/sampling.ts';
import { type Faults, faultsOf, Order } from './order.ts';

const SILENCE_MS = 5000;
/** With this text, an envelope has about 200 bytes. */
export const TEXT = ''.padEnd(100, 'lorem ipsum dolor ');
const SEQ = /"seq\\?": ?(\d+)/;
const PLACEHOLDER = 987654321;

/** Sends numbered payloads to an agent that sends each one back. */
export class Echoes {
  readonly #socket: Socket;
  readonly #around: string[];
  readonly #order = new Order();
  #sent = 0;
  #onEchoes = () => {};

  constructor(socket: Socket) {
    this.#socket = socket;
    this.#around = `${encodeEnvelope({ seq: PLACEHOLDER, text: TEXT })}\n`.split(String(PLACEHOLDER));
    const line = (bytes: Buffer, start: number, end: number) => {
      const seq = SEQ.exec(bytes.toString('latin1', start, end))?.[1];
      if (seq !== undefined) this.#order.take(Number(seq));
    };
    const lines = new LineSplitter({ lineBytes: 1 << 16 }, { line, overflow() {} });
    // What a broken connection misses is counted as lost.
    socket.on('error', () => {});
    socket.on('data', (chunk: Buffer) => {
      lines.push(chunk);
      this.#onEchoes();
    });
  }

  get faults(): Faults {
    return faultsOf([this.#order], this.#sent);
  }

  /**
   * Returns the median round trip in milliseconds. Each message is sent after a random pause of up to `pauseMs`.
   * A fixed one would lock onto the period of a client that polls, and find it always at its best or its worst.
   */
  async roundTrip(count: number, pauseMs: number): Promise<number> {
    const times: number[] = [];
    while (times.length < count) {
      await sleep(Math.random() * pauseMs);
      const start = performance.now();
      this.#send(1);
      times.push((await this.#answered()) - start);
    }
    return median(times);
  }

  /** Keeps `window` messages in flight. */
  async stream(seconds: number, window: number): Promise<{ echoed: number; perSecond: number }> {
    const [start, before] = [performance.now(), this.#order.arrived];
    this.#onEchoes = () => this.#send(this.#order.next + window - this.#sent);
    this.#onEchoes();
    await sleep(seconds * 1000);
    const end = await this.#answered();
    const echoed = this.#order.arrived - before;
    return { echoed, perSecond: (1000 * echoed) / (end - start) };
  }

  #send(count: number): void {
    let lines = '';
    for (let left = count; left > 0; left--) lines += this.#around.join(String(this.#sent++));
    if (lines) this.#socket.write(lines);
  }

  /** Resolves with the time at which the last echo came, or at which it was given up on. */
  #answered(): Promise<number> {
    return new Promise((resolve) => {
      const finish = () => {
        clearTimeout(timer);
        this.#onEchoes = () => {};
        resolve(performance.now());
      };
      const timer = setTimeout(finish, SILENCE_MS);
      this.#onEchoes = () => (this.#order.arrived >= this.#sent ? finish() : timer.refresh());
      this.#onEchoes();
    });
  }
}
