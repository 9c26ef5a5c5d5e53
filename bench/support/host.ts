import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { ScratchWorkspace } from '../../e2e/support/workspace.ts';
import type { Api } from '../../src/api/client.ts';
import { findHost } from '../../src/cli/connect.ts';
import { addressFile } from '../../src/workspace/host-address.ts';
import type { Bench } from './part.ts';
import { benchPath, conclaveArgv, startProgram } from './processes.ts';
import { poll } from './sampling.ts';

export interface BenchHost {
  api: Api;
  pid: number;
}

/** Connects to the workspace's host, once it is up. */
export async function reach({ defer }: Bench, workspace: ScratchWorkspace): Promise<BenchHost> {
  const { api, close } = await poll('the host', () => findHost(workspace), 50);
  defer(close);
  return { api, pid: addressFile(workspace).read()?.pid ?? 0 };
}

/** Starts a host with no window. */
export async function serveHost(bench: Bench, workspace: ScratchWorkspace): Promise<BenchHost> {
  const { failed } = await startProgram(bench, workspace, conclaveArgv(workspace, 'serve', '--relay-port=0'));
  return Promise.race([reach(bench, workspace), failed]);
}

/** Copies in one of the benchmark's own agents. */
export function addAgent(workspace: ScratchWorkspace, name: string): void {
  cpSync(benchPath('agents', name), join(workspace.agents, `agent_${name}`), { recursive: true });
}

/** Resolves with the agent's pid once it has connected. */
export async function startAgent({ agents }: Api, name: string): Promise<number> {
  const [agent] = await agents.start({ names: [name], wait: true });
  if (agent?.status.type === 'connected' && agent.run) return agent.run.pid;
  throw new Error(`${name} did not connect: ${JSON.stringify(agent?.status)}`);
}
