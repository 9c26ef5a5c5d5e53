import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import { mapStrings } from '../../base/map-strings.ts';
import { Listeners } from '../../base/node/feed.ts';
import { asListed, explainExit } from '../../launch/executor/explain-exit.ts';
import { type Command, TerminalProcess, type TerminalSize } from '../../launch/executor/terminal-process.ts';
import { installError, markInstalled, packageInstall } from '../../launch/install/npm.ts';
import { agentEnvironment, baseEnv, ownCommand, runnerCommand } from '../../launch/plan.ts';
import type { Channel } from '../../link/channel.ts';
import type { AgentInfo, AgentStatus, Exit } from '../../model/agents/agent.ts';
import {
  errorReport,
  type Phase,
  phaseReport,
  shapeReport,
  travelRequest,
} from '../../model/agents/reports.ts';
import type { AgentShape } from '../../model/agents/shape.ts';
import type { Endpoint } from '../../relay/address.ts';
import type { AgentFolder } from '../../workspace/agents/folders.ts';
import type { Output } from '../../workspace/logs/output.ts';
import { followCommandPeers } from './command-peers.ts';
import { currentAddress, type RunContext } from './context.ts';
import type { AgentRun, RunIdentity } from './seams.ts';

/** The row that a run belongs to. */
export interface RunOwner {
  name: string;
  output: Output;
  size: TerminalSize;
  changed(): void;
}

export interface Ending {
  /** By Stop, or by Ctrl+C in its terminal. */
  stopped: boolean;
  exit?: Exit;
  error?: ErrorInfo;
}

const stopGraceMs = 3000;
/** An agent that loads for longer than this no longer keeps the next one waiting. */
const loadingTurnMs = 3000;
/** An exit this soon after Ctrl+C is the user's doing. */
const interruptMs = 5000;

/** One life of an agent: installing its packages, then its process, with all that the process reports. */
export class Run {
  readonly identity: RunIdentity;
  readonly startedAt = Date.now();
  /** Never rejects. */
  readonly ended: Promise<Ending>;
  status: AgentStatus = { type: 'starting' };
  /** What its row shows besides the status. */
  details: Pick<AgentInfo, 'states' | 'paused' | 'lastError' | 'travel'> = {};
  process?: TerminalProcess;
  linked?: AgentRun;
  shape?: AgentShape;
  /** The relay's address when the process was given its own. */
  relayAddress?: string;

  readonly #context: RunContext;
  readonly #owner: RunOwner;
  readonly #folder: AgentFolder;
  readonly #phases = new Listeners<[Phase]>();
  readonly #shapes = new Listeners<[AgentShape]>();
  readonly #loaded = Promise.withResolvers<void>();
  readonly #stopped = Promise.withResolvers<void>();
  #stopping = false;
  #interruptedAt = 0;
  #fatal?: ErrorInfo;
  #cleanUp?: () => unknown;
  #admission?: AbortController;
  #consent?: PromiseWithResolvers<boolean>;

