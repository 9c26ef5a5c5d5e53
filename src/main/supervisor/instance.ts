import { join } from 'node:path';
import { ConclaveError, describeError } from '../../base/errors.ts';
import { Listeners, until } from '../../base/node/feed.ts';
import type { TerminalSize } from '../../launch/executor/terminal-process.ts';
import { type AgentInfo, type AgentStatus, isActive, isPending } from '../../model/agents/agent.ts';
import { describeExit } from '../../model/agents/status-text.ts';
import type { AgentFolder } from '../../workspace/agents/folders.ts';
import { Output } from '../../workspace/logs/output.ts';
import type { RunContext } from './context.ts';
import { Reloader } from './reloader.ts';
import { decideRestart } from './restart-policy.ts';
import { type Ending, Run, type RunOwner } from './run.ts';
import type { AgentRun } from './seams.ts';

/** How long a start is waited for, not counting installs or its turn to load. The agent is left running either way. */
const patienceMs = 60_000;

/** Why a run was started. An `early_reload` follows a change made while the run before it was loading. */
type Cause = 'user' | 'policy' | 'reload' | 'early_reload';

/** One row of the agent list, through all its runs: it starts, stops, restarts and reloads them. */
export class Instance implements RunOwner {
  readonly name: string;
  readonly output: Output;
  readonly changes = new Listeners();
  size: TerminalSize = { cols: 120, rows: 24 };
  folder: AgentFolder;
  /** The one on the relay. */
  run?: Run;

  readonly #context: RunContext;
  readonly #offRelay = new Set<Run>();
  /** The status while there is no run. */
  #resting: AgentStatus = { type: 'stopped' };
  #cause: Cause = 'user';
  /** A start that waits for the current run to end. */
  #next?: Cause;
  #reloader?: Reloader;
  #loading = false;
  #restarts = 0;
  #attempt = 0;
  #backOff?: NodeJS.Timeout;

  constructor(context: RunContext, name: string, folder: AgentFolder) {
    this.#context = context;
    this.name = name;
    this.folder = folder;
    this.output = new Output(join(context.workspace.data, 'logs'), name, context.secrets);
  }

  get runs(): Run[] {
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
    const { agent, path, kind, config, untrusted } = this.folder;
    const [run] = this.runs;
    return {
      name: this.name,
      agent,
      folder: path,
      kind,
      description: config.description,
      untrusted,
      status: this.status,
      restarts: this.#restarts,
      run: run?.process && { id: run.identity.runId, pid: run.process.pid, startedAt: run.startedAt },
      ...run?.details,
    };
  }

  /** Does nothing to one that is running. */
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
    this.#next = cause;
    void this.run.stop();
  }

  async stop(): Promise<void> {
    clearTimeout(this.#backOff);
    this.#next = undefined;
    this.#reloader = undefined;
    this.#rest({ type: 'stopped' });
    await Promise.all(this.runs.map((run) => run.stop()));
  }

  /** Keeps a save from starting it, and leaves the account of its crash in sight. */
  ignoreSaves(): void {
    this.#reloader = undefined;
  }

  async startOffRelay(): Promise<AgentRun> {
    this.requireTrust();
    const { kind, problem } = this.folder;
    if (problem) throw ConclaveError.from(problem);
    if (kind === 'command') {
      throw new ConclaveError('not_linked', `${this.name} is a command, which Conclave cannot call into.`);
    }
    const run = new Run(this.#context, this, this.folder, true);
    this.#offRelay.add(run);
    void run.ended.then(() => {
      this.#offRelay.delete(run);
      this.changed();
    });
    await this.#until(() => run.shape !== undefined || !this.#offRelay.has(run));
    if (run.shape && run.linked && this.#offRelay.has(run)) return run.linked;
    await run.stop();
    const { error } = await run.ended;
    throw ConclaveError.from(
      error ?? { code: 'not_loaded', message: `${this.name} did not finish loading.` },
    );
  }

  /** Resolves once the start has succeeded or failed. */
  async settled(): Promise<AgentInfo> {
    await this.#until(() => !this.run || !isPending(this.run.status));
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
    this.changes.emit();
  }

  reloadIfSaved(): void {
    const { config, problem, untrusted } = this.folder;
    if (!config.reload || problem || untrusted || this.#next) return;
    const state = { loading: this.#loading, trustEntry: this.#cause !== 'early_reload' };
    const saved = this.#reloader?.check(this.folder, state);
    if (!saved) return;
    this.output.note(`${saved.file} was saved.`);
    this.restart(saved.early ? 'early_reload' : 'reload');
  }

  requireTrust(): void {
    const origin = this.folder.untrusted;
    if (origin === undefined) return;
    throw new ConclaveError('untrusted', `${this.name} came from ${origin}, and has not been trusted yet.`, {
      hint: `It would run with all your rights. Read it, then trust it in the app or with \`conclave trust\`.`,
      context: { agent: this.name },
    });
  }

  #launch(cause: Cause): void {
    clearTimeout(this.#backOff);
    this.#next = undefined;
    this.#resting = { type: 'stopped' };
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
    const run = new Run(this.#context, this, this.folder, false);
    this.run = run;
    void run.ended.then((ending) => this.#onEnd(run, ending));
    this.changed();
  }

  #onEnd(run: Run, { stopped, exit, error }: Ending): void {
    this.run = undefined;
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
    // One that failed comes back with the next save, which may be its fix. Any other waits to be started.
    if (!error) this.#reloader = undefined;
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

  /** Gives up once nothing has changed for a long while. */
  async #until(done: () => boolean): Promise<void> {
    const patience = new AbortController();
    const excused = () => this.runs.some((run) => run.status.type === 'installing' || !run.process);
    const timer = setTimeout(() => (excused() ? timer.refresh() : patience.abort()), patienceMs);
    const unsubscribe = this.changes.add(() => timer.refresh());
    await until(this.changes.add, done, patience.signal);
    unsubscribe();
    clearTimeout(timer);
  }
}
