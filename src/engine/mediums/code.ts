import { ConclaveError, describeError, errorInfo } from '../../base/errors.ts';
import { isRecord, type Json } from '../../base/json.ts';
import { describeRecord } from '../../model/loom/context.ts';
import type { Call, Entry, GateRecord, Output, Presentation } from '../../model/loom/entries.ts';
import { threadOf } from '../../model/loom/turns.ts';
import type { Circle } from '../config/circle.ts';
import { GateError } from '../errors.ts';
import { parseArguments } from '../gates/arguments.ts';
import { delegationGates, type Gate, nameOf } from '../gates/gate.ts';
import { now } from '../ids.ts';
import type { GateDispatcher } from '../run/gate-dispatcher.ts';
import { head } from '../text.ts';
import type { MediumSession, Observed } from './medium.ts';
import { type Evaluation, type GateAnswer, type GateRequest, MAX_LOG_CHARS } from './sandbox/messages.ts';
import { Sandbox } from './sandbox/sandbox.ts';
import { argumentsFor, describeGate } from './signatures.ts';

/** Adds gates to the code medium that work on state outside the sandbox, as the browser does. */
export interface MediumExtension {
  gates: readonly Gate[];
  /** Tells the model what these gates are for. */
  note: string;
  close(): Promise<void>;
}

/** A piece of code that changed the sandbox, with all that is needed to run it again without its gates. */
interface Step {
  code: string;
  clock: number;
  records: GateRecord[];
}

const tool = {
  name: 'js',
  description: 'Run JavaScript in your sandbox. You see what it logs, and the value of its last expression.',
  parameters: {
    type: 'object',
    properties: { code: { type: 'string', description: 'The code to run' } },
    required: ['code'],
  },
};

const guide = `You act by running JavaScript with the js tool. Variables last from one call to the next.
Long values are shown only in part, so keep data in variables and work on it with code.
There are no modules, files, timers or network. The functions below are your only way out.
They are synchronous, throw on failure, and take their arguments in order or as one object.
A number with too many digits for JavaScript, such as a long id, comes as a string. Pass it on as it is.
When you have the answer, call done(answer) in your code.`;

const undone = 'Variables are as they were before this code ran. What its gate calls did remains.';

/** JavaScript in QuickJS, with gates as functions. Its state is rebuilt, when it must be, by replaying its steps. */
export class CodeMedium implements MediumSession {
  readonly gates: readonly Gate[];

  readonly #evalMs: number;
  readonly #memoryMb: number;
  readonly #context: Json | undefined;
  readonly #extension: MediumExtension | undefined;
  readonly #steps: Step[] = [];
  /** The gates that are functions in the sandbox. A replay defines all of them first, since code may name one without calling it. */
  readonly #functions: Set<string>;
  #presented = new Map<string, Gate>();
  #sandbox: Sandbox | undefined;

  constructor({ gates, wards }: Circle, context: Json | undefined, extension?: MediumExtension) {
    this.gates = extension?.gates ?? [];
    this.#functions = new Set([...gates, ...this.gates, ...delegationGates].map(nameOf));
    this.#evalMs = wards.evalMs ?? 5000;
    this.#memoryMb = wards.memoryMb ?? 64;
    this.#context = context;
    this.#extension = extension;
  }

  present(gates: readonly Gate[]): Presentation {
    this.#presented = new Map(gates.map((gate) => [gate.name, gate]));
    const given = this.#context === undefined ? '' : 'The variable `context` holds data for your task.';
    const text = [guide, this.#extension?.note, given, ...gates.map(describeGate)]
      .filter(Boolean)
      .join('\n\n');
    return { tools: [tool], toolChoice: 'required', text };
  }

  async act(call: Call, dispatcher: GateDispatcher, signal: AbortSignal): Promise<Output | undefined> {
    // Models do call `done` as a tool, whatever they are told.
    if (call.gate !== tool.name) return void (await dispatcher.dispatch(call));
    const code = codeOf(call);
    if (code instanceof Error) return { callId: call.id, text: `Error: ${code.message}`, isError: true };
    const step: Step = { code, clock: now(), records: [] };
    return this.#run(call.id, step, signal, async ({ name, args }, id) => {
      const input = argumentsFor(name, this.#presented.get(name), args);
      return dispatcher.dispatch({ id, gate: name, args: JSON.stringify(input) });
    });
  }

