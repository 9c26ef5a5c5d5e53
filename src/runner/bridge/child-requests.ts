import { errorInfo } from '../../base/errors.ts';
import type { RealmCall, StrandControl } from '../../client/strand.ts';
import type { AskOptions } from '../../model/asking/asker.ts';
import type { RealmChannel, RealmNotice } from './channel.ts';

/** What a child's handler can ask of the runtime and wait for. */
export type ChildRequest =
  | ['ask', agent: string, envelope: string, options: Pick<AskOptions, 'timeoutMs' | 'conversation'>]
  | ['send', envelope: string]
  | ['approve', action: string, details: string];

/** Serves a child's requests. `resources/python/summoner/_bridge/requests.py` describes the lines. */
export class ChildRequests {
  readonly #channel: RealmChannel;
  readonly #control: StrandControl;
  readonly #open = new Map<number, AbortController>();

  constructor(channel: RealmChannel, control: StrandControl) {
    this.#channel = channel;
    this.#control = control;
  }

  /** Returns whether the notice was one of its own. */
  takes([kind, call, first, request]: RealmNotice): boolean {
    if (kind === 'stream') this.#control.stream(first as string, call);
    else if (kind === 'withdraw') this.#open.get(first as number)?.abort();
    else if (kind === 'request') void this.#serve(first as number, request as ChildRequest, call);
    else return false;
    return true;
  }

  withdrawAll(): void {
    for (const request of this.#open.values()) request.abort();
  }

  async #serve(number: number, request: ChildRequest, call: RealmCall | undefined): Promise<void> {
    const withdrawal = new AbortController();
    this.#open.set(number, withdrawal);
    try {
      this.#channel.tell('replied', number, await this.#run(number, request, withdrawal.signal, call));
    } catch (error) {
      this.#channel.tell('replied', number, null, errorInfo(error));
    }
    this.#open.delete(number);
  }

  #run(number: number, request: ChildRequest, signal: AbortSignal, call?: RealmCall): Promise<unknown> {
    if (request[0] === 'send') return this.#control.send(request[1], call);
    if (request[0] === 'approve') return this.#control.approve(request[1], request[2], signal, call);
    const [, agent, envelope, options] = request;
    const onText = (text: string) => this.#channel.tell('streamed', number, text);
    return this.#control.ask(agent, envelope, { ...options, signal, onText }, call);
  }
}