  constructor(context: RunContext, owner: RunOwner, folder: AgentFolder, offRelay: boolean) {
    this.#context = context;
    this.#owner = owner;
    this.#folder = folder;
    const { agent, path } = folder;
    this.identity = { name: owner.name, agent, folder: path, runId: randomUUID(), offRelay };
    this.ended = this.#live()
      .finally(() => this.#cleanUp?.())
      .catch((error): Omit<Ending, 'stopped'> => ({ error: errorInfo(error) }))
      .then(({ exit, error }) => {
        this.#loaded.resolve();
        this.#admission?.abort();
        this.answerTravel(false);
        const stopped = this.#stopping || Date.now() - this.#interruptedAt < interruptMs;
        return { stopped, exit, error: stopped || !error ? undefined : this.#presented(error) };
      });
  }

  async stop(): Promise<void> {
    if (!this.#stopping) {
      this.#setStatus({ type: 'stopping' });
      this.#stopping = true;
      this.#stopped.resolve();
      this.answerTravel(false);
      // The runner ends its own children in good order; of any other program we cannot know that.
      await this.process?.stop(this.linked ? 'leader' : 'tree', stopGraceMs);
    }
    await this.ended;
  }

  write(text: string): void {
    if (text.includes('\x03')) this.#interruptedAt = Date.now();
    this.process?.write(text);
  }

  answerTravel(allow: boolean): void {
    if (!this.#consent) return;
    this.#consent.resolve(allow);
    this.#consent = undefined;
    this.#setDetails({ travel: undefined });
  }

  async #live(): Promise<Omit<Ending, 'stopped'>> {
    const [context, folder, identity] = [this.#context, this.#folder, this.identity];
    await this.#installPackages();

    let relay: Endpoint | undefined;
    if (folder.kind !== 'command') {
      if (!identity.offRelay) relay = context.relay.endpoint();
    } else if (folder.config.relay) {
      const tree = () => this.process?.tree;
      const peers = await followCommandPeers(context.relay, identity.name, tree, (to) => this.#onPhase(to));
      this.#cleanUp = peers.close;
      relay = peers.endpoint;
    }

    if (relay) this.relayAddress = currentAddress(context.relay);
    const env = await agentEnvironment(context, folder, identity, relay);
    await this.#awaitTurn();
    if (folder.kind === 'command') {
      if (!relay) this.#setStatus({ type: 'off_relay' });
      return this.#execute(ownCommand(context, folder, identity, env, relay));
    }
    const invitation = context.links.invite((channel) => this.#onLink(channel));
    this.#cleanUp = invitation.revoke;
    return this.#execute(runnerCommand(folder, identity, { ...env, ...invitation.env }));
  }

  async #installPackages(): Promise<void> {
    const { kind, path } = this.#folder;
    const env = await baseEnv(this.#context);
    const install = kind === 'python' ? undefined : packageInstall(path, env);
    if (!install) return;
    this.#setStatus({ type: 'installing', step: 'Installing the packages of package.json' });
    const { exit, error } = await this.#execute(install);
    if (!exit) return;
    if (error) throw installError(path, error);
    markInstalled(path);
    this.#setStatus({ type: 'starting' });
  }

  #awaitTurn(): Promise<void> {
    const turn = Promise.withResolvers<void>();
    void this.#context.loading(() => {
      turn.resolve();
      return Promise.race([this.#loaded.promise, sleep(loadingTurnMs, undefined, { ref: false })]);
    });
    return Promise.race([turn.promise, this.#stopped.promise]);
  }

  async #execute(command: Command): Promise<Omit<Ending, 'stopped'>> {
    if (this.#stopping) return {};
    const { output, size } = this.#owner;
    const from = output.cursor;
    this.process = new TerminalProcess(command, size, (text) => output.write(text));
    this.#context.onSpawned();
    this.#owner.changed();
    const exit = await this.process.ended;
    // Its last report may still be in the socket.
    if (this.linked) await Promise.race([this.linked.channel.closed, sleep(1000, undefined, { ref: false })]);
    this.linked?.channel.close();
    const failed = exit.code !== 0;
    return { exit, error: this.#fatal ?? (failed ? explainExit(exit, output.since(from).text) : undefined) };
  }

  #onLink(channel: Channel): void {
    channel.onFault = (error) => this.#owner.output.note(`A report was dropped. ${describeError(error)}`);
    channel.handle(phaseReport, (phase) => this.#onPhase(phase));
    channel.handle(shapeReport, (shape) => {
      this.shape = shape;
      this.#loaded.resolve();
      this.#shapes.emit(shape);
      this.#setStatus(this.identity.offRelay ? { type: 'off_relay' } : this.status);
    });
    channel.handle(errorReport, ({ error, fatal }) => {
      const count = (this.details.lastError?.count ?? 0) + 1;
      if (fatal) this.#fatal ??= error;
      else this.#setDetails({ lastError: { error: this.#presented(error), at: Date.now(), count } });
    });
    channel.handle(travelRequest, (travel) => {
      // A second request must not ride on the consent that the user is about to give to the first.
      if (this.#consent) return false;
      this.#consent = Promise.withResolvers();
      this.#owner.output.note(
        `It asks to travel to ${travel.host}:${travel.port}, and waits for your answer.`,
      );
      this.#setDetails({ travel });
      return this.#consent.promise;
    });

    this.linked = {
      ...this.identity,
      channel,
      ended: this.ended,
      onShape: this.#shapes.add,
      onPhase: this.#phases.add,
      setActivity: (activity) => this.#setDetails(activity),
      stop: () => this.stop(),
    };
    this.#context.onLinked(this.linked);
  }

  #onPhase(phase: Phase): void {
    if (phase.type !== 'starting') this.#loaded.resolve();
    if (phase.type === 'connected') this.#context.relay.namePeer(phase.address, this.identity.name);
    this.#admission?.abort();
    if (phase.type === 'connected' && phase.relay === this.relayAddress) void this.#showOnceAdmitted(phase);
    else this.#setStatus(this.#masked(phase));
    this.#phases.emit(phase);
  }

  /** An agent knows that it is connected before the relay has accepted it, and would miss what is sent at once. */
  async #showOnceAdmitted(phase: Phase & { type: 'connected' }): Promise<void> {
    this.#admission = new AbortController();
    const { signal } = this.#admission;
    await this.#context.relay.admitted(phase.address, signal);
    if (!signal.aborted) this.#setStatus(phase);
  }

  #setStatus(status: AgentStatus): void {
    if (this.#stopping) return;
    this.status = status;
    this.#owner.changed();
  }

  #setDetails(details: Run['details']): void {
    this.details = { ...this.details, ...details };
    this.#owner.changed();
  }

  #presented(error: ErrorInfo): ErrorInfo {
    return this.#masked(error.where ? { ...error, where: asListed(error.where, this.#folder.path) } : error);
  }

  #masked<T>(data: T): T {
    return mapStrings(data, this.#context.secrets.mask);
  }
}
