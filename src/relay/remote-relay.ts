import { connect, type Socket } from 'node:net';
import { ConclaveError, type ErrorInfo, systemCode } from '../base/errors.ts';
import type { Endpoint } from '../model/messages/relay.ts';
import { formatAddress } from './address.ts';
import type { Hub } from './hub.ts';
import { LineSplitter } from './line-splitter.ts';

/** Another relay's envelope may be up to six times its longest line. */
const FOREIGN_LIMITS = { lineBytes: 1024 * 1024 };
const CONNECT_MS = 5000;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 5000;
const NEWLINE = Buffer.from('\n');

/** A connection to someone else's relay. It passes every line that it receives to `hub`, and reconnects when cut off. */
export class RemoteRelay {
  readonly address: string;
  connected = false;
  /** Why the last connection failed or ended. */
  error: ErrorInfo | undefined;
  readonly #hub: Hub;
  readonly #endpoint: Endpoint;
  readonly #changed: () => void;
  #socket: Socket | undefined;
  #retry: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;

  constructor(hub: Hub, endpoint: Endpoint, changed: () => void) {
    this.address = formatAddress(endpoint.host, endpoint.port);
    this.#hub = hub;
    this.#endpoint = endpoint;
    this.#changed = changed;
    hub.isMirror = true;
    hub.dispatcher.knowsEveryone = false;
    this.#connect();
  }

  inject(content: string): void {
    if (!this.connected) throw ConclaveError.from(this.error ?? this.#explain('has not answered yet'));
    this.#hub.inject(content);
    this.#socket?.write(`${content}\n`);
  }

  close(): void {
    const socket = this.#socket;
    this.#socket = undefined;
    this.#hub.isMirror = false;
    this.#hub.dispatcher.knowsEveryone = true;
    clearTimeout(this.#retry);
    socket?.destroy();
  }

  #connect(): void {
    const socket = connect({ ...this.#endpoint, noDelay: true, keepAlive: true, timeout: CONNECT_MS });
    this.#socket = socket;
    let failure = 'closed the connection';
    socket.on('timeout', () => socket.destroy(new Error('no answer')));
    socket.on('error', (error) => {
      failure = `cannot be reached (${systemCode(error) ?? error.message})`;
    });
    socket.on('connect', () => {
      socket.setTimeout(0);
      this.connected = true;
      this.error = undefined;
      this.#changed();
    });
    socket.on('close', () => {
      if (this.#socket !== socket) return;
      this.connected = false;
      this.error = this.#explain(failure);
      this.#retry = setTimeout(() => this.#connect(), this.#retryMs);
      this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
      this.#changed();
    });
    this.#read(socket);
  }

  #read(socket: Socket): void {
    const pieces: Buffer[] = [];
    const lines = new LineSplitter(FOREIGN_LIMITS, {
      line: (bytes, start, end) => pieces.push(Buffer.from(bytes.subarray(start, end)), NEWLINE),
      overflow: () => {
        const reason = `A line of more than ${FOREIGN_LIMITS.lineBytes} bytes was skipped.`;
        this.#hub.events.emit({ type: 'dropped', at: Date.now(), address: this.address, reason });
      },
    });
    socket.on('data', (chunk: Buffer) => {
      this.#retryMs = FIRST_RETRY_MS;
      lines.push(chunk);
      if (pieces.length > 0) this.#hub.forward(Buffer.concat(pieces.splice(0)));
      if (!this.#hub.congested()) return;
      socket.pause();
      void this.#hub.eased().then(() => socket.resume());
    });
  }

  #explain(failure: string): ErrorInfo {
    return {
      code: 'relay_unreachable',
      message: `The relay at ${this.address} ${failure}.`,
      hint: 'Check that it is running and that the address is right. Conclave keeps trying.',
    };
  }
}
