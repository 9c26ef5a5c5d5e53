import { addAbortListener } from 'node:events';
import type { Socket } from 'node:net';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import type { RealmCall } from '../../client/strand.ts';
import { onLines } from './lines.ts';

/** What a child says unasked: its kind, the call whose handler said it, and the details. */
export type RealmNotice = [kind: string, call: RealmCall | undefined, ...details: unknown[]];

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
  call: RealmCall | undefined;
  /** Passes on the cancel of the ask that the call works on. */
  cancelling: Disposable | undefined;
}

/** Calls into a strand's child process. `resources/python/summoner/_bridge/channel.py` describes the lines. */
export class RealmChannel {
  readonly #hello = Promise.withResolvers<unknown>();
  /** The first thing that `run()` says: what its client is made of. */
  readonly hello = this.#hello.promise;
  /** The error that the child said it is ending with. */
  failure: ErrorInfo | undefined;
  #early: RealmNotice[] = [];
  #onNotice = (notice: RealmNotice) => void this.#early.push(notice);
  readonly #socket: Socket;
  readonly #pending = new Map<number, Pending>();
  #outbox: unknown[][] = [];
  #flushDue = false;
  #lastId = 0;
  #closed: ErrorInfo | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
    onLines(socket, (line) => {
      for (const message of JSON.parse(line)) this.#take(message);
    });
  }

  /** Also delivers the notices that came before. */
  listen(onNotice: (notice: RealmNotice) => void): void {
    this.#onNotice = (notice) => void onNotice(notice);
    for (const notice of this.#early.splice(0)) onNotice(notice);
  }

  call<Result>(call: RealmCall | undefined, method: string, ...args: unknown[]): Promise<Result> {
    if (this.#closed) return Promise.reject(ConclaveError.from(this.#closed));
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      this.#outbox.push([id, method, ...args]);
      const cancelling = call?.asked && addAbortListener(call.asked.cancelled, () => this.tell('cancel', id));
      this.#pending.set(id, { resolve: resolve as Pending['resolve'], reject, call, cancelling });
      this.flushSoon();
    });
  }

  /** Wants no answer, and travels with the next call. */
  post(method: string, ...args: unknown[]): void {
    if (!this.#closed) this.#outbox.push([0, method, ...args]);
  }

  /** Wants no answer, and goes out now. */
  tell(method: string, ...args: unknown[]): void {
    this.post(method, ...args);
    this.flushSoon();
  }

  /** Waits until no promise has more to add, so that one write carries all the calls of a turn. */
  flushSoon(): void {
    if (this.#flushDue) return;
    this.#flushDue = true;
    queueMicrotask(() => process.nextTick(this.#flush));
  }

  /** Fails what is pending, and all that is asked from now on. */
  close(reason: ErrorInfo): void {
    this.#closed ??= reason;
    for (const { reject } of this.#pending.values()) reject(ConclaveError.from(this.#closed));
    this.#pending.clear();
  }

  readonly #flush = () => {
    this.#flushDue = false;
    if (this.#socket.writable) this.#socket.write(`${JSON.stringify(this.#outbox)}\n`);
    this.#outbox = [];
  };

  #take(message: [number, unknown, ErrorInfo?] | [string, number, ...unknown[]]): void {
    if (typeof message[0] === 'string') {
      const [kind, id, ...details] = message;
      if (kind === 'hello') this.#hello.resolve(details[0]);
      else if (kind === 'failed') this.failure ??= details[0] as ErrorInfo;
      else this.#onNotice([kind, this.#pending.get(id as number)?.call, ...details]);
      return;
    }
    const pending = this.#pending.get(message[0]);
    this.#pending.delete(message[0]);
    pending?.cancelling?.[Symbol.dispose]();
    if (message[2]) pending?.reject(ConclaveError.from(message[2] as ErrorInfo));
    else pending?.resolve(message[1]);
  }
}
