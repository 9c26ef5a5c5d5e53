import { ConclaveError, describeError } from '../../base/errors.ts';
import { Listeners } from '../../base/node/feed.ts';
import {
  AgentRun,
  type AgentRunOptions,
  type LinkedRun,
  type RunOutcome,
} from '../../deployment/agent-run.ts';
import type { DeploymentRelay } from '../../deployment/relay.ts';
import type { TerminalSize } from '../../launch/executor/execution.ts';
import { inTerminal } from '../../launch/executor/terminal.ts';
import {
  type AgentInfo,
  type AgentStatus,
  isActive,
  isPending,
  isPlainProgram,
} from '../../model/agents/agent.ts';
import { describeExit } from '../../model/agents/status-text.ts';
import { droppedWith } from '../../model/approvals.ts';
import { type AgentFolder, describeFolder } from '../../workspace/agents/folders.ts';
import { requireTrust } from '../../workspace/agents/trust.ts';
import { logFolder } from '../../workspace/logs/log-file.ts';
import { AgentOutput } from '../../workspace/logs/output.ts';
import { finishApprovedWork } from './held-reload.ts';
import { Reloader } from './reloader.ts';
import { decideRestart } from './restart-policy.ts';

/** What all the runs of one supervisor share. */
export type InstanceContext = Required<
  Pick<AgentRunOptions, 'deployment' | 'relay' | 'awaitTurn' | 'onLinked' | 'onSpawned'>
>;

const EARLY_FAILURE_MS = 2000;

/** Why a run was started. An `early_reload` follows a change made while the run before it was loading. */
type Cause = 'user' | 'policy' | 'reload' | 'early_reload';

/** One row of the agent list, through all its runs: it starts, stops, restarts and reloads them. */
export class Instance {
  readonly name: string;
  readonly output: AgentOutput;
  readonly changes = new Listeners();
  size: TerminalSize = { cols: 120, rows: 24 };
  folder: AgentFolder;
  /** The run that is on the relay, if there is one. */
  run?: AgentRun;

  readonly #context: InstanceContext;
  readonly #offRelay = new Set<AgentRun>();
  /** The status while there is no run. */
  #resting: AgentStatus = { type: 'stopped' };
  #cause: Cause = 'user';
  /** A start that waits for the current run to end. */
  #next?: Cause;
  #reloader?: Reloader;
  /** A save whose reload would drop a call that waits for approval. It is `due` once that work has finished. */
  #held?: { file: string; early: boolean; due?: boolean };
  /** Set when a start was called for while the folder was faulty. It is made once the fault is mended. */
  #awaitsFix = false;
  /** Whether the current run has yet to come up. */
  #loading = false;
  /** The warnings of the last run. */
  #warnings: Pick<AgentInfo, 'notRecorded' | 'missingKey'> = {};
  #restarts = 0;
  #attempt = 0;
  #backOff?: NodeJS.Timeout;
  #releaseAsks?: () => void;

  constructor(context: InstanceContext, name: string, folder: AgentFolder) {
    this.#context = context;
    this.name = name;
    this.folder = folder;
    const { workspace, secrets } = context.deployment.config;
    this.output = new AgentOutput(logFolder(workspace), name, secrets);
  }

