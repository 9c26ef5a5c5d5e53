import { statfsSync } from 'node:fs';
import { sep } from 'node:path';
import { describeError, type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { findProgram } from '../../../base/node/programs.ts';
import type { Variables } from '../../../launch/environment.ts';
import { Execution } from '../../../launch/executor/execution.ts';
import { inTerminal } from '../../../launch/executor/terminal.ts';
import { findPython, findUv } from '../../../launch/install/interpreter.ts';
import { type Diagnosis, statusError } from '../../../model/agents/agent.ts';
import type { AgentsContext } from './context.ts';

const lowDiskBytes = 500 * 1024 * 1024;

const ok = (subject: string, message: string): Diagnosis => ({ subject, level: 'ok', message });

function fault(subject: string, level: Diagnosis['level'], { hint, ...error }: ErrorInfo): Diagnosis {
  return { subject, level, message: describeError(error), hint };
}

/** Checks what agents need of this machine and this workspace. An error is what stops every agent. */
export async function diagnoseHost({
  supervisor,
  deployment,
  workspace,
  traffic,
  secrets,
  monitor,
}: AgentsContext): Promise<Diagnosis[]> {
  monitor.check();
  if (monitor.notice) return [monitor.notice];
  const env = await deployment.inherited();
  supervisor.refresh();
  const agents = supervisor.list();
  const broken = agents.flatMap(({ name, folder, status, problem }) => {
    const error = statusError(status) ?? problem;
    if (!error) return [];
    const where = error.where && { ...error.where, file: error.where.file.replace(folder + sep, '') };
    return fault(name, 'warning', { ...error, where });
  });

  const { state } = traffic.status();
  const relayError = 'error' in state ? state.error : undefined;
  const { bavail, bsize } = statfsSync(workspace.data);
  const free = `${((bavail * bsize) / 2 ** 30).toFixed(1)} GB free`;

  return [
    ok(
      'Node',
      process.versions.node + (process.versions.electron ? `, in Electron ${process.versions.electron}` : ''),
    ),
    await checkTerminal(env, workspace.root),
    await checkPython(env),
    checkProgram('npm', env, 'TypeScript agents with a package.json cannot be installed.'),
    checkProgram('git', env, 'Agents cannot be imported from a URL.'),
    relayError ? fault('Relay', 'error', relayError) : ok('Relay', 'address' in state ? state.address : ''),
    bavail * bsize > lowDiskBytes
      ? ok('Workspace', `${workspace.root}, ${free}`)
      : {
          subject: 'Workspace',
          level: 'warning',
          message: `The disk has only ${free}.`,
          hint: 'Free some space.',
        },
    secrets.protection() === 'file'
      ? {
          subject: 'Secrets',
          level: 'warning',
          message: 'There was no key ring, so their key is in a file that only you can read.',
          hint: 'Keep .conclave/key.json out of shared backups.',
        }
      : ok('Secrets', secrets.protection() ? "Their key is on the system's key ring" : 'None stored'),
    ok('Agents', `${agents.length} found`),
    ...supervisor.notices,
    ...broken,
  ];
}

async function checkTerminal(env: Variables, cwd: string): Promise<Diagnosis> {
  try {
    const command = {
      file: process.execPath,
      args: ['--version'],
      cwd,
      env: { ...env, ELECTRON_RUN_AS_NODE: '1' },
    };
    const { code } = await new Execution(command, inTerminal(), () => {}).ended;
    if (code !== 0) throw new Error(`A trial process ended with code ${code}.`);
    return ok('Terminal', 'Processes start in a terminal');
  } catch (error) {
    return fault('Terminal', 'error', { ...errorInfo(error), hint: 'Install Conclave again.' });
  }
}

async function checkPython(env: Variables): Promise<Diagnosis> {
  try {
    const { path, version } = await findPython(env);
    return ok('Python', `${version} at ${path}; environments by ${findUv(env) ? 'uv' : 'venv'}`);
  } catch (error) {
    return fault('Python', 'warning', errorInfo(error));
  }
}

function checkProgram(name: string, env: Variables, without: string): Diagnosis {
  const path = findProgram(name, env.PATH);
  return path
    ? ok(name, path)
    : { subject: name, level: 'warning', message: `Not found. ${without}`, hint: `Install ${name}.` };
}
