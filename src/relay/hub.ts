import { isUtf8 } from 'node:buffer';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConclaveError } from '../base/errors.ts';
import { defaultLimits } from '../base/limits.ts';
import { Listeners } from '../base/node/feed.ts';
import { ASKING_MARK, readAsking, readPresence } from '../model/asking/wire.ts';
import type { Handling } from '../model/messages/message.ts';
import { readRelayed } from '../model/messages/payload.ts';
import { Dispatcher } from './dispatcher.ts';
import { EnvelopeWriter, envelopePrefix, type LineRefusal } from './envelope-writer.ts';
import type { HubEvent, Interceptor } from './events.ts';
import { countLines, LineSearch } from './line-splitter.ts';
import { Peer, type Transport } from './peer.ts';

export interface RelayLimits {
  /** The longest envelope, LF included. */
  lineBytes: number;
  /** A peer with more than this waiting for it is disconnected. */
  backlogBytes: number;
  /** The most lines that one peer may send in a minute. Off by default. */
  messagesPerMinute?: number;
  /** Disconnects a peer that sends nothing for this long. Off by default. */
  idleSeconds?: number;
}

/** The `remote_addr` of an injected line. No socket has port 0, so it is never a peer's. */
export const INJECTED_ADDRESS = '127.0.0.1:0';

/** A batch this large is sent without waiting for the event loop's turn to end, so it stays in the processor's cache. */
const FULL_BATCH_BYTES = 256 * 1024;
const PATIENCE_MS = 500;

/**
 * Passes each line to every other peer. All that arrives in one turn of the event loop is wrapped once, into
 * one batch, and each peer gets one write.
 */
export class Hub {
  readonly peers = new Set<Peer>();
  readonly events = new Listeners<[HubEvent]>();
  readonly limits: RelayLimits = { lineBytes: 0, backlogBytes: 0 };
  readonly dispatcher = new Dispatcher((address, line) => this.send(address, line));
  interceptor: Interceptor | undefined;
  /** Bytes by which an envelope must stay under the limit, since it may grow on its way to other relays. */
  headroom = 0;
  /** Set while the agents are on someone else's relay, whose lines this hub only repeats. */
  isMirror = false;
  /** Lines relayed since the start. */
  relayed = 0;

