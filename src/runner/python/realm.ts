import type {
  Batch,
  BatchedMessage,
  CallPlanner,
  Gene,
  RealmCall,
  RunningGenes,
  StrandControl,
} from '../../client/strand.ts';
import type { RealmChannel, RealmNotice } from '../bridge/channel.ts';
import { ChildRealm } from '../bridge/realm.ts';
import { Batches, type UnplannedPoint } from './batches.ts';
import type { PythonChild, RunningFunctions } from './child.ts';

/** The genes of one Python child. */
export class PythonRealm extends ChildRealm {
  readonly #child: PythonChild;
  readonly #home: { host: string; port: number };
  #batches: Batches | undefined;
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

  override async stop(): Promise<void> {
    await super.stop();
    // A script that quit by itself may have more to do, for as long as it likes.
    if (!this.#quit) this.#child.end();
  }

  /** Python keeps the plans of one strand. Another that has only borrowed these genes calls them one by one. */
  startBatch(planner: CallPlanner, messages: BatchedMessage[], maySend: boolean): Batch | undefined {
    this.#batches ??= new Batches(this.channel, planner);
    return this.#batches.planner === planner ? this.#batches.start(messages, maySend) : undefined;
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
    if (this.#batches && call?.batch?.open) return this.#batches.claim(call);
    if (call?.trace) this.channel.post('trace', call.trace);
    return this.channel.call(call, method, ...args);
  }

  protected onNotice(control: StrandControl, [kind, call, ...details]: RealmNotice): void {
    if (this.stopping) return;
    if (kind === 'halted') {
      this.#batches?.onHalted(details[0] as number, details[1] as UnplannedPoint | null);
    } else if (kind === 'show') {
      control.show(details[0] as string[]);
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
