import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { ConclaveError, describeError, type ErrorInfo, errorInfo } from '../base/errors.ts';
import { mapStrings } from '../base/map-strings.ts';
import { Listeners, until } from '../base/node/feed.ts';
import { within } from '../base/node/waiting.ts';
import { CTRL_C, Execution, type Spawner, STOP_GRACE_MS } from '../launch/executor/execution.ts';
import { asListed, explainExit } from '../launch/executor/explain-exit.ts';
import type { Command } from '../launch/plan.ts';
import { reportFile } from '../launch/program.ts';
import type { Channel } from '../link/channel.ts';
import { type AgentActivity, type AgentStatus, type Exit, isPlainProgram } from '../model/agents/agent.ts';
import {
  deadGenesReport,
  errorReport,
  interruptReport,
  outsideWorkReport,
  type Phase,
  phaseReport,
  shapeReport,
  signalNote,
  travelRequest,
} from '../model/agents/reports.ts';
import { type AgentShape, hasAnswerGene } from '../model/agents/shape.ts';
import { describeDropped } from '../model/approvals.ts';
import type { Endpoint } from '../model/messages/relay.ts';
import { formatAddress } from '../relay/address.ts';
import { followCommandPeers } from './command-peers.ts';
import type { Deployment, Launch } from './deployment.ts';
import type { LaunchRecorder } from './launch-record.ts';
import type { EngineLink } from './loom/engine-link.ts';
import { currentAddress, type DeploymentRelay } from './relay.ts';
import { type AgentRow, followApprovals, followNotices, type RunDetails } from './run-details.ts';

export interface AgentRunOptions extends Omit<Launch, 'relay' | 'offRelay'> {
  deployment: Deployment;
  /** Left out, the agent is loaded and kept off any relay. */
  relay?: DeploymentRelay;
  spawn: Spawner;
  /** Gets what the agent and its installers print, unmasked, and the run's own remarks as notes. */
  output: { write(text: string): void; note(text: string): void };
  /** Resolves when the agent may begin to load. Its turn is over when `loaded` resolves. */
  awaitTurn?(loaded: Promise<void>): Promise<void>;
  /** Runs before the first of its reports is read. */
  onLinked?(run: LinkedRun): void;
  onSpawned?(): void;
}

/** An agent's process, once it has opened its link. A `command` agent has no link. */
export interface LinkedRun {
  /** The instance, such as `Door` or `Door#2`. */
  name: string;
  offRelay: boolean;
  /** The run handles the topics for phases, shapes, errors and travel, and the deployment those of the engine. */
  channel: Channel;
  engine: EngineLink;
  /** Settles once the process is gone; `stopped` is whether the user asked for that. */
  ended: Promise<{ stopped: boolean }>;
  onShape(listener: (shape: AgentShape) => void): void;
  onPhase(listener: (phase: Phase) => void): void;
  /** Shown on the agent's row until the run ends. */
  setActivity(activity: AgentActivity): void;
  stop(): Promise<void>;
}

export interface RunOutcome {
  /** By Stop, or by Ctrl+C or Ctrl+D in its terminal. */
  stopped: boolean;
  /** Missing when no process was started. */
  exit?: Exit;
  error?: ErrorInfo;
}

export const START_PATIENCE_MS = 60_000;
/** This much of its output is kept, to explain a failure that it could not report. */
const KEPT_CHARS = 32_000;

/** One run of an agent in a deployment: its installs, then its process, with all that the process reports. */
export class AgentRun {
  readonly id = randomUUID();
  readonly name: string;
  /** Never rejects. */
  readonly ended: Promise<RunOutcome>;
  /** Emits when its status, its details or its process change. */
  readonly changes = new Listeners();
  /** Emits each error of a handler, which the agent survived. */
  readonly handlerErrors = new Listeners<[ErrorInfo]>();
  /** When its process was started, after any install. Until then, when the run began. */
  startedAt = Date.now();
  status: AgentStatus = { type: 'starting' };
  details: RunDetails = {};
  /** Set once it has ended. */
  outcome?: RunOutcome;
  process?: Execution;
  linked?: LinkedRun;
  shape?: AgentShape;
  /** The relay's address when the process was given its own. */
  relayAddress?: string;

