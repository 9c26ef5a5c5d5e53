import { setMaxListeners } from 'node:events';
import type { z } from 'zod';
import { ConclaveError } from '../../base/errors.ts';
import { imageUrl } from '../../base/images.ts';
import type { Json } from '../../base/json.ts';
import { currentCancel } from '../../link/current-ask.ts';
import { currentTrace } from '../../link/current-trace.ts';
import { orNone } from '../../llm/fields.ts';
import { costOf } from '../../llm/prices.ts';
import type { LiveEvent, RunEvent } from '../../model/engine/runs.ts';
import type { Ending, IntentEntry } from '../../model/loom/entries.ts';
import type { Blueprint } from '../config/blueprint.ts';
import { RunBudget } from '../config/wards.ts';
import { configError, engineError } from '../errors.ts';
import { done, typedDone } from '../gates/basic.ts';
import { type Gate, schemaOf } from '../gates/gate.ts';
import { running } from '../host/host.ts';
import { loomOn } from '../loom/loom.ts';
import type { NewEntry, ThreadWriter } from '../loom/thread-writer.ts';
import type { MediumSession } from '../mediums/medium.ts';
import { aiSdkLlm } from '../providers/ai-sdk.ts';
import type { Llm } from '../providers/llm.ts';
import { masked } from '../secrets.ts';
import { Batches, type Outcome } from './batches.ts';
import { EventLog } from './events.ts';
import { type LoopSetup, loop, stopped } from './loop.ts';
import type { RunScope, StopReason, UntaggedEvent } from './scope.ts';
import type { Result, Run, SendOptions } from './types.ts';

/** What a run needs from the entity that started it. */
export interface RunOwner {
  readonly blueprint: Blueprint;
  readonly thread: ThreadWriter;
  readonly depth: number;
  readonly parent: RunScope | undefined;
  /** The entries that must come before an intent: the identity, or what closes a run that died. */
  opening(): Promise<NewEntry[]>;
  medium(): Promise<MediumSession>;
  delegation(scope: RunScope): Gate[];
  /** Called before the result settles. */
  release(): Promise<void>;
}

const live = new Set<RunEvent['type']>(['turn.start', 'delta', 'rate', 'retry']);
const isLive = (event: RunEvent): event is LiveEvent => live.has(event.type);

/** A run: it opens with an intent, loops, and records its ending whatever happens in between. */
export class ActiveRun<T = Json> implements Run<T> {
  readonly entityId: string;
  readonly result: Promise<Result<T>>;
  /** True once the intent is in the loom; false when the run has ended without getting that far. */
  readonly begun: Promise<boolean>;

  readonly #owner: RunOwner;
  readonly #events = new EventLog();
  readonly #abort = new AbortController();
  readonly #batches: Batches;
  readonly #budget: RunBudget;
  readonly #approve: RunScope['approve'];
  readonly #output: z.ZodType | undefined;
  /** What the output schema made of the answer, which may be more than JSON can hold. */
  #decoded: unknown;
  /** The answer as JSON, when it has a number too long for JavaScript. */
  #exactAnswer: string | undefined;
  #scope: RunScope | undefined;
  #opened = false;