  readonly #asking = new LineSearch(ASKING_MARK, 've.'.length);
  readonly #writer = new EnvelopeWriter();
  /** Whoever is behind with what was relayed, and wants the senders paused. */
  readonly #brakes = new Set<object>();
  readonly #paused = new Set<Peer>();
  #scheduled = false;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(limits: Partial<RelayLimits> = {}) {
    this.setLimits(limits);
  }

  /** Takes effect at once, for the peers already here too. */
  setLimits({ lineBytes, backlogBytes, messagesPerMinute, idleSeconds }: Partial<RelayLimits>): void {
    Object.assign(this.limits, {
      lineBytes: lineBytes ?? defaultLimits.lineBytes,
      backlogBytes: backlogBytes ?? defaultLimits.backlogBytes,
      messagesPerMinute,
      idleSeconds,
    });
    clearTimeout(this.#idleTimer);
    this.#dismissIdle();
  }

  /** The connected peers, with the messages that each has sent and received. */
  counts(): { address: string; sent: number; received: number }[] {
    return [...this.peers].map(({ address, sent, missed }) => ({
      address,
      sent,
      received: this.relayed - missed - sent,
    }));
  }

  join(address: string, transport: Transport, name?: string): Peer {
    this.flush();
    const peer = new Peer(address, transport, this.relayed);
    this.peers.add(peer);
    this.events.emit({ type: 'joined', at: Date.now(), address, name });
    if (!this.#idleTimer) this.#dismissIdle();
    return peer;
  }

  leave(peer: Peer, reason?: string): void {
    if (!this.peers.delete(peer)) return;
    this.#paused.delete(peer);
    this.flush();
    this.events.emit({ type: 'left', at: Date.now(), address: peer.address, reason });
    this.dispatcher.left(peer.address);
  }

  /** Ends a connection, telling the peer why. */
  dismiss(peer: Peer, reason: string): void {
    this.#warn(peer, reason);
    this.leave(peer, reason);
    peer.transport.end();
  }

  /** Call once for each chunk that a peer sends, before its lines. */
  heard(peer: Peer): void {
    peer.lastHeardAt = Date.now();
    if (this.#brakes.size === 0) return;
    this.#paused.add(peer);
    peer.transport.pause();
  }

  receive(peer: Peer, bytes: Buffer, start: number, end: number): void {
    const { messagesPerMinute } = this.limits;
    if (messagesPerMinute !== undefined && !peer.withinRate(messagesPerMinute)) {
      this.refuse(peer, 'rate_limit');
      return;
    }
    if (this.#asking.finds(bytes, start, end) && this.#takeAsking(peer, bytes.subarray(start, end))) return;
    if (this.interceptor && this.#offer(this.interceptor, peer, bytes.subarray(start, end))) return;
    const offset = this.#writer.length;
    const refusal = this.#writer.wrap(peer.prefix, bytes, start, end, this.#maxBytes);
    if (refusal) {
      this.refuse(peer, refusal);
      return;
    }
    peer.own(offset, this.#writer.length);
    this.relayed++;
    if (this.#writer.length >= FULL_BATCH_BYTES) this.flush();
    else if (!this.#scheduled) {
      this.#scheduled = true;
      setImmediate(() => {
        this.#scheduled = false;
        this.flush();
      });
    }
  }

  refuse(peer: Peer, refusal: LineRefusal | 'rate_limit'): void {
    const count = peer.countRefusal();
    if (count === 0) return;
    const others = count > 1 ? ` So were ${count - 1} more since the last warning.` : '';
    const reason = `A line was dropped: ${this.#explain(refusal)}.${others}`;
    this.flush();
    this.#warn(peer, reason);
    this.events.emit({ type: 'dropped', at: Date.now(), address: peer.address, reason });
  }

  /** Relays `content` as if from `address`, to every peer but the one that has that address. */
  send(address: string, content: string, handling?: Handling[], original?: string): void {
    if (content.includes('\n')) {
      throw new ConclaveError('bad_line', 'A message is one line, and this has a line break.', {
        hint: 'Send it as JSON, where a line break is written \\n.',
      });
    }
    const deliver = (line = content) => this.#relay(address, line, handling, original);
    const asking = readAsking(content);
    if (asking) this.dispatcher.route(address, asking, deliver);
    else deliver();
  }

  inject(content: string, address = INJECTED_ADDRESS): void {
    this.send(address, content, ['injected']);
  }

  /** Hands every peer envelopes that another relay built. */
  forward(envelopes: Buffer): void {
    this.flush();
    this.relayed += countLines(envelopes);
    this.#broadcast({ type: 'relayed', at: Date.now(), envelopes, foreign: true });
    if (!envelopes.includes(ASKING_MARK)) return;
    for (const line of envelopes.toString().split('\n')) {
      const sent = line.includes(ASKING_MARK) ? readRelayed(line) : undefined;
      const asking = sent && readAsking(sent.content);
      if (asking) this.dispatcher.observe(sent.address, asking);
    }
  }

  /** Stops reading from each peer that sends, until every holder has released its brake. Nothing is lost. */
  brake(holder: object): void {
    this.#brakes.add(holder);
  }

  releaseBrake(holder: object): void {
    if (!this.#brakes.delete(holder) || this.#brakes.size > 0) return;
    for (const peer of this.#paused) {
      peer.lastHeardAt = Date.now();
      peer.transport.resume();
    }
    this.#paused.clear();
  }

  /** Whether more lines now would risk disconnecting a peer, or come faster than an observer can take them. */
  congested(): boolean {
    const half = this.limits.backlogBytes / 2;
    return this.#brakes.size > 0 || this.peers.values().some((peer) => peer.transport.backlog() > half);
  }

  /** Waits for congestion to pass. A peer that has stopped reading is given only a short while. */
  async eased(signal?: AbortSignal): Promise<void> {
    const deadline = Date.now() + PATIENCE_MS;
    while (!signal?.aborted && (this.#brakes.size > 0 || (this.congested() && Date.now() < deadline)))
      await sleep(10);
  }

  flush(): void {
    if (this.#writer.length === 0) return;
    this.#broadcast({ type: 'relayed', at: Date.now(), envelopes: this.#writer.take() });
  }

  get #maxBytes(): number {
    return this.limits.lineBytes - this.headroom;
  }

  /** Disconnects idle peers, and schedules the next check while any peer remains. */
  #dismissIdle(): void {
    const { idleSeconds } = this.limits;
    this.#idleTimer = undefined;
    if (idleSeconds === undefined || this.peers.size === 0) return;
    const cutoff = Date.now() - idleSeconds * 1000;
    for (const peer of this.peers) {
      if (peer.lastHeardAt > cutoff || this.#paused.has(peer)) continue;
      this.dismiss(peer, `Disconnected after ${idleSeconds} s without sending.`);
    }
    this.#idleTimer = setTimeout(() => this.#dismissIdle(), Math.min(1000, idleSeconds * 250)).unref();
  }

  #relay(address: string, content: string, handling?: Handling[], original?: string): void {
    this.flush();
    const bytes = Buffer.from(content);
    const refusal = this.#writer.wrap(envelopePrefix(address), bytes, 0, bytes.length, this.#maxBytes);
    if (refusal) {
      throw new ConclaveError(refusal, `The message was not sent: ${this.#explain(refusal)}.`, {
        hint: 'Send less at a time.',
      });
    }
    const sender = this.peers.values().find((peer) => peer.address === address);
    sender?.own(0, this.#writer.length);
    this.relayed++;
    this.#broadcast({ type: 'relayed', at: Date.now(), envelopes: this.#writer.take(), handling, original });
  }

  #broadcast(event: HubEvent & { type: 'relayed' }): void {
    const { backlogBytes } = this.limits;
    const whole = [event.envelopes];
    const slow: Peer[] = [];
    for (const peer of this.peers) {
      const pieces = peer.ownRanges.length === 0 ? whole : peer.takeShare(event.envelopes);
      if (pieces.length === 0) continue;
      if (peer.transport.backlog() > backlogBytes) slow.push(peer);
      else peer.transport.write(pieces);
    }
    this.events.emit(event);
    for (const peer of slow) {
      this.leave(peer, `Disconnected for not reading: more than ${backlogBytes} bytes were waiting for it.`);
      peer.transport.destroy();
    }
  }

  /** Returns whether the line is dealt with. If it is not, it goes the way of any other. */
  #takeAsking({ address, prefix }: Peer, line: Buffer): boolean {
    if (!isUtf8(line) || !this.#writer.fits(prefix, line, this.#maxBytes)) return false;
    const content = line.toString();
    const presence = readPresence(content);
    if (presence) this.dispatcher.notePresence(address, presence);
    else if (this.interceptor) return false;
    else this.send(address, content);
    return true;
  }

  #offer(interceptor: Interceptor, { address, prefix }: Peer, line: Buffer): boolean {
    // A line that could never be released is refused now, as if there were no interceptor.
    if (!this.#writer.fits(prefix, line, this.#maxBytes)) return false;
    const content = line.toString();
    return interceptor({
      address,
      content,
      release: ({ content: edited = content, handling } = {}) =>
        this.send(address, edited, handling, edited === content ? undefined : content),
      drop: (reason) => {
        this.flush();
        this.events.emit({ type: 'dropped', at: Date.now(), address, reason, content });
      },
    });
  }

  #explain(refusal: LineRefusal | 'rate_limit'): string {
    if (refusal === 'bad_encoding') return 'it is not valid UTF-8';
    if (refusal === 'too_long')
      return `once relayed it would pass the limit of ${this.limits.lineBytes} bytes`;
    return `the rate limit is ${this.limits.messagesPerMinute} messages a minute`;
  }

  /** Summoner's relays warn in bare text, which its clients hand to receivers as a string. */
  #warn({ transport }: Peer, text: string): void {
    if (transport.backlog() <= this.limits.backlogBytes) transport.write([Buffer.from(`Warning: ${text}\n`)]);
  }
}
