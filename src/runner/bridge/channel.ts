import { addAbortListener } from 'node:events';
import type { Socket } from 'node:net';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import type { RealmCall } from '../../client/strand.ts';
import { afterMicrotasks } from '../../client/waiting.ts';
import { onLines } from './lines.ts';

/** What a child says unasked: its kind, the call whose handler said it, and the details. */
export type RealmNotice = [kind: string, call: RealmCall | undefined, ...details: unknown[]];

type Reply = [id: number, result: unknown, error?: ErrorInfo];
type Received = Reply | [kind: string, id: number, ...details: unknown[]];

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
  /** Replies to the calls of a batch that the runtime has yet to make. */
  readonly #unclaimed = new Map<number, Reply>();
  #inbox: Received[] = [];
  /** Set while the runtime is going through the replies of a batch. */
  #catchingUp = false;
  #outbox: unknown[][] = [];
  #flushDue = false;
  #lastId = 0;
  #closed: ErrorInfo | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
    onLines(socket, (line) => {
      for (const message of JSON.parse(line)) this.#queue(message);
      this.#read();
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

  /** Waits for the reply to a call of a batch, which the child makes unasked and numbers from -1 down. */
  claim<Result>(call: RealmCall, id: number): Promise<Result> {
    return new Promise((resolve, reject) => {
      const pending = { resolve: resolve as Pending['resolve'], reject, call, cancelling: undefined };
      const reply = this.#unclaimed.get(id);
      if (reply) settle(pending, reply);
      else if (this.#closed) reject(ConclaveError.from(this.#closed));
      else this.#pending.set(id, pending);
      this.#unclaimed.delete(id);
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

  /**
   * A halt goes right behind the batch's last reply, though another thread may have put a notice between the two.
   * The runtime would otherwise take the batch for open, and wait for a call that the child never makes.
   */
  #queue(message: Received): void {
    const lastReply = message[0] === 'halted' ? this.#inbox.findLastIndex(([id]) => id === message[2]) : -1;
    if (lastReply === -1) this.#inbox.push(message);
    else this.#inbox.splice(lastReply + 1, 0, message);
  }

  /** What follows replies of a batch waits until the runtime has gone through them, so that all keeps its order. */
  #read(): void {
    let taken = 0;
    for (const message of this.#inbox) {
      const isOfBatch = message[0] === 'halted' || (typeof message[0] === 'number' && message[0] < 0);
      if (this.#catchingUp && !isOfBatch) break;
      if (isOfBatch && !this.#catchingUp) void this.#catchUp();
      this.#take(message);
      taken++;
    }
    this.#inbox = this.#inbox.slice(taken);
  }

  async #catchUp(): Promise<void> {
    this.#catchingUp = true;
    await Promise.resolve();
    await afterMicrotasks();
    this.#catchingUp = false;
    this.#read();
  }

  #take(message: Received): void {
    if (typeof message[0] === 'string') {
      const [kind, id, ...details] = message;
      if (kind === 'hello') this.#hello.resolve(details[0]);
      else if (kind === 'failed') this.failure ??= details[0] as ErrorInfo;
      else this.#onNotice([kind, this.#pending.get(id as number)?.call, ...details]);
      return;
    }
    const reply = message as Reply;
    const pending = this.#pending.get(reply[0]);
    this.#pending.delete(reply[0]);
    if (pending) settle(pending, reply);
    else if (reply[0] < 0) this.#unclaimed.set(reply[0], reply);
  }
}

function settle({ resolve, reject, cancelling }: Pending, [, result, error]: Reply): void {
  cancelling?.[Symbol.dispose]();
  if (error) reject(ConclaveError.from(error));
  else resolve(result);
}
