import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LineSplitter } from '../../src/relay/line-splitter.ts';
import { LOOPBACK } from '../support/ports.ts';
import { poll } from '../support/sampling.ts';
import { type RelayDialect, summonerDialect } from './dialects.ts';
import { contentOf, Numbered } from './numbered.ts';
import { type Faults, faultsOf, Order } from './order.ts';

/** The most messages in flight. A message is in flight until every reader has it. */
const WINDOW = 256;
/** One delivery in this many is parsed and compared in full. */
const COMPARE_EVERY = 251;
const SILENCE_MS = 5000;
const PROBE = 'probe';

export interface Load {
  seconds: number;
  /** Messages a second. By default, as many as the window allows. */
  rate?: number;
}

export interface Delivered {
  sent: number;
  deliveries: number;
  /** Milliseconds until the last reader had each message. Kept only at a set rate. */
  latencies: number[];
  faults: Faults;
}

/** Clients of one relay, for one run: the first sends, and the others check all that they get. */
export class FanOut {
  readonly #dialect: RelayDialect;
  readonly #numbered: Numbered;
  readonly #buffer = Buffer.allocUnsafe(1 << 20);
  readonly #sockets: Socket[] = [];
  readonly #orders: Order[] = [];
  readonly #probed = new Set<Order>();
  readonly #sentAt = new Float64Array(WINDOW);
  readonly #awaited = new Int32Array(WINDOW);
  #sent = 0;
  #settled = 0;
  #lines = 0;
  #altered = 0;
  #onSettled: (sentAt: number) => void = () => {};

  constructor(dialect = summonerDialect) {
    this.#dialect = dialect;
    this.#numbered = new Numbered(dialect);
  }

  /** Resolves once the relay has really taken in every client. */
  async connect(port: number, clients: number): Promise<this> {
    while (this.#sockets.length < clients) await once(this.#join(port), 'connect');
    const reachesAll = () => {
      if (this.#probed.size >= clients - 1) return true;
      this.#sockets[0]?.write(this.#dialect.frame(PROBE));
      return false;
    };
    await poll('a probe to reach every client', reachesAll, 50);
    return this;
  }

  /** Sends, waits for what is in flight, and disconnects. */
  async run({ seconds, rate }: Load): Promise<Delivered> {
    const latencies: number[] = [];
    const start = performance.now();
    let queued = false;
    let [due, nextAt] = [0, 0];
    const pump = () => {
      queued = false;
      const elapsed = (performance.now() - start) / 1000;
      // The gaps are those of independent arrivals, so that none locks onto a timer of the relay's.
      for (; rate && nextAt <= elapsed; due++) nextAt -= Math.log(1 - Math.random()) / rate;
      if (elapsed < seconds) this.#sendUpTo(rate ? due : Infinity);
    };
    this.#onSettled = (sentAt) => {
      if (rate) latencies.push(performance.now() - sentAt);
      else if (!queued) setImmediate(pump);
      queued = true;
    };
    const pacer = rate ? setInterval(pump, 1) : undefined;
    pump();
    await sleep(seconds * 1000);
    clearInterval(pacer);
    await this.#drain();

    const [own, ...readers] = this.#orders;
    const faults = faultsOf(readers, this.#sent, this.#altered);
    faults.repeated += own?.arrived ?? 0;
    for (const socket of this.#sockets) socket.destroy();
    return { sent: this.#sent, deliveries: this.#sent * readers.length - faults.lost, latencies, faults };
  }

  async #drain(): Promise<void> {
    const deadline = performance.now() + SILENCE_MS;
    const behind = () => this.#orders.slice(1).some(({ arrived }) => arrived < this.#sent);
    while (behind() && performance.now() < deadline) await sleep(10);
    // The wait leaves time for a duplicate of the last message to arrive.
    await sleep(50);
  }

  #join(port: number): Socket {
    const order = new Order();
    const lines = new LineSplitter(
      { lineBytes: this.#buffer.length },
      { line: (bytes, start, end) => this.#take(order, bytes, start, end), overflow: () => this.#altered++ },
    );
    const callback = (length: number) => {
      lines.push(this.#buffer.subarray(0, length));
      return true;
    };
    const socket = connect({
      host: LOOPBACK,
      port,
      noDelay: true,
      onread: { buffer: this.#buffer, callback },
    });
    // What a broken connection misses is counted as lost.
    socket.on('error', () => {}).write(this.#dialect.greeting);
    this.#orders.push(order);
    this.#sockets.push(socket);
    return socket;
  }

  #sendUpTo(due: number): void {
    const count = Math.min(due, this.#settled + WINDOW) - this.#sent;
    if (count <= 0) return;
    const batch = this.#numbered.write(this.#sent, count);
    const now = performance.now();
    for (const end = this.#sent + count; this.#sent < end; this.#sent++) {
      this.#sentAt[this.#sent % WINDOW] = now;
      this.#awaited[this.#sent % WINDOW] = this.#orders.length - 1;
    }
    this.#sockets[0]?.write(batch);
  }

  #take(order: Order, bytes: Buffer, start: number, end: number): void {
    const number = this.#numbered.read(bytes, start, end);
    if (number === -1) {
      if (!this.#probed.has(order) && bytes.subarray(start, end).includes(PROBE)) this.#probed.add(order);
      return;
    }
    const compare = this.#lines++ % COMPARE_EVERY === 0;
    if (
      number >= this.#sent ||
      (compare && this.#dialect.unframe(bytes.toString('utf8', start, end)) !== contentOf(number))
    ) {
      this.#altered++;
      return;
    }
    // A message that was skipped frees its place too, or one loss would stall the run.
    for (let passed = order.next; passed <= number; passed++) {
      const slot = passed % WINDOW;
      if (--(this.#awaited[slot] as number) > 0) continue;
      this.#settled++;
      this.#onSettled(this.#sentAt[slot] as number);
    }
    order.take(number);
  }
}
