import { create } from 'zustand';
import type { SecretGrant } from '../../../../model/agents/agent.ts';
import { api } from '../../../app/api.ts';
import { useFrameDialog } from '../../../app/layout.ts';
import { useStoredValue } from '../../../app/use-query.ts';

const useChanges = create(() => 0);

/** Read again after each change, and when the settings close, since other pages there store secrets too. */
export function useSecrets() {
  const dependencies = [useChanges(), useFrameDialog(({ open }) => open)];
  return useStoredValue((options) => api.agents.secrets.list(undefined, options), dependencies);
}

export async function changeSecrets(change: Promise<unknown>): Promise<void> {
  await change.finally(() => useChanges.setState((count) => count + 1));
}

export function setGranted({ name }: SecretGrant, agent: string, granted: boolean): Promise<void> {
  return changeSecrets(api.agents.secrets[granted ? 'give' : 'revoke']({ name, agents: [agent] }));
}
