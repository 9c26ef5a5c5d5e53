import type { Command } from 'commander';
import type { Api } from '../../api/client.ts';
import { describeError } from '../../base/errors.ts';
import { type AgentInfo, statusError } from '../../model/agents/agent.ts';
import { statusWord } from '../../model/agents/status-text.ts';
import { targetOf, withHost } from '../command.ts';
import { print, progress, table } from '../output.ts';

export interface JsonOption {
  json?: boolean;
}

export const jsonOption = ['--json', 'print JSON'] as const;

/** Uses the running host, or else one of its own for as long as `work` takes. For what starts no agent. */
export async function withAnyHost<T>(
  command: Command,
  work: (api: Api) => Promise<T>,
  options: { relayPort?: number } = { relayPort: 0 },
): Promise<T> {
  const { workspace, on } = targetOf(command);
  if (on !== undefined) return withHost(command, work);
  const { findOrStartHost } = await import('../connect.ts');
  const host = await findOrStartHost({ workspace, ...options });
  try {
    return await work(host.api);
  } finally {
    await host.close();
  }
}

export function printStatuses(options: JsonOption, agents: AgentInfo[]): void {
  print(options, agents, () => table(agents.map((agent) => [agent.name, statusWord(agent).toLowerCase()])));
}

/** Shows installs while `start` is awaited, then each status. Fails unless every agent came up. */
export async function reportStart(api: Api, options: JsonOption, start: Promise<AgentInfo[]>): Promise<void> {
  const done = new AbortController();
  showInstalls(api, done.signal).catch(() => {
    // Only the end of the feed; a lost host also fails `start`.
  });
  const agents = await start.finally(() => done.abort());
  printStatuses(options, agents);
  for (const { name, status } of agents) {
    if (status.type === 'connected' || status.type === 'off_relay' || status.type === 'exited') continue;
    const error = statusError(status);
    const reason =
      status.type === 'retrying' ? status.reason : `It has not connected. See \`conclave logs\`.`;
    progress(`${name}: ${error ? describeError(error) : reason}`);
    if (error?.code === 'missing_package' && error.context?.package) {
      progress(`To install it: conclave install ${JSON.stringify(name)} ${error.context.package}`);
    }
    process.exitCode = 1;
  }
}

async function showInstalls(api: Api, signal: AbortSignal): Promise<void> {
  const shown = new Set<string>();
  for await (const { agents } of await api.agents.watch(undefined, { signal })) {
    for (const { name, status } of agents) {
      const line = status.type === 'installing' && `${name}: ${status.step}`;
      if (line && !shown.has(line)) progress(line);
      if (line) shown.add(line);
    }
  }
}
