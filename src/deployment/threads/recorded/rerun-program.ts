import { stripVTControlCharacters } from 'node:util';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { formatDuration } from '../../../base/format.ts';
import { mapStrings } from '../../../base/map-strings.ts';
import { Listeners, until } from '../../../base/node/feed.ts';
import { abortable } from '../../../base/node/waiting.ts';
import { onPipes } from '../../../launch/executor/pipes.ts';
import { inTerminal } from '../../../launch/executor/terminal.ts';
import { readAsking } from '../../../model/asking/wire.ts';
import { defaultPatience, describeSettlement, type Patience } from '../../../model/evaluation/settlement.ts';
import type { RecordedMessage } from '../../../model/messages/message.ts';
import type { AgentFolder } from '../../../workspace/agents/folders.ts';
import type { AgentRun } from '../../agent-run.ts';
import { promptIn, type TypedLine } from '../../launch-record.ts';
import type { ScratchDeployment, ScratchLaunch } from '../../scratch/scratch-deployment.ts';
import type { Fork } from './context.ts';
import type { RerunCalls } from './rerun-calls.ts';
import type { RerunPlan } from './rerun-plan.ts';

const KEPT_CHARS = 20_000;

/** A copy of a program in a scratch deployment, which is given what the original was. */
export class RerunProgram {
  /** Set when it was stopped after a wait, since it could not report that it was done. */
  waited?: string;

  readonly #fork: Fork;
  readonly #plan: RerunPlan;
  readonly #scratch: ScratchDeployment;
  readonly #calls: RerunCalls;
  readonly #patience: Patience;
  readonly #typed: TypedLine[];
  readonly #copy: string;
  readonly #run: AgentRun;
  readonly #changes = new Listeners();
  #printed = '';
  #printedSinceKey = '';
  #failure?: ErrorInfo;

  static async start(
    fork: Fork,
    plan: RerunPlan,
    scratch: ScratchDeployment,
    calls: RerunCalls,
  ): Promise<RerunProgram> {
    return new RerunProgram(fork, plan, scratch, calls, await copyOf(plan.folder, fork, scratch));
  }

