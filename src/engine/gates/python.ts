import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import type { z } from 'zod';
import { errorInfo } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import { resourcePath } from '../../base/node/paths.ts';
import { hostLink } from '../../link/host-link.ts';
import { pythonRequest, pythonVariable } from '../../model/agents/reports.ts';
import { configError, GateError } from '../errors.ts';
import { refuseStrayKeys } from '../options.ts';
import { type Gate, gate } from './gate.ts';

export interface PythonGateOptions {
  name: string;
  description: string;
  /** An object schema, whose fields are the function's keyword arguments. */
  input: z.ZodType;
  /** A Python package. Its `requirements.txt`, if it has one, is installed when Conclave starts the agent. */
  folder: string;
  /** The function, as `module:name` within the package. */
  function: string;
  /** Each call waits for the user's consent. */
  approval?: boolean;
}

/** One Python process for all the gates of a package, since its functions may share data. They run one at a time. */
class PythonPackage {
  readonly #folder: string;
  #python: Promise<string> | undefined;
  #child:
    | { process: ChildProcessByStdio<Writable, Readable, null>; lines: AsyncIterator<string> }
    | undefined;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(folder: string) {
    this.#folder = folder;
    // The install begins now, so that the first call need not wait for all of it.
    this.#interpreter().catch(() => {});
  }

  #interpreter(): Promise<string> {
    const own = process.env[pythonVariable] ?? (process.platform === 'win32' ? 'python' : 'python3');
    this.#python ??=
      hostLink()?.call(pythonRequest, { folder: this.#folder, extra: [] }) ?? Promise.resolve(own);
    return this.#python;
  }

  call(target: string, input: unknown, signal: AbortSignal): Promise<Json> {
    const result = this.#latest.then(() => this.#call(target, input, signal));
    this.#latest = result.catch(() => {});
    return result;
  }

  async #call(target: string, input: unknown, signal: AbortSignal): Promise<Json> {
    const last = this.#child?.process;
    if (last && (last.killed || last.exitCode !== null || last.signalCode !== null)) this.#child = undefined;
    this.#child ??= await this.#start();
    const { process: child, lines } = this.#child;
    signal.throwIfAborted();
    // A Python function cannot be interrupted from outside, so a cancelled call ends its process.
    const end = () => child.kill('SIGKILL');
    signal.addEventListener('abort', end);
    const output = child.stdout as Socket;
    output.ref();
    try {
      child.stdin.write(`${JSON.stringify({ target, input })}\n`);
      const line = await lines.next();
      if (line.done) {
        this.#child = undefined;
        signal.throwIfAborted();
        throw new GateError('tool_exited', `Python ended while it ran ${target}.`);
      }
      const reply = JSON.parse(line.value) as { value: Json } | { error: string };
      if ('error' in reply) throw new GateError('tool_failed', reply.error);
      return reply.value;
    } finally {
      signal.removeEventListener('abort', end);
      output.unref();
    }
  }

  async #start() {
    try {
      const script = resourcePath('python', 'run_tools.py');
      const child = spawn(await this.#interpreter(), ['-B', script, this.#folder], {
        stdio: ['pipe', 'pipe', 'inherit'],
        windowsHide: true,
      });
      await once(child, 'spawn');
      // It ends when its input does, so it neither outlives the agent nor keeps it alive.
      child.unref();
      for (const pipe of [child.stdin, child.stdout]) (pipe as Socket).unref();
      child.stdin.on('error', () => {});
      return { process: child, lines: createInterface(child.stdout)[Symbol.asyncIterator]() };
    } catch (cause) {
      // The next call tries the install again.
      this.#python = undefined;
      const message = `Python could not be started for ${this.#folder}: ${errorInfo(cause).message}`;
      throw configError(
        'no_python',
        message,
        `Install Python and the packages of its requirements.txt, or set ${pythonVariable}.`,
      );
    }
  }
}

const packages = new Map<string, PythonPackage>();

/**
 * A gate that calls a Python function. The model reads what it returns, or the exception that it raises.
 *
 * @example
 * pythonGate({ name: 'tide', description: 'Tells the next high water.', input, folder: './tools', function: 'tides:next' })
 */
export function pythonGate(options: PythonGateOptions): Gate {
  refuseStrayKeys('pythonGate()', options, [
    'name',
    'description',
    'input',
    'folder',
    'function',
    'approval',
  ]);
  const { folder: given, function: target, ...definition } = options;
  if (!/^[^:\s]+:[^:\s]+$/.test(String(target)))
    throw configError(
      'bad_gate',
      `The gate "${options.name}" names no function.`,
      "Give it { function: 'module:name' }.",
    );
  const folder = realpathSync(given);
  const python = packages.get(folder) ?? new PythonPackage(folder);
  packages.set(folder, python);
  return gate({ ...definition, run: (input, { signal }) => python.call(target, input, signal) });
}
