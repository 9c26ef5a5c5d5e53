import { mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ConclaveError } from '../../base/errors.ts';
import { inheritedVariables } from '../../launch/environment.ts';
import type { Patience, Settlement } from '../../model/evaluation/settlement.ts';
import { startStore } from '../../store/remote.ts';
import { readAgentFolder } from '../../workspace/agents/folders.ts';
import { AgentRun, type AgentRunOptions, START_PATIENCE_MS } from '../agent-run.ts';
import { Deployment, type DeploymentOptions } from '../deployment.ts';
import { copyAgentFolder } from './copy-agent.ts';
import { PrivateRelay } from './private-relay.ts';
import { settle } from './settle.ts';

export type ScratchOptions = Omit<DeploymentOptions, 'openStore' | 'inherited' | 'approve'> &
  Partial<Pick<DeploymentOptions, 'inherited' | 'openStore'>> & {
    /** A relay that the caller keeps, and closes. By default the deployment has its own. */
    relay?: PrivateRelay;
    /** Whether an agent may leave for a relay on this host. By default none may. */
    mayTravelTo?(host: string): boolean;
    /** Hears of each gate that asked for consent, and so did not run. */
    onRefused?(gate: string): void;
  };

export interface ScratchLaunch
  extends Pick<AgentRunOptions, 'name' | 'spawn' | 'secrets' | 'args' | 'env' | 'onLinked' | 'onSpawned'> {
  /** The agent may write to it. */
  folder: string;
  /** The agent that it is a copy of, when the folder is not named for that. */
  agent?: string;
  /** Runs it even though its folder awaits trust. */
  trusted?: boolean;
  onOutput?(text: string): void;
}

/**
 * Agents on a relay and a loom of their own, away from the workspace's traffic and history, yet with its secrets
 * and models. Nobody is watching them, so a gate that asks for consent is refused.
 */
export class ScratchDeployment {
  readonly deployment: Deployment;
  readonly relay: PrivateRelay;
  /** A folder that is removed on `close`. */
  readonly folder: string;

  readonly #options: ScratchOptions;
  readonly #runs = new Set<AgentRun>();
  readonly #closing = new AbortController();
  /** Settles once no copy is being written, so that none makes the folder anew after `close`. */
  #copying = Promise.resolve();

  static async start(options: ScratchOptions): Promise<ScratchDeployment> {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'conclave-scratch-')));
    let deployment: Deployment | undefined;
    try {
      deployment = await Deployment.start({
        inherited: inheritedVariables,
        openStore: () => startStore(join(folder, 'conclave.db')),
        ...options,
        isScratch: true,
        approve({ call }) {
          options.onRefused?.(call.gate);
          return false;
        },
      });
      const relay = options.relay ?? (await PrivateRelay.start(options.config.limits.get()));
      return new ScratchDeployment(options, folder, deployment, relay);
    } catch (error) {
      await deployment?.close();
      await rm(folder, { recursive: true, force: true });
      throw error;
    }
  }

  private constructor(options: ScratchOptions, folder: string, deployment: Deployment, relay: PrivateRelay) {
    this.#options = options;
    this.folder = folder;
    this.deployment = deployment;
    this.relay = relay;
  }

  /** Copies an agent's folder without its state. The copy finds the packages that the original would. */
  copy(folder: string): Promise<string> {
    const copy = copyAgentFolder(folder, mkdtempSync(join(this.folder, 'copy-')), this.#closing.signal);
    this.#copying = Promise.allSettled([this.#copying, copy]).then(() => {});
    return copy;
  }

  launch({ folder, agent, trusted, onOutput = () => {}, ...launch }: ScratchLaunch): AgentRun {
    const found = readAgentFolder(folder, this.#options.config.limits.get().configBytes);
    const run = new AgentRun({
      ...launch,
      folder: { ...found, agent: agent ?? found.agent, untrusted: trusted ? undefined : found.untrusted },
      deployment: this.deployment,
      relay: this.relay,
      output: { write: onOutput, note() {} },
    });
    run.changes.add(() => {
      const { travel } = run.details;
      if (travel) run.answerTravel(this.#options.mayTravelTo?.(travel.host) ?? false);
    });
    this.#runs.add(run);
    void run.ended.then(() => this.#runs.delete(run));
    return run;
  }

  /** Resolves once the agent is on the relay, or is a command that has no use for one. Throws the reason otherwise. */
  async connected(run: AgentRun, signal?: AbortSignal): Promise<void> {
    // An agent that is started again is still known by the address of its last life.
    const earlier = this.relay.addressOf(run.name);
    const hasJoined = () => this.relay.addressOf(run.name) !== earlier || run.status.type === 'connected';
    const isOffRelay = () => run.status.type === 'off_relay';
    await run.until(() => (hasJoined() && run.status.type !== 'starting') || isOffRelay(), signal);
    if (hasJoined() || isOffRelay()) return;
    const { outcome } = run;
    if (!outcome)
      throw new ConclaveError('never_connected', `It did not connect within ${START_PATIENCE_MS / 1000} s.`);
    const early = {
      code: 'agent_ended',
      message: 'The agent ended before it connected.',
      hint: 'Does it call run()?',
    };
    throw ConclaveError.from(outcome.error ?? early);
  }

  settle(patience: Patience, signal?: AbortSignal): Promise<Settlement> {
    return settle({ deployment: this.deployment, relay: this.relay, runs: this.#runs }, patience, signal);
  }

  /** Resolves once every process is gone. */
  async close(graceMs?: number): Promise<void> {
    this.#closing.abort();
    await Promise.all([...this.#runs].map((run) => run.stop(graceMs)));
    const ownRelay = this.#options.relay ? undefined : this.relay;
    await Promise.all([ownRelay?.close(), this.deployment.close(), this.#copying]);
    await rm(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
