import type { Socket } from 'node:net';
import { z } from 'zod';
import { ConclaveError, ErrorInfo, errorInfo } from '../base/errors.ts';
import type { Topic } from '../model/topic.ts';

/** A frame with a topic is a note, or a call when it has an id; one without is the reply to a call. */
const Frame = z.object({
  topic: z.string().optional(),
  id: z.number().optional(),
  body: z.unknown().optional(),
  error: ErrorInfo.optional(),
});
type Frame = z.infer<typeof Frame>;

const lineOf = (frame: Frame) => `${JSON.stringify(frame)}\n`;

/** How long `notifySoon` waits. The window is updated half as often, so it shows text no less smoothly. */
const SOON_MS = 25;

/** Typed notes and calls, both ways, as JSON lines on one socket. Frames arrive in the order sent. */
export class Channel {
  /** Settles when either end closes. */
  readonly closed: Promise<void>;
  /** Hears of each note that could not be read or handled; a failed call is answered instead. */
  onFault: (error: ErrorInfo) => void = () => {};

  readonly #socket: Socket;
  readonly #handlers = new Map<string, (body: unknown) => unknown>();
  readonly #interceptors = new Map<string, (body: unknown) => unknown>();
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #unrefWhenIdle: boolean;
  #lastId = 0;
  /** The lines that `notifySoon` has kept back, and the timer that will send them. */
  #unsent = '';
  #sendTimer: NodeJS.Timeout | undefined;

  /** With `unrefWhenIdle`, the socket keeps the process alive only while a call awaits its reply. */
  constructor(socket: Socket, { unrefWhenIdle = false } = {}) {
    this.#socket = socket;
    this.#unrefWhenIdle = unrefWhenIdle;
    if (unrefWhenIdle) socket.unref();
    // Not readline, which also breaks lines at U+2028.
    let partial = '';
    socket.setEncoding('utf8').on('data', (chunk: string) => {
      const lines = chunk.split('\n');
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? '';
      for (const line of lines) this.#receive(line);
    });
    // An error is always followed by 'close', which is the one place that cleans up.
    socket.on('error', () => {});
    this.closed = new Promise((resolve) => {
      socket.once('close', () => {
        for (const call of this.#waiting.values()) call.reject(closedError());
        this.#waiting.clear();
        resolve();
      });
    });
  }

  /** Bytes that the other end has yet to take. A sender of optional notes skips them when this grows. */
  get backlog(): number {
    return this.#socket.writableLength + this.#unsent.length;
  }

  notify<Body>(topic: Topic<Body>, body: Body): void {
    this.#write({ topic: topic.name, body });
  }

  /**
   * Sends a note with the next frame, or after a moment if none follows. Each write wakes the other process, which
   * costs more than a small note does. The note is lost if the channel closes first.
   */
  notifySoon<Body>(topic: Topic<Body>, body: Body): void {
    this.#unsent += lineOf({ topic: topic.name, body });
    this.#sendTimer ??= setTimeout(() => {
      this.#sendTimer = undefined;
      this.#send('');
    }, SOON_MS).unref();
  }

  call<Body, Reply>(topic: Topic<Body, Reply>, body: Body): Promise<Reply> {
    if (!this.#socket.writable) return Promise.reject(closedError());
    const call = Promise.withResolvers<unknown>();
    const id = ++this.#lastId;
    this.#write({ topic: topic.name, id, body });
    this.#waiting.set(id, call);
    this.#socket.ref();
    return call.promise as Promise<Reply>;
  }

  /** Answers a topic's notes and calls. A later handler replaces an earlier one. */
  handle<Body, Reply>(topic: Topic<Body, Reply>, handler: (body: Body) => Reply | Promise<Reply>): void {
    this.#handlers.set(topic.name, (body) => handler(topic.body.parse(body)));
  }

  /** Answers a topic in place of its handler. `interceptor` is given that handler, if there is one by then. */
  intercept<Body, Reply>(
    topic: Topic<Body, Reply>,
    interceptor: (body: Body, handler?: (body: Body) => Reply | Promise<Reply>) => Promise<Reply>,
  ): void {
    const { name } = topic;
    this.#interceptors.set(name, (body) =>
      interceptor(topic.body.parse(body), this.#handlers.get(name) as Parameters<typeof interceptor>[1]),
    );
  }

  close(): void {
    this.#socket.destroySoon();
  }

  #write(frame: Frame): void {
    this.#send(lineOf(frame));
  }

  #send(line: string): void {
    const text = this.#unsent + line;
    this.#unsent = '';
    if (text && this.#socket.writable) this.#socket.write(text);
  }

  #receive(line: string): void {
    let frame: Frame;
    try {
      frame = Frame.parse(JSON.parse(line));
    } catch (error) {
      this.onFault(errorInfo(error, 'malformed_report'));
      return;
    }
    if (frame.topic !== undefined) void this.#answer(frame.topic, frame);
    else if (frame.id !== undefined) this.#settle(frame.id, frame);
  }

  async #answer(topic: string, { id, body }: Frame): Promise<void> {
    try {
      const handler = this.#interceptors.get(topic) ?? this.#handlers.get(topic);
      if (!handler) throw new ConclaveError('unknown_topic', `Nothing at the other end handles "${topic}".`);
      const reply = await handler(body);
      if (id !== undefined) this.#write({ id, body: reply });
    } catch (error) {
      if (id === undefined) this.onFault(errorInfo(error, 'malformed_report'));
      else this.#write({ id, error: errorInfo(error) });
    }
  }

  #settle(id: number, { body, error }: Frame): void {
    const call = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (this.#unrefWhenIdle && this.#waiting.size === 0) this.#socket.unref();
    if (error) call?.reject(ConclaveError.from(error));
    else call?.resolve(body);
  }
}

function closedError(): ConclaveError {
  return new ConclaveError('link_closed', 'The process at the other end has gone.');
}
