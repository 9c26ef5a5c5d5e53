import { connect, type Socket } from 'node:net';
import { ConclaveError, errorInfo, systemCode } from '../../base/errors.ts';
import { within } from '../../base/node/waiting.ts';
import type { Phase } from '../../model/agents/reports.ts';
import type { Endpoint } from '../../model/messages/relay.ts';
import { type FrameSink, LineReader } from '../../protocol/framing.ts';
import type { ClientConfig } from '../config.ts';
import type { Logger } from '../log.ts';
import { InterruptibleSleep } from '../waiting.ts';

export function showAddress({ host, port }: Endpoint): string {
  // Only an IPv6 address has a colon. `isIPv6` would take milliseconds to compile its pattern.
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export interface RelayChoice {
  primary: Endpoint;
  fallback: Endpoint;
  /** Whether a host started the agent on its own relay. That one is retried for ever, since the agent ends with the host. */
  hosted: boolean;
}

export interface ConnectionEvents extends FrameSink {
  phase(phase: Phase): void;
  /** `ready` has become true. */
  ready(): void;
  /** Every line that was waiting has been handed to the socket. */
  flushed(): void;
  /** A socket that was connected has closed, after `read` lines. */
  disconnected(read: number): void;
}

export interface FrameCounts {
  received: number;
  sent: number;
  /** Of those sent, the ones that had to wait for a new connection. */
  retried: number;
  dropped: number;
}

const CONNECT_TIMEOUT_MS = 10_000;
const HOSTED_MAX_DELAY_SECONDS = 3;
const CLOSE_TIMEOUT_MS = 500;
/** A plain sender that travels does so on every connection, which would otherwise flood a relay with them. */
const TRAVEL_GAP_MS = 250;
/** Senders wait while this much is unwritten. */
const BACKLOG_BYTES = 1024 * 1024;

const reasons: Record<string, string> = {
  ECONNREFUSED: 'nothing is listening there',
  ECONNRESET: 'the connection was reset',
  ENOTFOUND: 'the host name is unknown',
};

/** One agent's connection to a relay, kept up across drops, failover and travel. */
export class RelayConnection {
  readonly counts: FrameCounts = { received: 0, sent: 0, retried: 0, dropped: 0 };
  /** Our own end of the latest socket, which is how peers know this agent. */
  address = '';
  /** How many times it has connected. */
  generation = 0;
  /** The lines read from the latest socket, skipped ones too, and those written to it. */
  lines = { read: 0, written: 0 };

  readonly #relays: RelayChoice;
  readonly #settings: ClientConfig['hyper_parameters'];
  readonly #events: ConnectionEvents;
  readonly #log: Logger;
  readonly #sleeper = new InterruptibleSleep();
  #socket: Socket | undefined;
  #connected = false;
  #reading = true;
  #closing = false;
  #destination: Endpoint | undefined;
  #outbox: string[] = [];
  /** What is in the outbox, and what the socket has yet to write. */
  #unwritten = 0;
  #flushing = false;

  constructor(relays: RelayChoice, config: ClientConfig, events: ConnectionEvents, log: Logger) {
    this.#relays = relays;
    this.#settings = config.hyper_parameters;
    this.#events = events;
    this.#log = log;
  }

  /** Connected, and keeping up with what is written. */
  get ready(): boolean {
    return this.#connected && this.#unwritten < BACKLOG_BYTES;
  }

  get flushed(): boolean {
    return this.#outbox.length === 0;
  }

  /** A line written while the connection is down goes out on the next one. */
  write(line: string): void {
    this.#outbox.push(line);
    this.#unwritten += line.length + 1;
    if (!this.#settings.sender.batch_drain) this.#flush();
    else if (!this.#flushing) {
      this.#flushing = true;
      setImmediate(() => this.#flush());
    }
  }

  /** Writes a line that Conclave's relay keeps to itself, and that no count includes. It is about this socket alone. */
  tellRelay(line: string): void {
    if (this.#connected) this.#socket?.write(`${line}\n`);
  }

  /** While off, the relay holds our messages. */
  setReading(reading: boolean): void {
    if (reading === this.#reading) return;
    this.#reading = reading;
    if (reading) this.#socket?.resume();
    else this.#socket?.pause();
  }

  travelTo(destination: Endpoint): void {
    this.#destination = destination;
    void this.#hangUp();
  }

  /** Writes what is left, and makes `run` return. */
  async close(): Promise<void> {
    this.#closing = true;
    await this.#hangUp();
    this.counts.dropped += this.#outbox.splice(0).length;
  }

  /** Stays connected until closed. Throws `relay_unreachable` once the retries are used up. */
  async run(): Promise<void> {
    const { primary, fallback, hosted } = this.#relays;
    const limits = this.#settings.reconnection;
    let target = primary;
    let onFallback = false;
    let failures = 0;
    let nextTravel = 0;
    while (!this.#closing) {
      if (this.#destination) {
        if (performance.now() < nextTravel) {
          await this.#sleeper.sleep(nextTravel - performance.now());
          continue;
        }
        nextTravel = performance.now() + TRAVEL_GAP_MS;
        [target, onFallback, failures] = [this.#destination, false, 0];
        this.#destination = undefined;
      }
      const generation = this.generation;
      const reason = await this.#attempt(target);
      if (this.#closing || this.#destination) continue;
      if (this.generation !== generation) [onFallback, failures] = [false, 0];

      const problem = `No connection to the relay at ${showAddress(target)}: ${reason}.`;
      const atHome = hosted && showAddress(target) === showAddress(fallback);
      const limit = atHome ? null : onFallback ? limits.default_retry_limit : limits.primary_retry_limit;
      if (++failures >= (limit ?? Infinity)) {
        if (onFallback) {
          throw new ConclaveError('relay_unreachable', problem, {
            hint: 'Start one with "conclave relay", or correct the host and port.',
          });
        }
        [target, onFallback, failures] = [fallback, true, 0];
      }
      const longest = atHome
        ? HOSTED_MAX_DELAY_SECONDS
        : Math.max(limits.max_retry_delay_seconds, limits.retry_delay_seconds);
      const delay = Math.min(
        longest,
        limits.retry_delay_seconds * 2 ** Math.min(20, Math.max(0, failures - 1)),
      );
      // What the relay had for this agent is lost too, and only a host can count that, so `dropped` is left out.
      const { dropped: _, ...counts } = this.counts;
      this.#log.warn(`${problem} Trying ${showAddress(target)} in ${delay} s.`, counts);
      const retryAt = Date.now() + delay * 1000;
      this.#events.phase({ type: 'retrying', attempt: Math.max(1, failures), retryAt, reason: problem });
      await this.#sleeper.sleep(delay * 1000);
    }
  }

  /** Connects, and resolves with the reason once the socket has closed. */
  #attempt(target: Endpoint): Promise<string> {
    const socket = connect({ ...target, noDelay: true, keepAlive: true, timeout: CONNECT_TIMEOUT_MS });
    const sink: FrameSink = {
      line: (line) => {
        this.lines.read++;
        this.#events.line(line);
      },
      skipped: (why) => {
        this.lines.read++;
        this.#events.skipped(why);
      },
    };
    const reader = new LineReader(sink, this.#settings.receiver.max_bytes_per_line);
    const { generation } = this;
    let reason = 'it closed the connection';
    this.#socket = socket;
    socket.on('connect', () => this.#onConnect(socket, target));
    socket.on('timeout', () => socket.destroy(new Error('it did not answer')));
    socket.on('data', (chunk: Buffer) => reader.push(chunk));
    socket.on('end', () => {
      this.#connected = false;
      reader.end();
    });
    socket.on('error', (error) => {
      reason = reasons[systemCode(error) ?? ''] ?? errorInfo(error).message;
    });
    if (!this.#reading) socket.pause();
    return new Promise((resolve) => {
      socket.on('close', () => {
        this.#connected = false;
        this.#socket = undefined;
        if (this.generation !== generation) this.#events.disconnected(this.lines.read);
        resolve(reason);
      });
    });
  }

  #onConnect(socket: Socket, target: Endpoint): void {
    socket.setTimeout(0);
    this.#connected = true;
    this.generation++;
    this.lines = { read: 0, written: 0 };
    this.address = showAddress({ host: socket.localAddress ?? '', port: socket.localPort ?? 0 });
    this.#log.info(`Connected to the relay at ${showAddress(target)}.`);
    this.#events.phase({ type: 'connected', address: this.address, relay: showAddress(target) });
    this.counts.retried += this.#outbox.length;
    this.#flush();
    this.#events.ready();
  }

  #flush(): void {
    this.#flushing = false;
    if (!this.#connected || !this.#socket?.writable || this.#outbox.length === 0) return;
    const lines = this.#outbox;
    const text = `${lines.join('\n')}\n`;
    this.#outbox = [];
    this.counts.sent += lines.length;
    this.lines.written += lines.length;
    this.#socket.write(text, (error) => {
      const wasReady = this.ready;
      this.#unwritten -= text.length;
      if (!wasReady && this.ready) this.#events.ready();
      if (!error) return;
      // Some may have arrived, so sending them again could repeat them.
      this.counts.sent -= lines.length;
      this.counts.dropped += lines.length;
    });
    this.#events.flushed();
  }

  async #hangUp(): Promise<void> {
    const socket = this.#socket;
    if (!socket) return this.#sleeper.interrupt();
    this.#flush();
    if (this.#connected) {
      this.#connected = false;
      // Closing with input unread would reset the connection, and the relay could lose our last lines.
      socket.end().resume();
      await within(CLOSE_TIMEOUT_MS, new Promise((resolve) => socket.once('close', resolve)));
    }
    socket.destroy();
  }
}
