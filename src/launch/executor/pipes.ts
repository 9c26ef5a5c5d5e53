import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { StringDecoder } from 'node:string_decoder';
import { ConclaveError } from '../../base/errors.ts';
import type { Exit } from '../../model/agents/agent.ts';
import type { Command } from '../plan.ts';
import type { Spawner } from './execution.ts';

/** A process that it left behind may hold the pipes open, so its last output is waited for only this long. */
export const LAST_OUTPUT_MS = 500;

interface PipeOptions {
  /** Gives it a standard input to write to, or a text as all its input. Otherwise a question there fails at once. */
  input?: boolean | string;
  /** Hears its standard output apart from its standard error. */
  onStandardOutput?(text: string): void;
  /** Lets it open this process's terminal, as ssh does for a passphrase, and get its Ctrl+C. */
  sharesTerminal?: boolean;
}

/** Spawns with standard output and error on pipes. */
export function onPipes({ input, onStandardOutput, sharesTerminal }: PipeOptions = {}): Spawner {
  return (command, onOutput) => {
    const { child, pid } = spawnCommand(command, {
      stdio: [input ? 'pipe' : 'ignore', 'pipe', 'pipe'],
      detached: !sharesTerminal && process.platform !== 'win32',
      windowsHide: true,
    });
    child.stdin?.on('error', () => {});
    for (const stream of [child.stdout, child.stderr]) stream?.setEncoding('utf8').on('data', onOutput);
    if (onStandardOutput) child.stdout?.on('data', onStandardOutput);
    if (typeof input === 'string') child.stdin?.end(input);
    const closed = once(child, 'close');
    const exited = exitOf(child).finally(() =>
      Promise.race([closed, once(AbortSignal.timeout(LAST_OUTPUT_MS), 'abort')]),
    );
    return { pid, exited, write: (text) => void child.stdin?.write(text) };
  };
}

/** Spawns on this process's own streams, and passes on the signals that this process gets. `onPiped` hears what is piped in. */
export const inForeground =
  (onPiped?: (text: string) => void): Spawner =>
  (command) => {
    const overhears = onPiped && !process.stdin.isTTY && !process.stdin.destroyed;
    const { child, pid } = spawnCommand(command, {
      stdio: [overhears ? 'pipe' : 'inherit', 'inherit', 'inherit'],
    });
    if (overhears && child.stdin) {
      const decoder = new StringDecoder();
      process.stdin
        .on('data', (bytes: Buffer) => onPiped(decoder.write(bytes)))
        .pipe(child.stdin.on('error', () => {}));
    }
    // A terminal has already sent its Ctrl+C to both processes.
    const pass = (signal: NodeJS.Signals) =>
      (signal === 'SIGINT' && process.stdin.isTTY) || child.kill(signal);
    const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
    for (const signal of signals) process.on(signal, pass);
    const exited = exitOf(child).finally(() => {
      for (const signal of signals) process.off(signal, pass);
      if (overhears) process.stdin.destroy();
    });
    return { pid, exited, write() {} };
  };

function spawnCommand({ file, args, cwd, env }: Command, options: SpawnOptions) {
  // On Windows npm is a batch file, which only a shell can start.
  const shell = /\.(cmd|bat)$/i.test(file);
  const child = spawn(shell ? `"${file}"` : file, args, { ...options, cwd, env, shell });
  if (child.pid !== undefined) return { child, pid: child.pid };
  child.on('error', () => {});
  throw new ConclaveError('no_program', `${file} could not be started in ${cwd}.`, {
    hint: 'Check that both exist, and that the program may be executed.',
  });
}

async function exitOf(child: ChildProcess): Promise<Exit> {
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return code === null ? { code: 128 + constants.signals[signal], signal } : { code };
}
