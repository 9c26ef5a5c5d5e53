import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import { didYouMean } from '../../base/suggest.ts';
import { parseJson } from '../../base/text.ts';
import { interrupted } from '../../model/loom/context.ts';
import type { Call, Ending, GateRecord } from '../../model/loom/entries.ts';
import { isDelegation } from '../config/circle.ts';
import { engineError, GateError, policyError } from '../errors.ts';
import { checkInput, checkOutput, type Gate, MAX_VALUE_DEPTH } from '../gates/gate.ts';
import { now, since } from '../ids.ts';
import { masked } from '../secrets.ts';
import { requireConsent } from './approval.ts';
import type { Outcome } from './batches.ts';
import { type RunScope, untilAborted } from './scope.ts';

/** How long a gate has to stop once its run is cancelled. */
const GRACE_MS = 1000;

/** The circle's boundary during one turn. Every gate call, in any medium, goes through here. */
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
    if (this.#scope.signal.aborted) return 'Not run: the run was stopped first.';
    return this.ending && 'Not run: an earlier call had ended the run.';
  }

  /** Whether the program has answered this call already, so that it counts whatever came between. */
  answered(call: Call): boolean {
    return this.#answers.has(call.id);
  }

  /** Never throws: a failure is part of the record. */
  async dispatch(call: Call): Promise<GateRecord> {
    const at = now();
    const gate = this.#gates.get(call.gate);
    const extras: Partial<GateRecord> = gate?.ephemeral ? { ephemeral: true } : {};
    this.#scope.emit({ type: 'gate.call', call: masked(call) });
    let result: { value: Json } | { error: ErrorInfo };
    try {
      if (this.closed && !this.answered(call)) throw new GateError('skipped', this.closed);
      if (!gate) throw this.#unknown(call.gate);
      result = { value: checkOutput(gate, await this.#run(gate, call, extras)) };
    } catch (error) {
      result = { error: this.#judge(error, gate) };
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
    const work = gate.run(input, { signal, callId: call.id, attach: (more) => Object.assign(extras, more) });
    // Children always stop, and their endings must be durable before their parent's.
    return isDelegation(gate.name) ? work : untilAborted(work, signal, GRACE_MS);
  }

  async #admit(gate: Gate, call: Call): Promise<unknown> {
    const input = checkInput(gate, parseArguments(call));
    const { blueprint, thread, turnId } = this.#scope;
    if (gate.approval || blueprint.circle.approve.includes(gate.name)) {
      const diff = await gate.preview?.(input);
      await requireConsent(this.#scope, masked({ entityId: thread.entityId, turnId, call, diff }));
      this.#scope.signal.throwIfAborted();
    }
    return input;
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
        calls.push({ ...call, args: JSON.stringify(await this.#admit(gate, call)) });
      } catch (error) {
        if (error instanceof Error) this.#answers.set(call.id, error);
      }
    }
    const { batches, signal, emit } = this.#scope;
    if (calls.length === 0 || signal.aborted) return;
    const { id, outcomes } = batches.open(calls, signal);
    emit({ type: 'gate.batch', batchId: id, calls });
    for (const outcome of await outcomes) this.#answers.set(outcome.callId, outcome);
  }

  /** Decides whether the model gets another try, or the run ends. */
  #judge(error: unknown, gate: Gate | undefined): ErrorInfo {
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

export function parseArguments({ gate, args }: Call): Json {
  try {
    // Some servers send no text at all for a call with no arguments.
    return parseJson(args.trim() || '{}', gate, MAX_VALUE_DEPTH);
  } catch (error) {
    const reason = error instanceof ConclaveError ? error.info.message : String(error);
    const message = `The arguments of ${gate} could not be read. ${reason}`;
    throw new GateError('bad_arguments', message, 'Call it again with one JSON object.');
  }
}