  constructor(
    owner: RunOwner,
    intent: string | undefined,
    { output, images = [], signal, approve }: SendOptions<T>,
  ) {
    const { thread, parent, blueprint } = owner;
    const schema = output && schemaOf(output, 'The output');
    const urls = [images].flat().map((image, index) => imageUrl(image, `Image ${index + 1}`));
    this.entityId = thread.entityId;
    this.#owner = owner;
    this.#output = output;
    this.#approve = approve ?? parent?.approve ?? blueprint.approve;
    this.#batches = parent?.batches ?? new Batches();
    this.#budget = new RunBudget(blueprint.circle.wards, parent?.budget);
    // Eight children and their gates may listen to this signal at once, which Node would warn of.
    setMaxListeners(0, this.#abort.signal);
    const begun = Promise.withResolvers<boolean>();
    this.begun = begun.promise;
    const newEntry: NewEntry<IntentEntry> = {
      kind: 'intent',
      text: intent,
      images: orNone(urls),
      output: schema,
    };
    // A run in an `answer` handler stops when the asker gives up, even if it was not given the signal.
    const asker = currentCancel.getStore();
    const stopping =
      asker && signal && asker !== signal ? AbortSignal.any([asker, signal]) : (signal ?? asker);
    this.result = this.#run({ ...newEntry, traceId: currentTrace.getStore() }, stopping, begun.resolve);
  }

  [Symbol.asyncIterator](): AsyncIterator<RunEvent> {
    return this.#events[Symbol.asyncIterator]();
  }

  async answer(): Promise<T> {
    const result = await this.result;
    if (result.status === 'completed') return result.value;
    if (result.status === 'failed') throw ConclaveError.from(result.error);
    const details = { domain: 'policy', retry: 'after_user_action' } as const;
    if (result.status === 'cancelled')
      throw new ConclaveError('cancelled', 'The run was cancelled.', details);
    throw new ConclaveError('truncated', result.summary, { ...details, context: { ward: result.ward } });
  }

  async thread() {
    const { leafId } = await this.result;
    return leafId === null ? [] : loomOn(this.#owner.blueprint.store).thread(leafId);
  }

  submit(batchId: string, outcomes: readonly Outcome[]): void {
    this.#batches.submit(batchId, outcomes);
  }

  cancel(): Promise<Result<T>> {
    this.#stop('cancelled');
    return this.result;
  }

  #stop(reason: StopReason): void {
    this.#abort.abort(reason);
  }

  async #run(intent: NewEntry<IntentEntry>, signal: AbortSignal | undefined, begun: (open: boolean) => void) {
    const unwatch = this.#watch(signal);
    let ending: Ending;
    try {
      const { scope, setup } = await this.#open(intent);
      begun(true);
      ending = await loop(scope, setup);
    } catch (error) {
      const { aborted, reason } = this.#abort.signal;
      if (aborted && this.#scope && error === reason) ending = stopped(this.#scope, reason);
      else ending = { status: 'failed', error: engineError(error, 'internal') };
    }
    ending = await this.#record(intent, masked(ending));
    unwatch();
    // A browser that will not close must not cost the run its result.
    await this.#owner.release().catch(() => {});
    this.#emit({ type: 'end', ending });
    this.#events.close();
    begun(false);
    return this.#resultOf(ending);
  }

  /** Listens for all that can stop the run from outside, and returns how to stop listening. */
  #watch(signal: AbortSignal | undefined): () => void {
    const { parent, blueprint } = this.#owner;
    const { timeoutMs } = blueprint.circle.wards;
    const outer = parent?.signal ?? signal;
    const follow = () =>
      this.#stop(parent && outer?.reason !== 'cancelled' ? 'parent_terminated' : 'cancelled');
    if (outer?.aborted) follow();
    outer?.addEventListener('abort', follow);
    const timer = timeoutMs ? setTimeout(() => this.#stop('timeoutMs'), timeoutMs) : undefined;
    if (blueprint.host) running.set(this.entityId, () => this.cancel());
    return () => {
      clearTimeout(timer);
      outer?.removeEventListener('abort', follow);
      if (blueprint.host) running.delete(this.entityId);
    };
  }

  async #open(intent: NewEntry<IntentEntry>): Promise<{ scope: RunScope; setup: LoopSetup }> {
    const owner = this.#owner;
    const { blueprint, thread, depth } = owner;
    const scope: RunScope = {
      blueprint,
      thread,
      depth,
      budget: this.#budget,
      batches: this.#batches,
      llm: await resolveLlm(blueprint),
      approve: this.#approve,
      signal: this.#abort.signal,
      turnId: '',
      emit: (event) => this.#emit(event),
      forward: (event) => this.#forward(event),
    };
    this.#scope = scope;
    const medium = await owner.medium();
    const gates = [...this.#bindGates(scope), ...medium.gates];
    const clash = gates.find((gate, index) => gates.findIndex(({ name }) => name === gate.name) !== index);
    if (clash)
      throw configError('duplicate_gate', `The medium has its own gate "${clash.name}".`, 'Rename yours.');

    const chosen = blueprint.identity.toolChoice;
    const shown = medium.present(gates);
    const presentation = { ...shown, toolChoice: chosen ?? shown.toolChoice };
    const same = JSON.stringify(presentation) === JSON.stringify(thread.context.presentation);
    await thread.commit(...(await owner.opening()), same ? intent : { ...intent, presentation });
    this.#opened = true;
    const mustCall = !!(blueprint.circle.wards.requireDone || this.#output || chosen === 'required');
    return { scope, setup: { medium, mustCall, gates: new Map(gates.map((gate) => [gate.name, gate])) } };
  }

  #bindGates(scope: RunScope): Gate[] {
    const { gates, wards } = scope.blueprint.circle;
    return gates.flatMap((gate) => {
      if (typeof gate !== 'string') return [gate];
      if (gate === 'done') return [this.#doneGate()];
      return wards.maxDepth === 0 ? [] : this.#owner.delegation(scope).filter(({ name }) => name === gate);
    });
  }

  #doneGate(): Gate {
    if (!this.#output) return done;
    return typedDone(this.#output, (answer) => {
      this.#decoded = answer;
    });
  }

  /** A run that could not even start is recorded too, so that the loom shows why. */
  async #record(intent: NewEntry<IntentEntry>, ending: Ending): Promise<Ending> {
    const { thread } = this.#owner;
    try {
      const before = this.#opened ? [] : [...(await this.#owner.opening()), intent];
      const turnId = this.#budget.turns > 0 ? thread.lastTurnId : null;
      await thread.commit(...before, { kind: 'end', turnId, ending });
      return ending;
    } catch (error) {
      return ending.status === 'failed' ? ending : { status: 'failed', error: engineError(error, 'store') };
    }
  }

