import { setTimeout as sleep } from 'node:timers/promises';
import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type {
  Call,
  Emitted,
  Filtered,
  FirstReceivers,
  Gene,
  Outcome,
  Realm,
  StrandControl,
  Value,
} from '../../client/strand.ts';
import type { Proposals } from '../../protocol/flow.ts';
import type { Channel, Notice } from './channel.ts';
import type { PythonChild } from './child.ts';

const stopped: ErrorInfo = { code: 'aborted', message: 'The Python strand has stopped.' };
const lastDownloadMs = 1000;
const sharedSignalMs = 200;

interface FilterReply extends Filtered {
  /** An upload that was a dict. */
  keyed?: [string | null, unknown][];
  /** Names states for which Python does not know the first receivers. */
  unknown?: string;
}

const codes = (genes: Pick<Gene, 'code'>[]) => genes.map((gene) => gene.code);

/** The genes of one Python child. A value is a number, and a gene's code its position in the client's list. */
export class PythonRealm implements Realm {
  readonly #child: PythonChild;
  readonly #channel: Channel;
  readonly #home: { host: string; port: number };
  readonly #pipelines: FirstReceivers[] = [];
  #control: StrandControl | undefined;
  #lastHandle = 0;
  #downloading: Promise<void> | undefined;
  #watched: AbortSignal | undefined;
  #quit = false;
  #stopping = false;

  /** `home` is where the agent travels when it names no address. */
  constructor(child: PythonChild, channel: Channel, home: { host: string; port: number }) {
    this.#child = child;
    this.#channel = channel;
    this.#home = home;
  }

  start(control: StrandControl): void {
    this.#control = control;
    this.#channel.listen((notice) => this.#obey(control, notice));
    void this.#child.ended.then((error) => {
      if (error && !this.#stopping) control.fail(error);
      else if (!this.#stopping) control.quit();
      this.#channel.close(error ?? stopped);
    });
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await Promise.race([this.#downloading, this.#child.ended, sleep(lastDownloadMs, null, { ref: false })]);
    this.#channel.post('stop');
    this.#channel.flushSoon();
    this.#channel.close(stopped);
    // A script that quit by itself may have more to do, for as long as it likes.
    if (!this.#quit) this.#child.end();
  }

  fromLine(line: string): Value {
    this.#channel.post('from_line', ++this.#lastHandle, line);
    return this.#lastHandle;
  }

  fromEnvelope(envelope: string): Value {
    this.#channel.post('from_envelope', ++this.#lastHandle, envelope);
    return this.#lastHandle;
  }

  encode(value: Value): Promise<string> {
    return this.#call(undefined, 'encode', value);
  }

  copy(value: Value): Promise<Value> {
    return this.#call(undefined, 'copy', value);
  }

  release(values: Value[]): void {
    this.#channel.post('release', values);
  }

  /** Teaches Python which receivers follow each upload, so the next message in those states needs one trip. */
  async filter(
    hooks: Gene<'hook'>[],
    value: Value,
    upload: Gene<'upload'> | undefined,
    call: Call,
    first?: FirstReceivers,
  ): Promise<Filtered> {
    // A shared hook serves other strands too, and what follows it differs for each.
    if (first && !this.#pipelines.includes(first)) this.#pipelines.push(first);
    const pipeline = first && this.#pipelines.indexOf(first);
    const reply = await this.#call<FilterReply>(call, 'filter', codes(hooks), value, upload?.code, pipeline);
    if (reply.keyed) reply.states = new Map(reply.keyed);
    if (first && reply.unknown) {
      const receivers = first(reply.states);
      const ours = receivers.every(({ realm }) => realm === this);
      this.#channel.post('learn', reply.unknown, ours ? codes(receivers) : []);
    }
    return reply;
  }

  receive(receivers: Gene<'receiver'>[], value: Value, call: Call): Promise<Outcome[]> {
    return this.#call(call, 'receive', codes(receivers), value);
  }

  /**
   * Resolves at once, so that what follows shares its round trip: Python holds those calls until it is done.
   * A traced message does wait, so that a failure shows in its trail.
   */
  async download(gene: Gene<'download'>, proposals: Proposals, call: Call): Promise<void> {
    const done = this.#call<void>(call, 'download', gene.code, !Array.isArray(proposals), [...proposals]);
    if (call.trace) return done;
    this.#downloading = done.catch((thrown) => {
      const error = errorInfo(thrown);
      const message = `The download "${gene.shape.id}" failed: ${error.message}`;
      if (error.code !== stopped.code) this.#control?.report({ ...error, message });
    });
    this.#control?.continues(gene, this.#downloading);
  }

  produce(sender: Gene<'sender'>, data: Value | undefined, call: Call): Promise<Value[]> {
    return this.#call(call, 'produce', sender.code, data);
  }

  emit(
    sender: Gene<'sender'>,
    data: Value | undefined,
    hooks: Gene<'hook'>[],
    call: Call,
  ): Promise<Emitted[]> {
    return this.#call(call, 'emit', sender.code, data, codes(hooks));
  }

  runWhile(sender: Gene<'sender'>): Promise<boolean> {
    return this.#call(undefined, 'run_while', sender.code);
  }

  whenData(sender: Gene<'sender'>, data: Value | undefined): Promise<boolean> {
    return this.#call(undefined, 'when_data', sender.code, data);
  }

  #call<Result>(call: Call | undefined, method: string, ...args: unknown[]): Promise<Result> {
    if (call && !this.#watched) {
      this.#watched = call.signal;
      call.signal.addEventListener('abort', () => this.#child.unblock(), { once: true });
    }
    return this.#channel.call(call, method, ...args);
  }

  #obey(control: StrandControl, [kind, call, host, port]: Notice): void {
    if (this.#stopping) return;
    if (kind === 'travel') {
      control.travelTo((host as string) || this.#home.host, (port as number) || this.#home.port, call);
    } else if (kind === 'quit') {
      this.#quit = true;
      control.quit(call);
    } else if (kind === 'signalled') {
      // Ctrl+C reaches this process too, which then drains. Quitting would cut that short.
      setTimeout(() => this.#watched?.aborted || this.#stopping || control.quit(), sharedSignalMs).unref();
    }
  }
}
