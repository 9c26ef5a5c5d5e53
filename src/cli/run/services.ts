// The thread that holds the deployment of `conclave run`: it installs, and then serves the agent's link and gateway.

import { writeSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { ConclaveError, describeError, type ErrorInfo, errorInfo } from '../../base/errors.ts';
import type { Deployment } from '../../deployment/deployment.ts';
import type { LaunchRecorder } from '../../deployment/launch-record.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import type { Command } from '../../launch/plan.ts';
import { reportFile } from '../../launch/program.ts';
import { isPlainProgram } from '../../model/agents/agent.ts';
import { agentEnv, installVariable } from '../../model/agents/reports.ts';
import { type AgentFolder, readAgentFolder } from '../../workspace/agents/folders.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { startCommandDeployment } from '../deployment.ts';

export interface RunFlags {
  host?: string;
  port?: number;
  install?: boolean;
}

export interface RunRequest {
  path: string;
  args: string[];
  flags: RunFlags;
  workspace: Workspace;
}

/** Sent as the process exits, which waits until `done` holds 1. */
export interface ExitNotice {
  finished: boolean;
  done: Int32Array;
}

/** A piece of a project's standard input. */
export interface PipedInput {
  piped: string;
}

export type Preparation =
  | {
      type: 'ready';
      command: Command;
      /** The agent's own arguments, unless it is a `command`. */
      runnerArgs?: string[];
      /** Whether what is piped to it is wanted, for a rerun. A `command` keeps the very stream that it was given. */
      keepsInput: boolean;
      linkFolder: string;
    }
  | { type: 'failed'; error: ErrorInfo };

const interrupted = new AbortController();
/** Stores the model calls that the agent made last. `finished` is whether it ended without failing. */
let finish: ((finished: boolean) => Promise<void>) | undefined;
let launchRecord: LaunchRecorder | undefined;
/** Installs the package for want of which a project has failed. Gives its command then, and nothing if none was lacking. */
let installLacking: (() => Promise<Preparation | undefined>) | undefined;

parentPort?.on('message', async (message: RunRequest | 'interrupt' | 'install' | ExitNotice | PipedInput) => {
  if (message === 'interrupt')
    return interrupted.abort(new ConclaveError('interrupted', 'The start was interrupted.'));
  if (message === 'install') return parentPort?.postMessage(await installLacking?.().catch(asFailure));
  if ('path' in message) return parentPort?.postMessage(await prepare(message).catch(asFailure));
  if ('piped' in message) return launchRecord?.typed(message.piped);
  await finish?.(message.finished);
  Atomics.store(message.done, 0, 1);
  Atomics.notify(message.done, 0);
});

/** A worker's `process.stderr` goes through the main thread, and would be lost when that exits at once. */
function show(text: string): void {
  try {
    writeSync(2, text);
  } catch {
    // Progress that the terminal cannot take is no reason to fail an install.
  }
}

async function prepare({ path, args, flags, workspace }: RunRequest): Promise<Preparation> {
  const { deployment, close } = await startCommandDeployment(workspace, {
    onKeyRingLocked: () =>
      show(
        'conclave: The key ring is locked, so the agent gets no stored secret or key, and its turns are not kept.\n',
      ),
  });
  try {
    const found = readAgentFolder(path, deployment.config.limits.get().configBytes);
    const { host, port, install } = flags;
    const launch = {
      name: found.agent,
      relay: { host, port },
      args: args.length > 0 ? args : found.config.args,
      env: { [agentEnv.foreground]: '1', ...(install && { [installVariable]: 'yes' }) },
    };
    const { gateway } = deployment;
    showNotices(gateway);
    const { signal } = interrupted;
    async function prepareFolder(folder: AgentFolder): Promise<Preparation> {
      const options = { signal, sharesTerminal: true, onStep: showFirstStep, onOutput: show };
      const { command, record } = await deployment.prepare({ ...launch, folder }, options);
      signal.throwIfAborted();
      launchRecord = record;
      const failure = () => explainEnd(folder, command, deployment);
      finish = async (finished) => {
        if (finished) record.exited();
        else if (folder.program) showRemedy(await failure());
        return gateway.dismiss(launch.name, finished).then(gateway.close);
      };
      installLacking = async () => {
        const name = (await failure())?.context?.package;
        if (!name) return undefined;
        const packages = [...(folder.config.packages ?? []), name];
        const prepared = await prepareFolder({ ...folder, config: { ...folder.config, packages } });
        (await import('../../workspace/projects/packages.ts')).addPackage(folder, name);
        show(`conclave: Installed ${name}, and added it to "packages" in agent.json.\n`);
        return prepared;
      };
      const runnerArgs = isPlainProgram(folder.kind) ? undefined : launch.args;
      const { linkFolder } = deployment;
      return { type: 'ready', command, runnerArgs, keepsInput: folder.kind === 'project', linkFolder };
    }
    // A user who names a folder on the command line is taken to trust it.
    return await prepareFolder({ ...found, untrusted: undefined });
  } catch (error) {
    await close();
    throw error;
  }
}

/** Why a project has failed, where it or the gateway has reported that. */
async function explainEnd(
  folder: AgentFolder,
  { env }: Command,
  { linkFolder, gateway }: Deployment,
): Promise<ErrorInfo | undefined> {
  const { explainFailure, readReport } = await import('../../launch/explain-failure.ts');
  const missingKey = gateway.notices.missingKeyOf(folder.agent);
  const reported = readReport(reportFile(linkFolder, folder.agent));
  return reported ? explainFailure(reported, { folder, env, said: '', missingKey }) : missingKey;
}

/** A project has printed its own error. This adds what Conclave knows of a key or a package that it lacks. */
function showRemedy(error: ErrorInfo | undefined): void {
  const { variable, package: name } = error?.context ?? {};
  if (error?.code === 'missing_key')
    show(`conclave: ${error.message} Set ${variable} in your shell or in .env, or grant it as a secret.\n`);
  else if (name)
    show(`conclave: ${error?.message} Add ${name} to its dependencies, or run it with --install.\n`);
  else if (error?.code === 'missing_module') show(`conclave: ${describeError(error)}\n`);
}

/** Says once each reason why a model call is not recorded, as the agent's row would in the app. */
function showNotices({ notices }: Gateway): void {
  const shown = new Set<string>();
  notices.changed.add((name) => {
    for (const notice of notices.of(name)) {
      const reason = notice.message.replace(/^\d+ model calls?/, '');
      if (!shown.has(reason)) show(`conclave: ${describeError(notice)}\n`);
      shown.add(reason);
    }
  });
}

let installing = false;

/** The installers print the later steps themselves. */
function showFirstStep(step: string): void {
  if (!installing) show(`${step}.\n`);
  installing = true;
}

function asFailure(error: unknown): Preparation {
  return { type: 'failed', error: errorInfo(error) };
}
