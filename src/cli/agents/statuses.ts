import type { Api } from '../../api/client.ts';
import { describeError } from '../../base/errors.ts';
import { joinWords } from '../../base/words.ts';
import { type AgentInfo, statusError } from '../../model/agents/agent.ts';
import { statusWord } from '../../model/agents/status-text.ts';
import { type JsonOption, print, progress, table } from '../output.ts';

export function printStatuses(options: JsonOption, agents: AgentInfo[]): void {
  print(options, agents, () => table(agents.map((agent) => [agent.name, statusWord(agent).toLowerCase()])));
}

/** Shows installs while `start` is awaited, then each status. Fails unless every agent came up. */
export async function reportStart(api: Api, options: JsonOption, start: Promise<AgentInfo[]>): Promise<void> {
  const done = new AbortController();
  showInstalls(api, done.signal).catch(() => {
    // The feed throws when it is aborted. If the host is lost, `start` reports that.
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
      progress(
        `To install it: conclave install ${JSON.stringify(name)} ${joinWords([error.context.package])}`,
      );
    }
    const variable = error?.context?.variable;
    if (variable)
      progress(`To grant it: conclave secrets ${await grantWords(api, variable)} ${JSON.stringify(name)}`);
    process.exitCode = 1;
  }
}

async function grantWords({ agents }: Api, variable: string): Promise<string> {
  const { secrets } = await agents.secrets.list();
  return secrets.some(({ name }) => name === variable) ? `grant ${variable}` : `set ${variable} --grant`;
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