  async restore(path: readonly Entry[]): Promise<void> {
    for (const name of path.flatMap(gatesNamedIn)) this.#functions.add(name);
    for (const { utterance, observation } of threadOf(path))
      for (const call of utterance.reply.calls) this.#steps.push(...stepsOf(call, observation));
    // The replay runs now, so that a thread that cannot be rebuilt is refused before anything is added to the loom.
    if (this.#steps.length > 0) await this.#open();
  }

  async amend(calls: readonly Call[], observed: Observed, records: GateRecord[]): Promise<Observed> {
    const gates: GateRecord[] = [];
    const outputs: Output[] = [];
    for (const call of calls) {
      const [step] = stepsOf(call, { ...observed, gates: records });
      if (!step) {
        gates.push(...records.filter(({ id }) => id === call.id || id.startsWith(`${call.id}.`)));
        outputs.push(...(observed.outputs ?? []).filter(({ callId }) => callId === call.id));
        continue;
      }
      const fresh: Step = { ...step, records: [] };
      const recorded = (request: GateRequest, id: string) => recordFor(request, id, step.records);
      outputs.push(await this.#run(call.id, fresh, undefined, recorded));
      gates.push(...fresh.records);
    }
    return { gates, outputs };
  }

  async close(): Promise<void> {
    await Promise.all([this.#sandbox?.close(), this.#extension?.close()]);
    this.#sandbox = undefined;
  }

  async #run(
    callId: string,
    step: Step,
    signal: AbortSignal | undefined,
    dispatch: (request: GateRequest, id: string) => GateRecord | Promise<GateRecord>,
  ): Promise<Output> {
    const { code, clock, records } = step;
    const sandbox = this.#sandbox ?? (await this.#open(signal));
    const onGate = async (request: GateRequest) => {
      const record = await dispatch(request, `${callId}.${records.length + 1}`);
      records.push(record);
      return answerOf(record);
    };
    const job = { code, clock, gates: [...this.#functions] };
    const evaluation = await sandbox.evaluate(job, { evalMs: this.#evalMs, signal, onGate });
    const { broken, failed } = evaluation;
    if (broken) this.#sandbox = undefined;
    else this.#steps.push(step);
    const ephemeral = records.some((record) => record.ephemeral) || undefined;
    const text = report(evaluation, records);
    return { callId, text, isError: !!(broken || failed), ephemeral, clock: broken ? undefined : clock };
  }

  /** A new sandbox, in the state that the steps so far left. */
  async #open(signal?: AbortSignal): Promise<Sandbox> {
    const sandbox = await Sandbox.open(this.#memoryMb, this.#context);
    const gates = [...this.#functions];
    for (const { code, clock, records } of this.#steps) {
      const asked: string[] = [];
      const onGate = ({ name }: GateRequest) => answerOf(records[asked.push(name) - 1] ?? { value: null });
      // This code has finished in time before, so a replay gets more time in case the machine is busier.
      const evalMs = Math.min(this.#evalMs * 4 + 5000, 2 ** 31 - 1);
      const { broken } = await sandbox.evaluate({ code, clock, gates }, { evalMs, signal, onGate });
      // The code that was about to run is stopped by the same signal, which discards this sandbox.
      if (signal?.aborted) return sandbox;
      if (!broken && asked.join() === records.map(({ gate }) => gate).join()) continue;
      await sandbox.close();
      const reason = broken ?? 'Its code called other gates than it did the first time.';
      throw new ConclaveError('replay_failed', `The thread's variables could not be rebuilt. ${reason}`, {
        domain: 'sandbox',
        retry: 'no',
        hint: 'Fork from an earlier turn, or loosen the wards memoryMb and evalMs.',
      });
    }
    this.#sandbox = sandbox;
    return sandbox;
  }
}

function codeOf(call: Call): string | Error {
  try {
    const args = parseArguments(call);
    if (isRecord(args) && typeof args.code === 'string') return args.code;
    return new GateError('bad_arguments', 'The js tool takes {"code": "…"}.');
  } catch (error) {
    return ConclaveError.from(errorInfo(error));
  }
}

/** A thread may have had gates that its cantrip has since lost. */
function gatesNamedIn(entry: Entry): string[] {
  if (entry.kind === 'identity') return entry.gates;
  if (entry.kind !== 'observation') return [];
  return entry.gates.filter(({ error }) => error?.code !== 'unknown_gate').map(({ gate }) => gate);
}

function stepsOf(call: Call, observed: Observed | undefined): Step[] {
  const clock = observed?.outputs?.find(({ callId }) => callId === call.id)?.clock;
  const code = clock === undefined ? undefined : codeOf(call);
  if (!observed || clock === undefined || typeof code !== 'string') return [];
  return [{ code, clock, records: observed.gates.filter(({ id }) => id.startsWith(`${call.id}.`)) }];
}

function answerOf({ value = null, error }: Pick<GateRecord, 'value' | 'error'>): GateAnswer {
  return error ? { error: describeError(error), code: error.code } : { value };
}

/** The recorded result for a call in a fork. A changed result can lead code to new calls, and those are refused, not run. */
function recordFor({ name, args }: GateRequest, id: string, records: GateRecord[]): GateRecord {
  const recorded = records.find((record) => record.id === id && record.gate === name);
  const before: Json = recorded ? JSON.parse(recorded.args) : null;
  const forms = isRecord(before) ? [[before], Object.values(before)] : [];
  const given = [args, args.filter((value) => value !== null)].map((values) => JSON.stringify(values));
  if (recorded && forms.some((form) => given.includes(JSON.stringify(form)))) return recorded;
  const call = {
    id,
    gate: name,
    args: JSON.stringify(argumentsFor(name, undefined, args)),
    at: now(),
    durationMs: 0,
  };
  const hint = 'Make the call again if you still need it.';
  return { ...call, error: new GateError('not_run', `This call to ${name} was not run.`, hint).info };
}

function report(
  { logs, preview = '', length = 0, failed, broken }: Evaluation,
  records: GateRecord[],
): string {
  const printed =
    logs.length > MAX_LOG_CHARS ? `${head(logs, MAX_LOG_CHARS)}\n[The rest is not shown.]` : logs.trimEnd();
  const value =
    length > preview.length ? `[Result: ${length} characters] ${preview.toWellFormed()}…` : preview;
  const ending = broken ? `Error: ${broken} ${undone}` : failed ? `Uncaught ${value}` : value;
  const answered = records.find(({ gate, error }) => gate === 'done' && !error);
  const quiet = answered
    ? `Answered: ${head(describeRecord(answered), 200)}`
    : 'The code ran, and gave no value.';
  const shown = records.flatMap((record) =>
    record.shown?.text ? `${record.gate} said: ${record.shown.text}` : [],
  );
  return [head(shown.join('\n'), MAX_LOG_CHARS), printed, ending].filter(Boolean).join('\n') || quiet;
}
