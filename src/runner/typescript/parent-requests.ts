import { addAbortListener } from 'node:events';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type { AskOptions } from '../../model/asking/asker.ts';
import type { ChildRequest } from '../bridge/child-requests.ts';
import { stoppedError } from '../bridge/realm.ts';

type Waiting = PromiseWithResolvers<unknown> & Pick<AskOptions, 'onText'>;

/** In a strand's process, what its handlers have asked of the agent's process. `ChildRequests` is the other end. */
export class ParentRequests {
  readonly #notify: (...notice: unknown[]) => void;
  readonly #waiting = new Map<number, Waiting>();
  #last = 0;
  #closed = false;

  constructor(notify: (...notice: unknown[]) => void) {
    this.#notify = notify;
  }

  /** `call` is the id of the call whose handler asks. */
  async make<Result>(
    call: number,
    request: ChildRequest,
    { signal, onText }: Pick<AskOptions, 'signal' | 'onText'> = {},
  ): Promise<Result> {
    if (this.#closed) throw ConclaveError.from(stoppedError);
    const number = ++this.#last;
    const waiting = { ...Promise.withResolvers<unknown>(), onText };
    this.#waiting.set(number, waiting);
    this.#notify('request', call, number, request);
    using _withdrawal = signal && addAbortListener(signal, () => this.#notify('withdraw', 0, number));
    return (await waiting.promise) as Result;
  }

  streamed(number: number, text: string): void {
    try {
      this.#waiting.get(number)?.onText?.(text);
    } catch (error) {
      this.#notify('withdraw', 0, number);
      this.replied(number, null, errorInfo(error));
    }
  }

  replied(number: number, result: unknown, error?: ErrorInfo): void {
    const waiting = this.#waiting.get(number);
    this.#waiting.delete(number);
    if (error) waiting?.reject(ConclaveError.from(error));
    else waiting?.resolve(result);
  }

  close(): void {
    this.#closed = true;
    for (const number of [...this.#waiting.keys()]) this.replied(number, null, stoppedError);
  }
}
