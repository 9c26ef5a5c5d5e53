import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ErrorInfo } from '../../base/errors.ts';
import { resourcePath } from '../../base/node/paths.ts';
import { within } from '../../base/node/waiting.ts';
import type { StrandSource } from '../../client/strand.ts';
import { explainChildExit, standardStreams } from '../bridge/child.ts';
import { onLines } from '../bridge/lines.ts';

/** Each function is its file and its first line. `blocking` is the stack of any event loop that is blocked. */
export type RunningFunctions = Record<'awaiting' | 'blocking', [file: string, line: number][]>;

export interface PythonChild {
  /** Each call of `run()` opens a socket for its calls. The listener also gets those that were opened before. */
  onRun(listener: (socket: Socket) => void): void;
  /** Resolves once the process is gone, with its error if it failed. */
  ended: Promise<ErrorInfo | undefined>;
  /** Asks which functions are running. Undefined when Python does not answer in time. */
  running(): Promise<RunningFunctions | undefined>;
  /** Interrupts a handler that is blocking the event loop, so that it cannot hold up a stop. */
  unblock(): void;
  /** Interrupts the script unless it is already cleaning up, and kills it if it does not end. */
  end(): void;
}

/** After a failure or a stop, a thread that never ends must not keep the process alive. */
const lingerMs = { failed: 1000, stopped: 5000 };
/** Python takes 400 ms to find that a loop is blocked, and cannot answer at all while native code holds its lock. */
const runningReplyMs = 800;
const reportMs = { accepted: 250, unaccepted: 2000 };
const longestSocketPath = 100;

/**
 * Starts the script under `launch.py`. It calls back with a token, which leaves its standard streams to the
 * agent: first to report failures, and again from `run()`.
 */
export async function startChild(python: string, source: StrandSource, cwd: string): Promise<PythonChild> {
  const token = randomUUID();
  const server = createServer({ noDelay: true });
  const child = spawnLauncher(python, source, cwd, `${token}:${await listen(server)}`);
  const kill = () => child.kill('SIGKILL');
  const leave = () => {
    kill();
    server.close();
  };
  process.once('exit', leave);

  const sockets = new Set<Socket>();
  let control: Socket | undefined;
  const controlClosed = Promise.withResolvers<unknown>();
  let reported: ErrorInfo | undefined;
  let stopping = false;
  const unheard: Socket[] = [];
  let onRun = (socket: Socket) => void unheard.push(socket);
  let asked: PromiseWithResolvers<RunningFunctions> | undefined;
  server.on('connection', (socket) => {
    sockets.add(socket.on('error', () => socket.destroy()));
    whenProven(socket, token, () => {
      if (control) {
        if (stopping) socket.destroy();
        else onRun(socket);
        return;
      }
      control = socket.once('close', controlClosed.resolve);
      onLines(socket, (line) => {
        const { error, running } = JSON.parse(line);
        if (running) {
          asked?.resolve(running);
          asked = undefined;
          return;
        }
        reported ??= error;
        setTimeout(kill, lingerMs.failed).unref();
      });
    });
  });

  async function ended(): Promise<ErrorInfo | undefined> {
    try {
      const [code, signal] = await once(child, 'exit');
      // Its report may still be on its way, even on a socket that this busy process has yet to accept. A process
      // that it forked can hold the socket open, though.
      if (control || code)
        await within(control ? reportMs.accepted : reportMs.unaccepted, controlClosed.promise);
      return reported ?? (stopping ? undefined : explainChildExit('Python', source.file, code, signal));
    } catch (error) {
      return { code: 'no_python', message: `${python} could not be started: ${(error as Error).message}.` };
    } finally {
      process.off('exit', leave);
      server.close();
      for (const socket of sockets) socket.destroy();
    }
  }

  return {
    ended: ended(),
    onRun(listener) {
      onRun = (socket) => void listener(socket);
      for (const socket of unheard.splice(0)) listener(socket);
    },
    running() {
      if (!asked && control?.writable) control.write('=');
      asked ??= Promise.withResolvers();
      return Promise.race([asked.promise, sleep(runningReplyMs, undefined, { ref: false })]);
    },
    unblock: () => control?.writable && control.write('?'),
    end() {
      stopping = true;
      if (control?.writable) control.write('!');
      setTimeout(kill, lingerMs.stopped).unref();
    },
  };
}

/** A local socket costs half of what TCP does. Python has none on Windows, and its path must be short. */
async function listen(server: Server): Promise<string | number> {
  const path = join(tmpdir(), `conclave-${randomUUID().slice(0, 13)}.sock`);
  const local = process.platform !== 'win32' && Buffer.byteLength(path) <= longestSocketPath;
  await once(server.listen(local ? { path } : { port: 0, host: '127.0.0.1' }), 'listening');
  return local ? path : (server.address() as AddressInfo).port;
}

function spawnLauncher(python: string, source: StrandSource, cwd: string, bridge: string): ChildProcess {
  const { ELECTRON_RUN_AS_NODE: _, ...env } = source.env;
  // An import would load this module of Node's for TypeScript agents too.
  const { spawn } = process.getBuiltinModule('node:child_process');
  return spawn(python, ['-u', resourcePath('python', 'launch.py'), source.file, ...source.args], {
    cwd,
    env: { PYTHONIOENCODING: 'utf-8:backslashreplace', ...env, CONCLAVE_BRIDGE: bridge },
    stdio: standardStreams(source),
    // Electron has no console on Windows, so Python would open a window for one.
    windowsHide: !!process.versions.electron,
  });
}

function whenProven(socket: Socket, token: string, accept: () => void): void {
  socket.on('readable', function check() {
    const greeting: Buffer | null = socket.read(token.length + 1);
    if (!greeting) return;
    socket.off('readable', check);
    if (greeting.toString() === `${token}\n`) accept();
    else socket.destroy();
  });
}
