import { type ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { imageUrl } from '../../base/images.ts';
import type { Json } from '../../base/json.ts';
import { didYouMean } from '../../base/suggest.ts';
import { interrupted } from '../../model/loom/context.ts';
import type { Call, Ending, GateRecord } from '../../model/loom/entries.ts';
import { engineError, GateError, policyError } from '../errors.ts';
import { parseArguments, stringifyKeepingDigits } from '../gates/arguments.ts';
import { checkInput, checkOutput, type Gate, type GateContext, isDelegation } from '../gates/gate.ts';
import { now, since } from '../ids.ts';
import { masked } from '../secrets.ts';
import type { Outcome } from './batches.ts';
import { type RunScope, untilAborted } from './scope.ts';

/** How long a gate has to stop once its run is cancelled. */
const GRACE_MS = 1000;

/** How often the user is asked about one call whose effect keeps changing. */
const MAX_QUESTIONS = 5;

export const STOPPED_FIRST = 'Not run: the run was stopped first.';

/** Checks, approves, runs and records the gate calls of one turn. Every call, in any medium, goes through here. */
export class GateDispatcher {
  readonly records: GateRecord[] = [];
  /** Set by the first valid `done`, or by a gate that crashed. */
  ending: Ending | undefined;

  readonly #scope: RunScope;
  readonly #gates: ReadonlyMap<string, Gate>;
  /** The calls of the utterance, from which a batch is drawn. */
  readonly #calls: readonly Call[];
  readonly #answers = new Map<string, Outcome | Error>();

  constructor(scope: RunScope, gates: ReadonlyMap<string, Gate>, calls: readonly Call[]) {
    this.#scope = scope;
    this.#gates = gates;
    this.#calls = calls;
  }

  /** Why no further call may run, if none may. */
  get closed(): string | undefined {
    if (this.#scope.signal.aborted) return STOPPED_FIRST;
    return this.ending && 'Not run: an earlier call had ended the run.';
  }

  /** Whether the program has answered this call in a batch. Such a call is recorded even if the run has ended since. */
  answered(call: Call): boolean {
    return this.#answers.has(call.id);
  }

  /** Makes one call and records it. It never throws, since a failure is part of the record. */
  async dispatch(call: Call): Promise<GateRecord> {
    const at = now();
    const gate = this.#gates.get(call.gate);
    const extras: Partial<GateRecord> = gate?.ephemeral ? { ephemeral: true } : {};
    this.#scope.emit({ type: 'gate.call', call: masked(call) });
    let result: { value: Json; json?: string } | { error: ErrorInfo };
    try {
      if (this.closed && !this.answered(call)) throw new GateError('skipped', this.closed);
      if (!gate) throw this.#unknown(call.gate);
      result = await checkOutput(gate, await this.#run(gate, call, extras));
    } catch (error) {
      result = { error: this.#classify(error, gate) };
    }
    const record: GateRecord = masked({ ...call, ...result, ...extras, at, durationMs: since(at) });
    if (call.gate === 'done' && !record.error)
      this.ending = { status: 'completed', value: record.value ?? null };
    this.records.push(record);
    this.#scope.emit({ type: 'gate.result', record });
    return record;
  }

  async #run(gate: Gate, call: Call, extras: Partial<GateRecord>): Promise<unknown> {
    if (!gate.run) return this.#askProgram(call);
    const { signal } = this.#scope;
    const input = await this.#admit(gate, call);
    const work = gate.run(input, {
      signal,
      callId: call.id,
      attach: ({ diff = extras.diff, image = extras.image }) => void Object.assign(extras, { diff, image }),
      show: (content) => void Object.assign(extras, { shown: addShown(extras.shown, content) }),
    });
    // A delegation is always awaited: children obey the signal, and their endings must be stored before their parent's.
    return isDelegation(gate.name) ? work : untilAborted(work, signal, GRACE_MS);
  }

  /** Checks a call and gets consent for it. A run that stops meanwhile is known not to have made the call. */
  async #admit(gate: Gate, call: Call): Promise<unknown> {
    const { blueprint, signal } = this.#scope;
    try {
      const input = await untilAborted(checkInput(gate, parseArguments(call)), signal);
      if (gate.approval || blueprint.circle.approve.includes(gate.name))
        await this.#getConsent(gate, call, input);
      signal.throwIfAborted();
      return input;
    } catch (error) {
      throw signal.aborted ? new GateError('skipped', STOPPED_FIRST) : error;
    }
  }

  /** Consent covers the change that was shown. The files may have changed while the user was reading it. */
  async #getConsent(gate: Gate, call: Call, input: unknown): Promise<void> {
    const { thread, turnId, signal, approve } = this.#scope;
    const preview = () => untilAborted(gate.preview?.(input), signal);
    let diff = await preview();
    for (let asked = 0; asked < MAX_QUESTIONS; asked++) {
      const request = { entityId: thread.entityId, turnId, call, diff, ...(asked > 0 && { changed: true }) };
      if ((await untilAborted(approve(masked(request), signal), signal)) !== true) {
        const hint = 'Do not repeat it; find another way, or say why you cannot.';
        throw policyError('declined', `The user declined this call to ${call.gate}.`, hint);
      }
      diff = await preview();
      if (diff === request.diff) return;
    }
    const message = `Not run: what ${gate.name} would change was different each time that the user had agreed to it.`;
    throw policyError('change_moved', message, 'Something else keeps changing it. Try again later.');
  }

  async #askProgram(call: Call): Promise<unknown> {
    if (!this.answered(call)) await this.#sendBatch(call);
    const answer = this.#answers.get(call.id);
    if (!answer) throw this.#scope.signal.reason;
    if (answer instanceof Error) throw answer;
    if ('error' in answer) throw new GateError('gate_failed', String(answer.error));
    return answer.value;
  }

  /** One batch holds `first` and every later call of the utterance that the program must answer, up to `done`. */
  async #sendBatch(first: Call): Promise<void> {
    const rest = this.#calls.includes(first) ? this.#calls.slice(this.#calls.indexOf(first)) : [first];
    const calls: Call[] = [];
    for (const call of rest) {
      if (call.gate === 'done') break;
      const gate = this.#gates.get(call.gate);
      if (!gate || gate.run) continue;
      try {
        calls.push({ ...call, args: stringifyKeepingDigits(await this.#admit(gate, call)) });
      } catch (error) {
        if (error instanceof Error) this.#answers.set(call.id, error);
      }
    }
    const { batches, signal, emit } = this.#scope;
    if (signal.aborted)
      for (const { id } of calls) this.#answers.set(id, new GateError('skipped', STOPPED_FIRST));
    if (calls.length === 0 || signal.aborted) return;
    const { id, outcomes } = batches.open(calls, signal);
    emit({ type: 'gate.batch', batchId: id, calls });
    for (const outcome of await outcomes) this.#answers.set(outcome.callId, outcome);
  }

  /** Decides whether the model gets another try, or the run ends. */
  #classify(error: unknown, gate: Gate | undefined): ErrorInfo {
    const { domain } = errorInfo(error);
    const info = engineError(error, 'gate', 'gate_crashed');
    if (domain === 'gate' || domain === 'policy') return info;
    if (this.#scope.signal.aborted) return { ...info, code: 'interrupted', message: interrupted };
    if (gate?.onCrash !== 'observe') {
      const hint = info.hint ?? 'Throw a GateError for a failure that the model should read.';
      const message = `The gate ${gate?.name} failed: ${info.message.replace(/\.?$/, '.')}`;
      this.ending ??= { status: 'failed', error: { ...info, message, hint } };
    }
    return info;
  }

  #unknown(name: string): ConclaveError {
    if (isDelegation(name))
      return policyError('no_delegation', `${name} is warded off here.`, 'Do the work yourself.');
    const names = [...this.#gates.keys()];
    const hint = didYouMean(name, names) ?? `The gates are ${names.join(', ')}.`;
    return new GateError('unknown_gate', `There is no gate "${name}".`, hint);
  }
}

function addShown(earlier: GateRecord['shown'], { text, images = [] }: Parameters<GateContext['show']>[0]) {
  const all = [...(earlier?.images ?? []), ...images.map((image) => imageUrl(image))];
  return {
    text: [earlier?.text, text].filter(Boolean).join('\n') || undefined,
    images: all.length > 0 ? all : undefined,
  };
}
