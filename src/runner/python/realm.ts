import { setTimeout as sleep } from 'node:timers/promises';
import { errorInfo } from '../../base/errors.ts';
import type {
  Filtered,
  FirstReceivers,
  Gene,
  RealmCall,
  RunningGenes,
  StrandControl,
  Value,
} from '../../client/strand.ts';
import type { Proposals } from '../../protocol/flow.ts';
import type { RealmChannel, RealmNotice } from '../bridge/channel.ts';
import { ChildRealm, codesOf, stoppedError } from '../bridge/realm.ts';
import type { PythonChild, RunningFunctions } from './child.ts';

const lastDownloadMs = 1000;

interface FilterReply extends Filtered {
  /** An upload that was a dict. */
  keyed?: [string | null, unknown][];
  /** Names states for which Python does not know the first receivers. */
  unknown?: string;
}

/** The genes of one Python child. */
export class PythonRealm extends ChildRealm {
  readonly #child: PythonChild;
  readonly #home: { host: string; port: number };
  readonly #pipelines: FirstReceivers[] = [];
  #downloading: Promise<void> | undefined;
  #watched: AbortSignal | undefined;
  #quit = false;

  /** `home` is where the agent travels when it names no address. */
  constructor(child: PythonChild, channel: RealmChannel, home: { host: string; port: number }) {
    super(channel, child.ended);
    this.#child = child;
    this.#home = home;
  }

  async locate(): Promise<RunningGenes | undefined> {
    const functions = await this.#child.running();
    const among =
      (places: RunningFunctions['awaiting']) =>
      ({ shape: { source } }: Gene) =>
        places.some(([file, line]) => file === source?.file && line === source.line);
    return (
      functions && {
        isRunning: among([...functions.awaiting, ...functions.blocking]),
        isBlocking: among(functions.blocking),
      }
    );
  }

  async stop(): Promise<void> {
    this.stopping = true;
    await Promise.race([this.#downloading, this.#child.ended, sleep(lastDownloadMs, null, { ref: false })]);
    this.channel.tell('stop');
    this.channel.close(stoppedError);
    // A script that quit by itself may have more to do, for as long as it likes.
    if (!this.#quit) this.#child.end();
  }

  /** Teaches Python which receivers follow each upload, so the next message in those states needs one trip. */
  async filter(
    hooks: Gene<'hook'>[],
    value: Value,
    upload: Gene<'upload'> | undefined,
    call: RealmCall,
    first?: FirstReceivers,
  ): Promise<Filtered> {
    // A shared hook serves other strands too, and what follows it differs for each.
    if (first && !this.#pipelines.includes(first)) this.#pipelines.push(first);
    const pipeline = first && this.#pipelines.indexOf(first);
    const reply = await this.request<FilterReply>(
      call,
      'filter',
      codesOf(hooks),
      value,
      upload?.code,
      pipeline,
    );
    if (reply.keyed) reply.states = new Map(reply.keyed);
    if (first && reply.unknown) {
      const receivers = first(reply.states);
      const ours = receivers.every(({ realm }) => realm === this);
      this.channel.post('learn', reply.unknown, ours ? codesOf(receivers) : []);
    }
    return reply;
  }

  /**
   * Resolves at once, so that what follows shares its round trip: Python holds those calls until it is done.
   * A traced message does wait, so that a failure shows in its trail.
   */
  override async download(gene: Gene<'download'>, proposals: Proposals, call: RealmCall): Promise<void> {
    const done = super.download(gene, proposals, call);
    if (call.trace) return done;
    this.#downloading = done.catch((thrown) => {
      const error = errorInfo(thrown);
      const message = `The download "${gene.shape.id}" failed: ${error.message}`;
      if (error.code !== stoppedError.code) this.control?.report({ ...error, message });
    });
    this.control?.continues(gene, this.#downloading);
  }

  protected request<Result>(
    call: RealmCall | undefined,
    method: string,
    ...args: unknown[]
  ): Promise<Result> {
    if (call && !this.#watched) {
      this.#watched = call.signal;
      call.signal.addEventListener('abort', () => this.#child.unblock(), { once: true });
    }
    if (call?.trace) this.channel.post('trace', call.trace);
    return this.channel.call(call, method, ...args);
  }

  protected onNotice(control: StrandControl, [kind, call, ...details]: RealmNotice): void {
    if (this.stopping) return;
    if (kind === 'show') {
      control.show?.(details[0] as string[]);
    } else if (kind === 'travel') {
      const [host, port] = details;
      control.travelTo((host as string) || this.#home.host, (port as number) || this.#home.port, call);
    } else if (kind === 'quit') {
      this.#quit = true;
      control.quit(call);
    } else if (kind === 'signalled') {
      this.onChildSignal(() => this.#watched?.aborted === true);
    }
  }
}
