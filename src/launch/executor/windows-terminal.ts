// The two kinds of terminal that a program gets on Windows.
import { spawn as spawnProcess } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { spawn } from '@lydell/node-pty';
import type { Command } from '../plan.ts';
import { CTRL_C, type TerminalSize } from './execution.ts';
import { LAST_OUTPUT_MS } from './pipes.ts';

/** What a terminal's user needs of node-pty's `IPty`. */
export interface Pty {
  /** A console's is 0 until its first output. */
  readonly pid: number;
  readonly isPiped?: boolean;
  onData(listener: (text: string) => void): unknown;
  onExit(listener: (exit: { exitCode: number; signal?: number }) => void): unknown;
  write(text: string): void;
  resize(cols: number, rows: number): void;
  pause(): void;
  resume(): void;
}

/** The parts of node-pty that outlive a program on Windows. Its version is pinned, since they are private. */
interface ConsoleParts {
  _agent: { inSocket: { destroy(): void }; _conoutSocketWorker: { dispose(): void } };
}

const ATTRIBUTES_QUERY = '\x1b[c';
const ATTRIBUTES_REPLY = '\x1b[?1;2c';
const CTRL_D = '\x04';

export function openOnWindows(command: Command, size: TerminalSize): Pty {
  // Windows gives a graphical program, such as Electron's executable, no console to read from.
  if (process.versions.electron && command.file === process.execPath) return openPipes(command);
  try {
    return openConsole(command, size);
  } catch {
    // A policy may forbid the console's own program, and Wine cannot run it. Pipes report any other fault again.
    return openPipes(command);
  }
}

/** Runs a console program in a pseudo-console, and releases that when the program ends. */
function openConsole({ file, args, cwd, env }: Command, size: TerminalSize): Pty {
  // With the system's own ConPTY, node-pty leaves a conhost.exe behind for each program that ends by itself.
  const pty = spawn(file, args, { ...size, cwd, env, name: 'xterm-256color', useConptyDll: true });
  // The console holds its program back for three seconds unless this query is answered, and no window may be watching.
  const handshake = pty.onData((text) => {
    if (!text.includes(ATTRIBUTES_QUERY)) return;
    handshake.dispose();
    pty.write(ATTRIBUTES_REPLY);
  });
  pty.onExit(() => {
    // `kill()` would stop the reading thread only after more output, which never comes.
    const { _agent: parts } = pty as unknown as ConsoleParts;
    parts.inSocket.destroy();
    parts._conoutSocketWorker.dispose();
  });
  return pty;
}

/** Runs a program on pipes, and does a terminal's echo and line editing for it. */
export function openPipes({ file, args, cwd, env }: Command): Pty {
  const child = spawnProcess(file, args, {
    cwd,
    env: { PYTHONIOENCODING: 'utf-8', ...env },
    windowsHide: true,
  });
  const outputs = [child.stdout, child.stderr].map((stream) => stream.setEncoding('utf8'));
  let show = (_text: string) => {};
  let line: string[] = [];
  child.stdin.on('error', () => {});

  function press(key: string): string {
    if (key === '\r' || key === '\n') {
      child.stdin.write(`${line.splice(0).join('')}\n`);
      return '\r\n';
    }
    if (key === '\x7f' || key === '\b') return line.pop() ? '\b \b' : '';
    if (key === CTRL_C) {
      line = [];
      return '^C\r\n';
    }
    if (key === CTRL_D && line.length === 0) child.stdin.end();
    if (key < ' ' && key !== '\t') return '';
    line.push(key);
    return key;
  }

  const closed = new Promise((resolve) => child.once('close', resolve));
  const exitCode = once(child, 'exit').then(
    async ([code]) => {
      await Promise.race([closed, once(AbortSignal.timeout(LAST_OUTPUT_MS), 'abort')]);
      return code ?? 1;
    },
    (error: Error) => {
      show(`${error.message}\r\n`);
      return 1;
    },
  );

  return {
    pid: child.pid ?? 0,
    isPiped: true,
    onData(listener) {
      show = listener;
      for (const stream of outputs) stream.on('data', (text: string) => show(text.replace(/\r?\n/g, '\r\n')));
    },
    onExit: (listener) => exitCode.then((code) => listener({ exitCode: code })),
    write(text) {
      const keys = [...stripVTControlCharacters(text).replaceAll('\r\n', '\r')];
      const echo = keys.map(press).join('');
      if (echo) show(echo);
    },
    resize() {},
    pause() {
      for (const stream of outputs) stream.pause();
    },
    resume() {
      for (const stream of outputs) stream.resume();
    },
  };
}
