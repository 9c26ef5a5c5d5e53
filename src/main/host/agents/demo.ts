import type { AgentInfo } from '../../../model/agents.ts';
import type { Parts } from './parts.ts';

export async function startDemo({ supervisor }: Parts): Promise<AgentInfo[]> {
  const instances = ['Door', 'Turnstile', 'Oracle'].flatMap((name) => supervisor.find(name) ?? []);
  for (const instance of instances) instance.start();
  return Promise.all(instances.map((instance) => instance.settled()));
}
