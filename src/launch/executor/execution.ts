import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Exit } from '../../model/agents/agent.ts';
import type { StopSignal } from '../../model/agents/reports.ts';
import type { Command } from '../plan.ts';
import { markVariable, readProcessTable } from './process-table.ts';
import { ProcessTree, sendSignal } from './process-tree.ts';

export interface TerminalSize {
  cols: number;
  rows: number;
}

/** A process that has just been spawned, with whatever its standard streams are joined to. */
export interface Child {
  /** 0 until `spawned` has resolved. */
  readonly pid: number;
  /** Set when the program starts only a moment later, as in a console on Windows. */
  readonly spawned?: Promise<void>;
  /** Set when Ctrl+C does nothing by itself, because the terminal is made of pipes. */
  readonly isPiped?: boolean;
  /** Set when `pid` is a shell that only holds the terminal, and the program is its child. */
  readonly isHolder?: boolean;
  readonly exited: Promise<Exit>;
  write(text: string): void;
  resize?(size: TerminalSize): void;
  /** Whether it has lately printed faster than it can be read. */
  isFlooding?(): boolean;
}

/** Spawns a command in a terminal, or on pipes. */
export type Spawner = (command: Command, onOutput: (text: string) => void) => Child;

/** A process that prints without pause seldom gets round to its signal handlers, so it gets only this long. */
export const FLOOD_GRACE_MS = 400;
export const STOP_GRACE_MS = 3000;
export const CTRL_C = '\x03';
const POLL_MS = 25;
const isWindows = process.platform === 'win32';

/** A running command, with every process that it starts. Each agent and each installer runs in one of these. */
export class Execution {
  /** Once `started` has resolved, this is the pid of the program, and not of a shell that holds its terminal. */
  pid: number;
  readonly tree: ProcessTree;
  readonly started: Promise<void>;
  /** Settles once the whole tree is gone. */
  readonly ended: Promise<Exit>;
  /** Whether it outstayed a stop or a Ctrl+C, and was killed here. */
  killed = false;
  /** Has the program raise a signal in itself. On Windows a signal from outside would end it at once. */
  raiseInside?: (signal: StopSignal) => void;

  readonly #child: Child;
  readonly #timers = new Set<NodeJS.Timeout>();
  #exited = false;
  #graceEndsAt = 0;
  #grace?: Promise<void>;

  constructor(command: Command, spawn: Spawner, onOutput: (text: string) => void) {
    const mark = randomUUID();
    this.#child = spawn({ ...command, env: { ...command.env, [markVariable]: mark } }, onOutput);
    this.pid = this.#child.pid;
    this.tree = new ProcessTree({ root: this.pid || undefined, marks: [mark] });
    this.started = this.#findProgram().catch(console.error);
    this.ended = this.#child.exited.finally(async () => {
      this.#exited = true;
      await this.#grace;
      for (const timer of this.#timers) clearTimeout(timer);
      await this.tree.end(FLOOD_GRACE_MS);
    });
  }

  write(text: string): void {
    if (this.#exited) return;
    if (text === CTRL_C) {
      this.#killIfFlooding();
      if (this.#child.isHolder) this.#giveGrace(STOP_GRACE_MS);
      if (this.#child.isPiped) this.#signalProgram('SIGINT');
    }
    this.#child.write(text);
  }

  resize(size: TerminalSize): void {
    if (!this.#exited) this.#child.resize?.(size);
  }

  /** Asks the program, or its whole tree, to end, and kills the tree after `graceMs`. */
  async stop(whom: 'leader' | 'tree', graceMs: number): Promise<void> {
    await this.started;
    // The tree is read before anything ends, while every child can still be traced to its parent.
    await (whom === 'tree' ? this.tree.refreshWithDaemons() : this.tree.refresh());
    if (this.#exited) return;
    if (whom === 'leader') this.#signalProgram('SIGTERM');
    else if (isWindows && this.#child.resize && !this.#child.isPiped) this.#child.write(CTRL_C);
    else {
      this.#giveGrace(graceMs);
      for (const pid of this.#programs()) sendSignal(pid, 'SIGTERM');
    }
    this.#killIfFlooding();
    this.#timers.add(setTimeout(() => this.#kill(), graceMs));
  }

  #signalProgram(signal: StopSignal): void {
    if ((isWindows || this.#child.isPiped) && this.raiseInside) this.raiseInside(signal);
    else sendSignal(this.pid, signal);
  }

  async #findProgram(): Promise<void> {
    if (this.#child.spawned) {
      await this.#child.spawned;
      this.pid = this.#child.pid;
      this.tree.root = this.pid || undefined;
    }
    if (!this.#child.isHolder) return;
    let program: number | undefined;
    while (program === undefined && !this.#exited)
      program = (await readProcessTable()).find(({ parent }) => parent === this.#child.pid)?.pid;
    this.pid = program ?? this.pid;
  }

  /** The tree's processes, without a holder. */
  #programs(): number[] {
    const pids = this.tree.members.map(({ pid }) => pid);
    return this.#child.isHolder ? pids.filter((pid) => pid !== this.#child.pid) : pids;
  }

  /** Lets every process of the tree take up to `ms` to end, even if the first one ends at once. */
  #giveGrace(ms: number): void {
    this.#graceEndsAt = Date.now() + ms;
    this.#grace ??= this.#waitForPrograms()
      .catch(console.error)
      .finally(() => {
        this.#grace = undefined;
      });
  }

  async #waitForPrograms(): Promise<void> {
    const { pid, isHolder } = this.#child;
    // While it is suspended the holder cannot end, so the terminal stays open.
    if (isHolder) sendSignal(pid, 'SIGSTOP');
    try {
      await this.tree.refresh();
      while (this.#programs().length > 0 && Date.now() < this.#graceEndsAt) {
        await sleep(POLL_MS);
        await this.tree.refresh();
      }
    } finally {
      if (isHolder && !this.#exited) sendSignal(pid, 'SIGCONT');
    }
  }

  #killIfFlooding(): void {
    this.#timers.add(setTimeout(() => this.#child.isFlooding?.() && this.#kill(), FLOOD_GRACE_MS));
  }

  #kill(): void {
    this.killed = true;
    this.tree.signal('SIGKILL');
    if (!this.#exited) sendSignal(this.#child.pid, 'SIGKILL');
  }
}
