import { randomUUID } from 'node:crypto';
import { writeSync } from 'node:fs';
import { constants } from 'node:os';
import { type IPty, spawn } from '@lydell/node-pty';
import { systemCode } from '../../base/errors.ts';
import type { Exit } from '../../model/agents/agent.ts';
import type { Env } from '../environment.ts';
import { markVariable } from './process-table.ts';
import { ProcessTree, sendSignal } from './process-tree.ts';

export interface Command {
  file: string;
  args: string[];
  cwd: string;
  env: Env;
}

export interface TerminalSize {
  cols: number;
  rows: number;
}

const windowMs = 100;
/** Output past this in one window waits, which leaves the host's thread to the relay. */
const windowChars = 100_000;
/** A process that prints without pause seldom gets round to its signal handlers. */
const floodGraceMs = 400;
const floodChars = windowChars / 10;
const maxInputBytes = 4 * 1024 * 1024;

/** One program in a pty, with everything that it starts. */
export class TerminalProcess {
  readonly pid: number;
  readonly tree: ProcessTree;
  /** Settles once the whole tree is gone. */
  readonly ended: Promise<Exit>;

  readonly #pty: IPty;
  readonly #timers = new Set<NodeJS.Timeout>();
  #exited = false;
  #window = { endsAt: 0, chars: 0 };
  #floodedAt = 0;
  #input = Buffer.alloc(0);

  constructor({ file, args, cwd, env }: Command, size: TerminalSize, onOutput: (text: string) => void) {
    const mark = randomUUID();
    this.#pty = spawn(file, args, {
      ...size,
      cwd,
      env: { ...env, [markVariable]: mark },
      name: 'xterm-256color',
    });
    this.pid = this.#pty.pid;
    this.tree = new ProcessTree({ root: this.pid, marks: [mark] });
    this.#pty.onData((text) => {
      onOutput(text);
      this.#throttle(text.length);
    });
    this.ended = new Promise<Exit>((resolve) => {
      this.#pty.onExit(({ exitCode, signal }) => {
        this.#exited = true;
        for (const timer of this.#timers) clearTimeout(timer);
        resolve(signal ? { code: 128 + signal, signal: signalName(signal) } : { code: exitCode });
      });
    }).finally(() => this.tree.end(floodGraceMs));
  }

  write(text: string): void {
    if (this.#exited) return;
    // The terminal turns Ctrl+C into a signal, which a flooding process may never get to.
    if (text === '\x03') this.#after(floodGraceMs, () => this.#killIfFlooding());
    if (process.platform === 'win32') {
      this.#pty.write(text);
    } else if (this.#input.length < maxInputBytes) {
      const idle = this.#input.length === 0;
      this.#input = Buffer.concat([this.#input, Buffer.from(text)]);
      if (idle) this.#feed();
    }
  }

  resize({ cols, rows }: TerminalSize): void {
    try {
      if (!this.#exited) this.#pty.resize(cols, rows);
    } catch {
      // The terminal closes a moment before the exit is reported.
    }
  }

  /** Asks the program, or its whole tree, to end, and kills the tree after `graceMs`. */
  async stop(whom: 'leader' | 'tree', graceMs: number): Promise<void> {
    // Before anything ends, while every child can still be traced to its parent.
    await this.tree.refresh();
    if (this.#exited) return;
    if (process.platform === 'win32') this.#pty.write('\x03');
    else if (whom === 'tree') this.tree.signal('SIGTERM');
    else sendSignal(this.pid, 'SIGTERM');
    this.#after(floodGraceMs, () => this.#killIfFlooding());
    this.#after(graceMs, () => this.#kill());
  }

  #killIfFlooding(): void {
    if (Date.now() - this.#floodedAt < floodGraceMs / 2 + windowMs) this.#kill();
  }

  #kill(): void {
    this.tree.signal('SIGKILL');
    sendSignal(this.pid, 'SIGKILL');
  }

  #throttle(chars: number): void {
    const now = Date.now();
    if (now >= this.#window.endsAt) this.#window = { endsAt: now + windowMs, chars: 0 };
    this.#window.chars += chars;
    if (this.#window.chars >= floodChars) this.#floodedAt = now;
    if (this.#window.chars < windowChars) return;
    this.#pty.pause();
    this.#after(this.#window.endsAt - now, () => this.#pty.resume());
  }

  /** Not `pty.write`, which blocks this thread when a long paste meets a program that is not reading. */
  #feed(): void {
    try {
      this.#input = this.#input.subarray(writeSync((this.#pty as IPty & { fd: number }).fd, this.#input));
    } catch (error) {
      if (systemCode(error) !== 'EAGAIN') this.#input = Buffer.alloc(0);
    }
    if (this.#input.length > 0) this.#after(10, () => this.#feed());
  }

  #after(ms: number, action: () => void): void {
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      action();
    }, ms);
    this.#timers.add(timer);
  }
}

function signalName(number: number): string {
  return Object.entries(constants.signals).find(([, value]) => value === number)?.[0] ?? `signal ${number}`;
}
