import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ScratchWorkspace } from '../../e2e/support/workspace.ts';
import { packageRoot } from '../../src/base/node/paths.ts';
import { readProcessTable } from '../../src/launch/executor/process-table.ts';
import { ProcessTree } from '../../src/launch/executor/process-tree.ts';
import type { Bench } from './part.ts';

const TICKS_PER_SECOND = 100;

export type Argv = [file: string, ...args: string[]];

export const benchPath = (...parts: string[]): string => join(packageRoot, 'bench', ...parts);

export const conclaveArgv = ({ root }: ScratchWorkspace, ...args: string[]): Argv => [
  process.execPath,
  join(packageRoot, 'bin', 'conclave.js'),
  `--workspace=${root}`,
  ...args,
];

export interface Started {
  pid: number;
  /** Rejects, with the end of its output, if it exits before the part ends. */
  failed: Promise<never>;
}

/** Runs a program in a workspace until the part ends. */
export async function startProgram(
  { defer }: Bench,
  workspace: ScratchWorkspace,
  [file, ...args]: Argv,
): Promise<Started> {
  const env = { ...process.env, PYTHONDONTWRITEBYTECODE: '1', ...workspace.env };
  const child = spawn(file, args, { cwd: workspace.root, env, stdio: ['ignore', 'ignore', 'pipe'] });
  await once(child, 'spawn');
  let output = '';
  child.stderr.on('data', (chunk) => {
    output = (output + chunk).slice(-2000);
  });
  const exited = once(child, 'exit');
  const failed = exited.then(([code, signal]) => {
    throw new Error(`${[file, ...args].join(' ')} ended with ${code ?? signal}.\n${output}`);
  });
  failed.catch(() => {});
  defer(async () => {
    child.kill();
    const timer = setTimeout(() => child.kill('SIGKILL'), 3000);
    await exited;
    clearTimeout(timer);
  });
  return { pid: child.pid as number, failed };
}

/** Lists a process and all its descendants. */
export async function family(root: number): Promise<number[]> {
  const table = await readProcessTable();
  const tree = new ProcessTree({ members: table.filter(({ pid }) => pid === root) });
  tree.update(table);
  return tree.members.map(({ pid }) => pid);
}

/** Adds the user time at that place in a process's `stat` to the system time that follows it. */
function secondsAt(pid: number, field: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(fields[field]) + Number(fields[field + 1])) / TICKS_PER_SECOND;
}

/** Returns the processes' user and system time, over all their threads. */
export function cpuSeconds(...pids: number[]): number {
  return pids.reduce((sum, pid) => sum + secondsAt(pid, 11), 0);
}

/** Returns the same for all the children of this process that have ended. */
export const endedChildrenSeconds = (): number => secondsAt(process.pid, 13);

/**
 * Reads memory as resident now, resident at its peak, or proportional, which divides each shared page among its
 * users.
 */
export function megabytes(pid: number, kind: 'VmRSS' | 'VmHWM' | 'Pss' = 'VmRSS'): number {
  const text = readFileSync(`/proc/${pid}/${kind === 'Pss' ? 'smaps_rollup' : 'status'}`, 'latin1');
  return Number(new RegExp(`^${kind}:\\s+(\\d+)`, 'm').exec(text)?.[1]) / 1024;
}

/** Returns the user and system time of all the children that have ended, and of those that they waited for. */
export function endedChildrenCpuSeconds(): number {
  const stat = readFileSync('/proc/self/stat', 'latin1');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(fields[13]) + Number(fields[14])) / TICKS_PER_SECOND;
}