  private constructor(
    fork: Fork,
    plan: RerunPlan,
    scratch: ScratchDeployment,
    calls: RerunCalls,
    launch: Omit<ScratchLaunch, 'spawn'>,
  ) {
    const { recorded, forking, onProgress } = fork;
    const { record } = plan;
    this.#fork = fork;
    this.#plan = plan;
    this.#scratch = scratch;
    this.#calls = calls;
    this.#patience = { ...defaultPatience, ...forking.patience };
    // `conclave run` sees only input that is piped in. A program that asks for any other fails at once.
    const piped =
      record.isForeground && !forking.input ? plan.typed.map(({ keys }) => keys).join('') : undefined;
    this.#typed =
      piped === undefined
        ? (forking.input?.map((line) => ({ at: 0, prompt: '', keys: `${line}\r` })) ?? plan.typed)
        : [];

    this.#copy = launch.folder;
    const run = scratch.launch({
      ...launch,
      name: recorded.agent,
      args: record.args,
      spawn: piped === undefined ? inTerminal() : onPipes({ input: piped }),
      onOutput: (text) => {
        this.#printed = (this.#printed + text).slice(-KEPT_CHARS);
        this.#printedSinceKey = (this.#printedSinceKey + text).slice(-KEPT_CHARS);
        this.#changes.emit();
      },
    });
    this.#run = run;
    run.handlerErrors.add((error) => {
      this.#failure ??= error;
    });
    run.changes.add(() => run.status.type === 'installing' && onProgress?.(run.status.step));
    scratch.deployment.modelWork.add(() => this.#changes.emit());
    void run.ended.then(() => this.#changes.emit());
  }

  get output(): string {
    return stripVTControlCharacters(this.#printed).replaceAll('\r\n', '\n');
  }

  /** Resolves once the program has done its work. Throws its failure. */
  async play(): Promise<void> {
    await this.#run.until(() => this.#run.process !== undefined, this.#fork.signal);
    for (const input of [...this.#typed, ...this.#plan.messages].sort((a, b) => a.at - b.at)) {
      if (this.#isOver()) break;
      await ('keys' in input ? this.#type(input) : this.#deliver(input));
    }
    await this.#finish();
    const { error } = this.#run.outcome ?? {};
    // A program that asks in a loop has answered by the time that it finds its input at an end.
    const failure =
      error?.code === 'stdin_closed' && this.#calls.isLive ? this.#failure : (error ?? this.#failure);
    if (failure)
      throw ConclaveError.from(
        mapStrings(failure, (text) => text.replaceAll(this.#copy, this.#plan.folder.path)),
      );
  }

  #isOver(): boolean {
    return this.#run.outcome !== undefined || this.#calls.truncated !== undefined;
  }

  /** Numbers are not compared, since a program may put a counter in its prompt. */
  #shows(prompt: string): boolean {
    return promptIn(this.#printedSinceKey).replace(/\d+/g, '') === prompt.replace(/\d+/g, '');
  }

  /** Some programs drop a line that is typed before they ask for it. */
  async #type({ prompt, keys }: TypedLine): Promise<void> {
    await this.#wait(
      () => prompt === '' || this.#shows(prompt),
      () => this.#printed === '',
    );
    this.#printedSinceKey = '';
    this.#run.write(keys);
  }

  async #deliver({ content, address, sender }: RecordedMessage): Promise<void> {
    const { relay } = this.#scratch;
    const { signal } = this.#fork;
    const { name } = this.#run;
    await this.#run.until(() => this.#run.status.type === 'connected', signal);
    if (this.#isOver()) return;
    const ask = readAsking(content);
    if (ask?.kind === 'conclave.ask') {
      const { conversation, timeout_ms: timeoutMs } = ask;
      await relay.asking.ask(name, ask.payload, { conversation, timeoutMs, signal, from: sender }).answer;
    } else relay.hub.inject(content, address);
    await this.#settle();
  }

  async #settle(): Promise<void> {
    const settlement = await this.#scratch.settle(this.#patience, this.#fork.signal);
    if (settlement.type === 'waited') this.waited = describeSettlement(settlement);
    if (settlement.type === 'timed_out') throw tooSlow(describeSettlement(settlement));
  }

  /** A program is done when it ends, when it asks for more input, or when its runtime reports that it is idle. */
  async #finish(): Promise<void> {
    const { record, traces } = this.#plan;
    const isOnRelay = () => this.#run.status.type === 'connected';
    if (traces.length > 0 && this.#typed.length === 0) return;
    const prompt = (record.typed[this.#typed.length] ?? this.#typed.at(-1))?.prompt;
    const asksForMore = () => !!prompt && this.#shows(prompt);
    const willExit =
      record.exited && !this.#fork.forking.input && this.#plan.typed.length === record.typed.length;
    const mayBeAtWork = () => willExit || !this.#calls.isLive || this.#fork.writer.awaitsResults;
    const isDone = await this.#wait(() => asksForMore() || (this.#calls.isLive && isOnRelay()), mayBeAtWork);
    if (isDone) return isOnRelay() && !asksForMore() && !this.#isOver() ? this.#settle() : undefined;
    const { name } = this.#run;
    const { patienceMs, timeoutMs } = this.#patience;
    if (mayBeAtWork())
      throw tooSlow(`${name} made no model call for ${formatDuration(timeoutMs)}, and did not end.`);
    this.waited = describeSettlement({ type: 'waited', patienceMs, on: [name] });
  }

  /** Gives up when no call has come for as long as the patience, or the timeout while the program `mayBeAtWork`. */
  async #wait(done: () => boolean, mayBeAtWork: () => boolean): Promise<boolean> {
    const { deployment } = this.#scratch;
    const { patienceMs, timeoutMs } = this.#patience;
    const givenUp = new AbortController();
    let calledAt = Date.now();
    const timer = setTimeout(
      () => {
        if (deployment.modelCalls.open > 0) calledAt = Date.now();
        if (Date.now() - calledAt >= (mayBeAtWork() ? timeoutMs : patienceMs)) givenUp.abort();
        else timer.refresh();
      },
      Math.min(Math.max(patienceMs, 10), 250),
    );
    const stops = [
      deployment.modelWork.add(() => {
        calledAt = Date.now();
      }),
      this.#run.changes.add(() => this.#changes.emit()),
    ];
    const signal = AbortSignal.any([givenUp.signal, this.#fork.signal]);
    const isDone = await until(this.#changes.add, () => this.#isOver() || done(), signal);
    clearTimeout(timer);
    for (const stop of stops) stop();
    this.#fork.signal.throwIfAborted();
    return isDone;
  }
}

/** Starts a copy of each agent that the program asked, and waits until they take asks. */
export async function startAskedAgents(
  fork: Fork,
  { asked }: RerunPlan,
  scratch: ScratchDeployment,
): Promise<void> {
  const copies = await Promise.all(asked.map((folder) => copyOf(folder, fork, scratch)));
  const runs = copies.map((copy) => scratch.launch({ ...copy, spawn: inTerminal() }));
  const connected = (run: AgentRun) =>
    scratch.connected(run, fork.signal).catch((cause: unknown) => {
      const error = errorInfo(cause);
      throw ConclaveError.from({
        ...error,
        message: `${run.name}, which it asks, did not start: ${error.message}`,
      });
    });
  await Promise.all(runs.map(connected));
}

async function copyOf(
  { agent, path }: AgentFolder,
  { deployment, signal }: Fork,
  scratch: ScratchDeployment,
) {
  return {
    name: agent,
    agent,
    folder: await abortable(scratch.copy(path), signal),
    trusted: true,
    secrets: deployment.grantedTo(path),
  };
}

function tooSlow(message: string): ConclaveError {
  return new ConclaveError('timeout', message, {
    hint: 'If it is only slow, allow it more time with --timeout.',
  });
}
