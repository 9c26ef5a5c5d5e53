import { execFile } from 'node:child_process';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { resourcePath } from '../../../base/node/paths.ts';
import { findPython } from '../../../launch/install/interpreter.ts';

/** Runs Python in the folder of the package's own tests, with the package on its path. */
export async function runPython(...args: string[]): Promise<{ stdout: string; stderr: string }> {
  const { path } = await findPython();
  return promisify(execFile)(path, ['-B', '-X', 'utf8', ...args], {
    cwd: join(import.meta.dirname, '..', 'tests'),
    env: { ...process.env, PYTHONPATH: resourcePath('python') },
    maxBuffer: 64 * 1024 * 1024,
  });
}

export type TwinResult = [id: string, outcome: 'pass' | 'fail' | 'differ', why: string];

/** How the Python twin of routes, nodes, triggers and the envelope fares on a folder of Summoner's vectors. */
export async function twinResults(folder: string): Promise<TwinResult[]> {
  return JSON.parse((await runPython('vectors.py', resolve(folder))).stdout);
}
