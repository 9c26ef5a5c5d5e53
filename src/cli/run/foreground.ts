import { once } from 'node:events';
import { rmSync } from 'node:fs';
import type { Worker } from 'node:worker_threads';
import { ConclaveError } from '../../base/errors.ts';
import type { Command } from '../../launch/plan.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { ExitNotice, PipedInput, Preparation, RunFlags, RunRequest } from './services.ts';
import { servicesThread } from './services-thread.ts';

const EXIT_WAIT_MS = 4000;
const stopSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/**
 * Runs an agent as the app would, but in this terminal, on a relay that is elsewhere. This process becomes the
 * agent, which saves starting a second Node. Its deployment has a thread of its own, so that the model gateway
 * still answers while the agent blocks, as it does to wait for a program that calls the model.
 */
export async function runInForeground(
  path: string,
  args: string[],
  flags: RunFlags,
  workspace: Workspace,
): Promise<void> {
  const request: RunRequest = { path, args, flags, workspace };
  const services = servicesThread();
  services.ref();
  services.postMessage(request);
  const runner = import('../../runner/process.ts');

  const prepared = await untilPrepared(services);
  services.unref();
  if (prepared.type === 'failed') throw ConclaveError.from(prepared.error);
  // The thread ends with the process, so the exit waits for it to store the last model calls.
  process.once('exit', (code) => {
    const done = new Int32Array(new SharedArrayBuffer(4));
    services.postMessage({ finished: code === 0, done } satisfies ExitNotice);
    Atomics.wait(done, 0, 0, EXIT_WAIT_MS);
    rmSync(prepared.linkFolder, { recursive: true, force: true });
  });
  if (prepared.runnerArgs) {
    Object.assign(process.env, prepared.command.env);
    return (await runner).becomeAgent(prepared.command.cwd, prepared.runnerArgs);
  }
  if (prepared.keepsInput) return runProject(prepared.command, flags, services);
  process.exitCode = await runCommand(prepared.command);
}

/** With `--install`, a project that fails for want of a package is run again once it has that. */
async function runProject(command: Command, flags: RunFlags, services: Worker): Promise<void> {
  let wasPipedTo = false;
  process.exitCode = await runCommand(command, (piped) => {
    wasPipedTo = true;
    services.postMessage({ piped } satisfies PipedInput);
  });
  if (process.exitCode === 0 || !flags.install) return;
  services.ref();
  services.postMessage('install');
  const next: Preparation | undefined = await untilPrepared(services);
  services.unref();
  if (!next) return;
  if (next.type === 'failed') throw ConclaveError.from(next.error);
  if (wasPipedTo)
    throw new ConclaveError('input_used', 'It has used up its input.', { hint: 'Run it again.' });
  return runProject(next.command, flags, services);
}

/** A signal that comes during an install stops the installer, which would otherwise outlive this process. */
async function untilPrepared(services: Worker): Promise<Preparation> {
  const interrupt = () => services.postMessage('interrupt');
  for (const signal of stopSignals) process.once(signal, interrupt);
  try {
    return (await once(services, 'message'))[0];
  } finally {
    for (const signal of stopSignals) process.off(signal, interrupt);
  }
}

async function runCommand(command: Command, onPiped?: (text: string) => void): Promise<number> {
  const { Execution } = await import('../../launch/executor/execution.ts');
  const { inForeground } = await import('../../launch/executor/pipes.ts');
  return (await new Execution(command, inForeground(onPiped), () => {}).ended).code;
}
