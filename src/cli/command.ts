import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import type { Api } from '../api/client.ts';
import { ConclaveError, errorInfo } from '../base/errors.ts';
import { agentFolderPrefix } from '../model/agents/agent.ts';
import { HostName } from '../model/cluster.ts';
import { locateWorkspace, type Workspace } from '../workspace/workspace.ts';

/** What a command acts on: a workspace, or with `on` another host of its cluster. */
export interface CommandTarget {
  workspace: Workspace;
  on?: string;
}

export function commandTarget(command: Command): CommandTarget {
  const { workspace, on } = command.optsWithGlobals<{ workspace?: string; on?: string }>();
  return { workspace: locateWorkspace(workspace), on };
}

/** The workspace of a command that can act only on this machine. It throws if `--on` was given. */
export function workspaceOf(command: Command): Workspace {
  const { workspace, on } = commandTarget(command);
  if (on === undefined) return workspace;
  throw new ConclaveError('local_only', `\`${command.name()}\` cannot act on another host.`, {
    hint: `Leave out --on, or run it on ${on} itself.`,
  });
}

/** Runs `work` against the workspace's running host, or the one that `--on` names, then disconnects. */
export async function withHost<T>(command: Command, work: (api: Api) => Promise<T>): Promise<T> {
  const { connectToTarget } = await import('./connect.ts');
  const { workspace, on } = commandTarget(command);
  const { api, close } = await connectToTarget(workspace, on);
  try {
    return await work(api);
  } finally {
    await close();
  }
}

/** Uses the running host, or else starts one for as long as `work` takes. */
export async function withAnyHost<T>(
  command: Command,
  work: (api: Api) => Promise<T>,
  options: { relayPort?: number } = { relayPort: 0 },
): Promise<T> {
  const { workspace, on } = commandTarget(command);
  if (on !== undefined) return withHost(command, work);
  const { findOrStartHost } = await import('./connect.ts');
  const host = await findOrStartHost({ workspace, ...options });
  try {
    return await work(host.api);
  } finally {
    await host.close();
  }
}

/** A path as it was given or, when there is none such, the folder of the workspace's agent of that name. */
export function pathOrAgent(given: string, { agents }: Workspace): string {
  const folders = [given, agentFolderPrefix + given].map((name) => join(agents, name));
  return existsSync(given) ? given : (folders.find((folder) => existsSync(folder)) ?? given);
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError('A port is a whole number from 0 to 65535.');
}

export function parseHostName(text: string): string {
  const { error } = HostName.safeParse(text);
  if (!error) return text;
  throw new InvalidArgumentError(`${error.issues[0]?.message}.`);
}

export function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number above 0.');
}

export const parseMessageId = (text: string): number => parseCount(text.replace(/^#/, ''));

/** Collects each use of a flag. */
export const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** Runs a parser so that commander reports its error as one about that argument. */
export function asArgument<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    const { message, hint = '' } = errorInfo(error);
    throw new InvalidArgumentError(`${message} ${hint}`.trim());
  }
}

const WEEK_SECONDS = 7 * 24 * 3600;

export function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (seconds >= 0.001 && seconds <= WEEK_SECONDS) return seconds;
  throw new InvalidArgumentError('Give a number of seconds above 0 and up to a week, such as 30 or 0.5.');
}

export async function untilInterrupted(): Promise<void> {
  await Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
}

/** A signal that Ctrl+C aborts. */
export function interruption(): AbortSignal {
  const interrupt = new AbortController();
  void untilInterrupted().then(() =>
    interrupt.abort(new ConclaveError('interrupted', 'It was interrupted.')),
  );
  return interrupt.signal;
}
