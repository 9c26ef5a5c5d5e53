import { type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type { SenderKind } from '../../model/agents/reports.ts';
import { withRequest } from '../../model/asking/wire.ts';
import type { Trace } from '../../model/debugger/trace.ts';
import { findAlteredString } from '../../protocol/decode.ts';
import { recordHooks, runHooks } from '../receiving/hooks.ts';
import type { StrandContext } from '../runtime/strand-context.ts';
import { type RealmValue, Work } from '../runtime/work.ts';
import type { Batch, Gene } from '../strand.ts';
import { checkLength, reportSender } from './outgoing.ts';
import { PossibleCauses } from './possible-causes.ts';

/** Why a sender is called. */
export interface SendCause {
  readonly traces: readonly Trace[];
  /** The outside request that the event belongs to. */
  readonly request?: string;
  readonly data?: RealmValue;
  /** The work that owns `data`, which is released after the call. */
  readonly owner?: Work;
  /** Set when this batch has begun the call already. */
  readonly batch?: Batch;
}

/** Where a strand's senders put their lines and their fatal errors. */
export interface SenderOutput {
  write(line: string): void;
  /** Whether other strands of the agent are behind with what this one wrote. */
  anyInboxFull(): boolean;
  fail(error: ErrorInfo): void;
}

/** Makes one sender's calls, and takes what they return through the send hooks to the wire. */
export class SenderCaller {
  /** Stays empty unless this is a plain sender. */
  readonly possibleCauses = new PossibleCauses();

  readonly #context: StrandContext;
  readonly #gene: Gene<'sender'>;
  readonly #hooks: Gene<'hook'>[];
  readonly #output: SenderOutput;
  readonly #oneRealm: boolean;
  #failures = 0;
  #warnedOfString = false;

  constructor(context: StrandContext, gene: Gene<'sender'>, hooks: Gene<'hook'>[], output: SenderOutput) {
    this.#context = context;
    this.#gene = gene;
    this.#hooks = hooks;
    this.#output = output;
    this.#oneRealm = hooks.every((hook) => hook.realm === gene.realm);
  }

  /** Resolves to whether anything was sent. Never rejects. */
  async call(cause?: SendCause): Promise<boolean> {
    const context = this.#context;
    const gene = this.#gene;
    const work = new Work(context.signal, cause?.traces ?? [], cause !== undefined, cause?.request);
    work.batch = cause?.batch;
    const { activity } = context.shared;
    // A timed sender is called by its clock, even when an event armed it.
    const prompted = work.driven && gene.shape.every === undefined;
    if (prompted) activity.begin(work);
    let sent = false;
    try {
      if (context.mayHold(work)) await context.before(gene, work);
      context.count(gene);
      work.running([gene]);
      context.step(work, { type: 'sender', gene: gene.shape.id, result: 'called' });
      let data = cause?.data;
      if (data && data.realm !== gene.realm) data = await work.carry(data, gene.realm);

      let payloads: number;
      if (gene.realm.emit && this.#oneRealm && !context.mayHold(work)) {
        const emitted = await gene.realm.emit(gene, data?.value, this.#hooks, work);
        payloads = emitted.length;
        for (const item of emitted) {
          if (!recordHooks(context, work, this.#hooks, item)) continue;
          if (item.line !== undefined) sent = this.#write(item.line, work) || sent;
          else if (item.error) this.#refuse(item.error, work);
        }
      } else {
        const values = await gene.realm.produce(gene, data?.value, work);
        payloads = values.length;
        for (const payload of values.map((value) => work.keep(gene.realm, value))) {
          sent = (await this.#pass(payload, work)) || sent;
        }
      }
      if (payloads === 0) context.step(work, { type: 'sender', gene: gene.shape.id, result: 'silent' });
      this.#failures = 0;
    } catch (error) {
      this.#onFailure(errorInfo(error), work);
    }
    work.finish();
    cause?.owner?.release();
    if (prompted) activity.end(work);
    return sent;
  }

  async #pass(payload: RealmValue, work: Work): Promise<boolean> {
    try {
      const passed = await runHooks(this.#context, work, this.#hooks, payload);
      return (
        passed !== undefined && this.#write(await passed.payload.realm.encode(passed.payload.value), work)
      );
    } catch (error) {
      this.#refuse(errorInfo(error), work);
      return false;
    }
  }

  #write(envelope: string, work: Work): boolean {
    if (work.discarded) return false;
    const context = this.#context;
    const line = work.request === undefined ? envelope : withRequest(envelope, work.request);
    try {
      checkLength(line, context.shared.connection.address);
    } catch (error) {
      this.#refuse(errorInfo(error), work);
      return false;
    }
    if (!this.#warnedOfString) this.#checkStrings(line);
    reportSender(context.shared.link, line, this.#kindFor(work));
    // Read before the write, so that no message seems to arrive before it was sent.
    const at = Date.now();
    this.#output.write(line);

    const possible = this.possibleCauses.take();
    if (!work.trace && possible.length === 0) return true;
    const step = { type: 'sent', gene: this.#gene.shape.id, at, content: line } as const;
    if (work.trace) context.step(work, step);
    const traces = possible.filter((trace) => trace !== undefined);
    context.step({ traces }, { ...step, inferred: true, others: possible.length - 1 || undefined });
    return true;
  }

  #kindFor({ driven }: Work): SenderKind {
    const { every, useData } = this.#gene.shape;
    // A timer with data makes one call for each event, however often it ticks.
    const byEvent = driven && (every === undefined || useData);
    const byClock = every === undefined ? 'loop' : driven ? 'armed_timer' : 'timer';
    return byEvent ? 'event' : byClock;
  }

  #checkStrings(line: string): void {
    const altered = findAlteredString(line);
    if (!altered) return;
    this.#warnedOfString = true;
    this.#context.log.warn(
      `The sender "${this.#gene.shape.id}" sent a string that looks like JSON. Agents on Summoner's own SDK get it altered; send the value itself, or put other text before it.`,
      { sent: altered.sent.slice(0, 60), arrives: altered.arrives.slice(0, 60) },
    );
  }

  #refuse(error: ErrorInfo, work: Work): void {
    this.#context.shared.connection.counts.dropped++;
    this.#context.step(work, { type: 'refused', gene: this.#gene.shape.id, error });
    this.#context.failed(this.#gene, error, 'a payload was not sent');
  }

  #onFailure(error: ErrorInfo, work: Work): void {
    const context = this.#context;
    const { id, source } = this.#gene.shape;
    context.step(work, { type: 'sender', gene: id, result: 'threw', error });
    context.failed(this.#gene, error, 'nothing was sent');
    // A reactive sender is exempt, or any peer could end the agent with a few bad messages.
    if (work.driven || context.signal.aborted) return;
    if (++this.#failures < context.shared.config.hyper_parameters.sender.max_worker_errors) return;
    this.#output.fail({
      ...error,
      message: `The sender "${id}" failed ${this.#failures} times in a row: ${error.message}`,
      where: error.where ?? source,
    });
  }
}
