import { envelopePrefix } from './envelope-writer.ts';

/** What the hub needs of a connection, be it TCP or WebSocket. */
export interface Transport {
  /** Bytes written and not yet taken by the network. */
  backlog(): number;
  /** Each piece is whole lines. All of them go out in one write. */
  write(pieces: Buffer[]): void;
  pause(): void;
  resume(): void;
  /** Sends what is waiting, within a short time, and then closes. */
  end(): void;
  destroy(): void;
}

const RATE_WINDOW_MS = 60_000;
const REPORT_GAP_MS = 1000;

/** One connection, as the hub sees it. */
export class Peer {
  readonly address: string;
  readonly transport: Transport;
  readonly prefix: Buffer;
  /** Start and end offsets, in pairs, of this peer's own envelopes in the batch being built. */
  readonly ownRanges: number[] = [];
  /** How many lines the hub had relayed when this peer joined. */
  readonly missed: number;
  sent = 0;
  lastHeardAt = Date.now();
  #windowStart = 0;
  #windowCount = 0;
  #reportedAt = 0;
  #unreported = 0;

  constructor(address: string, transport: Transport, missed: number) {
    this.missed = missed;
    this.address = address;
    this.transport = transport;
    this.prefix = envelopePrefix(address);
  }

  /** Counts one line against a fixed window, as Summoner's Rust relay does. */
  withinRate(perMinute: number): boolean {
    if (this.lastHeardAt - this.#windowStart >= RATE_WINDOW_MS) {
      this.#windowStart = this.lastHeardAt;
      this.#windowCount = 0;
    }
    return ++this.#windowCount <= perMinute;
  }

  /** Counts a refused line. Returns how many to report now: a flood of them is reported once a second. */
  countRefusal(): number {
    this.#unreported++;
    if (this.lastHeardAt - this.#reportedAt < REPORT_GAP_MS) return 0;
    const count = this.#unreported;
    this.#reportedAt = this.lastHeardAt;
    this.#unreported = 0;
    return count;
  }

  own(start: number, end: number): void {
    this.sent++;
    const last = this.ownRanges.length - 1;
    if (last > 0 && this.ownRanges[last] === start) this.ownRanges[last] = end;
    else this.ownRanges.push(start, end);
  }

  /** The parts of a batch that others sent. Forgets this peer's own ranges, ready for the next batch. */
  takeShare(batch: Buffer): Buffer[] {
    const edges = [0, ...this.ownRanges.splice(0), batch.length];
    const pieces: Buffer[] = [];
    for (let index = 0; index < edges.length; index += 2) {
      if (edges[index] !== edges[index + 1]) pieces.push(batch.subarray(edges[index], edges[index + 1]));
    }
    // A small slice waiting in a backlog would keep the whole batch alive, uncounted.
    return pieces.length > 0 && this.transport.backlog() > 0 ? [Buffer.concat(pieces)] : pieces;
  }
}
