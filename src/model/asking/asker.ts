import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { describeIssues } from '../../base/validate.ts';
import { Ask, type AskingMessage, DEFAULT_TIMEOUT_MS } from './wire.ts';

export interface AskOptions {
  /** Aborting it cancels the answerer's work. */
  signal?: AbortSignal;
  /** Defaults to two minutes, or inside an `answer` handler to the timeout of the ask that it is answering. */
  timeoutMs?: number;
  /** Asks with the same id go to the same instance, which may keep their history. */
  conversation?: string;
  /** Gets each piece of text that the answerer streams ahead of its answer. */
  onText?(text: string): void;
}

export interface Answer {
  /** With exact numbers, as from `parseExact`, so `JSON.stringify` spells it as it was sent. */
  payload: unknown;
  /** The instance that answered, such as `Triage#2`. */
  from?: string;
}

export interface StartedAsk {
  id: string;
  /** The id that everything this ask causes will carry. */
  request: string;
  /** Rejects with the answerer's error, or with `no_answerer`, `answerer_gone`, `timeout` or `cancelled`. */
  answer: Promise<Answer>;
}

/** What the caller knows of an ask's place in a larger request. */
export type AskOrigin = Partial<Pick<Ask, 'id' | 'request' | 'parent' | 'from' | 'instance'>>;

interface Pending {
  ask: Ask;
  onText: AskOptions['onText'];
  /** The address of the first peer to reply. An echo of that reply from another peer is ignored. */
  replier?: string;
  settle(outcome: Answer | ConclaveError): void;
}

export const newId = (): string => crypto.randomUUID().replaceAll('-', '').slice(-15);

/** The asking side of the protocol, with no I/O: it keeps the asks that await an answer. */
export class Asker {
  readonly #send: (message: AskingMessage) => void;
  readonly #pending = new Map<string, Pending>();

  /** `send` throws for a message that cannot be sent. */
  constructor(send: (message: AskingMessage) => void) {
    this.#send = send;
  }

  get waiting(): number {
    return this.#pending.size;
  }

  /** Never throws: every failure is the answer's. */
  ask(to: string, payload: unknown, options: AskOptions = {}, origin: AskOrigin = {}): StartedAsk {
    const { signal, timeoutMs = DEFAULT_TIMEOUT_MS, conversation, onText } = options;
    const { id = newId(), request = id, ...place } = origin;
    const kind = 'conclave.ask';
    const ask: Ask = { kind, to, payload, id, request, ...place, conversation, timeout_ms: timeoutMs };
    const answer = new Promise<Answer>((resolve, reject) => {
      const problems = Ask.safeParse(ask).error?.issues;
      if (problems) throw new ConclaveError('bad_ask', `This cannot be asked. ${describeIssues(problems)}`);
      const cancelled = { code: 'cancelled', message: `The ask to ${to} was cancelled.` };
      if (signal?.aborted) throw ConclaveError.from(cancelled);

      const cancel = () => this.#giveUp(id, cancelled);
      const timer = setTimeout(() => this.#giveUp(id, timeoutError(ask)), timeoutMs);
      const settle: Pending['settle'] = (outcome) => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', cancel);
        this.#pending.delete(id);
        if (outcome instanceof ConclaveError) reject(outcome);
        else resolve(outcome);
      };
      signal?.addEventListener('abort', cancel);
      this.#pending.set(id, { ask, onText, settle });
      this.#sendOrFail(ask);
    });
    return { id, request, answer };
  }

  /** Takes what the peer at `address` said. It ignores all that is not a reply to one of its asks. */
  receive(message: AskingMessage, address: string): void {
    const pending = this.#pending.get(message.id);
    if (!pending) return;
    const { ask, settle } = pending;
    if (message.kind === 'conclave.error') settle(ConclaveError.from(message.error));
    else if (message.kind === 'conclave.offer' && !ask.instance) {
      ask.instance = message.instance;
      this.#sendOrFail(ask);
    } else if (message.kind === 'conclave.answer') {
      settle({ payload: message.payload ?? null, from: message.from });
    } else if (message.kind === 'conclave.text') {
      pending.replier ??= address;
      try {
        if (pending.replier === address) pending.onText?.(message.text);
      } catch (error) {
        this.#giveUp(ask.id, errorInfo(error));
      }
    }
  }

  /** Fails every ask that waits, and tells their answerers to stop. */
  failAll(error: ErrorInfo): void {
    for (const id of [...this.#pending.keys()]) this.#giveUp(id, error);
  }

  #sendOrFail(ask: Ask): void {
    try {
      this.#send(ask);
    } catch (error) {
      this.#pending.get(ask.id)?.settle(ConclaveError.from(errorInfo(error)));
    }
  }

  #giveUp(id: string, error: ErrorInfo): void {
    const pending = this.#pending.get(id);
    if (!pending) return;
    const { to, request } = pending.ask;
    pending.settle(ConclaveError.from(error));
    const reason = error.code === 'timeout' ? 'timeout' : 'cancelled';
    try {
      this.#send({ kind: 'conclave.cancel', to, reason, id, request });
    } catch {
      // The relay is out of reach. The answerer then stops at the ask's deadline.
    }
  }
}

export function timeoutError({ to, timeout_ms = DEFAULT_TIMEOUT_MS }: Ask): ErrorInfo {
  return {
    code: 'timeout',
    message: `${to} did not answer within ${timeout_ms / 1000} s.`,
    hint: 'Give the ask a longer timeout.',
    retry: 'yes',
  };
}
