import { once } from 'node:events';
import { type Command, InvalidArgumentError } from 'commander';
import type { Api } from '../api/client.ts';
import { locateWorkspace, type Workspace } from '../system/workspace.ts';

export function workspaceOf(command: Command): Workspace {
  return locateWorkspace(command.optsWithGlobals<{ workspace?: string }>().workspace);
}

/** Runs `work` against the workspace's running host, then hangs up. */
export async function withHost<T>(command: Command, work: (api: Api) => Promise<T>): Promise<T> {
  const { connectToHost } = await import('./connect.ts');
  const { api, close } = await connectToHost(workspaceOf(command));
  try {
    return await work(api);
  } finally {
    close();
  }
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError('A port is a whole number from 0 to 65535.');
}

export function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number above 0.');
}

export async function untilInterrupted(): Promise<void> {
  await Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
}
