import { randomUUID } from 'node:crypto';
import { ConclaveError, type ErrorInfo } from '../base/errors.ts';
import { Listeners, until } from '../base/node/feed.ts';
import { explainExit } from '../launch/executor/explain-exit.ts';
import { TerminalProcess } from '../launch/executor/terminal-process.ts';
import { agentEnvironment, ownCommand, runnerCommand } from '../launch/plan.ts';
import type { InterceptedLine } from '../relay/events.ts';
import { Hub } from '../relay/hub.ts';
import { closeListeners } from '../relay/ports.ts';
import { type Listener, listenTcp } from '../relay/tcp.ts';
import { readAgentFolder } from '../workspace/agents/folders.ts';
import { openLimits } from '../workspace/settings.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface StageOptions {
  workspace: Workspace;
  /** On top of each agent's own environment. */
  env?: Record<string, string>;
  /** Ends every wait with the signal's reason. The stage must still be closed. */
  signal?: AbortSignal;
  /** Decides what becomes of each line that an agent sends. By default it is relayed. */
  onLine?(name: string, line: InterceptedLine): void;
}

/** Long enough to make a Python environment. */
const connectMs = 180_000;
const keptOutput = 8000;
const mostAnswers = 100_000;

/** Agents on a relay of their own, away from the workspace's traffic and history. */
export class Stage {
  /** Every line that an agent has sent, in the relay's order. */
  readonly answers: { name: string; content: string }[] = [];
  /** The agents that failed, at the start or later. */
  readonly failures: { name: string; error: ErrorInfo }[] = [];

  readonly #hub: Hub;
  readonly #limits;
  /** A port for each agent, by which its lines are known. */
  readonly #ports: Listener[] = [];
  readonly #options: StageOptions;
  readonly #names = new Map<string, string>();
  readonly #processes: TerminalProcess[] = [];
  readonly #changes = new Listeners();
  #closing = false;

  constructor(options: StageOptions) {
    this.#limits = openLimits(options.workspace);
    this.#hub = new Hub(this.#limits.get());
    this.#options = options;
    this.#hub.events.add((event) => {
      if (event.type !== 'joined' || event.name === undefined) return;
      this.#names.set(event.address, event.name);
      this.#changes.emit();
    });
    this.#hub.interceptor = (line) => {
      const name = this.#names.get(line.address);
      if (name === undefined || this.#closing || this.answers.length >= mostAnswers) return true;
      this.answers.push({ name, content: line.content });
      try {
        if (options.onLine) options.onLine(name, line);
        else line.release();
      } catch {
        // Too long to relay, so its peers would never have got it either.
      }
      this.#changes.emit();
      return true;
    };
  }

  /** Runs the agent in `folder`, which it may write to. Resolves to whether it connected; if not, see `failures`. */
  async start(name: string, folder: string): Promise<boolean> {
    const found = readAgentFolder(folder, this.#limits.get().configBytes);
    if (found.problem) return this.#fail(name, found.problem);
    const listener = await listenTcp(this.#hub, { host: '127.0.0.1', port: 0 }, name);
    this.#ports.push(listener);
    const { host, port } = listener;
    const context = {
      workspace: this.#options.workspace,
      limits: this.#limits,
      loginPath: Promise.resolve({ path: process.env.PATH ?? '' }),
      envProviders: [() => this.#options.env ?? {}],
    };
    const run = { name, agent: name.replace(/#.*/, ''), folder, runId: randomUUID(), offRelay: false };
    const env = await agentEnvironment(context, found, run, { host, port });
    const command =
      found.kind === 'command'
        ? ownCommand(context, found, run, env, { host, port })
        : runnerCommand(found, run, env);

    let output = '';
    let ended = false;
    const child = new TerminalProcess(command, { cols: 200, rows: 50 }, (text) => {
      output = (output + text).slice(-keptOutput);
    });
    this.#processes.push(child);
    void child.ended.then((exit) => {
      ended = true;
      if (this.#closing) return;
      if (exit.code !== 0 || !this.addressOf(name)) this.#fail(name, explainExit(exit, output));
      this.#changes.emit();
    });

    if (await this.until(() => ended || this.addressOf(name) !== undefined, connectMs)) {
      return this.addressOf(name) !== undefined;
    }
    const late = new ConclaveError('never_connected', `It did not connect within ${connectMs / 1000} s.`);
    return this.#fail(name, late.info);
  }

  /** The `remote_addr` that the others see. */
  addressOf(name: string): string | undefined {
    return [...this.#names].findLast(([, known]) => known === name)?.[0];
  }

  /** Sends one wire line to every agent but the one at `address`. */
  inject(line: string, address?: string): void {
    this.#hub.inject(line, address);
  }

  /** Resolves to whether `done` came true in time. It is asked after each line, arrival and exit. */
  async until(done: () => boolean, timeoutMs: number): Promise<boolean> {
    const { signal } = this.#options;
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), timeoutMs);
    const either = AbortSignal.any(signal ? [signal, timeout.signal] : [timeout.signal]);
    const met = await until(this.#changes.add, done, either);
    clearTimeout(timer);
    signal?.throwIfAborted();
    return met;
  }

  /** Waits until no agent has sent for `quietMs`, or `mostMs` have passed. */
  async quiet(quietMs: number, mostMs: number): Promise<void> {
    const giveUpAt = Date.now() + mostMs;
    for (let heard = true; heard && Date.now() < giveUpAt; ) {
      const count = this.answers.length;
      heard = await this.until(() => this.answers.length > count, quietMs);
    }
  }

  /** Resolves once every process is gone. What agents send while they shut down is not an answer. */
  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all(this.#processes.map((child) => child.stop('tree', 1000).then(() => child.ended)));
    await closeListeners(this.#hub, this.#ports);
  }

  #fail(name: string, error: ErrorInfo): false {
    this.failures.push({ name, error });
    return false;
  }
}
