import type { Gene, RealmCall, StrandControl, Value } from '../../client/strand.ts';
import { decodeContent } from '../../protocol/decode.ts';
import type { RealmNotice } from '../bridge/channel.ts';
import { ChildRealm } from '../bridge/realm.ts';
import type { CallTag, LogCall } from './messages.ts';

/** The genes of a TypeScript strand that has a process of its own. `RealmServer` is the other end. */
export class TypeScriptRealm extends ChildRealm {
  /** One for each strand that has called, since a shared hook serves strands that stop at different times. */
  readonly #signals: AbortSignal[] = [];

  override start(control: StrandControl): void {
    super.start(control);
    this.channel.tell('start');
  }

  accepts(receiver: Gene<'receiver'>, value: Value): Promise<boolean> {
    return this.request(undefined, 'accepts', receiver.code, value);
  }

  protected request<Result>(
    call: RealmCall | undefined,
    method: string,
    ...args: unknown[]
  ): Promise<Result> {
    const tag: CallTag = call ? [this.#numberOf(call.signal), call.trace ?? null, call.asked?.details] : null;
    return this.channel.call(call, method, tag, ...args);
  }

  protected onNotice(control: StrandControl, [kind, call, ...details]: RealmNotice): void {
    if (kind === 'log') {
      const [level, message, fields] = details as LogCall;
      control.log[level](
        message,
        Object.fromEntries(fields.map(([key, text]) => [key, decodeContent(text)])),
      );
    }
    if (this.stopping) return;
    if (kind === 'quit') control.quit(call);
    if (kind === 'travel') control.travelTo(details[0] as string, details[1] as number, call);
    if (kind === 'signalled') this.onChildSignal(() => this.#signals.some(({ aborted }) => aborted));
  }

  #numberOf(signal: AbortSignal): number {
    const known = this.#signals.indexOf(signal);
    if (known !== -1) return known;
    const number = this.#signals.push(signal) - 1;
    const abort = () => this.channel.tell('abort', number);
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort, { once: true });
    return number;
  }
}
