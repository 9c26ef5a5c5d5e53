// The thread that holds the deployment of `conclave run`: it installs, and then serves the agent's link and gateway.
import { writeSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { ConclaveError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type { Command } from '../../launch/plan.ts';
import { agentEnv, installVariable } from '../../model/agents/reports.ts';
import { readAgentFolder } from '../../workspace/agents/folders.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { startCommandDeployment } from '../deployment.ts';
import type { RunFlags } from './foreground.ts';

export interface RunRequest {
  path: string;
  args: string[];
  flags: RunFlags;
  workspace: Workspace;
}

export type Preparation =
  | {
      type: 'ready';
      command: Command;
      /** The agent's own arguments, unless it is a `command`. */
      runnerArgs?: string[];
      linkFolder: string;
    }
  | { type: 'failed'; error: ErrorInfo };

const interrupted = new AbortController();
parentPort?.once('message', () =>
  interrupted.abort(new ConclaveError('interrupted', 'The start was interrupted.')),
);

/** A worker's `process.stderr` goes through the main thread, and would be lost when that exits at once. */
function show(text: string): void {
  try {
    writeSync(2, text);
  } catch {
    // Progress that the terminal cannot take is no reason to fail an install.
  }
}

async function prepare({ path, args, flags, workspace }: RunRequest): Promise<Preparation> {
  const { deployment, close } = await startCommandDeployment(workspace);
  try {
    const found = readAgentFolder(path, deployment.config.limits.get().configBytes);
    const { host, port, install } = flags;
    const launch = {
      name: found.agent,
      // Naming a folder on the command line is trusting it.
      folder: { ...found, untrusted: undefined },
      relay: { host, port },
      args: args.length > 0 ? args : found.config.args,
      env: { [agentEnv.foreground]: '1', ...(install && { [installVariable]: 'yes' }) },
    };
    const { signal } = interrupted;
    const { command } = await deployment.prepare(launch, {
      signal,
      sharesTerminal: true,
      onStep: showFirstStep,
      onOutput: show,
    });
    signal.throwIfAborted();
    const runnerArgs = found.kind === 'command' ? undefined : launch.args;
    return { type: 'ready', command, runnerArgs, linkFolder: deployment.linkFolder };
  } catch (error) {
    await close();
    throw error;
  }
}

let installing = false;

/** The installers print the later steps themselves. */
function showFirstStep(step: string): void {
  if (!installing) show(`${step}.\n`);
  installing = true;
}

parentPort?.postMessage(
  await prepare(workerData).catch((error): Preparation => ({ type: 'failed', error: errorInfo(error) })),
);