  get runs(): AgentRun[] {
    return this.run ? [this.run, ...this.#offRelay] : [...this.#offRelay];
  }

  get status(): AgentStatus {
    const { problem } = this.folder;
    if (this.run) return this.run.status;
    if (isActive(this.#resting)) return this.#resting;
    return this.runs[0]?.status ?? (problem ? { type: 'broken', error: problem } : this.#resting);
  }

  get active(): boolean {
    return isActive(this.status);
  }

  info(): AgentInfo {
    const { problem } = this.folder;
    const [run] = this.runs;
    return {
      name: this.name,
      ...describeFolder(this.folder),
      status: this.status,
      problem: run && problem,
      restarts: this.#restarts,
      run: run?.process && { id: run.id, pid: run.process.pid, startedAt: run.startedAt },
      // A short-lived program is gone before anyone has read why its calls were missed.
      ...(!run && this.#warnings),
      heldReload: this.#held?.due ? undefined : this.#held?.file,
      ...run?.details,
    };
  }

  /** Starts the agent, unless it is running already. */
  start(): void {
    this.requireTrust();
    if (!this.run) this.#launch('user');
    else if (this.run.status.type === 'stopping') this.#next = 'user';
  }

  restart(cause: Cause = 'user'): void {
    if (cause === 'user') this.requireTrust();
    if (!this.run) {
      this.#launch(cause);
      return;
    }
    // The agent could not be started again, so its current run is kept.
    if (cause === 'user' && this.folder.problem) throw ConclaveError.from(this.folder.problem);
    this.#next = cause;
    void this.run.stop();
  }

  async stop(): Promise<void> {
    clearTimeout(this.#backOff);
    this.#next = undefined;
    this.ignoreSaves();
    this.#rest({ type: 'stopped' });
    await Promise.all(this.runs.map((run) => run.stop()));
  }

  /** Keeps a saved file from starting the agent, so that the report of its crash stays on show. */
  ignoreSaves(): void {
    this.#awaitsFix = false;
    this.#reloader = undefined;
    this.#held = undefined;
  }

  async startOffRelay(): Promise<LinkedRun> {
    this.requireTrust();
    const run = this.#newRun(undefined);
    this.#offRelay.add(run);
    void run.ended.then(() => {
      this.#offRelay.delete(run);
      this.changed();
    });
    return run.loaded();
  }

  /** Resolves once the start has succeeded or failed. */
  async settled(): Promise<AgentInfo> {
    for (let { run } = this; run && isPending(run.status); run = this.run) {
      const waited = run;
      await run.until(() => !isPending(waited.status));
      // A run that ended may have been followed by a restart. A start that is still pending is not cancelled.
      if (this.run === run) break;
    }
    // A program that stays off the relay never says that it has loaded, and most that fail do so at once.
    if (this.folder.staysOffRelay && this.run?.status.type === 'off_relay') {
      const { run } = this;
      await run
        .until(() => run.status.type !== 'off_relay', AbortSignal.timeout(EARLY_FAILURE_MS))
        .catch(() => {});
    }
    return this.info();
  }

  write(text: string): void {
    const [run] = this.runs;
    if (!run)
      throw new ConclaveError('not_running', `${this.name} is not running.`, { hint: 'Start it first.' });
    run.write(text);
  }

  resize(size: TerminalSize): void {
    this.size = size;
    for (const run of this.runs) run.process?.resize(size);
  }

  changed(): void {
    if (this.#loading && this.run && !isPending(this.run.status)) {
      this.#loading = false;
      this.reloadIfSaved();
    }
    this.#holdAsks();
    this.changes.emit();
  }

  reloadIfSaved(): void {
    const { config, problem, untrusted } = this.folder;
    if (!config.reload || problem || untrusted || this.#next) return;
    if (this.#awaitsFix) {
      this.output.note('Its fault was mended.');
      this.#launch('reload');
      return;
    }
    const state = { loading: this.#loading, trustEntry: this.#cause !== 'early_reload', hasEnded: !this.run };
    const saved = this.#reloader?.check(this.folder, state) ?? this.#held;
    if (!saved || this.#holdsReload(saved)) return;
    this.output.note(`${saved.file} was saved.`);
    this.restart(saved.early ? 'early_reload' : 'reload');
  }

  requireTrust(): void {
    requireTrust(this.folder, this.name);
  }

  #holdsReload(saved: { file: string; early: boolean }): boolean {
    const { run } = this;
    if (this.#held && !this.#held.due) return true;
    if (!run || droppedWith(run.details).length === 0) return false;
    this.#held = { ...saved, due: false };
    this.output.note(`${saved.file} was saved. The reload waits for the call that needs your approval.`);
    void finishApprovedWork(run, this.#context.deployment).then(() => {
      if (this.run !== run || !this.#held) return;
      this.#held.due = true;
      this.reloadIfSaved();
      this.changed();
    });
    this.changed();
    return true;
  }

  /** Asks wait while the agent starts or reloads. After a crash they fail, since it may never come up. */
  #holdAsks(): void {
    const status = this.run?.status.type;
    if (status === 'starting' || status === 'installing' || (status === 'stopping' && this.#next)) {
      this.#releaseAsks ??= this.#context.relay.asking.expect(this.name);
      return;
    }
    this.#releaseAsks?.();
    this.#releaseAsks = undefined;
  }

  #newRun(relay: DeploymentRelay | undefined): AgentRun {
    const { name, folder, output } = this;
    const run = new AgentRun({
      ...this.#context,
      relay,
      name,
      folder,
      output,
      spawn: inTerminal({ size: () => this.size, withHolder: isPlainProgram(folder.kind) }),
    });
    run.changes.add(() => this.changed());
    return run;
  }

  #launch(cause: Cause): void {
    clearTimeout(this.#backOff);
    this.#next = undefined;
    this.#resting = { type: 'stopped' };
    this.#awaitsFix = !!this.folder.problem && !this.folder.untrusted;
    if (this.folder.problem || this.folder.untrusted) {
      this.changed();
      return;
    }
    if (cause === 'user') this.#restarts = 0;
    else this.#restarts++;
    if (cause !== 'policy') this.#attempt = 0;
    this.#cause = cause;
    this.#loading = true;
    this.#reloader = new Reloader(this.name, this.folder);
    this.output.note(cause === 'user' ? 'Starting.' : 'Starting again.');
    const run = this.#newRun(this.#context.relay);
    this.run = run;
    void run.ended.then((ending) => this.#onEnd(run, ending));
    this.changed();
  }

  #onEnd(run: AgentRun, { stopped, exit, error }: RunOutcome): void {
    const neverCameUp = this.#loading && !stopped;
    const { notRecorded, missingKey } = run.details;
    this.#warnings = { notRecorded, missingKey: error ? undefined : missingKey };
    this.run = undefined;
    this.#held = undefined;
    this.#loading = false;
    // A process has printed its own error.
    const cause = exit
      ? `with ${describeExit(exit)}.`
      : `before it could run. ${error && describeError(error)}`;
    this.output.note(stopped ? 'Stopped.' : error ? `Crashed ${cause}` : 'Exited.');
    this.output.log.flush();
    if (this.#next) {
      this.#launch(this.#next);
      return;
    }

    const life = { failed: !!error, lastedMs: Date.now() - run.startedAt, attempt: this.#attempt };
    const next = stopped ? undefined : decideRestart(this.folder.config.restart, life);
    // An agent that failed, or ended before it came up, starts again on the next save, which may be its fix.
    // So does a program that runs once and ends, which a save would otherwise seldom find running.
    const ranOnce = this.folder.staysOffRelay && !stopped;
    if (ranOnce && !error && next?.type === 'stay' && this.#reloader && this.folder.config.reload)
      this.output.note('Saving its source runs it again.');
    if (!error && !neverCameUp && !ranOnce) this.#reloader = undefined;
    this.#awaitsFix = !!this.#reloader && !!this.folder.problem;
    if (next?.type === 'restart') {
      this.#attempt = next.attempt;
      this.#backOff = setTimeout(() => this.#launch('policy'), next.delayMs);
      this.#rest({ type: 'restarting', attempt: next.attempt, retryAt: Date.now() + next.delayMs, error });
      return;
    }
    const crashLoop = next?.type === 'give_up';
    if (crashLoop) this.output.note(`It ended after each of ${this.#attempt} restarts, and is left stopped.`);
    this.#rest(
      error ? { type: 'crashed', error, exit, crashLoop } : { type: stopped ? 'stopped' : 'exited' },
    );
    this.reloadIfSaved();
  }

  #rest(status: AgentStatus): void {
    this.#resting = status;
    this.changed();
  }
}