  readonly #options: AgentRunOptions;
  readonly #phases = new Listeners<[Phase]>();
  readonly #shapes = new Listeners<[AgentShape]>();
  readonly #loaded = Promise.withResolvers<void>();
  readonly #stopping = new AbortController();
  readonly #cleanUps: (() => unknown)[] = [];
  readonly #row: AgentRow;
  /** The address that it was told to connect to. */
  #assigned?: string;
  /** The last key that the user typed, without what a terminal answers by itself. */
  #lastKey?: string;
  /** Set when the runtime reports that a key in its terminal is why it is ending. */
  #interrupted = false;
  #fatal?: ErrorInfo;
  #record?: LaunchRecorder;
  #env: Command['env'] = {};
  #admission?: AbortController;
  #consent?: PromiseWithResolvers<boolean>;

  constructor(options: AgentRunOptions) {
    this.#options = options;
    this.name = options.name;
    this.#row = {
      name: this.name,
      details: () => this.details,
      setDetails: (details) => this.#setDetails(details),
      presented: (error) => this.#presented(error),
    };
    this.ended = this.#run()
      .finally(() => Promise.all(this.#cleanUps.map((cleanUp) => cleanUp())))
      .catch((error): Omit<RunOutcome, 'stopped'> => ({ error: errorInfo(error) }))
      .then(({ exit, error }) => {
        this.#loaded.resolve();
        this.#admission?.abort();
        this.answerTravel(false);
        const stopped = this.#stopping.signal.aborted || this.#endedByUser(exit);
        this.outcome = { stopped, exit, error: stopped || !error ? undefined : this.#presented(error) };
        return this.outcome;
      });
  }

  async stop(graceMs = STOP_GRACE_MS): Promise<void> {
    if (!this.#stopping.signal.aborted) {
      const dropped = describeDropped(this.name, this.details);
      if (dropped) this.#options.output.note(dropped);
      this.#setStatus({ type: 'stopping' });
      this.#stopping.abort();
      this.answerTravel(false);
      // Our runner stops its own children, so it alone gets the signal. Any other program may not, so its tree does.
      await this.process?.stop(this.linked ? 'leader' : 'tree', graceMs);
    }
    await this.ended;
  }

  /** Waits until `done`, or the run's end. Gives up once its process has reported nothing for a minute. */
  async until(done: () => boolean, signal?: AbortSignal): Promise<void> {
    const patience = new AbortController();
    const isExcused = () => !this.process || this.status.type === 'installing';
    const timer = setTimeout(() => (isExcused() ? timer.refresh() : patience.abort()), START_PATIENCE_MS);
    const unsubscribe = this.changes.add(() => timer.refresh());
    void this.ended.then(() => patience.abort());
    await until(
      this.changes.add,
      done,
      AbortSignal.any(signal ? [signal, patience.signal] : [patience.signal]),
    );
    unsubscribe();
    clearTimeout(timer);
    signal?.throwIfAborted();
  }

  /** For a run off the relay: resolves once the agent has loaded, and otherwise stops it and throws the reason. */
  async loaded(): Promise<LinkedRun> {
    const isCommand = isPlainProgram(this.#options.folder.kind);
    if (!isCommand) await this.until(() => this.shape !== undefined);
    if (this.shape && this.linked && !this.outcome) return this.linked;
    await this.stop();
    if (isCommand)
      throw new ConclaveError('not_linked', `${this.name} is a program that Conclave cannot call into.`);
    throw ConclaveError.from(
      this.outcome?.error ?? { code: 'not_loaded', message: `${this.name} did not finish loading.` },
    );
  }

  write(text: string): void {
    if (!text.startsWith('\x1b')) this.#lastKey = text.at(-1);
    if (this.process) this.#record?.typed(text);
    this.process?.write(text);
  }

  answerTravel(allow: boolean): void {
    if (!this.#consent) return;
    this.#consent.resolve(allow);
    this.#consent = undefined;
    this.#setDetails({ travel: undefined });
  }

  async #run(): Promise<Omit<RunOutcome, 'stopped'>> {
    const { deployment, folder, output, awaitTurn } = this.#options;
    const { signal } = this.#stopping;
    const relay = await this.#openEndpoint();
    const { command, record, revoke } = await deployment.prepare(
      { ...this.#options, relay, offRelay: !this.#options.relay },
      {
        signal,
        onStep: (step) => this.#setStatus({ type: 'installing', step }),
        onOutput: (text) => output.write(text.replace(/\r?\n/g, '\r\n')),
        onLink: (channel, engine) => this.#onLink(channel, engine),
      },
    );
    this.#record = record;
    this.#env = command.env;
    this.#cleanUps.push(revoke, followNotices(this.#row, deployment));
    if (this.status.type === 'installing') this.#setStatus({ type: 'starting' });

    const stopped = new Promise((resolve) => addAbortListener(signal, resolve));
    await Promise.race([awaitTurn?.(this.#loaded.promise), stopped]);
    if (signal.aborted) return {};
    const outcome = await this.#execute(
      command,
      folder.staysOffRelay || (folder.kind === 'command' && !relay),
    );
    if (!signal.aborted && !this.#endedByUser(outcome.exit)) record.exited();
    // A copy that is off the relay shares its name with the agent, which may still be running.
    if (this.#options.relay)
      await deployment.gateway.dismiss(this.name, !outcome.error && !signal.aborted && !this.#interrupted);
    return outcome;
  }

  /** Where the agent is to connect; undefined for one that stays off the relay. */
  async #openEndpoint(): Promise<Endpoint | undefined> {
    const { relay, folder, name } = this.#options;
    const isCommand = folder.kind === 'command';
    if (!relay || folder.kind === 'project' || (isCommand && !folder.config.relay)) return undefined;
    const own = isCommand || relay.portPerAgent ? await relay.endpointFor(name) : undefined;
    const { host, port } = own ?? relay.endpoint();
    this.#assigned = formatAddress(host, port);
    this.relayAddress = currentAddress(relay);
    if (own) this.#cleanUps.push(own.close);
    if (isCommand) {
      const tree = () => this.process?.tree;
      this.#cleanUps.push(followCommandPeers(relay, name, this.#assigned, tree, (to) => this.#onPhase(to)));
    }
    return { host, port };
  }

  async #execute(command: Command, isUpAtOnce: boolean): Promise<Omit<RunOutcome, 'stopped'>> {
    const { spawn, output, onSpawned } = this.#options;
    let printed = '';
    this.startedAt = Date.now();
    this.process = new Execution(command, spawn, (text) => {
      printed += text;
      if (printed.length > 2 * KEPT_CHARS) printed = printed.slice(-KEPT_CHARS);
      this.#record?.printed(text);
      output.write(text);
    });
    onSpawned?.();
    await this.process.started;
    if (isUpAtOnce) {
      this.#setStatus({ type: 'off_relay' });
      this.#loaded.resolve();
    }
    this.changes.emit();
    const exit = await this.process.ended;
    // Its last report may still be in the socket.
    if (this.linked) await within(1000, this.linked.channel.closed);
    this.linked?.channel.close();
    const { folder, deployment } = this.#options;
    const endedWell = exit.code === 0 && !this.#fatal;
    if (endedWell && !folder.program) return { exit };
    const { explainFailure, keyInOutput, readReport } = await import('../launch/explain-failure.ts');
    if (endedWell) {
      this.#setDetails({
        missingKey: this.details.missingKey ?? keyInOutput(this.#masked(printed), command.env),
      });
      return { exit };
    }
    if (folder.program) this.#fatal = readReport(reportFile(deployment.linkFolder, this.name));
    const said = this.#masked(printed);
    return {
      exit,
      error: explainFailure(this.#fatal ?? explainExit(exit, said), {
        folder,
        env: command.env,
        said,
        missingKey: this.details.missingKey,
      }),
    };
  }

  /** Whether a key in its terminal ended it. A failure that merely followed the key is a crash. */
  #endedByUser(exit: Exit | undefined): boolean {
    if (this.#fatal) return this.#fatal.code === 'input_ended';
    if (this.process?.killed) return true;
    // A program that handles SIGINT itself reports nothing, so its exit code is all that it tells.
    return (this.#interrupted || this.#lastKey === CTRL_C) && (exit?.code === 0 || exit?.code === 130);
  }

  #onLink(channel: Channel, engine: EngineLink): void {
    const { deployment, output, relay, onLinked } = this.#options;
    channel.onFault = (error) => output.note(`A report was dropped. ${describeError(error)}`);
    if (this.process) this.process.raiseInside = (signal) => channel.notify(signalNote, signal);
    channel.handle(phaseReport, (phase) => this.#onPhase(phase));
    channel.handle(interruptReport, () => {
      this.#interrupted = true;
    });
    channel.handle(shapeReport, (shape) => {
      this.shape = shape;
      this.#loaded.resolve();
      this.#shapes.emit(shape);
      // A strand that a merger loaded late may have had packages to install.
      const status = this.status.type === 'installing' ? ({ type: 'starting' } as const) : this.status;
      this.#setStatus(relay ? status : { type: 'off_relay' });
    });
    channel.handle(errorReport, ({ error, fatal }) => {
      if (fatal) {
        this.#fatal ??= error;
        return;
      }
      const count = (this.details.lastError?.count ?? 0) + 1;
      const presented = this.#presented(error);
      this.#setDetails({ lastError: { error: presented, at: Date.now(), count } });
      this.handlerErrors.emit(presented);
      void this.#noteMissingKey(presented);
    });
    channel.handle(deadGenesReport, (errors) =>
      this.#setDetails({ deadGenes: errors.map((error) => this.#presented(error)) }),
    );
    channel.handle(outsideWorkReport, (message) =>
      deployment.gateway.notices.set(this.name, 'outside', { code: 'not_recorded', message }),
    );
    channel.handle(travelRequest, (travel) => {
      // A second request is refused, so that it cannot use the consent that the user gives to the first.
      if (this.#consent) return false;
      const consent = Promise.withResolvers<boolean>();
      this.#consent = consent;
      output.note(`It asks to travel to ${travel.host}:${travel.port}, and waits for your answer.`);
      this.#setDetails({ travel });
      return consent.promise;
    });

    this.#cleanUps.push(followApprovals(this.#row, deployment, engine, relay));

    this.linked = {
      name: this.name,
      offRelay: !relay,
      channel,
      engine,
      ended: this.ended,
      onShape: this.#shapes.add,
      onPhase: this.#phases.add,
      setActivity: (activity) => this.#setDetails(activity),
      stop: () => this.stop(),
    };
    onLinked?.(this.linked);
  }

  /** Most frameworks look for their key only once they are asked something, so a served agent survives the lack. */
  async #noteMissingKey(error: ErrorInfo): Promise<void> {
    const missingKey = (await import('../launch/explain-failure.ts')).keyInError(error, this.#env);
    if (missingKey) this.#setDetails({ missingKey });
  }

  #onPhase(phase: Phase): void {
    // The runner reports `starting` for every script, even for one that will never connect.
    if (phase.type === 'starting' && this.#options.folder.staysOffRelay) return;
    if (phase.type !== 'starting') this.#loaded.resolve();
    if (phase.type === 'connected') this.#options.relay?.namePeer(phase.address, this.name);
    this.#admission?.abort();
    if (phase.type === 'connected' && phase.relay === this.#assigned) void this.#showOnceAdmitted(phase);
    else this.#setStatus(this.#masked(phase));
    this.#phases.emit(phase);
  }

  /** An agent knows that it is connected before the relay has accepted it, and would miss what is sent at once. */
  async #showOnceAdmitted(phase: Phase & { type: 'connected' }): Promise<void> {
    this.#admission = new AbortController();
    const { signal } = this.#admission;
    await this.#options.relay?.admitted(phase.address, signal);
    if (this.shape && hasAnswerGene(this.shape))
      await this.#options.relay?.asking.listed(phase.address, signal);
    if (!signal.aborted) this.#setStatus(phase);
  }

  #setStatus(status: AgentStatus): void {
    if (this.#stopping.signal.aborted) return;
    this.status = status;
    this.changes.emit();
  }

  #setDetails(details: RunDetails): void {
    this.details = { ...this.details, ...details };
    this.changes.emit();
  }

  #presented(error: ErrorInfo): ErrorInfo {
    const { root } = this.#options.folder;
    return this.#masked(error.where ? { ...error, where: asListed(error.where, root) } : error);
  }

  #masked<T>(data: T): T {
    return mapStrings(data, this.#options.deployment.config.secrets.mask);
  }
}
