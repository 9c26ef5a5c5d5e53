import type { ErrorInfo } from '../../base/errors.ts';
import type {
  AnswerOutcome,
  Emitted,
  Filtered,
  Gene,
  Realm,
  RealmCall,
  ReceiverOutcome,
  StrandControl,
  Value,
} from '../../client/strand.ts';
import type { Proposals } from '../../protocol/flow.ts';
import type { RealmChannel, RealmNotice } from './channel.ts';
import { ChildRequests } from './child-requests.ts';

export const stoppedError: ErrorInfo = { code: 'aborted', message: 'The strand has stopped.' };
const SHARED_SIGNAL_MS = 200;

export const codesOf = (genes: Pick<Gene, 'code'>[]): unknown[] => genes.map((gene) => gene.code);

export interface FilterReply extends Filtered {
  /** Takes the place of `states` when the upload returned states by key. */
  keyed?: [string | null, unknown][];
}

export function uploadedIn({ keyed, states }: FilterReply): unknown {
  return keyed ? new Map(keyed) : states;
}

/**
 * The genes of a child process, in either language. Values stay in the child, and are known here by number.
 * A gene's code is its position among those that its source registered.
 */
export abstract class ChildRealm implements Realm {
  protected readonly channel: RealmChannel;
  protected control: StrandControl | undefined;
  /** Set by `stop`. From then on, the end of the process is expected. */
  protected stopping = false;
  readonly #ended: Promise<ErrorInfo | undefined>;
  #lastHandle = 0;

  /** `ended` resolves once the process is gone, with its error if it failed. */
  constructor(channel: RealmChannel, ended: Promise<ErrorInfo | undefined>) {
    this.channel = channel;
    this.#ended = ended;
  }

  start(control: StrandControl): void {
    this.control = control;
    const requests = new ChildRequests(this.channel, control);
    this.channel.listen((notice) => requests.takes(notice) || this.onNotice(control, notice));
    void this.#ended.then((error) => {
      requests.withdrawAll();
      if (error && !this.stopping) control.fail(error);
      else if (!this.stopping) control.quit();
      this.channel.close(error ?? stoppedError);
    });
  }

  async stop(): Promise<void> {
    this.stopping = true;
    this.channel.tell('stop');
    this.channel.close(stoppedError);
  }

  fromLine(line: string): Value {
    this.channel.post('from_line', ++this.#lastHandle, line);
    return this.#lastHandle;
  }

  fromEnvelope(envelope: string): Value {
    this.channel.post('from_envelope', ++this.#lastHandle, envelope);
    return this.#lastHandle;
  }

  encode(value: Value): Promise<string> {
    return this.request(undefined, 'encode', value);
  }

  copy(value: Value): Promise<Value> {
    return this.request(undefined, 'copy', value);
  }

  release(values: Value[]): void {
    this.channel.post('release', values);
  }

  async filter(
    hooks: Gene<'hook'>[],
    value: Value,
    upload: Gene<'upload'> | undefined,
    call: RealmCall,
  ): Promise<Filtered> {
    const reply = await this.request<FilterReply>(call, 'filter', codesOf(hooks), value, upload?.code);
    reply.states = uploadedIn(reply);
    return reply;
  }

  receive(receivers: Gene<'receiver'>[], value: Value, call: RealmCall): Promise<ReceiverOutcome[]> {
    return this.request(call, 'receive', codesOf(receivers), value);
  }

  download(gene: Gene<'download'>, proposals: Proposals, call: RealmCall): Promise<void> {
    return this.request(call, 'download', gene.code, !Array.isArray(proposals), [...proposals]);
  }

  async misfit(gene: Gene<'answer'>, message: Value): Promise<string | undefined> {
    return (await this.request<string | null>(undefined, 'misfit', gene.code, message)) ?? undefined;
  }

  answer(gene: Gene<'answer'>, message: Value, call: RealmCall): Promise<AnswerOutcome> {
    return this.request(call, 'answer', gene.code, message, call.asked?.details);
  }

  produce(sender: Gene<'sender'>, data: Value | undefined, call: RealmCall): Promise<Value[]> {
    return this.request(call, 'produce', sender.code, data);
  }

  emit(
    sender: Gene<'sender'>,
    data: Value | undefined,
    hooks: Gene<'hook'>[],
    call: RealmCall,
  ): Promise<Emitted[]> {
    return this.request(call, 'emit', sender.code, data, codesOf(hooks));
  }

  runWhile(sender: Gene<'sender'>): Promise<boolean> {
    return this.request(undefined, 'run_while', sender.code);
  }

  whenData(sender: Gene<'sender'>, data: Value | undefined): Promise<boolean> {
    return this.request(undefined, 'when_data', sender.code, data);
  }

  /** Sends one request to the child, on behalf of `call`, and resolves with the reply. */
  protected abstract request<Result>(
    call: RealmCall | undefined,
    method: string,
    ...args: unknown[]
  ): Promise<Result>;

  protected abstract onNotice(control: StrandControl, notice: RealmNotice): void;

  /**
   * The child got a signal to stop. Ctrl+C reaches this process too, which then drains, and quitting would cut
   * that short. So the strand quits only if it is still not draining a moment later.
   */
  protected onChildSignal(isDraining: () => boolean): void {
    setTimeout(() => isDraining() || this.stopping || this.control?.quit(), SHARED_SIGNAL_MS).unref();
  }
}
