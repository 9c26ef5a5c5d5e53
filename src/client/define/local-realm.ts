import { AsyncLocalStorage } from 'node:async_hooks';
import { ConclaveError, type ErrorInfo } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { describeIssues } from '../../base/validate.ts';
import { currentCancel, processAgent } from '../../link/current-ask.ts';
import { currentTrace } from '../../link/current-trace.ts';
import type { AskOptions } from '../../model/asking/asker.ts';
import { decodeContent, envelopeType, isMessage } from '../../protocol/decode.ts';
import { encodeEnvelopeLike } from '../../protocol/encode.ts';
import type { Proposals } from '../../protocol/flow.ts';
import { callMarker } from '../debug/call-marker.ts';
import type { Logger } from '../log.ts';
import type { AnswerOutcome, Filtered, Gene, Realm, RealmCall, ReceiverOutcome, Value } from '../strand.ts';
import type { FlowEvent } from './events.ts';
import { type AgentControl, askThrough, contextFor } from './handler-context.ts';
import { describeThrown } from './places.ts';
import type { Schema } from './types.ts';

/** The `code` of a gene that runs in this process. */
export interface LocalCode {
  handler: (...args: unknown[]) => unknown;
  schema?: Schema;
  runWhile?: () => unknown;
  whenData?: (data: unknown) => unknown;
}

export interface LocalRules {
  log: Logger;
  /** Throws for a name that is no trigger. */
  checkTrigger(name: string): void;
  dataSchemas: Readonly<Record<string, Schema>>;
}

/** A value here, with the wire type that it came with from another realm, so that `10.0` can go back as it came. */
interface Box {
  readonly inner: unknown;
  readonly type?: unknown;
}

const currentCall = new AsyncLocalStorage<{ realm: LocalRealm; call: RealmCall }>();
const codeOf = (gene: Gene) => gene.code as LocalCode;
const open = (value: Value) => (value as Box | undefined)?.inner;
const isNothing = (value: unknown) => value === null || value === undefined;
const actions: unknown[] = ['move', 'stay', 'test'];

/** Runs the genes of one TypeScript source. */
export class LocalRealm implements Realm {
  readonly local = true;
  control: AgentControl | undefined;
  /** Settles when its runtime has started. */
  readonly started: Promise<void>;
  /** Settles when the realm is stopped, with the error that ended it, if any. */
  readonly stopped: Promise<ErrorInfo | undefined>;

  readonly #rules: LocalRules;
  readonly #stop: (error: ErrorInfo | undefined) => void;
  readonly #start = Promise.withResolvers<void>();
  /** What each schema made of a message, so that it is not checked twice. */
  readonly #fitted = new WeakMap<Box, unknown>();
  #receiving: RealmCall | undefined;

  constructor(rules: LocalRules) {
    const { promise, resolve } = Promise.withResolvers<ErrorInfo | undefined>();
    this.#rules = rules;
    this.started = this.#start.promise;
    this.stopped = promise;
    this.#stop = resolve;
  }

  /**
   * The call whose gene is running now. Messages are handled one at a time, so only what overlaps or is traced pays
   * for a context that follows its awaits.
   */
  get call(): RealmCall | undefined {
    return currentCall.getStore()?.call ?? this.#receiving;
  }

  start(control: AgentControl): void {
    this.control = control;
    processAgent.ask = (...args) => (currentCall.getStore()?.realm ?? this).ask(...args);
    this.#start.resolve();
  }

  /** Asks on behalf of the gene that is running, if one is. */
  ask(agent: string, payload: unknown, options?: AskOptions): Promise<never> {
    return askThrough(this.control as AgentControl, currentCall.getStore()?.call, agent, payload, options);
  }

  async stop(error?: ErrorInfo): Promise<void> {
    this.#stop(error);
  }

  fromLine(_line: string, decoded: unknown): Box {
    return { inner: decoded };
  }

  fromEnvelope(envelope: string): Box {
    return { inner: decodeContent(envelope), type: envelopeType(envelope) };
  }

  async encode(value: Value): Promise<string> {
    return encodeEnvelopeLike(open(value), (value as Box).type);
  }

  async copy(value: Value): Promise<Box> {
    return { ...(value as Box), inner: structuredClone(open(value)) };
  }

  async filter(
    hooks: Gene<'hook'>[],
    value: Value,
    upload: Gene<'upload'> | undefined,
    call: RealmCall,
  ): Promise<Filtered> {
    let inner = open(value);
    let passed = 0;
    try {
      for (const hook of hooks) {
        const { schema } = codeOf(hook);
        if (schema) {
          const checked = await (hook.shape.direction === 'receive' ? checkContent : check)(schema, inner);
          if ('reason' in checked) return { passed };
          inner = checked.value;
        }
        call.running([hook]);
        inner = this.#invoke(hook, call, inner);
        if (isThenable(inner)) inner = await inner;
        if (isNothing(inner)) return { passed };
        passed++;
      }
      if (upload) call.running([upload]);
      let states = upload && this.#invoke(upload, call, inner);
      if (isThenable(states)) states = await states;
      return { passed, value: { inner, type: (value as Box).type }, states };
    } catch (error) {
      return { passed, error: describeThrown(error) };
    }
  }