  #resultOf(ending: Ending): Result<T> {
    const { turns, usage, cost } = this.#budget;
    const leafId = this.#owner.thread.head;
    const facts = { entityId: this.entityId, leafId, turns, usage, cost, events: this.#events.kept };
    if (ending.status !== 'completed') return { ...facts, ...ending };
    const value = (this.#output ? this.#decoded : ending.value) as T;
    return { ...facts, status: 'completed', value, json: this.#exactAnswer ?? JSON.stringify(ending.value) };
  }

  #emit(untagged: UntaggedEvent): void {
    const { depth, blueprint } = this.#owner;
    const event: RunEvent = {
      ...untagged,
      entityId: this.entityId,
      turnId: this.#scope?.turnId ?? '',
      depth,
    };
    if (event.type === 'gate.result' && event.record.gate === 'done') this.#exactAnswer ??= event.record.json;
    if (isLive(event)) blueprint.host?.report(event);
    this.#forward(event);
  }

  #forward(event: RunEvent): void {
    const { parent } = this.#owner;
    if (parent) parent.forward(event);
    else this.#events.push(event);
  }
}

async function resolveLlm({ llm, circle }: Blueprint): Promise<Llm> {
  const given = typeof llm === 'function' ? await llm() : llm;
  const model = 'query' in given ? given : aiSdkLlm(given);
  const oneToken = { prompt: 1, completion: 0, cached: 0 };
  if (circle.wards.maxCost === undefined || (await costOf(model, oneToken)) !== undefined) return model;
  const message = `The ward maxCost needs the price of ${model.model}, which is unknown.`;
  throw configError('price_unknown', message, "Set the provider's price, or use maxTokens instead.");
}
