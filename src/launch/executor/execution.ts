import { randomUUID } from 'node:crypto';
import type { Exit } from '../../model/agents/agent.ts';
import type { Command } from '../plan.ts';
import { markVariable } from './process-table.ts';
import { ProcessTree, sendSignal } from './process-tree.ts';

export interface TerminalSize {
  cols: number;
  rows: number;
}

/** A process that has just been spawned, with whatever its standard streams are joined to. */
export interface Child {
  readonly pid: number;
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
const CTRL_C = '\x03';

/** One command at work, with every process that it starts. All of Conclave's agents and installers are one. */
export class Execution {
  readonly pid: number;
  readonly tree: ProcessTree;
  /** Settles once the whole tree is gone. */
  readonly ended: Promise<Exit>;

  readonly #child: Child;
  readonly #timers = new Set<NodeJS.Timeout>();
  #exited = false;

  constructor(command: Command, spawn: Spawner, onOutput: (text: string) => void) {
    const mark = randomUUID();
    this.#child = spawn({ ...command, env: { ...command.env, [markVariable]: mark } }, onOutput);
    this.pid = this.#child.pid;
    this.tree = new ProcessTree({ root: this.pid, marks: [mark] });
    this.ended = this.#child.exited.finally(() => {
      this.#exited = true;
      for (const timer of this.#timers) clearTimeout(timer);
      return this.tree.end(FLOOD_GRACE_MS);
    });
  }

  write(text: string): void {
    if (this.#exited) return;
    if (text === CTRL_C) this.#killIfFlooding();
    this.#child.write(text);
  }

  resize(size: TerminalSize): void {
    if (!this.#exited) this.#child.resize?.(size);
  }

  /** Asks the program, or its whole tree, to end, and kills the tree after `graceMs`. */
  async stop(whom: 'leader' | 'tree', graceMs: number): Promise<void> {
    // The tree is read before anything ends, while every child can still be traced to its parent.
    await this.tree.refresh();
    if (this.#exited) return;
    if (process.platform === 'win32' && this.#child.resize) this.#child.write(CTRL_C);
    else if (whom === 'tree') this.tree.signal('SIGTERM');
    else sendSignal(this.pid, 'SIGTERM');
    this.#killIfFlooding();
    this.#timers.add(setTimeout(() => this.#kill(), graceMs));
  }

  #killIfFlooding(): void {
    this.#timers.add(setTimeout(() => this.#child.isFlooding?.() && this.#kill(), FLOOD_GRACE_MS));
  }

  #kill(): void {
    this.tree.signal('SIGKILL');
    sendSignal(this.pid, 'SIGKILL');
  }
}