  receive(receivers: Gene<'receiver'>[], value: Value, call: RealmCall): Promise<ReceiverOutcome[]> {
    const started = receivers.map((receiver) => this.#receive(receiver, open(value), call));
    if (started.length === 1 && started[0]) return started[0].then((outcome) => [outcome]);
    const unfinished = new Map(receivers.entries());
    return Promise.all(
      started.map((outcome, index) =>
        outcome.then((result) => {
          unfinished.delete(index);
          call.running([...unfinished.values()]);
          return result;
        }),
      ),
    );
  }

  async accepts(receiver: Gene<'receiver'>, value: Value): Promise<boolean> {
    const { schema } = codeOf(receiver);
    // A schema that throws is the receiver's error, which its call will report.
    return !schema || !('reason' in (await checkContent(schema, open(value)).catch(() => ({}))));
  }

  async download(gene: Gene<'download'>, proposals: Proposals, call: RealmCall): Promise<void> {
    try {
      const result = this.#invoke(gene, call, proposals);
      if (isThenable(result)) await result;
    } catch (error) {
      throw located(error);
    }
  }

  async misfit(gene: Gene<'answer'>, message: Value): Promise<string | undefined> {
    const { schema } = codeOf(gene);
    if (!schema) return undefined;
    const checked = await check(schema, contentOf(open(message))).catch((error) => ({
      reason: describeThrown(error).message,
    }));
    if ('reason' in checked) return checked.reason;
    this.#fitted.set(message as Box, checked.value);
    return undefined;
  }

  async answer(gene: Gene<'answer'>, message: Value, call: RealmCall): Promise<AnswerOutcome> {
    const payload = codeOf(gene).schema ? this.#fitted.get(message as Box) : contentOf(open(message));
    try {
      const inner = await this.#invoke(gene, call, payload);
      return { value: { inner }, isNothing: isNothing(inner) };
    } catch (error) {
      return { error: describeThrown(error) };
    }
  }

  async produce(sender: Gene<'sender'>, data: Value | undefined, call: RealmCall): Promise<Box[]> {
    let result: unknown;
    try {
      result = this.#invoke(sender, call, open(data));
      if (isThenable(result)) result = await result;
    } catch (error) {
      throw located(error);
    }
    if (isNothing(result)) return [];
    if (!sender.shape.multi) return [{ inner: result }];
    if (Array.isArray(result)) return result.filter((inner) => !isNothing(inner)).map((inner) => ({ inner }));
    const message = `It has multi set, but returned a value of type ${typeof result}.`;
    throw new ConclaveError('not_a_list', message, { hint: 'Return a list of payloads, or remove multi.' });
  }

  runWhile(sender: Gene<'sender'>): Promise<boolean> {
    return holds(() => codeOf(sender).runWhile?.());
  }

  whenData(sender: Gene<'sender'>, data: Value | undefined): Promise<boolean> {
    return holds(() => codeOf(sender).whenData?.(open(data)));
  }

  #invoke(gene: Gene, call: RealmCall, input: unknown): unknown {
    const { trace, asked } = call;
    if (trace === undefined && gene.shape.kind !== 'sender') return this.#run(gene, call, input);
    const inCall = () => currentCall.run({ realm: this, call }, () => this.#run(gene, call, input));
    if (trace === undefined) return inCall();
    return currentTrace.run(trace, asked ? () => currentCancel.run(asked.cancelled, inCall) : inCall);
  }

  #run(gene: Gene, call: RealmCall, input: unknown): unknown {
    const { shape } = gene;
    const { handler } = codeOf(gene);
    const context = contextFor(this.control as AgentControl, call, this.#rules.log);
    callMarker.mark(shape.id);
    if (shape.kind === 'sender') return shape.useData ? handler(input, context) : handler(context);
    if (!call.asked && (shape.kind !== 'hook' || shape.direction === 'receive')) this.#receiving = call;
    return handler(input, context);
  }

  async #receive(receiver: Gene<'receiver'>, payload: unknown, call: RealmCall): Promise<ReceiverOutcome> {
    try {
      const { schema } = codeOf(receiver);
      const checked = schema ? await checkContent(schema, payload) : { value: payload };
      if ('reason' in checked) return { type: 'mismatch', reason: checked.reason };
      let result = this.#invoke(receiver, call, checked.value);
      if (isThenable(result)) result = await result;
      if (!isRecord(result) || !actions.includes(result.action)) return { type: 'none' };

      const { action, trigger, data } = result as unknown as FlowEvent;
      this.#rules.checkTrigger(trigger);
      const { dataSchemas } = this.#rules;
      const dataSchema = Object.hasOwn(dataSchemas, trigger) ? dataSchemas[trigger] : undefined;
      const verdict = dataSchema && (await check(dataSchema, data));
      if (verdict && 'reason' in verdict) {
        throw new ConclaveError(
          'bad_event_data',
          `The data of "${trigger}" does not fit its schema: ${verdict.reason}`,
        );
      }
      return { type: 'event', action, trigger, data: data === undefined ? undefined : { inner: data } };
    } catch (error) {
      return { type: 'error', error: describeThrown(error) };
    }
  }
}

const contentOf = (value: unknown) => (isMessage(value) ? value.content : value);

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}

function located(error: unknown): ConclaveError {
  return ConclaveError.from(describeThrown(error));
}

async function holds(guard: () => unknown): Promise<boolean> {
  try {
    return Boolean(await guard());
  } catch (error) {
    throw located(error);
  }
}

type Checked = { value: unknown } | { reason: string };

async function check(schema: Schema, value: unknown): Promise<Checked> {
  const result = await schema['~standard'].validate(value);
  return result.issues ? { reason: describeIssues(result.issues) } : { value: result.value };
}

async function checkContent(schema: Schema, payload: unknown): Promise<Checked> {
  if (!isMessage(payload)) return { reason: 'It is not a message with remote_addr and content.' };
  const checked = await check(schema, payload.content);
  return 'reason' in checked ? checked : { value: { ...payload, content: checked.value } };
}
