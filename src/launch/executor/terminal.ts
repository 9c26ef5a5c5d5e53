import { existsSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import { spawn } from '@lydell/node-pty';
import { systemCode } from '../../base/errors.ts';
import type { Exit } from '../../model/agents/agent.ts';
import type { Command } from '../plan.ts';
import { type Child, FLOOD_GRACE_MS, type Spawner, type TerminalSize } from './execution.ts';
import { openOnWindows, openPipes, type Pty } from './windows-terminal.ts';

const isWindows = process.platform === 'win32';
const WINDOW_MS = 100;
/** Output past this in one window waits, which leaves the host's thread to the relay. */
const WINDOW_CHARS = 100_000;
const FLOOD_CHARS = WINDOW_CHARS / 10;
const MAX_INPUT_BYTES = 4 * 1024 * 1024;

/**
 * Runs its arguments, survives the terminal's Ctrl+C, and ends as they did. Its own standard error is closed off,
 * since a shell would print "Terminated" there.
 */
const HOLDER_SCRIPT = 'trap : INT QUIT; exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit $?';

interface TerminalOptions {
  /** Asked for at the spawn, since an install may come first. */
  size?(): TerminalSize;
  /**
   * Runs the program under a shell that holds the terminal. When a terminal's first process ends, the system sends
   * SIGHUP to the rest, so a wrapper such as `sh` or `npm` that ends at once would take its workers with it.
   */
  withHolder?: boolean;
  /** Uses pipes that act as a terminal, as happens unasked where Windows has no console for the program. */
  piped?: boolean;
}

/** Spawns in a pseudo-terminal. */
export function inTerminal({ size, withHolder, piped }: TerminalOptions = {}): Spawner {
  const isHolder = !!withHolder && !isWindows;
  return (command, onOutput) => {
    const open = piped ? openPipes : isWindows ? openOnWindows : openPty;
    const pty = open(isHolder ? underHolder(command) : command, size?.() ?? { cols: 200, rows: 50 });
    return new TerminalChild(pty, isHolder, onOutput);
  };
}

function openPty({ file, args, cwd, env }: Command, size: TerminalSize): Pty {
  return spawn(file, args, { ...size, cwd, env, name: 'xterm-256color' });
}

function underHolder(command: Command): Command {
  // Where `sh` is dash, it drops variables with names such as `log.level`.
  const [file = '', ...flags] = existsSync('/bin/bash') ? ['/bin/bash', '--posix'] : ['/bin/sh'];
  return {
    ...command,
    file,
    args: [...flags, '-c', HOLDER_SCRIPT, 'conclave-terminal', command.file, ...command.args],
  };
}

class TerminalChild implements Child {
  readonly isHolder: boolean;
  readonly isPiped: boolean;
  readonly spawned?: Promise<void>;
  readonly exited: Promise<Exit>;

  readonly #pty: Pty;
  readonly #timers = new Set<NodeJS.Timeout>();
  #window = { endsAt: 0, chars: 0 };
  #floodedAt = 0;
  #input = Buffer.alloc(0);

  constructor(pty: Pty, isHolder: boolean, onOutput: (text: string) => void) {
    this.isHolder = isHolder;
    this.isPiped = !!pty.isPiped;
    this.#pty = pty;
    const spawned = Promise.withResolvers<void>();
    if (pty.pid === 0) this.spawned = spawned.promise;
    this.#pty.onData((text) => {
      spawned.resolve();
      onOutput(text);
      this.#throttle(text.length);
    });
    this.exited = new Promise((resolve) => {
      this.#pty.onExit(({ exitCode, signal }) => {
        spawned.resolve();
        for (const timer of this.#timers) clearTimeout(timer);
        // A shell reports that its child was ended by a signal as 128 plus the signal's number.
        const number = signal || (isHolder && exitCode > 128 && exitCode < 160 ? exitCode - 128 : 0);
        resolve(number ? { code: 128 + number, signal: signalName(number) } : { code: exitCode });
      });
    });
  }

  get pid(): number {
    return this.#pty.pid;
  }

  write(text: string): void {
    if (isWindows || this.isPiped) {
      this.#pty.write(text);
    } else if (this.#input.length < MAX_INPUT_BYTES) {
      const idle = this.#input.length === 0;
      this.#input = Buffer.concat([this.#input, Buffer.from(text)]);
      if (idle) this.#feed();
    }
  }

  resize({ cols, rows }: TerminalSize): void {
    try {
      this.#pty.resize(cols, rows);
    } catch {
      // The terminal closes a moment before the exit is reported.
    }
  }

  isFlooding(): boolean {
    return Date.now() - this.#floodedAt < FLOOD_GRACE_MS / 2 + WINDOW_MS;
  }

  #throttle(chars: number): void {
    const now = Date.now();
    if (now >= this.#window.endsAt) this.#window = { endsAt: now + WINDOW_MS, chars: 0 };
    this.#window.chars += chars;
    if (this.#window.chars >= FLOOD_CHARS) this.#floodedAt = now;
    if (this.#window.chars < WINDOW_CHARS) return;
    this.#pty.pause();
    this.#after(this.#window.endsAt - now, () => this.#pty.resume());
  }

  /** This avoids `pty.write`, which blocks the thread when a long paste meets a program that is not reading. */
  #feed(): void {
    try {
      this.#input = this.#input.subarray(writeSync((this.#pty as Pty & { fd: number }).fd, this.#input));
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
