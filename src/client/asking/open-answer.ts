import { setMaxListeners } from 'node:events';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { type Ask, type AskingMessage, DEFAULT_TIMEOUT_MS } from '../../model/asking/wire.ts';
import { relayLineBytes } from '../config.ts';
import type { Work } from '../runtime/work.ts';
import type { Asked } from '../strand.ts';

/** Text is gathered for this long, since each piece is a message that every peer gets and the history keeps. */
const TEXT_GAP_MS = 50;
/** The most bytes that one character can take once a relay has escaped it, with room for the other fields. */
const BYTES_PER_CHARACTER = 16;
/** The asker's cancel normally comes first. The deadline here is for an asker that sends none. */
const DEADLINE_GRACE_MS = 250;

type Reply =
  | { kind: 'conclave.text'; text: string }
  | { kind: 'conclave.answer'; payload: unknown }
  | { kind: 'conclave.error'; error: ErrorInfo };

/** One ask that an agent has in hand. It ends once, and sends nothing after that. */
export class OpenAnswer implements Asked {
  readonly ask: Ask;
  readonly id: string;
  readonly timeoutMs: number;
  readonly cancelled: AbortSignal;
  readonly ended: Promise<void>;
  /** How many asks its handler has made. */
  children = 0;
  /** The work on it of the strand that has it now. */
  work: Work | undefined;
  streams = false;

  readonly #name: string;
  readonly #write: (message: AskingMessage, work?: Work) => void;
  readonly #cancel = new AbortController();
  readonly #end: () => void;
  #isOpen = true;
  #text = '';
  #textTimer: NodeJS.Timeout | undefined;

  constructor(
    ask: Ask,
    name: string,
    write: (message: AskingMessage, work?: Work) => void,
    { onEnd, onDeadline }: { onEnd(): void; onDeadline(): void },
  ) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.ask = ask;
    this.id = ask.id;
    this.timeoutMs = ask.timeout_ms ?? DEFAULT_TIMEOUT_MS;
    this.cancelled = this.#cancel.signal;
    this.ended = promise;
    this.#name = name;
    this.#write = write;
    // A handler may ask many agents at once, and each ask listens to this signal.
    setMaxListeners(0, this.cancelled);
    const deadline = setTimeout(onDeadline, this.timeoutMs + DEADLINE_GRACE_MS);
    this.#end = () => {
      this.#isOpen = false;
      clearTimeout(deadline);
      clearTimeout(this.#textTimer);
      onEnd();
      resolve();
    };
  }

  get details(): Asked['details'] {
    const { request, conversation, from } = this.ask;
    return { request, conversation, from };
  }

  stream(text: string): void {
    if (!this.#isOpen || !this.streams) return;
    this.#text += text;
    if (!this.#textTimer) this.#sendText();
  }

  /** Throws, and stays open, if the answer is too long to send. */
  succeed(payload: unknown): void {
    if (!this.#isOpen) return;
    this.#sendText();
    this.#reply({ kind: 'conclave.answer', payload }, this.work);
    this.#end();
  }

  fail(error: ErrorInfo): void {
    if (!this.#isOpen) return;
    this.#sendText();
    this.#end();
    try {
      this.#reply({ kind: 'conclave.error', error }, this.work);
    } catch {
      this.#reply({ kind: 'conclave.error', error: { code: 'too_long', message: 'Its error is too long.' } });
    }
  }

  /** Stops the handler's work. */
  abort(error: ErrorInfo, tellAsker: boolean): void {
    if (!this.#isOpen) return;
    if (tellAsker) this.fail(error);
    else this.#end();
    this.#cancel.abort(ConclaveError.from(error));
  }

  #sendText(): void {
    clearTimeout(this.#textTimer);
    const pending = this.#text;
    this.#text = '';
    this.#textTimer = pending ? setTimeout(() => this.#sendText(), TEXT_GAP_MS) : undefined;
    const longest = Math.ceil(relayLineBytes() / BYTES_PER_CHARACTER / 2);
    // The pattern counts whole characters, so that no piece ends in half of one.
    for (const text of pending ? (pending.match(new RegExp(`.{1,${longest}}`, 'gsu')) ?? []) : [])
      this.#reply({ kind: 'conclave.text', text });
  }

  #reply({ kind, ...body }: Reply, work?: Work): void {
    const { id, request, from } = this.ask;
    this.#write({ kind, from: this.#name, to: from, ...body, id, request } as AskingMessage, work);
  }
}
